#include "pollen/examples/kv/commands.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/examples/kv/parser.h"
#include "pollen/examples/kv/replies.h"
#include "pollen/examples/kv/store.h"
#include "pollen/pollen.h"

namespace kv {
namespace {

// Redis refuses a deadline that overflows its milliseconds since 1970.
constexpr int64_t kMaxMilliseconds = INT64_MAX - (int64_t{1} << 41);

bool Is(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {}, absl::ascii_tolower);
}

bool IsSubscribed(const Session& s) { return !s.subscriber.joined().empty(); }

void Get(Session& s, Arguments args) { s.store.Get(args[0], s.replies); }

// SET key value [NX | XX] [EX seconds | PX milliseconds]
void Set(Session& s, Arguments args) {
  SetOptions options;
  std::string_view lifetime;
  int64_t unit = 0;  // In milliseconds.
  for (size_t i = 2; i < args.size(); ++i) {
    const bool has_next = i + 1 < args.size();
    if (Is(args[i], "nx") && !options.only_if_present) {
      options.only_if_absent = true;
    } else if (Is(args[i], "xx") && !options.only_if_absent) {
      options.only_if_present = true;
    } else if (Is(args[i], "ex") && has_next && unit != 1) {
      unit = 1000;
      lifetime = args[++i];
    } else if (Is(args[i], "px") && has_next && unit != 1000) {
      unit = 1;
      lifetime = args[++i];
    } else {
      return s.replies.Error("syntax error");
    }
  }
  if (unit != 0) {
    const std::optional<int64_t> count = ParseInteger(lifetime);
    if (!count) return s.replies.Error(kNotAnInteger);
    if (*count <= 0 || *count > kMaxMilliseconds / unit) {
      return s.replies.Error("invalid expire time in 'set' command");
    }
    options.deadline = pollen::Now() + absl::Milliseconds(*count * unit);
  }
  if (!s.store.Set(args[0], Value(args[1]), options)) return s.replies.Null();
  s.replies.Ok();
}

// Also INCRBY, which is what some clients send for it.
void Incr(Session& s, Arguments args) {
  const std::optional<int64_t> amount =
      args.size() > 1 ? ParseInteger(args[1]) : 1;
  if (!amount) return s.replies.Error(kNotAnInteger);
  const absl::StatusOr<int64_t> sum = s.store.Add(args[0], *amount);
  if (!sum.ok()) return s.replies.Error(sum.status().message());
  s.replies.Integer(*sum);
}

void Del(Session& s, Arguments keys) {
  s.replies.Integer(s.store.Delete(keys));
}

void DbSize(Session& s, Arguments) { s.replies.Integer(s.store.size()); }

void Echo(Session& s, Arguments args) { s.replies.String(args[0]); }

void Ping(Session& s, Arguments args) {
  if (IsSubscribed(s)) {
    s.replies.Array(2);
    s.replies.String("pong");
  } else if (args.empty()) {
    return s.replies.Pong();
  }
  s.replies.String(args.empty() ? "" : args[0]);
}

void Quit(Session& s, Arguments) {
  s.subscriber.LeaveAll();
  s.subscriber.Collect(s.replies);
  s.replies.Ok();
  s.is_over = true;
}

// A web page can make a browser post to this port, with commands for a body.
void RefuseHttp(Session& s, Arguments) {
  s.replies.Error("this is not an HTTP server");
  s.is_over = true;
}

void Publish(Session& s, Arguments args) {
  s.replies.Integer(s.channels.Publish(args[0], Value(args[1])));
}

void Confirm(Session& s, std::string_view what,
             std::optional<std::string_view> channel) {
  s.replies.Array(3);
  s.replies.String(what);
  channel ? s.replies.String(*channel) : s.replies.Null();
  s.replies.Integer(std::ssize(s.subscriber.joined()));
}

void Subscribe(Session& s, Arguments channels) {
  for (const std::string_view channel : channels) {
    s.subscriber.Join(channel);
    Confirm(s, "subscribe", channel);
  }
}

void Unsubscribe(Session& s, Arguments channels) {
  const auto leave = [&s](const std::string& channel) {
    s.subscriber.Leave(channel);
    s.subscriber.Collect(s.replies);  // No message may follow the reply.
    Confirm(s, "unsubscribe", channel);
  };
  for (const std::string_view channel : channels) leave(std::string(channel));
  if (!channels.empty()) return;
  if (!IsSubscribed(s)) Confirm(s, "unsubscribe", std::nullopt);
  while (IsSubscribed(s)) leave(std::string(*s.subscriber.joined().begin()));
}

struct Command {
  std::string_view name;
  void (*run)(Session&, Arguments);
  size_t fewest;  // Arguments after the name.
  size_t most;
  bool while_subscribed = false;
};

constexpr size_t kAny = SIZE_MAX;
constexpr auto kCommands = std::to_array<Command>({
    {"get", Get, 1, 1},
    {"set", Set, 2, kAny},
    {"incr", Incr, 1, 1},
    {"incrby", Incr, 2, 2},
    {"del", Del, 1, kAny},
    {"dbsize", DbSize, 0, 0},
    {"echo", Echo, 1, 1},
    {"publish", Publish, 2, 2},
    {"ping", Ping, 0, 1, true},
    {"subscribe", Subscribe, 1, kAny, true},
    {"unsubscribe", Unsubscribe, 0, kAny, true},
    {"quit", Quit, 0, kAny, true},
    {"post", RefuseHttp, 0, kAny, true},
    {"host:", RefuseHttp, 0, kAny, true},
});

std::string Unknown(std::string_view name, Arguments args) {
  constexpr size_t kShown = 128;
  std::string shown;
  for (const std::string_view arg : args) {
    if (shown.size() >= kShown) break;
    absl::StrAppend(&shown, "'", arg.substr(0, kShown - shown.size()), "' ");
  }
  return absl::StrCat("unknown command '", name.substr(0, kShown),
                      "', with args beginning with: ", shown);
}

}  // namespace

void Execute(Session& session, Arguments request) {
  if (request.empty()) return;
  const Arguments args = request.subspan(1);
  const auto command = std::ranges::find_if(
      kCommands, [&](const Command& c) { return Is(request[0], c.name); });
  if (command == kCommands.end()) {
    session.replies.Error(Unknown(request[0], args));
  } else if (args.size() < command->fewest || args.size() > command->most) {
    session.replies.Error(absl::StrCat("wrong number of arguments for '",
                                       command->name, "' command"));
  } else if (IsSubscribed(session) && !command->while_subscribed) {
    session.replies.Error(
        absl::StrCat("Can't execute '", command->name,
                     "': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT "
                     "/ RESET are allowed in this context"));
  } else {
    command->run(session, args);
  }
}

}  // namespace kv
