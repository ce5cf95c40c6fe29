// The kernel for plain problems: a block computes one tile of D, or one part of its K.
#pragma once

#include "kernels/portable/arguments.hpp"
#include "kernels/portable/main_loop.hpp"
#include "kernels/portable/slab.hpp"

namespace tesselt::portable {

template <TileConfig config, class Atom = AtomOf<config.math>> class TileKernel {
public:
    static TESSELT_FN void run(const TileArguments& arguments) {
        const Gemm& gemm = arguments.gemm;
        u32 unit = block_index();
        i64 column = 0; // A bias gradient needs whole rows, so a unit then goes on through the tiles beside its own.
        Sum row_total{};
        while (true) {
            const Tile tile = tile_of(fresh_arguments(arguments), unit, column);
            Wave wave;
            compute(fresh_arguments(arguments), tile, unit < arguments.early_blocks, wave);
            // Most kernels have no registers in which to remember where they are.
            constexpr bool forgets = config.m >= 64 || !config.math.nvidia() || config.shifts();
            finish(fresh_arguments(arguments),
                   forgets ? tile_of(fresh_arguments(arguments), pinned(unit), column) : tile, wave, row_total);
            column += config.n;
            if (gemm.bias_use != Bias::gradient_d || column >= gemm.n) {
                unit += arguments.blocks;
                column = 0;
                row_total = {};
            }
            if (unit >= arguments.schedule.units) {
                return;
            }
            sync_block();
        }
    }

private:
    using Sum = typename Atom::Sum;
    using Wave = WaveTile<config, Atom>;
    static constexpr u32 threads = config.threads();

    static TESSELT_FN Tile tile_of(const TileArguments& arguments, u32 unit, i64 column) {
        const Work work = arguments.schedule.work(unit);
        const i64 k = work.split * arguments.part_k;
        return {arguments.first_batch + work.batch,
                arguments.first_row + i64{work.tile_m} * config.m,
                arguments.first_column + i64{work.tile_n} * config.n + column,
                k,
                lesser(arguments.gemm.k - k, arguments.part_k),
                work.split};
    }

    static TESSELT_FN void compute(const TileArguments& arguments, const Tile& tile, bool early, Wave& wave) {
        const Gemm& gemm = arguments.gemm;
        Panel a = Panel::of<config, Side::a>(gemm, tile);
        Panel b = Panel::of<config, Side::b>(gemm, tile);
        if constexpr (config.math.target == Target::sm_90) {
            if (early) {
                const int depth = lesser<i64>(tile.depth, arguments.prefetched_k);
                a.prefetch(depth, Atom::element_bytes, threads);
                b.prefetch(depth, Atom::element_bytes, threads);
            }
        }
        wait_for_previous_kernel();
        allow_next_kernel();
        a.resolve(gemm.a);
        b.resolve(gemm.b);
        if (tile.depth > 0) {
            accumulate<config, Atom>(gemm, a, b, wave);
        }
    }

    static TESSELT_FN void finish(const TileArguments& arguments, const Tile& tile, const Wave& wave, Sum& row_total) {
        const i64 batch = tile.batch * arguments.schedule.splits.value + tile.part;
        for_each_slab<config>(
            wave, tile, batch, arguments.gemm.n, [](u32 /*column*/) { return shared_memory(); },
            [&](const Slab& slab) { finish_slab(arguments.gemm, arguments.plain, slab, row_total); });
    }
};

} // namespace tesselt::portable
