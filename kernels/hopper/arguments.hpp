// The one argument of every Hopper kernel. Offsets count bytes of the block's shared memory.
#pragma once

#include "kernels/common/gemm.hpp"
#include "kernels/common/schedule.hpp"
#include "kernels/hopper/config.hpp"

namespace tesselt::hopper {

inline constexpr int most_stages = 24;
/// Shared memory begins with the barriers. The stages follow, on the period of their swizzle.
inline constexpr u32 stages_offset = 1024;

/// One chunk of 16-bit results on its way out.
inline constexpr int slot_bytes = wgmma_rows * most_chunk_columns * 2;

/// The epilogue's vectors, in the order of `Operand`.
inline constexpr int vector_count = 4;

TESSELT_FN const View& epilogue_vector(const Gemm& gemm, int which) {
    return which == 0 ? gemm.alpha_vector : which == 1 ? gemm.scale_a : which == 2 ? gemm.scale_b : gemm.bias;
}

TESSELT_FN bool reads_vector(const Gemm& gemm, int which) {
    return which == 3 ? gemm.bias_use == Bias::add : epilogue_vector(gemm, which).present();
}

/// The types that the hardware converts. The rest would double the size of every kernel.
TESSELT_FN constexpr bool epilogue_takes(Type type) {
    return size_of(type) <= 4 && type != Type::e4m3_fnuz && type != Type::e5m2_fnuz;
}

struct alignas(64) TensorMap {
    u8 bytes[128];
};

/// One input's share of a stage. K-major, it is one slab with a line for each row. Otherwise it is a slab for each
/// line's worth of rows, with a line for each k.
struct OperandStage {
    u32 offset;
    u32 slabs;
    u32 lines;        ///< In a slab.
    u32 spill_offset; ///< If gathered: 16 bytes for each line, for the end of one that began off a boundary.
    bool gathered;    ///< Loaded by threads, because TMA needs 16-byte alignment.
    i64 span;         ///< If gathered: the bytes from the input's start to its end, or those of one matrix of an array.
};

/// What TMA brings to a stage for one tile.
struct Boxes {
    u32 count;
    u32 bytes;
};

/// How TMA loads one input. It is slow to fill a box with zeros, so the tile at the edge has smaller or fewer boxes
/// and tiles beyond it have none. What their stages hold instead reaches only sums that are never stored.
struct Feed {
    Boxes boxes[2]; ///< For a whole tile, and for the one at the edge.
    i32 edge_row;
    u32 batch_step;   ///< 1, or 0 if all batches share a matrix.
    u32 sharers;      ///< The blocks that take turns to load it for all of them.
    u32 sharer_ranks; ///< A mask of those that share with rank 0.
    bool read_once;
    i32 prefetch_end; ///< Of the rows of the other input. Only tiles before it prefetch this one, so none does it
                      ///< twice.
};

/// How block scales or zero points reach a stage. There they form a line for each `line_k`, with a value for each of
/// the tile's rows.
struct ScaleFeed {
    const char* data; ///< Null if the problem has none. The stage is then filled with the word `otherwise`.
    i64 batch_bytes;
    u32 row_bytes;
    u32 k_bytes;
    u32 otherwise;
    u32 offset;
    u32 bytes; ///< 0 if the main loop reads none.
    u32 line_pitch;
    u32 line_k;
    u8 word_shift; ///< The base-2 logarithms of the rows in a word, and of a block's sides.
    u8 row_shift;
    u8 k_shift;
    bool rows_alike; ///< Whether each 16 rows of a tile share a scale.
};

/// What a block's list of groups holds for each, and the most that it has room for.
inline constexpr u32 route_bytes = 16;
inline constexpr int most_routed_groups = 1024;

inline constexpr int most_cluster_size = 8;

/// A block's place in its cluster.
struct alignas(4) Seat {
    u8 m;
    u8 n;
    u8 k;
    u8 first_peer; ///< The lowest rank with this k.
};

/// How an m x n result leaves the registers.
enum class Exit : u8 {
    direct,
    staged,     ///< Through shared memory, from which a warp stores consecutive elements.
    tensor_map, ///< Through shared memory and TMA.
    bytes,      ///< Of an aligned 8-bit D: through shared memory, from which threads store 16 bytes each.
};

/// Steps of the epilogue that a recipe may leave out. All take alpha, scalar scales of A and B, and a bias.
enum Step : u8 { vector_scales = 1, addend = 2, activation = 4, aux_output = 8, gradients = 16, all_steps = 255 };

/// A copy of the epilogue compiled for fewer cases. A switch costs a warp some 30 cycles for each chunk, so the copy
/// that has them all takes three times as long as these.
struct Recipe {
    int width; ///< The bytes of a floating-point type, or of i32, that all its matrices have. 0 for any types.
    u8 steps;

