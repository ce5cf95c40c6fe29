// The descriptors here are the real library's.
#include "watch.hpp"

#include <cuda_fp8.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace tesselt::cublas {
namespace {

constexpr int m = 3, n = 4, k = 5;

/// A linear layer as PyTorch describes it, TN, with descriptors on the stack.
class Lt : public testing::Test {
protected:
    void SetUp() override { describe(CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F); }

    void describe(cublasComputeType_t compute, cudaDataType scale, cudaDataType in, cudaDataType out) {
        cublasLtMatmulDescInit(&matmul, compute, scale);
        set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
        cublasLtMatrixLayoutInit(&a_layout, in, k, m, k);
        cublasLtMatrixLayoutInit(&b_layout, in, k, n, k);
        cublasLtMatrixLayoutInit(&c_layout, out, m, n, m);
        cublasLtMatrixLayoutInit(&d_layout, out, m, n, m);
        cublasLtMatmulPreferenceInit(&preference);
    }

    // NOLINTBEGIN(bugprone-sizeof-expression): some attributes are pointers.
    void set(cublasLtMatmulDescAttributes_t attribute, auto value) {
        ASSERT_EQ(cublasLtMatmulDescSetAttribute(&matmul, attribute, &value, sizeof value), CUBLAS_STATUS_SUCCESS);
    }
    // NOLINTEND(bugprone-sizeof-expression)
    void set(cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
        ASSERT_EQ(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value), 0);
    }
    static void set(cublasLtMatrixLayoutOpaque_t& layout, cublasLtMatrixLayoutAttribute_t attribute, auto value) {
        ASSERT_EQ(cublasLtMatrixLayoutSetAttribute(&layout, attribute, &value, sizeof value), CUBLAS_STATUS_SUCCESS);
    }

    void choose() {
        int found = 0;
        ASSERT_EQ(cublasLtMatmulAlgoGetHeuristic(nullptr, &matmul, &a_layout, &b_layout, &c_layout, &d_layout,
                                                 &preference, 1, &chosen, &found),
                  CUBLAS_STATUS_SUCCESS);
        ASSERT_EQ(found, 1);
        algo = &chosen.algo;
    }

    std::function<cublasStatus_t()> call(const void* a_data, const void* b_data, const void* c_data, void* d_data) {
        return [=, this] {
            return cublasLtMatmul(nullptr, &matmul, alpha, a_data, &a_layout, b_data, &b_layout, beta, c_data,
                                  &c_layout, d_data, &d_layout, algo, workspace.data(), workspace.size(), nullptr);
        };
    }
    std::function<cublasStatus_t()> call() { return call(a.data(), b.data(), c.data(), d.data()); }

    /// `finish(product, i, j)` for each element of the first batches of D.
    [[nodiscard]] std::vector<float> expected(const std::function<float(float, int, int)>& finish,
                                              int batch = 1) const {
        std::vector<float> result(d.size());
        for (int element = 0; element < m * n * batch; ++element) {
            const int i = element % m;
            const int j = element / m;
            float sum = 0;
            for (int l = 0; l < k; ++l) {
                sum += a[l + i * k] * b[l + j * k];
            }
            result[element] = finish(sum, i, j);
        }
        return result;
    }

    /// The heuristic leaves the problem to cuBLASLt, and so does the matmul, with or without an algorithm.
    void expect_left_alone(Verdict reason) {
        algo = nullptr;
        expect_forwarded(reason, call());
        choose();
        EXPECT_EQ(chosen.algo.data[0], stand_in::real_algo);
        expect_forwarded(reason, call());
        EXPECT_EQ(d, std::vector<float>(d.size()));
        SetUp();
    }

