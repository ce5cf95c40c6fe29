#pragma once

#include "tools/case.hpp"

#include <cstdint>

namespace tesselt::tools {

struct RandomLimits {
    std::int64_t size = 160; ///< The most that m and n can be. k can be four times as much.
    std::int64_t batch = 5;
    /// The percentage of cases with groups, members, a gate, block scales, narrow weights or batch invariance.
    int special = 0;
};

/// A valid case over all types, layouts, paddings, offsets, batches and epilogues, empty ones included. A seed gives
/// the same case on every machine.
Case random_case(std::uint64_t seed, RandomLimits limits = {});

} // namespace tesselt::tools
