// The reference's sums over k: operands are decoded to FP64, then multiplied by a plain loop.
#pragma once

#include "kernels/tools/tensor.hpp"

namespace tesselt::tools {

/// Four neighbouring rows at one k.
struct alignas(32) Quad {
    double at[4];
};

/// The sampled rows of op(A), or columns of op(B), in FP64.
///
/// A complex product becomes a real one of twice the depth: a row of A holds (re, im) for each k, and a column of B
/// becomes two, (re, -im) and (im, re), which give the real and the imaginary part.
struct Panel {
    Quad* quads;
    i64 rows;
    i64 depth;

    [[nodiscard]] TESSELT_FN i64 groups() const { return ceil_div(rows, 4); }
    [[nodiscard]] TESSELT_FN Quad* group(i64 batch, i64 index) const {
        return quads + (batch * groups() + index) * depth;
    }
};

/// One index for each quad of the panel.
struct Gather {
    static constexpr const char* kernel = "tools_gather";

    Tensor source; ///< Its columns are k.
    Scaling blocks;
    Type round_to; ///< `none` if values stay as they are.
    bool conjugate;
    bool doubles_rows; ///< Whether it is a complex B.
    Pick rows;
    Pick batches;
    Panel panel;

    TESSELT_FN void operator()(i64 index) const {
        const Place at = place_at(index, panel.depth, panel.groups());
        TESSELT_ROLLED
        for (int lane = 0; lane < 4; ++lane) {
            const i64 row = at.col * 4 + lane;
            panel.quads[index].at[lane] = row < panel.rows ? element(row, at.row, batches[at.batch]) : 0;
        }
    }

private:
    [[nodiscard]] TESSELT_FN double element(i64 row, i64 k, i64 batch) const {
        if (parts_of(source.type) == 1) {
            const Place at{rows[row], k, batch};
            const double value = blocks.applied(source.value(at), at);
            return round_to == Type::none ? value : rounded(rounded(value, Type::f32), round_to);
        }
        const bool second_row = doubles_rows && row % 2 == 1;
        const bool imaginary = (k % 2 == 1) != second_row;
        const double value = source.value({rows[doubles_rows ? row / 2 : row], k / 2, batch}, imaginary ? 1 : 0);
        return imaginary && conjugate != (doubles_rows && !second_row) ? -value : value;
    }
};

struct Sum {
    double value;
    double squares; ///< Of the terms. It measures how far partial sums can stray.
};

/// One index for each 4 x 4 tile of `sums`, whose rows change fastest.
struct Multiply {
    static constexpr const char* kernel = "tools_multiply";

    Panel a;
    Panel b;
    Sum* sums;

    /// Tiles are visited in bands of rows, so that neighbouring threads share both operands in their cache.
    [[nodiscard]] TESSELT_FN i64 band() const { return lesser<i64>(a.groups(), 8); }
    [[nodiscard]] TESSELT_FN i64 tiles_in_a_batch() const { return round_up(a.groups(), band()) * b.groups(); }

    TESSELT_FN void operator()(i64 index) const {
        const i64 batch = index / tiles_in_a_batch();
        const Place tile = place_at(index % tiles_in_a_batch(), band(), b.groups());
        const i64 row_group = tile.batch * band() + tile.row;
        if (row_group < a.groups()) {
            multiply(row_group, tile.col, batch);
        }
    }

private:
    TESSELT_FN void multiply(i64 row_group, i64 col_group, i64 batch) const {
        const Quad* left = a.group(batch, row_group);
        const Quad* right = b.group(batch, col_group);
        double values[16] = {};
        double squares[16] = {};
        TESSELT_ROLLED
        for (i64 k = 0; k < a.depth; ++k) {
            const Quad x = left[k];
            const Quad y = right[k];
            TESSELT_UNROLL
            for (int j = 0; j < 4; ++j) {
                TESSELT_UNROLL
                for (int i = 0; i < 4; ++i) {
                    values[4 * j + i] += x.at[i] * y.at[j];
                    squares[4 * j + i] += (x.at[i] * x.at[i]) * (y.at[j] * y.at[j]);
                }
            }
        }
        TESSELT_UNROLL
        for (int e = 0; e < 16; ++e) {
            const i64 row = row_group * 4 + e % 4;
            const i64 col = col_group * 4 + e / 4;
            if (row < a.rows && col < b.rows) {
                sums[(batch * b.rows + col) * a.rows + row] = {values[e], squares[e]};
            }
        }
    }
};

} // namespace tesselt::tools
