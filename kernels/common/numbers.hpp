// Element formats, and conversions between them and the types that arithmetic uses. The software paths select
// instead of branching, so that CPU compilers vectorise them.
#pragma once

#include "kernels/common/platform.hpp"
#include "tesselt/types.hpp"

namespace tesselt {

/// In bytes, of which a type that has fewer than 8 bits counts as 1.
TESSELT_FN constexpr int size_of(Type type) {
    switch (type) {
    case Type::none: return 0;
    case Type::c64: return 16;
    case Type::f64:
    case Type::c32: return 8;
    case Type::f32:
    case Type::i32: return 4;
    case Type::f16:
    case Type::bf16: return 2;
    default: return 1;
    }
}

TESSELT_FN constexpr bool is_sub_byte(Type type) { return type >= Type::e2m1 && type <= Type::u4; }

TESSELT_FN constexpr int bits_of(Type type) {
    return type == Type::e2m3 || type == Type::e3m2 ? 6 : is_sub_byte(type) ? 4 : 8 * size_of(type);
}

/// The bytes that so many elements reach into.
TESSELT_FN constexpr i64 bytes_of(Type type, i64 count) {
    return is_sub_byte(type) ? (count * bits_of(type) + 7) >> 3 : count * size_of(type);
}

TESSELT_FN constexpr bool is_complex(Type type) { return type == Type::c32 || type == Type::c64; }
TESSELT_FN constexpr bool is_integer(Type type) { return type == Type::i8 || type == Type::i32; }
TESSELT_FN constexpr bool is_fp8(Type type) { return type >= Type::e4m3 && type <= Type::e5m2_fnuz; }

template <class Real> struct Complex {
    Real re;
    Real im;

    TESSELT_FN friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
    TESSELT_FN friend Complex operator*(Complex a, Complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    TESSELT_FN friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
};

template <class T> inline constexpr bool complex_type = false;
template <class Real> inline constexpr bool complex_type<Complex<Real>> = true;

/// `Stored<type>` is what one element occupies in memory: its bits, for the formats that C++ lacks.
template <Type> struct Storage {
    using Is = u8;
};
template <> struct Storage<Type::f64> {
    using Is = double;
};
template <> struct Storage<Type::f32> {
    using Is = float;
};
template <> struct Storage<Type::f16> {
    using Is = u16;
};
template <> struct Storage<Type::bf16> {
    using Is = u16;
};
template <> struct Storage<Type::i8> {
    using Is = i8;
};
template <> struct Storage<Type::i32> {
    using Is = i32;
};
template <> struct Storage<Type::c32> {
    using Is = Complex<float>;
};
template <> struct Storage<Type::c64> {
    using Is = Complex<double>;
};
template <Type type> using Stored = typename Storage<type>::Is;

/// f16 and the four FP8 formats.
template <Type type> struct SmallFloat {
    static constexpr bool fnuz = type == Type::e4m3_fnuz || type == Type::e5m2_fnuz;
    static constexpr bool four_bit_exponent = type == Type::e4m3 || type == Type::e4m3_fnuz;
    static constexpr u32 fraction_bits = type == Type::f16 ? 10 : four_bit_exponent ? 3 : 2;
    static constexpr u32 bias = (four_bit_exponent ? 7 : 15) + (fnuz ? 1 : 0);
    static constexpr u32 sign_bit = type == Type::f16 ? 15 : 7;
    static constexpr u32 magnitude_mask = (1U << sign_bit) - 1;
    static constexpr u32 largest = type == Type::f16 ? 0x7bff : fnuz ? 0x7f : four_bit_exponent ? 0x7e : 0x7b;
    static constexpr u32 shift = 23 - fraction_bits;
    static constexpr u32 rebias = (127 - bias) << 23;
    static constexpr u32 smallest_normal = rebias + (1U << 23); // As f32 bits.

    static TESSELT_FN float decode(u32 bits) {
        const u32 magnitude = bits & magnitude_mask;
        const u32 normal = (magnitude << shift) + rebias;
        const float subnormal = bits_as<float>(normal + (1U << 23)) - bits_as<float>(smallest_normal);
        u32 wide = magnitude >> fraction_bits == 0 ? bits_as<u32>(subnormal) : normal;
        const bool special = fnuz ? bits == 0x80 : magnitude > largest;
        const u32 infinity_or_nan = fnuz ? 0x7fc00000 : 0x7f800000 | magnitude << shift;
        wide = special ? infinity_or_nan : wide;
        return bits_as<float>(wide | (bits >> sign_bit) << 31);
    }

    /// Rounds to nearest even. f16 overflows to infinity; FP8 saturates.
    static TESSELT_FN u32 encode(float value) {
        const u32 wide = bits_as<u32>(value) & 0x7fffffff;
        // Adding this power of two leaves exactly the subnormal's bits, rounded, at the bottom of the sum.
        constexpr u32 aligner = smallest_normal + (shift << 23);
        const u32 subnormal = bits_as<u32>(bits_as<float>(wide) + bits_as<float>(aligner)) - aligner;
        const u32 normal = (wide - rebias + (1U << (shift - 1)) - 1 + (wide >> shift & 1)) >> shift;
        constexpr u32 overflow = type == Type::f16 ? largest + 1 : largest;
        const u32 magnitude = lesser(wide < smallest_normal ? subnormal : normal, overflow);
        const u32 sign = fnuz && magnitude == 0 ? 0 : bits_as<u32>(value) >> 31 << sign_bit;
        constexpr u32 nan = fnuz ? 0x80 : magnitude_mask;
        return wide > 0x7f800000 ? nan : magnitude | sign;
    }
};

/// Narrows so that a second rounding, to a shorter format, gives what a single one would have.
TESSELT_FN float round_to_odd(double value) {
    const auto nearest = static_cast<float>(value);
    const auto back = static_cast<double>(nearest);
    const bool away = value < 0 ? back < value : back > value;
    const bool inexact = back < value || back > value;
    return bits_as<float>((bits_as<u32>(nearest) - (away ? 1 : 0)) | (inexact ? 1 : 0));
}

/// Rounds to nearest even and saturates. NaN gives 0.
template <class Real> TESSELT_FN i32 round_to_i32(Real value) {
#if defined(__CUDA_ARCH__)
    if constexpr (same_type<Real, float>) {
        return __float2int_rn(value);
    } else {
        return value == value ? __double2int_rn(value) : 0;
    }
#else
    const double bounded = lesser(greater(static_cast<double>(value), -2147483648.0), 2147483647.0);
    return static_cast<i32>(__builtin_rint(__builtin_isnan(value) ? 0 : bounded));
#endif
}

/// Rounds to TF32's 10 fraction bits: to nearest, ties away from zero.
TESSELT_FN float round_to_tf32(float value) {
    const u32 bits = bits_as<u32>(value);
    return bits_as<float>((bits & 0x7fffffff) > 0x7f800000 ? 0x7fffe000 : (bits + 0x1000) & 0xffffe000);
}

/// The value of a stored element, in the arithmetic type T.
template <class T, Type type> TESSELT_FN T decode(Stored<type> stored) {
    if constexpr (is_complex(type)) {
        using Real = decltype(T::re);
        return {static_cast<Real>(stored.re), static_cast<Real>(stored.im)};
    } else if constexpr (size_of(type) >= 4 || type == Type::i8) {
        return static_cast<T>(stored);
    } else if constexpr (type == Type::bf16) {
        return static_cast<T>(bits_as<float>(static_cast<u32>(stored) << 16));
#if defined(__CUDA_ARCH__)
    } else if constexpr (type == Type::f16) {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored));
        return static_cast<T>(value);
    } else if constexpr (type == Type::e5m2) {
        return decode<T, Type::f16>(static_cast<u16>(stored << 8));
#if __CUDA_ARCH__ >= 890
    } else if constexpr (type == Type::e4m3) {
        u32 pair;
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(static_cast<u16>(stored)));
        return decode<T, Type::f16>(static_cast<u16>(pair));
#endif
#endif
    } else {
        return static_cast<T>(SmallFloat<type>::decode(stored));
    }
}

