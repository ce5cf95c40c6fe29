// The outer-product kernel: vectors of A's rows times broadcast words of B.
#pragma once

#include "cpu/simd/math.hpp"

#include <type_traits>

namespace tesselt::cpu {

/// `vectors` by `cols` sums in registers. Only the last vector of a column may be ragged.
template <class Math, int vectors, int cols> class RegisterTile {
    using Simd = typename Math::Simd;
    using Sum = typename Math::Sum;
    using Sums = typename Math::Sums;
    using Words = typename Math::Words;

public:
    static void run(const TileCall& call) {
        RegisterTile tile(call.rows, call.start);
        tile.multiply<true>(call.a, call.b, call.b_step, call.steps, call.ahead - call.b.data);
        if (call.partial.data != nullptr) {
            tile.each([&](Sums& sum, int i, int j) { sum += tile.read(call.partial, i, j); });
        }
        if (call.alpha != nullptr) {
            tile.scale(load<Sum>(call.alpha));
        }
        if (call.c.data != nullptr) {
            tile.add(call.c, load<Sum>(call.beta));
        }
        if constexpr (Math::element == Type::bf16) {
            if (call.narrow) {
                return tile.write_bf16(call.out);
            }
        }
        tile.write(call.out, tile.last_bytes_);
    }

    /// A row of tiles, as a `SmallKernel`.
    static void run_small(const SmallStep& given, const char* x, const char* y, const char* c, char* out,
                          const Scalars& scalars) {
        // What is worked out from a copy stays out of the loop, but takes registers that large tiles cannot spare.
        const std::conditional_t<vectors == 1, const SmallStep, const SmallStep&> step = given;
        for (i64 left = step.cols; left > 0; left -= cols, y += cols * step.y_ld, out += cols * step.out_ld) {
            RegisterTile tile(step.rows, nullptr);
            tile.multiply<false>({x, step.x_ld}, {y, step.y_ld}, step.y_step, step.depth, 0);
            if (scalars.alpha != 1) {
                tile.scale(static_cast<Sum>(scalars.alpha));
            }
            if (c != nullptr) {
                tile.add({c, step.c_ld}, static_cast<Sum>(scalars.beta));
                c += cols * step.c_ld;
            }
            tile.write({out, step.out_ld}, step.padded ? Simd::bytes : tile.last_bytes_);
        }
    }

private:
    TESSELT_FN RegisterTile(i64 rows, const char* start)
        : last_bytes_(rows * i64{sizeof(Sum)} - (vectors - 1) * Simd::bytes) {
        each([&](Sums& sum, int i, int) { sum = Math::offsets ? load<Sums>(start + i * Simd::bytes) : Sums{}; });
    }

    template <class Step> TESSELT_FN void each(Step step) {
        TESSELT_UNROLLED
        for (int j = 0; j < cols; ++j) {
            TESSELT_UNROLLED
            for (int i = 0; i < vectors; ++i) {
                step(sums_[j][i], i, j);
            }
        }
    }

    static TESSELT_FN Sums scale_add(Sums values, Sums factor, Sums addend) {
        if constexpr (same_type<Sum, u32>) {
            return values * factor + addend;
        } else {
            return Simd::fused(values, factor, addend);
        }
    }

    [[nodiscard]] TESSELT_FN Sums read(Source matrix, int i, int j) const {
        const char* from = matrix.data + j * matrix.ld + i * Simd::bytes;
        return i + 1 < vectors ? load<Sums>(from) : load_first<Simd, Sums>(from, last_bytes_);
    }

    TESSELT_FN void scale(Sum alpha) {
        const auto factor = splat<Sums>(alpha);
        each([&](Sums& sum, int, int) { sum *= factor; });
    }

    TESSELT_FN void add(Source c, Sum beta) {
        const auto factor = splat<Sums>(beta);
        each([&](Sums& sum, int i, int j) { sum = scale_add(read(c, i, j), factor, sum); });
    }

    TESSELT_FN void write(Target out, i64 last_bytes) {
        each([&](Sums& sum, int i, int j) {
            char* to = out.data + j * out.ld + i * Simd::bytes;
            i + 1 < vectors ? store(to, sum) : store_first<Simd>(to, sum, last_bytes);
        });
    }

    TESSELT_FN void write_bf16(Target out) {
        each([&](Sums& sum, int i, int j) __attribute__((always_inline)) {
            if (i % 2 == 0) {
                const Sums next = sums_[j][lesser(i + 1, vectors - 1)];
                const Words pair = shuffle<u16, Unzip<1>>(round_to_bf16<Math>(sum), round_to_bf16<Math>(next));
                const i64 left = ((vectors - 1 - i) * Simd::bytes + last_bytes_) >> 1;
                char* to = out.data + j * out.ld + i * Simd::bytes / 2;
                i + 2 < vectors ? store(to, pair) : store_first<Simd>(to, pair, left);
            }
        });
    }

    template <bool prefetches> TESSELT_FN void multiply(Source a, Source b, i64 b_step, i64 steps, i64 ahead) {
        for (i64 step = steps; step > 0; --step) {
            Words column[vectors];
            TESSELT_UNROLLED
            for (int i = 0; i < vectors; ++i) {
                const char* from = a.data + i * Simd::bytes;
                const bool ragged = Simd::has_masks && Math::group == 1 && i + 1 == vectors;
                column[i] = ragged ? load_first<Simd, Words>(from, last_bytes_) : load<Words>(from);
            }
            TESSELT_UNROLLED
            for (int j = 0; j < cols; ++j) {
                const Words word = Math::prepare(splat<Words>(load<typename Math::Word>(b.data + j * b.ld)));
                TESSELT_UNROLLED
                for (int i = 0; i < vectors; ++i) {
                    sums_[j][i] = Math::multiply_add(sums_[j][i], column[i], word);
                }
            }
            if constexpr (prefetches) {
                __builtin_prefetch(b.data + ahead + (step & (cols > 8 ? 15 : 7)) * b.ld); // Each column in turn.
            }
            a.data += a.ld;
            b.data += b_step;
        }
    }

    Sums sums_[cols][vectors];
    i64 last_bytes_;
};

} // namespace tesselt::cpu
