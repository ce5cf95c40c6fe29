// The steps of small f32 and f64 products. They take their pointers in registers and prefetch nothing.
#pragma once

#include "cpu/simd/tile.hpp"

namespace tesselt::cpu {

template <class Math> class SmallSteps {
    using Simd = typename Math::Simd;
    using Real = typename Math::Sum;
    using Reals = typename Math::Sums;
    static constexpr int lanes = Math::lanes;
    static constexpr i64 size = sizeof(Real);

public:
    template <int rows>
    static void dots(const SmallStep& given, const char* x, const char* y, const char* c, char* out,
                     const Scalars& scalars) {
        constexpr int cols = Simd::tile_vectors;
        const SmallStep step = given; // A copy, which the stores cannot alias.
        const i64 last = (step.depth * size - 1) & -Simd::bytes;
        for (i64 row = 0; row < step.rows; row += rows) {
            Writer writer(step, row, rows, c, out, scalars);
            const Lines<rows> down({x + row * step.x_ld, step.x_ld}, step.rows - row);
            for (i64 col = 0; col < step.cols; col += cols) {
                const Lines<cols> across({y + col * step.y_ld, step.y_ld}, step.cols - col);
                Reals sums[rows * cols];
                TESSELT_UNROLLED
                for (Reals& sum : sums) {
                    sum = Reals{};
                }
                add_products(down, across, last, step.depth * size - last, sums);
                for (i64 at = 0; at < last; at += Simd::bytes) {
                    add_products(down, across, at, Simd::bytes, sums);
                }
                sum_vectors<Real>(sums);
                writer.template columns<rows, cols, 1>(sums, step.cols - col);
            }
        }
    }

    /// With fewer `cols` than lanes, there must be no more than that, and the shuffles for the others are saved.
    template <int rows, int cols = lanes>
    static void turn(const SmallStep& given, const char* x, const char* /*y*/, const char* c, char* out,
                     const Scalars& scalars) {
        const SmallStep step = given;
        for (i64 row = 0; row < step.rows; row += rows) {
            Writer writer(step, row, rows, c, out, scalars);
            for (i64 col = 0; col < step.cols; col += lanes) {
                Reals squares[rows];
                const char* from = x + row * step.x_ld + col * size;
                TESSELT_UNROLLED
                for (int i = 0; i < rows; ++i) {
                    squares[i] = load_first<Simd, Reals>(from, (step.cols - col) * size);
                    from += i + 1 < step.rows - row ? step.x_ld : 0;
                }
                transpose<Real>(squares);
                writer.template columns<rows, cols, rows>(squares, step.cols - col);
            }
        }
    }

    static void pad(const SmallStep& step, const char* x, const char* /*y*/, const char* /*c*/, char* out,
                    const Scalars& /*scalars*/) {
        const i64 bytes = step.rows * size;
        for (i64 col = 0; col < step.cols; ++col) {
            for (i64 at = 0; at < bytes; at += Simd::bytes) {
                store(out + col * step.out_ld + at, load_first<Simd, Reals>(x + col * step.x_ld + at, bytes - at));
            }
        }
    }

private:
    /// Missing lines repeat the last one.
    template <int count> struct Lines {
        TESSELT_FN Lines(Source first, i64 present) {
            TESSELT_UNROLLED
            for (int i = 0; i < count; ++i) {
                at[i] = first.data;
                first.data += i + 1 < present ? first.ld : 0;
            }
        }

        const char* at[count];
    };

    /// Stores a few rows of one column after another.
    class Writer {
    public:
        TESSELT_FN Writer(const SmallStep& step, i64 row, i64 rows, const char* c, char* out, const Scalars& scalars)
            : alpha_(splat<Reals>(static_cast<Real>(scalars.alpha))),
              beta_(splat<Reals>(static_cast<Real>(scalars.beta))),
              c_{c != nullptr ? c + row * size : nullptr, step.c_ld}, out_{out + row * size, step.out_ld},
              bytes_(step.padded ? Simd::bytes : lesser(rows, step.rows - row) * size) {}

        /// Of `cols` columns, `count` are wanted. They are dealt to `turns` vectors in turn, until those are full.
        template <int rows, int cols, int turns, int j = 0, int vectors>
        TESSELT_FN void columns(const Reals (&from)[vectors], i64 count) {
            constexpr int lane = j / turns * rows;
            const Reals vector = from[j % turns + lane / lanes];
            Reals values = Simd::in_register(shuffle<Real, Slide<lane>>(vector, vector) * alpha_);
            if (c_.data != nullptr) [[unlikely]] {
                values = Simd::fused(load_first<Simd, Reals>(c_.data, bytes_), beta_, values);
                c_.data += c_.ld;
            }
            if constexpr (Simd::has_masks && turns < rows && rows * size <= 32) {
                Simd::template store_masked_piece<rows * size>(out_.data, values, bytes_);
            } else {
                store_first<Simd>(out_.data, values, bytes_);
            }
            out_.data += out_.ld;
            if constexpr (j + 1 < cols) {
                if (j + 1 < count) {
                    columns<rows, cols, turns, j + 1>(from, count);
                }
            }
        }

    private:
        Reals alpha_;
        Reals beta_;
        Source c_;
        Target out_;
        i64 bytes_;
    };

    template <int rows, int cols>
    static TESSELT_FN void add_products(const Lines<rows>& down, const Lines<cols>& across, i64 at, i64 bytes,
                                        Reals (&sums)[rows * cols]) {
        Reals column[rows];
        TESSELT_UNROLLED
        for (int i = 0; i < rows; ++i) {
            column[i] = Simd::in_register(load_first<Simd, Reals>(down.at[i] + at, bytes));
        }
        TESSELT_UNROLLED
        for (int j = 0; j < cols; ++j) {
            const auto other = Simd::in_register(load_first<Simd, Reals>(across.at[j] + at, bytes));
            TESSELT_UNROLLED
            for (int i = 0; i < rows; ++i) {
                sums[j * rows + i] = Simd::fused(column[i], other, sums[j * rows + i]);
            }
        }
    }
};

template <class Math> consteval SmallKernels make_small_kernels() {
    constexpr int tile_vectors = Math::Simd::tile_vectors;
    constexpr int cols = SmallKernels::most_cols;
    SmallKernels table{};
    for_each_index<tile_vectors * cols>([&](auto i) {
        if constexpr (i % cols < SmallKernels::cols_for(i / cols + 1, tile_vectors)) {
            table.outer[i / cols][i % cols] = RegisterTile<Math, i / cols + 1, i % cols + 1>::run_small;
        }
    });
    for_each_index<__builtin_ctz(Math::lanes) + 1>([&](auto i) {
        table.turn[i] = SmallSteps<Math>::template turn<1 << i>;
        if constexpr (1 << i <= SmallKernels::most_dot_rows) {
            table.dots[i] = SmallSteps<Math>::template dots<1 << i>;
        }
    });
    table.thin_turn[0] = SmallSteps<Math>::template turn<Math::lanes, greater(Math::lanes / 4, 1)>;
    table.thin_turn[1] = SmallSteps<Math>::template turn<Math::lanes, Math::lanes / 2>;
    table.pad = SmallSteps<Math>::pad;
    return table;
}

template <class Math> constexpr SmallKernels small_kernels = make_small_kernels<Math>();

} // namespace tesselt::cpu
