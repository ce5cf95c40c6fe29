// Problems that nobody tuned for, spread over every feature, to find the slow corners.
#pragma once

#include "tools/workload.hpp"

#include <cstdint>
#include <string_view>

namespace tesselt::tools {

struct SurveyProblem {
    WorkloadEntry entry; ///< It is named after its feature, such as "beta" or "pointers".
    std::string_view types;
    Settings settings; ///< Only those that are not the default.
};

/// So many consecutive seeds pair every type with every feature that it allows.
int survey_period();

/// A seed gives the same problem on every machine. `most_operations` is for 16-bit inputs, and wider ones get fewer.
SurveyProblem survey_problem(std::uint64_t seed, double most_operations);

} // namespace tesselt::tools
