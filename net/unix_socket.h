// UnixStream and UnixListener: Unix-domain stream sockets.
//
// An address is a path of up to 107 bytes (103 on macOS and BSD). On Linux,
// "@name" is a name in the abstract namespace, which has no file and no
// permissions; write "./@name" for a file.
//
// Threads and lifetime: as in stream_socket.h and tcp_listener.h. Dropping a
// stream closes it. Dropping a listener also removes the file that its Bind
// made.

#ifndef POLLEN_NET_UNIX_SOCKET_H_
#define POLLEN_NET_UNIX_SOCKET_H_

#include <sys/types.h>

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/net/internal/socket.h"
#include "pollen/net/split.h"
#include "pollen/net/stream_socket.h"      // IWYU pragma: export
#include "pollen/reactors/bind_options.h"  // IWYU pragma: export
#include "pollen/reactors/descriptor.h"

namespace pollen {

struct UnixPair;

struct Credentials {
  uid_t user;
  gid_t group;
};

class UnixStream : public StreamSocket {
 public:
  // On Linux it waits while the listener's queue is full.
  // If dropped: the attempt is abandoned.
  static Async<absl::StatusOr<UnixStream>> Connect(std::string path);

  // Two streams that are connected to each other.
  static absl::StatusOr<UnixPair> Pair();

  // Takes over a connected socket, and makes it non-blocking and close-on-exec.
  // On an error the caller keeps it.
  static absl::StatusOr<UnixStream> Adopt(Descriptor&& descriptor);

  // See split.h.
  Halves<UnixStream> Split() && { return pollen::Split(std::move(*this)); }

  // The peer's effective ids when it connected or began to listen.
  absl::StatusOr<Credentials> peer_credentials() const;

 private:
  friend class UnixListener;

  explicit UnixStream(std::unique_ptr<internal::Socket> socket)
      : StreamSocket(std::move(socket)) {}
};

struct UnixPair {
  UnixStream first;
  UnixStream second;
};

class UnixListener {
 public:
  // It replaces nothing: a file at `path`, even one that a crashed server left,
  // gives a status that keeps EADDRINUSE. Of the options, it takes the backlog.
  static Async<absl::StatusOr<UnixListener>> Bind(std::string path,
                                                  BindOptions options = {});

  // These are as on TcpListener. After Adopt or Release the file stays.
  static absl::StatusOr<UnixListener> Adopt(Descriptor&& descriptor);
  Async<absl::StatusOr<UnixStream>> Accept() {
    return AcceptOn(internal::NotMovedFrom(socket_));
  }
  Async<absl::StatusOr<Descriptor>> Release() &&;
  int native_handle() const { return internal::NotMovedFrom(socket_).fd(); }

  const std::string& path() const {
    return internal::NotMovedFrom(socket_).address();
  }

 private:
  using Socket = internal::NamedSocket<std::string>;
  struct File;
  struct FileRemover {
    void operator()(File* file) const;
  };

  explicit UnixListener(std::unique_ptr<Socket> socket)
      : socket_(std::move(socket)) {}

  static Async<absl::StatusOr<UnixStream>> AcceptOn(Socket& listener);

  std::unique_ptr<Socket> socket_;
  std::unique_ptr<File, FileRemover> file_;  // Goes while the socket pins it.
};

}  // namespace pollen

#endif  // POLLEN_NET_UNIX_SOCKET_H_
