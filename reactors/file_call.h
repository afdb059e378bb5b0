// FileCall: one system call on a file, for a reactor that can make it without
// blocking a thread. See Reactor::StartFileCall.
//
// Lifetime: the call, its descriptor and its memory stay valid until `done` is
// woken, whatever becomes of the future that asked for it.

#ifndef POLLEN_REACTORS_FILE_CALL_H_
#define POLLEN_REACTORS_FILE_CALL_H_

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "pollen/future/waker.h"
#include "pollen/reactors/source.h"

namespace pollen {

struct FileCall {
  enum class Kind : uint8_t {
    kOpen,  // The path at `data`, with `flags` and `mode`.
    kRead,  // `size` bytes at `data`, and at `offset` in the file.
    kWrite,
    kSync,
    kSyncData,
    kSize,
    kTruncate,  // To `offset` bytes.
    kClose,
  };

  // The offset of a write to a descriptor that has O_APPEND.
  static constexpr int64_t kAtEnd = -1;

  Kind kind = Kind::kRead;
  int fd = -1;
  char* data = nullptr;
  size_t size = 0;
  int64_t offset = 0;
  int flags = 0;
  mode_t mode = 0;

  // The reactor sets `result`, moves `done` out and wakes it, under no lock.
  // -ECANCELED says that the call had no effect. The blocking pool then makes
  // it, and also finishes a short write.
  IoResult result = 0;
  Waker done = {};
};

}  // namespace pollen

#endif  // POLLEN_REACTORS_FILE_CALL_H_
