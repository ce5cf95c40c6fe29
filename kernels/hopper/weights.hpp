// Expands quantised weights into the registers from which wgmma takes A.
#pragma once

#include "kernels/common/epilogue.hpp"
#include "kernels/common/quantised.hpp"
#include "kernels/hopper/block.hpp"

namespace tesselt::hopper {

/// A thread's share of 64 rows by `run_k` of the weights. It has four pairs of k, 8 apart, in each of two rows.
/// `type` is the activations', and a line of scales in the stage covers `line_k`.
template <Type weight, Type type, int line_k> class WeightRun {
public:
    static constexpr int registers = run_k / 4;

    /// Where a thread's first codes, scales and zero points lie within any stage.
    struct Origins {
        u32 codes;
        u32 scales;
        u32 zeros;

        TESSELT_FN Origins(const Arguments& args, u32 first_row) {
            const u32 thread = ptx::opaque(thread_in_group());
            const u32 top = first_row + thread / 32 * 16;
            const u32 row = top + thread % 32 / 4;
            codes = weight == Type::u4 ? swizzled(top + thread % 16, 0) : swizzled(row, 0) + thread % 4 * pieces;
            scales = args.scale_feeds[0].offset + row * scale_bytes;
            zeros = args.scale_feeds[1].offset + row;
        }
    };

    /// Reads run `run` of the stage, for the block that lies `rows` past the first.
    TESSELT_FN void load(const Origins& origins, u32 stage, int rows, int run) {
        const auto address = [&](int byte) {
            return ((stage + origins.codes) ^ byte / 16 % 8 * 16) + (byte / line_bytes * a_rows + rows) * line_bytes +
                   byte % 16;
        };
        if constexpr (weight == Type::u4) {
            ptx::load_2_matrices(address(16 * run), codes_);
        } else {
            for_each_element<registers>([&](int i) {
                const u32 from = address((16 * run + i / 2 * 4) * pieces) + i % 2 * 8 * line_bytes;
                codes_[i] = pieces == 1 ? ptx::load_byte(from) : ptx::load_half_word(from);
            });
        }
        if (begins_line(run)) {
            for_each_element<2>([&](int half) {
                const int index = run * run_k / line_k * a_rows + rows + 8 * half;
                const u32 from = stage + origins.scales + index * scale_bytes;
                scales_[half] = scale_bytes == 1 ? ptx::load_byte(from) : ptx::load_half_word(from);
                if constexpr (weight == Type::u4) {
                    zeros_[half] = ptx::load_byte(stage + origins.zeros + index);
                }
            });
        }
    }

    /// What turns the codes of a row into values: each is a pair of equal 16-bit numbers.
    struct Factors {
        u32 first; ///< Subtracted from `u4`. It multiplies `e2m1`.
        u32 scale;
    };

    /// `factors` carries over from the previous run of these rows. Register i is for row `8 * (i % 2)`, pair i / 2.
    TESSELT_FN void expand(int run, Factors (&factors)[2], u32 (&a)[registers]) const {
        if (begins_line(run)) {
            for_each_element<2>([&](int half) { factors[half] = factors_of(half); });
        }
        for_each_element<registers>(
            [&](int i) { a[i] = ptx::multiply_pairs<type>(unscaled(i, factors[i % 2].first), factors[i % 2].scale); });
    }

private:
    static constexpr int pieces = bits_of(weight) / 4; ///< Of 16 bytes, in a run.
    static constexpr int scale_bytes = weight == Type::e2m1 ? 1 : 2;
    static constexpr bool half_precision = type == Type::f16;
    /// The least number whose last place is 1, so that an integer can be written into its fraction.
    static constexpr u32 integer_base = half_precision ? 0x6400'6400 : 0x4300'4300;
    static constexpr u32 both_halves = 0x1'0001;

    static TESSELT_FN constexpr bool begins_line(int run) { return run * run_k % line_k == 0; }

    [[nodiscard]] TESSELT_FN Factors factors_of(int half) const {
        if constexpr (weight == Type::e2m1) {
            // The first factor undoes the exponent's bias. In f16 it also takes part of the scale, whose range is
            // wider.
            const bool small = scales_[half] < 127;
            const float scale = ue8m0_value(scales_[half]) * (!half_precision ? 1 : small ? 8 : 0.5F);
            return {!half_precision ? 0x7e80'7e80U
                    : small         ? 0x6800'6800U
                                    : 0x7800'7800U,
                    ptx::pack<type>(scale, scale)};
        } else {
            return {weight == Type::u4 ? zeros_[half] * both_halves + integer_base : 0, scales_[half] * both_halves};
        }
    }

    [[nodiscard]] TESSELT_FN u32 unscaled(int i, u32 first) const {
        if constexpr (weight == Type::u4) {
            return ptx::subtract_pairs<type>(
                ptx::masked_or(codes_[i % 2] >> i / 2 * 4, 0xf * both_halves, integer_base), first);
        } else if constexpr (weight == Type::e2m1) {
            constexpr int shift = half_precision ? 9 : 6; // To the low end of the exponent.
            constexpr u32 spread = 0x1001;                // Puts the byte's two elements 16 bits apart.
            const u32 signs = codes_[i] * (spread << 12) & 0x8000 * both_halves;
            return ptx::multiply_pairs<type>(
                ptx::masked_or(codes_[i] * (spread << shift), (7 << shift) * both_halves, signs), first);
        } else {
            const u32 pair =
                weight == Type::e5m2 ? ptx::pick_bytes(codes_[i], 0, 0x1404)
                : weight == Type::e4m3
                    ? ptx::widen_e4m3_pair(codes_[i])
                    : ptx::subtract_pairs<Type::f16>(ptx::pick_bytes(codes_[i], 0, 0x4140) ^ 0x6480'6480, 0x6480'6480);
            return half_precision ? pair
                                  : ptx::pack<type>(decode<float, Type::f16>(static_cast<u16>(pair)),
                                                    decode<float, Type::f16>(static_cast<u16>(pair >> 16)));
        }
    }

    u32 codes_[weight == Type::u4 ? 2 : registers];
    u32 scales_[2];
    u32 zeros_[2];
};

} // namespace tesselt::hopper
