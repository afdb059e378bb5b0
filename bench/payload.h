// The bytes that the I/O routines move, and the sizes that every contender
// uses. It needs only the standard library, so that peers built outside Bazel
// can use it. peers/tokio/src/payload.rs is the same in Rust.

#ifndef POLLEN_BENCH_PAYLOAD_H_
#define POLLEN_BENCH_PAYLOAD_H_

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

namespace pollen::bench {

inline constexpr size_t kReceiveBuffer = size_t{256} << 10;
// Lines are sent as many at a time as fit in this.
inline constexpr int64_t kLineBlock = int64_t{64} << 10;
// Datagrams in flight. They fit in a socket's queue, so none is dropped.
inline constexpr int kBurst = 32;
// The name in the certificate.
inline constexpr char kTlsHost[] = "localhost";

// A prime period, so that a misplaced block shows.
inline char PayloadByte(int64_t offset) {
  return static_cast<char>(offset % 251);
}

inline std::string Payload(int64_t size) {
  std::string bytes(size, '\0');
  for (int64_t i = 0; i < size; ++i) bytes[i] = PayloadByte(i);
  return bytes;
}

// Whether `piece` starts and ends as it should, `offset` bytes into a stream
// that repeats Payload(size). To read it all would hide the cost of moving it.
inline bool IsIntact(std::string_view piece, int64_t offset, int64_t size) {
  const int64_t last = offset + std::ssize(piece) - 1;
  return !piece.empty() && piece.front() == PayloadByte(offset % size) &&
         piece.back() == PayloadByte(last % size);
}

// The path of the file that WithInputs, in routine_methods.h, calls `name`.
inline std::string InputPath(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no worker changes its environment.
  if (const char* const path = std::getenv(name)) return path;
  std::cerr << "this routine needs the path of a file in " << name << "\n";
  std::_Exit(1);
}

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_PAYLOAD_H_
