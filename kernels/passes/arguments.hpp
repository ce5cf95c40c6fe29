// The arguments of the passes, shared by host and device.
#pragma once

#include "kernels/common/gemm.hpp"
#include "kernels/common/schedule.hpp"

namespace tesselt::passes {

/// The elements that a thread moves together.
inline constexpr int vector_length = 4;

/// Whether a bound problem needs nothing but alpha, the `allowed` bias and a store, in a type that has a short path.
/// That path fuses the bias with alpha, so it does not give the bits of the other.
TESSELT_FN bool is_plain(const Gemm& gemm, Bias allowed = Bias::none) {
    const Type type = gemm.d.type;
    const bool narrowed = gemm.epilogue_type == Type::f32 && size_of(type) == 2;
    if (is_complex(type) || (type != gemm.epilogue_type && !narrowed) || gemm.d.indirect || gemm.d.row != 1 ||
        gemm.invariant) {
        return false;
    }
    return gemm.k > 0 && gemm.c.data == nullptr && !gemm.device_scalars && gemm.amax == nullptr &&
           gemm.activation == Activation::none && gemm.aux_use == Aux::none &&
           (gemm.bias_use == Bias::none || gemm.bias_use == allowed) && !gemm.alpha_vector.present() &&
           !gemm.scale_a.present() && !gemm.scale_b.present();
}

struct ReduceArguments {
    static constexpr u32 threads = 256;

    Gemm gemm;
    const void* partials;
    u32 parts;
    u32 vectors;            ///< In one part of every batch.
    u32 team_bits;          ///< 2^team_bits threads share the parts of one vector.
    Divisor matrix_vectors; ///< In one part of one batch.
    Divisor column_vectors;
    bool plain;
};

/// A block's threads form a rectangle that is 2^width_bits wide along the input's contiguous axis.
struct SumRowsArguments {
    static constexpr u32 threads = 512;

    Input input;
    View sums;
    i64 rows;
    i64 k;
    i64 batch;
    i64 groups; ///< Of rows, in one batch. A block sums one group at a time.
    u32 blocks;
    u32 width_bits;
    bool vectors; ///< Whether the input is made of aligned vectors, of a type that `sums_vectors_of`.
};

TESSELT_FN constexpr bool sums_vectors_of(Type type) { return type == Type::f32 || size_of(type) == 2; }

struct ZeroRestArguments {
    static constexpr u32 threads = 256;

    Gemm gemm;
    u32 blocks;
};

struct ZeroArguments {
    static constexpr u32 threads = 64;

    u8* data;
    u64 bytes;
};

} // namespace tesselt::passes
