#include "cpu/model.hpp"

#include "cpu/job.hpp"
#include "cpu/small.hpp"
#include "cpu/threads.hpp"

#include <bit>

namespace tesselt::cpu {
namespace {

// Costs are in cycles of a core that starts two vector multiply-adds in each.
constexpr double cycles_per_us = 4000;
constexpr double call_cycles = 200;
constexpr double block_cycles = 150;

double real(i64 count) { return static_cast<double>(count); }

/// One batch of a problem, as the kernels see it.
class Model {
public:
    Model(const InstructionSet& set, const Config& config, const Gemm& gemm)
        : gemm_(gemm), config_(config), math_(arithmetic_for(set, gemm)), a_(gemm.a, gemm.a_blocks, math_),
          b_(gemm.b, gemm.b_blocks, math_), m_(gemm.m * (is_complex(gemm.sum_type) ? 2 : 1)),
          n_(gemm.n * (is_complex(gemm.sum_type) ? 2 : 1)), words_(real(math_.words(gemm.k))),
          stretches_(real(ceil_div(math_.words(gemm.k), config.depth))) {}

    [[nodiscard]] double cycles() const {
        return (config_.family == Family::streamed ? streamed() : tiled()) * (gemm_.gated ? 2 : 1);
    }

private:
    [[nodiscard]] double bytes(const Input& input, i64 lines) const {
        return real(lines) * real(gemm_.k) * bits_of(Factor::real_type(input.type)) / 8;
    }

    /// Reading an operand once, from L2 if that holds all its batches, and otherwise from memory. Grids are timed with
    /// cold caches, so a rate for L3 would skew the corrections that they carry over to larger sizes.
    [[nodiscard]] double reading(const Input& input, i64 lines) const {
        const double footprint = bytes(input, lines) * real(gemm_.batch);
        return bytes(input, lines) / (footprint < 512 * kib ? 64 : 11);
    }

    /// A few lines are converted at a time, one stretch deep.
    [[nodiscard]] double converting(const Factor& factor, i64 lines) const {
        const bool scaled = factor.blocks().present();
        const double vectors = real(math_.vectors(lines));
        return factor.native() ? 0 : vectors * (words_ * (scaled ? 6 : 2) + stretches_ * (scaled ? 600 : 100));
    }

    [[nodiscard]] double rearranging(i64 lines, bool transposed) const {
        const i64 lanes = math_.vector_bytes / math_.word_bytes;
        const double vectors = transposed ? real(math_.vectors(lines)) * real(round_up(math_.words(gemm_.k), lanes))
                                          : real(math_.vectors(lines)) * words_;
        return 60 + vectors * (transposed ? 3.5 : 1.5);
    }

    /// Tiles with few sums wait for the latency of a multiply-add.
    [[nodiscard]] double tile_steps() const {
        const auto tile = [&](i64 rows, i64 cols) {
            const double step = greater(real(math_.vectors(rows) * cols) / 2, math_.has_tiny != nullptr ? 6.0 : 4.0);
            return rows * cols == 0 ? 0 : step * words_ + 16 * stretches_;
        };
        const auto panel = [&](i64 rows) {
            const i64 cols = math_.strip_cols(rows, n_);
            return real(n_ / cols) * tile(rows, cols) + tile(rows, n_ % cols);
        };
        return real(m_ / math_.panel_rows()) * panel(math_.panel_rows()) + panel(m_ % math_.panel_rows());
    }

    [[nodiscard]] double tiled() const {
        const bool packed = config_.family == Family::packed;
        const bool a_in_place = !packed && !a_.k_major() && a_.has_words(gemm_.k);
        const bool b_in_place = b_.has_words(gemm_.k) && (b_.k_major() || !packed);
        // A band that stays in L1 is cheaper to write.
        const bool close = !packed && lesser<double>(words_, config_.depth) * math_.panel_bytes() <= 32 * kib;
        const double a_cost = (a_in_place ? 0 : rearranging(m_, a_.k_major()) * (close ? 0.4 : 1)) +
                              converting(a_, m_) + reading(gemm_.a, m_);
        const double b_cost =
            b_in_place ? 0 : rearranging(n_, !b_.k_major()) + converting(b_, n_) + reading(gemm_.b, n_);

        // What is not packed has to be close together to stay in cache, and narrow bands pass over B and D often.
        const auto scattered = [&](const Input& input) {
            return real(input.ld * size_of(input.type)) * words_ / greater(stretches_, 1.0) > 256 * kib;
        };
        double slowdown = 1;
        slowdown += a_in_place && scattered(gemm_.a) ? 0.06 : 0;
        // Columns that lie a multiple of 1 KiB apart share a quarter of L1's sets, or fewer.
        slowdown += a_in_place && gemm_.a.ld * math_.word_bytes % kib == 0 && n_ > 128 ? 0.1 : 0;
        slowdown += b_in_place && !b_.k_major() && scattered(gemm_.b) ? 0.15 : 0;
        slowdown += !packed && m_ > math_.panel_rows() && real(m_ + gemm_.k) * real(n_) > 128 * kib ? 0.06 : 0;
        slowdown += !packed && bytes(gemm_.b, n_) * real(m_ / math_.panel_rows()) > 192 * mib ? 0.15 : 0;
        const double blocking = is_small(math_, config_, gemm_) ? 0 : block_cycles;
        return blocking + greater(tile_steps() * slowdown, reading(gemm_.b, n_)) + a_cost * real(ceil_div(n_, 1536)) +
               b_cost * real(ceil_div(m_, 1024));
    }

