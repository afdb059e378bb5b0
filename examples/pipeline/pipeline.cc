#include "pollen/examples/pipeline/pipeline.h"

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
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

// Plain blocking code, which goes through the tree a batch at a time.
class Walker {
 public:
  explicit Walker(fs::path root) : root_(std::move(root)) {}

  // Empty at the end.
  std::vector<Found> NextBatch() {
    std::error_code error;
    if (!std::exchange(started_, true)) {
      Visit(root_, fs::status(root_, error), error);
    }
    while (found_.size() < kBatch && !open_.empty()) {
      fs::directory_iterator& entries = open_.back();
      if (entries == fs::directory_iterator()) {
        open_.pop_back();
        continue;
      }
      const fs::directory_entry entry = *entries;
      entries.increment(error);
      Note(entry.path().parent_path(), error);
      Visit(entry.path(), entry.symlink_status(error), error);
    }
    return std::exchange(found_, {});
  }

 private:
  static constexpr size_t kBatch = 64;

  void Visit(const fs::path& path, fs::file_status status,
             std::error_code& error) {
    if (fs::is_regular_file(status)) found_.emplace_back(path);
    if (fs::is_directory(status)) open_.emplace_back(path, error);
    Note(path, error);
  }

  void Note(const fs::path& path, std::error_code error) {
    if (error) found_.emplace_back(CannotRead(path, error.value()));
  }

  const fs::path root_;
  bool started_ = false;
  std::vector<fs::directory_iterator> open_;
  std::vector<Found> found_;
};

// It waits for room as a task, not in a job, so it never holds a thread that a
// reader needs.
pollen::Async<absl::Status> Walk(fs::path root, pollen::Sender<Found> out) {
  const auto walker = std::make_shared<Walker>(std::move(root));
  while (true) {
    std::vector<Found> batch = co_await pollen::SpawnBlocking(
        [walker] { return walker->NextBatch(); });
    if (batch.empty()) co_return absl::OkStatus();
    for (Found& found : batch) {
      POLLEN_CO_RETURN_IF_ERROR(co_await out.Send(std::move(found)));
    }
  }
}

}  // namespace

pollen::Async<Counts> CountTree(fs::path root, Options options) {
  auto [tx, rx] = pollen::MakeChannel<Found>(options.backlog);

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
  co_await pollen::Join(Walk(std::move(root), std::move(tx)),
                        pollen::ForEach(std::move(rx), options.readers, read));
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
