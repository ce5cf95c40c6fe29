// The normal form of a problem. Selection ranks it with its pointers null; a call binds them and hands this same
// struct to the kernel, so host and device cannot disagree about it.
#pragma once

#include "kernels/common/numbers.hpp"

namespace tesselt {

/// A, or the transpose of B: `rows` (m or n) by k.
struct Input {
    const void* data;
    i64 ld;     ///< Elements from one row to the next if `k_major`, else from one k to the next.
    i64 stride; ///< Elements from one batch to the next.
    Type type;  ///< In memory.
    /// What elements are rounded to before the product: `type`, unless the caller asked for less. If the input is
    /// quantised, it is the least that may hold the scaled values: f32, or the other input's 16-bit type.
    Type rounded;
    bool k_major;
    bool conjugate;
    bool indirect; ///< `data` is an array of pointers, one for each batch.
    u8 alignment;  ///< The bytes, at most 16, that divide the address of every line along the contiguous axis.

    [[nodiscard]] TESSELT_FN const char* origin(i64 batch) const {
        return indirect ? static_cast<const char* const*>(data)[batch]
                        : static_cast<const char*>(data) + bytes_of(type, batch * stride);
    }
};

/// The block scales of an `Input`. quantised.hpp reads them.
struct Blocks {
    const void* scales;
    const u8* zeros; ///< Null unless the problem has zero points.
    i64 row_stride;
    i64 k_stride;
    i64 stride;
    i32 first_k;  ///< 0, except in a group of k: blocks are counted from the start of the whole input.
    Type type;    ///< `none` if the input has no block scales.
    u8 row_shift; ///< The base-2 logarithms of a block's sides.
    u8 k_shift;
    bool zero_points;

    [[nodiscard]] TESSELT_FN bool present() const { return type != Type::none; }
};

/// How `batch` groups come about. See groups.hpp.
enum class Grouping : u8 { none, columns, depth, members };

/// Any operand of the epilogue, indexed like D: element (i, j) is `i * row + j * col` elements from the origin. A
/// vector has one stride 0 and the other 1, and a scalar has both 0.
struct View {
    void* data;
    i64 row;
    i64 col;
    i64 stride;
    Type type; ///< `none` if the problem has no such operand.
    bool indirect;

    [[nodiscard]] TESSELT_FN bool present() const { return type != Type::none; }
    [[nodiscard]] TESSELT_FN char* origin(i64 batch) const {
        return indirect ? static_cast<char* const*>(data)[batch]
                        : static_cast<char*>(data) + batch * stride * size_of(type);
    }
};

/// The scalars that may live on the device.
enum Scalar : u8 { alpha_scalar, beta_scalar, a_scalar, b_scalar, c_scalar, d_scalar, aux_scalar, scalar_count };

/// alpha or beta as given on the host, already in the type in which the epilogue computes.
struct alignas(8) HostScalar {
    u8 bytes[16];
};

struct Gemm {
    i64 m; ///< m, n and batch are positive in any launch; k may be 0.
    i64 n;
    i64 k;
    i64 batch;
    Input a;
    Input b;

    Type sum_type;      ///< f32, f64, i32, c32 or c64.
    Type epilogue_type; ///< `sum_type`, except that i32 sums may be finished in f32.
    Type scale_type;    ///< Of `scalars`.
    Precision precision;
    Activation activation;
    Aux aux_use;
    Bias bias_use; ///< `gradient_d` always has one value for each of the m rows, and `gradient_b` for each column.
    bool device_scalars; ///< Whether any of `scalars` is set.
    i32 unit_limit;      ///< The SMs, compute units or threads to aim for: from 1 to all that the device has.
    float clamp_low;
    float clamp_high;

    HostScalar alpha;
    HostScalar beta;
    const void* scalars[scalar_count]; ///< Null means the host's value for alpha and beta, and 1 for the rest.
    void* amax;                        ///< Of `epilogue_type`. Null unless the problem asks for it.

    View d; ///< `row` is 1, unless a bias gradient, a gate or groups decided the orientation.
    View c;
    View aux;
    View bias;
    View alpha_vector;
    View scale_a; ///< Present only for vector scales.
    View scale_b;

    Grouping grouping;  ///< With `columns`, n is that of all the groups together. With `depth`, k is.
    bool gated;         ///< A, its scales and the vectors along m have 2m rows.
    bool invariant;     ///< All the solutions that fit must give the same bits, whatever m, n and batch are.
    bool zero_rest;     ///< The columns of D past the last group are set to 0.
    bool transposed;    ///< This is the transpose of the caller's problem, with A and B swapped.
    u8 member_scalars;  ///< A bit for each `Scalar` that members bring.
    const void* groups; ///< Their ends, or the `Member`s.
    Blocks a_blocks;
    Blocks b_blocks;

    [[nodiscard]] TESSELT_FN i64 a_rows() const { return gated ? 2 * m : m; }

    /// Whether an input's values cannot be had from its elements alone, one at an address.
    [[nodiscard]] TESSELT_FN bool quantised() const {
        return a_blocks.present() || b_blocks.present() || is_sub_byte(a.type) || is_sub_byte(b.type) ||
               (a.type == Type::i8) != (b.type == Type::i8);
    }

    [[nodiscard]] TESSELT_FN bool plain() const { return grouping == Grouping::none && !gated && !quantised(); }
};

} // namespace tesselt
