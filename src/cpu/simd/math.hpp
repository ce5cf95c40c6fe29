// The multiply-adds. Each is a `Math` type: the elements that it takes, and how it adds a word's products to a sum.
#pragma once

#include "cpu/simd/vector.hpp"

namespace tesselt::cpu {

template <class Traits, Type type, class ElementType, class WordType, class SumType> struct MathBase {
    using Simd = Traits;
    using Element = ElementType;
    using Word = WordType;
    using Sum = SumType; ///< Unsigned for integers, so that they wrap.
    using Words = Vector<Word, Simd::bytes>;
    using Sums = Vector<Sum, Simd::bytes>;

    static constexpr Type element = type;
    static constexpr int lanes = lanes_of<Words>;
    static constexpr int group = static_cast<int>(sizeof(Word)) / static_cast<int>(sizeof(Element));
    static constexpr bool offsets = false;
    static constexpr bool flushes = false;

    /// Applied once to each vector of B, or of the weights.
    static TESSELT_FN Words prepare(Words b) { return b; }
};

template <class Simd, Type type, class Real = Stored<type>> struct RealMath : MathBase<Simd, type, Real, Real, Real> {
    template <class V> static TESSELT_FN V multiply_add(V sums, V a, V b) { return Simd::fused(a, b, sums); }
};

/// int8, widened to 16 bits.
template <class Simd> struct ShortMath : MathBase<Simd, Type::none, short, u32, u32> {
    template <class V> static TESSELT_FN V multiply_add(V sums, V a, V b) { return sums + Simd::dot_shorts(a, b); }
};

/// int8, through an instruction that multiplies unsigned by signed bytes.
template <class Simd> struct ByteMath : MathBase<Simd, Type::i8, i8, u32, u32> {
    static constexpr bool offsets = true;

    template <class V> static TESSELT_FN V prepare(V b) { return Simd::in_register(b) ^ 0x80808080; }
    template <class V> static TESSELT_FN V multiply_add(V sums, V a, V b) { return Simd::dot_bytes(sums, b, a); }
};

/// What `PairMath` computes, in the same order, but with subnormals.
template <class Simd> struct UnflushedPairMath : MathBase<Simd, Type::bf16, u16, u32, float> {
    template <class Sums, class Words> static TESSELT_FN Sums multiply_add(Sums sums, Words a, Words b) {
        sums = Simd::fused(bits_as<Sums>(a & 0xffff0000), bits_as<Sums>(b & 0xffff0000), sums);
        return Simd::fused(bits_as<Sums>(a << 16), bits_as<Sums>(b << 16), sums);
    }
};

/// bf16, through an instruction that takes subnormal inputs and sums for zero.
template <class Simd> struct PairMath : MathBase<Simd, Type::bf16, u16, u32, float> {
    using Unflushed = UnflushedPairMath<Simd>;
    static constexpr bool flushes = true;

    template <class Sums, class Words> static TESSELT_FN Sums multiply_add(Sums sums, Words a, Words b) {
        return Simd::dot_pairs(sums, a, b);
    }
};

/// What `encode` gives, in the upper half of each lane.
template <class Math> TESSELT_FN typename Math::Words round_to_bf16(typename Math::Sums sums) {
    const auto bits = bits_as<typename Math::Words>(sums);
    // NOLINTNEXTLINE(misc-redundant-expression): NaNs differ from themselves.
    return sums == sums ? bits + 0x7fff + (bits >> 16 & 1) : splat<typename Math::Words>(0x7fff0000U);
}

/// Looks for bf16 values between 0 and 2^-56. All others are multiples of 2^-63, so their products, and sums of
/// those, are multiples of the smallest normal f32.
template <class Simd> class TinyWatch {
public:
    template <class V> TESSELT_FN void see(V values) {
        const auto halves = bits_as<Halves>(values);
        const Halves key = halves + halves - 1; // Drops the sign, and sends zero to the top.
        least_ = Simd::in_register(key < least_ ? key : least_);
    }

    [[nodiscard]] TESSELT_FN bool found() const { return Simd::any_below(least_, ((127 - 56) << 8) - 1); }

private:
    using Halves = Vector<u16, Simd::bytes>;
    Halves least_ = ~Halves{};
};

template <class Simd> bool has_tiny(Source lines, i64 count, i64 bytes) {
    using Bytes = Vector<u8, Simd::bytes>;
    if (lines.ld == bytes) {
        bytes *= count;
        count = 1;
    }
    TinyWatch<Simd> even;
    TinyWatch<Simd> odd;
    for (i64 line = 0; line < count; ++line) {
        const char* from = lines.data + line * lines.ld;
        i64 at = 0;
        for (; at + 2 * Simd::bytes <= bytes; at += 2 * Simd::bytes) {
            even.see(load<Bytes>(from + at));
            odd.see(load<Bytes>(from + at + Simd::bytes));
        }
        for (; at < bytes; at += Simd::bytes) {
            even.see(load_first<Simd, Bytes>(from + at, bytes - at));
        }
    }
    return even.found() || odd.found();
}

template <class Math> void add_parts(Target parts, i64 count, i64 rows) {
    using Sums = typename Math::Sums;
    for (i64 row = 0; row < rows; row += Math::lanes) {
        char* first = parts.data + row * sizeof(typename Math::Sum);
        auto sums = load<Sums>(first);
        for (i64 part = 1; part < count; ++part) {
            sums += load<Sums>(first + part * parts.ld);
        }
        store(first, sums);
    }
}

/// The start that cancels an offset is the negated product with a prepared zero.
template <class Math> void panel_start(const char* panel, i64 steps, char* start) {
    using Words = typename Math::Words;
    constexpr int vectors = Math::Simd::tile_vectors;
    typename Math::Sums sums[vectors] = {};
    for (i64 step = 0; step < steps; ++step) {
        TESSELT_UNROLLED
        for (auto& sum : sums) {
            sum = Math::multiply_add(sum, load<Words>(panel), Math::prepare(Words{}));
            panel += sizeof(Words);
        }
    }
    TESSELT_UNROLLED
    for (int i = 0; i < vectors; ++i) {
        store(start + i * sizeof(Words), -sums[i]);
    }
}

template <class Math> void add_line_starts(Source lines, i64 count, i64 bytes, char* starts) {
    using Words = typename Math::Words;
    for (i64 line = 0; line < count; ++line) {
        typename Math::Sums sums[1] = {};
        for (i64 at = 0; at < bytes; at += sizeof(Words)) {
            const auto words = load_first<typename Math::Simd, Words>(lines.data + line * lines.ld + at, bytes - at);
            sums[0] = Math::multiply_add(sums[0], words, Math::prepare(Words{}));
        }
        using Sum = typename Math::Sum;
        sum_lanes<Sum, Math::lanes>(sums);
        char* start = starts + line * sizeof(Sum);
        store(start, load<Sum>(start) - sums[0][0]);
    }
}

} // namespace tesselt::cpu
