// Store: keys, their values, and when they expire.
//
// Threads: any task may call any method, and each but size() is atomic. The
// locks are std::mutex, since none is held across a co_await.

#ifndef POLLEN_EXAMPLES_KV_STORE_H_
#define POLLEN_EXAMPLES_KV_STORE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "pollen/examples/kv/replies.h"
#include "pollen/pollen.h"

namespace kv {

inline constexpr std::string_view kNotAnInteger =
    "value is not an integer or out of range";

struct SetOptions {
  std::optional<pollen::Instant> deadline;
  bool only_if_absent = false;
  bool only_if_present = false;
};

class Store {
 public:
  // Adds the value, or a null, to `replies`.
  void Get(std::string_view key, Replies& replies);

  // False if `options` ruled it out.
  bool Set(std::string_view key, Value value, const SetOptions& options);

  // Gives the sum. A missing key counts as zero, and a deadline stays.
  absl::StatusOr<int64_t> Add(std::string_view key, int64_t amount);

  // Gives how many there were.
  int64_t Delete(std::span<const std::string_view> keys);

  // With those that have expired and are not yet freed.
  int64_t size();

  // Frees keys as they expire. It never finishes.
  pollen::Async<void> FreeExpired();

 private:
  static constexpr size_t kShards = 16;

  using Deadlines = std::multimap<pollen::Instant, std::string>;
  struct Entry {
    Value value;
    std::optional<Deadlines::iterator> deadline;
  };

  // Threads seldom want the same one, and a rehash stalls only its own.
  struct Shard {
    // Null if the key is missing or has expired.
    Entry* Find(std::string_view key);
    void Erase(std::string_view key);
    // Frees a few, and gives the next deadline.
    pollen::Instant FreeExpired(pollen::Instant now);

    std::mutex mutex;  // Guards the rest.
    absl::flat_hash_map<std::string, Entry> entries;
    Deadlines deadlines;
  };

  static size_t ShardOf(std::string_view key) {
    return std::hash<std::string_view>()(key) % kShards;
  }

  std::array<Shard, kShards> shards_;
  pollen::Notify earlier_deadline_;
};

}  // namespace kv

#endif  // POLLEN_EXAMPLES_KV_STORE_H_
