// In batch-invariant mode a token's bits depend neither on the tokens around it nor on the kernel.
#include "core/validate.hpp"
#include "support/each_device.hpp"
#include "tesselt/matmul.hpp"
#include "tests/tools/described.hpp"
#include "tools/case_memory.hpp"
#include "tools/solution_run.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace tesselt::tools {
namespace {

/// A layer's result for all its tokens at once, to which that of any run of them is compared.
class Layer {
public:
    static constexpr i64 all_tokens = 4096 + 64;

    /// Tokens are columns of D, or rows if the words include "tokens M".
    Layer(Testbed& testbed, const std::string& words, i64 features, i64 k)
        : testbed_(testbed), axis_(words.find("tokens M") == std::string::npos ? Axis::n : Axis::m),
          memory_(testbed,
                  described("initialization norm_dist workspace 33554432 uniform_summation_order 1 " + words +
                            (axis_ == Axis::n ? " N " : " M ") + std::to_string(all_tokens) +
                            (axis_ == Axis::n ? " M " : " N ") + std::to_string(features) + " K " + std::to_string(k))),
          features_(features), element_(bytes_of(problem().d.type)), ends_(testbed.allocate(4 * problem().batch)) {
        const Call all = call(0, all_tokens, true);
        got_.resize(all_tokens * features * element_);
        fetch_result(all, all.by_default());
        expected_ = got_;
    }

    struct Call {
        const Backend* backend;
        Problem problem;
        Operands operands;
        i64 first;
        i64 count;

        [[nodiscard]] BoundProblem bound() const { return {*backend, problem, operands}; }
        [[nodiscard]] Run by_default() const { return bound().run(bound().default_choice()); }
    };

    [[nodiscard]] const Case& source() const { return memory_.source(); }

    /// D is packed, so its leading dimension and its alignment vary too.
    [[nodiscard]] Call call(i64 first, i64 count, bool with_workspace) const {
        Call made{&testbed_.backend(), problem(), memory_.operands(), first, count};
        (axis_ == Axis::n ? made.problem.n : made.problem.m) = count;
        made.problem.d = {problem().d.type, problem().d.order};
        made.problem.c.reset();
        const Piece piece = memory_.whole().along(axis_, first, count);
        const auto start = [](const Tensor& tensor) { return tensor.data + tensor.first * width_of(tensor.type) / 8; };
        Operands& operands = made.operands;
        operands.a = start(piece.a);
        operands.b = start(piece.b);
        operands.scale_a = start(piece.scale_a);
        operands.scale_b = start(piece.scale_b);
        if (piece.b_blocks.scales.present()) {
            operands.b_block_scales = start(piece.b_blocks.scales.window(piece.b_blocks.block_of({}), {1, 1, 1}));
        }
        operands.workspace = with_workspace ? operands.workspace : Workspace{};
        if (has_groups(problem())) {
            operands.group_ends = uploaded_ends(first, count);
        }
        return made;
    }

    [[nodiscard]] bool agrees(const Call& call, const Run& run) {
        const std::size_t bytes = fetch_result(call, run);
        if ((axis_ == Axis::n) == (problem().d.order == Order::column_major)) {
            return std::memcmp(got_.data(), &expected_[call.first * features_ * element_], bytes) == 0;
        }
        for (i64 feature = 0; feature < features_; ++feature) {
            if (std::memcmp(&got_[feature * call.count * element_],
                            &expected_[(feature * all_tokens + call.first) * element_], call.count * element_) != 0) {
                return false;
            }
        }
        return true;
    }

private:
    [[nodiscard]] const Problem& problem() const { return source().problem; }

    /// Each token stays with its expert.
    [[nodiscard]] const i32* uploaded_ends(i64 first, i64 count) const {
        std::vector<i32> ends;
        i64 end = -first;
        for (const i64 size : group_sizes(source())) {
            ends.push_back(static_cast<i32>(std::clamp<i64>(end += size, 0, count)));
        }
        testbed_.upload(ends_.get(), ends.data(), ends.size() * sizeof(i32));
        return reinterpret_cast<const i32*>(ends_.get());
    }