    cublasLtMatmulDescOpaque_t matmul{};
    cublasLtMatrixLayoutOpaque_t a_layout{}, b_layout{}, c_layout{}, d_layout{};
    cublasLtMatmulPreferenceOpaque_t preference{};
    cublasLtMatmulHeuristicResult_t chosen{};
    const cublasLtMatmulAlgo_t* algo = nullptr;
    const float zero = 0, one = 1, two = 2;
    const void* alpha = &one;
    const void* beta = &zero;
    std::vector<char> workspace;
    const std::vector<float> a = integers<float>(m * k, 1);
    const std::vector<float> b = integers<float>(2 * k * n, 2);
    const std::vector<float> c = integers<float>(2 * m * n, 3);
    const std::vector<float> bias = integers<float>(2 * m, 4);
    std::vector<float> d = std::vector<float>(2 * m * n);
};

TEST_F(Lt, Epilogues) {
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data());
    alpha = &two;
    beta = &one;
    for (const auto epilogue : {CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_RELU,
                                CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_EPILOGUE_GELU, CUBLASLT_EPILOGUE_GELU_BIAS}) {
        set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
        choose();
        expect_served(call());
        const auto finish = [&](float sum, int i, int j) {
            const auto has = [&](cublasLtEpilogue_t step) { return (epilogue & step) != 0; };
            const float t = 2 * sum + c[i + j * m] + (has(CUBLASLT_EPILOGUE_BIAS) ? bias[i] : 0);
            const float gelu = t / 2 * (1 + std::tanh(0.7978846F * (t + 0.044715F * t * t * t)));
            return has(CUBLASLT_EPILOGUE_GELU) ? gelu : has(CUBLASLT_EPILOGUE_RELU) ? std::max(t, 0.0F) : t;
        };
        EXPECT_THAT(d, testing::Pointwise(testing::FloatNear(1e-5F), expected(finish))) << epilogue;
    }
}

TEST_F(Lt, BatchesWithRowMajorAAndScalarsOnTheDevice) {
    set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_DEVICE);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data());
    set(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, std::int64_t{m});
    cublasLtMatrixLayoutInit(&a_layout, CUDA_R_32F, m, k, k);
    set(a_layout, CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW);
    for (const auto& [layout, stride] :
         {std::pair(&a_layout, 0), {&b_layout, k * n}, {&c_layout, 0}, {&d_layout, m * n}}) {
        set(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 2);
        set(*layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, std::int64_t{stride});
    }
    beta = &two;
    expect_served(call());
    EXPECT_EQ(d,
              expected([&](float sum, int i, int j) { return sum + 2 * c[i + j % n * m] + bias[i + j / n * m]; }, 2));
}

TEST_F(Lt, ScaledFp8WithAAsADummyC) {
    describe(CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_8F_E4M3, CUDA_R_32F);
    set(b_layout, CUBLASLT_MATRIX_LAYOUT_TYPE, CUDA_R_8F_E5M2);
    set(c_layout, CUBLASLT_MATRIX_LAYOUT_TYPE, CUDA_R_16BF);
    const auto a8 = integers<__nv_fp8_e4m3>(m * k, 1);
    const auto b8 = integers<__nv_fp8_e5m2>(k * n, 2);
    const auto bias16 = integers<__nv_bfloat16>(m, 4);
    const std::vector<float> scales{2, 3, 4, 5, 6};
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales.data());
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales.data() + 1);
    set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias16.data());
    set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, CUDA_R_16BF);
    expect_served(call(a8.data(), b8.data(), a8.data(), d.data()));
    EXPECT_EQ(d, expected([&](float sum, int i, int) { return sum * 2 * 3 + bias[i]; }));

    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    expect_served(call(a8.data(), b8.data(), a8.data(), d.data()));
    EXPECT_EQ(d, expected([&](float sum, int i, int j) { return sum * scales[i] * scales[j + 1] + bias[i]; }));
}

TEST_F(Lt, Int8WithNoAlgorithmAndNoWorkspace) {
    describe(CUBLAS_COMPUTE_32I, CUDA_R_32I, CUDA_R_8I, CUDA_R_32I);
    const std::int32_t three = 3;
    alpha = &three;
    const auto a8 = integers<std::int8_t>(m * k, 1);
    const auto b8 = integers<std::int8_t>(k * n, 2);
    std::vector<std::int32_t> sums(d.size());
    expect_served(call(a8.data(), b8.data(), sums.data(), sums.data()));
    EXPECT_EQ(as_floats(sums), expected([](float sum, int, int) { return 3 * sum; }));
}

