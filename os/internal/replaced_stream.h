// For tests: makes descriptor 0, 1 or 2 a copy of another while it lives, or
// closes it if `replacement` is negative.

#ifndef POLLEN_OS_INTERNAL_REPLACED_STREAM_H_
#define POLLEN_OS_INTERNAL_REPLACED_STREAM_H_

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "pollen/reactors/descriptor.h"

namespace pollen::internal {

class ReplacedStream {
 public:
  ReplacedStream(int number, int replacement)
      : number_(number), saved_(fcntl(number, F_DUPFD_CLOEXEC, 3)) {
    std::fflush(nullptr);
    if (replacement < 0) {
      close(number);
    } else {
      dup2(replacement, number);
    }
  }
  ~ReplacedStream() { dup2(saved_.get(), number_); }

 private:
  const int number_;
  const Descriptor saved_;
};

}  // namespace pollen::internal

#endif  // POLLEN_OS_INTERNAL_REPLACED_STREAM_H_
