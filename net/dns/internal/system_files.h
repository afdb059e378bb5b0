// The parts of hosts(5) and resolv.conf(5) for which c-ares can give the
// address of the wrong host. Any thread may use them; they read files as it
// waits.

#ifndef POLLEN_NET_DNS_INTERNAL_SYSTEM_FILES_H_
#define POLLEN_NET_DNS_INTERNAL_SYSTEM_FILES_H_

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/net/dns/internal/names.h"
#include "pollen/net/socket_address.h"

namespace pollen::internal {

// Refuses one of over 64 MiB.
absl::StatusOr<std::string> ReadSystemFile(const std::string& path);

// A name has the addresses of its own lines. c-ares would add those of every
// line that shares an alias with them.
class HostsFile {
 public:
  explicit HostsFile(std::string path) : path_(std::move(path)) {}

  // In the file's order. It reads the file again only if that may have changed.
  absl::StatusOr<std::vector<SocketAddress>> Find(const HostName& host);

 private:
  struct Version {
    uint64_t inode = 0;
    std::time_t changed = 0;

    friend bool operator==(const Version&, const Version&) = default;
  };

  Version CurrentVersion() const;
  absl::Status Load(const Version& version)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string path_;
  Mutex mutex_;
  std::optional<Version> loaded_ ABSL_GUARDED_BY(mutex_);
  std::string text_ ABSL_GUARDED_BY(mutex_);
  // From a name in lower case to its addresses in text_.
  std::unordered_map<std::string, std::vector<std::string_view>> entries_
      ABSL_GUARDED_BY(mutex_);
};

// The absolute names that `host` may stand for, best first. `domains` overrides
// the file's.
//
// When c-ares searches, it either withholds A until AAAA has come, or searches
// for each apart and so may find them in different domains. Nor does it reveal
// the domains and ndots that it has read.
absl::StatusOr<std::vector<std::string>> SearchList(
    const HostName& host, const std::string& resolv_conf,
    const std::optional<std::vector<std::string>>& domains);

}  // namespace pollen::internal

#endif  // POLLEN_NET_DNS_INTERNAL_SYSTEM_FILES_H_
