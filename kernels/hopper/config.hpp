// What is fixed when a Hopper kernel is compiled. Types within a class, layouts, clusters, splits, the depth of the
// pipeline and the whole epilogue are run-time arguments, which keeps the catalogue small.
#pragma once

#include "kernels/common/platform.hpp"

namespace tesselt::hopper {

enum class Math : u8 {
    b16,     ///< f16 or bf16.
    f8,      ///< Any pair of e4m3 and e5m2, promoted to FP32 every 128 k.
    f8_fast, ///< The same, summed in the tensor cores throughout.
    i8,
    tf32,
    f32,       ///< Six products of three bf16 parts.
    f8_scaled, ///< `f8` with block scales for each 128 k.
    weights,   ///< A has 4 or 8 bits, and is expanded to B's f16 or bf16 on its way through registers.
};

/// Operands lie in shared memory as lines of this many bytes along their contiguous axis, and one step of the
/// pipeline covers this many bytes of k, except with `Math::weights`.
inline constexpr int line_bytes = 128;
inline constexpr int group_threads = 128;
inline constexpr int wgmma_rows = 64;

/// `Math::weights` expands this much of k at a time, which is also the shortest block that has a scale.
inline constexpr int run_k = 32;
/// Longer blocks of `u4` have a loop of their own, which reads fewer scales.
inline constexpr int long_block_k = 128;

/// The epilogue takes `wgmma_rows` by this many sums at a time.
inline constexpr int most_chunk_columns = 32;

struct Config {
    Math math;
    int tile_m = 0;
    int tile_n = 0;
    int groups = 1; ///< The warpgroups that share a tile, each taking `tile_m / groups` rows.
    int teams = 1;  ///< With 2, each team has its own tile, and one multiplies while the other runs its epilogue.
    /// Whether a warpgroup rewrites each stage before it is multiplied: for operands that TMA cannot align, that
    /// wgmma cannot transpose, or that are split into parts.
    bool converts = false;
    bool grouped = false; ///< Whether it can take groups.
    bool gated = false;   ///< A warpgroup then multiplies 64 rows of the gate, and the 64 that go with them.
    /// Whether it computes the transpose of D, which makes D row-major. Block scales are quickest with the tokens along
    /// m, where a thread needs two of theirs and not one for each column.
    bool turned = false;
    /// Warpgroups that take a tile's steps in turn, and add up their sums at its end. One alone expands weights too
    /// slowly for memory.
    int relay = 1;

    [[nodiscard]] TESSELT_FN constexpr bool has_scales() const {
        return math == Math::f8_scaled || math == Math::weights;
    }
    [[nodiscard]] TESSELT_FN constexpr bool promotes_fp8() const { return math == Math::f8 || math == Math::f8_scaled; }
    [[nodiscard]] TESSELT_FN constexpr bool multiplies_16_bits() const {
        return math == Math::b16 || math == Math::weights;
    }

    /// Of B, and of A unless it is weights.
    [[nodiscard]] TESSELT_FN constexpr int element_bytes() const {
        return multiplies_16_bits() ? 2 : math == Math::tf32 || math == Math::f32 ? 4 : 1;
    }
    /// Weights get whole lines where B's share of the stage leaves room.
    [[nodiscard]] TESSELT_FN constexpr int tile_k() const {
        return line_bytes / element_bytes() * (math != Math::weights ? 1 : tile_n <= 32 ? 4 : tile_n <= 128 ? 2 : 1);
    }
    [[nodiscard]] TESSELT_FN constexpr int a_rows() const { return gated ? 2 * tile_m : tile_m; }
    [[nodiscard]] TESSELT_FN constexpr int group_rows() const { return tile_m / groups; }
    [[nodiscard]] TESSELT_FN constexpr int multipliers() const { return groups * teams * relay; }

    [[nodiscard]] TESSELT_FN constexpr bool splits_k() const {
        return teams == 1 && !gated && (!grouped || has_scales());
    }

    /// wgmma transposes only 16-bit operands, and a 32-bit A passes through registers.
    [[nodiscard]] TESSELT_FN constexpr bool must_be_k_major(bool is_b) const {
        return element_bytes() == 1 || (element_bytes() == 4 && is_b) || math == Math::weights;
    }

