// SharedJob: work on one direction of a transport, which both the reader and
// the writer of a TLS stream may need done.
//
// Whichever of them is polled drives it, and its wakes go to both. So the
// transport sees one operation at a time, and neither side depends on the other
// being polled. The job is dropped when the last of them leaves.
//
// Threads: each side is one task at a time. No lock is held while the job runs.

#ifndef POLLEN_NET_TLS_INTERNAL_SHARED_JOB_H_
#define POLLEN_NET_TLS_INTERNAL_SHARED_JOB_H_

#include <array>
#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"

namespace pollen::internal {

enum class Side : uint8_t { kReader, kWriter };

class SharedJob {
 public:
  SharedJob();
  SharedJob(const SharedJob&) = delete;
  SharedJob& operator=(const SharedJob&) = delete;
  ~SharedJob();

  // Polls the job, which `start` makes if there is none. After Pending, `side`
  // is woken when the job can go on or the other side has finished it.
  Poll<void> Drive(Context& cx, Side side,
                   absl::FunctionRef<Async<void>()> start);

  void Leave(Side side) {
    if (joined_[Index(side)]) LeaveSlowly(side);
  }

  // Wakes whoever waits for the job.
  void Wake() const { waker_.Wake(); }

 private:
  class Waiters;
  class Turn;

  static int Index(Side side) { return static_cast<int>(side); }

  Waiters& waiters() const;
  void LeaveSlowly(Side side);

  const Waker waker_;  // Owns the Waiters, which the transport may keep longer.
  std::optional<Async<void>> job_;  // Belongs to whoever set busy_.

  // Guarded by the Waiters' mutex. Only its own side writes an element of
  // joined_, so that side may read it without.
  std::array<bool, 2> joined_{};
  bool busy_ = false;
  bool turned_away_ = false;  // The other side came while it was busy.
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_TLS_INTERNAL_SHARED_JOB_H_
