// What all the warps of a block agree on: the kernel's shape, the barriers, and where the block's tiles lie.
//
// The generator defines `config` before it includes this file.
#pragma once

#include "kernels/common/device.hpp"
#include "kernels/hopper/arguments.hpp"
#include "kernels/hopper/routing.hpp"
#include "kernels/ptx/hopper_memory.hpp"
#include "kernels/ptx/hopper_sync.hpp"
#include "kernels/ptx/hopper_words.hpp"

namespace tesselt::hopper {

inline constexpr Math math = config.math;
inline constexpr int tile_m = config.tile_m;
inline constexpr int tile_n = config.tile_n;
inline constexpr int tile_k = config.tile_k();
inline constexpr int element_bytes = config.element_bytes();
inline constexpr int groups = config.groups;
inline constexpr int teams = config.teams;
inline constexpr bool converts = config.converts;
inline constexpr int multipliers = config.multipliers();
inline constexpr int group_rows = config.group_rows();
inline constexpr bool grouped = config.grouped;
inline constexpr bool gated = config.gated;
inline constexpr bool turned = config.turned;
inline constexpr int relay = config.relay;
inline constexpr int a_rows = config.a_rows();
inline constexpr int row_blocks = a_rows / groups / wgmma_rows;
inline constexpr int matrix_steps = config.matrix_steps();
inline constexpr int matrix_blocks = config.matrix_blocks();
inline constexpr int matrix_block_bytes = tile_n * line_bytes;
/// From one of a warpgroup's blocks to the next, within a stage. That has all the gate's rows first.
inline constexpr int block_pitch = gated ? tile_m : wgmma_rows;

/// A thread's sums. Element v of a block lies in row `fragment_row(v)` and column `fragment_column(v)`.
using Sum = Stored<math == Math::i8 ? Type::i32 : Type::f32>;
using Sums = Sum[row_blocks][tile_n / 2];

TESSELT_FN u32 lane_index() { return thread_index() % 32; }
TESSELT_FN u32 thread_in_group() { return thread_index() % group_threads; }
TESSELT_FN u32 warp_in_group() { return thread_in_group() / 32; }

TESSELT_FN constexpr i32 row_offset(int v) { return 8 * (v / 2 % 2); }
TESSELT_FN constexpr i32 column_offset(int v) { return 8 * (v / 4) + v % 2; }
TESSELT_FN u32 fragment_row(int v) { return 16 * warp_in_group() + lane_index() / 4 + row_offset(v); }
TESSELT_FN u32 fragment_column(int v) { return 2 * (lane_index() % 4) + column_offset(v); }

/// The offset of 16-byte piece `piece` of a line, in the swizzle that TMA and wgmma share.
TESSELT_FN u32 swizzled(u32 line, u32 piece) { return line * line_bytes + (piece ^ line % 8) * 16; }

/// The address of an element of a 32-bit operand that is not K-major.
TESSELT_FN u32 transposed_word(u32 operand, u32 row, u32 k) {
    return operand + row / tile_k * tile_k * line_bytes + swizzled(k, row % tile_k / 4) + row % 4 * 4;
}

/// Barrier 0 is the whole block's.
enum NamedBarrier : u32 {
    first_group_barrier = 1,
    first_turn_barrier = 4,
    converter_barrier = 6,
    team_barrier = 7,
    loader_barrier = 8
};

/// A position in the ring of stages.
struct Cursor {
    u32 stage = 0;
    u32 phase = 0;

    TESSELT_FN void advance(u32 stages) {
        if (++stage == stages) {
            stage = 0;
            phase ^= 1;
        }
    }

    TESSELT_FN void skip(u32 steps, u32 stages) {
        stage += steps;
        phase ^= stage / stages % 2;
        stage %= stages;
    }
};

/// One block's part of a unit of work.
struct Tile {
    i32 row;
    i32 column;
    u32 batch;
    u32 split;
    Range steps;
    i32 columns_end = 0; ///< If `grouped`: of the group, or of D.
    Range depth{};       ///< In a group of k: the part of the inputs that it sums.
};

struct Block {
    const Arguments& args;
    u32 shared;
    u32 rank;
    const Seat& seat = args.seats[rank];

