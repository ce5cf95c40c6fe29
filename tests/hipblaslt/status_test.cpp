// What the API answers to bad arguments and to what it does not support.
#include "hipblaslt/hipblaslt-ext-op.h"
#include "tests/hipblaslt/call.hpp"

#include <cstdlib>
#include <functional>
#include <map>
#include <string>

namespace tesselt::test {
namespace {

namespace ext = hipblaslt_ext;

/// A valid product of 2 x 3 by 3 x 4 ones.
struct Small {
    Handle handle;
    std::vector<float> input = std::vector<float>(12, 1);
    std::vector<float> output = std::vector<float>(8, -1);
    Call call{handle,
              {.problem = {.m = 2, .n = 4, .k = 3, .a = {Type::f32}, .b = {Type::f32}, .d = {Type::f32}}},
              {.a = input.data(), .b = input.data(), .d = output.data()}};
};

struct Fault {
    const char* name;
    hipblasStatus_t status;
    bool seen_by_heuristic;
    std::function<void(Call&)> make;
};

TEST(HipblasltStatus, AFaultyMatmulIsRefusedAndWritesNothing) {
    constexpr std::int64_t minus_one = -1;
    const std::vector<Fault> faults{
        {"null handle", uninitialized, true, [](Call& call) { call.handle = nullptr; }},
        {"null alpha", invalid, false, [](Call& call) { call.alpha = nullptr; }},
        {"null beta", invalid, false, [](Call& call) { call.beta = nullptr; }},
        {"null A", invalid, false, [](Call& call) { call.operands.a = nullptr; }},
        {"null B", invalid, false, [](Call& call) { call.operands.b = nullptr; }},
        {"null C", invalid, false, [](Call& call) { call.operands.c = nullptr; }},
        {"null D", invalid, false, [](Call& call) { call.operands.d = nullptr; }},
        {"null workspace", invalid, false, [](Call& call) { call.operands.workspace.bytes = 16; }},
        {"null bias", invalid, false, [](Call& call) { call.set(2, 4); }},
        {"null aux", invalid, false, [](Call& call) { call.set(2, 160); }},
        {"aux ld", invalid, true, [](Call& call) { call.set(2, 160), call.set(11, std::int64_t{1}); }},
        {"negative stride", invalid, true, [=](Call& call) { call.a.set(1, minus_one); }},
        {"negative ld", invalid, true, [=](Call& call) { call.b.set(6, minus_one); }},
        {"short ld", invalid, true, [](Call& call) { call.d.set(6, std::int64_t{1}); }},
        {"k differs", invalid, true, [](Call& call) { call.b.set(4, std::int64_t{2}); }},
        {"C's shape", invalid, true, [](Call& call) { call.c.set(5, std::int64_t{3}); }},
        {"batch counts differ", invalid, true, [](Call& call) { call.a.set(0, 2); }},
        {"batch count 0", invalid, true, [](Call& call) { call.d.set(0, 0); }},
        {"batch modes differ", invalid, true, [](Call& call) { call.b.set(7, 1); }},
        {"no such type", invalid, true, [](Call& call) { call.a.set(2, 77); }},
        {"no such order", invalid, true, [](Call& call) { call.a.set(3, 2); }},
        {"no such transpose", invalid, true, [](Call& call) { call.set(0, 1); }},
        {"no such epilogue", invalid, true, [](Call& call) { call.set(2, 3); }},
        {"no such pointer mode", invalid, true, [](Call& call) { call.set(13, 2); }},
        {"f64 with 32F", unsupported, true, [](Call& call) { call.a.set(2, 1), call.b.set(2, 1); }},
        {"int4", unsupported, true, [](Call& call) { call.a.set(2, 16); }},
        {"fp4 across k", unsupported, true, [](Call& call) { call.a.set(2, 33); }},
        {"pre-tiled order", unsupported, true, [](Call& call) { call.a.set(3, 100); }},
        {"MX scales across k", unsupported, true, [](Call& call) { call.set(31, 2); }},
        {"blocks of 16", unsupported, true, [](Call& call) { call.set(32, 1); }},
        {"shuffled scales", unsupported, true, [](Call& call) { call.set(32, 1001); }},
        {"stream-K", unsupported, true, [](Call& call) { call.set(104, 1); }},
        {"scaled aux input", unsupported, true, [](Call& call) { call.set(2, 192), call.set(9, call.operands.a); }},
    };
    Small intact;
    ok(intact.call.matmul());
    EXPECT_EQ(intact.output, std::vector<float>(8, 3));
    for (const Fault& fault : faults) {
        Small small;
        fault.make(small.call);
        Results results;
        EXPECT_EQ(small.call.heuristic(results, 1), fault.seen_by_heuristic ? fault.status : success) << fault.name;
        EXPECT_EQ(small.call.matmul(), fault.status) << fault.name;
        EXPECT_EQ(small.output, std::vector<float>(8, -1)) << fault.name;
    }
}

TEST(HipblasltStatus, NullObjects) {
    const Small small;
    const Call& call = small.call;
    int number = 0;
    hipblasLtMatmulHeuristicResult_t result;
    EXPECT_EQ(hipblasLtCreate(nullptr), invalid);
    EXPECT_EQ(hipblasLtMatrixLayoutCreate(nullptr, HIP_R_32F, 1, 1, 1), invalid);
    EXPECT_EQ(hipblasLtMatmulDescCreate(nullptr, HIPBLAS_COMPUTE_32F, HIP_R_32F), invalid);
    EXPECT_EQ(hipblasLtMatmulPreferenceCreate(nullptr), uninitialized);
    EXPECT_EQ(hipblasLtDestroy(nullptr), invalid);
    EXPECT_EQ(hipblasLtMatrixLayoutDestroy(nullptr), invalid);
    EXPECT_EQ(hipblasLtMatmulDescDestroy(nullptr), invalid);
    EXPECT_EQ(hipblasLtMatmulPreferenceDestroy(nullptr), invalid);
    EXPECT_EQ(hipblasLtMatrixTransformDescDestroy(nullptr), success);
    EXPECT_EQ(hipblasLtGetVersion(nullptr, &number), uninitialized);
    EXPECT_EQ(hipblasLtGetGitRevision(nullptr, nullptr), uninitialized);
    EXPECT_EQ(hipblasLtMatrixLayoutSetAttribute(nullptr, HIPBLASLT_MATRIX_LAYOUT_TYPE, &number, 4), uninitialized);
    EXPECT_EQ(hipblasLtMatmulDescSetAttribute(nullptr, HIPBLASLT_MATMUL_DESC_TRANSA, &number, 4), uninitialized);
    EXPECT_EQ(hipblasLtMatmulPreferenceSetAttribute(nullptr, HIPBLASLT_MATMUL_PREF_SEARCH_MODE, &number, 4), invalid);
    EXPECT_EQ(hipblasLtMatmulAlgoGetHeuristic(call.handle, call.desc, call.a, call.b, call.c, call.d, nullptr, 1,
                                              &result, &number),
              uninitialized);
    EXPECT_EQ(hipblasLtMatmulAlgoGetHeuristic(call.handle, call.desc, call.a, nullptr, call.c, call.d, call.pref, 1,
                                              &result, &number),
              uninitialized);
    EXPECT_EQ(ext::matmulIsTuned(call.handle, nullptr, call.a, call.b, call.c, call.d), -1);
    EXPECT_EQ(ext::matmulIsTuned(call.handle, call.desc, call.a, call.b, call.c, call.d), 0);
}

TEST(HipblasltStatus, AlgorithmsThatDoNotExist) {
    const Small small;
    Results results;
    EXPECT_EQ(small.call.heuristic(results, 0), invalid);
    hipblasLtMatmulAlgo_t algo;
    EXPECT_EQ(small.call.matmul(&algo), unsupported);
    algo.data[0] = 42;
    EXPECT_EQ(small.call.matmul(&algo), unsupported);
    EXPECT_EQ(ext::getSolutionNameFromAlgo(small.handle, algo), "");

    ok(small.call.heuristic(results, 1));
    std::vector<int> indices{0, 42, -1};
    EXPECT_EQ(ext::getAlgosFromIndex(small.handle, indices, results), invalid);
    indices.push_back(ext::getIndexFromAlgo(results[0].algo));
    EXPECT_EQ(ext::getAlgosFromIndex(small.handle, indices, results), success);
    EXPECT_EQ(results.size(), 2);
}

TEST(HipblasltStatus, WhatIsNotSupportedSaysSo) {
    const Small small;
    Results results;
    const hipDataType f32 = HIP_R_32F;
    const int mode = 1;
    ok(hipblasLtMatmulPreferenceSetAttribute(small.call.pref, HIPBLASLT_MATMUL_PREF_SEARCH_MODE, &mode, sizeof mode));
    EXPECT_EQ(small.call.heuristic(results, 1), unsupported);

    hipblasLtMatmulDesc_t desc = nullptr;
    EXPECT_EQ(hipblasLtMatmulDescCreate(&desc, HIPBLAS_COMPUTE_32F, HIP_R_16F), invalid);
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
    EXPECT_EQ(hipblasLtMatmulDescCreate(&desc, static_cast<hipblasComputeType_t>(11), f32), invalid);
    hipblasLtHandle_t handle = nullptr;
    setenv("HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32", "tf32", 1);
    EXPECT_EQ(hipblasLtCreate(&handle), invalid);
    unsetenv("HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32");
}

TEST(HipblasltStatus, AGemmWhoseProblemWasRefusedHasNone) {
    const Small small;
    const Call& call = small.call;
    const Operands& at = call.operands;
    ext::Gemm gemm(call.handle, call.desc, call.alpha, at.a, call.a, at.b, call.b, call.beta, at.c, call.c, at.d,
                   call.d);
    Results results;
    ok(gemm.algoGetHeuristic(1, {}, results));
    ok(gemm.initialize(results[0].algo, nullptr));
    EXPECT_EQ(gemm.getGemmCount(), 1);
    ext::GemmEpilogue epilogue;
    ext::GemmInputs inputs;
    EXPECT_EQ(gemm.setProblem(0, 4, 3, 1, epilogue, inputs), invalid);
    EXPECT_EQ(gemm.getGemmCount(), 0);
    EXPECT_EQ(gemm.initialize(results[0].algo, nullptr), invalid);
    EXPECT_EQ(gemm.run(nullptr), invalid);
}

TEST(HipblasltStatus, ExtensionOperations) {
    float x = 0;
    EXPECT_EQ(hipblasltExtSoftmax(HIP_R_16F, 1, 1, 1, &x, &x, nullptr), unsupported);
    EXPECT_EQ(hipblasltExtSoftmax(HIP_R_32F, 1, 1, 0, &x, &x, nullptr), unsupported);
    EXPECT_EQ(hipblasltExtSoftmax(HIP_R_32F, 1, 1, 1, nullptr, &x, nullptr), invalid);
    EXPECT_EQ(hipblasltExtLayerNorm(HIP_R_16F, &x, &x, &x, &x, 1, 1, 0, nullptr, nullptr, nullptr), unsupported);
    EXPECT_EQ(hipblasltExtLayerNorm(HIP_R_32F, &x, nullptr, &x, &x, 1, 1, 0, nullptr, nullptr, nullptr), invalid);
    EXPECT_EQ(hipblasltExtLayerNorm(HIP_R_32F, &x, &x, &x, &x, 0, 1, 0, nullptr, nullptr, nullptr), invalid);
    EXPECT_EQ(hipblasltExtAMax(HIP_R_8I, HIP_R_32F, &x, &x, 1, 1, nullptr), unsupported);
    EXPECT_EQ(hipblasltExtAMax(HIP_R_32F, HIP_R_32F, &x, nullptr, 1, 1, nullptr), invalid);
    EXPECT_EQ(hipblasltExtAMax(HIP_R_32F, HIP_R_32F, &x, &x, 1, 0, nullptr), invalid);
    EXPECT_EQ(hipblasltExtAMax(HIP_R_32F, HIP_R_32F, &x, &x, 1, 1, nullptr), invalid);
}

/// Each attribute has its size and its own storage, and no other number is an attribute.
template <class Object, class Id>
void check_attributes(Object* object, hipblasStatus_t (*set)(Object*, Id, const void*, std::size_t),
                      hipblasStatus_t (*get)(Object*, Id, void*, std::size_t, std::size_t*),
                      const std::map<int, std::size_t>& sizes) {
    for (int changed = -1; changed < 110; ++changed) {
        SCOPED_TRACE(changed);
        const Id id = static_cast<Id>(changed);
        const std::uint64_t one = 1;
        std::size_t size = 0;
        EXPECT_EQ(get(object, id, nullptr, 0, &size), invalid);
        EXPECT_EQ(size, sizes.contains(changed) ? sizes.at(changed) : 0);
        if (size == 0) {
            EXPECT_EQ(set(object, id, &one, 4), invalid);
            continue;
        }
        EXPECT_EQ(set(object, id, &one, size - 1), invalid);
        EXPECT_EQ(set(object, id, nullptr, size), invalid);
        for (const auto& [other, bytes] : sizes) {
            const std::uint64_t value = other == changed ? 1 : 0;
            ok(set(object, static_cast<Id>(other), &value, bytes));
        }
        for (const auto& [other, bytes] : sizes) {
            std::uint64_t value = 0;
            ok(get(object, static_cast<Id>(other), &value, bytes, &size));
            EXPECT_EQ(value, other == changed ? 1 : 0);
        }
    }
}

TEST(HipblasltAttributes, ReadBackAsTheyWereSet) {
    const Small small;
    check_attributes<hipblasLtMatrixLayoutOpaque_t>(small.call.a, hipblasLtMatrixLayoutSetAttribute,
                                                    hipblasLtMatrixLayoutGetAttribute,
                                                    {{0, 4}, {1, 8}, {2, 4}, {3, 4}, {4, 8}, {5, 8}, {6, 8}, {7, 4}});
    check_attributes(small.call.desc, hipblasLtMatmulDescSetAttribute, hipblasLtMatmulDescGetAttribute,
                     {{0, 4},  {1, 4},  {2, 4},   {3, 8},   {4, 4},   {5, 8},   {6, 8},   {7, 8},  {8, 8},
                      {9, 8},  {10, 8}, {11, 8},  {12, 8},  {13, 4},  {14, 8},  {22, 4},  {23, 4}, {31, 4},
                      {32, 4}, {33, 4}, {100, 4}, {101, 4}, {102, 4}, {103, 4}, {104, 4}, {105, 4}});
    check_attributes(small.call.pref, hipblasLtMatmulPreferenceSetAttribute, hipblasLtMatmulPreferenceGetAttribute,
                     {{0, 4}, {1, 8}, {2, 4}});
    hipblasLtMatrixTransformDesc_t transform = nullptr;
    ok(hipblasLtMatrixTransformDescCreate(&transform, HIP_R_32F));
    check_attributes(transform, hipblasLtMatrixTransformDescSetAttribute, hipblasLtMatrixTransformDescGetAttribute,
                     {{0, 4}, {1, 4}, {2, 4}, {3, 4}});
    const std::uint64_t wide = 0;
    EXPECT_EQ(hipblasLtMatrixTransformDescSetAttribute(transform, HIPBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, &wide, 8),
              invalid);
    EXPECT_EQ(hipblasLtMatmulDescSetAttribute(small.call.desc, HIPBLASLT_MATMUL_DESC_TRANSA, &wide, 8), success);
    ok(hipblasLtMatrixTransformDescDestroy(transform));
}

TEST(HipblasltAttributes, CopyAndSmCountTarget) {
    const Small from;
    const Small to;
    from.call.set(33, 5);
    EXPECT_THROW(from.call.set(33, -1), std::runtime_error);
    ok(ext::copyMatmul(from.call.desc, to.call.desc));
    int target = 0;
    ok(hipblasLtMatmulDescGetAttribute(to.call.desc, HIPBLASLT_MATMUL_DESC_SM_COUNT_TARGET, &target, 4, nullptr));
    EXPECT_EQ(target, 5);
    ok(hipblasLtSetSmCountTarget(to.handle, 7));
    EXPECT_EQ(hipblasLtSetSmCountTarget(to.handle, -1), invalid);
    ok(hipblasLtGetSmCountTarget(to.handle, &target));
    EXPECT_EQ(target, 7);
}

TEST(HipblasltTypes, ConvertOnTheHost) {
    EXPECT_EQ(hipblasLtHalf(1.5F).data, 0x3e00);
    EXPECT_EQ(hipblasLtBfloat16(-2.0F).data, 0xc000);
    EXPECT_EQ(static_cast<float>(hipblaslt_f8(1e6F)), 448);
    EXPECT_EQ(static_cast<float>(hipblaslt_f8_fnuz(1e6F)), 240);
    EXPECT_EQ(hipblaslt_bf8(1.0F).data, 0x3c);
    EXPECT_EQ(hipblaslt_bf8_fnuz(1.0F).data, 0x40);
}

TEST(HipblasltHandle, NamesItsReleaseAndArchitecture) {
    std::string revision(32, 'x');
    ok(hipblasLtGetGitRevision(Handle(), revision.data()));
    EXPECT_TRUE(revision.starts_with("tesselt-"));
    char* arch = nullptr;
    ok(hipblasLtGetArchName(&arch));
    EXPECT_EQ(arch, Device().info().arch);
    std::free(arch);
}

} // namespace
} // namespace tesselt::test
