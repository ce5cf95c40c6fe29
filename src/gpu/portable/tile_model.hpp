// How long the tile kernel takes. Its constants are fitted to an H100; other GPUs scale them by their specifications.
#pragma once

#include "gpu/driver.hpp"
#include "kernels/common/gemm.hpp"
#include "kernels/portable/config.hpp"

namespace tesselt::portable {

class TileModel {
public:
    TileModel(const gpu::Hardware& hardware, const TileConfig& config);

    /// What a block needs if it takes this many steps.
    [[nodiscard]] u32 shared_bytes(i64 steps) const;
    /// How many such blocks a unit holds.
    [[nodiscard]] int resident(i64 steps) const { return resident_with(shared_bytes(steps)); }
    [[nodiscard]] int resident_with(u32 shared_bytes) const;

    /// For a launch in which each tile has `parts` blocks of `steps` steps.
    [[nodiscard]] double us(const Gemm& gemm, i64 tiles_m, i64 tiles_n, i64 parts, i64 steps) const;

private:
    [[nodiscard]] double load_clocks(const Gemm& gemm) const;
    /// The part of a block's time that a unit loses, if it gets `share` blocks.
    [[nodiscard]] double idle_share(double share) const;
    [[nodiscard]] double memory_us(const Gemm& gemm, i64 parts) const;

    const gpu::Hardware& hardware_;
    TileConfig config_;
    u32 stage_bytes_;
    u32 slab_bytes_;
    u32 work_bytes_;
    int element_bytes_;
    int sum_bytes_;
    double finish_clocks_;   ///< Of a tile, before its stores.
    double multiply_clocks_; ///< Of one step, on a unit that does nothing else.
};

} // namespace tesselt::portable
