// The values of inputs that have block scales, or fewer than 8 bits.
#pragma once

#include "kernels/common/gemm.hpp"

namespace tesselt {

/// The position, in units of 4 bits, of element `k` of a line of `Type::u4`. A shift and a mask then turn a word into
/// the pairs of 16-bit values that a matrix instruction takes from one lane.
TESSELT_FN constexpr i64 u4_position(i64 k) { return (k & ~i64{31}) + k / 2 % 4 * 8 + k % 2 * 4 + k / 8 % 4; }

/// The bits of element `index` of a line of 4-bit or 6-bit elements. It reads no byte that holds none of them.
TESSELT_FN u32 packed_code(Type type, const u8* line, i64 index) {
    const int bits = bits_of(type);
    const i64 first = (type == Type::u4 ? u4_position(index) : index) * bits;
    const auto shift = static_cast<int>(first % 8);
    const u32 bytes = line[first / 8] | (shift + bits > 8 ? line[first / 8 + 1] << 8 : 0);
    return bytes >> shift & ((1U << bits) - 1);
}

/// The value of such bits. A `u4` still has its zero point in it. The others have neither infinities nor NaN.
TESSELT_FN float packed_value(Type type, u32 code) {
    if (type == Type::u4) {
        return static_cast<float>(code);
    }
    const int sign_bit = bits_of(type) - 1;
    const int fraction_bits = type == Type::e2m3 ? 3 : type == Type::e3m2 ? 2 : 1;
    const u32 bias = type == Type::e3m2 ? 3 : 1;
    const u32 magnitude = code & ((1U << sign_bit) - 1);
    const u32 wide = (magnitude << (23 - fraction_bits)) + ((127 - bias) << 23);
    const float subnormal = bits_as<float>(wide + (1U << 23)) - bits_as<float>((128 - bias) << 23);
    return bits_as<float>((magnitude >> fraction_bits == 0 ? bits_as<u32>(subnormal) : wide) | code >> sign_bit << 31);
}

TESSELT_FN float ue8m0_value(u32 code) {
    return bits_as<float>(code == 0 ? 0x00400000 : code == 255 ? 0x7fc00000 : code << 23);
}

/// What a `u4` with no zero points of its own is reckoned from.
inline constexpr int usual_zero_point = 8;

/// Where the scale and the zero point of an element are.
TESSELT_FN i64 block_index(const Blocks& blocks, i64 batch, i64 row, i64 k) {
    return batch * blocks.stride + (row >> blocks.row_shift) * blocks.row_stride +
           ((k + blocks.first_k) >> blocks.k_shift) * blocks.k_stride;
}

/// 1 if there are no block scales.
TESSELT_FN float block_scale(const Blocks& blocks, i64 index) {
    switch (blocks.type) {
    case Type::f32: return static_cast<const float*>(blocks.scales)[index];
    case Type::f16: return decode<float, Type::f16>(static_cast<const u16*>(blocks.scales)[index]);
    case Type::bf16: return decode<float, Type::bf16>(static_cast<const u16*>(blocks.scales)[index]);
    case Type::ue8m0: return ue8m0_value(static_cast<const u8*>(blocks.scales)[index]);
    default: return 1;
    }
}

/// What to subtract from an element before it is scaled.
TESSELT_FN float block_zero(const Blocks& blocks, Type element, i64 index) {
    return static_cast<float>(element != Type::u4       ? 0
                              : blocks.zeros != nullptr ? blocks.zeros[index]
                                                        : usual_zero_point);
}

} // namespace tesselt
