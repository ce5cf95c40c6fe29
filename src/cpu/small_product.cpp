// A vector can run along any axis of a product. Along m, A must be contiguous that way; along n, B must be, and D comes
// out transposed; along k, both must be, and each vector has to be added up. Small matrices fill some of these far
// better than others, so the rows of D that fill whole vectors and those that are left over each take the cheapest.
#include "cpu/small_product.hpp"

#include <bit>

namespace tesselt::cpu {

class SmallProduct::Planner {
public:
    Planner(SmallProduct& product, const Arithmetic& math, const Gemm& gemm)
        : product_(product), math_(math), kernels_(*math.small), gemm_(gemm), size_(math.word_bytes),
          lanes_(math.vector_bytes >> std::countr_zero<u32>(math.word_bytes)) {}

    void plan() {
        const i64 rest = gemm_.m & (lanes_ - 1);
        const i64 whole = gemm_.m - rest;
        if (rest == 0 && !gemm_.a.k_major) {
            return add_along_m(0, whole);
        }
        const Way all = cheapest(gemm_.m);
        if (whole > 0 && rest > 0) {
            if (const Way upper = cheapest(whole), lower = cheapest(rest); upper.cost + lower.cost < all.cost) {
                (this->*upper.add)(0, whole);
                return (this->*lower.add)(whole, rest);
            }
        }
        (this->*all.add)(0, gemm_.m);
    }

private:
    /// Costs are in slots for a vector instruction, of which a cycle has two.
    struct Way {
        i64 cost;
        void (Planner::*add)(i64 row, i64 rows);
    };
    static constexpr i64 call_cost = 24;

    /// Lines of an operand, with the bytes to the next line and to the next element along k.
    struct Lines {
        Place place;
        i64 count;
        i64 ld;
        i64 step;
    };

    [[nodiscard]] Way cheapest(i64 rows) const {
        const i64 n = gemm_.n;
        const i64 k = gemm_.k;
        const i64 packing = gemm_.a.k_major                       ? turn_cost(rows, k)
                            : math_.reads_in_place(gemm_.a, rows) ? 0
                                                                  : call_cost + 8 * k * math_.vectors(rows);
        Way best{packing + outer_cost(rows, n), &Planner::add_along_m};
        const auto consider = [&](Way way) { best = way.cost < best.cost ? way : best; };
        if (math_.reads_in_place(gemm_.b, n)) {
            consider({outer_cost(n, rows) + turn_cost(rows, n), &Planner::add_along_n});
        }
        if (gemm_.b.k_major) {
            consider({(gemm_.a.k_major ? 0 : turn_cost(k, rows)) + dots_cost(rows), &Planner::add_along_k});
        }
        return best;
    }

    /// A step of a tile waits for its multiply-adds, its loads, or the latency of its sums.
    [[nodiscard]] i64 outer_cost(i64 rows, i64 cols) const {
        const i64 vectors = math_.vectors(rows);
        const i64 tiles = ceil_div(cols, SmallKernels::most_cols);
        const i64 step = greater(greater(vectors * cols, vectors * tiles + cols), 8 * tiles);
        return call_cost + step * gemm_.k + 2 * vectors * cols + 12 * tiles;
    }

    [[nodiscard]] i64 turn_cost(i64 rows, i64 cols) const {
        const int log = log_of_group(rows, lanes_);
        const i64 square = (log + 1) << log >> (2 * rows > lanes_ && 2 * cols <= lanes_ ? 1 : 0);
        return 2 * call_cost + math_.vectors(rows) * (math_.vectors(cols) * square + 3 * cols);
    }

    [[nodiscard]] i64 dots_cost(i64 rows) const {
        const i64 cols = math_.tile_vectors;
        const auto tile = [&](i64 height) {
            return math_.vectors(gemm_.k) * greater(height * cols, 2 * (height + cols)) + (2 * height + 5) * cols;
        };
        const int log = log_of_group(rows, dot_rows());
        const i64 rest = rows & ((1 << log) - 1);
        const i64 column = (rows >> log) * tile(1 << log) + (rest > 0 ? tile(1 << log_of_group(rest, lanes_)) : 0);
        return call_cost + column * ((gemm_.n + cols - 1) >> std::countr_zero<u64>(cols));
    }

    [[nodiscard]] i64 dot_rows() const { return lesser<i64>(lanes_, SmallKernels::most_dot_rows); }

    /// Kernels take rows in groups of a power of two.
    static int log_of_group(i64 rows, i64 most) {
        return static_cast<int>(std::bit_width(static_cast<u64>(lesser(rows, most) - 1)));
    }

    [[nodiscard]] Lines lines_of(Matrix matrix, i64 first, i64 count) const {
        const Input& input = matrix == in_a ? gemm_.a : gemm_.b;
        const i64 ld = input.k_major ? input.ld * size_ : size_;
        return {{matrix, first * ld}, count, ld, input.k_major ? size_ : input.ld * size_};
    }

    [[nodiscard]] i64 spare_ld(i64 rows) const { return round_up(rows * size_, cache_line); }

