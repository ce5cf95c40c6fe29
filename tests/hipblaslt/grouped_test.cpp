// hipblaslt_ext::GroupedGemm. Each problem has a checker of its own, which judges it after a run of the group.
#include "gpu/runtime.hpp"
#include "tests/hipblaslt/cases.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

namespace tesselt::test {
namespace {

using tools::Case;
using tools::Checker;
namespace ext = hipblaslt_ext;

constexpr std::size_t workspace_bytes = 1 << 20;

class Group {
public:
    Group(tools::Testbed& testbed, hipblasLtHandle_t handle)
        : testbed_(testbed), handle_(handle), workspace_(testbed.allocate(workspace_bytes)) {}

    void add(Case source, std::optional<int> compute_type = {}) {
        source.seed = checkers.size();
        source.workspace_bytes = 0;
        const Checker& checker = checkers.emplace_back(testbed_, source, 0.05);
        calls.emplace_back(handle_, source, checker.operands(), compute_type);
    }

    [[nodiscard]] ext::GroupedGemm from_descriptors() const {
        std::vector<hipblasLtMatmulDesc_t> desc;
        std::array<std::vector<hipblasLtMatrixLayout_t>, 4> layouts;
        std::array<std::vector<void*>, 6> data;
        for (const Call& call : calls) {
            desc.push_back(call.desc);
            const std::array<const void*, 6> own{call.operands.a, call.operands.b, call.operands.c,
                                                 call.operands.d, call.alpha,      call.beta};
            for (std::size_t i = 0; i < own.size(); ++i) {
                data.at(i).push_back(const_cast<void*>(own.at(i)));
            }
            for (std::size_t i = 0; const Layout* layout : {&call.a, &call.b, &call.c, &call.d}) {
                layouts.at(i++).push_back(*layout);
            }
        }
        return {handle_,    desc,    data[4], data[0],    layouts[0], data[1],
                layouts[1], data[5], data[2], layouts[2], data[3],    layouts[3]};
    }

    /// With the heuristic's first choice. Naming it by its index makes sure of the grouped launch.
    void initialize(ext::GroupedGemm& gemm, std::size_t bytes, bool by_index) const {
        ext::GemmPreference preference;
        preference.setMaxWorkspaceBytes(bytes);
        Results results;
        ok(gemm.algoGetHeuristic(1, preference, results));
        ASSERT_LE(results.at(0).workspaceSize, bytes);
        if (by_index) {
            std::vector<int> indices{ext::getIndexFromAlgo(results[0].algo)};
            ok(ext::getAlgosFromIndex(handle_, indices, results));
            ok(gemm.isAlgoSupported(results.back().algo, bytes));
            ASSERT_LE(bytes, workspace_bytes);
        }
        ok(gemm.initialize(results.back().algo, bytes == 0 ? nullptr : workspace_.get()));
    }

    /// The checks nest, so that all of them surround one run.
    void expect_right(const std::function<hipblasStatus_t(hipStream_t)>& run, std::size_t first = 0) {
        if (first == checkers.size()) {
            testbed_.set(workspace_.get(), 0xff, workspace_bytes);
            return ok(run(static_cast<hipStream_t>(testbed_.stream())));
        }
        EXPECT_EQ(checkers[first].check([&](const Operands&, Stream) { expect_right(run, first + 1); }, 1), "")
            << flags_of(checkers[first].source());
    }

    /// Runs what `described` has, through the device's memory, with the solution of `planned`.
    void expect_right_from_device(ext::GroupedGemm& described, ext::GroupedGemm& planned) {
        std::vector<ext::UserArguments> arguments(described.getGemmCount());
        ok(described.getDefaultValueForDeviceUserArguments(arguments.data()));
        const std::size_t bytes = arguments.size() * sizeof(ext::UserArguments);
        const tools::Buffer table = testbed_.allocate(bytes);
        testbed_.upload(table.get(), arguments.data(), bytes);
        expect_right([&](hipStream_t stream) { return planned.run(table.get(), stream); });
    }

    void expect_right_every_way() {
        ext::GroupedGemm gemm = from_descriptors();
        ASSERT_EQ(gemm.getGemmCount(), calls.size());
        for (const auto& [bytes, by_index] :
             {std::pair{std::size_t{0}, false}, {workspace_bytes, false}, {workspace_bytes, true}}) {
            initialize(gemm, bytes, by_index);
            expect_right([&](hipStream_t stream) { return gemm.run(stream); });
        }
        expect_right_from_device(gemm, gemm);
    }

