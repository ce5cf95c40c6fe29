// The commonest epilogues, as unrolled passes over the sums where they lie. A pass branches once for the whole tile,
// which makes these three times as quick as the rolled loop of `Finisher`.
#pragma once

#include "kernels/hopper/chunk_io.hpp"

namespace tesselt::hopper {

inline constexpr bool has_in_place_path = config.stages_results();
inline constexpr bool narrows_in_place = config.narrows_in_place();
inline constexpr bool reads_in_place = config.reads_in_place();
inline constexpr bool differentiates_in_place = config.differentiates_in_place();

/// Calls `step(block, v)` for each sum.
template <class Step> TESSELT_FN void for_each_sum(Step&& step) {
    for_each_element<row_blocks>([&](int block) { for_each_element<tile_n / 2>([&](int v) { step(block, v); }); });
}

/// Multiplies by `factor` and any vector scales, and adds any bias. The scale of B has a value for each column, and
/// the other two have one for each row.
template <class T>
TESSELT_FN void scale_and_shift(const Gemm& gemm, const Vectors& vectors, T factor, T (&sums)[row_blocks][tile_n / 2]) {
    if (element_bytes == 1 && narrows_in_place && gemm.scale_b.present()) {
        for_each_element<chunks_across>([&](int across) {
            T scales[chunk_values];
            vectors.load(static_cast<int>(Operand::scale_b), false, 0, across * chunk_columns, scales);
            for_each_sum([&](int block, int v) {
                if (v / chunk_values == across) {
                    sums[block][v] *= scales[v % chunk_values];
                }
            });
        });
    }
    for_each_element<row_blocks>([&](int block) {
        const auto of_rows = [&](Operand vector, bool present, T otherwise, int half) {
            return present ? vectors.of_row<T>(static_cast<int>(vector), block * wgmma_rows + fragment_row(2 * half))
                           : otherwise;
        };
        T scale[2];
        T shift[2];
        for_each_element<2>([&](int half) {
            scale[half] = times(factor, of_rows(Operand::scale_a, gemm.scale_a.present(), T{1}, half));
            // Adding -0 changes nothing, not even a zero's sign.
            shift[half] = of_rows(Operand::bias, gemm.bias_use == Bias::add, static_cast<T>(-0.0F), half);
        });
        for_each_element<tile_n / 2>(
            [&](int v) { sums[block][v] = times_plus(sums[block][v], scale[v / 2 % 2], shift[v / 2 % 2]); });
    });
}

template <class T> TESSELT_FN void activate_in_place(Activation activation, T (&sums)[row_blocks][tile_n / 2]) {
    if (activation == Activation::relu) {
        for_each_sum([&](int block, int v) { sums[block][v] = greater(sums[block][v], T{}); });
    } else if (activation == Activation::gelu) {
        for_each_sum([&](int block, int v) { sums[block][v] = Smooth<T>::gelu(sums[block][v]); });
    }
}

/// A chunk of a matrix on its way from global memory, as wide as the sums.
template <int width> struct Incoming {
    u32 words[chunk_values];

    TESSELT_FN void request(const View& view, const ChunkPlace& place) {
        for_each_address<4>(view, place,
                            [&](int v, auto* address, bool valid) { words[v] = ptx::load_if(valid, address); });
    }

    TESSELT_FN void receive(Type /*type*/, Chunk& chunk) const {
        for_each_element<chunk_values>([&](int v) { chunk[v] = bits_as<Sum>(words[v]); });
    }
};

/// The same for f16 or bf16 whose columns are aligned to 4 bytes. A lane loads two rows of one column, and a transpose
/// turns that into two columns of one row.
template <> struct Incoming<2> {
    u32 pairs[chunk_values / 2];

    TESSELT_FN void request(const View& view, const ChunkPlace& place) {
        const auto row = static_cast<i32>(16 * warp_in_group() + 2 * (lane_index() % 4));
        const auto column = static_cast<i32>(lane_index() / 4);
        const u16* first = matrix_origin<u16>(view, place.batch) + place.row + row + (place.column + column) * view.col;
        const i64 step = ptx::opaque(8 * view.col);
        for_each_element<chunk_values / 2>([&](int i) {
            const bool valid = row_offset(2 * i) < place.rows - row && column_offset(2 * i) < place.columns - column;
            pairs[i] = ptx::load_if(valid, reinterpret_cast<const u32*>(first + i / 2 * step + row_offset(2 * i)));
        });
    }

    TESSELT_FN void receive(Type type, Chunk& chunk) {
        for_each_element<chunk_values / 2>([&](int i) { pairs[i] = ptx::transpose_matrix(pairs[i]); });
        visit_word_type<float, 2>(type, [&](auto tag) {
            for_each_element<chunk_values>(
                [&](int v) { chunk[v] = from_word<Sum, decltype(tag)::type>(pairs[v / 2] >> v % 2 * 16); });
        });
    }
};

/// Calls `combine(sum, element)` for each sum and its element of a matrix. Loads run 32 registers ahead.
template <int width, class Place, class Combine>
TESSELT_FN void combine_with(const View& view, Place&& place_of, Sums& sums, Combine&& combine) {
    constexpr int ahead = lesser(8 / width, chunks);
    Incoming<width> incoming[ahead];
    for_each_element<ahead>([&](int index) { incoming[index].request(view, place_of(index)); });
    for_each_element<chunks>([&](int index) {
        Chunk elements;
        incoming[index % ahead].receive(view.type, elements);
        if (index + ahead < chunks) {
            incoming[index % ahead].request(view, place_of(index + ahead));
        }
        for_each_element<chunk_values>([&](int v) {
            if (const int at = index % chunks_across * chunk_values + v; at < tile_n / 2) {
                combine(sums[index / chunks_across][at], elements[v]);
            }
        });
    });
}

/// Calls `visit(index, chunk)` for each chunk, unrolled.
template <class Visitor> TESSELT_FN void for_each_chunk(const Sums& sums, Visitor&& visit) {
    TESSELT_UNROLL
    for (int index = 0; index < chunks; ++index) {
        Chunk chunk;
        copy_chunk(sums, index, chunk);
        visit(index, chunk);
    }
}

} // namespace tesselt::hopper
