// Loads an operand that TMA cannot, because its lines begin off 16-byte boundaries.
//
// Asynchronous copies need the same alignment, so a line arrives as the nine aligned pieces that cover it: eight in
// its own place and one in the spill area. `realign` later shifts it into position. Bytes before the line share an
// aligned piece with it, so they can be read; bytes past the operand's end are never read, and become zeros.
#pragma once

#include "kernels/hopper/block.hpp"

namespace tesselt::hopper {

/// Lines this far apart are misaligned alike, whatever the leading dimension. Tiles begin at multiples of it.
inline constexpr u32 alignment_period = 16;

TESSELT_FN u32 misalignment(const char* address) { return static_cast<u32>(reinterpret_cast<u64>(address)) % 16; }

/// Copies piece `piece` of every `line_step`-th line of each slab, from `first_line`. Lines from `lines_left` on are
/// skipped, and so is whatever lies `bytes_left` or more past `corner`.
template <u32 slabs, u32 lines, u32 line_step, u32 to_pitch>
TESSELT_FN void gather_pieces(const char* corner, i64 ld_bytes, u32 first_line, u32 piece, i32 lines_left,
                              i32 bytes_left, u32 to) {
    const char* first = corner + first_line * ld_bytes;
    const u32 shift = misalignment(first);
    to = ptx::opaque(to);
    first += static_cast<i32>(16 * piece - shift);
    const i32 wanted = piece < 8 || shift != 0 ? 16 : 0;
    const i32 left = lesser<i32>(lines_left, lines) - static_cast<i32>(first_line);
    TESSELT_UNROLL
    for (u32 slab = 0; slab < slabs; ++slab) {
        const i32 bytes =
            lesser(greater(bytes_left + static_cast<i32>(shift - 16 * piece - slab * line_bytes), 0), wanted);
        const char* from = first + slab * line_bytes;
        TESSELT_UNROLL
        for (u32 line = 0; line < lines; line += line_step, from += line_step * ld_bytes) {
            ptx::copy_16_if(static_cast<i32>(line) < left, to + (slab * lines + line) * to_pitch, from, bytes);
        }
    }
}

/// The same for all the pieces of a box in which the operand ends, `room` bytes past `corner`. A piece that it ends
/// within is read byte by byte, because a memory checker takes every asynchronous copy for a whole piece.
template <u32 slabs, u32 lines>
TESSELT_FN void gather_last_box(const OperandStage& place, const char* corner, i64 ld_bytes, i32 lines_left,
                                i32 bytes_left, i64 room, u32 stage) {
    TESSELT_ROLLED
    for (u32 index = thread_in_group(); index < slabs * lines * 9; index += group_threads) {
        const u32 line = index / 9;
        const u32 piece = index % 9;
        const u32 shift = misalignment(corner + line % lines * ld_bytes);
        const auto along = static_cast<i32>(line / lines * line_bytes + 16 * piece - shift);
        const i64 from = line % lines * ld_bytes + along;
        const i32 bytes = lesser(greater(bytes_left - along, 0), piece < 8 || shift != 0 ? 16 : 0);
        const u32 to = stage + (piece < 8 ? place.offset + swizzled(line, piece) : place.spill_offset + 16 * line);
        const bool wanted = static_cast<i32>(line % lines) < lines_left;
        const bool crosses = wanted && bytes > 0 && from + 16 > room;
        ptx::copy_16_if(wanted && !crosses, to, corner + from, bytes);
        TESSELT_ROLLED
        for (i32 byte = 0; crosses && byte < 16; ++byte) {
            ptx::store_byte(to + byte, ptx::load_if(byte < bytes, corner + from + byte));
        }
    }
    ptx::fence_block();
}

template <u32 slabs, u32 lines>
TESSELT_FN void gather_slabs(const OperandStage& place, const char* corner, const char* end, i64 ld_bytes,
                             i32 lines_left, i32 length_left, u32 stage) {
    const i32 bytes_left = lesser(length_left, 4096) * element_bytes;
    if (misalignment(end) != 0 &&
        (lesser<i32>(lines_left, lines) - 1) * ld_bytes + slabs * line_bytes + 16 > end - corner) {
        return gather_last_box<slabs, lines>(place, corner, ld_bytes, lines_left, bytes_left, end - corner, stage);
    }
    const u32 thread = thread_in_group();
    gather_pieces<slabs, lines, alignment_period, line_bytes>(corner, ld_bytes, thread / 8, thread % 8, lines_left,
                                                              bytes_left,
                                                              stage + place.offset + swizzled(thread / 8, thread % 8));
    gather_pieces<slabs, lines, group_threads, 16>(corner, ld_bytes, thread, 8, lines_left, bytes_left,
                                                   stage + place.spill_offset + 16 * thread);
}

/// Fills the lines of each slab that lie past the end of K.
TESSELT_FN void zero_lines(const OperandStage& place, u32 first_line, const char* any_address, u32 stage) {
    TESSELT_ROLLED
    for (u32 slab = 0; slab < place.slabs; ++slab) {
        TESSELT_ROLLED
        for (u32 line = slab * tile_k + first_line + thread_in_group() / 8; line < (slab + 1) * tile_k; line += 16) {
            const u32 piece = thread_in_group() % 8;
            ptx::copy_16_if(true, stage + place.offset + line * line_bytes + 16 * piece, any_address, 0);
            ptx::copy_16_if(piece == 0, stage + place.spill_offset + 16 * line, any_address, 0);
        }
    }
}

/// Called by the whole loading warpgroup. The tile begins at `row` of `rows` and at `k`.
template <u32 tile_rows>
TESSELT_FN void gather(const Gemm& gemm, const Input& input, const OperandStage& place, const char* origin, i32 rows,
                       i32 row, i32 k, u32 stage) {
    const i32 k_left = static_cast<i32>(gemm.k) - k;
    const i64 ld_bytes = input.ld * element_bytes;
    const char* end = (input.indirect ? origin : static_cast<const char*>(input.data)) + place.span;
    if (input.k_major) {
        gather_slabs<1, tile_rows>(place, origin + row * ld_bytes + i64{k} * element_bytes, end, ld_bytes, rows - row,
                                   k_left, stage);
        return;
    }
    gather_slabs<ceil_div(tile_rows, tile_k), tile_k>(place, origin + k * ld_bytes + i64{row} * element_bytes, end,
                                                      ld_bytes, k_left, rows - row, stage);
    if (k_left < tile_k) {
        zero_lines(place, k_left, origin - misalignment(origin), stage);
    }
}

/// The words of one line.
using Line = u32[line_bytes / 4];

TESSELT_FN void read_line(u32 operand, u32 line, u32* words) {
    TESSELT_UNROLL
    for (u32 piece = 0; piece < 8; ++piece) {
        ptx::load_words<4>((operand + swizzled(line, 0)) ^ 16 * piece, words + 4 * piece);
    }
}

TESSELT_FN void write_line(u32 operand, u32 line, const u32* words) {
    TESSELT_UNROLL
    for (u32 piece = 0; piece < 8; ++piece) {
        ptx::store_4_words((operand + swizzled(line, 0)) ^ 16 * piece, words + 4 * piece);
    }
}

/// Moves one gathered line back by the `shift` bytes that it began past a boundary. Each lane takes a line.
TESSELT_FN void realign(u32 operand, u32 spill, u32 line, u32 shift) {
    constexpr int count = line_bytes / 4;
    u32 words[count + 4];
    read_line(operand, line, words);
    ptx::load_words<4>(spill + 16 * line, words + count);
    TESSELT_UNROLL
    for (int i = 0; i < count + 2; ++i) {
        words[i] = (shift & 8) != 0 ? words[i + 2] : words[i];
    }
    TESSELT_UNROLL
    for (int i = 0; i < count + 1; ++i) {
        words[i] = (shift & 4) != 0 ? words[i + 1] : words[i];
    }
    TESSELT_UNROLL
    for (int i = 0; i < count; ++i) {
        if constexpr (element_bytes < 4) {
            words[i] = ptx::funnel(words[i], words[i + 1], 8 * shift);
        } else if constexpr (math == Math::tf32) { // wgmma would truncate. TMA rounds what it loads.
            words[i] = bits_as<u32>(round_to_tf32(bits_as<float>(words[i])));
        }
    }
    write_line(operand, line, words);
}

} // namespace tesselt::hopper
