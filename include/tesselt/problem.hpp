// What to compute, D = epilogue(alpha * op(A) * op(B) + beta * C), and on which memory.
#pragma once

#include "tesselt/member.hpp"
#include "tesselt/types.hpp"

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace tesselt {

/// As a leading dimension or a batch stride: the smallest that holds the matrix.
inline constexpr std::int64_t packed = -1;

/// How a matrix is stored. Distances are in elements.
struct Matrix {
    Type type = Type::none;
    Order order = Order::column_major;
    std::int64_t ld = packed;
    std::int64_t stride = packed; ///< From one batch to the next. 0 reuses an input for all batches.

    bool operator==(const Matrix&) const = default;
};

/// Scales that apply inside the sum: each multiplies a block of op(A), or of the transpose of op(B). The scale of
/// element (i, l) in batch b is at `b * stride + i / rows * row_stride + l / k * k_stride`.
struct BlockScales {
    Type type = Type::none; ///< f32, f16, bf16 or ue8m0. `none` if there are no block scales.
    std::int64_t rows = 1;  ///< A power of two.
    std::int64_t k = 0;     ///< A power of two from 32, or any length that covers all of k.
    std::int64_t row_stride = packed;
    std::int64_t k_stride = packed; ///< `packed` means 1, unless `row_stride` is 1.
    std::int64_t stride = packed;
    bool zero_points = false; ///< For `u4`: a byte from 0 to 16 for each block, with the same strides.

    bool operator==(const BlockScales&) const = default;
};

/// For each element, with p the sum over k:
///
///     t = alpha * alpha_vector * scale_a * scale_b * p + beta * scale_c * C + bias
///     aux = t * scale_aux                         (Aux::output)
///     y = activation(t), or t * activation'(aux)  (Aux::gradient)
///     amax = max |y|, ignoring NaN
///     D = y * scale_d, rounded once; 8-bit and integer types saturate
///
/// With groups, a vector scale along an axis that is not cut has a vector for each group, one after another.
struct Epilogue {
    Scale scale_a = Scale::none;
    Scale scale_b = Scale::none;
    bool scale_c = false;
    bool scale_d = false;
    bool scale_aux = false;
    bool alpha_vector = false;
    bool amax = false;

    Axis axis = Axis::m; ///< What indexes the alpha vector, `Bias::add` and `Bias::gradient_d`.
    Bias bias = Bias::none;
    Type bias_type = Type::none;  ///< D's type by default.
    std::int64_t bias_stride = 0; ///< 0 shares one bias among all batches. A gradient needs one for each.

    Activation activation = Activation::none;
    float clamp_low = 0;
    float clamp_high = 0;

    Aux aux = Aux::none;
    std::optional<Matrix> aux_matrix{}; ///< Stored like D by default.

    /// Along `axis`, the input, its scales and the epilogue's vectors are twice as long as D: the gate's half, then the
    /// other. y is activation(t of the gate) * (t of the other), which with SiLU is SwiGLU and with GELU is GeGLU.
    /// beta must be 0, and there is neither an auxiliary matrix nor a bias gradient.
    bool gated = false;

    bool operator==(const Epilogue&) const = default;
};

/// op(A) is m x k, op(B) is k x n, and C and D are m x n.
///
/// A and B are both f64, both i8, both c32, both c64, or any two of f32, f16, bf16 and the FP8, FP6 and FP4 types. Sums
/// are kept in f64, i32, c32, c64 and f32 respectively. i8 and u4 also go with f16 and bf16.
///
/// If one input is f16 or bf16 with no block scales, the other's scaled values may be rounded to that type, as they are
/// when quantised weights are expanded.
struct Problem {
    std::int64_t m = 0;
    std::int64_t n = 0;
    std::int64_t k = 0;
    std::int64_t batch = 1;
    Op op_a = Op::none;
    Op op_b = Op::none;
    Matrix a{};
    Matrix b{};
    std::optional<Matrix> c{}; ///< Stored like D by default.
    Matrix d{};
    Epilogue epilogue{};
    Precision precision = Precision::standard;
    Batching batching = Batching::strided;

    Type round_a = Type::none; ///< A 16-bit or FP8 type to which A's elements are rounded before the product.
    Type round_b = Type::none;

    /// The type of the scales, the alpha vector, and alpha and beta on the device. By default the type of the sums,
    /// but f32 for i8 inputs unless D is i32. The epilogue computes in i32, wrapping, only if this and D are i32 and
    /// the activation is none, ReLU or clamp; amax has the type in which the epilogue computes.
    Type scale_type = Type::none;

    int unit_limit = 0; ///< Aim to occupy at most this many SMs, compute units or threads. 0 means all.

    BlockScales a_blocks{}; ///< Only where sums are f32.
    BlockScales b_blocks{};

    /// With groups of m or n: whether D, and an auxiliary output, are set to 0 past the last group.
    bool zero_rest = true;

    /// With the same weights as one input, a token's bits then depend neither on how many tokens the other has, nor on
    /// its position, nor on the workspace. `tf32` and `fast_accumulate` count as `standard`.
    bool batch_invariant = false;

    bool operator==(const Problem&) const = default;
};

/// Scratch memory on the device. It may hold anything, and it buys speed, never coverage.
struct Workspace {
    void* data = nullptr;
    std::size_t bytes = 0;
};

/// A `cudaStream_t` or `hipStream_t`. The CPU ignores it and finishes before it returns.
using Stream = void*;

/// The memory of one call, on the device. Pointers need only the alignment of their elements.
struct Operands {
    const void* a = nullptr; ///< A and B may be null when alpha or k is 0.
    const void* b = nullptr;
    const void* c = nullptr; ///< Not read when beta is 0. It may be D.
    void* d = nullptr;
    std::complex<double> alpha = 1;
    std::complex<double> beta = 0;
    const void* device_alpha = nullptr; ///< When set, it replaces `alpha` and is read on the device.
    const void* device_beta = nullptr;
    const void* alpha_vector = nullptr;
    const void* scale_a = nullptr;
    const void* scale_b = nullptr;
    const void* scale_c = nullptr;
    const void* scale_d = nullptr;
    const void* scale_aux = nullptr;
    const void* bias = nullptr;
    void* bias_gradient = nullptr;
    void* aux = nullptr;
    void* amax = nullptr;
    Workspace workspace{};
    const void* a_block_scales = nullptr;
    const void* b_block_scales = nullptr;
    const std::uint8_t* a_zero_points = nullptr;
    const std::uint8_t* b_zero_points = nullptr;
    /// With groups of m, n or k: where each group ends. Ends that fall, or pass the whole length, give a D that means
    /// nothing, but no access outside the operands.
    const std::int32_t* group_ends = nullptr;
    const Member* members =
        nullptr; ///< With `Batching::members`. Of the fields above, only `amax` and `workspace` count.
};

} // namespace tesselt
