#include "tools/check/reference.hpp"

#include "core/validate.hpp"
#include "kernels/tools/expect.hpp"
#include "tools/check/bounds.hpp"
#include "tools/check/run_task.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace tesselt::tools {
namespace {

/// Limits that keep a reference to about a tenth of a second, and its memory to a few operands' worth.
struct Budget {
    double elements;
    double products;
};
constexpr Budget host_budget{0x1p21, 0x1p28};
constexpr Budget gpu_budget{0x1p26, 0x1p39};

constexpr Pick single{1, 1};

Sample sample_of(const Piece& piece, const Epilogue& epilogue, Budget budget) {
    const Place size = piece.size;
    Sample sample{{size.row, size.row}, {size.col, size.col}, {size.batch, size.batch}};
    const auto affordable = [&] {
        const auto elements = static_cast<double>(sample.elements());
        const auto lines = static_cast<double>((sample.rows.count + sample.cols.count) * sample.batches.count);
        const auto depth = static_cast<double>(piece.k);
        return elements <= budget.elements && elements * depth <= budget.products &&
               lines * depth <= 8 * budget.elements;
    };
    // amax depends on every element, and a gradient of D on whole lines.
    const bool sums_lines = epilogue.bias == Bias::gradient_d;
    const Pick* kept_whole = !sums_lines ? nullptr : epilogue.axis == Axis::m ? &sample.cols : &sample.rows;
    while (!epilogue.amax && !affordable()) {
        Pick* longest = &sample.batches;
        for (Pick* pick : {&sample.rows, &sample.cols}) {
            longest = pick != kept_whole && pick->count > longest->count ? pick : longest;
        }
        if (longest->count <= 4) {
            break;
        }
        longest->count = ceil_div(longest->count, 2);
    }
    return sample;
}

/// alpha or beta as the kernel receives it.
Estimate scalar_of(std::complex<double> value, bool on_device, const Problem& problem) {
    const auto received = [&](double part) {
        return rounded(on_device ? rounded(part, part_type(problem.scale_type)) : part,
                       part_type(epilogue_type(problem)));
    };
    return {received(value.real()), received(value.imag()), 0};
}

Expectation expectation(Testbed& testbed, std::string_view name, const std::string& label, const Block& block,
                        const Tensor& tensor, Sample sample) {
    Expectation output{name, label, &block, tensor, sample, nullptr};
    output.intervals = testbed.allocate(output.values() * sizeof(Interval));
    return output;
}

/// Memory that one piece after another uses. All work is on one stream, so none need wait for the last.
class Scratch {
public:
    explicit Scratch(Testbed& testbed) : testbed_(testbed) {}

    template <class T> T* take(i64 count) {
        if (taken_ == buffers_.size()) {
            buffers_.emplace_back();
        }
        auto& [buffer, bytes] = buffers_[taken_++];
        if (!buffer || bytes < count * sizeof(T)) {
            outgrown_.push_back(std::move(buffer));
            bytes = count * sizeof(T);
            buffer = testbed_.allocate(bytes);
        }
        return reinterpret_cast<T*>(buffer.get());
    }

    void reuse() { taken_ = 0; }

private:
    Testbed& testbed_;
    std::vector<std::pair<Buffer, std::size_t>> buffers_;
    std::vector<Buffer> outgrown_; // Work that is enqueued may still use them.
    std::size_t taken_ = 0;
};

class PieceReference {
public:
    PieceReference(Testbed& testbed, Scratch& scratch, const Piece& piece, Sample sample)
        : testbed_(testbed), scratch_(scratch), piece_(piece), source_(*piece.source), problem_(source_.problem),
          epilogue_(problem_.epilogue), sample_(sample) {}

