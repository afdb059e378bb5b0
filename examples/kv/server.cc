#include "pollen/examples/kv/server.h"

#include <cstddef>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/examples/common/drain.h"
#include "pollen/examples/kv/commands.h"
#include "pollen/examples/kv/parser.h"
#include "pollen/examples/kv/pubsub.h"
#include "pollen/examples/kv/store.h"
#include "pollen/pollen.h"

namespace kv {
namespace {

using pollen::Async;

// No request runs while this much of the replies is unsent.
constexpr size_t kBatch = size_t{64} << 10;
// Requests taken in meanwhile: some clients read nothing until all are sent.
constexpr size_t kReadAhead = size_t{16} << 20;
// How long a client that has been sent away may go on sending.
constexpr absl::Duration kLinger = absl::Seconds(10);

class Connection {
 public:
  Connection(pollen::TcpStream client, examples::Drain& drain, Store& store,
             Channels& channels)
      : client_(std::move(client)),
        idle_(drain, client_),
        session_{.store = store, .channels = channels} {}

  Async<absl::Status> Run() {
    while (!session_.is_over) {
      RunBatch();
      if (session_.replies.empty()) {
        POLLEN_CO_RETURN_IF_ERROR(co_await Receive());
      } else {
        POLLEN_CO_RETURN_IF_ERROR(co_await Send());
      }
    }
    session_.subscriber.LeaveAll();
    session_.subscriber.Collect(session_.replies);
    if (!session_.replies.empty()) POLLEN_CO_RETURN_IF_ERROR(co_await Send());
    if (!input_has_ended_) (co_await Timeout(kLinger, Linger())).IgnoreError();
    co_return absl::OkStatus();
  }

 private:
  // Runs the requests that have arrived, straight from the input buffer.
  void RunBatch() {
    session_.subscriber.Collect(session_.replies);
    do {
      switch (parser_.Parse(input_.buffered())) {
        case Parser::kRequest:
          Execute(session_, parser_.arguments());
          input_.Consume(parser_.size());
          break;
        case Parser::kMalformed:
          session_.replies.Error(parser_.error());
          session_.is_over = true;
          break;
        case Parser::kIncomplete:
          return;
      }
    } while (!session_.is_over && session_.replies.size() < kBatch);
  }

  // Waits for more input, or for a message if the client has subscribed.
  Async<absl::Status> Receive() {
    if (session_.subscriber.joined().empty()) co_return co_await Fill();
    co_return co_await Select(
        On(session_.subscriber.Overflowed(), [this] { return CutOff(); }),
        On(session_.subscriber.Arrived(), absl::OkStatus),
        On(Fill(), [](absl::Status status) { return status; }));
  }

  Async<absl::Status> Fill() {
    absl::StatusOr<size_t> count;
    if (input_.buffered().empty()) {
      count = co_await idle_.Fill(input_);
    } else {
      count = co_await input_.Fill();  // Half a request is not idle.
    }
    if (count.ok() && *count == 0) session_.is_over = input_has_ended_ = true;
    co_return count.status();
  }

  Async<absl::Status> Send() {
    const auto first =
        co_await Select(session_.subscriber.Overflowed(),
                        session_.replies.SendTo(client_), ReadAhead());
    co_return first.index() == 0 ? CutOff() : std::get<1>(first);
  }

  absl::Status CutOff() {
    client_.ResetOnClose();
    return absl::ResourceExhaustedError(absl::StrCat(
        "subscriber ", client_.peer_address(), " fell too far behind"));
  }

  // It never finishes. The next Fill sees an end or an error again.
  Async<void> ReadAhead() {
    while (input_.buffered().size() < kReadAhead) {
      if ((co_await input_.Fill()).value_or(0) == 0) break;
    }
    co_await pollen::Sleep(absl::InfiniteDuration());
  }

  // To close with input unread would send a reset, which can overtake the last
  // reply.
  Async<absl::Status> Linger() {
    POLLEN_CO_RETURN_IF_ERROR(co_await client_.Shutdown());
    while (!input_has_ended_) {
      input_.Consume(input_.buffered().size());
      POLLEN_CO_RETURN_IF_ERROR(co_await Fill());
    }
    co_return absl::OkStatus();
  }

  pollen::TcpStream client_;
  examples::IdleWatch idle_;
  pollen::BufReader<pollen::TcpStream&> input_{client_};
  bool input_has_ended_ = false;
  Parser parser_;
  Session session_;
};

Async<absl::Status> Converse(pollen::TcpStream client, examples::Drain& drain,
                             Store& store, Channels& channels) {
  Connection connection(std::move(client), drain, store, channels);
  co_return co_await connection.Run();
}

}  // namespace

Async<absl::Status> Serve(pollen::TcpListener listener,
                          pollen::CancellationToken stop) {
  Store store;
  Channels channels;
  const auto expiry = pollen::Spawn(store.FreeExpired());
  const auto converse = [&](pollen::TcpStream client, examples::Drain& drain) {
    return Converse(std::move(client), drain, store, channels);
  };
  co_return co_await examples::ServeUntil(stop, std::move(listener), converse);
}

}  // namespace kv
