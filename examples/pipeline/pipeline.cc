#include "pollen/examples/pipeline/pipeline.h"

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "pollen/pollen.h"

namespace examples {
namespace {

namespace fs = std::filesystem;
using Found = absl::StatusOr<fs::path>;

// Escaped, since a file's name may hold control characters.
absl::Status CannotRead(const fs::path& path, int error) {
  return pollen::ErrnoStatus(
      error, "cannot read " + absl::Utf8SafeCEscape(path.string()));
}

// Plain blocking code. Returns false once nobody is receiving.
bool Walk(const fs::path& path, fs::file_status status, std::error_code error,
          const pollen::Sender<Found>& out) {
  if (fs::is_regular_file(status)) return out.BlockingSend(path).ok();
  if (fs::is_directory(status)) {
    for (fs::directory_iterator entry(path, error), end; entry != end;
         entry.increment(error)) {
      status = entry->symlink_status(error);
      if (!Walk(entry->path(), status, error, out)) return false;
    }
  }
  return !error || out.BlockingSend(CannotRead(path, error.value())).ok();
}

}  // namespace

pollen::Async<Counts> CountTree(fs::path root, Options options) {
  auto [tx, rx] = pollen::MakeChannel<Found>(options.backlog);
  auto walk = pollen::SpawnBlocking([root, out = std::move(tx)] {
    std::error_code error;
    const fs::file_status status = fs::status(root, error);
    Walk(root, status, error, out);
  });

  // These all run inside this one task, so `total` needs no lock.
  Counts total;
  const auto read = [&](Found found) -> pollen::Async<void> {
    const absl::StatusOr<Counts> counts = co_await pollen::SpawnBlocking(
        [found = std::move(found), count = options.count] {
          return found.ok() ? count(*found) : found.status();
        });
    if (counts.ok()) {
      total += *counts;
    } else {
      options.on_error(counts.status());
    }
  };
  co_await pollen::ForEach(std::move(rx), options.readers, read);
  co_await walk;
  co_return total;
}

absl::StatusOr<Counts> CountFile(const fs::path& file) {
  Counts counts{.files = 1};
  std::ifstream in(file, std::ios::binary);
  std::vector<char> buffer(size_t{64} << 10);
  bool in_word = false;
  while (in.read(buffer.data(), std::ssize(buffer)) || in.gcount() > 0) {
    counts.bytes += in.gcount();
    for (const char c : std::string_view(buffer.data(), in.gcount())) {
      counts.lines += c == '\n' ? 1 : 0;
      const bool was_in_word = std::exchange(in_word, !absl::ascii_isspace(c));
      counts.words += in_word && !was_in_word ? 1 : 0;
    }
  }
  if (!in.eof()) return CannotRead(file, errno);
  return counts;
}

Counts& Counts::operator+=(const Counts& other) {
  files += other.files;
  lines += other.lines;
  words += other.words;
  bytes += other.bytes;
  return *this;
}

}  // namespace examples
