// Expands quantised weights into the registers from which wgmma takes A.
#pragma once

#include "kernels/common/epilogue.hpp"
#include "kernels/common/quantised.hpp"
#include "kernels/hopper/block.hpp"
#include "kernels/ptx/hopper_wgmma.hpp"

namespace tesselt::hopper {

/// A thread's share of 64 rows by `run_k` of the weights. It has four pairs of k, 8 apart, in each of two rows.
/// `type` is the activations', and a line of scales in the stage covers `line_k`.
template <Type weight, Type type, int line_k> class WeightRun {
public:
    static constexpr int registers = run_k / 4;

    /// Whether the scale is left for the sums of a whole line, which with few tokens are fewer than its weights.
    static constexpr bool defers_scale = relay > 1 && line_k > run_k;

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

    /// What turns the codes of a row into values. Each word is a pair of equal 16-bit numbers.
    struct Factors {
        u32 first; ///< These two take the zero point from a `u4`. The first multiplies an `e2m1`.
        u32 second;
        u32 scale;

        [[nodiscard]] TESSELT_FN float deferred() const {
            return decode<float, type>(static_cast<u16>(scale)) * (subnormal ? 64 : 1);
        }
    };

    /// `factors` carries over from the previous run of these rows. Register i is for row `8 * (i % 2)`, pair i / 2.
    TESSELT_FN void expand(int run, Factors (&factors)[2], u32 (&a)[registers]) const {
        if (begins_line(run)) {
            for_each_element<2>([&](int half) { factors[half] = factors_of(half); });
        }
        for_each_element<registers>([&](int i) {
            const u32 pair = unscaled(i, factors[i % 2]);
            a[i] = defers_scale ? pair : ptx::multiply_pairs<type>(pair, factors[i % 2].scale);
        });
    }

private:
    static constexpr int pieces = bits_of(weight) / 4; ///< Of 16 bytes, in a run.
    static constexpr int scale_bytes = weight == Type::e2m1 ? 1 : 2;
    static constexpr bool half_precision = type == Type::f16;
    /// The least number whose last place is 1, so that an integer can be written into its fraction.
    static constexpr u32 integer_base = half_precision ? 0x6400'6400 : 0x4300'4300;
    static constexpr u32 both_halves = 0x1'0001;
    /// bf16's fraction is too short for a byte's high half, except in subnormal numbers. Those can be raised only to
    /// 1/64 of the code, which a deferred scale makes up for.
    static constexpr bool subnormal = defers_scale && !half_precision;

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
                    0, ptx::pack<type>(scale, scale)};
        } else if constexpr (weight != Type::u4) {
            return {0, 0, scales_[half] * both_halves};
        } else if constexpr (subnormal) {
            return {ptx::multiply_pairs<type>(zeros_[half] * both_halves, 0xff00 * both_halves), 0, scales_[half]};
        } else { // The second is -(64 + zero) in f16.
            return {zeros_[half] * both_halves + integer_base, (zeros_[half] * 16 + 0xd400) * both_halves,
                    scales_[half] * both_halves};
        }
    }

    /// Pair j of a word of `u4`, less the zero point.
    static TESSELT_FN u32 centred(u32 word, int j, const Factors& factors) {
        const u32 bytes = word >> j / 2 * 8;
        const u32 mask = (0xf << j % 2 * 4) * both_halves;
        if constexpr (subnormal) { // Times 2^127, or 2^123.
            return ptx::multiply_add_pairs<type>(bytes & mask, (j % 2 == 0 ? 0x7f00 : 0x7d00) * both_halves,
                                                 factors.first);
        }
        if (half_precision && j % 2 != 0) { // Times 1/16.
            return ptx::multiply_add_pairs<type>(ptx::masked_or(bytes, mask, integer_base), 0x2c00 * both_halves,
                                                 factors.second);
        }
        return ptx::subtract_pairs<type>(ptx::masked_or(word >> 4 * j, 0xf * both_halves, integer_base), factors.first);
    }

    [[nodiscard]] TESSELT_FN u32 unscaled(int i, const Factors& factors) const {
        if constexpr (weight == Type::u4) {
            return centred(codes_[i % 2], i / 2, factors);
        } else if constexpr (weight == Type::e2m1) {
            constexpr int shift = half_precision ? 9 : 6; // To the low end of the exponent.
            constexpr u32 spread = 0x1001;                // Puts the byte's two elements 16 bits apart.
            const u32 signs = codes_[i] * (spread << 12) & 0x8000 * both_halves;
            return ptx::multiply_pairs<type>(
                ptx::masked_or(codes_[i] * (spread << shift), (7 << shift) * both_halves, signs), factors.first);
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

/// Multiplies one stage. Each run is expanded while wgmma multiplies the one before. None stays queued afterwards, or
/// ptxas would set its registers aside for the whole kernel.
template <Type weight, Type type, int line_k> class WeightStep {
public:
    TESSELT_FN WeightStep(const Arguments& args, u32 first_row) : args_(args), origins_(args, first_row) {}

    template <class S> TESSELT_FN void operator()(u32 stage, S& sums) const {
        const ptx::Descriptor<line_bytes> b(stage + args_.b.offset);
        Run loaded[2];
        u32 a[2][Run::registers];
        typename Run::Factors factors[lines][row_blocks][2];
        float parts[lines][row_blocks][tile_n / 2];
        const auto load = [&](int i) {
            loaded[i % 2].load(origins_, stage, i % row_blocks * block_pitch, i / row_blocks);
        };
        for_each_element<2>(load);
        for_each_element<runs>([&](int i) {
            const int run = i / row_blocks;
            const int block = i % row_blocks;
            const int line = run * run_k / line_k;
            loaded[i % 2].expand(run, factors[line][block], a[i % 2]);
            if (i + 2 < runs) {
                load(i + 2);
            }
            ptx::pin(a[i % 2]);
            ptx::wgmma_fence();
            for_each_element<2>([&](int half) {
                ptx::wgmma_from_registers<type>(Run::defers_scale ? parts[line][block] : sums[block],
                                                a[i % 2] + 4 * half,
                                                b.at(run / 2 * tile_n * line_bytes + run % 2 * 64 + 32 * half),
                                                !Run::defers_scale || run * run_k % line_k + half > 0);
            });
            ptx::wgmma_commit();
            i + 1 < runs ? ptx::wgmma_wait<1>() : ptx::wgmma_wait<0>();
        });
        if constexpr (Run::defers_scale) {
            for_each_element<lines * row_blocks>([&](int i) {
                auto& part = parts[i / row_blocks][i % row_blocks];
                const auto& rows = factors[i / row_blocks][i % row_blocks];
                ptx::pin(part);
                for_each_element<tile_n / 2>(
                    [&](int v) { sums[i % row_blocks][v] += part[v] * rows[v / 2 % 2].deferred(); });
            });
        }
    }

private:
    using Run = WeightRun<weight, type, line_k>;
    static constexpr int runs = tile_k / run_k * row_blocks;
    static constexpr int lines = tile_k / line_k;

    const Arguments& args_;
    typename Run::Origins origins_;
};

} // namespace tesselt::hopper