TEST_F(Lt, AttributesThatAreNotServed) {
    const auto with = [&](Verdict reason, cublasLtMatmulDescAttributes_t attribute, auto value) {
        SCOPED_TRACE(attribute);
        set(attribute, value);
        expect_left_alone(reason);
    };
    with(Verdict::layout, CUBLASLT_MATMUL_DESC_TRANSC, CUBLAS_OP_T);
    with(Verdict::layout, CUBLASLT_MATMUL_DESC_FILL_MODE, CUBLAS_FILL_MODE_LOWER);
    with(Verdict::scalars, CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST);
    with(Verdict::epilogue, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU_AUX_BIAS);
    with(Verdict::epilogue, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BGRADB);
    with(Verdict::epilogue, CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, &two);
    with(Verdict::epilogue, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, &two);
    with(Verdict::epilogue, CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, d.data());
    with(Verdict::types, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F);
    with(Verdict::block_scales, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0);
    with(Verdict::block_scales, CUBLASLT_MATMUL_DESC_D_OUT_SCALE_POINTER, d.data());
    with(Verdict::types, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, &two);
    with(Verdict::types, CUBLASLT_MATMUL_DESC_SCALE_TYPE, CUDA_R_64F);
    with(Verdict::emulation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, CUBLAS_COMPUTE_32F_EMULATED_16BFX9);
}

TEST_F(Lt, LayoutsThatAreNotServed) {
    const auto with = [&](Verdict reason, cublasLtMatrixLayoutAttribute_t attribute, auto value) {
        for (auto* layout : {&a_layout, &b_layout, &c_layout, &d_layout}) {
            SCOPED_TRACE(attribute);
            set(*layout, attribute, value);
            expect_left_alone(reason);
        }
    };
    with(Verdict::layout, CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_COL32);
    with(Verdict::layout, CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET, std::int64_t{256});
    with(Verdict::layout, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, CUBLASLT_BATCH_MODE_POINTER_ARRAY);
    with(Verdict::layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 2);
    with(Verdict::types, CUBLASLT_MATRIX_LAYOUT_TYPE, CUDA_C_32F);
    with(Verdict::invalid, CUBLASLT_MATRIX_LAYOUT_ROWS, std::uint64_t{2});
    with(Verdict::invalid, CUBLASLT_MATRIX_LAYOUT_COLS, std::uint64_t{2});
    with(Verdict::invalid, CUBLASLT_MATRIX_LAYOUT_LD, std::int64_t{-1});
}

TEST_F(Lt, RequestsForBatchInvariance) {
    EXPECT_FALSE(is_served_invariantly(call()));
    workspace.resize(1024);
    EXPECT_TRUE(is_served_invariantly(call()));
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{1024});
    choose();
    workspace.clear();
    EXPECT_TRUE(is_served_invariantly(call()));

    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{1} << 20);
    choose();
    workspace.resize(1024);
    EXPECT_FALSE(is_served_invariantly(call()));
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_NONE);
    choose();
    EXPECT_TRUE(is_served_invariantly(call()));
    EXPECT_EQ(d, expected([](float sum, int, int) { return sum; }));
}

// RunCommand runs this one again, with a request for batch invariance.
TEST_F(Lt, ARestrictedSearchIsLeftToCublasLt) {
    set(CUBLASLT_MATMUL_PREF_IMPL_MASK, CUBLASLT_NUMERICAL_IMPL_FLAGS_FMA);
    choose();
    expect_forwarded(Verdict::foreign_algorithm, call());
}