    explicit TESSELT_FN Block(const Arguments& arguments)
        : args(arguments), shared(ptx::uniform(ptx::shared_address(shared_memory()))),
          rank(ptx::uniform(ptx::rank_in_cluster())) {}

    /// The blocks of a cluster that work on the same part of K are peers: they fill each other's stages.
    [[nodiscard]] TESSELT_FN u32 peers() const { return args.cluster_m * args.cluster_n; }

    [[nodiscard]] TESSELT_FN u32 stage(Cursor at) const { return shared + stages_offset + at.stage * args.stage_bytes; }

    /// The stage can be multiplied.
    [[nodiscard]] TESSELT_FN u32 full(u32 stage) const { return barrier(stage); }
    /// Every peer is done with the stage.
    [[nodiscard]] TESSELT_FN u32 empty(u32 stage) const { return barrier(most_stages + stage); }
    /// The stage's loads are complete.
    [[nodiscard]] TESSELT_FN u32 landed(u32 stage) const {
        return converts ? barrier(2 * most_stages + stage) : full(stage);
    }
    /// Every block that splits K with this one has room for sums.
    [[nodiscard]] TESSELT_FN u32 inboxes_free() const { return barrier(3 * most_stages); }
    [[nodiscard]] TESSELT_FN u32 inbox_full() const { return barrier(3 * most_stages + 1); }

    [[nodiscard]] TESSELT_FN bool cuts(Grouping grouping) const { return grouped && args.gemm.grouping == grouping; }

    [[nodiscard]] TESSELT_FN bool reads_matrix() const { return matrix_steps > 0 && args.reads_matrix; }

    /// Groups of columns share one C and one D.
    [[nodiscard]] TESSELT_FN u32 result_batch(const Tile& tile) const {
        return cuts(Grouping::columns) ? 0 : tile.batch * args.schedule.splits.value + tile.split;
    }

    [[nodiscard]] TESSELT_FN Routing routing() const { return {args, shared, tile_n * args.cluster_n}; }

    /// Called by a whole warp.
    [[nodiscard]] TESSELT_FN Tile tile(u32 unit) const {
        if (cuts(Grouping::columns)) {
            const Route route = routing().find<(tile_n > 128 ? 8 : 16)>(unit);
            Tile tile = tile_of({route.tile_m, route.tile_n, route.group, 0});
            tile.column += static_cast<i32>(route.columns.begin);
            tile.columns_end = static_cast<i32>(route.columns.end);
            return tile;
        }
        Tile tile = tile_of(args.schedule.work(unit));
        if (math == Math::b16 && cuts(Grouping::depth)) { // An empty group takes one step of zeros.
            const Range depth = group_range(args.gemm, tile.batch);
            tile.depth = {ptx::uniform(depth.begin), ptx::uniform(depth.end)};
            tile.steps = {0, greater<u32>(ceil_div(tile.depth.end - tile.depth.begin, tile_k), 1)};
        }
        return tile;
    }

    /// Calls `visit` for every `stride`-th of this block's tiles from the `first`, with whether a tile follows it.
    template <class Visitor> TESSELT_FN void for_each_tile(Visitor&& visit, u32 first = 0, u32 stride = 1) const {
        const u32 units = cuts(Grouping::columns) ? routing().units() : args.schedule.units;
        TESSELT_ROLLED
        for (u32 unit = ptx::cluster_index() + first * args.clusters; unit < units; unit += stride * args.clusters) {
            visit(tile(unit), unit + args.clusters < units);
        }
    }

private:
    [[nodiscard]] TESSELT_FN Tile tile_of(const Work& work) const {
        return {static_cast<i32>((work.tile_m * args.cluster_m + seat.m) * tile_m),
                static_cast<i32>((work.tile_n * args.cluster_n + seat.n) * tile_n),
                work.batch,
                work.split,
                args.k_steps.range(work.split * args.cluster_k + seat.k),
                static_cast<i32>(args.gemm.n)};
    }

    [[nodiscard]] TESSELT_FN u32 barrier(u32 index) const { return shared + 8 * index; }
};

} // namespace tesselt::hopper
