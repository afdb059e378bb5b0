// Publish and subscribe. A publisher never waits: a subscriber that falls too
// far behind is cut off instead, so none misses a message without knowing.
//
// Threads: any task may publish, and all subscribers see one order. A
// Subscriber belongs to one task. Lifetime: Channels must outlive it.

#ifndef POLLEN_EXAMPLES_KV_PUBSUB_H_
#define POLLEN_EXAMPLES_KV_PUBSUB_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "pollen/examples/kv/replies.h"
#include "pollen/pollen.h"

namespace kv {

// A message of any size may join a backlog that is within this.
inline constexpr size_t kMaxBacklog = size_t{32} << 20;

class Channels {
 public:
  // Gives how many subscribers it was queued for.
  int64_t Publish(std::string_view channel, const Value& message);

 private:
  friend class Subscriber;

  struct Mailbox {
    Replies messages;
    pollen::Notify arrived;
    pollen::CancellationToken overflowed;
    bool is_closed = false;
  };
  // By age rather than address, so that a simulated run can be repeated.
  using Audience = std::map<uint64_t, std::shared_ptr<Mailbox>>;

  std::mutex mutex_;  // Guards these, and each mailbox's messages and flag.
  absl::flat_hash_map<std::string, Audience> audiences_;
  uint64_t last_id_ = 0;
};

class Subscriber {
 public:
  explicit Subscriber(Channels& channels) : channels_(channels) {}
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  ~Subscriber() { LeaveAll(); }

  void Join(std::string_view channel);
  void Leave(std::string_view channel);
  void LeaveAll();
  const std::set<std::string, std::less<>>& joined() const { return joined_; }

  // Moves the messages that have come to `replies`.
  void Collect(Replies& replies);

  // If either is dropped: nothing is lost.
  pollen::Future auto Arrived() { return mailbox_->arrived.Wait(); }
  pollen::Future auto Overflowed() { return mailbox_->overflowed.Cancelled(); }

 private:
  Channels& channels_;
  uint64_t id_ = 0;  // Until it first joins.
  std::set<std::string, std::less<>> joined_;
  // Shared with publishers, which wake it after they unlock.
  const std::shared_ptr<Channels::Mailbox> mailbox_ =
      std::make_shared<Channels::Mailbox>();
};

}  // namespace kv

#endif  // POLLEN_EXAMPLES_KV_PUBSUB_H_
