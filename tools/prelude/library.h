// Other libraries' headers that most files here include. Parsing them is most
// of the time that a build takes, so the build precompiles this.
//
// Keep it short: GCC instantiates what these headers use again in every file.

#ifndef POLLEN_TOOLS_PRELUDE_LIBRARY_H_
#define POLLEN_TOOLS_PRELUDE_LIBRARY_H_

// Leaves out libstdc++'s printing of <chrono> types, and with it <format>,
// which would cost GCC most of a second a file.
#define _GLIBCXX_CHRONO_IO_H 1  // NOLINT

#include <algorithm>
#include <atomic>
#include <coroutine>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

#endif  // POLLEN_TOOLS_PRELUDE_LIBRARY_H_
