// What the build precompiles for tests.

#ifndef POLLEN_TOOLS_PRELUDE_TEST_H_
#define POLLEN_TOOLS_PRELUDE_TEST_H_

// clang-format off
#include "tools/prelude/library.h"  // First, for its macro.
// clang-format on

#include "gmock/gmock.h"
#include "gtest/gtest.h"

#endif  // POLLEN_TOOLS_PRELUDE_TEST_H_
