// What became of a call, and the counts that `tesselt run` prints.
#pragma once

#include "compat/cublas/slower.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tesselt::cublas {

/// All but the first two are reasons to forward.
enum class Verdict : std::uint8_t {
    served,
    failed,
    invalid,
    no_device,
    types,
    emulation,
    layout,
    scalars,
    epilogue,
    block_scales,
    foreign_algorithm,
    slower, ///< The first of `slower_classes`. The others follow it.
};

inline constexpr auto first_slower = static_cast<std::size_t>(Verdict::slower);

constexpr std::string_view describe(Verdict verdict) {
    switch (verdict) {
    case Verdict::served: return "served";
    case Verdict::failed: return "the launch failed";
    case Verdict::invalid: return "the arguments are invalid";
    case Verdict::no_device: return "no CUDA context is current, or this build has no kernels for its GPU";
    case Verdict::types: return "complex numbers, or another combination of types that is not served";
    case Verdict::emulation: return "an emulated compute type or math mode";
    case Verdict::layout: return "a tiled, planar, triangular or pointer-array layout, or negative strides";
    case Verdict::scalars: return "alpha or beta is a vector, or a half on the device";
    case Verdict::epilogue: return "an auxiliary matrix, a gradient, amax, or a scale on C or D";
    case Verdict::block_scales: return "MX or NVFP4 scales, or block scales in a batch, on D or other than TN";
    case Verdict::foreign_algorithm: return "the caller chose or restricted the cuBLASLt algorithm";
    default: return slower_classes.at(static_cast<std::size_t>(verdict) - first_slower).description;
    }
}

/// Calls, by verdict. It is also the content of the file that `tally_variable` names: every process maps that file
/// and counts in it, so that nothing is lost when one forks or is killed.
using Tally = std::array<std::uint64_t, first_slower + slower_classes.size()>;

inline constexpr const char* tally_variable = "TESSELT_PRELOAD_TALLY";
inline constexpr const char* serve_all_variable = "TESSELT_PRELOAD_SERVE_ALL";
inline constexpr const char* batch_invariant_variable = "TESSELT_PRELOAD_BATCH_INVARIANT";

} // namespace tesselt::cublas