    [[nodiscard]] TESSELT_FN constexpr bool built_for(const Config& config) const {
        const bool wide_inputs = config.math == Math::tf32 || config.math == Math::f32;
        if (config.gated) {
            return width == 0 || (width == 2 && (steps & activation) != 0 && !config.stages_results());
        }
        if (width != 2) {
            return width == 0 || steps == 0 || wide_inputs;
        }
        if ((steps & vector_scales) != 0) {
            return !wide_inputs;
        }
        return config.multiplies_16_bits() &&
               (steps == gradients
                    ? config.tile_n >= 96 && !config.grouped && !config.converts && !config.differentiates_in_place()
                    : config.tile_n <= 64);
    }
};

inline constexpr int recipe_count = 6;

/// The first that covers a problem is the one to use.
TESSELT_FN constexpr Recipe recipe(int index) {
    constexpr Recipe recipes[recipe_count] = {{2, activation | aux_output}, {2, gradients},
                                              {2, vector_scales | addend},  {4, 0},
                                              {4, addend | activation},     {0, all_steps}};
    return recipes[index];
}

/// How a block's shared memory is laid out.
struct Memory {
    OperandStage a;
    OperandStage b;
    u32 low_parts_offset; ///< Math::f32: within a stage, the third bf16 part of B.
    u32 stages;           ///< 0 if too few fit.
    u32 stage_bytes;

    u32 slots_offset;
    u32 slots; ///< For each multiplying warpgroup: 0, 2 or 4.
    u32 vectors_offset;
    u32 vectors_bytes; ///< For each multiplying warpgroup.
    u32 vector_offsets[vector_count];
    u32 inbox_offset; ///< Where the blocks that split K send their sums. It may take the place of the stages.
    u32 routing_offset;
    u32 relay_offset;  ///< Where the other warpgroups of a relay leave their sums for the first.
    u32 scales_offset; ///< Within a stage.
    u32 bytes;
};

struct Arguments : Memory {
    TensorMap input_maps[2][2]; ///< Of A and B, each for the two kinds of `Feed::boxes`.
    TensorMap d_map;
    TensorMap aux_map;
    TensorMap matrix_map; ///< If `reads_matrix`.

    /// When K is split through the workspace, its D is the partial sums, with a batch for each part.
    Gemm gemm;

    Schedule schedule; ///< Of the tiles of whole clusters.
    Partition k_steps; ///< Among `schedule.splits` times `cluster_k` parts.
    u32 clusters;

    u32 cluster_m;
    u32 cluster_n;
    u32 cluster_k;
    Seat seats[most_cluster_size]; ///< By rank, which counts m fastest, then n, then the part of K.

    Feed feeds[2];
    u32 prefetch_steps; ///< Steps brought into L2 while the previous kernel still runs.

    Exit d_exit;
    Exit aux_exit;
    u8 recipe;
    bool reads_matrix;  ///< Whether each tile ends with `Config::matrix_steps`.
    bool reads_early;   ///< Whether the epilogue reads global memory before the main loop.
    bool in_place;      ///< Whether the unrolled epilogue covers this call. If not, `recipe` does.
    bool adds_in_place; ///< Whether it still does if beta is not 0.

    float* row_sums; ///< `Bias::gradient_d`: [batch][tile along n][m].
    u32 tiles_n;

    ScaleFeed scale_feeds[2]; ///< Math::f8_scaled: those of A and B. Math::weights: scales and zero points.
};

} // namespace tesselt::hopper
