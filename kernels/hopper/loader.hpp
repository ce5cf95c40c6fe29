// The loading role: it fills the ring of stages, through TMA where it can. A and B each have a warp, because one
// thread takes longer to issue both than a narrow tile takes to multiply them.
#pragma once

#include "kernels/hopper/block.hpp"
#include "kernels/hopper/gather.hpp"

namespace tesselt::hopper {

/// The TMA loads of A (side 0) or B (side 1) for one tile, a step at a time.
class Feeder {
public:
    TESSELT_FN Feeder(const Block& block, u32 side, const Tile& tile) {
        const Arguments& args = block.args;
        const Feed& feed = args.feeds[side];
        const bool k_major = side == 0 ? args.gemm.a.k_major : args.gemm.b.k_major;
        const i32 row = side == 0 ? tile.row : tile.column;
        const auto k = static_cast<i32>(tile.steps.begin * tile_k);
        const u32 kind = row == feed.edge_row ? 1 : 0;
        const u32 turn = side == 0 ? block.seat.n : block.seat.m;
        map_ = &args.input_maps[side][kind];
        boxes_ = row > feed.edge_row ? Boxes{} : feed.boxes[kind];
        corner_ = {k_major ? k : row, k_major ? row : k, static_cast<i32>(tile.batch * feed.batch_step)};
        inner_step_ = k_major ? tile_k : 0;
        offset_ = side == 0 ? args.a.offset : args.b.offset;
        until_turn_ = boxes_.count == 0 ? ~0U : turn;
        turn_period_ = feed.sharers;
        ranks_ = feed.sharer_ranks << (block.rank - (side == 0 ? turn * args.cluster_m : turn));
        policy_ = ptx::cache_policy(feed.read_once);
        if constexpr (gated) {
            up_rows_ = side == 0 ? static_cast<i32>(args.gemm.m) : 0;
        }
        if constexpr (math == Math::weights) { // A's map counts bytes.
            inner_step_ = side == 0 ? tile_k / 8 * bits_of(args.gemm.a.type) : tile_k;
            corner_.inner = static_cast<i32>(tile.steps.begin) * inner_step_;
            box_step_ = side == 0 ? line_bytes : line_bytes / element_bytes;
            box_pitch_ = (side == 0 ? a_rows : tile_n) * line_bytes;
        }
        if (math == Math::b16 && block.cuts(Grouping::depth)) {
            depth_end_ = static_cast<i32>(tile.depth.end);
            enter_depth(static_cast<i32>(tile.depth.begin));
        }
    }

    [[nodiscard]] TESSELT_FN bool multicasts() const { return turn_period_ > 1; }

    /// Only a thread that `drives` issues anything.
    template <bool multicast> TESSELT_FN void load(u32 stage, u32 barrier, bool drives) {
        step(
            drives, [&] { ptx::arrive_expecting(barrier, boxes_.bytes); },
            [&](ptx::Corner corner, u32 offset) {
                if constexpr (multicast) {
                    ptx::multicast_box(stage + offset, map_, corner, barrier, policy_, static_cast<u16>(ranks_));
                } else {
                    ptx::load_box(stage + offset, map_, corner, barrier, policy_);
                }
            });
    }

    TESSELT_FN void prefetch_map(bool drives) const {
        if (drives && boxes_.count > 0) {
            ptx::prefetch_map(map_);
        }
    }

    TESSELT_FN void prefetch(bool drives) {
        step(drives, [] {}, [&](ptx::Corner corner, u32) { ptx::prefetch_box(map_, corner); });
    }

private:
    /// Calls `begin` and then, if it is this block's turn, `visit` with each box's corner and its offset in the stage.
    template <class Begin, class Visitor> TESSELT_FN void step(bool drives, Begin&& begin, Visitor&& visit) {
        if (drives) {
            begin();
            if (until_turn_ == 0) {
                visit_boxes(corner_, offset_, visit);
                if (gated && up_rows_ > 0) {
                    const i32 along_lines = inner_step_ == 0 ? up_rows_ : 0;
                    visit_boxes({corner_.inner + along_lines, corner_.outer + up_rows_ - along_lines, corner_.batch},
                                offset_ + tile_m * line_bytes, visit);
                }
            }
        }
        until_turn_ = (until_turn_ == 0 ? turn_period_ : until_turn_) - 1;
        corner_.inner += inner_step_;
        if (depth_end_ >= 0) {
            enter_depth(corner_.batch + tile_k);
        } else if constexpr (math != Math::weights) {
            corner_.outer += tile_k - inner_step_;
        }
    }

    template <class Visitor> TESSELT_FN void visit_boxes(ptx::Corner first, u32 offset, Visitor&& visit) const {
        visit(first, offset);
        TESSELT_ROLLED
        for (u32 box = 1; box < boxes_.count; ++box) {
            visit({first.inner + static_cast<i32>(box * box_step_), first.outer, first.batch},
                  offset + box * box_pitch_);
        }
    }

    /// For groups of k, the map's last coordinate is where a step begins, and the middle one counts on from there. A
    /// step that would pass the group's end starts that count below 0, where TMA gives zeros in place of the excess.
    TESSELT_FN void enter_depth(i32 k) {
        corner_.batch = k;
        corner_.outer = lesser(depth_end_ - k - tile_k, 0);
    }

