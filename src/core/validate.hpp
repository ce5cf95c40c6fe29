#pragma once

#include "tesselt/problem.hpp"

namespace tesselt {

/// Checks a problem and returns it with every default filled in: no `packed`, no empty optional, and no `Type::none`.
/// Throws `Status::invalid_value`, naming the field and its value.
Problem validated(const Problem& problem);

/// Whether offsets cut this dimension, or any, into groups.
inline bool cuts(const Problem& problem, Axis axis) {
    return problem.batching == (axis == Axis::m ? Batching::groups_of_m : Batching::groups_of_n);
}
inline bool has_groups(const Problem& problem) {
    return problem.batching >= Batching::groups_of_m && problem.batching <= Batching::groups_of_k;
}

/// The rows of op(A), or the columns of op(B). A gate doubles them.
inline std::int64_t input_rows(const Problem& problem, Axis axis) {
    return (axis == Axis::m ? problem.m : problem.n) *
           (problem.epilogue.gated && problem.epilogue.axis == axis ? 2 : 1);
}

/// Whether an input's lines run along k. A is the input of `Axis::m`.
inline bool is_k_major(const Problem& problem, Axis axis) {
    const bool is_a = axis == Axis::m;
    const bool transposed = (is_a ? problem.op_a : problem.op_b) != Op::none;
    return (transposed != ((is_a ? problem.a : problem.b).order == Order::row_major)) == is_a;
}

/// Whether there are block scales, elements of fewer than 8 bits, or integer weights.
bool is_quantised(const Problem& problem);

/// f32, f64, i32, c32 or c64.
Type sum_type(const Problem& problem);

/// The type in which the epilogue of a validated problem computes.
Type epilogue_type(const Problem& problem);

} // namespace tesselt
