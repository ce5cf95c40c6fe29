// The enumerations of the API. Device code shares this file, so it includes nothing.
#pragma once

namespace tesselt {

/// Element types. `c32` and `c64` are pairs of `f32` and of `f64`.
enum class Type : unsigned char {
    none, ///< Not given: the field's documented default applies.
    f64,
    f32,
    f16,
    bf16,
    e4m3,
    e5m2,
    e4m3_fnuz,
    e5m2_fnuz,
    i8,
    i32,
    c32,
    c64,

    // For A and B alone, with k along their lines. Element i of a line begins at bit 4i or 6i, counting from the lowest
    // bit of the line's first byte. Leading dimensions and strides must come to whole bytes.
    e2m1, ///< FP4.
    e2m3, ///< FP6.
    e3m2,
    /// An integer from 0 to 15, less its block's zero point or else 8. Lines are stored in whole runs of 32 elements,
    /// in which the 4 bits at position 8q + 4r + j hold element 8j + 2q + r.
    u4,

    ue8m0, ///< For block scales alone: 2^(byte - 127), or NaN if the byte is 255.
};

enum class Op : unsigned char { none, transpose, conjugate_transpose };

enum class Order : unsigned char { column_major, row_major };

enum class Precision : unsigned char {
    standard,        ///< At least as accurate as a loop of fused multiply-adds in the type of the sums.
    pedantic,        ///< f32 inputs are multiplied with fused multiply-adds and nothing else.
    tf32,            ///< f32 inputs may be rounded to TF32. A device without TF32 gives `standard`'s bits.
    fast_accumulate, ///< FP8 sums may stay in the tensor cores, unpromoted, for all of K.
};

/// `gelu` is the tanh form.
enum class Activation : unsigned char { none, relu, gelu, silu, sigmoid, clamp };

enum class Aux : unsigned char {
    none,
    output,   ///< Store the value that enters the activation.
    gradient, ///< Read that value back, and multiply by the activation's derivative there.
};

enum class Bias : unsigned char {
    none,
    add,        ///< Add the vector before the activation.
    gradient_d, ///< Write the sums of the unrounded D across the other axis.
    gradient_a, ///< Write the sums of op(A) over k: m values.
    gradient_b, ///< Write the sums of op(B) over k: n values.
};

/// A vector scale has m values for A and n values for B.
enum class Scale : unsigned char { none, scalar, vector };

enum class Axis : unsigned char { m, n };

enum class Batching : unsigned char {
    strided,
    pointer_array, ///< A, B, C and D are arrays of pointers in the device's memory.

    // One dimension is cut into `batch` consecutive groups, by offsets in the device's memory. The problem gives that
    // dimension's whole length. An operand that has the dimension is one array, which is cut with it. Any other has a
    // matrix for each group, as in a strided batch.
    groups_of_m,
    groups_of_n,
    groups_of_k, ///< An empty group still gets its D, from sums of 0.

    /// `batch` independent problems, which are described in the device's memory: see member.hpp. The problem's m, n and
    /// k are typical ones, and only guide the choice of a kernel.
    members,
};

} // namespace tesselt
