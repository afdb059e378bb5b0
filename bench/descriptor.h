// Owns a file descriptor, and closes it when destroyed.

#ifndef POLLEN_BENCH_DESCRIPTOR_H_
#define POLLEN_BENCH_DESCRIPTOR_H_

#include <unistd.h>

#include <utility>

namespace pollen::bench {

class Descriptor {
 public:
  // A negative `fd`, as from a failed call, owns nothing.
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }

 private:
  int fd_;
};

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_DESCRIPTOR_H_
