#pragma once

#include "core/backend.hpp"
#include "gpu/hopper/cost_model.hpp"
#include "gpu/hopper/floats.hpp"

#include <array>
#include <vector>

namespace tesselt::gpu {

/// Finds the few solutions that are worth a call of the cost model. There are hundreds to a class of inputs, and a
/// microsecond for all of them, so it judges eight at a time by a rough version of that model.
class HopperSieve {
public:
    static constexpr int lanes = float_lanes;

    /// Eight solutions.
    struct alignas(sizeof(Floats)) Group {
        Floats per_row; ///< The reciprocals of a cluster's tile.
        Floats per_column;

        Floats cluster_k;
        Floats spreads;  ///< 1 or 0.
        Floats clusters; ///< That are resident together, at one block to an SM.
        Floats resident;
        Floats step_us;
        Floats between_us; ///< Two tiles.
        Floats once_us;
        float narrowest; ///< Of their tiles.
        float largest_area;
        float most_outputs; ///< For each SM, in a problem that one of them could win.
    };

    void add(u32 id, const hopper::Config& config, const HopperLaunch& launch, const Hardware& hardware);

    /// Adds up to `count` of them. `workspace_bytes` is what is left for splitting K.
    void propose(const Gemm& gemm, std::size_t workspace_bytes, const Hardware& hardware, int count,
                 Shortlist& shortlist) const;

private:
    std::vector<Group> groups_;
    std::vector<u32> ids_;
    std::array<std::size_t, 2> next_positions_{};
    int tile_k_ = 1;
};

} // namespace tesselt::gpu
