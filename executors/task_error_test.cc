#include "pollen/executors/task_error.h"

#include <algorithm>
#include <exception>
#include <source_location>
#include <stdexcept>
#include <string>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace pollen {
namespace {

using ::testing::HasSubstr;

TEST(TaskError, TheDefaultHandlerLimitsStatusesWithoutHidingExceptions) {
  const auto site = std::source_location::current();
  ::testing::internal::CaptureStderr();
  for (int i = 0; i < 1000; ++i) {
    internal::ReportUnreceived(absl::AbortedError("two\nlines"), site);
  }
  internal::ReportUnreceived(std::make_exception_ptr(std::logic_error("rare")),
                             site);
  const std::string log = ::testing::internal::GetCapturedStderr();
  EXPECT_LT(std::count(log.begin(), log.end(), '\n'), 100);
  EXPECT_THAT(log,
              HasSubstr("task_error_test.cc:" + std::to_string(site.line())));
  EXPECT_THAT(log, HasSubstr("ABORTED: two\\nlines"));
  EXPECT_THAT(log, HasSubstr("exception: rare"));
}

}  // namespace
}  // namespace pollen