    /// `amax` is null unless the case has one.
    void expect(const CaseMemory& memory, Interval* amax, std::vector<Expectation>& outputs) {
        const auto add = [&](std::string_view name, const Block& block, const Tensor& tensor, Sample sample) {
            return outputs.emplace_back(expectation(testbed_, name, piece_.label, block, tensor, sample)).allowed();
        };
        const Estimate* up = epilogue_.gated ? upper_half() : nullptr;
        Expect task = linear_part(piece_);
        task.up = up;
        task.aux_input = epilogue_.aux == Aux::gradient ? piece_.aux : Tensor{};
        task.activator = {epilogue_.activation, rounded(epilogue_.clamp_low, part_type(task.arithmetic.type)),
                          rounded(epilogue_.clamp_high, part_type(task.arithmetic.type))};
        task.scale_d = piece_.scale_d;
        task.scale_aux = piece_.scale_aux;
        task.amax = reinterpret_cast<u64*>(amax);
        task.d = add("D", memory.d, piece_.d, sample_);
        if (epilogue_.aux == Aux::output) {
            task.aux = add("aux", memory.aux, piece_.aux, sample_);
        }
        if (epilogue_.bias == Bias::gradient_d) {
            task.unrounded = scratch_.take<Estimate>(sample_.elements());
        }
        run_task(testbed_, task, sample_.elements(), 40);
        if (epilogue_.bias > Bias::add) {
            expect_bias_gradient(task.unrounded, add("bias gradient", memory.bias, piece_.bias, gradient_sample()));
        }
    }

private:
    Panel gather(const Piece& piece, Axis axis, Type round_to) {
        const bool is_b = axis == Axis::n;
        const Tensor& source = is_b ? piece.b : piece.a;
        const Pick rows = is_b ? sample_.cols : sample_.rows;
        const int parts = parts_of(source.type);
        Panel panel{nullptr, rows.count * (is_b ? parts : 1), piece.k * parts};
        const i64 quads = sample_.batches.count * panel.groups() * panel.depth;
        panel.quads = scratch_.take<Quad>(quads);
        const Gather task{source,
                          is_b ? piece.b_blocks : piece.a_blocks,
                          round_to,
                          (is_b ? problem_.op_b : problem_.op_a) == Op::conjugate_transpose,
                          is_b && parts == 2,
                          rows,
                          sample_.batches,
                          panel};
        run_task(testbed_, task, quads, 30);
        return panel;
    }

    const Sum* multiply(Panel a, Panel b) {
        const Multiply task{a, b, scratch_.take<Sum>(sample_.batches.count * a.rows * b.rows)};
        run_task(testbed_, task, sample_.batches.count * task.tiles_in_a_batch(), 20 + 6 * a.depth);
        return task.sums;
    }

    /// Null unless scaled weights may be rounded to the other input's type, and that can change them.
    const Sum* multiply_rounded(const Piece& piece) {
        const std::optional<Axis> axis = weights_axis(problem_);
        if (!axis || source_.data == Data::integers ||
            !(axis == Axis::m ? piece.a_blocks : piece.b_blocks).scales.present()) {
            return nullptr;
        }
        return axis == Axis::m ? multiply(gather(piece, Axis::m, problem_.b.type), b_)
                               : multiply(a_, gather(piece, Axis::n, problem_.a.type));
    }

    /// Multiplies, and describes the steps that lead up to the activation.
    Expect linear_part(const Piece& piece) {
        Expect task{};
        if (reads_inputs(source_) && sample_.elements() > 0) {
            a_ = gather(piece, Axis::m, problem_.round_a == problem_.a.type ? Type::none : problem_.round_a);
            b_ = gather(piece, Axis::n, problem_.round_b == problem_.b.type ? Type::none : problem_.round_b);
        }
        if (source_.alpha != 0.0 && sample_.elements() > 0) {
            task.sums = multiply(a_, b_);
            task.rounded_sums = multiply_rounded(piece);
        }
        task.sample = sample_;
        task.bound = product_bound(source_, piece.k, testbed_.backend().info().has_tf32);
        task.summing = {sum_type(problem_)};
        task.arithmetic = {epilogue_type(problem_)};
        task.alpha = scalar_of(source_.alpha, source_.device_alpha, problem_);
        task.beta = scalar_of(source_.beta, source_.device_beta, problem_);
        task.alpha_vector = piece.alpha_vector;
        task.scale_a = piece.scale_a;
        task.scale_b = piece.scale_b;
        task.scale_c = piece.scale_c;
        task.c = source_.beta != 0.0 ? piece.c : Tensor{};
        task.bias = epilogue_.bias == Bias::add ? piece.bias : Tensor{};
        task.d_type = problem_.d.type;
        task.aux_type = epilogue_.aux_matrix->type;
        return task;
    }

    const Estimate* upper_half() {
        const i64 length = epilogue_.axis == Axis::m ? piece_.size.row : piece_.size.col;
        Expect task = linear_part(piece_.along(epilogue_.axis, length, length));
        task.unrounded = scratch_.take<Estimate>(sample_.elements());
        run_task(testbed_, task, sample_.elements(), 20);
        return task.unrounded;
    }

