// The kernel families of a GPU back end, which lists their solutions end to end.
//
// The back end zeroes amax and the columns past the last group before a family's launch, and computes
// `Bias::gradient_a` and `gradient_b` after it. The family does the rest, raising amax with an atomic maximum of its
// bits.
#pragma once

#include "core/backend.hpp"
#include "gpu/driver.hpp"

#include <memory>

namespace tesselt::gpu {

/// wgmma and TMA, for sm_90.
std::unique_ptr<Solver> make_hopper_family(const Driver& driver);

/// Whether some Hopper solution fits, if the workspace allows. For a batch-invariant problem one then always does.
bool hopper_takes(const Gemm& gemm);

/// Whether the portable family has no chance against the Hopper one, if that proposes anything.
bool is_hopper_territory(const Gemm& gemm);

/// Takes every valid problem, on any GPU, with no workspace.
std::unique_ptr<Solver> make_portable_family(const Driver& driver);

} // namespace tesselt::gpu