/// Three blocks along k, so that the 128 x 128 scales are padded. PyTorch has got that wrong.
TEST_F(Lt, BlockScalesInCublasLtsLayouts) {
    constexpr int rows = 256, tokens = 128, depth = 384;
    describe(CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_8F_E4M3, CUDA_R_32F);
    cublasLtMatrixLayoutInit(&a_layout, CUDA_R_8F_E4M3, depth, rows, depth);
    cublasLtMatrixLayoutInit(&b_layout, CUDA_R_8F_E4M3, depth, tokens, depth);
    cublasLtMatrixLayoutInit(&c_layout, CUDA_R_32F, rows, tokens, rows);
    cublasLtMatrixLayoutInit(&d_layout, CUDA_R_32F, rows, tokens, rows);
    const auto a8 = integers<__nv_fp8_e4m3>(rows * depth, 1);
    const auto b8 = integers<__nv_fp8_e4m3>(tokens * depth, 2);
    const auto values = std::pair(integers<float>(rows * depth, 1), integers<float>(tokens * depth, 2));
    std::vector<float> scales(3 * rows + 1);
    std::ranges::generate(scales, [next = 0]() mutable { return static_cast<float>(next++ % 13 + 1); });
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, scales.data());
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, scales.data() + 1);
    const auto at = [](int mode, int row, int count, int block) {
        return mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F ? row + count * block : block + 4 * (row / 128);
    };
    for (const auto& [mode_a, mode_b] : {std::pair(5, 4), {4, 5}, {4, 4}}) {
        set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, mode_a);
        set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, mode_b);
        choose();
        std::vector<float> result(rows * tokens);
        expect_served(call(a8.data(), b8.data(), a8.data(), result.data()));
        for (int element = 0; element < rows * tokens; element += 7) {
            const int i = element % rows;
            const int j = element / rows;
            float sum = 0;
            for (int l = 0; l < depth; ++l) {
                sum += values.first[l + i * depth] * scales[at(mode_a, i, rows, l / 128)] *
                       values.second[l + j * depth] * scales[1 + at(mode_b, j, tokens, l / 128)];
            }
            ASSERT_EQ(result[element], sum) << mode_a << " " << mode_b << " at " << i << ", " << j;
        }
    }
    set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_N);
    cublasLtMatrixLayoutInit(&a_layout, CUDA_R_8F_E4M3, rows, depth, rows);
    expect_left_alone(Verdict::block_scales);
}

TEST_F(Lt, OurAlgorithmAsksForABoundedWorkspaceAndRunsWithLess) {
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::numeric_limits<std::uint64_t>::max());
    choose();
    EXPECT_EQ(chosen.workspaceSize, 32 << 20);
    EXPECT_EQ(chosen.state, CUBLAS_STATUS_SUCCESS);
    workspace.resize(16);
    expect_served(call());
}

TEST_F(Lt, OurAlgorithmNeverReachesTheRealLibrary) {
    choose();
    cublasLtMatmulHeuristicResult_t checked{};
    checked.state = stand_in::reached;
    EXPECT_EQ(cublasLtMatmulAlgoCheck(nullptr, &matmul, &a_layout, &b_layout, &c_layout, &d_layout, algo, &checked), 0);
    EXPECT_EQ(checked.state, CUBLAS_STATUS_SUCCESS);
    std::int32_t parts = 7;
    EXPECT_EQ(cublasLtMatmulAlgoConfigSetAttribute(&chosen.algo, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &parts, sizeof parts),
              CUBLAS_STATUS_NOT_SUPPORTED);
    EXPECT_EQ(cublasLtMatmulAlgoConfigGetAttribute(algo, CUBLASLT_ALGO_CONFIG_ID, &parts, sizeof parts, nullptr), 0);
    EXPECT_EQ(parts, 0);

    set(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, &two); // After the heuristic.
    workspace.resize(4096);
    expect_forwarded(Verdict::epilogue, call(a.data() + 1, b.data(), c.data(), d.data()));
    const auto forwarded =
        stand_in::words(0, &matmul, alpha, a.data() + 1, &a_layout, b.data(), &b_layout, beta, c.data(), &c_layout,
                        d.data(), &d_layout, stand_in::real_algo, workspace.data(), 4096, 0);
    EXPECT_THAT(stand_in::calls(), testing::ElementsAre(stand_in::Call{"cublasLtMatmulAlgoGetHeuristic", 12, {4096, 4}},
                                                        stand_in::Call{"cublasLtMatmul", 12, forwarded}));
}

} // namespace
} // namespace tesselt::cublas
