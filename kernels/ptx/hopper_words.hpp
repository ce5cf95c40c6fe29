// Arithmetic on words that hold several narrow values.
#pragma once

#include "kernels/common/numbers.hpp"

namespace tesselt::ptx {

/// Rounds two values to f16 or bf16 and packs them, `low` first in memory.
template <Type type> TESSELT_FN u32 pack(float low, float high) {
    u32 pair;
    if constexpr (type == Type::f16) {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    }
    return pair;
}

/// The same for four values in FP8, which saturates.
template <Type type> TESSELT_FN u32 pack_fp8(float first, float second, float third, float fourth) {
    u32 quad;
#define TESSELT_PACK(TYPE)                                                                                             \
    asm("{ .reg .b16 low, high; cvt.rn.satfinite." TYPE "x2.f32 low, %2, %1; cvt.rn.satfinite." TYPE                   \
        "x2.f32 high, %4, %3; mov.b32 %0, {low, high}; }"                                                              \
        : "=r"(quad)                                                                                                   \
        : "f"(first), "f"(second), "f"(third), "f"(fourth))
    if constexpr (type == Type::e4m3) {
        TESSELT_PACK("e4m3");
    } else {
        TESSELT_PACK("e5m2");
    }
#undef TESSELT_PACK
    return quad;
}

/// The compiler would otherwise merge it with a sibling branch, and pay for that in moves.
TESSELT_FN void multiply_add(float& sum, float a, float b) {
    asm volatile("fma.rn.f32 %0, %1, %2, %0;" : "+f"(sum) : "f"(a), "f"(b));
}

/// Each hexadecimal digit of `selector` picks one of the eight bytes.
TESSELT_FN u32 pick_bytes(u32 low, u32 high, u32 selector) { return __byte_perm(low, high, selector); }

/// The word that begins `bits` % 32 bits into `low`.
TESSELT_FN u32 funnel(u32 low, u32 high, u32 bits) { return __funnelshift_r(low, high, bits); }

/// `word & mask | bits` in one instruction. With two constants, the compiler would use two.
TESSELT_FN u32 masked_or(u32 word, u32 mask, u32 bits) {
    asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(word) : "r"(mask), "r"(bits));
    return word;
}

template <Type type> TESSELT_FN u32 subtract_pairs(u32 a, u32 b) {
    if constexpr (type == Type::f16) {
        asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
        asm("sub.rn.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
    return a;
}

template <Type type> TESSELT_FN u32 multiply_pairs(u32 a, u32 b) {
    if constexpr (type == Type::f16) {
        asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
        asm("mul.rn.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
    return a;
}

template <Type type> TESSELT_FN u32 multiply_add_pairs(u32 a, u32 b, u32 c) {
    if constexpr (type == Type::f16) {
        asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    } else {
        asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    }
    return a;
}

/// The two low bytes as a pair of f16.
TESSELT_FN u32 widen_e4m3_pair(u32 bytes) {
    u32 pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(static_cast<u16>(bytes)));
    return pair;
}

} // namespace tesselt::ptx