    std::deque<Checker> checkers;
    std::deque<Call> calls;

private:
    tools::Testbed& testbed_;
    hipblasLtHandle_t handle_;
    tools::Buffer workspace_;
};

TEST_P(Hipblaslt, GroupedGemmPassesTheSharedCases) {
    TESSELT_NEED_SHARED();
    std::map<std::string, Group> groups;
    int members = 0;
    for (const tools::Row& row : shared_rows()) {
        if (row.is_on("grouped_member")) {
            const std::string kind = row.text("transA") + row.text("transB") + row.text("a_type") + row.text("d_type");
            groups.try_emplace(kind, *testbed, *handle).first->second.add(shared_case(row), shared_compute_type(row));
            ++members;
        }
    }
    EXPECT_EQ(members, 18);
    for (auto& [kind, group] : groups) {
        group.expect_right_every_way();
    }
}

/// Of a random kind, less what a GroupedGemm refuses.
std::optional<Case> random_member(std::uint64_t seed, std::int64_t index) {
    Case source = random_api_case(seed);
    Problem& problem = source.problem;
    Epilogue& epilogue = problem.epilogue;
    if (problem.a.type == Type::i8 || problem.scale_type == Type::f32 || epilogue.bias > Bias::add) {
        return {};
    }
    problem.m = (problem.m + 37 * index) % 90;
    problem.n = (problem.n + 53 * index) % 70;
    problem.k = (problem.k + 71 * index) % 150;
    problem.batch = 1 + index % 3;
    problem.batching = Batching::strided;
    for (Matrix* matrix : {&problem.a, &problem.b, problem.c ? &*problem.c : &problem.d, &problem.d,
                           epilogue.aux_matrix ? &*epilogue.aux_matrix : &problem.d}) {
        *matrix = {matrix->type, matrix->order, index % 2 == 0 ? packed : 151};
    }
    epilogue.amax = epilogue.scale_aux = source.device_alpha = source.device_beta = source.c_equal_d = false;
    epilogue.bias_stride = 0;
    epilogue.scale_d = epilogue.scale_d && index != 0;
    epilogue.clamp_high += epilogue.activation == Activation::clamp ? static_cast<float>(index) : 0;
    source.beta *= static_cast<double>(index % 2);
    return source;
}

TEST_P(Hipblaslt, GroupedGemmRunsRandomKinds) {
    int kinds = 0;
    for (std::uint64_t seed = 3000; kinds < 40; ++seed) {
        if (random_member(seed, 0)) {
            Group group(*testbed, *handle);
            for (int index = 0; index < 4; ++index) {
                group.add(*random_member(seed, index));
            }
            group.expect_right_every_way();
            ++kinds;
        }
    }
}

TEST_P(Hipblaslt, GroupedGemmTakesLargerSizesFromTheDevice) {
    constexpr int count = 40; // More than one upload holds.
    Group group(*testbed, *handle);
    std::vector<std::int64_t> m, n, k;
    std::vector<ext::GemmInputs> inputs;
    const float alpha = 1;
    const float beta = 0;
    for (int index = 0; index < count; ++index) {
        Case source = plain_case(Type::f16, m.emplace_back(20 + 3 * index), n.emplace_back(index % 5 * 17),
                                 k.emplace_back(8 * index));
        source.problem.epilogue = {.bias = Bias::add, .activation = Activation::relu};
        group.add(source);
        inputs.push_back(inputs_of(group.checkers.back().operands(), alpha, beta));
    }
    std::vector<ext::GemmEpilogue> epilogue(1);
    epilogue[0].setMode(HIPBLASLT_EPILOGUE_RELU_BIAS);
    std::vector<std::int64_t> ones(count, 1);
    ext::GroupedGemm whole(*handle, HIPBLAS_OP_T, HIPBLAS_OP_N, HIP_R_16F, HIP_R_16F, HIP_R_16F, HIP_R_16F,
                           HIPBLAS_COMPUTE_32F);
    ok(whole.setProblem(m, n, k, ones, epilogue, inputs));
    group.initialize(whole, workspace_bytes, true);
    group.expect_right([&](hipStream_t stream) { return whole.run(stream); });

    ext::GroupedGemm tiny = group.from_descriptors();
    ext::GemmProblemType type = tiny.getProblemTypes().at(0);
    ok(tiny.setProblem(ones, ones, ones, ones, ones, ones, ones, ones, ones, ones, ones, ones, epilogue, inputs, type));
    group.initialize(tiny, 0, false);
    group.expect_right_from_device(whole, tiny);

    std::vector<ext::UserArguments> arguments(count);
    ok(whole.getDefaultValueForDeviceUserArguments(arguments.data()));
    const ext::UserArguments& last = arguments.back();
    EXPECT_EQ((std::array{last.m, last.n, last.k, last.strideA1, last.strideD1}),
              (std::array{137U, 68U, 312U, 312U, 137U}));
    EXPECT_EQ((std::array{last.biasType, last.activationType}), (std::array{4, 5}));
}

TEST_P(Hipblaslt, EveryGroupedAlgoRunsOrIsRefusedUpFront) {
    Group group(*testbed, *handle);
    group.add(plain_case(Type::bf16, 70, 9, 130));
    group.add(plain_case(Type::bf16, 5, 140, 33));
    ext::GroupedGemm gemm = group.from_descriptors();
    Results results;
    ok(getAllAlgos(*handle, ext::GemmType::HIPBLASLT_GROUPED_GEMM, HIPBLAS_OP_T, HIPBLAS_OP_N, HIP_R_16BF, HIP_R_16BF,
                   HIP_R_16BF, HIP_R_16BF, HIPBLAS_COMPUTE_32F, results));
    const tools::Buffer workspace = testbed->allocate(workspace_bytes);
    int ran = 0;
    for (auto& result : results) {
        if (std::size_t bytes = 0; gemm.isAlgoSupported(result.algo, bytes) == success && bytes <= workspace_bytes) {
            ok(gemm.initialize(result.algo, workspace.get()));
            group.expect_right([&](hipStream_t stream) { return gemm.run(stream); });
            ++ran;
        }
    }
    EXPECT_GT(ran, 0);
}

TEST(GpuHipblaslt, AGraphOutlivesItsGroupedGemm) {
    TESSELT_NEED_GPU();
    tools::Testbed testbed(*gpu());
    const gpu::Runtime& runtime = *testbed.runtime();
    const Handle handle(*gpu());
    Group group(testbed, handle);
    group.add(plain_case(Type::bf16, 70, 9, 130));
    group.add(plain_case(Type::bf16, 5, 140, 33));
    runtime.begin_capture(testbed.stream());
    {
        ext::GroupedGemm gemm = group.from_descriptors();
        group.initialize(gemm, workspace_bytes, true);
        EXPECT_EQ(gemm.run(static_cast<hipStream_t>(testbed.stream())), success);
    }
    const gpu::Graph graph = runtime.end_capture(testbed.stream());
    group.expect_right([&](hipStream_t stream) { return runtime.launch_graph(graph, stream), success; });
    runtime.destroy_graph(graph);
}

TEST(HipblasltStatus, AGroupedGemmRefusesWhatItsMembersCannotSay) {
    const Handle handle;
    const float one = 1;
    float d = -1;
    std::vector<std::int64_t> ones(2, 1);
    ext::GroupedGemm gemm(handle, HIPBLAS_OP_N, HIPBLAS_OP_N, HIP_R_32F, HIP_R_32F, HIP_R_32F, HIP_R_32F,
                          HIPBLAS_COMPUTE_32F);
    using Epilogues = std::vector<ext::GemmEpilogue>;
    using Inputs = std::vector<ext::GemmInputs>;
    const auto set = [&](const std::function<void(Epilogues&, Inputs&)>& change) {
        Epilogues epilogues(2);
        Inputs inputs(2, inputs_of({.a = &one, .b = &one, .d = &d}, one, one));
        change(epilogues, inputs);
        return gemm.setProblem(ones, ones, ones, ones, epilogues, inputs);
    };
    EXPECT_EQ(set([](Epilogues&, Inputs& inputs) { inputs.pop_back(); }), invalid);
    EXPECT_EQ(set([](Epilogues& epilogues, Inputs&) { epilogues.clear(); }), invalid);
    EXPECT_EQ(set([](Epilogues& epilogues, Inputs&) { epilogues[1].setMode(HIPBLASLT_EPILOGUE_RELU); }), unsupported);
    EXPECT_EQ(set([](Epilogues& epilogues, Inputs&) {
                  epilogues.pop_back();
                  epilogues[0].setMode(HIPBLASLT_EPILOGUE_BGRADA);
              }),
              unsupported);
    EXPECT_EQ(set([&](Epilogues&, Inputs& inputs) { inputs[1].setAmaxD(&d); }), unsupported);
    EXPECT_EQ(gemm.getGemmCount(), 0);
    EXPECT_EQ(gemm.run(nullptr), invalid);

    ok(set([](Epilogues&, Inputs& inputs) { inputs[1].setB(nullptr); }));
    EXPECT_EQ(gemm.run(nullptr), uninitialized);
    Results results;
    ok(gemm.algoGetHeuristic(1, {}, results));
    ok(gemm.initialize(results.at(0).algo, nullptr));
    EXPECT_EQ(gemm.run(nullptr), invalid);
    EXPECT_EQ(gemm.run(static_cast<void*>(nullptr), nullptr), invalid);
    EXPECT_EQ(gemm.getDefaultValueForDeviceUserArguments(nullptr), invalid);
    EXPECT_EQ(d, -1);
}

} // namespace
} // namespace tesselt::test
