#pragma once

#include "cpu/kernels.hpp"

namespace tesselt::cpu {

inline constexpr i64 kib = 1024;
inline constexpr i64 mib = 1024 * kib;

/// All the memory that a thread uses, whatever the problem. Only the pages that it touches are ever resident.
struct alignas(cache_line) Scratch {
    char staged[32 * kib];          ///< Converted elements on their way to being packed.
    char starts[32 * kib];          ///< See `Arithmetic::panel_start`.
    char row_sums[64 * kib];        ///< For `Bias::gradient_d`.
    char strip[192 * kib];          ///< A few columns of sums on their way to the epilogue.
    char panels[704 * kib];         ///< Packed A, or a few converted lines of weights.
    char scales[64 * kib];          ///< The block scales of a patch, as f32.
    char lines[5 * mib - 64 * kib]; ///< Packed B, or tokens.
    char sums[5 * mib];             ///< A block's sums between one stretch of K and the next.
    char parts[5 * mib]; ///< The calling thread's holds every thread's sums when K is split. Else a gate's two halves.

    /// The calling thread's, allocated on first use. Throws `std::bad_alloc`.
    static Scratch& mine();
};

} // namespace tesselt::cpu
