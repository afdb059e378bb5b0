// What Clang precompiles for a target that depends on //:pollen. GCC gains
// nothing from it, and would not notice a change to one of these headers.

#ifndef POLLEN_TOOLS_PRELUDE_UMBRELLA_H_
#define POLLEN_TOOLS_PRELUDE_UMBRELLA_H_

// clang-format off
#include "tools/prelude/test.h"  // First, for its macro.
// clang-format on

#include "pollen/pollen.h"

#endif  // POLLEN_TOOLS_PRELUDE_UMBRELLA_H_
