// The role that brings block scales, or zero points, into each stage. They may have any strides, so a warp copies them
// word by word.
#pragma once

#include "kernels/hopper/block.hpp"

namespace tesselt::hopper {

/// Calls `visit(offset in the stage, address, valid)` for this lane's words of one step.
template <class Visitor>
TESSELT_FN void for_each_scale(const Block& block, const ScaleFeed& feed, const Tile& tile, u32 step, Visitor&& visit) {
    const u32 rows = feed.of_b ? tile_n : tile_m;
    const u32 first = feed.of_b ? tile.column : tile.row;
    TESSELT_ROLLED
    for (u32 row = lane_index() << feed.word_shift; row < (feed.of_b ? tile_n : a_rows); row += 32 << feed.word_shift) {
        const bool up = gated && row >= rows;
        const u32 own = first + row - (up ? rows : 0);
        const u32 index = (own + (up ? static_cast<u32>(block.args.gemm.m) : 0)) >> feed.row_shift;
        const char* origin = feed.data + tile.batch * feed.batch_bytes + index * feed.row_bytes;
        u32 offset = feed.offset + (row >> feed.word_shift) * 4;
        u32 k = step * tile_k;
        TESSELT_ROLLED
        do {
            visit(offset, origin + (k >> feed.k_shift) * feed.k_bytes, own < feed.rows && k < block.args.gemm.k);
            offset += feed.line_pitch;
            k += feed.line_k;
        } while (math == Math::weights && k % tile_k != 0);
    }
}

TESSELT_FN void run_scale_loader(const Block& block, u32 which) {
    const Arguments& args = block.args;
    const ScaleFeed& feed = args.scale_feeds[which];
    if (feed.data != nullptr && args.prefetch_steps > 0) {
        const Tile tile = block.tile(ptx::cluster_index());
        TESSELT_ROLLED
        for (u32 step = tile.steps.begin; step < lesser(tile.steps.end, tile.steps.begin + args.prefetch_steps);
             ++step) {
            for_each_scale(block, feed, tile, step, [](u32, const char* address, bool valid) {
                if (valid) {
                    ptx::prefetch_line(address);
                }
            });
        }
    }
    ptx::wait_for_cluster();
    wait_for_previous_kernel();
    Cursor at;
    block.for_each_tile([&](const Tile& tile, bool) {
        TESSELT_ROLLED
        for (u32 step = tile.steps.begin; step < tile.steps.end; ++step, at.advance(args.stages)) {
            const u32 stage = block.stage(at);
            ptx::wait(block.empty(at.stage), at.phase ^ 1);
            if (feed.data != nullptr) {
                for_each_scale(block, feed, tile, step, [&](u32 offset, const char* address, bool valid) {
                    ptx::copy_word(stage + offset, valid ? address : feed.data, valid);
                });
                ptx::arrive_after_copies(block.full(at.stage));
            } else {
                TESSELT_ROLLED
                for (u32 offset = 4 * lane_index(); offset < feed.bytes; offset += 128) {
                    ptx::store_word(stage + feed.offset + offset, feed.otherwise);
                }
                ptx::arrive(block.full(at.stage));
            }
        }
    });
    ptx::wait_for_copies();
}

} // namespace tesselt::hopper
