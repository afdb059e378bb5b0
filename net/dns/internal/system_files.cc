#include "pollen/net/dns/internal/system_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::internal {
namespace {

constexpr size_t kMaxFileSize = size_t{64} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// As in the C library, a file that is missing or forbidden counts as empty.
absl::StatusOr<std::string> ReadIfPresent(const std::string& path) {
  absl::StatusOr<std::string> text = ReadSystemFile(path);
  const int error = ErrnoOf(text.status());
  return error == ENOENT || error == EACCES ? std::string() : text;
}

std::vector<std::string_view> Words(std::string_view line) {
  return absl::StrSplit(line.substr(0, line.find_first_of("#;")),
                        absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
}

struct SearchRules {
  void ReadOptions(const std::vector<std::string_view>& options) {
    for (std::string_view option : options) {
      int value = 0;
      if (absl::ConsumePrefix(&option, "ndots:") &&
          absl::SimpleAtoi(option, &value)) {
        ndots = value;
      }
    }
  }

  std::vector<std::string> domains;
  int ndots = 1;  // A name with fewer dots is tried in the domains first.
};

SearchRules ParseSearchRules(std::string_view resolv_conf) {
  SearchRules rules;
  for (const std::string_view line : absl::StrSplit(resolv_conf, '\n')) {
    const std::vector<std::string_view> words = Words(line);
    if (words.size() < 2) continue;
    if (words[0] == "options") rules.ReadOptions(words);
    if (words[0] == "search" || words[0] == "domain") {
      rules.domains.assign(words.begin() + 1, words.end());
    }
  }
  if (const char* text = std::getenv("RES_OPTIONS")) {
    rules.ReadOptions(Words(text));
  }
  if (const char* text = std::getenv("LOCALDOMAIN")) {
    const std::vector<std::string_view> words = Words(text);
    rules.domains.assign(words.begin(), words.end());
  } else if (rules.domains.empty()) {
    std::array<char, 256> own{};
    ::gethostname(own.data(), own.size() - 1);
    const std::string_view name = own.data();
    if (const size_t dot = name.find('.'); dot != name.npos) {
      rules.domains.emplace_back(name.substr(dot + 1));
    }
  }
  return rules;
}

}  // namespace

absl::StatusOr<std::string> ReadSystemFile(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  int error = file ? 0 : errno;
  std::string text;
  std::array<char, 4096> buffer;
  while (error == 0 || (file && error == EINTR)) {
    const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
    if (size == 0) return text;
    error = size < 0 ? errno : 0;
    if (size > 0) text.append(buffer.data(), size);
    if (text.size() > kMaxFileSize) error = EFBIG;
  }
  return ErrnoStatus(error, absl::StrCat("read ", path));
}

absl::StatusOr<std::vector<SocketAddress>> HostsFile::Find(
    const HostName& host) {
  const Version version = CurrentVersion();
  const MutexLock lock(mutex_);
  if (version != loaded_) POLLEN_RETURN_IF_ERROR(Load(version));
  std::vector<SocketAddress> addresses;
  const auto entry = entries_.find(absl::AsciiStrToLower(host.name));
  if (entry == entries_.end()) return addresses;
  std::unordered_set<std::string> seen;
  for (const std::string_view text : entry->second) {
    const absl::StatusOr<SocketAddress> address =
        SocketAddress::Parse(text, host.port);
    if (address.ok() && seen.insert(address->ToString()).second) {
      addresses.push_back(*address);
    }
  }
  return addresses;
}

HostsFile::Version HostsFile::CurrentVersion() const {
  struct stat status{};
  if (::stat(path_.c_str(), &status) != 0) return {};
  return {.inode = status.st_ino, .changed = status.st_ctime};
}

absl::Status HostsFile::Load(const Version& version) {
  // The stamp is in seconds, so a fresh file can change and keep it.
  const bool settled = std::abs(std::time(nullptr) - version.changed) > 1;
  POLLEN_ASSIGN_OR_RETURN(std::string text, ReadIfPresent(path_));
  loaded_ = settled ? std::optional(version) : std::nullopt;
  if (text == text_) return absl::OkStatus();
  entries_.clear();
  text_ = std::move(text);
  for (const std::string_view line :
       absl::StrSplit(absl::StripPrefix(text_, kByteOrderMark), '\n')) {
    const std::vector<std::string_view> words = Words(line);
    for (size_t i = 1; i < words.size(); ++i) {
      entries_[absl::AsciiStrToLower(absl::StripSuffix(words[i], "."))]
          .emplace_back(words[0]);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> SearchList(
    const HostName& host, const std::string& resolv_conf,
    const std::optional<std::vector<std::string>>& domains) {
  const std::string as_given = absl::StrCat(host.name, ".");
  if (host.absolute) return std::vector<std::string>(1, as_given);
  POLLEN_ASSIGN_OR_RETURN(const std::string text, ReadIfPresent(resolv_conf));
  const SearchRules rules = ParseSearchRules(text);
  std::vector<std::string> names;
  for (const std::string& domain : domains ? *domains : rules.domains) {
    const std::string name =
        absl::StrCat(as_given, absl::StripSuffix(domain, "."));
    if (FaultOfName(name) == nullptr) names.push_back(name + ".");
  }
  const bool first = std::ranges::count(host.name, '.') >= rules.ndots;
  names.insert(first ? names.begin() : names.end(), as_given);
  return names;
}

}  // namespace pollen::internal
