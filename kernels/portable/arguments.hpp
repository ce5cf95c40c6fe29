// The arguments of the portable kernels, shared by host and device.
#pragma once

#include "kernels/common/gemm.hpp"
#include "kernels/common/schedule.hpp"
#include "kernels/passes/arguments.hpp"

namespace tesselt::portable {

/// A block computes one unit of `schedule`, or several if the caller limits the units to occupy. Part p of a split K
/// stores to batch `batch * parts + p` of `gemm.d`.
struct TileArguments {
    Gemm gemm;
    Schedule schedule;
    i64 first_row; ///< A problem too large for one grid takes several launches, each from its own corner.
    i64 first_column;
    i64 first_batch;
    i64 part_k; ///< A multiple of the config's k.
    u32 blocks;
    u32 early_blocks; ///< Those that may start while the previous kernel runs, and so should prefetch.
    u32 prefetched_k; ///< How much of their k.
    bool plain;
};

/// A block computes every `blocks`-th unit, of all the groups in turn. Only a problem without groups may be split.
struct GeneralArguments {
    static constexpr u32 place_bytes = 1024; ///< The shared memory in which a block keeps its group's problem.

    Gemm gemm;
    i64 part_k;
    u32 parts;
    u32 band;
    u32 blocks;
};

TESSELT_FN bool has_plain_slabs(const Gemm& gemm) {
    return passes::is_plain(gemm, gemm.bias.col == 0 ? Bias::add : Bias::none);
}

/// A flat copy keeps addresses modulo this. If it did not, an asynchronous copy would fetch some sectors twice.
inline constexpr int flat_alignment = 128;

/// How the matrices of one operand are copied to shared memory, and where they then lie. All are in bytes. Copies move
/// whole aligned chunks, so each matrix lands as far past its place as its address is past a chunk's boundary.
struct GroupLayout {
    Divisor line_chunks;
    Divisor lines;  ///< Of a matrix. One "line" may span all of it.
    i64 source_gap; ///< From line to line in global memory: a multiple of a chunk.
    i64 extent;     ///< Of a matrix there.
    u32 line_bytes;
    u32 line_pitch;
    u32 matrix_pitch;
    u32 row_pitch;
    u32 k_pitch;
    u32 offset;
    bool flat;    ///< The whole group is one run of bytes, copied as it is.
    bool shifted; ///< Some matrices may not begin on a chunk's boundary.
    bool aligned; ///< Every line does, in both memories.
};

/// How the tiny kernel cuts a matrix into squares: one thread's of side 1 to 4, or one wave's of side 16 or 32.
TESSELT_FN constexpr bool is_wave_square(u32 side) { return side >= 16; }

/// A block computes `group` consecutive batches at a time.
struct TinyArguments {
    Gemm gemm;
    GroupLayout a;
    GroupLayout b;
    u32 blocks;
    u32 group;
    u32 threads;
    u32 side;
    Divisor squares_m;
    Divisor squares_n;
    Divisor rows;
    Divisor columns;
    Divisor column_vectors;
    u32 sums_offset; ///< In bytes.
    u32 column_pad;  ///< Elements between the columns of the sums: 0, unless m is a whole number of vectors.
    u32 early_blocks;
    bool flat; ///< The epilogue can treat all batches as one long column.
    bool plain;
};

} // namespace tesselt::portable
