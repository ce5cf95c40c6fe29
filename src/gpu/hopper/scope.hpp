// Which problems the Hopper family takes, and with which kernels.
#pragma once

#include "gpu/hopper/config.hpp"
#include "kernels/common/gemm.hpp"

#include <optional>

namespace tesselt::gpu {

/// The class of kernels that multiplies these inputs, if this family has one.
std::optional<hopper::Math> hopper_math(const Gemm& gemm);

/// Promoting FP8 sums is always allowed, so those kernels serve fast accumulation too.
inline bool serves(hopper::Math kernel, hopper::Math wanted) {
    return kernel == wanted || (kernel == hopper::Math::f8 && wanted == hopper::Math::f8_fast);
}

/// Whether the problem needs one of the kernels that can take groups. Those have no converter, and do not repack.
inline bool needs_grouped_kernel(const Gemm& gemm, hopper::Math math) {
    return gemm.grouping != Grouping::none || gemm.gated || math > hopper::Math::f32;
}

/// Whether TMA can load the input. If not, threads gather it.
inline bool is_mappable(const Input& input) { return input.alignment >= 16; }

/// Whether an input must be realigned or transposed, by a converter or by `Repack`, before this kernel can multiply it.
inline bool needs_rewriting(const hopper::Config& config, const Input& input, bool is_b) {
    return !is_mappable(input) || (!input.k_major && config.must_be_k_major(is_b));
}

inline bool rewrites_inputs(const hopper::Config& config, const Gemm& gemm) {
    return needs_rewriting(config, gemm.a, false) || needs_rewriting(config, gemm.b, true);
}

/// Why no kernel takes a problem of this class, or null.
const char* problem_misfit(const Gemm& gemm, hopper::Math math);

/// If no kernel takes the inputs as they are, the 16-bit type that holds the values of both. Otherwise `none`.
Type widened_type(const Gemm& gemm);

/// Why this solution does not, whatever the workspace.
const char* solution_misfit(const hopper::Config& config, const HopperLaunch& launch, const Gemm& gemm);

} // namespace tesselt::gpu
