// PendingCall: one FileCall, which the reactor makes if it can, and otherwise
// the blocking pool. A write is made in full, or gives an error.
//
// If dropped once started: it does not wait. The call keeps its buffer, file
// and permit until it is over. A write or close goes on, and anything else may
// be skipped. The file keeps the failure of a write, sync or close.
// Lifetime: the OpenFile must outlive it.

#ifndef POLLEN_OS_FS_INTERNAL_PENDING_CALL_H_
#define POLLEN_OS_FS_INTERNAL_PENDING_CALL_H_

#include <cstddef>
#include <string_view>

#include "pollen/future/future.h"
#include "pollen/future/poll_fn.h"
#include "pollen/future/sync/semaphore.h"
#include "pollen/os/fs/internal/open_file.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/file_call.h"
#include "pollen/reactors/source.h"

namespace pollen::internal {

class PendingCall {
 public:
  // Gives `call` the file's descriptor and a buffer of `call.size` bytes, which
  // starts with a copy of `input`. An open has no file. `permit` is the inode's
  // turn for a write or truncation.
  PendingCall(OpenFile* file, FileCall call, Semaphore::Permit permit = {},
              std::string_view input = {});
  PendingCall(const PendingCall&) = delete;
  PendingCall& operator=(const PendingCall&) = delete;
  ~PendingCall();

  // Each starts the call. Started is ready at once; Finished gives the result.
  Future auto Started() {
    return PollFn([this](Context& cx) {
      Start(cx);
      return Ready();
    });
  }
  Future auto Finished() {
    return PollFn([this](Context& cx) { return PollFinished(cx); });
  }

  // Once it has finished: what was read, how much was written before an error,
  // and what was opened.
  const char* data() const;
  size_t written() const;
  Descriptor TakeOpened();

 private:
  class State;

  void Start(Context& cx);
  Poll<IoResult> PollFinished(Context& cx);

  OpenFile* const file_;
  State* const state_;  // Holds one reference.
  bool started_ = false;
  bool received_ = false;
};

}  // namespace pollen::internal

#endif  // POLLEN_OS_FS_INTERNAL_PENDING_CALL_H_
