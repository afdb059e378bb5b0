#include "pollen/net/unix_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/internal/socket_steps.h"
#include "pollen/reactors/internal/socket_calls.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/sleep.h"
#include "pollen/reactors/source.h"

namespace pollen {
namespace {

using UnixSocket = internal::NamedSocket<std::string>;

constexpr size_t kPathOffset = offsetof(sockaddr_un, sun_path);
constexpr size_t kMaxPath = sizeof(sockaddr_un::sun_path) - 1;
constexpr const char* kUnnamed = "an unnamed Unix socket";

bool IsAbstract([[maybe_unused]] std::string_view path) {
#ifdef __linux__
  return path.starts_with('@');
#else
  return false;
#endif
}

absl::StatusOr<RawAddress> ToRaw(std::string_view path) {
  const auto invalid = [&](std::string_view reason) {
    return absl::InvalidArgumentError(absl::StrCat(
        "invalid socket path \"",
        absl::CHexEscape(path.substr(0, 2 * kMaxPath)), "\": ", reason));
  };
  if (path.empty()) return invalid("it is empty");
  if (path.size() > kMaxPath) {
    return invalid(absl::StrCat("it is longer than ", kMaxPath, " bytes"));
  }
  if (absl::StrContains(path, '\0')) return invalid("it holds a NUL byte");
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path.copy(address.sun_path, path.size());
  if (IsAbstract(path)) address.sun_path[0] = '\0';
  RawAddress raw;
  std::memcpy(&raw.storage, &address, sizeof(address));
  raw.size = static_cast<socklen_t>(kPathOffset + path.size());
  return raw;
}

std::string NameOf(const RawAddress& raw) {
  std::string_view path(reinterpret_cast<const char*>(&raw.storage), raw.size);
  path.remove_prefix(std::min(kPathOffset, path.size()));
  if (path.find_first_not_of('\0') == path.npos) return kUnnamed;
  const std::string_view mark = path.starts_with('\0') ? "@" : "";
  path.remove_prefix(mark.size());
  return absl::StrCat(mark, path.substr(0, path.find('\0')));
}

}  // namespace

Async<absl::StatusOr<UnixStream>> UnixStream::Connect(std::string path) {
  POLLEN_CO_ASSIGN_OR_RETURN(const RawAddress address, ToRaw(path));
  NewSocket socket;
  for (internal::BackOff back_off;; co_await Sleep(back_off.Next())) {
    Reactor* const reactor = co_await internal::CurrentReactor();
    const IoResult result = reactor->Connect(address, socket);
    if (result >= 0) break;
    if (result != kWouldBlock) {
      co_return internal::IoError(result, "connect to", path);
    }
  }
  // There is no handshake to wait for.
  co_return UnixStream(
      std::make_unique<UnixSocket>(std::move(socket), std::move(path)));
}

absl::StatusOr<UnixPair> UnixStream::Pair() {
  Descriptor first;
  Descriptor second;
  const int result = internal::MakeUnixPair(first, second);
  if (result < 0) return internal::IoError(result, "make", "a pair of sockets");
  return UnixPair{
      UnixStream(std::make_unique<UnixSocket>(std::move(first), kUnnamed)),
      UnixStream(std::make_unique<UnixSocket>(std::move(second), kUnnamed))};
}

absl::StatusOr<UnixStream> UnixStream::Adopt(Descriptor&& descriptor) {
  POLLEN_ASSIGN_OR_RETURN(
      const RawAddress peer,
      internal::PrepareToAdopt(descriptor.get(),
                               internal::SocketKind::kUnixStream));
  return UnixStream(
      std::make_unique<UnixSocket>(std::move(descriptor), NameOf(peer)));
}

absl::StatusOr<Credentials> UnixStream::peer_credentials() const {
#ifdef __linux__
  ucred peer{};
  socklen_t size = sizeof(peer);
  const int result =
      ::getsockopt(native_handle(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  const Credentials credentials{.user = peer.uid, .group = peer.gid};
#else
  Credentials credentials{};
  const int result =
      ::getpeereid(native_handle(), &credentials.user, &credentials.group);
#endif
  if (result != 0) return socket().Check(-errno, "get the credentials of");
  return credentials;
}

struct UnixListener::File {
  std::string path;
  struct stat identity;
  bool keep = false;
};

void UnixListener::FileRemover::operator()(File* file) const {
  const std::unique_ptr<File> owned(file);
  // A successor may have replaced it, or the process changed its directory.
  struct stat now{};
  if (!file->keep && ::lstat(file->path.c_str(), &now) == 0 &&
      now.st_dev == file->identity.st_dev &&
      now.st_ino == file->identity.st_ino) {
    ::unlink(file->path.c_str());
  }
}

Async<absl::StatusOr<UnixListener>> UnixListener::Bind(std::string path,
                                                       BindOptions options) {
  POLLEN_CO_ASSIGN_OR_RETURN(const RawAddress address, ToRaw(path));
  NewSocket socket;
  const IoResult result = co_await internal::BindWith([&](Reactor& reactor) {
    return reactor.Listen(address, {.backlog = options.backlog}, socket);
  });
  if (result < 0) co_return internal::IoError(result, "listen on", path);
  UnixListener listener(std::make_unique<Socket>(std::move(socket), path));
  struct stat identity{};
  if (!IsAbstract(path) && ::lstat(path.c_str(), &identity) == 0) {
    listener.file_.reset(new File{std::move(path), identity});
  }
  co_return listener;
}

absl::StatusOr<UnixListener> UnixListener::Adopt(Descriptor&& descriptor) {
  POLLEN_ASSIGN_OR_RETURN(
      const RawAddress bound,
      internal::PrepareToAdopt(descriptor.get(),
                               internal::SocketKind::kUnixListener));
  return UnixListener(
      std::make_unique<Socket>(std::move(descriptor), NameOf(bound)));
}

Async<absl::StatusOr<Descriptor>> UnixListener::Release() && {
  return [](UnixListener self) -> Async<absl::StatusOr<Descriptor>> {
    auto descriptor = co_await internal::Surrender(std::move(self.socket_));
    if (self.file_ != nullptr) self.file_->keep = descriptor.ok();
    co_return descriptor;
  }(std::move(*this));
}

Async<absl::StatusOr<UnixStream>> UnixListener::AcceptOn(Socket& listener) {
  NewSocket accepted;
  POLLEN_CO_RETURN_IF_ERROR(co_await internal::AcceptOn(listener, accepted));
  co_return UnixStream(std::make_unique<Socket>(
      std::move(accepted), absl::StrCat("a client of ", listener.address())));
}

}  // namespace pollen
