// What the shape of a problem says about how to run it. Nothing here that bears on the order of a sum looks at the
// number of threads.
#pragma once

#include "cpu/config.hpp"
#include "cpu/kernels.hpp"

namespace tesselt::cpu {

/// What the sums of one part of K take, for one column and for one batch.
i64 part_column_bytes(const Gemm& gemm);
i64 part_bytes(const Gemm& gemm);

/// The most parts into which K can be cut: their sums must fit in the scratch memory. A gate keeps its
/// own there, and an invariant problem cannot let its size decide.
i64 most_parts(const Gemm& gemm);

/// The parts into which to cut K when D alone has too few tiles to share out.
i64 natural_parts(const Gemm& gemm);

/// In multiply-adds of f32, of which a core does 100,000 in a microsecond.
double work_of(const Gemm& gemm);

/// Whether the work takes longer than waking up to `limit` threads does.
bool worth_threads(double work, int limit);
inline bool worth_threads(const Gemm& gemm) { return worth_threads(work_of(gemm), gemm.unit_limit); }

/// The threads that a call from this thread should use.
int threads_for(double work, int limit);
inline int threads_for(const Gemm& gemm) { return threads_for(work_of(gemm), gemm.unit_limit); }

/// Threads scale the estimates of all solutions by the same power of two, so they cannot change which is best.
double estimate_us(const InstructionSet& set, const Config& config, i64 parts, const Gemm& gemm);

} // namespace tesselt::cpu
