#pragma once

#include "cpu/scratch.hpp"

namespace tesselt::cpu {

/// A stretch of some lines of an operand, in one batch.
struct Patch {
    i64 batch;
    i64 line;
    i64 lines;
    i64 k;
    i64 depth;

    /// As much as there is of a part, which is counted from the corner.
    [[nodiscard]] Patch piece(i64 first_line, i64 most_lines, i64 first_k, i64 most_depth) const {
        return {batch, line + first_line, lesser(most_lines, lines - first_line), k + first_k,
                lesser(most_depth, depth - first_k)};
    }
};

/// The largest patch whose scales fit in the scratch memory.
inline constexpr i64 most_scaled_lines = 64;
inline constexpr i64 most_scaled_depth = 4096;

/// Widens the scales of a patch to f32, so that kernels need not know their type. With no block scales, the result
/// says 1.
PatchScales stage_scales(const Arithmetic& math, const Blocks& blocks, const Patch& patch, Scratch& scratch);

} // namespace tesselt::cpu
