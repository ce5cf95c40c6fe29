// A block's piece of work, and the parts of A and B that it needs.
#pragma once

#include "kernels/portable/bytes.hpp"

namespace tesselt::portable {

/// A tile of D, and the k that a block sums for it.
struct Tile {
    i64 batch;
    i64 row;
    i64 column;
    i64 k;
    i64 depth;
    u32 part; ///< Of a split K.
};

template <Side side> TESSELT_FN const Input& input_of(const Gemm& gemm) { return side == Side::a ? gemm.a : gemm.b; }

/// The part of an operand that a block multiplies.
struct Panel {
    i64 batch;
    i64 row;
    i64 k;
    i64 depth;
    int rows; ///< Valid ones.
    bool k_major;
    const char* corner; ///< This and the pitch are for loaders that take the elements as they are.
    i64 pitch;          ///< Bytes from line to line.

    /// It lies `skipped` rows below the tile. It does not touch memory, so the corner of an indirect input is wrong
    /// until `resolve`.
    template <TileConfig config, Side side>
    static TESSELT_FN Panel of(const Gemm& gemm, const Tile& tile, i64 skipped = 0) {
        constexpr i64 most_rows = config.rows(side);
        constexpr int size = config.math.element_bytes();
        const Input& input = input_of<side>(gemm);
        const int rows = lesser(side == Side::a ? gemm.m - tile.row : gemm.n - tile.column, most_rows);
        const i64 row = (side == Side::a ? tile.row : tile.column) + skipped;
        const i64 offset =
            tile.batch * input.stride + (input.k_major ? row : tile.k) * input.ld + (input.k_major ? tile.k : row);
        const char* corner = static_cast<const char*>(input.data) + offset * size;
        return {tile.batch, row, tile.k, tile.depth, rows, input.k_major, corner, input.ld * size};
    }

    TESSELT_FN void resolve(const Input& input) {
        if (input.indirect) {
            corner = input.origin(batch) + (corner - static_cast<const char*>(input.data));
        }
    }

    /// Whether its lines are made of whole chunks.
    [[nodiscard]] TESSELT_FN bool is_aligned(int element_bytes) const {
        return (shift_of(corner) | pitch | (k_major ? depth : rows) * element_bytes) % chunk_bytes == 0;
    }

    /// The bytes from the corner of so many rows and k to their end.
    [[nodiscard]] TESSELT_FN i64 extent(i64 row_count, i64 k_count, int element_bytes) const {
        return ((k_major ? row_count : k_count) - 1) * pitch + (k_major ? k_count : row_count) * element_bytes;
    }

    TESSELT_FN void prefetch(int k_count, int element_bytes, u32 threads) const {
        const u32 lines = k_major ? rows : k_count;
        const u32 bytes = (k_major ? k_count : rows) * element_bytes;
        u32 across_bits = 0;
        while (ptx::prefetch_bytes << across_bits < bytes && 1U << across_bits < threads) {
            ++across_bits;
        }
        const u32 byte = (thread_index() & ((1U << across_bits) - 1)) * ptx::prefetch_bytes;
        TESSELT_ROLLED
        for (u32 line = thread_index() >> across_bits; line < lines && byte < bytes; line += threads >> across_bits) {
            ptx::prefetch(corner + line * pitch + byte);
        }
    }
};

} // namespace tesselt::portable
