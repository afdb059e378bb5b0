// Other libraries' headers that most files here include. Parsing them is most
// of the time that a build or a lint takes, so both can precompile this.

#ifndef POLLEN_TOOLS_PRELUDE_PRELUDE_H_
#define POLLEN_TOOLS_PRELUDE_PRELUDE_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <coroutine>
#include <deque>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <ranges>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <variant>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

#endif  // POLLEN_TOOLS_PRELUDE_PRELUDE_H_
