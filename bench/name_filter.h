// Picks items by the names that a user typed. Case and punctuation do not
// matter: "IO-uring" and "iouring" both mean "io_uring".

#ifndef POLLEN_BENCH_NAME_FILTER_H_
#define POLLEN_BENCH_NAME_FILTER_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace pollen::bench {

// The names that one item answers to. Items may share a name, as the pairings
// on one reactor do.
using Names = std::vector<std::string>;

// For each of `items`, whether one of `wanted` names it. A name that no item
// has is an error that lists the choices and calls them a `kind`.
absl::StatusOr<std::vector<bool>> MatchNames(std::string_view kind,
                                             const std::vector<Names>& items,
                                             const Names& wanted);

// Those of `items` whose `names` match one of `wanted`, in their own order.
template <typename Item>
absl::StatusOr<std::vector<Item>> FilterByName(std::string_view kind,
                                               const std::vector<Item>& items,
                                               const Names& wanted) {
  std::vector<Names> names;
  names.reserve(items.size());
  for (const Item& item : items) names.push_back(item.names);
  const auto matches = MatchNames(kind, names, wanted);
  if (!matches.ok()) return matches.status();
  std::vector<Item> chosen;
  for (size_t i = 0; i < items.size(); ++i) {
    if ((*matches)[i]) chosen.push_back(items[i]);
  }
  return chosen;
}

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_NAME_FILTER_H_
