// The commonest epilogues, as unrolled passes over the sums where they lie. A pass branches once for the whole tile,
// which makes these three times as quick as the rolled loop of `Finisher`.
#pragma once

#include "kernels/hopper/chunk_io.hpp"

namespace tesselt::hopper {

inline constexpr bool has_in_place_path = config.stages_results();
inline constexpr bool narrows_in_place = config.narrows_in_place();
inline constexpr bool quantises_in_place = config.quantises_in_place();
inline constexpr bool reads_in_place = config.reads_in_place();
inline constexpr bool differentiates_in_place = config.differentiates_in_place();

/// Calls `step(block, v)` for each sum.
template <class Step> TESSELT_FN void for_each_sum(Step&& step) {
    for_each_element<row_blocks>([&](int block) { for_each_element<tile_n / 2>([&](int v) { step(block, v); }); });
}

/// The same for those that become D, which with a gate are half of them.
template <class Step> TESSELT_FN void for_each_result(Step&& step) {
    for_each_element<group_rows / wgmma_rows>(
        [&](int block) { for_each_element<tile_n / 2>([&](int v) { step(block, v); }); });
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
