// Products through the C API and hipblaslt_ext, against the FP64 reference.
#include "gpu/runtime.hpp"
#include "tesselt/matmul.hpp"
#include "tests/hipblaslt/cases.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

namespace tesselt::test {
namespace {

using tools::Case;
using tools::Checker;
using tools::Row;
namespace ext = hipblaslt_ext;

/// The few large cases take most of the time, nearly all of it to fill and inspect their memory.
void check_shared(tools::Testbed& testbed, hipblasLtHandle_t handle, bool large) {
    TESSELT_NEED_SHARED();
    const std::vector<Row> rows = shared_rows();
    ASSERT_EQ(rows.size(), 480);
    for (const Row& row : rows) {
        Case source = shared_case(row);
        source.workspace_bytes = testbed.runtime() != nullptr ? source.workspace_bytes : 0; // The CPU uses none.
        const Problem& size = source.problem;
        if ((size.batch * (size.m * size.n + size.m * size.k + size.n * size.k) > 4'000'000) != large) {
            continue;
        }
        SCOPED_TRACE(row.text("test") + ": " + flags_of(source));
        Checker checker(testbed, source,
                        testbed.runtime() != nullptr ? 1 : 1.0 / 32); // On the CPU, a smaller sample of large results.
        const Call call(handle, source, checker.operands(), shared_compute_type(row));
        if (row.text("bias_type") == "default") {
            call.set(4, 255);
        }
        EXPECT_EQ(check_best(checker, call), "");
    }
}

TEST_P(Hipblaslt, PassesTheSmallSharedCases) { check_shared(*testbed, *handle, false); }

TEST_P(Hipblaslt, PassesTheLargeSharedCases) { check_shared(*testbed, *handle, true); }

void check_random(tools::Testbed& testbed, hipblasLtHandle_t handle, std::uint64_t first, std::uint64_t end) {
    for (std::uint64_t seed = first; seed < end; ++seed) {
        const Case source = random_api_case(seed);
        SCOPED_TRACE(flags_of(source));
        Checker checker(testbed, source);
        const Call call(handle, source, checker.operands());
        EXPECT_EQ(seed % 2 == 0 ? check_best(checker, call) : check(checker, call, nullptr), "");
    }
}

// The log's tests run this one again, in a process of its own.
TEST_P(Hipblaslt, RunsTheFirst100RandomProblems) { check_random(*testbed, *handle, 0, 100); }

TEST_P(Hipblaslt, RunsTheNext900RandomProblems) { check_random(*testbed, *handle, 100, 1000); }

TEST(HipblasltRandom, ReachesEveryEpilogueAndInputType) {
    std::set<int> epilogues;
    std::set<Type> types;
    for (std::uint64_t seed = 0; seed < 1000; ++seed) {
        const Problem problem = random_api_case(seed).problem;
        epilogues.insert(hip_epilogue(problem.epilogue));
        types.insert(problem.a.type);
    }
    EXPECT_EQ(epilogues.size(), 23);
    EXPECT_EQ(types.size(), 11);
}

TEST_P(Hipblaslt, FastComputeTypesRoundTheInputs) {
    for (const auto& [compute_type, rounded] : {std::pair{4, Type::f16}, {5, Type::bf16}}) {
        Case source = plain_case(Type::f32, 33, 17, 40);
        source.problem.round_a = source.problem.round_b = rounded;
        source.data = tools::Data::normal;
        Checker checker(*testbed, source);
        EXPECT_EQ(check_best(checker, Call(*handle, source, checker.operands(), compute_type)), "");
        EXPECT_NE(check_best(checker, Call(*handle, source, checker.operands(), 2)), "");
    }
}

TEST_P(Hipblaslt, BiasHasHipblasltsDefaultType) {
    for (const auto& [input, output, bias] : {std::array{Type::f16, Type::f32, Type::f32},
                                              {Type::e4m3, Type::f32, Type::bf16},
                                              {Type::e5m2_fnuz, Type::e4m3_fnuz, Type::f16},
                                              {Type::i8, Type::i8, Type::i32}}) {
        Case source = plain_case(input, 20, 9, 16);
        source.problem.d.type = output;
        source.problem.epilogue = {.bias = Bias::add, .bias_type = bias};
        Checker checker(*testbed, source);
        const Call call(*handle, source, checker.operands());
        call.set(4, 255);
        EXPECT_EQ(check_best(checker, call), "") << flags_of(source);
    }
}

/// D of an f32 product on the CPU, under a compute type and a value of the override.
std::vector<float> f32_result(int compute_type, const char* override_value = "") {
    tools::Testbed testbed{Device(DeviceKind::cpu)};
    Case source = plain_case(Type::f32, 37, 53, 71);
    source.data = tools::Data::normal;
    const Checker checker(testbed, source);
    setenv("HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32", override_value, 1);
    const Handle handle;
    unsetenv("HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32");
    ok(Call(handle, source, checker.operands(), compute_type).matmul());
    const auto* d = static_cast<const float*>(checker.operands().d);
    return {d, d + 37 * 53};
}

TEST(HipblasltTf32, EqualsF32OnTheCpu) { EXPECT_EQ(f32_result(6), f32_result(2)); }

TEST(HipblasltTf32, CanBeOverridden) {
    EXPECT_NE(f32_result(5), f32_result(2));
    EXPECT_EQ(f32_result(6, "2"), f32_result(5));
    EXPECT_EQ(f32_result(2, "2"), f32_result(2));
    EXPECT_EQ(f32_result(6, "0"), f32_result(2));
}

Results all_algos(hipblasLtHandle_t handle, Type type) {
    Results results;
    const hipDataType each = hip_type(type);
    ok(getAllAlgos(handle, ext::GemmType::HIPBLASLT_GEMM, HIPBLAS_OP_T, HIPBLAS_OP_N, each, each, each, each,
                   HIPBLAS_COMPUTE_32F, results));
    return results;
}

std::vector<int> indices_of(Results results) {
    std::vector<int> indices;
    for (auto& result : results) {
        indices.push_back(ext::getIndexFromAlgo(result.algo));
    }
    return indices;
}

TEST_P(Hipblaslt, AllAlgosRiseAndIncludeWhateverTheHeuristicOffers) {
    for (const Type type : {Type::f32, Type::bf16, Type::e4m3}) {
        const std::vector<int> all = indices_of(all_algos(*handle, type));
        EXPECT_EQ(std::ranges::adjacent_find(all, std::greater_equal{}), all.end());
        for (const auto& [m, n, k] : {std::array{7, 3, 5},
                                      {4096, 1, 4096},
                                      {4096, 24, 14336},
                                      {2, 3000, 64},
                                      {640, 96, 320},
                                      {50000, 50000, 1}}) {
            Results results;
            ok(Call(*handle, plain_case(type, m, n, k), {.workspace = {nullptr, 32 << 20}}).heuristic(results, 5000));
            EXPECT_FALSE(results.empty());
            for (const int index : indices_of(results)) {
                EXPECT_TRUE(std::ranges::binary_search(all, index)) << find_solution(index, device)->name;
            }
        }
    }
}

TEST_P(Hipblaslt, EveryAlgoRunsOrIsRefusedUpFront) {
    const Case source = plain_case(Type::bf16, 136, 24, 1024);
    Checker checker(*testbed, source);
    const Call call(*handle, source, checker.operands());
    std::vector<int> indices = indices_of(all_algos(*handle, Type::bf16));
    Results results;
    ok(ext::getAlgosFromIndex(*handle, indices, results));
    ASSERT_EQ(indices_of(results), indices);
    int ran = 0;
    for (auto& result : results) {
        const std::string name = ext::getSolutionNameFromAlgo(*handle, result.algo);
        EXPECT_EQ(solution_index(name), ext::getIndexFromAlgo(result.algo));
        EXPECT_NE(ext::getKernelNameFromAlgo(*handle, result.algo), "");
        std::size_t bytes = 0;
        if (const hipblasStatus_t status = call.supports(result.algo, bytes); status != success) {
            EXPECT_EQ(status, invalid) << name;
            EXPECT_EQ(call.matmul(&result.algo), unsupported) << name;
        } else if (bytes <= source.workspace_bytes) {
            EXPECT_EQ(check(checker, call, &result.algo), "") << name;
            ++ran;
        }
    }
    EXPECT_GT(ran, 0);
}

TEST_P(Hipblaslt, TheHeuristicsAlgoServesAnyOtherProblem) {
    Results results;
    ok(Call(*handle, plain_case(Type::bf16, 64, 1, 65536), {.workspace = {nullptr, 32 << 20}}).heuristic(results, 4));
    Case other = plain_case(Type::f64, 33, 70, 9);
    other.workspace_bytes = 0;
    Checker checker(*testbed, other);
    for (const auto& result : results) {
        EXPECT_EQ(check(checker, Call(*handle, other, checker.operands()), &result.algo), "");
    }
}

TEST_P(Hipblaslt, GemmRunsFromDescriptors) {
    for (std::uint64_t seed = 2000; seed < 2040; ++seed) {
        const Case source = random_api_case(seed);
        Checker checker(*testbed, source);
        const Call call(*handle, source, checker.operands());
        const Operands& at = call.operands;
        ext::Gemm gemm(*handle, call.desc, call.alpha, at.a, call.a, at.b, call.b, call.beta, at.c, call.c, at.d,
                       call.d);
        EXPECT_EQ(gemm.getProblemTypes().getTypeB(), hip_type(source.problem.b.type));
        EXPECT_EQ(check_best(checker, gemm), "") << flags_of(source);
    }
}

TEST_P(Hipblaslt, GemmRunsFromItsValueClasses) {
    Case source = plain_case(Type::f16, 40, 24, 56);
    source.alpha = 2;
    source.beta = -1;
    Problem& problem = source.problem;
    problem.batch = 3;
    problem.epilogue = {Scale::vector,
                        Scale::scalar,
                        true,
                        true,
                        true,
                        true,
                        true,
                        Axis::m,
                        Bias::add,
                        Type::f32,
                        0,
                        Activation::clamp,
                        -20,
                        6,
                        Aux::output,
                        Matrix{Type::bf16, Order::column_major, 48, 2000}};
    ext::GemmEpilogue epilogue;
    epilogue.setMode(HIPBLASLT_EPILOGUE_CLAMP_AUX_BIAS_EXT);
    epilogue.setBiasDataType(HIP_R_32F);
    epilogue.setAuxDataType(HIP_R_16BF);
    epilogue.setAuxLeadingDimension(48);
    epilogue.setAuxBatchStride(2000);
    epilogue.setScalingAType(HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    epilogue.setAct0(-20);
    epilogue.setAct1(6);
    const float alpha = 2;
    const float beta = -1;
    ext::Gemm gemm(*handle, HIPBLAS_OP_T, HIPBLAS_OP_N, HIP_R_16F, HIP_R_16F, HIP_R_16F, HIP_R_16F,
                   HIPBLAS_COMPUTE_32F);

    Checker tight(*testbed, source);
    ext::GemmInputs inputs = inputs_of(tight.operands(), alpha, beta);
    ok(gemm.setProblem(40, 24, 56, 3, epilogue, inputs));
    EXPECT_EQ(check_best(tight, gemm), "");

    problem.a = {Type::f16, Order::row_major, 41, 2400};
    problem.b = {Type::f16, Order::column_major, 57, 0};
    problem.c = {Type::f32, Order::column_major, 42, 1100};
    problem.d = {Type::f16, Order::column_major, 43, 1200};
    Checker padded(*testbed, source);
    inputs = inputs_of(padded.operands(), alpha, beta);
    ext::GemmProblemType type = gemm.getProblemTypes();
    type.setOrderA(HIPBLASLT_ORDER_ROW);
    type.setTypeC(HIP_R_32F);
    ok(gemm.setProblem(40, 24, 56, 3, 41, 57, 42, 43, 2400, 0, 1100, 1200, epilogue, inputs, type));
    EXPECT_EQ(gemm.run(nullptr), uninitialized);
    EXPECT_EQ(check_best(padded, gemm), "");
}

TEST_P(Hipblaslt, TuningIsHonouredOrRefused) {
    const Case source = plain_case(Type::bf16, 264, 264, 2048);
    Checker checker(*testbed, source);
    const Call call(*handle, source, checker.operands());
    const Operands& at = call.operands;
    ext::Gemm gemm(*handle, call.desc, call.alpha, at.a, call.a, at.b, call.b, call.beta, at.c, call.c, at.d, call.d);
    Results results;
    ok(gemm.algoGetHeuristic(3, {}, results));
    int tuned = 0;
    for (auto& result : results) {
        for (const auto& [split, band] : {std::pair{0, 2}, {3, 0}, {4, 1}, {0, -1}}) {
            ext::GemmTuning tuning;
            tuning.setSplitK(split);
            tuning.setWgm(band);
            std::size_t bytes = 0;
            if (const hipblasStatus_t status = gemm.isAlgoSupported(result.algo, tuning, bytes); status != success) {
                EXPECT_EQ(status, invalid);
                EXPECT_NE(gemm.initialize(result.algo, tuning, at.workspace.data), success);
            } else if (bytes <= at.workspace.bytes) {
                ok(gemm.initialize(result.algo, tuning, at.workspace.data));
                EXPECT_EQ(check(checker, gemm), "") << gemm.getSolutionName() << " " << split << " " << band;
                ++tuned;
            }
        }
    }
    EXPECT_TRUE(tuned > 0 || device.info().kind == DeviceKind::cpu);
}

TEST(GpuHipblaslt, RecordsEventsAndRunsInAGraph) {
    TESSELT_NEED_GPU();
    const Handle handle(*gpu());
    tools::Testbed testbed(*gpu());
    const gpu::Runtime& runtime = *testbed.runtime();
    const Case source = plain_case(Type::bf16, 512, 512, 512);
    Checker checker(testbed, source);
    const Call call(handle, source, checker.operands());

    runtime.begin_capture(testbed.stream());
    EXPECT_EQ(Call(Handle(*gpu()), source, checker.operands()).matmul(nullptr, testbed.stream()), success);
    const gpu::Graph graph = runtime.end_capture(testbed.stream());
    EXPECT_EQ(checker.check([&](const Operands&, Stream stream) { runtime.launch_graph(graph, stream); }), "");
    runtime.destroy_graph(graph);

    const Operands& at = call.operands;
    ext::Gemm gemm(handle, call.desc, call.alpha, at.a, call.a, at.b, call.b, call.beta, at.c, call.c, at.d, call.d);
    EXPECT_EQ(check_best(checker, gemm), "");
    const std::array events{runtime.create_event(), runtime.create_event()};
    ok(gemm.run(static_cast<hipStream_t>(testbed.stream()), reinterpret_cast<hipEvent_t>(events[0]),
                reinterpret_cast<hipEvent_t>(events[1])));
    EXPECT_GT(runtime.elapsed_us(events[0], events[1]), 0);
    runtime.destroy_event(events[0]);
    runtime.destroy_event(events[1]);
}

} // namespace
} // namespace tesselt::test
