// 16-bit results leave through slots in shared memory, where each column of a chunk becomes one line. In a
// turned kernel each row does, and lines are half as long.
#pragma once

#include "kernels/common/element_io.hpp"
#include "kernels/hopper/chunk.hpp"

namespace tesselt::hopper {

/// A chunk rounded to f16 or bf16.
struct PackedChunk {
    u32 pairs[chunk_values / 2];

    template <Type type> TESSELT_FN void pack(const float* values) {
        for_each_element<chunk_values / 2>(
            [&](int i) { pairs[i] = ptx::pack<type>(values[2 * i], values[2 * i + 1]); });
    }

    TESSELT_FN void pack(Type type, const float* values) {
        type == Type::f16 ? pack<Type::f16>(values) : pack<Type::bf16>(values);
    }
};

/// A chunk of 8-bit values. Each half of a word has a column's two rows.
struct ByteChunk {
    u32 quads[chunk_values / 4];

    /// From the low bytes of words.
    TESSELT_FN void gather(const u32* words) {
        for_each_element<chunk_values / 4>([&](int i) {
            const u32* four = words + 4 * i;
            quads[i] = ptx::pick_bytes(ptx::pick_bytes(four[0], four[2], 0x40), ptx::pick_bytes(four[1], four[3], 0x40),
                                       0x5410);
        });
    }

    template <Type type> TESSELT_FN void pack(const float* values) {
        for_each_element<chunk_values / 4>([&](int i) {
            const float* four = values + 4 * i;
            quads[i] = ptx::pack_fp8<type>(four[0], four[2], four[1], four[3]);
        });
    }
};

/// Every thread of a warpgroup makes the same calls, and a launch does not mix `store_mapped` and `store_unaligned`.
class Outbox {
public:
    TESSELT_FN Outbox(const Block& block, u32 warpgroup)
        : block_(block), warpgroup_(warpgroup), leads_(ptx::uniform(warp_in_group()) == 0), slots_(block.args.slots),
          ring_(block.shared + block.args.slots_offset + warpgroup * slots_ * slot_bytes) {}

    /// After the block's last main loop, gives every chunk a slot of its own where the stages were.
    TESSELT_FN void take_over_stages() {
        static_assert(groups * chunks * slot_bytes <= 2 * (a_rows + tile_n) * line_bytes,
                      "There are two stages at least.");
        ptx::sync_threads(groups > 1 ? team_barrier : first_group_barrier, groups * group_threads);
        slots_ = unlimited;
        next_ = 0;
        ring_ = block_.shared + stages_offset + warpgroup_ * chunks * slot_bytes;
    }

    TESSELT_FN void store_mapped(const TensorMap& map, const View& view, const ChunkPlace& place,
                                 const PackedChunk& chunk) {
        const u32 slot = fill<true>(chunk);
        const bool whole = !grouped || turned || place.columns >= chunk_columns;
        if (!whole) {
            store_columns(view, place, slot);
        }
        if (leads_ && ptx::elect_one()) {
            TESSELT_UNROLL
            for (i32 column = 0; column < chunk_columns; column += box_columns) {
                if (whole && (column == 0 || column < place.columns)) {
                    const auto batch = static_cast<i32>(place.batch);
                    ptx::store_box(&map,
                                   turned ? ptx::Corner{place.column, place.row, batch}
                                          : ptx::Corner{place.row, place.column + column, batch},
                                   slot + column * line_bytes);
                }
            }
            ptx::commit_stores();
        }
    }

    /// For a matrix that TMA cannot address. Each warp takes eight columns, with a lane to a row.
    TESSELT_FN void store_unaligned(const View& view, const ChunkPlace& place, const PackedChunk& chunk) {
        const u32 first = 8 * warp_in_group();
        const auto lane = static_cast<i32>(lane_index());
        const u32 from = fill<false>(chunk) + first * line_bytes + 2 * lane;

        u32 elements[8][2];
        for_each_element<16>([&](int i) {
            elements[i / 2][i % 2] = ptx::load_half_word((from ^ (i / 2 * 16) ^ (i % 2 * 64)) + i / 2 * line_bytes);
        });
        auto* to = reinterpret_cast<char*>(matrix_origin<u16>(view, place.batch) + place.row + lane +
                                           (place.column + first) * view.col);
        const i64 column_bytes = ptx::opaque(2 * view.col);
        const i32 columns = place.columns - static_cast<i32>(first);
        for_each_element<8>([&](int column) {
            ptx::store_if(column < columns && lane < place.rows, reinterpret_cast<u16*>(to), elements[column][0]);
            ptx::store_if(column < columns && lane + 32 < place.rows, reinterpret_cast<u16*>(to) + 32,
                          elements[column][1]);
            to += column_bytes;
        });
    }