    /// Adds a call whose output begins at this element of D, or of a spare matrix if `spare_ld` is not 0.
    Call& add(SmallKernel kernel, i64 row, i64 rows, i64 col, i64 cols, i64 spare_ld) {
        const i64 out_ld = spare_ld != 0 ? spare_ld : gemm_.d.col * size_;
        const i64 c_ld = gemm_.c.col * size_;
        Call& call = product_.calls_[product_.count_++];
        call.kernel = kernel;
        call.step = {rows, cols, gemm_.k, 0, 0, 0, c_ld, out_ld, spare_ld != 0};
        call.y = {in_b, 0};
        call.c_offset = row * size_ + col * c_ld;
        call.out_offset = row * size_ + col * out_ld;
        product_.uses_spare_ = product_.uses_spare_ || spare_ld != 0;
        return call;
    }

    static void read(Call& call, Place x, i64 ld) {
        call.x = x;
        call.step.x_ld = ld;
    }

    /// Transposes `rows` lines of x.
    void add_turn(Place x, i64 x_ld, i64 row, i64 rows, i64 cols, i64 spare_ld) {
        const bool thin = 2 * rows > lanes_ && 2 * cols <= lanes_;
        const SmallKernel kernel =
            thin ? kernels_.thin_turn[4 * cols > lanes_] : kernels_.turn[log_of_group(rows, lanes_)];
        read(add(kernel, row, rows, 0, cols, spare_ld), x, x_ld);
    }

    /// Panels and tiles are as equal as can be, since narrow ones wait for their own sums.
    void add_tiles(const Lines& x, const Lines& y, i64 row, i64 spare_ld) {
        i64 panels = (math_.vectors(x.count) + math_.tile_vectors - 1) >> std::countr_zero<u32>(math_.tile_vectors);
        for (i64 done = 0; done < x.count; --panels) {
            const i64 vectors = ceil_div(math_.vectors(x.count - done), panels);
            const i64 rows = lesser(vectors * lanes_, x.count - done);
            const i64 tiles = ceil_div(y.count, SmallKernels::cols_for(vectors, math_.tile_vectors));
            const i64 narrow = y.count / tiles;
            const i64 wide_cols = y.count % tiles * (narrow + 1);
            const auto add_run = [&](i64 width, i64 col, i64 cols) {
                Call& call = add(kernels_.outer[vectors - 1][width - 1], row + done, rows, col, cols, spare_ld);
                read(call, {x.place.matrix, x.place.offset + done * size_}, x.step);
                call.y = {y.place.matrix, y.place.offset + col * y.ld};
                call.step.y_ld = y.ld;
                call.step.y_step = y.step;
            };
            if (wide_cols > 0) {
                add_run(narrow + 1, 0, wide_cols);
            }
            add_run(narrow, wide_cols, y.count - wide_cols);
            done += rows;
        }
    }

    void add_along_m(i64 row, i64 rows) {
        Lines a = lines_of(in_a, row, rows);
        if (!math_.reads_in_place(gemm_.a, rows)) {
            if (gemm_.a.k_major) {
                add_turn(a.place, a.ld, 0, rows, gemm_.k, spare_ld(rows));
            } else {
                read(add(kernels_.pad, 0, rows, 0, gemm_.k, spare_ld(rows)), a.place, a.step);
            }
            a = {{in_spare, 0}, rows, size_, spare_ld(rows)};
        }
        add_tiles(a, lines_of(in_b, 0, gemm_.n), row, 0);
    }

    void add_along_n(i64 row, i64 rows) {
        add_tiles(lines_of(in_b, 0, gemm_.n), lines_of(in_a, row, rows), 0, spare_ld(gemm_.n));
        add_turn({in_spare, 0}, spare_ld(gemm_.n), row, rows, gemm_.n, 0);
    }

    void add_along_k(i64 row, i64 rows) {
        Lines a = lines_of(in_a, row, rows);
        if (!gemm_.a.k_major) {
            add_turn(a.place, a.step, 0, gemm_.k, rows, spare_ld(gemm_.k));
            a = {{in_spare, 0}, rows, spare_ld(gemm_.k), size_};
        }
        const auto add_dots = [&](i64 first, i64 count) {
            Call& call = add(kernels_.dots[log_of_group(count, dot_rows())], row + first, count, 0, gemm_.n, 0);
            read(call, {a.place.matrix, a.place.offset + first * a.ld}, a.ld);
            call.step.y_ld = gemm_.b.ld * size_;
        };
        const i64 rest = rows & (dot_rows() - 1);
        if (rows > rest) {
            add_dots(0, rows - rest);
        }
        if (rest > 0) {
            add_dots(rows - rest, rest);
        }
    }

    SmallProduct& product_;
    const Arithmetic& math_;
    const SmallKernels& kernels_;
    const Gemm& gemm_;
    i64 size_;
    i64 lanes_;
};

// NOLINTNEXTLINE(clang-analyzer-optin.cplusplus.UninitializedObject): zeroing the calls would take longer than they do.
SmallProduct::SmallProduct(const Arithmetic& math, const Gemm& gemm) { Planner(*this, math, gemm).plan(); }

} // namespace tesselt::cpu
