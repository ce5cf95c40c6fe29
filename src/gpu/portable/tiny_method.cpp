// Plans the kernel for batches of small matrices: how they lie in shared memory, and how many a block takes.
#include "gpu/portable/config.hpp"
#include "gpu/portable/method.hpp"
#include "kernels/passes/arguments.hpp"
#include "kernels/portable/arguments.hpp"

#include <algorithm>
#include <cmath>

namespace tesselt::portable {
namespace {

using passes::vector_length;

constexpr i64 longest_side = 4096;

/// A pitch of an odd number of chunks spreads what lies a pitch apart over the banks.
constexpr i64 odd_chunks(i64 bytes) { return (ceil_div(bytes, chunk_bytes) | 1) * chunk_bytes; }

/// `GroupLayout` before its divisors are worked out, which takes too long for `fit`.
struct Placement {
    i64 lines = 1;
    i64 line_bytes = 0;
    i64 line_chunks = 1;
    i64 line_pitch = 0;
    i64 matrix_pitch = 0;
    bool shifted = false;
    bool flat = false;

    static Placement of(const Input& input, i64 rows, i64 k) {
        const i64 size = size_of(input.type);
        const i64 lines = input.k_major ? rows : k;
        const i64 line = (input.k_major ? k : rows) * size;
        const i64 ld = lines > 1 ? input.ld * size : line;
        const i64 stride = input.stride * size;
        const bool whole_strides = !input.indirect && stride % chunk_bytes == 0;
        const bool on_boundaries = whole_strides && reinterpret_cast<u64>(input.data) % chunk_bytes == 0;
        const i64 shift = on_boundaries ? 0 : chunk_bytes - size;
        const i64 extent = (lines - 1) * ld + line;
        const bool shared = stride == 0 && !input.indirect;
        if (lines > 1 && ld % chunk_bytes == 0 && (ld >= line + chunk_bytes || ld % 64 == 0)) {
            const i64 pitch = odd_chunks(line + shift);
            return {
                lines,         line, ceil_div(line + shift, chunk_bytes), pitch, shared ? 0 : odd_chunks(lines * pitch),
                !on_boundaries};
        }
        const bool dense = !input.indirect && stride < extent + chunk_bytes && stride % 64 != 0;
        return {1,
                extent,
                ceil_div(extent + shift, chunk_bytes),
                ld,
                shared || dense ? stride : odd_chunks(extent + shift),
                !on_boundaries,
                shared || dense};
    }

    [[nodiscard]] bool aligned() const { return !shifted && line_pitch % chunk_bytes == 0; }

    /// Of a group, with room for its shift.
    [[nodiscard]] i64 bytes(i64 count) const {
        const i64 last = lines > 1 ? lines * line_pitch : line_bytes + (flat ? flat_alignment : chunk_bytes);
        return round_up((count - 1) * matrix_pitch + last, flat_alignment);
    }

    [[nodiscard]] GroupLayout layout(const Input& input, u32 offset) const {
        const auto size = static_cast<u32>(size_of(input.type));
        const auto pitch = static_cast<u32>(line_pitch);
        return {Divisor::of(line_chunks),
                Divisor::of(lines),
                input.ld * size,
                (lines - 1) * input.ld * size + line_bytes,
                static_cast<u32>(line_bytes),
                pitch,
                static_cast<u32>(matrix_pitch),
                input.k_major ? pitch : size,
                input.k_major ? size : pitch,
                offset,
                flat,
                shifted,
                aligned()};
    }
};

/// Whether the epilogue's operands run on from column to column and from batch to batch.
bool is_flat(const Gemm& gemm) {
    const auto runs_on = [&](const View& view) {
        return !view.present() || (!view.indirect && view.row == 1 && (view.col == gemm.m || gemm.n == 1) &&
                                   view.stride == gemm.m * gemm.n);
    };
    return runs_on(gemm.d) && runs_on(gemm.c) && runs_on(gemm.aux) && gemm.bias_use != Bias::add &&
           !gemm.alpha_vector.present() && !gemm.scale_a.present() && !gemm.scale_b.present();
}

class TinyMethod final : public Method {
public:
    TinyMethod(const gpu::Driver& driver, const TinyConfig& config, u32 side)
        : driver_(driver), hardware_(driver.hardware()), config_(config), kernel_(driver.kernel(name_of(config))),
          side_(side) {}

