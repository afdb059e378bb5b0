// Owns one io_uring instance. Not thread-safe.

#ifndef POLLEN_REACTORS_URING_RING_H_
#define POLLEN_REACTORS_URING_RING_H_

#include <liburing.h>

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"

namespace pollen::internal {

class Ring {
 public:
  enum class Kind : uint8_t {
    // Any thread may enter. A completion is worked on by the thread that
    // submitted it, whatever that thread is doing.
    kShared,
    // Belongs for good to the thread that enables it, and completions wait
    // until it enters. About 5% faster, and never interrupts the thread.
    kOneThread,
  };

  static absl::StatusOr<std::unique_ptr<Ring>> Create(int entries, Kind kind);

  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() { io_uring_queue_exit(&ring_); }

  io_uring* get() { return &ring_; }

 private:
  explicit Ring(const io_uring& ring) : ring_(ring) {}

  io_uring ring_;
};

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_URING_RING_H_
