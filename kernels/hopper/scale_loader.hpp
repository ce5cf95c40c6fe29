// The role that brings block scales, or zero points, into each stage. They may have any strides, so a warp copies them
// word by word.
#pragma once

#include "kernels/hopper/promotion.hpp"

namespace tesselt::hopper {

/// A lane's words of `Arguments::scale_feeds[which]`, for one tile. Rows past the edge repeat the last.
template <int which> class ScaleWords {
public:
    TESSELT_FN ScaleWords(const Arguments& args, const Tile& tile)
        : args_(args), feed_(args.scale_feeds[which]), origin_(feed_.data + tile.batch * feed_.batch_bytes) {
        const auto edge = static_cast<u32>(of_b ? args.gemm.n : args.gemm.m);
        for_each_element<count>([&](int i) {
            const u32 word = lane_index() + 32 * i;
            const u32 row = of_b ? scale_column(word) : word << feed_.word_shift;
            const bool up = gated && !of_b && row >= tile_m;
            const u32 own =
                lesser((of_b ? tile.column : tile.row) + row - (up ? tile_m : 0), edge - (1U << feed_.word_shift));
            offsets_[i] = ((own + (up ? edge : 0)) >> feed_.row_shift) * feed_.row_bytes;
        });
    }

    /// Calls `visit(wanted, offset in the stage, address, whether k is inside)` for each word of a step.
    template <class Visitor> TESSELT_FN void for_each(u32 step, Visitor&& visit) const {
        const auto end = static_cast<u32>(args_.gemm.k);
        u32 offset = feed_.offset + 4 * lane_index();
        u32 k = step * tile_k;
        TESSELT_ROLLED
        do {
            const char* line = origin_ + (lesser(k, end - 1) >> feed_.k_shift) * feed_.k_bytes;
            for_each_element<count>([&](int i) {
                visit(4 * lane_index() + 128 * i < feed_.line_pitch, offset + 128 * i, line + offsets_[i], k < end);
            });
            offset += feed_.line_pitch;
            k += feed_.line_k;
        } while (math == Math::weights && k % tile_k != 0);
    }

private:
    static constexpr bool of_b = math == Math::f8_scaled && which == 1;
    static constexpr int count =
        of_b && turned ? 1 : ceil_div((of_b ? tile_n : a_rows) >> (math == Math::weights ? which + 1 : 0), 32);

    const Arguments& args_;
    const ScaleFeed& feed_;
    const char* origin_;
    u32 offsets_[count];
};

template <int which> TESSELT_FN void run_scale_loader(const Block& block) {
    const Arguments& args = block.args;
    const ScaleFeed& feed = args.scale_feeds[which];
    Cursor at;
    bool waited = false;
    block.for_each_tile([&](const Tile& tile, bool) {
        const ScaleWords<which> words(args, tile);
        if (!waited) { // They are few, so it pays to fetch as many as the stages will ask for at once.
            const u32 ahead = feed.data != nullptr && args.prefetch_steps > 0 ? args.stages : 0;
            TESSELT_ROLLED
            for (u32 step = tile.steps.begin; step < lesser(tile.steps.end, tile.steps.begin + ahead); ++step) {
                words.for_each(step, [](bool, u32, const char* address, bool) { ptx::prefetch_line(address); });
            }
            ptx::wait_for_cluster();
            wait_for_previous_kernel();
            waited = true;
        }
        TESSELT_ROLLED
        for (u32 step = tile.steps.begin; step < tile.steps.end; ++step, at.advance(args.stages)) {
            const u32 stage = block.stage(at);
            ptx::wait(block.empty(at.stage), at.phase ^ 1);
            if (feed.data != nullptr) {
                words.for_each(step, [&](bool wanted, u32 offset, const char* address, bool inside) {
                    ptx::copy_word_if(wanted, stage + offset, address, inside ? 4 : 0);
                });
                ptx::arrive_after_copies(block.full(at.stage));
            } else {
                const u32 fill[] = {feed.otherwise, feed.otherwise, feed.otherwise, feed.otherwise};
                TESSELT_ROLLED
                for (u32 offset = 16 * lane_index(); offset < feed.bytes; offset += 16 * 32) {
                    ptx::store_4_words(stage + feed.offset + offset, fill);
                }
                ptx::arrive(block.full(at.stage));
            }
        }
    });
    if (!waited) {
        ptx::wait_for_cluster();
    }
    ptx::wait_for_copies();
}

} // namespace tesselt::hopper