    [[nodiscard]] SolutionInfo info() const override {
        const std::string kernel = name_of(config_);
        const auto side = static_cast<int>(side_);
        return {kernel + "_" + std::to_string(side), kernel, side, side,
                is_wave_square(side_) ? config_.math.depth() : 4};
    }

    [[nodiscard]] bool may_win(const Gemm& gemm) const override { return gemm.batch >= 8; }

    [[nodiscard]] Fit fit(Choice choice, const Gemm& gemm, std::size_t /*workspace_bytes*/) const override {
        if (!gemm.plain() || gemm.invariant) {
            return {"it takes only plain problems"};
        }
        if (choice.split_k > 1 || gemm.bias_use == Bias::gradient_d) {
            return {"it neither splits K nor gives the bias gradient of D"};
        }
        constexpr const char* too_large = "its matrices must fit in shared memory";
        if (std::max({gemm.m, gemm.n, gemm.k}) > longest_side) {
            return {too_large};
        }
        const Plan plan = plan_for(gemm);
        // A call's pointers may be less aligned than these, which at worst triples the space that short lines need.
        if (plan.bytes(1) > hardware_.shared_bytes_per_block / 3) {
            return {too_large};
        }
        return {nullptr, us(gemm, plan)};
    }

    void launch(Choice /*choice*/, const Gemm& gemm, Workspace /*workspace*/, Stream stream) const override {
        const Plan plan = plan_for(gemm);
        TinyArguments arguments{};
        arguments.gemm = gemm;
        arguments.a = plan.a.layout(gemm.a, 0);
        arguments.b = plan.b.layout(gemm.b, plan.a.bytes(plan.group));
        arguments.sums_offset = arguments.b.offset + plan.b.bytes(plan.group) + plan.overrun;
        arguments.group = plan.group;
        arguments.threads = plan.threads;
        arguments.side = side_;
        arguments.squares_m = Divisor::of(ceil_div(gemm.m, side_));
        arguments.squares_n = Divisor::of(ceil_div(gemm.n, side_));
        arguments.rows = Divisor::of(gemm.m);
        arguments.columns = Divisor::of(gemm.n);
        arguments.column_vectors = Divisor::of(ceil_div(gemm.m, vector_length));
        arguments.column_pad = column_pad(gemm);
        const auto dense = [](const Input& input, i64 elements) { return !input.indirect && input.stride <= elements; };
        if (gemm.k > 0 && dense(gemm.a, gemm.m * gemm.k) && dense(gemm.b, gemm.n * gemm.k)) {
            arguments.early_blocks = hardware_.units * resident(plan);
        }
        arguments.flat = is_flat(gemm);
        arguments.plain = passes::is_plain(gemm);
        arguments.blocks = blocks_for(ceil_div(gemm.batch, plan.group), gemm, hardware_);
        driver_.launch({kernel_, arguments.blocks, arguments.threads, static_cast<u32>(plan.bytes(plan.group))},
                       arguments, stream);
    }

private:
    struct Plan {
        Placement a;
        Placement b;
        i64 overrun = 0;   ///< How far waves may read past the inputs.
        i64 sum_bytes = 0; ///< Of one matrix.
        i64 lanes = 0;     ///< That one matrix keeps busy.
        i64 group = 1;

        i64 threads = 0;

        /// The sums may begin a part of a vector late, and be read a part of one too far.
        [[nodiscard]] i64 bytes(i64 count) const {
            return a.bytes(count) + b.bytes(count) + overrun + count * sum_bytes + 64;
        }
    };

    static u32 column_pad(const Gemm& gemm) { return gemm.m % 16 == 0 ? vector_length : 0; }

