// The arguments of the passes that copy inputs into a form that TMA can read, shared by host and device.
#pragma once

#include "kernels/common/gemm.hpp"
#include "kernels/common/schedule.hpp"

namespace tesselt::passes {

/// The copy of one input. A line runs along the contiguous axis, and a chunk is 16 bytes. The copy is dense but for
/// the padding of its lines, and smaller than 2^32 bytes.
struct RepackJob {
    const void* source;
    char* target;
    i64 source_pitch;  ///< Bytes from one line to the next.
    i64 source_stride; ///< Bytes from one batch to the next.
    u32 source_lines;
    u32 source_line_bytes;
    u32 target_lines;
    Divisor target_line_chunks; ///< With the padding.
    Divisor matrix_blocks;
    Divisor line_tiles; ///< Along a line of the source, when transposing.
    u32 blocks;         ///< 0 if there is nothing to copy.
    u8 transposed_size; ///< The bytes of an element, or 0 to keep the major.
    bool indirect;
};

/// A block moves `block_chunks` chunks: consecutive ones of the copy or, when transposing, a tile of the source.
struct RepackArguments {
    static constexpr u32 threads = 256;
    static constexpr int resident = 4;
    static constexpr u32 thread_chunks = 4;
    static constexpr u32 block_chunks = threads * thread_chunks;
    static constexpr u32 tile_chunks = 8;
    static constexpr u32 tile_lines = block_chunks / tile_chunks;

    RepackJob jobs[2];
};

/// The copy of one input in a 16-bit type. It keeps the major.
struct WidenArguments {
    static constexpr u32 threads = 256;

    Input source;
    Blocks blocks;
    i64 first_row; ///< Of the source, among those that the block scales cover.
    void* target;
    i64 length;          ///< Of a line, in elements.
    Divisor line_chunks; ///< Of the copy, with the padding.
    Divisor lines;       ///< Of a matrix.
    u32 chunks;
    Type type;
};

} // namespace tesselt::passes
