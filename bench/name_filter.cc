#include "pollen/bench/name_filter.h"

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace pollen::bench {
namespace {

std::string Simplify(const std::string& name) {
  std::string simple = absl::AsciiStrToLower(name);
  std::erase_if(simple, [](char c) { return !absl::ascii_isalnum(c); });
  return simple;
}

absl::Status UnknownName(std::string_view kind, std::string_view name,
                         const std::vector<Names>& items) {
  Names choices;
  std::set<std::string> others;
  for (const Names& names : items) {
    choices.push_back(names.front());
    others.insert(names.begin() + 1, names.end());
  }
  return absl::InvalidArgumentError(
      absl::StrCat("unknown ", kind, " '", name, "'; the choices are ",
                   absl::StrJoin(choices, ", "), others.empty() ? "" : "; or ",
                   absl::StrJoin(others, ", ")));
}

}  // namespace

absl::StatusOr<std::vector<bool>> MatchNames(std::string_view kind,
                                             const std::vector<Names>& items,
                                             const Names& wanted) {
  std::vector<bool> matches(items.size());
  for (const std::string& name : wanted) {
    bool known = false;
    for (size_t i = 0; i < items.size(); ++i) {
      if (std::ranges::count(items[i], Simplify(name), Simplify) > 0) {
        matches[i] = known = true;
      }
    }
    if (!known) return UnknownName(kind, name, items);
  }
  return matches;
}

}  // namespace pollen::bench
