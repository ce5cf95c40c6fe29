// The layouts of block scales that cuBLASLt and hipBLASLt fix. `rows` and `k` are those of op(A), or of op(B)
// transposed.
#pragma once

#include "kernels/common/numbers.hpp"
#include "tesselt/problem.hpp"

namespace tesselt::compat {

/// The scales of all rows for one stretch of k are adjacent.
constexpr BlockScales scales_1x128(i64 rows) {
    return {.type = Type::f32, .rows = 1, .k = 128, .row_stride = 1, .k_stride = rows};
}

/// The scales along k are adjacent, and padded to a multiple of four.
constexpr BlockScales scales_128x128(i64 rows, i64 k) {
    const i64 line = (k / 512 + (k % 512 > 0 ? 1 : 0)) * 4;
    // A packed batch would leave out the padding of a single line.
    return {.type = Type::f32,
            .rows = 128,
            .k = 128,
            .row_stride = line,
            .k_stride = 1,
            .stride = rows <= 128 ? line : packed};
}

/// hipBLASLt's, in the order of the elements. cuBLASLt's are tiled.
constexpr BlockScales scales_mx() { return {.type = Type::ue8m0, .rows = 1, .k = 32, .k_stride = 1}; }

} // namespace tesselt::compat
