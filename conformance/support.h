// What the suite's tests share. They wait for conditions and count polls and
// drops; a time limit only turns a hang into a failure.

#ifndef POLLEN_CONFORMANCE_SUPPORT_H_
#define POLLEN_CONFORMANCE_SUPPORT_H_

#include <sys/resource.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "pollen/pollen.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::conformance {

inline constexpr absl::Duration kHang = absl::Seconds(20);

// Blocks the thread until `condition` holds. False if it never did.
bool Eventually(const std::function<bool()>& condition);

// The same for a task, which fails the test if it never holds.
Async<void> Until(std::function<bool()> condition);

// Polls `future` once, in place, and gives whether it was ready.
template <Future F>
Future auto PollOnce(F& future) {
  return PollFn(
      [&future](Context& cx) { return Ready(future.poll(cx).is_ready()); });
}

// Adds one to `count` when the last copy is destroyed.
inline std::shared_ptr<void> CountDrop(std::atomic<int>& count) {
  return {nullptr, [&count](void*) { ++count; }};
}

// Never finishes, and owns `token`.
Async<void> Hold(std::shared_ptr<void> token);

// A future that the test drives from outside.
class Probe {
 public:
  Future auto Wait() {
    return PollFn([this](Context& cx) -> Poll<void> {
      const std::lock_guard lock(mutex_);
      ++polls_;
      waker_ = cx.waker();
      return open_ ? Ready() : Pending();
    });
  }

  int polls() const { return polls_; }
  Waker waker();
  void Open();

 private:
  std::mutex mutex_;
  std::atomic<int> polls_ = 0;
  bool open_ = false;
  Waker waker_;
};

// Takes the place of the task error handler while it lives.
class ErrorLog {
 public:
  ErrorLog();
  ~ErrorLog();
  std::vector<TaskError> errors();

 private:
  std::mutex mutex_;
  std::vector<TaskError> errors_;
  TaskErrorHandler previous_;
};

// The far end of a connection: a plain blocking socket.
class Peer {
 public:
  Peer();
  explicit Peer(const SocketAddress& server) : Peer() { Connect(server); }

  void Connect(const SocketAddress& server);
  void Send(std::string_view bytes, int flags = 0);
  // Sends until the connection is full, and returns how much it took.
  size_t Flood();
  // Stops early at the end of the stream.
  std::string Receive(size_t size);
  void ShutdownWrite();
  void Close() { socket_ = Descriptor(); }
  void Reset();

 private:
  Descriptor socket_;
};

struct Connection {
  TcpStream stream;
  Peer peer;
};

Async<TcpListener> Listen();
Async<Connection> Connect(TcpListener& listener);
Async<Connection> Connect();

// A connection that has passed a few small messages and is waiting for more,
// which is when a reactor is most likely to receive ahead of the reader.
Async<Connection> ConnectBusy();

// Stops early at the end of the stream, and fails the test on an error.
Async<std::string> ReadExactly(TcpStream& stream, size_t size);

Async<absl::Status> Echo(TcpStream stream);
Async<void> ServeEcho(TcpListener listener);

// Bytes in which a loss, repeat or swap shows.
std::string Pattern(size_t size);

// Leaves the process no free descriptor while it lives.
class FullDescriptorTable {
 public:
  FullDescriptorTable() {
    getrlimit(RLIMIT_NOFILE, &limit_);
    const rlimit none{.rlim_cur = 3, .rlim_max = limit_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
  }
  ~FullDescriptorTable() { setrlimit(RLIMIT_NOFILE, &limit_); }

 private:
  rlimit limit_{};
};

int OpenDescriptors();
absl::Duration ProcessCpuTime();

}  // namespace pollen::conformance

#endif  // POLLEN_CONFORMANCE_SUPPORT_H_
