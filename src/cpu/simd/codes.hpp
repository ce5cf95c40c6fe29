// Readers turn a `unit` of narrow elements, which takes `bytes` bytes, into `vectors` vectors of exactly their values.
#pragma once

#include "cpu/code_tables.hpp"
#include "cpu/simd/vector.hpp"
#include "kernels/common/quantised.hpp"

#include <type_traits>

namespace tesselt::cpu {

/// Brings the elements of a line, from `first` on, to the bottom of successive lanes. Each 16 bytes of the source hold
/// the same 16 bytes of the line, so that the cheap shuffles will do.
template <Type type, class Lane, int first> struct Spread {
    static constexpr int size = sizeof(Lane);
    static constexpr bool straddles = bits_of(type) == 6;

    static consteval int bit(int lane) {
        return static_cast<int>(type == Type::u4 ? u4_position(first + lane) : first + lane) * bits_of(type);
    }
    static consteval int first_byte(int lane) { return straddles ? bit(lane) / 8 : bit(lane) / (8 * size) * size; }
    static consteval int source(int byte, int /*bytes*/) {
        return byte / 16 * 16 + first_byte(byte / size) + byte % size;
    }

    template <class V> static TESSELT_FN V from(V repeated) {
        return shuffle<u8, Spread>(repeated, repeated) >> shifts<V>(std::make_integer_sequence<int, lanes_of<V>>{});
    }

private:
    template <class V, int... lane> static TESSELT_FN V shifts(std::integer_sequence<int, lane...>) {
        return V{static_cast<Lane>(bit(lane) - 8 * first_byte(lane))...};
    }
};

/// u4 and e2m1, as f32 or bf16.
template <class Math, Type type> class NibbleReader {
public:
    using Words = typename Math::Words;
    static constexpr int unit = 32;
    static constexpr int bytes = 16;
    static constexpr int vectors = unit / Math::lanes / Math::group;

    static TESSELT_FN const char* table_for(Type /*type*/) { return nibble_table(type, Math::element); }

    TESSELT_FN void use(const char* table, int zero_point) {
        table_ = table + (type == Type::u4 ? (usual_zero_point - zero_point) * i64{sizeof(Lane)} : 0);
    }

    template <int vector = 0> TESSELT_FN void read(const char* from, Words (&words)[vectors]) const {
        const auto codes = Spread<type, Lane, vector * unit / vectors>::from(repeat<Simd, Lanes, bytes>(from));
        words[vector] = bits_as<Words>(Simd::pick(reinterpret_cast<const Lane*>(table_), codes));
        if constexpr (vector + 1 < vectors) {
            read<vector + 1>(from, words);
        }
    }

private:
    using Simd = typename Math::Simd;
    using Lane = std::conditional_t<Math::group == 2, u16, u32>;
    using Lanes = Vector<Lane, Simd::bytes>;

    const char* table_;
};

/// i8 and FP8, as bf16.
template <class Math> class ByteReader {
public:
    using Words = typename Math::Words;
    static constexpr int unit = Math::Simd::bytes;
    static constexpr int bytes = unit;
    static constexpr int vectors = 2;

    static TESSELT_FN const char* table_for(Type type) { return byte_table(type); }

    TESSELT_FN void use(const char* table, int /*zero_point*/) { table_ = table; }

    TESSELT_FN void read(const char* from, Words (&words)[vectors]) const {
        const auto codes = shuffle<u64, ZipHalves>(load<Words>(from), Words{});
        const Words low = Math::Simd::look_up(table_, codes);
        const Words high = Math::Simd::look_up(table_ + 256, codes);
        words[0] = shuffle<u8, Zip<0, 16>>(low, high);
        words[1] = shuffle<u8, Zip<1, 16>>(low, high);
    }

private:
    /// Makes up for the zips, which stay within each 16 bytes.
    struct ZipHalves {
        static consteval int source(int lane, int lanes) { return lane / 2 + lane % 2 * lanes / 2; }
    };

    const char* table_;
};

/// A vector of f32, from a type of 8 or 16 bits that an instruction set with `has_f16` converts quickly.
template <class Simd, Type type> TESSELT_FN Vector<float, Simd::bytes> load_widened(const char* from) {
    using Floats = Vector<float, Simd::bytes>;
    using Halves = Vector<u16, Simd::bytes / 2>;
    const auto* bytes = reinterpret_cast<const i8*>(from);
    if constexpr (type == Type::f16) {
        return Simd::from_f16(load<Halves>(from));
    } else if constexpr (type == Type::bf16) {
        return bits_as<Floats>(
            bits_as<Vector<u32, Simd::bytes>>(Simd::extend(reinterpret_cast<const u16*>(from), i32{})) << 16);
    } else if constexpr (type == Type::i8) {
        return __builtin_convertvector(bits_as<Vector<i32, Simd::bytes>>(Simd::extend(bytes, i32{})), Floats);
    } else if constexpr (type == Type::e5m2) {
        return Simd::from_f16(bits_as<Halves>(Simd::extend(bytes, short{})) << 8);
    } else {
        // With a 0 before its exponent, e4m3 is an f16 of 1/256 its value. Only NaN carries into that bit and sets it.
        const Halves shifted = (bits_as<Halves>(Simd::extend(bytes, short{})) << 7) & 0xbf80;
        return Simd::from_f16(shifted | ((shifted + 0x80) & 0x4000)) * 256.0F;
    }
}

template <class Math, Type type> class WideningReader {
public:
    static constexpr int unit = Math::lanes;
    static constexpr int bytes = unit * size_of(type);
    static constexpr int vectors = 1;

    static TESSELT_FN const char* table_for(Type /*type*/) { return nullptr; }
    TESSELT_FN void use(const char* /*table*/, int /*zero_point*/) {}

    TESSELT_FN void read(const char* from, typename Math::Words (&words)[vectors]) const {
        words[0] = load_widened<typename Math::Simd, type>(from);
    }
};

/// FP6, as f32 or bf16. There are too many codes for a table.
template <class Math, Type type> class SixBitReader {
public:
    using Words = typename Math::Words;
    static constexpr int unit = 32;
    static constexpr int bytes = 24;
    static constexpr int vectors = unit / Math::lanes / Math::group;

    static TESSELT_FN const char* table_for(Type /*type*/) { return nullptr; }
    TESSELT_FN void use(const char* /*table*/, int /*zero_point*/) {}

    TESSELT_FN void read(const char* from, Words (&words)[vectors]) const {
        // A load of 16 bytes holds 16 elements, and the second ends where the unit does.
        const Lanes halves[2] = {repeat<Simd, Lanes, 16>(from), repeat<Simd, Lanes, 16>(from + 8)};
        alignas(cache_line) u32 codes[unit];
        for_each_index<unit / lanes>([&](auto i) __attribute__((always_inline)) {
            constexpr int half = i * lanes / 16;
            store(codes + i * lanes, Spread<type, u32, i * lanes % 16>::from(half == 0 ? halves[0] : later(halves[1])));
        });
        alignas(cache_line) typename Math::Element values[unit];
        for (int i = 0; i < unit; ++i) {
            const float value = packed_value(type, codes[i] & 63);
            values[i] = Math::group == 1 ? value : static_cast<u16>(bits_as<u32>(value) >> 16);
        }
        __builtin_memcpy(words, values, sizeof values);
    }

private:
    using Simd = typename Math::Simd;
    using Lanes = Vector<u32, Simd::bytes>;
    static constexpr int lanes = lanes_of<Lanes>;

    static TESSELT_FN Lanes later(Lanes words) { return shuffle<u32, Slide<1>>(words, words); }
};

/// Copies the `bytes` that there are of a line's last unit, so that a reader can take it whole.
template <class Simd, class Reader>
TESSELT_FN void copy_last_unit(const char* from, i64 bytes, char (&to)[cache_line]) {
    using Bytes = Vector<u8, Simd::bytes>;
    for (i64 at = 0; at < Reader::bytes; at += Simd::bytes) {
        store(to + at, load_first<Simd, Bytes>(from + at, greater<i64>(bytes - at, 0)));
    }
}

/// The bytes that `count` elements of a line reach into.
TESSELT_FN i64 stored_bytes(Type type, i64 count) {
    return bytes_of(type, type == Type::u4 ? round_up(count, 32) : count);
}

/// `Arithmetic::convert` for dense runs of the reader's elements.
template <class Math, class Reader> __attribute__((noinline)) void read_codes(const ConvertCall& given) {
    using Element = typename Math::Element;
    const ConvertCall call = given;
    const i64 whole = call.count / Reader::unit;
    const i64 rest = call.count % Reader::unit;
    Reader reader;
    reader.use(Reader::table_for(call.type), usual_zero_point);
    for (i64 run = 0; run < call.runs; ++run) {
        const char* from = call.from.data + run * call.from.ld;
        auto* to = reinterpret_cast<Element*>(call.to.data + run * call.to.ld);
        alignas(cache_line) char last[cache_line];
        for (i64 unit = 0; unit * Reader::unit < call.count; ++unit, from += Reader::bytes) {
            if (unit == whole) {
                copy_last_unit<typename Math::Simd, Reader>(from, stored_bytes(call.type, rest), last);
                from = last;
            }
            typename Math::Words words[Reader::vectors];
            reader.read(from, words);
            TESSELT_UNROLLED
            for (int i = 0; i < Reader::vectors; ++i) {
                store(to + unit * Reader::unit + i * Math::lanes * Math::group, words[i]);
            }
        }
        if (const i64 padding = -call.count & (run_length - 1); padding > 0) {
            __builtin_memset(to + call.count, 0, padding * sizeof(Element));
        }
    }
}

} // namespace tesselt::cpu