/// Rounds an arithmetic value once, to nearest even. 8-bit and integer types saturate.
template <Type type, class T> TESSELT_FN Stored<type> encode(T value) {
    if constexpr (is_complex(type)) {
        using Real = decltype(Stored<type>::re);
        return {static_cast<Real>(value.re), static_cast<Real>(value.im)};
    } else if constexpr (is_integer(type) && !same_type<T, i32>) {
        return encode<type>(round_to_i32(value));
    } else if constexpr (type == Type::i8) {
        return static_cast<i8>(lesser(greater(value, -128), 127));
    } else if constexpr (size_of(type) >= 4) {
        return static_cast<Stored<type>>(value);
    } else if constexpr (!same_type<T, float>) {
        return encode<type>(round_to_odd(static_cast<double>(value)));
#if defined(__CUDA_ARCH__)
    } else if constexpr (type == Type::f16) {
        u16 bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
        return bits;
    } else if constexpr (type == Type::bf16) {
        u16 bits;
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
        return bits;
#if __CUDA_ARCH__ >= 890
    } else if constexpr (type == Type::e4m3) {
        u16 pair;
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
        return static_cast<u8>(pair);
    } else if constexpr (type == Type::e5m2) {
        u16 pair;
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
        return static_cast<u8>(pair);
#endif
#else
    } else if constexpr (type == Type::bf16) {
        const u32 bits = bits_as<u32>(value);
        return static_cast<u16>((bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
    } else {
        return static_cast<Stored<type>>(SmallFloat<type>::encode(value));
    }
}

template <Type value> struct TypeTag {
    static constexpr Type type = value;
};

/// Calls `visit(TypeTag<type>{})`, among the types that arithmetic in T can meet. Put loops inside the visitor.
template <class T, class Visitor> TESSELT_FN void visit_type(Type type, Visitor&& visit) {
    if constexpr (complex_type<T>) {
        type == Type::c32 ? visit(TypeTag<Type::c32>{}) : visit(TypeTag<Type::c64>{});
    } else if constexpr (same_type<T, i32>) {
        type == Type::i32 ? visit(TypeTag<Type::i32>{}) : visit(TypeTag<Type::i8>{});
    } else {
        switch (type) {
        case Type::f64: return visit(TypeTag<Type::f64>{});
        case Type::f32: return visit(TypeTag<Type::f32>{});
        case Type::f16: return visit(TypeTag<Type::f16>{});
        case Type::bf16: return visit(TypeTag<Type::bf16>{});
        case Type::e4m3: return visit(TypeTag<Type::e4m3>{});
        case Type::e5m2: return visit(TypeTag<Type::e5m2>{});
        case Type::e4m3_fnuz: return visit(TypeTag<Type::e4m3_fnuz>{});
        case Type::e5m2_fnuz: return visit(TypeTag<Type::e5m2_fnuz>{});
        case Type::i8: return visit(TypeTag<Type::i8>{});
        default: return visit(TypeTag<Type::i32>{});
        }
    }
}

} // namespace tesselt
