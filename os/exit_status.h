// ExitStatus: how a process ended. A plain value, which absl::StrCat and
// streams print as "exit code 3" or "signal 9".

#ifndef POLLEN_OS_EXIT_STATUS_H_
#define POLLEN_OS_EXIT_STATUS_H_

#include <optional>
#include <ostream>

#include "absl/strings/str_cat.h"

namespace pollen {

class ExitStatus {
 public:
  static ExitStatus Exited(int code) { return {code, /*killed=*/false}; }
  static ExitStatus Killed(int signal) { return {signal, /*killed=*/true}; }

  // Whether it exited with code zero.
  bool success() const { return *this == Exited(0); }

  // Exactly one of these has a value.
  std::optional<int> code() const {
    return killed_ ? std::nullopt : std::optional(number_);
  }
  std::optional<int> signal() const {
    return killed_ ? std::optional(number_) : std::nullopt;
  }

  friend bool operator==(ExitStatus, ExitStatus) = default;

  template <typename Sink>
  friend void AbslStringify(Sink& sink, ExitStatus status) {
    sink.Append(absl::StrCat(status.killed_ ? "signal " : "exit code ",
                             status.number_));
  }
  friend std::ostream& operator<<(std::ostream& out, ExitStatus status) {
    return out << absl::StrCat(status);
  }

 private:
  ExitStatus(int number, bool killed) : number_(number), killed_(killed) {}

  int number_;
  bool killed_;
};

}  // namespace pollen

#endif  // POLLEN_OS_EXIT_STATUS_H_
