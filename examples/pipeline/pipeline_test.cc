#include "pollen/examples/pipeline/pipeline.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/bench/child_process.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"

namespace examples {
namespace {

namespace fs = std::filesystem;
using pollen::conformance::Eventually;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Pipeline : public ::testing::Test {
 protected:
  Pipeline() {
    fs::remove_all(root_);
    fs::create_directories(root_ / "empty");
  }
  ~Pipeline() override { fs::remove_all(root_); }

  void Write(const fs::path& name, const std::string& text) {
    fs::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name, std::ios::binary) << text;
  }

  // One file at a time, and with none of the example's code.
  Counts CountInSequence() const {
    Counts total;
    for (const auto& entry : fs::recursive_directory_iterator(root_)) {
      if (entry.is_symlink() || !entry.is_regular_file()) continue;
      std::stringstream text;
      text << std::ifstream(entry.path(), std::ios::binary).rdbuf();
      ++total.files;
      total.bytes += entry.file_size();
      total.lines += std::ranges::count(text.view(), '\n');
      for (std::string word; text >> word;) ++total.words;
    }
    return total;
  }

  const fs::path root_ = fs::path(::testing::TempDir()) / "pipeline_tree";
};

TEST_F(Pipeline, AgreesWithASequentialRunOnEveryExecutor) {
  std::mt19937 random(1);
  for (int i = 0; i < 200; ++i) {
    std::string text(i % 50 == 0 ? 150'000 : random() % 300, ' ');
    for (char& c : text) c = "ab \t\r\n\xff"[random() % 8];
    Write(absl::StrCat(i % 3, "/", i % 7, "/file ", i), text);
  }
  fs::create_directory_symlink(root_, root_ / "0" / "loop");
  ASSERT_EQ(::mkfifo((root_ / "fifo").c_str(), 0600), 0);
  const Counts expected = CountInSequence();
  ASSERT_EQ(expected.files, 200);

  for (const std::string& executor : pollen::ExecutorNames()) {
    auto runtime = pollen::MakeRuntime({.executor = executor}).value();
    EXPECT_EQ(runtime.BlockOn(CountTree(root_, {})), expected) << executor;
  }
  auto one_thread = pollen::MakeRuntime({.blocking_threads = 1}).value();
  EXPECT_EQ(one_thread.BlockOn(CountTree(root_, {.backlog = 1})), expected);
  EXPECT_THAT(
      pollen::bench::OutputOf({"examples/pipeline/pipeline", root_}).value(),
      ElementsAre(absl::StrCat("200 files, ", expected.lines, " lines, ",
                               expected.words, " words, ", expected.bytes,
                               " bytes")));
}

TEST_F(Pipeline, ItKeepsToItsReadersAndDroppingItStopsThemAndTheWalk) {
  for (int i = 0; i < 50; ++i) Write(absl::StrCat(i), "word");
  std::atomic<int> started = 0;
  const pollen::CancellationToken go;
  Options options{.readers = 3, .backlog = 2};
  options.count = [&](const fs::path& file) {
    ++started;
    pollen::BlockingWait(go.Cancelled());
    return CountFile(file);
  };
  auto runtime = pollen::MakeRuntime().value();
  auto job = runtime.Spawn(CountTree(root_, options));
  ASSERT_TRUE(Eventually([&] { return started >= 3; }));
  EXPECT_FALSE(
      runtime.BlockOn(pollen::Timeout(absl::Milliseconds(20), job)).ok());
  job = {};
  go.Cancel();
  EXPECT_TRUE(runtime.Shutdown(pollen::conformance::kHang).ok());
  EXPECT_EQ(started, 3);
}

TEST_F(Pipeline, WhatCannotBeReadIsNamedAndTheRestIsCounted) {
  Write("kept", "two words\n");
  Write("gone\n", "lost");
  std::vector<std::string> errors;
  Options options;
  options.count = [](const fs::path& file) {
    if (file.filename() != "kept") fs::remove(file);
    return CountFile(file);
  };
  options.on_error = [&](const absl::Status& error) {
    errors.emplace_back(error.message());
  };
  auto runtime = pollen::MakeRuntime().value();
  EXPECT_EQ(runtime.BlockOn(CountTree(root_, options)), Counts({1, 1, 2, 10}));
  EXPECT_EQ(runtime.BlockOn(CountTree(root_ / "absent", options)), Counts());
  EXPECT_THAT(errors, ElementsAre(HasSubstr("gone\\n: No such file"),
                                  HasSubstr("absent: No such file")));
}

}  // namespace
}  // namespace examples
