// The system calls behind pipes, with the differences between kernels smoothed
// over. For any thread.

#ifndef POLLEN_OS_INTERNAL_DESCRIPTOR_CALLS_H_
#define POLLEN_OS_INTERNAL_DESCRIPTOR_CALLS_H_

#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/source.h"

namespace pollen::internal {

// These give an empty Descriptor and set errno on failure. The result is never
// 0, 1 or 2, where printf or a child would take it for a standard stream.
Descriptor Duplicate(int fd);         // Close-on-exec.
Descriptor OwnAboveStandard(int fd);  // `fd` is a system call's result.

// Whether `fd`, which is 0, 1 or 2, is a standard stream. If the program has
// closed one, its number goes to the next socket or reactor, and those are told
// apart by being close-on-exec.
bool IsStandardStream(int fd);

// Blocking and close-on-exec.
struct PipeDescriptors {
  Descriptor reader;
  Descriptor writer;
};
absl::StatusOr<PipeDescriptors> OpenPipe();

IoResult SetNonBlocking(int fd, bool on);

// Neither gives -EINTR, and WriteSome raises no SIGPIPE.
IoResult ReadSome(int fd, std::span<char> buffer);
IoResult WriteSome(int fd, std::string_view bytes);

}  // namespace pollen::internal

#endif  // POLLEN_OS_INTERNAL_DESCRIPTOR_CALLS_H_