    /// A thread takes 16 rows of a column, which the transpose leaves interleaved.
    TESSELT_FN void store_bytes(const View& view, const ChunkPlace& place, const ByteChunk& chunk) {
        const auto offset = [](u32 column, u32 piece) { return column * wgmma_rows + (piece ^ column / 2 % 4) * 16; };
        const u32 slot = take_slot();
        ptx::store_matrices_transposed(slot + offset(lane_index(), warp_in_group()), chunk.quads);
        publish<true>();
        ptx::commit_stores(); // An empty group, so that there is one for each slot.
        const auto column = static_cast<i32>(thread_in_group() / 4);
        const auto row = static_cast<i32>(thread_in_group() % 4 * 16);
        u32 words[4];
        ptx::load_words<4>(slot + offset(column, row / 16), words);
        if (column < place.columns && row < place.rows) {
            *reinterpret_cast<Packed<u32, 4>*>(matrix_origin<u8>(view, place.batch) + place.row + row +
                                               (place.column + column) * view.col) = {
                {ptx::pick_bytes(words[0], words[1], 0x6420), ptx::pick_bytes(words[2], words[3], 0x6420),
                 ptx::pick_bytes(words[0], words[1], 0x7531), ptx::pick_bytes(words[2], words[3], 0x7531)}};
        }
    }

    /// Shared memory must outlive the stores that read it.
    static TESSELT_FN void drain() { ptx::wait_for_stores<0>(); }

private:
    static constexpr i32 box_columns = config.store_box_columns();
    static constexpr u32 unlimited = 1024;

    /// TMA would write past the end of a group.
    static TESSELT_FN void store_columns(const View& view, const ChunkPlace& place, u32 slot) {
        const u32 piece = thread_in_group() % 8;
        TESSELT_ROLLED
        for (auto column = static_cast<i32>(thread_in_group() / 8);
             column < place.columns && static_cast<i32>(8 * piece) < place.rows; column += group_threads / 8) {
            Packed<u32, 4> words;
            ptx::load_words<4>(slot + swizzled(column, piece), words.at);
            *reinterpret_cast<Packed<u32, 4>*>(matrix_origin<u16>(view, place.batch) + place.row + 8 * piece +
                                               (place.column + column) * view.col) = words;
        }
    }

    TESSELT_FN u32 take_slot() {
        const u32 slot = ring_ + next_ * slot_bytes;
        next_ = (next_ + 1) & (slots_ - 1);
        return slot;
    }

    template <bool mapped> TESSELT_FN u32 fill(const PackedChunk& chunk) {
        const u32 slot = take_slot();
        const u32 lane = lane_index();
        const u32 row = 16 * warp_in_group() + lane % 16;
        for_each_element<chunk_columns / 16>([&](int i) {
            if constexpr (turned) {
                ptx::store_matrices(slot + row * line_bytes / 2 + ((2 * i + lane / 16) ^ row / 2 % 4) * 16,
                                    chunk.pairs + 4 * i);
            } else {
                ptx::store_matrices_transposed(slot + swizzled(lane % 8 + lane / 16 * 8, row / 8) + 16 * i * line_bytes,
                                               chunk.pairs + 4 * i);
            }
        });
        if constexpr (mapped) {
            ptx::fence_async_proxy();
        }
        publish<mapped>();
        return slot;
    }

    /// Returns once the whole warpgroup has written its slot, and the next one is free. So one barrier serves both.
    template <bool after_tma> TESSELT_FN void publish() const {
        if constexpr (after_tma) {
            if (slots_ == 4) {
                ptx::wait_for_stores<2>();
            } else if (slots_ == 2) {
                ptx::wait_for_stores<0>();
            }
        }
        ptx::sync_threads(first_group_barrier + warpgroup_, group_threads);
    }

    const Block& block_;
    u32 warpgroup_;
    bool leads_;
    u32 slots_;
    u32 ring_;
    u32 next_ = 0;
};

} // namespace tesselt::hopper
