// The commands, with the replies and error texts of Redis 7.

#ifndef POLLEN_EXAMPLES_KV_COMMANDS_H_
#define POLLEN_EXAMPLES_KV_COMMANDS_H_

#include "pollen/examples/kv/parser.h"
#include "pollen/examples/kv/pubsub.h"
#include "pollen/examples/kv/replies.h"
#include "pollen/examples/kv/store.h"

namespace kv {

// What one client's commands work on.
struct Session {
  Store& store;
  Channels& channels;
  Subscriber subscriber{channels};
  Replies replies{};
  bool is_over = false;
};

// Runs one request, and adds its reply to the session's. It never waits.
void Execute(Session& session, Arguments request);

}  // namespace kv

#endif  // POLLEN_EXAMPLES_KV_COMMANDS_H_
