// The pairs of input types that solutions are tried on.
#pragma once

#include "tesselt/problem.hpp"

#include <span>

namespace tesselt::tools {

struct Inputs {
    Type a;
    Type b;
    Type usual_output;
    Precision precision = Precision::standard;
    Type round_to = Type::none;
    BlockScales a_blocks{}; ///< A `row_stride` of 1 says which way the scales lie. The rest is left to the storage.
    BlockScales b_blocks{};
};

/// The first `ordinary_inputs` are not quantised.
std::span<const Inputs> all_inputs();

} // namespace tesselt::tools
