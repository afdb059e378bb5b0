// Descriptor: owns a file descriptor, and closes it when dropped. Not
// thread-safe.

#ifndef POLLEN_REACTORS_DESCRIPTOR_H_
#define POLLEN_REACTORS_DESCRIPTOR_H_

#include <unistd.h>

#include <utility>

namespace pollen {

class Descriptor {
 public:
  Descriptor() = default;
  // A negative `fd` gives an empty Descriptor.
  explicit Descriptor(int fd) : fd_(fd) {}

  Descriptor(Descriptor&& other) noexcept : fd_(other.Release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    const Descriptor old(std::exchange(fd_, other.Release()));
    return *this;
  }

  ~Descriptor() {
    // Never retried: the number is free again even when close fails.
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

}  // namespace pollen

#endif  // POLLEN_REACTORS_DESCRIPTOR_H_