    [[nodiscard]] double streamed() const {
        const bool a_weights = m_ >= n_;
        const Factor& weights = a_weights ? a_ : b_;
        const i64 lines = greater(m_, n_);
        const i64 tokens = lesser(m_, n_);
        const i64 lanes = math_.vector_bytes / math_.word_bytes;
        const bool narrow = narrow_dots_for(math_, weights, tokens) != nullptr;
        const i64 at_once =
            weights.k_major() && !narrow ? math_.dot[dot_shape_for(math_, tokens)].tokens : lesser<i64>(tokens, 64);
        const double weight_vectors = real(lines) * words_ / real(lanes);
        double pass = 0;
        if (narrow) {
            pass = weight_vectors * (0.6 + 0.65 * real(tokens));
        } else if (weights.k_major()) {
            const double vectors = real(math_.vectors(math_.words(gemm_.k)));
            const double group = vectors * real(math_.dot_lines * at_once) / 2 + 60 * stretches_;
            pass = 1.04 * real(ceil_div(lines, math_.dot_lines)) * group;
        } else {
            const double piece = math_.tile_vectors * (0.55 * real(at_once) + 0.5 * math_.group);
            pass = real(ceil_div(lines, math_.panel_rows())) * (words_ + sweep_steps) * piece;
        }
        pass += narrow ? 0 : converting(weights, lines);
        pass = greater(pass, reading(a_weights ? gemm_.a : gemm_.b, lines));
        const Factor& other = a_weights ? b_ : a_;
        const double packing =
            rearranging(tokens, true) + converting(other, tokens) + reading(a_weights ? gemm_.b : gemm_.a, tokens);
        return block_cycles + call_cycles + pass * real(ceil_div(tokens, at_once)) +
               packing * real(ceil_div(lines, 4096)) + 1.5 * real(m_) * real(n_);
    }

    const Gemm& gemm_;
    const Config& config_;
    const Arithmetic& math_;
    Factor a_;
    Factor b_;
    i64 m_;
    i64 n_;
    double words_;
    double stretches_;
};

} // namespace

i64 part_column_bytes(const Gemm& gemm) { return round_up(gemm.m * size_of(gemm.sum_type), cache_line); }

i64 part_bytes(const Gemm& gemm) { return part_column_bytes(gemm) * gemm.n * (is_complex(gemm.sum_type) ? 2 : 1); }

i64 most_parts(const Gemm& gemm) {
    constexpr i64 room = i64{sizeof(Scratch::parts)} - kib; // The epilogue reads past the last column.
    if (gemm.gated || gemm.invariant) {
        return 1;
    }
    return gemm.m * gemm.n * gemm.batch > room ? 0 : room / greater<i64>(part_bytes(gemm) * gemm.batch, 1);
}

i64 natural_parts(const Gemm& gemm) {
    constexpr i64 shortest_part = 8 * kib; // In bytes of a line. Adding up the parts then costs under 1%.
    constexpr i64 enough_tasks = 64;
    const i64 by_depth = gemm.k * size_of(gemm.a.type) / shortest_part;
    if (by_depth < 2) {
        return 1;
    }
    const i64 by_tasks = enough_tasks / (ceil_div(gemm.m, 64) * ceil_div(gemm.n, 64) * gemm.batch);
    return by_tasks < 4 ? 1 : greater<i64>(lesser(lesser(by_depth, by_tasks), most_parts(gemm)), 1);
}

double work_of(const Gemm& gemm) {
    // Moving an element costs about six multiply-adds.
    const double m = real(gemm.a_rows());
    const double n = real(gemm.n);
    const double k = real(gemm.k);
    return (m * n * k + 6 * (m * k + n * k + m * n)) * real(gemm.batch) * size_of(gemm.a.type) / 4;
}

bool worth_threads(double work, int limit) { return limit > 1 && work > 6e5 + 3e4 * limit; }

int threads_for(double work, int limit) { return worth_threads(work, limit) ? lesser(limit, available_threads()) : 1; }

double estimate_us(const InstructionSet& set, const Config& config, i64 parts, const Gemm& gemm) {
    const double adding = parts > 1 ? real(parts) * (call_cycles + real(part_bytes(gemm)) / 16) : 0;
    const double cycles = call_cycles + (Model(set, config, gemm).cycles() + adding) * real(gemm.batch);
    return cycles / cycles_per_us / (worth_threads(gemm) ? std::bit_floor(static_cast<u32>(gemm.unit_limit)) : 1);
}

} // namespace tesselt::cpu
