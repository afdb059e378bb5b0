// Counts the lines, words and bytes of every file under a directory:
//
//   walk --paths--> a few readers at once --> total
//
// The channel of paths is bounded, so the walk waits whenever the readers fall
// behind, and memory does not grow with the number of files.

#ifndef POLLEN_EXAMPLES_PIPELINE_PIPELINE_H_
#define POLLEN_EXAMPLES_PIPELINE_PIPELINE_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"

namespace examples {

struct Counts {
  bool operator==(const Counts&) const = default;
  Counts& operator+=(const Counts& other);

  uint64_t files = 0;
  uint64_t lines = 0;
  uint64_t words = 0;
  uint64_t bytes = 0;
};

// Blocks, so it belongs in SpawnBlocking.
absl::StatusOr<Counts> CountFile(const std::filesystem::path& file);

struct Options {
  size_t readers = 4;
  size_t backlog = 64;  // Paths that may wait for a reader.

  // Called on several threads at once.
  std::function<absl::StatusOr<Counts>(const std::filesystem::path&)> count =
      CountFile;
  // For each file or directory that cannot be read. The rest are still counted.
  std::function<void(const absl::Status&)> on_error = [](const absl::Status&) {
  };
};

// Only regular files count, and links under `root` are not followed.
// If dropped: the walk stops, and each reader finishes its file.
pollen::Async<Counts> CountTree(std::filesystem::path root, Options options);

}  // namespace examples

#endif  // POLLEN_EXAMPLES_PIPELINE_PIPELINE_H_