    /// Returns how many bytes of `got_` it fills.
    std::size_t fetch_result(const Call& call, const Run& run) {
        const std::size_t bytes = call.count * features_ * element_;
        testbed_.set(call.operands.d, 0xff, bytes);
        run(call.operands, testbed_.stream());
        testbed_.download(got_.data(), call.operands.d, bytes);
        return bytes;
    }

    Testbed& testbed_;
    Axis axis_;
    CaseMemory memory_;
    i64 features_;
    i64 element_;
    Buffer ends_;
    std::vector<char> expected_;
    std::vector<char> got_;
};

std::vector<std::string> layers() {
    const std::string fp8 = "transA T precision f8_r d_type bf16_r ";
    const std::string eight_experts = experts + "batch_count 8 group_sizes ragged ";
    return {"transA T precision bf16_r",
            "transA T precision bf16_r d_type f32_r alpha 0.3 bias_vector 1",
            "transA T precision bf16_r tokens M order_d row",
            "precision f16_r tokens M",
            "precision f16_r alpha 0.03 bias_vector 1 activation_type gelu",
            "transA T precision f32_r",
            "transB T precision f32_r compute_type xf32_r alpha 0.3 bias_vector 1",
            fp8 + "fast_accum 1",
            fp8 + "d_type f32_r scaleA 2 scaleB 2 bias_vector 1",
            fp8 + "d_type f8_r alpha 0.03 scaleA 1 scaleB 1 scaleD 1 activation_type gelu",
            block_fp8 + "d_type f32_r",
            int4 + "zero_points_a 1 d_type f32_r",
            "transA T precision f16_r a_type i8_r scaleA 2 bias_vector 1",
            swiglu + "precision bf16_r bias_vector 1",
            eight_experts + "precision bf16_r d_type f32_r",
            eight_experts + block_fp8 + swiglu,
            eight_experts + int4};
}

/// Features and k. On a GPU, the default mode would split the second one's sums at few tokens.
std::vector<std::pair<i64, i64>> weights_for(const Testbed& testbed) {
    if (testbed.runtime() == nullptr) {
        return {{24, 640}};
    }
    return {{2048, 2048}, {192, 8192}};
}

TESSELT_TEST_EACH_DEVICE(Invariance, BitsDependOnNeitherCountNorPosition) {
    std::vector<i64> counts{383, 512, 777, 1024, 1500, 2049, 3000, 4096};
    for (i64 count = 1; count <= 300; ++count) {
        counts.push_back(count);
    }
    for (const auto& [features, k] : weights_for(testbed)) {
        for (const std::string& words : layers()) {
            Layer layer(testbed, words, features, k);
            EXPECT_EQ(check(testbed, layer.source()), "") << words;
            const auto differs = [&](i64 count) {
                const auto agrees = [&](i64 first, bool with_workspace) {
                    const Layer::Call call = layer.call(first, count, with_workspace);
                    return layer.agrees(
                        call, [&](const Operands& x, Stream stream) { matmul(call.problem, x, stream, device); });
                };
                return !agrees(0, count % 2 == 0) ||
                       !agrees(count * 37 % (Layer::all_tokens - count) + 1, count % 2 == 1);
            };
            const auto found = std::ranges::find_if(counts, differs);
            EXPECT_TRUE(found == counts.end()) << *found << " tokens of " << flags_of(layer.source());
        }
    }
}

TESSELT_TEST_EACH_DEVICE(Invariance, AllSolutionsThatFitGiveTheSameBits) {
    const auto solutions = testbed.backend().solutions();
    const auto [features, k] = weights_for(testbed).back();
    for (const std::string& words : layers()) {
        Layer layer(testbed, words, features, k);
        for (const i64 count : {1, 8, 21, 272}) {
            const Layer::Call call = layer.call(16 * count % 100, count, true);
            const BoundProblem bound = call.bound();
            std::string differing;
            int fitting = 0;
            for (std::uint32_t id = 0; id < solutions.size(); ++id) {
                if (bound.fit({id})) {
                    differing += layer.agrees(call, bound.run({id})) ? "" : solutions[id].name + ' ';
                    ++fitting;
                }
            }
            EXPECT_GT(fitting, 0);
            EXPECT_EQ(differing, "") << count << " tokens of " << flags_of(layer.source());
        }
    }
}

} // namespace
} // namespace tesselt::tools