    /// A lone multiplying warpgroup needs no registers from the loader, which can then be two warps.
    [[nodiscard]] TESSELT_FN constexpr int threads() const {
        return multipliers() * group_threads + (converts                            ? 2 * group_threads
                                                : multipliers() > 1 || has_scales() ? group_threads
                                                                                    : 64);
    }
    [[nodiscard]] TESSELT_FN constexpr int most_resident_blocks() const {
        const int sums = a_rows() * tile_n / group_threads;
        if (multipliers() > 1 || converts) {
            // Weights need many warps. A small tile is for a short call, whose successor should start beside it.
            const bool small = math == Math::b16 && !converts && !grouped && multipliers() == 2 && sums / groups <= 48;
            return small || (math == Math::weights && tile_n <= 16) ? 2 : 1;
        }
        return sums <= 32 && !has_scales() ? 3 : 2;
    }
    /// What a thread of each of a block's warpgroups has between them, in multiples of 8 for each.
    [[nodiscard]] TESSELT_FN constexpr int register_pool() const {
        const int unit = 8 * ceil_div(threads(), group_threads);
        return 512 / most_resident_blocks() / unit * unit;
    }
    [[nodiscard]] TESSELT_FN constexpr int multiplier_registers() const {
        const int others = converts ? 112 : grouped ? 32 : 24;
        return multipliers() == 1 ? (converts ? 200 : 240) : (register_pool() - others) / multipliers() / 8 * 8;
    }

    [[nodiscard]] TESSELT_FN constexpr int chunk_columns() const { return lesser(tile_n, most_chunk_columns); }
    [[nodiscard]] TESSELT_FN constexpr int chunks_across() const { return ceil_div(tile_n, most_chunk_columns); }
    [[nodiscard]] TESSELT_FN constexpr int chunks() const { return group_rows() / wgmma_rows * chunks_across(); }
    [[nodiscard]] TESSELT_FN constexpr int chunk_bytes() const { return wgmma_rows * chunk_columns() * 4; }

    /// Whether 16-bit results go through shared memory. Narrower tiles are quicker to store from registers.
    [[nodiscard]] TESSELT_FN constexpr bool stages_results() const { return tile_n >= most_chunk_columns; }
    /// Whether it has a `NarrowExit`, which also follows a split of K.
    [[nodiscard]] TESSELT_FN constexpr bool exits_narrowly() const { return !stages_results() && !gated; }
    /// Whether the unrolled epilogue writes 16-bit results too, and not only those as wide as the sums.
    [[nodiscard]] TESSELT_FN constexpr bool narrows_in_place() const {
        return stages_results() && element_bytes() < 4 && math != Math::i8;
    }
    /// Whether it takes amax, a scale on D and FP8 results as well.
    [[nodiscard]] TESSELT_FN constexpr bool quantises_in_place() const {
        return narrows_in_place() && (element_bytes() == 1 || gated) && !turned;
    }
    /// Whether the sums leave it the registers to read a C as wide as they are.
    [[nodiscard]] TESSELT_FN constexpr bool reads_in_place() const {
        return !gated && !turned && multiplier_registers() - tile_m * tile_n / (groups * group_threads) > 100;
    }
    /// The steps in which a 16-bit C, or the auxiliary matrix of a gradient, follows a tile through the ring of stages,
    /// in blocks of 64 rows. 0 if it cannot.
    [[nodiscard]] TESSELT_FN constexpr int matrix_steps() const {
        return narrows_in_place() && !converts && !has_scales() && !gated
                   ? ceil_div(tile_m / wgmma_rows, matrix_blocks())
                   : 0;
    }
    [[nodiscard]] TESSELT_FN constexpr int matrix_blocks() const {
        return lesser((tile_m + tile_n) / tile_n, tile_m / wgmma_rows);
    }
    /// Whether it also takes GELU's gradient, which is long enough to be worth hiding behind another team.
    [[nodiscard]] TESSELT_FN constexpr bool differentiates_in_place() const { return math == Math::b16 && teams > 1; }
    [[nodiscard]] TESSELT_FN constexpr int store_box_columns() const {
        return lesser(tile_n & -tile_n, most_chunk_columns);
    }
};

} // namespace tesselt::hopper
