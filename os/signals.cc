// The handler writes a signal's number into the pipe of each listener that does
// not hold it already. So a pipe never fills, and keeps the order of arrival.
//
// Every atomic here is seq_cst. The pair that needs it is a handler raising
// `visitors` and then reading `wanted`, against ~Listener clearing `wanted` and
// then reading `visitors`: one of them sees the other.

#include "pollen/os/signals.h"

#include <sys/types.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <memory>
#include <span>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/base/config.h"
#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/future/status_macros.h"
#include "pollen/os/pipe.h"

namespace pollen {
namespace {

constexpr int kNumbers = 128;  // FreeBSD's NSIG omits its real-time signals.

#ifdef ABSL_HAVE_THREAD_SANITIZER
// TSan puts a handler off until its thread next runs instrumented code, which a
// thread that the kernel sends back into a futex wait never does.
constexpr int kHandlerFlags = SA_ONSTACK;
#else
constexpr int kHandlerFlags = SA_ONSTACK | SA_RESTART;
#endif

// What the handler sees of a listener. Reused but never freed, so the handler
// can walk the list without a lock.
struct Mailbox {
  Mailbox* next = nullptr;
  std::atomic<pid_t> process = 0;  // Zero while it is unused.
  std::atomic<int> pipe = -1;
  std::atomic<int> visitors = 0;  // Handlers that may be using `pipe`.
  std::array<std::atomic<bool>, kNumbers> wanted{};
  std::array<std::atomic<bool>, kNumbers> in_pipe{};
};

struct Takeover {
  std::atomic<pid_t> process = 0;  // The one that installed the handler.
  struct sigaction previous{};
};

// The mutex orders changes to these. The handler only reads them.
constinit internal::Mutex changes;
constinit std::atomic<Mailbox*> mailboxes = nullptr;
constinit std::array<Takeover, kNumbers> takeovers;

void Deliver(Mailbox& box, int number, pid_t self) {
  // The first look keeps a flood from holding `visitors` above zero for ever.
  if (!box.wanted[number]) return;
  ++box.visitors;
  if (box.wanted[number] && box.process == self &&
      !box.in_pipe[number].exchange(true)) {
    const char byte = static_cast<char>(number);
    [[maybe_unused]] const ssize_t one = ::write(box.pipe, &byte, 1);
  }
  --box.visitors;
}

void OnSignal(int number) {
  const int saved_errno = errno;
  const pid_t self = ::getpid();
  if (takeovers[number].process == self) {
    for (Mailbox* box = mailboxes; box != nullptr; box = box->next) {
      Deliver(*box, number, self);
    }
  } else {
    // A forked child, which nobody is listening for. The signal comes again as
    // soon as this handler returns.
    ::sigaction(number, &takeovers[number].previous, nullptr);
    ::raise(number);
  }
  errno = saved_errno;
}

struct sigaction Disposition(int number) {
  struct sigaction current{};
  ::sigaction(number, nullptr, &current);
  return current;
}

void TakeOver(int number) ABSL_EXCLUSIVE_LOCKS_REQUIRED(changes) {
  const struct sigaction current = Disposition(number);
  if (current.sa_handler != OnSignal) takeovers[number].previous = current;
  takeovers[number].process = ::getpid();
  struct sigaction ours{};
  ours.sa_handler = OnSignal;
  ours.sa_flags = kHandlerFlags;
  sigemptyset(&ours.sa_mask);
  ::sigaction(number, &ours, nullptr);
}

void GiveBackIfUnwanted(int number) ABSL_EXCLUSIVE_LOCKS_REQUIRED(changes) {
  const pid_t self = ::getpid();
  for (const Mailbox* box = mailboxes; box != nullptr; box = box->next) {
    if (box->wanted[number] && box->process == self) return;
  }
  if (Disposition(number).sa_handler == OnSignal) {
    ::sigaction(number, &takeovers[number].previous, nullptr);
  }
}

Mailbox& UnusedMailbox() ABSL_EXCLUSIVE_LOCKS_REQUIRED(changes) {
  for (Mailbox* box = mailboxes; box != nullptr; box = box->next) {
    if (box->process == 0) return *box;
  }
  mailboxes = new Mailbox{.next = mailboxes};
  return *mailboxes;
}

// Empty if one can listen for it.
std::string_view Objection(int number) {
  switch (number) {
    case SIGKILL:
    case SIGSTOP:
      return "SIGKILL and SIGSTOP cannot be caught";
    case SIGSEGV:
    case SIGBUS:
    case SIGFPE:
    case SIGILL:
      return "a thread cannot go on after SIGSEGV, SIGBUS, SIGFPE or SIGILL";
    default:
      struct sigaction current{};
      const bool exists = number > 0 && number < kNumbers &&
                          ::sigaction(number, nullptr, &current) == 0;
      return exists ? "" : "there is no such signal for programs to use";
  }
}

}  // namespace

class Signals::Listener {
 public:
  Listener(Pipe pipe, std::span<const int> numbers) : pipe_(std::move(pipe)) {
    const internal::MutexLock lock(changes);
    box_ = &UnusedMailbox();
    box_->process = ::getpid();
    box_->pipe = pipe_.writer.native_handle();
    for (std::atomic<bool>& in_pipe : box_->in_pipe) in_pipe = false;
    for (const int number : numbers) {
      box_->wanted[number] = true;
      TakeOver(number);
    }
  }

  ~Listener() {
    const internal::MutexLock lock(changes);
    for (int number = 1; number < kNumbers; ++number) {
      if (box_->wanted[number].exchange(false)) GiveBackIfUnwanted(number);
    }
    // A fork may have copied the count of a visitor, but not its thread.
    if (box_->process != ::getpid()) return;
    while (box_->visitors != 0) std::this_thread::yield();
    box_->process = 0;
  }

  Async<absl::StatusOr<int>> Next() {
    // The pipe is the parent's too, so a read would take its signals.
    if (box_->process != ::getpid()) {
      co_return absl::FailedPreconditionError(
          "wait for a signal: the listener was made before a fork; call "
          "Signals::Listen again in the child");
    }
    char byte = 0;
    POLLEN_CO_RETURN_IF_ERROR(
        (co_await pipe_.reader.Read(std::span(&byte, 1))).status());
    const int number = static_cast<unsigned char>(byte);
    box_->in_pipe[number] = false;
    co_return number;
  }

 private:
  Pipe pipe_;
  Mailbox* box_;
};

absl::StatusOr<Signals> Signals::Listen(std::span<const int> numbers) {
  if (numbers.empty()) {
    return absl::InvalidArgumentError("listen for signals: the list is empty");
  }
  for (const int number : numbers) {
    if (const std::string_view why = Objection(number); !why.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat("listen for signal ", number, ": ", why));
    }
  }
  POLLEN_ASSIGN_OR_RETURN(Pipe pipe, MakePipe("a signal listener's pipe"));
  return Signals(std::make_unique<Listener>(std::move(pipe), numbers));
}

Signals::Signals(std::unique_ptr<Listener> listener)
    : listener_(std::move(listener)) {}
Signals::Signals(Signals&&) noexcept = default;
Signals& Signals::operator=(Signals&&) noexcept = default;
Signals::~Signals() = default;

Async<absl::StatusOr<int>> Signals::Next() {
  if (listener_ == nullptr) {
    internal::Misuse(
        "a Signals was used after it was moved from. Use its new owner.");
  }
  return listener_->Next();
}

}  // namespace pollen
