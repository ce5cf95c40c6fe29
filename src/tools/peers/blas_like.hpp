// What the CPU's peers have in common.
#pragma once

#include "core/validate.hpp"
#include "tools/case.hpp"

namespace tesselt::tools {

/// Whether a validated case is plain, column-major and strided, has nothing empty, and adds to D, if to anything.
inline bool is_blas_like(const Case& source) {
    const Problem& problem = source.problem;
    const auto by_column = [](const Matrix& matrix) { return matrix.order == Order::column_major; };
    return !is_quantised(problem) && !problem.epilogue.gated && by_column(problem.a) && by_column(problem.b) &&
           by_column(problem.d) && problem.batching == Batching::strided && problem.round_a == problem.a.type &&
           problem.round_b == problem.b.type && problem.m > 0 && problem.n > 0 && problem.k > 0 && problem.batch > 0 &&
           (source.beta == 0.0 || source.c_equal_d);
}

} // namespace tesselt::tools