    const TensorMap* map_;
    Boxes boxes_;
    ptx::Corner corner_;
    i32 inner_step_;
    u32 offset_;
    u32 until_turn_;
    u32 turn_period_;
    u32 ranks_;
    u64 policy_;
    u32 box_step_ = tile_k;
    u32 box_pitch_ = tile_k * line_bytes;
    i32 up_rows_ = 0;    ///< From the gate's rows to those that go with them.
    i32 depth_end_ = -1; ///< Of a group of k.
};

/// The two warps that have a side elect a thread to drive TMA. Any others only gather.
TESSELT_FN bool drives_tma(u32 side) { return (!converts || side < 2) && ptx::elect_one(); }

template <bool multicast>
TESSELT_FN void load_tile(const Block& block, u32 side, const Tile& tile, Feeder feeder, Cursor& at) {
    const Arguments& args = block.args;
    const Gemm& gemm = args.gemm;
    const bool gathers = converts && (args.a.gathered || args.b.gathered);
    const char* a_origin = gathers ? gemm.a.origin(tile.batch) : nullptr;
    const char* b_origin = gathers ? gemm.b.origin(tile.batch) : nullptr;
    TESSELT_ROLLED
    for (u32 step = tile.steps.begin; step < tile.steps.end; ++step, at.advance(args.stages)) {
        const u32 stage = block.stage(at);
        ptx::wait(block.empty(at.stage), at.phase ^ 1);
        if constexpr (math == Math::weights) { // B has more boxes, and would fall behind the later steps of A.
            ptx::sync_threads(loader_barrier, 64);
        }
        if (converts && feeder.multicasts()) {
            feeder.load<true>(stage, block.landed(at.stage), drives_tma(side));
        } else {
            feeder.load<multicast>(stage, block.landed(at.stage), drives_tma(side));
        }
        if (gathers) {
            if (args.a.gathered) {
                gather<tile_m>(gemm, gemm.a, args.a, a_origin, static_cast<i32>(gemm.m), tile.row, step * tile_k,
                               stage);
            }
            if (args.b.gathered) {
                gather<tile_n>(gemm, gemm.b, args.b, b_origin, static_cast<i32>(gemm.n), tile.column, step * tile_k,
                               stage);
            }
            ptx::arrive_after_copies(block.landed(at.stage));
        }
    }
}

/// See `Config::matrix_steps`. B's warp has nothing to load, but keeps its place in the ring.
TESSELT_FN void load_matrix(const Block& block, u32 side, const Tile& tile, Cursor& at) {
    TESSELT_UNROLL
    for (int first = 0; first < tile_m / wgmma_rows; first += matrix_blocks, at.advance(block.args.stages)) {
        const int count = side == 0 ? lesser(matrix_blocks, tile_m / wgmma_rows - first) : 0;
        ptx::wait(block.empty(at.stage), at.phase ^ 1);
        if (ptx::elect_one()) {
            ptx::arrive_expecting(block.full(at.stage), count * matrix_block_bytes);
            TESSELT_ROLLED
            for (int i = 0; i < count; ++i) {
                ptx::load_box(
                    block.stage(at) + i * matrix_block_bytes, &block.args.matrix_map,
                    {tile.row + (first + i) * wgmma_rows, tile.column, static_cast<i32>(block.result_batch(tile))},
                    block.full(at.stage), ptx::cache_policy(true));
            }
        }
    }
}

TESSELT_FN void run_loader(const Block& block, u32 side) {
    const Arguments& args = block.args;
    Cursor at;
    bool waited = false;
    block.for_each_tile([&](const Tile& tile, bool) {
        const Feeder feeder(block, side % 2, tile);
        if (!waited) {
            feeder.prefetch_map(drives_tma(side));
            // The previous kernel may still be writing the operands. That is harmless: L2 is where it writes them.
            Feeder ahead = feeder;
            const bool first = (side == 0 ? tile.column : tile.row) < args.feeds[side % 2].prefetch_end;
            TESSELT_ROLLED
            for (u32 left = lesser(tile.steps.end - tile.steps.begin, first ? args.prefetch_steps : 0); left > 0;
                 --left) {
                ahead.prefetch(drives_tma(side));
            }
            ptx::wait_for_cluster();
            wait_for_previous_kernel();
            waited = true;
        }
        if (!converts && feeder.multicasts()) {
            load_tile<true>(block, side, tile, feeder, at);
        } else {
            load_tile<false>(block, side, tile, feeder, at);
        }
        if (block.reads_matrix()) {
            load_matrix(block, side, tile, at);
        }
    });
    if (grouped && !waited) {
        ptx::wait_for_cluster();
    }
    // Not sooner: the next kernel's prefetches should fill the gap between the two, not compete with these loads.
    allow_next_kernel();
    if constexpr (converts) {
        ptx::wait_for_copies();
    }
    // Peers signal this block's barriers, so it must outlive their last step.
    TESSELT_ROLLED
    for (u32 i = 0; block.peers() > 1 && i < args.stages; ++i, at.advance(args.stages)) {
        ptx::wait(block.empty(at.stage), at.phase ^ 1);
    }
}

} // namespace tesselt::hopper
