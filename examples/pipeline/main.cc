#include <iostream>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/status/status.h"
#include "pollen/examples/pipeline/pipeline.h"
#include "pollen/runtime/flags.h"

ABSL_FLAG(int, readers, 4, "How many files to read at once");

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage(
      "[--readers=N] DIRECTORY\nCounts the files, lines, words and bytes in "
      "it.");
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  const int readers = absl::GetFlag(FLAGS_readers);
  if (arguments.size() != 2 || readers < 1) {
    std::cerr
        << "expected one directory, and at least one reader; see --help\n";
    return 2;
  }

  bool failed = false;
  examples::Options options;
  options.readers = readers;
  options.on_error = [&failed](const absl::Status& error) {
    std::cerr << error.message() << '\n';
    failed = true;
  };

  auto runtime = pollen::MakeRuntimeFromFlags();
  if (!runtime.ok()) {
    options.on_error(runtime.status());
    return 1;
  }
  const examples::Counts total =
      runtime->BlockOn(examples::CountTree(arguments[1], options));
  std::cout << total.files << " files, " << total.lines << " lines, "
            << total.words << " words, " << total.bytes << " bytes\n";
  return failed ? 1 : 0;
}
