// The tile kernel for problems that have groups or a gate, or whose inputs must be converted. The sizes of groups are
// in the device's memory, so a block finds each of its tiles by counting those of the groups before it. It then turns a
// copy of the problem, in shared memory, into that group's own.
#pragma once

#include "kernels/common/groups.hpp"
#include "kernels/passes/arguments.hpp"
#include "kernels/portable/arguments.hpp"
#include "kernels/portable/main_loop.hpp"
#include "kernels/portable/slab.hpp"

namespace tesselt::portable {

/// The sum of the values of the 32 lanes, and that of the lanes before this one.
struct LaneSums {
    u64 all;
    u64 before = 0;

    TESSELT_FN explicit LaneSums(u64 value) : all(value) {
        TESSELT_ROLLED
        for (u32 mask = 1; mask < 32; mask *= 2) {
            const u64 others = shuffle_xor(all, mask);
            before += (thread_index() & mask) != 0 ? others : 0;
            all += others;
        }
    }
};

template <TileConfig config, class Atom = AtomOf<config.math>> class GeneralKernel {
public:
    static TESSELT_FN void run(const GeneralArguments& arguments) {
        if (thread_index() == 0) {
            place().first_group = 0;
            place().unit = block_index();
        }
        copy_problem(arguments);
        wait_for_previous_kernel();
        allow_next_kernel();
        while (true) {
            sync_block();
            if (thread_index() < 32) {
                find_tile(fresh_arguments(arguments));
            }
            sync_block();
            if (!place().found) {
                return;
            }
            compute_unit();
            copy_problem(fresh_arguments(arguments));
        }
    }

private:
    using Sum = typename Atom::Sum;
    using Wave = WaveTile<config, Atom>;

    /// Where the block is. It lies in shared memory, after that of the steps, and costs the main loop no registers.
    struct Place {
        Gemm gemm;
        Tile tile;
        i64 d_batch;
        i64 first_group; ///< Those before it are done.
        u64 unit;        ///< The next, counted from that group's first.
        bool found;
        bool plain;
    };
    static_assert(sizeof(Place) <= GeneralArguments::place_bytes);
    static constexpr u32 place_offset = config.work_bytes();
    static constexpr u32 gate_offset = place_offset + GeneralArguments::place_bytes;

    static TESSELT_FN Place& place() { return object_at<Place>(shared_memory() + place_offset); }

    static TESSELT_FN void copy_problem(const GeneralArguments& arguments) {
        static_assert(sizeof(Gemm) / sizeof(u64) <= config.threads());
        if (const u32 byte = thread_index() * sizeof(u64); byte < sizeof(Gemm)) {
            object_at<u64>(shared_memory() + place_offset + byte) =
                object_at<u64>(reinterpret_cast<const char*>(&arguments.gemm) + byte);
        }
    }

    static TESSELT_FN u64 tiles_down(u64 m) { return ceil_div(m, config.m); }

    /// A bias gradient needs whole rows, so a unit then goes on through the tiles beside its own. Neither groups nor
    /// gates have one, and their kernels have no register for its sum.
    static TESSELT_FN bool takes_rows(const Gemm& gemm) {
        return config.converts() && gemm.bias_use == Bias::gradient_d;
    }

    static TESSELT_FN u64 tiles_across(const Gemm& gemm, u64 n) { return takes_rows(gemm) ? 1 : ceil_div(n, config.n); }

    /// A problem without groups is one group.
    static TESSELT_FN u64 units_in(const GeneralArguments& arguments, i64 group) {
        const Gemm& gemm = arguments.gemm;
        if (gemm.grouping == Grouping::members) {
            const Member& member = static_cast<const Member*>(gemm.groups)[group];
            return tiles_down(gemm.transposed ? member.n : member.m) *
                   tiles_across(gemm, gemm.transposed ? member.m : member.n) * member.batch;
        }
        u64 n = gemm.n;
        if (gemm.grouping == Grouping::columns) {
            const Range range = group_range(gemm, group);
            n = range.end - range.begin;
        }
        const u64 copies = gemm.grouping == Grouping::none ? gemm.batch * arguments.parts : 1;
        return tiles_down(gemm.m) * tiles_across(gemm, n) * copies;
    }

    /// 32 lanes count the units of 32 groups at a time. The one whose group has the block's next unit sets it up.
    static TESSELT_FN void find_tile(const GeneralArguments& arguments) {
        const i64 groups = arguments.gemm.grouping == Grouping::none ? 1 : arguments.gemm.batch;
        u64 unit = place().unit;
        TESSELT_ROLLED
        for (i64 first = place().first_group; first < groups; first += 32) {
            const i64 group = first + thread_index();
            const u64 units = group < groups ? units_in(arguments, group) : 0;
            const LaneSums sums(units);
            if (unit < sums.all) {
                sync_lanes();
                if (const u64 own = unit - sums.before; own < units) {
                    place().first_group = group;
                    place().unit = own + arguments.blocks;
                    enter(arguments, group, own);
                }
                return;
            }
            unit -= sums.all;
        }
        if (thread_index() == 0) {
            place().found = false;
        }
    }

    /// Orders the lanes' reads of shared memory before what one of them then writes.
    static TESSELT_FN void sync_lanes() {
        if constexpr (config.math.nvidia()) {
            ptx::sync_warp();
        }
    }

    /// Tiles are visited in bands along n, as in a `Schedule`, whose divisors would take too long to work out here.
    static TESSELT_FN void enter(const GeneralArguments& arguments, i64 group, u64 unit) {
        Gemm& gemm = place().gemm;
        if (gemm.grouping != Grouping::none) {
            enter_group(gemm, group);
        }
        const u64 down = tiles_down(gemm.m);
        const u64 across = tiles_across(gemm, gemm.n);
        const u64 d_batch = unit / (down * across);
        const u64 tile = unit % (down * across);
        const u64 first_column = tile / (down * arguments.band) * arguments.band;
        const u64 in_band = tile - first_column * down;
        const u64 width = lesser<u64>(across - first_column, arguments.band);
        const auto part = static_cast<u32>(d_batch % arguments.parts);
        const i64 k = part * arguments.part_k;
        place().tile = {static_cast<i64>(d_batch / arguments.parts),
                        static_cast<i64>(in_band / width * config.m),
                        static_cast<i64>((first_column + in_band % width) * config.n),
                        k,
                        arguments.parts == 1 ? gemm.k : lesser(gemm.k - k, arguments.part_k),
                        part};
        place().d_batch = d_batch;
        place().found = true;
        place().plain = has_plain_slabs(gemm);
    }

    /// A gated tile takes two rounds, and the sums of its gate wait in shared memory for those of the second.
    static TESSELT_FN void compute_unit() {
        const Gemm& gemm = place().gemm;
        Sum row_total{};
        u32 round = 0;
        bool more = false;
        TESSELT_ROLLED
        do {
            Wave wave;
            multiply(tile_of(round), gemm.gated ? round * gemm.m : 0, wave);
            const Tile tile = tile_of(round);
            const bool is_gate = gemm.gated && round == 0;
            const auto gate_sums = [](u32 column) {
                constexpr Lines lines = config.sum_lines();
                return shared_memory() + gate_offset + lines.offset(column);
            };
            for_each_slab<config>(
                wave, tile, place().d_batch, gemm.n,
                [&](u32 column) { return is_gate ? gate_sums(column) : shared_memory(); },
                [&](const Slab& slab) {
                    if (!gemm.gated) {
                        finish_slab(gemm, place().plain, slab, row_total);
                    } else if constexpr (config.takes_gates()) {
                        if (!is_gate) {
                            finish_gated_slab<Sum>(gemm, slab, gate_sums(slab.column - tile.column));
                        }
                    }
                });
            ++round;
            more = is_gate || (takes_rows(gemm) && tile.column + config.n < gemm.n);
            row_total = config.converts() ? row_total : Sum{};
            sync_block();
        } while (more);
    }

    static TESSELT_FN Tile tile_of(u32 round) {
        Tile tile = place().tile;
        tile.column += place().gemm.gated ? 0 : i64{round} * config.n;
        return tile;
    }

    static TESSELT_FN void multiply(const Tile& tile, i64 skipped_rows, Wave& wave) {
        const Gemm& gemm = place().gemm;
        if (tile.depth > 0) {
            Panel a = Panel::of<config, Side::a>(gemm, tile, skipped_rows);
            Panel b = Panel::of<config, Side::b>(gemm, tile);
            a.resolve(gemm.a);
            b.resolve(gemm.b);
            accumulate<config, Atom>(gemm, a, b, wave);
        }
    }
};

} // namespace tesselt::portable