    [[nodiscard]] bool gradient_along_m() const {
        return epilogue_.bias == Bias::gradient_d ? epilogue_.axis == Axis::m : epilogue_.bias == Bias::gradient_a;
    }

    [[nodiscard]] Sample gradient_sample() const {
        const bool along_m = gradient_along_m();
        Sample sample{along_m ? sample_.rows : single, along_m ? single : sample_.cols, sample_.batches};
        sample.batches.count = sample_.elements() > 0 ? sample.batches.count : 0;
        return sample;
    }

    void expect_bias_gradient(const Estimate* unrounded, Interval* gradient) const {
        const bool of_d = epilogue_.bias == Bias::gradient_d;
        const bool along_m = gradient_along_m();
        ExpectLineSums task{};
        task.panel = along_m ? a_ : b_;
        task.unrounded = unrounded;
        task.lines = along_m ? sample_.rows.count : sample_.cols.count;
        task.length = !of_d ? problem_.k : along_m ? problem_.n : problem_.m;
        task.sums_rows = along_m;
        task.arithmetic = {of_d ? epilogue_type(problem_) : sum_type(problem_)};
        task.bound = addition_bound(task.arithmetic.type, task.length, source_.data);
        task.type = epilogue_.bias_type;
        task.gradient = gradient;
        run_task(testbed_, task, gradient_sample().elements(), 4 * task.length);
    }

    Testbed& testbed_;
    Scratch& scratch_;
    const Piece& piece_;
    const Case& source_;
    const Problem& problem_;
    const Epilogue& epilogue_;
    Sample sample_;
    Panel a_{};
    Panel b_{};
};

/// Past the last group D and aux are 0, or left alone.
void expect_rest(Testbed& testbed, const CaseMemory& memory, Budget budget, std::vector<Expectation>& outputs) {
    const Problem& problem = memory.source().problem;
    const Piece rest = memory.rest().along_k(0, 0);
    const Sample sample = problem.zero_rest ? sample_of(rest, {}, budget) : Sample{};
    const Expectation& d = outputs.emplace_back(expectation(testbed, "D", rest.label, memory.d, rest.d, sample));
    testbed.set(d.allowed(), 0, d.values() * sizeof(Interval));
    if (problem.epilogue.aux == Aux::output) {
        const Expectation& aux =
            outputs.emplace_back(expectation(testbed, "aux", rest.label, memory.aux, rest.aux, sample));
        testbed.set(aux.allowed(), 0, aux.values() * sizeof(Interval));
    }
}

} // namespace

std::vector<Expectation> expected_outputs(Testbed& testbed, const CaseMemory& memory, double effort) {
    const Problem& problem = memory.source().problem;
    std::vector<std::pair<const CaseMemory*, Piece>> pieces;
    for (Piece& piece : memory.pieces()) {
        pieces.emplace_back(&memory, std::move(piece));
    }
    for (const CaseMemory& member : memory.members) {
        pieces.emplace_back(&member, member.whole()).second.label = "member " + std::to_string(pieces.size());
    }
    const Budget whole = testbed.runtime() != nullptr ? gpu_budget : host_budget;
    const double share = effort / static_cast<double>(std::max<std::size_t>(pieces.size(), 1));
    const Budget budget{whole.elements * share, whole.products * share};

    std::optional<Expectation> amax;
    if (problem.epilogue.amax) {
        amax = expectation(testbed, "amax", {}, memory.amax, memory.amax.tensor, {single, single, single});
        testbed.set(amax->allowed(), 0, sizeof(Interval));
    }
    std::vector<Expectation> outputs;
    Scratch scratch(testbed);
    for (const auto& [owner, piece] : pieces) {
        scratch.reuse();
        PieceReference(testbed, scratch, piece, sample_of(piece, problem.epilogue, budget))
            .expect(*owner, amax ? amax->allowed() : nullptr, outputs);
    }
    if (has_groups(problem)) {
        expect_rest(testbed, memory, budget, outputs);
    }
    if (amax) {
        outputs.push_back(std::move(*amax));
    }
    testbed.synchronize(); // The scratch memory is about to be released.
    return outputs;
}

} // namespace tesselt::tools
