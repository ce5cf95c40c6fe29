// Element formats as the reference reads them: from their definitions, in FP64, and with none of the code that
// kernels use, so that a fault there cannot hide itself.
#pragma once

#include "kernels/tools/maths.hpp"
#include "tesselt/types.hpp"

namespace tesselt::tools {

/// 2 for a complex type, and otherwise 1.
TESSELT_FN int parts_of(Type type) { return type == Type::c32 || type == Type::c64 ? 2 : 1; }
TESSELT_FN Type part_type(Type type) { return type == Type::c32 ? Type::f32 : type == Type::c64 ? Type::f64 : type; }
TESSELT_FN bool is_whole(Type type) { return type == Type::i8 || type == Type::i32; }
TESSELT_FN bool is_fnuz(Type type) { return type == Type::e4m3_fnuz || type == Type::e5m2_fnuz; }

/// A type of fewer than 8 bits counts as 1.
TESSELT_FN int bytes_of(Type type) {
    const Type part = part_type(type);
    const bool half = part == Type::f16 || part == Type::bf16;
    return parts_of(type) * (part == Type::f64 ? 8 : part == Type::f32 || part == Type::i32 ? 4 : half ? 2 : 1);
}

TESSELT_FN int width_of(Type type) {
    return type == Type::e2m1 || type == Type::u4     ? 4
           : type == Type::e2m3 || type == Type::e3m2 ? 6
                                                      : 8 * bytes_of(type);
}

/// The byte that fills memory which nothing may use. Where the type has a NaN, a run of them is one.
TESSELT_FN u8 poison_of(Type type) { return is_whole(type) ? 0x5b : is_fnuz(type) ? 0x80 : 0xff; }

/// A floating-point format of 16 bits or fewer.
struct Narrow {
    int fraction_bits;
    int least_exponent; ///< Of normal numbers.
    double largest;

    static TESSELT_FN Narrow of(Type type) {
        switch (type) {
        case Type::f16: return {10, -14, 65504};
        case Type::bf16: return {7, -126, 0x1.fep127};
        case Type::e4m3: return {3, -6, 448};
        case Type::e5m2: return {2, -14, 57344};
        case Type::e4m3_fnuz: return {3, -7, 240};
        case Type::e2m1: return {1, 0, 6};
        case Type::e2m3: return {3, 0, 7.5};
        case Type::e3m2: return {2, -2, 28};
        default: return {2, -15, 57344};
        }
    }
};

/// The nearest value of a real type, ties to even. Integers and types of 8 bits or fewer saturate. A `u4` counts from
/// -8, as it does without zero points.
TESSELT_FN double rounded(double x, Type type) {
    if (is_whole(type) || type == Type::u4) {
        const double limit = two_to(width_of(type) - 1);
        return is_nan(x) ? 0 : nearest_integer(lesser(greater(x, -limit), limit - 1));
    }
    if (type == Type::f64 || is_nan(x)) {
        return x;
    }
    if (type == Type::f32) {
        return static_cast<float>(x);
    }
    const Narrow format = Narrow::of(type);
    const double size = lesser(magnitude(x), 0x1p200);
    const int last_place = greater(exponent_of(size), format.least_exponent) - format.fraction_bits;
    double result = nearest_integer(size * two_to(-last_place)) * two_to(last_place);
    if (result > format.largest) {
        result = bytes_of(type) == 1 ? format.largest : infinity();
    }
    return x < 0 ? -result : result;
}

TESSELT_FN double decoded(u64 bits, Type type) {
    switch (type) {
    case Type::f64: return bits_as<double>(bits);
    case Type::f32: return bits_as<float>(static_cast<u32>(bits));
    case Type::i32: return static_cast<i32>(bits);
    case Type::i8: return static_cast<i8>(bits);
    case Type::u4: return static_cast<int>(bits) - 8;
    case Type::ue8m0: return bits == 255 ? not_a_number() : two_to(static_cast<int>(bits) - 127);
    default: break;
    }
    const Narrow format = Narrow::of(type);
    const u32 sign = 1U << (width_of(type) - 1);
    const u32 one = 1U << format.fraction_bits;
    const u32 fraction = bits & (one - 1);
    const auto field = static_cast<int>((bits & (sign - 1)) >> format.fraction_bits);
    const int exponent = format.least_exponent + greater(field - 1, 0);
    double size = (field > 0 ? one + fraction : fraction) * two_to(exponent - format.fraction_bits);
    if (size > format.largest) {
        size = fraction == 0 ? infinity() : not_a_number();
    }
    if (is_fnuz(type) && bits == sign) {
        return not_a_number();
    }
    return (bits & sign) != 0 ? -size : size;
}

/// The bits of the nearest value to a number within the type's range. For `ue8m0` it must be a power of two.
TESSELT_FN u64 encoded(double x, Type type) {
    if (type == Type::ue8m0) {
        return exponent_of(x) + 127;
    }
    x = rounded(x, type);
    switch (type) {
    case Type::f64: return bits_as<u64>(x);
    case Type::f32: return bits_as<u32>(static_cast<float>(x));
    case Type::i32: return static_cast<u32>(static_cast<i32>(x));
    case Type::i8: return static_cast<u8>(static_cast<i32>(x));
    case Type::u4: return static_cast<i32>(x) + 8;
    default: break;
    }
    const Narrow format = Narrow::of(type);
    const int exponent = greater(exponent_of(x), format.least_exponent);
    const auto significand = static_cast<u32>(magnitude(x) * two_to(format.fraction_bits - exponent));
    const u32 sign = x < 0 ? 1U << (width_of(type) - 1) : 0;
    // A normal number's leading one carries into the exponent field.
    return sign | ((static_cast<u32>(exponent - format.least_exponent) << format.fraction_bits) + significand);
}

} // namespace tesselt::tools
