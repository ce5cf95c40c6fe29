// Many threads, streams, graphs and processes on the C API.
#include "gpu/runtime.hpp"
#include "kernels/common/numbers.hpp"
#include "tests/hipblaslt/cases.hpp"
#include "tools/case_memory.hpp"

#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <future>
#include <string>
#include <thread>

namespace tesselt::test {
namespace {

using tools::Case;
using tools::Checker;

/// Runs `work(thread, testbed, ready)` on each thread, with a stream of its own. It arrives at `ready` once.
template <class Work> void on_threads(int count, const Device& device, const Work& work) {
    std::barrier ready(count);
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int thread = 0; thread < count; ++thread) {
        threads.emplace_back([&, thread] {
            tools::Testbed own(device);
            work(thread, own, ready);
        });
    }
}

/// Libraries that keep the flags of a split sum in the handle hang on this.
TEST_P(Hipblaslt, SixteenThreadsAndStreamsShareAHandleForOneLongSum) {
    const int rounds = GetParam() ? 200 : 5;
    on_threads(16, device, [&](int thread, tools::Testbed& own, std::barrier<>& ready) {
        Case source = GetParam() ? plain_case(Type::bf16, 1024, 1024, 16384) : plain_case(Type::bf16, 16, 16, 512);
        source.seed = thread;
        Checker checker(own, source, 0.1);
        const Call call(*handle, source, checker.operands());
        ready.arrive_and_wait();
        const auto run = [&](const Operands&, Stream stream) {
            for (int round = 0; round < rounds; ++round) {
                EXPECT_EQ(call.matmul(nullptr, stream), success);
            }
        };
        EXPECT_EQ(checker.check(run), "");
    });
}

/// Each shape is new, so the threads fill the caches and load the kernels together.
TEST_P(Hipblaslt, SixteenThreadsAndStreamsShareAHandleForRandomProblems) {
    const int rounds = GetParam() ? 60 : 12;
    on_threads(16, device, [&](int thread, tools::Testbed& own, std::barrier<>& ready) {
        ready.arrive_and_wait();
        for (int round = 0; round < rounds; ++round) {
            const Case source = random_api_case(10'000 + 16 * round + thread);
            Checker checker(own, source, 0.1);
            EXPECT_EQ(check_best(checker, Call(*handle, source, checker.operands())), "") << flags_of(source);
        }
    });
}

/// A hash of what each of the heuristic's first candidates computes, on data whose sums depend on their order.
std::string fingerprint(tools::Testbed& testbed, hipblasLtHandle_t handle) {
    Case reported = plain_case(Type::f32, 16, 16, 16);
    std::swap(reported.problem.op_a, reported.problem.op_b);
    std::string all;
    for (Case source : {reported, plain_case(Type::bf16, 200, 3, 4096), plain_case(Type::f16, 129, 130, 1025)}) {
        source.data = tools::Data::normal;
        const tools::CaseMemory memory(testbed, source);
        const Call call(handle, source, memory.operands());
        Results results;
        ok(call.heuristic(results, 12));
        for (auto& result : results) {
            ok(call.matmul(&result.algo, testbed.stream()));
            std::string d(source.problem.m * source.problem.n * size_of(source.problem.d.type), '\0');
            testbed.download(d.data(), call.operands.d, d.size());
            all += std::to_string(hipblaslt_ext::getIndexFromAlgo(result.algo)) + ":" +
                   std::to_string(std::hash<std::string>()(d)) + " ";
        }
    }
    return all;
}

TEST_P(Hipblaslt, EightProcessesGiveTheSameBits) {
    GTEST_FLAG_SET(death_test_style, "threadsafe"); // Each child starts afresh and makes its own fingerprint.
    const std::string own = fingerprint(*testbed, *handle);
    for (int process = 1; process < 8; ++process) {
        EXPECT_EXIT((std::fputs(own.c_str(), stderr), std::_Exit(0)), testing::ExitedWithCode(0), "^" + own + "$");
    }
}

/// A global capture forbids every thread to allocate or to wait.
TEST(GpuHipblaslt, AnotherThreadMakesTheFirstCallsDuringACapture) {
    TESSELT_NEED_GPU();
    GTEST_FLAG_SET(death_test_style, "threadsafe"); // The child has loaded no kernel of a product.
    const auto fault = [] {
        tools::Testbed testbed(*gpu());
        const Case source = plain_case(Type::bf16, 512, 512, 512);
        Checker checker(testbed, source);
        const gpu::Runtime& runtime = *testbed.runtime();
        runtime.begin_capture(testbed.stream());
        std::async(std::launch::async, [&] {
            ok(Call(Handle(*gpu()), source, checker.operands()).matmul(nullptr, testbed.stream()));
        }).get();
        const gpu::Graph graph = runtime.end_capture(testbed.stream());
        return checker.check([&](const Operands&, Stream stream) { runtime.launch_graph(graph, stream); });
    };
    EXPECT_EXIT((std::fprintf(stderr, "[%s]", fault().c_str()), std::_Exit(0)), testing::ExitedWithCode(0), "\\[]");
}

TEST(GpuHipblaslt, AGraphOutlivesItsHandleAndItsTwin) {
    TESSELT_NEED_GPU();
    tools::Testbed testbed(*gpu());
    const gpu::Runtime& runtime = *testbed.runtime();
    const Case source = plain_case(Type::bf16, 640, 640, 32768);
    Checker checker(testbed, source);
    for (const int survivor : {0, 1}) {
        std::array<gpu::Graph, 2> graphs{};
        for (gpu::Graph& graph : graphs) {
            runtime.begin_capture(testbed.stream());
            EXPECT_EQ(Call(Handle(*gpu()), source, checker.operands()).matmul(nullptr, testbed.stream()), success);
            graph = runtime.end_capture(testbed.stream());
        }
        runtime.destroy_graph(graphs.at(1 - survivor));
        const auto replay = [&](const Operands&, Stream stream) { runtime.launch_graph(graphs.at(survivor), stream); };
        EXPECT_EQ(checker.check(replay), "");
        runtime.destroy_graph(graphs.at(survivor));
    }
}

} // namespace
} // namespace tesselt::test
