// The Hopper kernels that are built, and the ways in which each is launched.
#pragma once

#include "kernels/hopper/config.hpp"

#include <span>
#include <string>
#include <vector>

namespace tesselt::gpu {

/// A kernel's launch settings. With the kernel's config they make a solution.
struct HopperLaunch {
    int cluster_m = 1; ///< Blocks side by side along m, which share their loads of B.
    int cluster_n = 1;
    int cluster_k = 1;    ///< Blocks of the cluster that split K.
    bool spreads = false; ///< K is also split through the workspace, into as many parts as fill the GPU.
    int resident = 1;     ///< Blocks that share an SM's shared memory.
    bool repacks =
        false; ///< Math::f32: unaligned inputs go through the workspace, although its converter could take them.

    [[nodiscard]] int cluster_size() const { return cluster_m * cluster_n * cluster_k; }
    [[nodiscard]] bool splits_k() const { return spreads || cluster_k > 1; }
};

/// The shared memory in which a block receives sums from the others that split K with it.
inline int inbox_bytes(const hopper::Config& config, const HopperLaunch& launch) {
    return launch.cluster_k > 1 ? round_up(config.chunks(), launch.cluster_k) * config.groups * config.chunk_bytes()
                                : 0;
}

std::span<const hopper::Config> hopper_configs();

/// The widths that the catalogue skips. `tesselt tune --compile` builds those that a workload calls for.
std::span<const hopper::Config> further_hopper_configs();

std::vector<HopperLaunch> hopper_launches(const hopper::Config& config);

/// Such as "hopper_b16_128x256x64". "_pp" follows if two teams take turns, "_cv" if it converts its operands, "_gate"
/// if it is gated, "_g" if all that sets it apart is that it takes groups, "_t" if it is turned, and "_w2" for a relay.
std::string kernel_name(const hopper::Config& config);

/// The kernel's name, then any of "_c2x1" (cluster), "_k4" (K split in the cluster), "_sk" (spread), "_rp" (repacks)
/// and "_r2" (resident).
std::string solution_name(const std::string& kernel, const HopperLaunch& launch);

} // namespace tesselt::gpu
