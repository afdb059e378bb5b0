#ifndef POLLEN_NET_DNS_INTERNAL_REWORD_H_
#define POLLEN_NET_DNS_INTERNAL_REWORD_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"

namespace pollen::internal {

// `error` with another message. It keeps the code and the payloads, and so the
// errno.
inline absl::Status Reword(const absl::Status& error,
                           std::string_view message) {
  absl::Status result(error.code(), message);
  error.ForEachPayload([&](std::string_view type, const absl::Cord& payload) {
    result.SetPayload(type, payload);
  });
  return result;
}

}  // namespace pollen::internal

#endif  // POLLEN_NET_DNS_INTERNAL_REWORD_H_
