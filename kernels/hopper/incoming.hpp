// C, or the auxiliary matrix of a gradient, on its way to the unrolled epilogue.
#pragma once

#include "kernels/hopper/chunk_io.hpp"

namespace tesselt::hopper {

/// Calls `combine(sum, element)` for the sums of one chunk.
template <class Combine>
TESSELT_FN void combine_chunk(Sums& sums, int index, const Chunk& elements, Combine&& combine) {
    for_each_element<chunk_values>([&](int v) {
        if (const int at = index % chunks_across * chunk_values + v; at < tile_n / 2) {
            combine(sums[index / chunks_across][at], elements[v]);
        }
    });
}

/// For a matrix as wide as the sums, which comes straight from global memory. Loads run two chunks ahead.
template <class Place, class Combine>
TESSELT_FN void combine_with_words(const View& view, Place&& place_of, Sums& sums, Combine&& combine) {
    constexpr int ahead = lesser(2, chunks);
    Chunk incoming[ahead];
    const auto request = [&](int index) {
        for_each_address<4>(view, place_of(index), [&](int v, auto* address, bool valid) {
            incoming[index % ahead][v] = bits_as<Sum>(ptx::load_if(valid, address));
        });
    };
    for_each_element<ahead>(request);
    for_each_element<chunks>([&](int index) {
        combine_chunk(sums, index, incoming[index % ahead], combine);
        ptx::sync_warp(); // Keeps ptxas from starting more loads than there are registers for.
        if (index + ahead < chunks) {
            request(index + ahead);
        }
    });
}

/// For f16 or bf16, which follows the tile's last step through the ring of stages. `ring` is the `Multiplier`.
template <class Ring, class Combine>
TESSELT_FN void combine_with_stages(Ring& ring, Type type, Sums& sums, Combine&& combine) {
    u32 blocks[row_blocks];
    ring.await_matrix(blocks);
    const u32 lane = ptx::opaque(lane_index());
    const u32 first = swizzled(lane % 8 + lane / 16 * 8, 2 * warp_in_group() + lane / 8 % 2);
    u32 pairs[chunks][chunk_values / 2];
    const auto load = [&](int index) {
        for_each_element<chunk_columns / 16>([&](int i) {
            const int column = lesser(index % chunks_across * chunk_columns + 16 * i, (tile_n - 1) / 16 * 16);
            ptx::load_matrices_transposed(blocks[index / chunks_across] + first + column * line_bytes,
                                          pairs[index] + 4 * i);
        });
    };
    // Another team is about to need the stage, so then all that registers can hold is loaded at once.
    constexpr int last = teams > 1 ? greater(chunks - 6, 0) : chunks - 1;
    for_each_element<chunks>([&](int index) {
        if (index < last) {
            load(index);
        } else if (index == last) {
            for_each_element<chunks - last>([&](int later) { load(last + later); });
            ring.release_matrix();
        }
        Chunk elements;
        visit_word_type<float, 2>(type, [&](auto tag) {
            for_each_element<chunk_values>(
                [&](int v) { elements[v] = from_word<Sum, decltype(tag)::type>(pairs[index][v / 2] >> v % 2 * 16); });
        });
        combine_chunk(sums, index, elements, combine);
    });
}

} // namespace tesselt::hopper
