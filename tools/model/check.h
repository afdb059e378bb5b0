// Checks code against its models, and then the models against the code: with
// any one memory order weakened, some model must fail.

#ifndef POLLEN_TOOLS_MODEL_CHECK_H_
#define POLLEN_TOOLS_MODEL_CHECK_H_

#include <string>
#include <string_view>
#include <vector>

#include "pollen/tools/model/simulation.h"

namespace pollen::model {

struct Plan {
  std::vector<Scenario> scenarios;

  // The headers whose orders to weaken, each by the end of its path.
  std::vector<std::string_view> headers;

  // Weakenings that no scenario catches, as Check names them. They are not run.
  std::vector<std::string_view> uncaught = {};
};

// Returns what went wrong, or nothing. Prints what it ran. The searches are
// larger if POLLEN_DEEP_MODELS is set in the environment.
std::string Check(Plan plan);

}  // namespace pollen::model

#endif  // POLLEN_TOOLS_MODEL_CHECK_H_
