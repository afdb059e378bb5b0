#include "pollen/conformance/programs.h"

#include <unistd.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"

namespace pollen::conformance {
namespace {

void ReportMissing(std::string_view name) {
  const std::string message =
      absl::StrCat(name, " is not installed; see docs/contributing.md");
  if (std::getenv("POLLEN_REQUIRE_PROGRAMS") != nullptr) FAIL() << message;
  GTEST_SKIP() << message;
}

}  // namespace

std::string FindProgram(std::string_view name) {
  const char* const path = std::getenv("PATH");
  const std::string directories =
      absl::StrCat(path == nullptr ? "" : path, ":/usr/local/sbin:/usr/sbin");
  for (const std::string_view directory :
       absl::StrSplit(directories, ':', absl::SkipEmpty())) {
    std::string candidate = absl::StrCat(directory, "/", name);
    if (::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return "";
}

bool HasProgram(std::string_view name) {
  const bool found = !FindProgram(name).empty();
  if (!found) ReportMissing(name);
  return found;
}

}  // namespace pollen::conformance
