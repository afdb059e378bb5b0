#include "pollen/os/internal/launch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "pollen/future/status_macros.h"
#include "pollen/os/internal/descriptor_calls.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())  // A shared library has no other way to it.
#else
extern "C" char** environ;  // NOLINT(readability-redundant-declaration)
#endif

namespace pollen::internal {
namespace {

using Kind = Redirect::Kind;

constexpr std::array<std::string_view, 3> kStreams = {"input", "output",
                                                      "error"};

std::string Quoted(std::string_view text) {
  return absl::StrCat(
      "\"", absl::StrReplaceAll(text, {{std::string_view("\0", 1), "\\0"}}),
      "\"");
}

// "start <program>", and a detail if there is one.
std::string Operation(const Command& command, std::string_view detail = {}) {
  return absl::StrCat("start ", Quoted(command.program),
                      detail.empty() ? "" : ": ", detail);
}

// Empty if there is none.
std::string Objection(const Command& command) {
  const auto has_nul = [](std::string_view text) {
    return text.find('\0') != std::string_view::npos;
  };
  if (command.program.empty()) return "the program's name is empty";
  if (has_nul(command.program)) return "the program's name holds a NUL byte";
  if (has_nul(command.directory)) return "the directory holds a NUL byte";
  for (size_t i = 0; i < command.arguments.size(); ++i) {
    if (has_nul(command.arguments[i])) {
      return absl::StrCat("arguments[", i, "] holds a NUL byte");
    }
  }
  for (const auto& [name, value] : command.environment) {
    if (name.empty() || has_nul(name) || name.find('=') != std::string::npos) {
      return absl::StrCat("the variable name ", Quoted(name),
                          " is empty, or holds '=' or a NUL byte");
    }
    if (value.has_value() && has_nul(*value)) {
      return absl::StrCat("the value of ", name, " holds a NUL byte");
    }
  }
  if (command.input.kind() == Kind::kOutput ||
      command.output.kind() == Kind::kOutput) {
    return "only `error` can be Redirect::ToOutput()";
  }
  return "";
}

// Zero if `path` is of this type and may be entered or run, or else an errno.
int CheckUsable(const std::string& path, mode_t type) {
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0) return errno;
  if ((file.st_mode & S_IFMT) != type) {
    return type == S_IFDIR ? ENOTDIR : EACCES;
  }
  return ::faccessat(AT_FDCWD, path.c_str(), X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

// A name for `path` that holds both before and after the change of directory.
std::string Anchored(const Command& command,
                     const std::filesystem::path& path) {
  if (command.directory.empty() || path.is_absolute()) return path;
  std::error_code ignored;  // The empty result is not found.
  return std::filesystem::absolute(command.directory / path, ignored);
}

std::string SearchPath(const Command& command) {
  const auto own = command.environment.find("PATH");
  const char* const ours = std::getenv("PATH");
  const std::string fallback = ours != nullptr ? ours : "/usr/bin:/bin";
  return own == command.environment.end() ? fallback
                                          : own->second.value_or(fallback);
}

// posix_spawnp would search this process's PATH, and not the child's.
absl::StatusOr<std::string> FindProgram(const Command& command) {
  if (command.program.find('/') != std::string::npos) {
    return Anchored(command, command.program);
  }
  const std::string search = SearchPath(command);
  std::string refused;
  for (const std::string_view entry : absl::StrSplit(search, ':')) {
    // Or whoever fills the child's directory could choose the program.
    if (!entry.starts_with('/')) continue;
    std::string path = std::filesystem::path(entry) / command.program;
    if (CheckUsable(path, S_IFREG) == 0) return path;
    if (refused.empty() && ::access(path.c_str(), F_OK) == 0) refused = path;
  }
  if (!refused.empty()) return ErrnoStatus(EACCES, Operation(command, refused));
  return ErrnoStatus(
      ENOENT, Operation(command, absl::StrCat("search PATH ", Quoted(search))));
}

std::vector<std::string> Environment(const Command& command) {
  std::vector<std::string> entries;
  if (command.inherit_environment && environ != nullptr) {
    for (char** next = environ; *next != nullptr; ++next) {
      const std::string_view entry = *next;
      const std::string name(entry.substr(0, entry.find('=')));
      if (!command.environment.contains(name)) entries.emplace_back(entry);
    }
  }
  for (const auto& [name, value] : command.environment) {
    if (value.has_value()) entries.push_back(absl::StrCat(name, "=", *value));
  }
  return entries;
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The child's end of a new pipe for its descriptor `number`.
absl::StatusOr<Descriptor> PipeFor(const Command& command, int number,
                                   ChildPipes& pipes) {
  absl::StatusOr<PipeDescriptors> ends = OpenPipe();
  if (!ends.ok()) {
    return ErrnoStatus(ErrnoOf(ends.status()),
                       Operation(command, "make a pipe"));
  }
  std::string name = absl::StrCat("the standard ", kStreams[number], " of ",
                                  Quoted(command.program));
  if (number == STDIN_FILENO) {
    POLLEN_ASSIGN_OR_RETURN(
        pipes.input,
        PipeWriter::Adopt(std::move(ends->writer), std::move(name)));
    return std::move(ends->reader);
  }
  std::optional<PipeReader>& ours =
      number == STDOUT_FILENO ? pipes.output : pipes.error;
  POLLEN_ASSIGN_OR_RETURN(
      ours, PipeReader::Adopt(std::move(ends->reader), std::move(name)));
  return std::move(ends->writer);
}

// What becomes the child's descriptor `number`, or empty to leave it as it is.
// It is above 2, so that placing one stream cannot overwrite another's source.
absl::StatusOr<Descriptor> StreamFor(const Command& command, int number,
                                     const Redirect& redirect,
                                     ChildPipes& pipes) {
  Descriptor stream;
  switch (redirect.kind()) {
    case Kind::kPipe:
      return PipeFor(command, number, pipes);
    case Kind::kOutput:
      return stream;
    case Kind::kDescriptor:
      stream = Duplicate(redirect.fd());
      break;
    case Kind::kDefault:
    case Kind::kInherit:
      if (IsStandardStream(number)) return stream;
      [[fallthrough]];  // Or the first file it opens would take that place.
    case Kind::kNull:
      stream = OwnAboveStandard(::open("/dev/null", O_RDWR | O_CLOEXEC));
      break;
  }
  if (stream) return stream;
  const int error = errno;
  return ErrnoStatus(
      error, Operation(command, absl::StrCat("redirect ", kStreams[number])));
}

#if defined(__FreeBSD__) || (defined(__GLIBC__) && __GLIBC_MINOR__ >= 34)
// Gives zero or an errno.
int AddCloseOthers(posix_spawn_file_actions_t* actions) {
#ifdef __GLIBC__
  // With neither of these, the action fails the spawn. The range is empty.
  if (::close_range(~0U, ~0U, 0) != 0 && ::access("/proc/self/fd", R_OK) != 0) {
    return 0;
  }
#endif
  return ::posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
}
#else
int AddCloseOthers(posix_spawn_file_actions_t* /*actions*/) { return 0; }
#endif

// Each of these three gives zero or an errno.

int AddActions(const Command& command, const std::array<Descriptor, 3>& streams,
               posix_spawn_file_actions_t* actions) {
  for (int number = 0; number < 3; ++number) {
    int error = 0;
    if (streams[number]) {
      error = ::posix_spawn_file_actions_adddup2(actions, streams[number].get(),
                                                 number);
    } else if (number == STDERR_FILENO &&
               command.error.kind() == Kind::kOutput) {
      error =
          ::posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, number);
    } else {
#ifdef __APPLE__
      error = ::posix_spawn_file_actions_addinherit_np(actions, number);
#endif
    }
    if (error != 0) return error;
  }
  if (const int error = AddCloseOthers(actions)) return error;
  if (command.directory.empty()) return 0;
  return ::posix_spawn_file_actions_addchdir_np(actions,
                                                command.directory.c_str());
}

// Other ignored signals stay ignored, which is how nohup works.
int SetAttributes(posix_spawnattr_t* attributes) {
  sigset_t signals;
  sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  sigaddset(&signals, SIGCHLD);
  ::posix_spawnattr_setsigdefault(attributes, &signals);
  short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
#ifdef __APPLE__
  flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#endif
  return ::posix_spawnattr_setflags(attributes, flags);
}

int Spawn(const Command& command, const std::string& path,
          const std::array<Descriptor, 3>& streams, pid_t& pid) {
  posix_spawn_file_actions_t actions;
  if (const int error = ::posix_spawn_file_actions_init(&actions)) return error;
  const absl::Cleanup free_actions = [&actions] {
    ::posix_spawn_file_actions_destroy(&actions);
  };
  posix_spawnattr_t attributes;
  if (const int error = ::posix_spawnattr_init(&attributes)) return error;
  const absl::Cleanup free_attributes = [&attributes] {
    ::posix_spawnattr_destroy(&attributes);
  };
  if (const int error = AddActions(command, streams, &actions)) return error;
  if (const int error = SetAttributes(&attributes)) return error;

  std::vector<std::string> arguments = command.arguments;
  arguments.insert(arguments.begin(), command.program);
  std::vector<std::string> environment = Environment(command);
  return ::posix_spawn(&pid, path.c_str(), &actions, &attributes,
                       Pointers(arguments).data(),
                       Pointers(environment).data());
}

}  // namespace

absl::StatusOr<pid_t> Launch(const Command& command, ChildPipes& pipes) {
  if (const std::string why = Objection(command); !why.empty()) {
    return absl::InvalidArgumentError(Operation(command, why));
  }
  // posix_spawn gives the same errno for a missing program and directory.
  if (!command.directory.empty()) {
    if (const int error = CheckUsable(command.directory, S_IFDIR)) {
      return ErrnoStatus(
          error, Operation(command, absl::StrCat("enter the directory ",
                                                 Quoted(command.directory))));
    }
  }
  POLLEN_ASSIGN_OR_RETURN(const std::string path, FindProgram(command));

  const std::array redirects = {&command.input, &command.output,
                                &command.error};
  std::array<Descriptor, 3> streams;
  for (int number = 0; number < 3; ++number) {
    POLLEN_ASSIGN_OR_RETURN(
        streams[number], StreamFor(command, number, *redirects[number], pipes));
  }
  pid_t pid = 0;
  const int error = Spawn(command, path, streams, pid);
  if (error == 0) return pid;
  const bool lacks_interpreter =
      error == ENOENT && CheckUsable(path, S_IFREG) == 0;
  return ErrnoStatus(
      error,
      Operation(command, lacks_interpreter ? "run its interpreter" : ""));
}

}  // namespace pollen::internal
