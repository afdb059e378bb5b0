#include "pollen/examples/kv/store.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/examples/kv/parser.h"
#include "pollen/examples/kv/replies.h"
#include "pollen/pollen.h"

namespace kv {

void Store::Get(std::string_view key, Replies& replies) {
  Shard& shard = shards_[ShardOf(key)];
  const std::lock_guard lock(shard.mutex);
  if (const Entry* entry = shard.Find(key)) {
    replies.String(entry->value);
  } else {
    replies.Null();
  }
}

bool Store::Set(std::string_view key, Value value, const SetOptions& options) {
  Shard& shard = shards_[ShardOf(key)];
  std::unique_lock lock(shard.mutex);
  Entry* entry = shard.Find(key);
  if (entry ? options.only_if_absent : options.only_if_present) return false;
  if (entry == nullptr) entry = &shard.entries[key];
  std::swap(entry->value, value);  // The old one is freed outside the lock.
  if (entry->deadline) shard.deadlines.erase(*entry->deadline);
  entry->deadline.reset();
  if (options.deadline) {
    entry->deadline = shard.deadlines.emplace(*options.deadline, key);
    if (entry->deadline == shard.deadlines.begin()) {
      lock.unlock();
      earlier_deadline_.NotifyOne();
    }
  }
  return true;
}

absl::StatusOr<int64_t> Store::Add(std::string_view key, int64_t amount) {
  Shard& shard = shards_[ShardOf(key)];
  const std::lock_guard lock(shard.mutex);
  Entry* entry = shard.Find(key);
  const std::optional<int64_t> old =
      entry ? ParseInteger(entry->value.view()) : 0;
  if (!old) return absl::InvalidArgumentError(kNotAnInteger);
  int64_t sum = 0;
  if (__builtin_add_overflow(*old, amount, &sum)) {
    return absl::OutOfRangeError("increment or decrement would overflow");
  }
  if (entry == nullptr) entry = &shard.entries[key];
  entry->value = Value(absl::StrCat(sum));
  return sum;
}

int64_t Store::Delete(std::span<const std::string_view> keys) {
  std::bitset<kShards> needed;
  for (const std::string_view key : keys) needed.set(ShardOf(key));
  std::array<std::unique_lock<std::mutex>, kShards> locks;
  for (size_t i = 0; i < kShards; ++i) {  // In one order, against deadlock.
    if (needed[i]) locks[i] = std::unique_lock(shards_[i].mutex);
  }
  int64_t count = 0;
  for (const std::string_view key : keys) {
    Shard& shard = shards_[ShardOf(key)];
    if (shard.Find(key) == nullptr) continue;
    shard.Erase(key);
    ++count;
  }
  return count;
}

int64_t Store::size() {
  int64_t size = 0;
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    size += std::ssize(shard.entries);
  }
  return size;
}

pollen::Async<void> Store::FreeExpired() {
  while (true) {
    const pollen::Instant now = pollen::Now();
    pollen::Instant next = pollen::Instant::Max();
    for (Shard& shard : shards_) next = std::min(next, shard.FreeExpired(now));
    if (next <= now) {
      co_await pollen::Yield();
    } else {
      co_await pollen::Sleep(absl::Milliseconds(10));  // Lets a batch gather.
      co_await pollen::Select(pollen::SleepUntil(next),
                              earlier_deadline_.Wait());
    }
  }
}

Store::Entry* Store::Shard::Find(std::string_view key) {
  const auto found = entries.find(key);
  if (found == entries.end()) return nullptr;
  Entry& entry = found->second;
  if (!entry.deadline || (*entry.deadline)->first > pollen::Now()) {
    return &entry;
  }
  Erase(key);
  return nullptr;
}

void Store::Shard::Erase(std::string_view key) {
  const auto node = entries.extract(key);
  if (const auto& deadline = node.mapped().deadline) deadlines.erase(*deadline);
  // The table never shrinks by itself.
  if (entries.capacity() > 8 * entries.size() + 1024) entries.rehash(0);
}

pollen::Instant Store::Shard::FreeExpired(pollen::Instant now) {
  const std::lock_guard lock(mutex);
  for (int left = 100; !deadlines.empty(); --left) {
    const auto& [deadline, key] = *deadlines.begin();
    if (deadline > now || left == 0) return deadline;
    Erase(key);
  }
  return pollen::Instant::Max();
}

}  // namespace kv
