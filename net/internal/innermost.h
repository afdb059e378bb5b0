// Innermost(stream): the socket under any layers of buffers and TLS.

#ifndef POLLEN_NET_INTERNAL_INNERMOST_H_
#define POLLEN_NET_INTERNAL_INNERMOST_H_

namespace pollen::internal {

template <typename S>
auto& Innermost(S& stream) {
  if constexpr (requires { stream.inner(); }) {
    return Innermost(stream.inner());
  } else {
    return stream;
  }
}

// Only TCP has resets, which discard what was yet to be sent.
template <typename S>
concept CanReset = requires(S& stream) { stream.ResetOnClose(); };

}  // namespace pollen::internal

#endif  // POLLEN_NET_INTERNAL_INNERMOST_H_
