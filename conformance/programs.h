// Finds the real clients and servers that tests start.
//
//   POLLEN_REQUIRE_PROGRAM(const std::string nginx, "nginx");
//
// In a test's body or SetUp, that gives the program's path. If the program is
// missing, the test is skipped with its name, or fails if the environment
// variable POLLEN_REQUIRE_PROGRAMS is set.

#ifndef POLLEN_CONFORMANCE_PROGRAMS_H_
#define POLLEN_CONFORMANCE_PROGRAMS_H_

#include <string>
#include <string_view>

#include "gtest/gtest.h"

namespace pollen::conformance {

// Looks on PATH and in the sbin directories. Empty if there is none.
std::string FindProgram(std::string_view name);

// Skips or fails the current test if `name` is missing.
bool HasProgram(std::string_view name);

}  // namespace pollen::conformance

#define POLLEN_REQUIRE_PROGRAM(path, name)              \
  if (!::pollen::conformance::HasProgram(name)) return; \
  path = ::pollen::conformance::FindProgram(name)

#endif  // POLLEN_CONFORMANCE_PROGRAMS_H_