    /// Groups are small enough for a unit to hold six, and for a short batch to reach every unit.
    [[nodiscard]] Plan plan_for(const Gemm& gemm) const {
        Plan plan;
        if (gemm.k > 0) {
            plan.a = Placement::of(gemm.a, gemm.m, gemm.k);
            plan.b = Placement::of(gemm.b, gemm.n, gemm.k);
            const i64 k_pitch =
                std::max(gemm.a.k_major ? 2 : plan.a.line_pitch, gemm.b.k_major ? 2 : plan.b.line_pitch);
            plan.overrun = is_wave_square(side_) ? round_up((config_.math.shares() - 1) * k_pitch, chunk_bytes) : 0;
        }
        plan.sum_bytes = (gemm.m + column_pad(gemm)) * gemm.n * std::max(config_.math.element_bytes(), 4);
        plan.lanes = ceil_div<u32>(gemm.m, side_) * ceil_div<u32>(gemm.n, side_) *
                     (is_wave_square(side_) ? config_.math.lanes() : 1);
        const i64 room = std::max(hardware_.shared_bytes_per_block / 6 - 1024, 15 << 10);
        const i64 first = plan.bytes(1);
        plan.threads =
            first > room || hardware_.wave_size > 32 ? TinyConfig::most_threads : TinyConfig::most_threads / 2;
        const i64 fitting = 1 + std::max<i64>(room - first - 2 * flat_alignment, 0) /
                                    (plan.a.matrix_pitch + plan.b.matrix_pitch + plan.sum_bytes);
        const i64 filling = std::min(plan.threads / plan.lanes, ceil_div(gemm.batch, hardware_.units * 2));
        plan.group = std::min(fitting, std::max(filling, ceil_div(gemm.batch, hardware_.units * 4)));
        if (const i64 rounds = plan.group * plan.lanes / plan.threads; rounds == 1 || rounds == 2) {
            plan.group = std::max<i64>(rounds * plan.threads / plan.lanes, 1); // Leave no round nearly idle.
        }
        return plan;
    }

    [[nodiscard]] i64 resident(const Plan& plan) const {
        const i64 by_memory = (hardware_.shared_bytes_per_block + 1024) / (plan.bytes(plan.group) + 1024);
        return std::min(by_memory, TinyConfig::most_threads * TinyConfig::resident / plan.threads);
    }

    /// The instructions that a lane spends on one square.
    [[nodiscard]] double square_instructions(const Gemm& gemm, const Plan& plan) const {
        const double side = side_;
        if (is_wave_square(side_)) {
            const bool whole_fragments = config_.math.loads_matrices() && plan.a.aligned() && plan.b.aligned();
            return 55 + side * side * 0.15 +
                   ceil_div(gemm.k, config_.math.depth()) * side * (whole_fragments ? 1.6 : 5);
        }
        const int size = config_.math.element_bytes();
        const double reads = side * (size == 2 ? 5.1 : size == 4 ? 3.4 : 5);
        return 80 + side * (2.3 + side * 0.8) + gemm.k * (reads + side * side * (size == 8 ? 2 : 1));
    }

    [[nodiscard]] double us(const Gemm& gemm, const Plan& plan) const {
        const auto batch = static_cast<double>(gemm.batch);
        const auto outputs = static_cast<double>(gemm.m * gemm.n);
        const auto moved = [](const Placement& input) {
            return input.matrix_pitch == 0 ? 0.0 : static_cast<double>(input.lines * input.line_bytes);
        };
        const double input_bytes = moved(plan.a) + moved(plan.b);
        const double memory_us =
            batch * (input_bytes + outputs * size_of(gemm.d.type)) / (hardware_.memory_gb_per_s * 0.815e3);

        const double square = square_instructions(gemm, plan);
        const double output = !is_flat(gemm) ? 16 : 8.9;
        const double moving = plan.group * (input_bytes * 3.55 + outputs * output) + plan.threads * 65;
        const double block = round_up(plan.group * plan.lanes, 32) * square + moving;
        const double chain =
            70 + 2.2 * (ceil_div(plan.group * plan.lanes, plan.threads) * square + moving / plan.threads);
        const double share = std::ceil(batch / (plan.group * gemm.unit_limit));
        const double clocks = std::max(share * block / 90, std::max(share / resident(plan), 1.0) * chain);
        const double unit_us = clocks / (hardware_.clock_ghz * 0.9e3);
        return 1.9 + std::max(memory_us, unit_us) + 0.025 * std::min(memory_us, unit_us);
    }

    const gpu::Driver& driver_;
    const gpu::Hardware& hardware_;
    TinyConfig config_;
    gpu::KernelId kernel_;
    u32 side_;
};

} // namespace

std::unique_ptr<Method> make_tiny_method(const gpu::Driver& driver, const TinyConfig& config, u32 side) {
    return std::make_unique<TinyMethod>(driver, config, side);
}

} // namespace tesselt::portable
