// Adding one step's part into the sums, outside the tensor cores.
#pragma once

#include "kernels/common/epilogue.hpp"
#include "kernels/hopper/block.hpp"

namespace tesselt::hopper {

/// B's scales lie in the stage so that each thread's are four to a piece. This is the column of word `word`.
TESSELT_FN u32 scale_column(u32 word) {
    return tile_n < 16 ? word : word / 16 * 16 + word / 2 % 2 * 8 + word / 4 % 4 * 2 + word % 2;
}

/// With `Math::f8_scaled`, the block scales of one step. Otherwise nothing.
class Promotion {
public:
    /// Only starts the loads, which are slow while wgmma keeps shared memory busy.
    TESSELT_FN Promotion(const Arguments& args, u32 stage, u32 first_row)
        : rows_alike_(args.scale_feeds[0].rows_alike), never_(args.stages == 0) {
        if constexpr (math == Math::f8_scaled) {

            const u32 rows = stage + args.scale_feeds[0].offset + 4 * (first_row + fragment_row(0));
            for_each_element<2>([&](int half) { ptx::load_words<1>(rows + 4 * row_offset(2 * half), rows_ + half); });
            constexpr int count = lesser(column_scales, 4);
            const u32 columns = ptx::opaque(stage + args.scale_feeds[1].offset + 4 * count * (lane_index() % 4));
            for_each_element<column_scales / count>(
                [&](int i) { ptx::load_words<count>(columns + 64 * i, columns_ + count * i); });
        }
    }

    TESSELT_FN void add(const float* part, float* sums) const {
        const auto row = [&](int v) { return bits_as<float>(rows_[v / 2 % 2]); };
        const auto column = [&](int v) { return bits_as<float>(columns_[turned ? 0 : v / 4 * 2 + v % 2]); };
        if constexpr (math != Math::f8_scaled) {
            for_each_element<tile_n / 2>([&](int v) { sums[v] += part[v]; });
        } else if constexpr (turned) {
            // Unless the scales' products seem to depend on the part, ptxas computes them between two wgmma, which then
            // wait for the loads.
            const float shared = never_ ? part[0] + 1 : column(0);
            const float products[] = {row(0) * shared, row(2) * shared};
            for_each_element<tile_n / 2>([&](int v) { ptx::multiply_add(sums[v], part[v], products[v / 2 % 2]); });
        } else if (rows_alike_) {
            for_each_element<tile_n / 2>([&](int v) { ptx::multiply_add(sums[v], part[v], row(0) * column(v)); });
        } else {
            for_each_element<tile_n / 2>([&](int v) { sums[v] = fmaf(part[v] * column(v), row(v), sums[v]); });
        }
    }

private:
    static constexpr int column_scales = turned ? 1 : tile_n / 4; ///< A turned tile's columns are one block.

    bool rows_alike_;
    bool never_;
    u32 rows_[2];
    u32 columns_[column_scales];
};

} // namespace tesselt::hopper
