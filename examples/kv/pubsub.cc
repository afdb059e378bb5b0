#include "pollen/examples/kv/pubsub.h"

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "pollen/examples/kv/replies.h"

namespace kv {

int64_t Channels::Publish(std::string_view channel, const Value& message) {
  std::vector<std::shared_ptr<Mailbox>> to_wake;
  std::vector<std::shared_ptr<Mailbox>> to_cut_off;
  int64_t count = 0;
  {
    const std::lock_guard lock(mutex_);
    const auto audience = audiences_.find(channel);
    if (audience == audiences_.end()) return 0;
    for (const auto& [id, mailbox] : audience->second) {
      Replies& messages = mailbox->messages;
      if (mailbox->is_closed || messages.size() > kMaxBacklog) {
        mailbox->is_closed = true;
        to_cut_off.push_back(mailbox);
        continue;
      }
      if (messages.empty()) to_wake.push_back(mailbox);
      messages.Array(3);
      messages.String("message");
      messages.String(channel);
      messages.String(message);
      ++count;
    }
  }
  for (const auto& mailbox : to_wake) mailbox->arrived.NotifyOne();
  for (const auto& mailbox : to_cut_off) mailbox->overflowed.Cancel();
  return count;
}

void Subscriber::Join(std::string_view channel) {
  joined_.emplace(channel);
  const std::lock_guard lock(channels_.mutex_);
  if (id_ == 0) id_ = ++channels_.last_id_;
  channels_.audiences_[channel].emplace(id_, mailbox_);
}

void Subscriber::Leave(std::string_view channel) {
  const auto joined = joined_.find(channel);
  if (joined == joined_.end()) return;
  const std::lock_guard lock(channels_.mutex_);
  const auto audience = channels_.audiences_.find(channel);
  audience->second.erase(id_);
  if (audience->second.empty()) channels_.audiences_.erase(audience);
  joined_.erase(joined);
}

void Subscriber::LeaveAll() {
  while (!joined_.empty()) Leave(*joined_.begin());
}

void Subscriber::Collect(Replies& replies) {
  if (id_ == 0) return;
  const std::lock_guard lock(channels_.mutex_);
  replies.TakeFrom(mailbox_->messages);
}

}  // namespace kv
