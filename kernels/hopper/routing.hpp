// Groups of columns, whose sizes only the device knows. A block first lists them in shared memory, and its warps then
// find each unit of work in that list.
#pragma once

#include "kernels/common/device.hpp"
#include "kernels/common/groups.hpp"
#include "kernels/hopper/arguments.hpp"
#include "kernels/ptx/hopper_memory.hpp"
#include "kernels/ptx/hopper_sync.hpp"

namespace tesselt::hopper {

/// A cluster's tile within a group.
struct Route {
    u32 group;
    Range columns; ///< Of the whole group.
    u32 tile_m;
    u32 tile_n;
};

class Routing {
public:
    /// `width` is the columns of a cluster's tile.
    TESSELT_FN Routing(const Arguments& args, u32 shared, u32 width)
        : args_(args), list_(shared + args.routing_offset), groups_(static_cast<u32>(args.gemm.batch)), width_(width) {}

    /// Called by the whole block.
    TESSELT_FN void build(u32 threads) const {
        TESSELT_ROLLED
        for (u32 group = thread_index(); group < groups_; group += threads) {
            const Range columns = group_range(args_.gemm, group);
            const u32 tiles = ceil_div(columns.end - columns.begin, width_);
            const u32 words[] = {tiles, tiles, columns.begin, columns.end};
            ptx::store_4_words(entry(group), words);
        }
        sync_block();
        if (thread_index() < 32) {
            accumulate();
        }
        sync_block();
    }

    [[nodiscard]] TESSELT_FN u32 units() const { return ptx::uniform(tiles_to(groups_ - 1)) * args_.schedule.tiles_m; }

    /// Called by a whole warp. Within a group, tiles go down bands along n, so that its weights are read once a band.
    template <u32 band> [[nodiscard]] TESSELT_FN Route find(u32 unit) const {
        const u32 across = args_.schedule.tiles.divide(unit);
        u32 group = 0;
        TESSELT_ROLLED
        for (u32 first = 0; first == group; first += 32) { // The last group ends past every unit.
            group += ptx::count_lanes(tiles_to(lesser(first + thread_index() % 32, groups_ - 1)) <= across);
        }
        u32 words[4];
        ptx::load_words<4>(entry(group), words);
        const u32 before = words[0] - words[1];
        const u32 band_start = (across - before) / band * band;
        const u32 in_band = unit - (before + band_start) * args_.schedule.tiles_m;
        const u32 band_width = lesser(words[1] - band_start, band);
        return {ptx::uniform(group),
                {ptx::uniform(words[2]), ptx::uniform(words[3])},
                ptx::uniform(in_band / band_width),
                ptx::uniform(band_start + in_band % band_width)};
    }

private:
    /// Four words: the tiles along n up to the group's end, its own tiles, and its range of columns.
    [[nodiscard]] TESSELT_FN u32 entry(u32 group) const { return list_ + route_bytes * group; }

    [[nodiscard]] TESSELT_FN u32 tiles_to(u32 group) const {
        u32 tiles;
        ptx::load_words<1>(entry(group), &tiles);
        return tiles;
    }

    TESSELT_FN void accumulate() const {
        u32 total = 0;
        TESSELT_ROLLED
        for (u32 first = 0; first < groups_; first += 32) {
            const u32 group = first + thread_index();
            const u32 tiles = total + ptx::sum_up_to_lane(group < groups_ ? tiles_to(group) : 0);
            if (group < groups_) {
                ptx::store_word(entry(group), tiles);
            }
            total = ptx::of_lane(tiles, 31);
        }
    }

    const Arguments& args_;
    u32 list_;
    u32 groups_;
    u32 width_;
};

} // namespace tesselt::hopper
