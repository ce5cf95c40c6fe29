// How a Hopper solution lays one problem out: on the grid, and in a block's shared memory.
#pragma once

#include "core/normal_form.hpp"
#include "gpu/driver.hpp"
#include "gpu/hopper/scope.hpp"
#include "kernels/hopper/arguments.hpp"

namespace tesselt::gpu {

/// Whether a matrix of D's shape consists of whole, aligned 16-byte pieces, as TMA needs.
inline bool is_mappable(const Gemm& gemm, const View& view) {
    return !view.indirect && (gemm.m | (gemm.n > 1 ? view.col : 0) | view.stride) * size_of(view.type) % 16 == 0 &&
           reinterpret_cast<u64>(view.data) % 16 == 0;
}

/// Whether the unrolled epilogue covers the problem while beta is 0.
bool finishes_in_place(const hopper::Config& config, const Gemm& gemm);

/// Whether it then also adds C.
bool adds_in_place(const hopper::Config& config, const Gemm& gemm);

/// The quickest `hopper::Recipe` that covers the epilogue. Until pointers are bound, beta counts as 0.
u8 choose_recipe(const hopper::Config& config, const Gemm& gemm);

/// Whether a result of this type goes through shared memory.
inline bool is_staged(const hopper::Config& config, Type type) {
    return config.stages_results() && (type == Type::f16 || type == Type::bf16);
}

/// Whether D leaves by `Exit::bytes`, if its pointer is aligned.
inline bool stages_bytes(const hopper::Config& config, const Gemm& gemm) {
    View d = gemm.d;
    d.data = nullptr;
    return config.stages_results() && !config.turned && size_of(d.type) == 1 && is_mappable(gemm, d);
}

/// A caller that leaves SMs to others gets no larger cluster. While another kernel holds half of the SMs, an H100 does
/// not start a cluster of 6 until that kernel ends.
inline int largest_cluster(const Gemm& gemm, const Hardware& hardware) {
    return gemm.unit_limit < hardware.units ? 4 : hopper::most_cluster_size;
}

inline u32 resident_clusters(const HopperLaunch& launch, const Gemm& gemm, const Hardware& hardware) {
    const int size = launch.cluster_size();
    return lesser(hardware.resident_clusters[size], gemm.unit_limit / size) * launch.resident;
}

/// The tiles of whole clusters, and how they are dealt out.
struct HopperGrid {
    u32 tiles_m = 0;
    u32 tiles_n = 0;
    u32 steps = 0;      ///< Along all of K.
    u32 splits = 1;     ///< Through the workspace.
    u32 units = 0;      ///< Tiles of all batches and splits.
    u32 waves = 0;      ///< Of as many clusters as are resident together.
    u32 clusters = 0;   ///< Launched.
    u32 unit_steps = 0; ///< The most that a block takes for one unit.
};

inline Gemm transposed(Gemm gemm) {
    transpose(gemm);
    return gemm;
}

/// Of a group of columns that is not empty, or of D.
inline i64 typical_columns(const Gemm& gemm) {
    return gemm.grouping == Grouping::columns ? ceil_div(gemm.n, gemm.batch) : gemm.n;
}

inline bool has_short_blocks(const Gemm& gemm) {
    return gemm.a_blocks.present() && i64{1} << gemm.a_blocks.k_shift < hopper::long_block_k;
}

/// The places in a stage of the two `hopper::ScaleFeed`s, which begin at `offset`.
void place_scales(const hopper::Config& config, const Gemm& gemm, u32 offset, hopper::ScaleFeed (&feeds)[2]);

using HopperMemory = hopper::Memory;

HopperMemory lay_out_memory(const hopper::Config& config, const HopperLaunch& launch, const Gemm& gemm,
                            const HopperGrid& grid, const Hardware& hardware);

} // namespace tesselt::gpu
