// A call only enqueues: under capture, on several streams, from any thread, and overlapped with its neighbours.
#include "gpu/devices.hpp"
#include "kernels/common/numbers.hpp"
#include "support/needs.hpp"
#include "tesselt/matmul.hpp"
#include "tools/case_memory.hpp"
#include "tools/checker.hpp"
#include "tools/row.hpp"
#include "tools/solution_run.hpp"

#include <cstdio>
#include <cstdlib>
#include <future>

namespace tesselt {
namespace {

using tools::Case;
using tools::Testbed;

constexpr std::size_t workspace_bytes = 32 << 20;

Case tn(Type type, i64 m, i64 n, i64 k, const Epilogue& epilogue = {}) {
    return {.problem = {.m = m,
                        .n = n,
                        .k = k,
                        .op_a = Op::transpose,
                        .a = {type},
                        .b = {type},
                        .d = {type},
                        .epilogue = epilogue},
            .workspace_bytes = workspace_bytes};
}

/// Between them they have clusters, split K, a repack, groups, narrow weights, and the passes before and after a
/// product.
std::vector<Case> mixed_cases() {
    Case experts = tn(Type::bf16, 512, 300, 1024, {.activation = Activation::silu, .gated = true});
    experts.problem.batching = Batching::groups_of_n;
    experts.problem.batch = 5;
    experts.groups = {tools::Spread::ragged, 7};
    Case weights = tn(Type::f16, 1024, 4, 8192);
    weights.problem.a.type = Type::u4;
    weights.problem.a_blocks = {Type::f16, 1, 128, 1};
    return {experts,
            weights,
            tn(Type::bf16, 2048, 2048, 512),
            tn(Type::f16, 4096, 16, 4096),
            tn(Type::f32, 64, 64, 32'768, {.amax = true}),
            tn(Type::bf16, 64, 48, 65'536, {.amax = true}),
            tn(Type::f16, 1027, 515, 1025, {.bias = Bias::gradient_a})};
}

/// What `enqueue` enqueues on a testbed's stream, as a graph.
class Captured {
public:
    Captured(const Testbed& testbed, const std::function<void()>& enqueue) : testbed_(testbed) {
        testbed.runtime()->begin_capture(testbed.stream());
        enqueue();
        graph_ = testbed.runtime()->end_capture(testbed.stream());
    }
    Captured(const Captured&) = delete;
    Captured& operator=(const Captured&) = delete;
    ~Captured() { testbed_.runtime()->destroy_graph(graph_); }

    void replay() const {
        testbed_.runtime()->launch_graph(graph_, testbed_.stream());
        testbed_.synchronize();
    }

private:
    const Testbed& testbed_;
    gpu::Graph graph_{};
};

/// A back end that has loaded no kernel yet. Like every other, it is never destroyed.
const Backend& fresh_backend(const DeviceInfo& info) {
    static auto* const opened = new std::vector<std::unique_ptr<gpu::Devices>>;
    auto vendor = info.kind == DeviceKind::cuda ? gpu::open_cuda() : gpu::open_hip();
    return opened->emplace_back(std::make_unique<gpu::Devices>(std::move(vendor), gpu::Pack::embedded()))
        ->backend(info.ordinal);
}

TEST(GpuCapture, TheFirstCallMayBeCapturedAndReplayedOverADirtyWorkspace) {
    TESSELT_NEED_GPU();
    Testbed testbed(*test::gpu());
    for (const Case& source : mixed_cases()) {
        tools::Checker checker(testbed, source);
        const Captured graph(testbed, [&] {
            const tools::BoundProblem bound(fresh_backend(test::gpu()->info()), source.problem, checker.operands());
            bound.run(bound.default_choice())(checker.operands(), testbed.stream());
        });
        EXPECT_EQ(checker.check([&](const Operands&, Stream) { graph.replay(); }, 4), "") << tools::flags_of(source);
    }
}

TEST(GpuThreads, AThreadNeedsNoContextEvenForTheNullStream) {
    TESSELT_NEED_GPU();
    Testbed testbed(*test::gpu());
    for (const Case& source : mixed_cases()) {
        const auto from_new_thread = [&](const Operands& operands, Stream) {
            testbed.synchronize();
            std::async(std::launch::async, [&] { matmul(source.problem, operands, nullptr, *test::gpu()); }).get();
            testbed.runtime()->synchronize();
        };
        EXPECT_EQ(check(testbed, source, from_new_thread), "") << tools::flags_of(source);
    }
}

TEST(GpuThreads, TwoStreamsShareOnePlan) {
    TESSELT_NEED_GPU();
    for (const Case& source : mixed_cases()) {
        const Plan plan(source.problem, {*test::gpu(), workspace_bytes});
        const auto work = [&](std::uint64_t seed) {
            Testbed testbed(*test::gpu());
            Case own = source;
            own.seed = seed;
            const auto burst = [&](const Operands& operands, Stream stream) {
                for (int i = 0; i < 100; ++i) {
                    plan.run(operands, stream);
                }
            };
            return tools::Checker(testbed, own).check(burst, 10);
        };
        auto other = std::async(std::launch::async, work, 1);
        EXPECT_EQ(work(2), "") << tools::flags_of(source);
        EXPECT_EQ(other.get(), "") << tools::flags_of(source);
    }
}

/// Products by a matrix that rotates rows or columns by one. Each reads what the last one wrote, and overwrites what
/// the last one read, so a kernel that starts before its predecessor has finished gives a wrong result.
template <Type type> class Chain {
public:
    static constexpr i64 side = 768;
    static constexpr i64 steps = 12;

    /// The data is A or B, and `thin` is its side that is not rotated.
    Chain(Testbed& testbed, bool data_is_a, Op op, i64 thin)
        : testbed_(testbed), data_is_a_(data_is_a), problem_{.m = data_is_a ? thin : side,
                                                             .n = data_is_a ? side : thin,
                                                             .k = side,
                                                             .op_a = data_is_a ? Op::none : op,
                                                             .op_b = data_is_a ? op : Op::none,
                                                             .a = {type},
                                                             .b = {type},
                                                             .d = {type}},
          first_(data_after(0)), last_(data_after(steps)), workspace_(testbed.allocate(workspace_bytes)) {
        Elements rotation(side * side);
        for (i64 i = 0; i < side; ++i) {
            const i64 next = (i + 1) % side;
            rotation[data_is_a == (op == Op::none) ? next + i * side : i + next * side] = encode<type>(1.0F);
        }
        rotation_ = testbed.allocate(bytes(rotation));
        testbed.upload(rotation_.get(), rotation.data(), bytes(rotation));
        data_ = {testbed.allocate(bytes(first_)), testbed.allocate(bytes(first_))};
    }

    void check_every_solution() {
        const tools::BoundProblem bound(testbed_.backend(), problem_, operands(0));
        const auto solutions = testbed_.backend().solutions();
        ASSERT_TRUE(bound.fit(bound.default_choice()));
        for (std::uint32_t id = 0; id < solutions.size(); ++id) {
            if (bound.fit({id})) {
                EXPECT_TRUE(rotates(bound.run({id})))
                    << solutions[id].name << " on " << tools::flags_of({.problem = problem_});
            }
        }
    }

private:
    using Elements = std::vector<Stored<type>>;

    static std::size_t bytes(const Elements& elements) { return elements.size() * sizeof(Stored<type>); }

    [[nodiscard]] Elements data_after(i64 rotations) const {
        Elements elements(problem_.m * problem_.n);
        for (i64 at = 0; at < std::ssize(elements); ++at) {
            const i64 row = at % problem_.m;
            const i64 column = at / problem_.m;
            const i64 rotated = ((data_is_a_ ? column : row) + rotations) % side;
            elements[at] = encode<type>(static_cast<float>((rotated * 7 + (data_is_a_ ? row : column)) % 127 + 1));
        }
        return elements;
    }

    [[nodiscard]] Operands operands(i64 step) const {
        const char* data = data_[step % 2].get();
        return {.a = data_is_a_ ? data : rotation_.get(),
                .b = data_is_a_ ? rotation_.get() : data,
                .d = data_[1 - step % 2].get(),
                .workspace = {workspace_.get(), workspace_bytes}};
    }

    /// In a graph the launches follow each other closely enough to overlap.
    bool rotates(const tools::Run& run) {
        testbed_.upload(data_[0].get(), first_.data(), bytes(first_));
        Captured(testbed_, [&] {
            for (i64 step = 0; step < steps; ++step) {
                run(operands(step), testbed_.stream());
            }
        }).replay();
        Elements result(last_.size());
        testbed_.download(result.data(), data_[steps % 2].get(), bytes(result));
        return result == last_;
    }

    Testbed& testbed_;
    bool data_is_a_;
    Problem problem_;
    Elements first_;
    Elements last_;
    tools::Buffer workspace_;
    tools::Buffer rotation_;
    std::array<tools::Buffer, 2> data_;
};

TEST(GpuOverlap, EachProductOfAChainSeesTheLastOnesResult) {
    TESSELT_NEED_GPU();
    Testbed testbed(*test::gpu());
    for (const bool data_is_a : {false, true}) {
        for (const Op op : {Op::none, Op::transpose}) {
            for (const i64 thin : {16, 512}) {
                Chain<Type::bf16>(testbed, data_is_a, op, thin).check_every_solution();
                Chain<Type::f32>(testbed, data_is_a, op, thin).check_every_solution();
                Chain<Type::i8>(testbed, data_is_a, op, thin).check_every_solution();
            }
        }
    }
}

/// The solutions' names and a hash of their results, on data whose sums depend on their order.
std::string fingerprint() {
    Testbed testbed(*test::gpu());
    std::string all;
    for (Case source : mixed_cases()) {
        source.data = tools::Data::normal;
        const tools::CaseMemory memory(testbed, source);
        const Plan plan(source.problem, {*test::gpu(), workspace_bytes});
        plan.run(memory.operands(), testbed.stream());
        std::string result(source.problem.m * source.problem.n * size_of(source.problem.d.type), '\0');
        testbed.download(result.data(), memory.operands().d, result.size());
        all += plan.solution().name + " " + std::to_string(gpu::checksum(result)) + "\n";
    }
    return all;
}

TEST(GpuProcesses, GiveTheSameBits) {
    TESSELT_NEED_GPU();
    GTEST_FLAG_SET(death_test_style, "threadsafe"); // Each child starts afresh and makes its own fingerprint.
    const std::string own = fingerprint();
    for (int process = 0; process < 2; ++process) {
        EXPECT_EXIT((std::fputs(own.c_str(), stderr), std::_Exit(0)), testing::ExitedWithCode(0), own);
    }
}

} // namespace
} // namespace tesselt
