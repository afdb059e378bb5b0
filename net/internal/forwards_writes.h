// A base that makes `Self` a Writer if `W` is one, by passing each call on to
// `Self::writer()`.

#ifndef POLLEN_NET_INTERNAL_FORWARDS_WRITES_H_
#define POLLEN_NET_INTERNAL_FORWARDS_WRITES_H_

#include <span>
#include <string_view>

#include "pollen/net/byte_stream.h"

namespace pollen::internal {

template <typename Self, typename W>
class ForwardsWrites {
 public:
  auto Write(std::string_view bytes)
    requires Writer<W>
  {
    return target().Write(bytes);
  }
  auto WriteVectored(std::span<const std::string_view> pieces)
    requires requires(W& writer) { writer.WriteVectored(pieces); }
  {
    return target().WriteVectored(pieces);
  }
  auto WriteAll(std::string_view bytes)
    requires Writer<W>
  {
    return pollen::WriteAll(target(), bytes);
  }
  auto Flush()
    requires Writer<W>
  {
    return target().Flush();
  }
  auto Shutdown()
    requires Writer<W>
  {
    return target().Shutdown();
  }

 private:
  friend Self;
  ForwardsWrites() = default;

  W& target() { return static_cast<Self&>(*this).writer(); }
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_INTERNAL_FORWARDS_WRITES_H_
