// The Hopper kernel. A block stays resident and takes every `clusters`-th tile, and its warps have fixed roles:
//
//     loader  ->  [converter]  ->  multipliers, each of which also finishes its own sums
//
// They pass a ring of stages round through mbarriers. No block ever waits for one outside its own cluster.
#pragma once

#include "kernels/hopper/converter.hpp"
#include "kernels/hopper/finisher.hpp"
#include "kernels/hopper/loader.hpp"
#include "kernels/hopper/multiplier.hpp"
#include "kernels/hopper/scale_loader.hpp"

namespace tesselt::hopper {

inline constexpr int block_threads = config.threads();
inline constexpr int most_resident_blocks = config.most_resident_blocks();

inline constexpr bool trades_registers = multipliers > 1;
inline constexpr int multiplier_registers = config.multiplier_registers();
inline constexpr int converter_registers = math == Math::b16 ? 56 : 64; // It never transposes 16-bit operands.
inline constexpr int loader_registers =
    converts ? 112 - converter_registers : config.register_pool() - multipliers * multiplier_registers;

/// Called by one thread. Initialising a few barriers too many is cheaper than a loop that takes them singly.
TESSELT_FN void init_barriers(u32 first, u32 stages, u32 arrivals) {
    static_assert(most_stages % 4 == 0);
    TESSELT_ROLLED
    for (u32 stage = 0; stage < stages; stage += 4) {
        for_each_element<4>([&](int i) { ptx::init_barrier(first + 8 * (stage + i), arrivals); });
    }
}

/// A thread of each of the first four warps takes one job. Every role then gets as far as it can before it waits for
/// them, because a block that starts late finds the queues to L2 full and never catches up.
TESSELT_FN void set_up(const Block& block, u32 warp) {
    const Arguments& args = block.args;
    if (warp < (converts ? 3 : 2)) {
        // The barriers `full`, `empty` and `landed` lie in that order.
        const u32 copiers = config.has_scales() ? (args.scale_feeds[1].bytes > 0 ? 64 : 32)
                            : converts && (args.a.gathered || args.b.gathered) ? group_threads
                                                                               : 0;
        const u32 landings = 2 + copiers;
        const u32 arrivals = warp == 1 ? 4 * groups * block.peers() : converts && warp == 0 ? group_threads : landings;
        if (ptx::elect_one()) {
            init_barriers(block.full(warp * most_stages), args.stages, arrivals);
        }
    } else if (warp == 3 && ptx::elect_one()) {
        if (args.cluster_k > 1) {
            Exchange::prepare(block);
        }
        if (args.d_exit == Exit::tensor_map) {
            ptx::prefetch_map(&args.d_map);
        }
    }
    ptx::publish_barriers();
    ptx::sync_warp();
    ptx::arrive_in_cluster();
}

template <class T> TESSELT_FN void run_multiplier(const Block& block) {
    const u32 warpgroup = ptx::uniform(ptx::opaque(thread_index()) / group_threads);
    Multiplier multiplier(block, warpgroup);
    if (block.args.reads_early) {
        wait_for_previous_kernel();
    }
    Finisher<T> finisher(block, warpgroup);
    const u32 team = teams > 1 ? warpgroup / groups : 0;
    const bool finishes = relay == 1 || warpgroup == 0;
    bool first = team == 0;
    // Out here, what the epilogue leaves in them flows into the next wgmma, and so stays in the same registers.
    Sums sums;
    block.for_each_tile(
        [&](const Tile& tile, bool follows) __attribute__((always_inline)) {
            const u32 steps = tile.steps.end - tile.steps.begin;
            if (finishes) {
                finisher.prepare(tile);
            }
            if (teams > 1 && !first) {
                multiplier.wait_for_turn(steps);
            }
            wait_for_previous_kernel();
            multiplier.run(sums, steps, follows);
            if constexpr (relay > 1) {
                end_relay(block, warpgroup, sums, first, follows);
            }
            if (finishes) {
                finisher.finish(tile, sums, multiplier, follows);
            }
            first = false;
        },
        team, teams);
    finisher.close();
}

TESSELT_FN void run(const Arguments& args) {
    const Block block(args);
    const u32 warp = ptx::uniform(thread_index() / 32);
    const u32 warpgroup = warp / 4;

    set_up(block, warp);
    if (grouped && args.gemm.grouping != Grouping::none) {
        wait_for_previous_kernel();
        if (block.cuts(Grouping::columns)) {
            block.routing().build(block_threads);
        }
    }
    if (warpgroup < multipliers) {
        ptx::wait_for_cluster(); // First, because claiming registers spins, which slows any other block on the SM.
        if constexpr (trades_registers) {
            ptx::claim_registers<multiplier_registers>();
        }
        if (math == Math::i8 && args.gemm.epilogue_type == Type::f32) {
            run_multiplier<float>(block);
        } else {
            run_multiplier<Sum>(block);
        }
    } else if (!converts || warpgroup == multipliers) {
        if constexpr (trades_registers) {
            ptx::release_registers<loader_registers>();
        }
        const u32 side = warp % 4;
        if (side < 2 || (converts && (args.a.gathered || args.b.gathered))) {
            run_loader(block, side);
        } else if (config.has_scales() && args.scale_feeds[side - 2].bytes > 0) {
            side == 2 ? run_scale_loader<0>(block) : run_scale_loader<1>(block);
        } else {
            ptx::wait_for_cluster();
        }
    } else {
        if constexpr (trades_registers) {
            ptx::release_registers<converter_registers>();
        }
        run_converter(block);
    }
}

} // namespace tesselt::hopper
