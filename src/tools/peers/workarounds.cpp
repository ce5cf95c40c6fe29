#include "core/validate.hpp"
#include "kernels/tools/gate.hpp"
#include "tools/case_parts.hpp"
#include "tools/check/run_task.hpp"
#include "tools/peers/peer.hpp"

#include <cstdint>
#include <utility>

namespace tesselt::tools {
namespace {

/// Bytes from the operands of a grouped problem to those of one group.
struct GroupOffsets {
    i64 a, b, c, d, bias;

    GroupOffsets(const Problem& problem, i64 group, i64 begin) {
        const i64 row = cuts(problem, Axis::m) ? begin : 0;
        const i64 col = cuts(problem, Axis::n) ? begin : 0;
        const i64 k = problem.batching == Batching::groups_of_k ? begin : 0;
        const auto offset = [&](const Matrix& matrix, bool second_is_dense, i64 first, i64 second) {
            const i64 within = second_is_dense ? first * matrix.ld + second : second * matrix.ld + first;
            return (group * matrix.stride + within) * size_of(matrix.type);
        };
        const Epilogue& epilogue = problem.epilogue;
        a = offset(problem.a, is_k_major(problem, Axis::m), row, k);
        b = offset(problem.b, is_k_major(problem, Axis::n), col, k);
        c = offset(*problem.c, problem.c->order == Order::row_major, row, col);
        d = offset(problem.d, problem.d.order == Order::row_major, row, col);
        bias = epilogue.bias == Bias::none ? 0
                                           : (group * epilogue.bias_stride + (epilogue.axis == Axis::m ? row : col)) *
                                                 size_of(epilogue.bias_type);
    }

    [[nodiscard]] Operands applied(Operands operands) const {
        operands.a = static_cast<const char*>(operands.a) + a;
        operands.b = static_cast<const char*>(operands.b) + b;
        operands.c = static_cast<const char*>(operands.c) + c;
        operands.d = static_cast<char*>(operands.d) + d;
        operands.bias = static_cast<const char*>(operands.bias) + bias;
        return operands;
    }
};

Case one_group(Case source, i64 size) {
    Problem& problem = source.problem;
    (cuts(problem, Axis::m) ? problem.m : cuts(problem, Axis::n) ? problem.n : problem.k) = size;
    problem.batching = Batching::strided;
    problem.batch = 1;
    source.groups = {};
    return source;
}

/// Whether `Gate` can follow the product.
bool has_simple_gate(const Problem& problem, const Operands& operands) {
    const Epilogue& epilogue = problem.epilogue;
    const Matrix& d = problem.d;
    return epilogue.axis == Axis::m &&
           (epilogue.activation == Activation::silu || epilogue.activation == Activation::gelu) && !epilogue.amax &&
           !epilogue.scale_d && size_of(d.type) == 2 && d.order == Order::column_major && d.ld == problem.m &&
           problem.m > 0 && problem.m % Gate::Piece::elements == 0 && problem.m * problem.n <= UINT32_MAX &&
           (cuts(problem, Axis::n) || (problem.batch == 1 && problem.batching == Batching::strided)) &&
           reinterpret_cast<std::uintptr_t>(operands.d) % alignof(Gate::Piece) == 0;
}

class Workarounds final : public Peer {
public:
    Workarounds(std::unique_ptr<Peer> library, Testbed& testbed) : library_(std::move(library)), testbed_(&testbed) {}

    [[nodiscard]] std::string title() const override { return library_->title(); }

    [[nodiscard]] Case stand_in(const Case& source) const override {
        const std::optional<Axis> axis = weights_axis(source.problem);
        if (!axis) {
            return library_->stand_in(source);
        }
        Case expanded = source;
        Problem& problem = expanded.problem;
        problem.a.type = problem.b.type = problem.round_a = problem.round_b =
            axis == Axis::m ? problem.b.type : problem.a.type;
        problem.a_blocks = problem.b_blocks = {};
        return expanded;
    }

    [[nodiscard]] std::vector<Run> candidates(const Case& source, const Operands& operands, int count) override {
        return source.problem.epilogue.gated ? then_gate(source, operands, count) : ungated(source, operands, count);
    }

private:
    std::vector<Run> ungated(const Case& source, const Operands& operands, int count) {
        return has_groups(source.problem) ? loop(source, operands) : library_->candidates(source, operands, count);
    }

    /// The host is taken to know the sizes, which in a real model would cost a wait for the device.
    std::vector<Run> loop(const Case& source, const Operands& operands) {
        const Problem& problem = source.problem;
        const Epilogue& epilogue = problem.epilogue;
        if (is_quantised(problem) || epilogue.aux != Aux::none || epilogue.amax || epilogue.alpha_vector ||
            epilogue.scale_a == Scale::vector || epilogue.scale_b == Scale::vector) {
            return {};
        }
        std::vector<std::pair<GroupOffsets, Run>> calls;
        const std::vector<i64> sizes = group_sizes(source);
        for (i64 group = 0, begin = 0; group < problem.batch; begin += sizes[group++]) {
            if (sizes[group] == 0 && problem.batching != Batching::groups_of_k) {
                continue;
            }
            const GroupOffsets offsets(problem, group, begin);
            std::vector<Run> runs = library_->candidates(one_group(source, sizes[group]), offsets.applied(operands), 1);
            if (runs.empty()) {
                return {};
            }
            calls.emplace_back(offsets, std::move(runs.front()));
        }
        return {[calls = std::move(calls)](const Operands& later, Stream stream) {
            for (const auto& [offsets, run] : calls) {
                run(offsets.applied(later), stream);
            }
        }};
    }

    /// Every call uses the same intermediate matrix, which can then stay in the cache, as it would in a model.
    std::vector<Run> then_gate(const Case& source, const Operands& operands, int count) {
        const Problem& problem = source.problem;
        if (!has_simple_gate(problem, operands)) {
            return {};
        }
        Case product = source;
        product.problem.m *= 2;
        product.problem.d = {problem.d.type};
        product.problem.c.reset();
        product.problem.epilogue.gated = false;
        product.problem.epilogue.activation = Activation::none;
        product.problem = validated(product.problem);
        const std::shared_ptr<char> halves = testbed_->allocate(2 * problem.m * problem.n * size_of(problem.d.type));
        const auto redirected = [halves](Operands given) {
            given.c = given.d = halves.get();
            return given;
        };
        const Gate gate{reinterpret_cast<const Gate::Piece*>(halves.get()), nullptr,
                        static_cast<u32>(problem.m / Gate::Piece::elements), problem.d.type,
                        problem.epilogue.activation == Activation::gelu};
        std::vector<Run> runs = ungated(product, redirected(operands), count);
        for (Run& run : runs) {
            run = [multiply = std::move(run), redirected, gate, columns = problem.n,
                   testbed = testbed_](const Operands& later, Stream stream) {
                multiply(redirected(later), stream);
                Gate task = gate;
                task.output = static_cast<Gate::Piece*>(later.d);
                run_task(*testbed, task, columns * task.column_pieces, 50);
            };
        }
        return runs;
    }

    std::unique_ptr<Peer> library_;
    Testbed* testbed_;
};

} // namespace

std::unique_ptr<Peer> with_workarounds(std::unique_ptr<Peer> library, Testbed& testbed) {
    return std::make_unique<Workarounds>(std::move(library), testbed);
}

} // namespace tesselt::tools
