// Command: which program to start, and how. A plain value; see process.h.
//
//   Command{.program = "git",
//           .arguments = {"log", "--author", author},
//           .environment = {{"LC_ALL", "C"}, {"GIT_DIR", std::nullopt}},
//           .directory = checkout,
//           .output = Redirect::Pipe()}

#ifndef POLLEN_OS_COMMAND_H_
#define POLLEN_OS_COMMAND_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pollen/reactors/descriptor.h"  // IWYU pragma: export

namespace pollen {

// What one of a child's standard streams is connected to.
class Redirect {
 public:
  enum class Kind : uint8_t {
    kDefault,
    kInherit,
    kNull,
    kPipe,
    kOutput,
    kDescriptor,
  };

  // Inherit for Child::Start, and Pipe for RunCommand.
  Redirect() = default;

  // This process's stream, or /dev/null if that is closed or close-on-exec.
  static Redirect Inherit() { return Redirect(Kind::kInherit); }
  static Redirect Null() { return Redirect(Kind::kNull); }
  static Redirect Pipe() { return Redirect(Kind::kPipe); }

  // For `error` only: wherever `output` goes, as with the shell's 2>&1.
  static Redirect ToOutput() { return Redirect(Kind::kOutput); }

  // The child gets the descriptor with the flags that it has. Here it is closed
  // with the last copy of the Redirect, so move a Command that holds the
  // writing end of a pipe into Start.
  static Redirect To(Descriptor descriptor) {
    Redirect redirect(Kind::kDescriptor);
    redirect.descriptor_ = std::make_shared<Descriptor>(std::move(descriptor));
    return redirect;
  }

  Kind kind() const { return kind_; }
  int fd() const { return descriptor_ == nullptr ? -1 : descriptor_->get(); }

 private:
  explicit Redirect(Kind kind) : kind_(kind) {}

  Kind kind_ = Kind::kDefault;
  std::shared_ptr<const Descriptor> descriptor_;
};

// Every member has an initializer so that -Wextra lets a caller leave it out.
// NOLINTBEGIN(readability-redundant-member-init)
struct Command {
  // A name with no slash is looked up on the child's PATH, or on this process's
  // if the child has none; entries that are not absolute are skipped. A
  // relative path with a slash starts from `directory`.
  std::string program = {};

  // Those after the program's name. No shell sees them.
  std::vector<std::string> arguments = {};

  // Variables to set, or with std::nullopt to remove.
  std::map<std::string, std::optional<std::string>> environment = {};
  bool inherit_environment = true;

  // Empty for this process's working directory.
  std::string directory = {};

  Redirect input = {};
  Redirect output = {};
  Redirect error = {};
};
// NOLINTEND(readability-redundant-member-init)

}  // namespace pollen

#endif  // POLLEN_OS_COMMAND_H_
