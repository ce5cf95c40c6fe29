#include "watch.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <utility>

namespace tesselt::cublas {
namespace {

// D = 2 * A^T * B - C, with every size, leading dimension and stride different.
constexpr int m = 3, n = 4, k = 5, lda = 6, ldb = 7, ldc = 8, batch = 2;
constexpr long long stride_a = 19, stride_b = 29, stride_c = 33;
constexpr cublasGemmAlgo_t algo = CUBLAS_GEMM_DEFAULT_TENSOR_OP;

template <class In, class Out = In, class Scalar = Out> struct Data {
    const Scalar alpha = Scalar(2.0F);
    const Scalar beta = Scalar(-1.0F);
    const std::vector<In> a = integers<In>(stride_a * batch, 1);
    const std::vector<In> b = integers<In>(stride_b * batch, 2);
    std::vector<Out> c = integers<Out>(stride_c * batch, 3);
    const std::array<const In*, batch> as{a.data(), a.data() + stride_a};
    const std::array<const In*, batch> bs{b.data(), b.data() + stride_b};
    const std::array<Out*, batch> cs{c.data(), c.data() + stride_c};
};

std::vector<float> expected_after(int batches) {
    Data<float> x;
    for (int p = 0; p < batches; ++p) {
        for (int element = 0; element < m * n; ++element) {
            const int i = element % m;
            const int j = element / m;
            float& d = x.cs.at(p)[i + j * ldc];
            d = -d;
            for (int l = 0; l < k; ++l) {
                d += 2 * x.as.at(p)[l + i * lda] * x.bs.at(p)[l + j * ldb];
            }
        }
    }
    return x.c;
}

class Classic : public testing::Test {
protected:
    void SetUp() override { cublasCreate(&handle); }
    void TearDown() override { cublasDestroy(handle); }

    /// The call is first forwarded with the same arguments, and then served.
    template <class X, class... Parameters>
    void check(const char* name, X& x, int batches, cublasStatus_t (*function)(Parameters...), auto... rest) {
        SCOPED_TRACE(name);
        const auto call = [&] { return function(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &x.alpha, rest...); };
        std::ranges::copy(X().c, x.c.begin());
        cublasSetMathMode(handle, CUBLAS_FP32_EMULATED_BF16X9_MATH);
        expect_forwarded(Verdict::emulation, call);
        const auto arguments = stand_in::words(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &x.alpha, rest...);
        EXPECT_EQ(stand_in::calls(), (std::vector{stand_in::Call{name, 12, arguments}}));
        cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH);
        cublasSetWorkspace(handle, workspace.data(), workspace.size());
        expect_served(call);
        EXPECT_EQ(as_floats(x.c), expected_after(batches));
    }

    template <class T> void check_typed(std::array<const char*, 3> names, auto single, auto strided, auto arrays) {
        Data<T> x;
        check(names[0], x, 1, single, x.as[0], lda, x.bs[0], ldb, &x.beta, x.cs[0], ldc);
        check(names[1], x, batch, strided, x.as[0], lda, stride_a, x.bs[0], ldb, stride_b, &x.beta, x.cs[0], ldc,
              stride_c, batch);
        check(names[2], x, batch, arrays, x.as.data(), lda, x.bs.data(), ldb, &x.beta, x.cs.data(), ldc, batch);
    }

    template <class X> void check_ex(X x, cudaDataType in, cudaDataType out, cublasComputeType_t compute) {
        using Handle = cublasHandle_t;
        using Op = cublasOperation_t;
        using Type = cudaDataType;
        using In = const void*;
        // The header overloads these three.
        cublasStatus_t (*single)(Handle, Op, Op, int, int, int, In, In, Type, int, In, Type, int, In, void*, Type, int,
                                 cublasComputeType_t, cublasGemmAlgo_t) = cublasGemmEx;
        cublasStatus_t (*strided)(Handle, Op, Op, int, int, int, In, In, Type, int, long long, In, Type, int, long long,
                                  In, void*, Type, int, long long, int, cublasComputeType_t, cublasGemmAlgo_t) =
            cublasGemmStridedBatchedEx;
        cublasStatus_t (*arrays)(Handle, Op, Op, int, int, int, In, const In*, Type, int, const In*, Type, int, In,
                                 void* const*, Type, int, int, cublasComputeType_t, cublasGemmAlgo_t) =
            cublasGemmBatchedEx;
        check("cublasGemmEx", x, 1, single, x.as[0], in, lda, x.bs[0], in, ldb, &x.beta, x.cs[0], out, ldc, compute,
              algo);
        check("cublasGemmStridedBatchedEx", x, batch, strided, x.as[0], in, lda, stride_a, x.bs[0], in, ldb, stride_b,
              &x.beta, x.cs[0], out, ldc, stride_c, batch, compute, algo);
        check("cublasGemmBatchedEx", x, batch, arrays, reinterpret_cast<const In*>(x.as.data()), in, lda,
              reinterpret_cast<const In*>(x.bs.data()), in, ldb, &x.beta, reinterpret_cast<void* const*>(x.cs.data()),
              out, ldc, batch, compute, algo);
    }

    cublasStatus_t sgemm(int leading_a = lda) {
        return cublasSgemm(handle, CUBLAS_OP_C, CUBLAS_OP_N, m, n, k, &f32.alpha, f32.as[0], leading_a, f32.bs[0], ldb,
                           &f32.beta, f32.cs[0], ldc);
    }

    cublasStatus_t gemm_ex(cudaDataType type, cublasComputeType_t compute, cublasGemmAlgo_t chosen = algo) {
        return cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &f32.alpha, f32.as[0], type, lda, f32.bs[0],
                            type, ldb, &f32.beta, f32.cs[0], type, ldc, compute, chosen);
    }

    cublasHandle_t handle = nullptr;
    std::vector<char> workspace = std::vector<char>(128 * 1024 + 1);
    Data<float> f32;
};

TEST_F(Classic, TypedCalls) {
    check_typed<__half>({"cublasHgemm", "cublasHgemmStridedBatched", "cublasHgemmBatched"}, cublasHgemm,
                        cublasHgemmStridedBatched, cublasHgemmBatched);
    check_typed<float>({"cublasSgemm_v2", "cublasSgemmStridedBatched", "cublasSgemmBatched"}, cublasSgemm,
                       cublasSgemmStridedBatched, cublasSgemmBatched);
    check_typed<double>({"cublasDgemm_v2", "cublasDgemmStridedBatched", "cublasDgemmBatched"}, cublasDgemm,
                        cublasDgemmStridedBatched, cublasDgemmBatched);
    Data<__half, float> x;
    check("cublasSgemmEx", x, 1, cublasSgemmEx, x.as[0], CUDA_R_16F, lda, x.bs[0], CUDA_R_16F, ldb, &x.beta, x.cs[0],
          CUDA_R_32F, ldc);
}

TEST_F(Classic, CallsWithComputeTypes) {
    check_ex(Data<__nv_bfloat16, __nv_bfloat16, float>(), CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F);
    check_ex(Data<__half, float>(), CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F_PEDANTIC);
    for (const auto compute : {CUBLAS_COMPUTE_16F, CUBLAS_COMPUTE_16F_PEDANTIC}) {
        check_ex(Data<__half>(), CUDA_R_16F, CUDA_R_16F, compute);
    }
    for (const auto compute :
         {CUBLAS_COMPUTE_32F_FAST_16F, CUBLAS_COMPUTE_32F_FAST_16BF, CUBLAS_COMPUTE_32F_FAST_TF32}) {
        check_ex(Data<float>(), CUDA_R_32F, CUDA_R_32F, compute);
    }
    for (const auto compute : {CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_64F_PEDANTIC}) {
        check_ex(Data<double>(), CUDA_R_64F, CUDA_R_64F, compute);
    }
    for (const auto compute : {CUBLAS_COMPUTE_32I, CUBLAS_COMPUTE_32I_PEDANTIC}) {
        check_ex(Data<std::int8_t, std::int32_t>(), CUDA_R_8I, CUDA_R_32I, compute);
    }
}

TEST_F(Classic, MathModes) {
    const int narrow_reductions_off = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    for (const int mode : {CUBLAS_DEFAULT_MATH, CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH}) {
        cublasSetMathMode(handle, static_cast<cublasMath_t>(mode | narrow_reductions_off));
        expect_served([&] { return sgemm(); });
    }
    cublasSetMathMode(handle, CUBLAS_FP32_EMULATED_BF16X9_MATH);
    expect_forwarded(Verdict::emulation, [&] { return sgemm(); });
}

TEST_F(Classic, ScalarsOnTheDevice) {
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    expect_served([&] { return sgemm(); });
    EXPECT_EQ(f32.c, expected_after(1));
    expect_forwarded(Verdict::scalars, [&] { return gemm_ex(CUDA_R_16F, CUBLAS_COMPUTE_16F); });
}

TEST_F(Classic, AStarvedWorkspaceLastsUntilTheStreamIsSetAndOnlyOnItsHandle) {
    const auto call = [&] { return sgemm(); };
    cublasSetWorkspace(handle, workspace.data(), workspace.size());
    EXPECT_FALSE(is_served_invariantly(call));
    cublasSetWorkspace(handle, workspace.data(), 128 * 1024);
    EXPECT_TRUE(is_served_invariantly(call));
    cublasHandle_t starved = handle;
    cublasCreate(&handle);
    EXPECT_FALSE(is_served_invariantly(call));
    cublasDestroy(std::exchange(handle, starved));
    cublasSetStream(handle, nullptr);
    EXPECT_FALSE(is_served_invariantly(call));
}

TEST_F(Classic, ForwardsWhatItDoesNotServeAndWritesNothing) {
    expect_forwarded(Verdict::types, [&] { return gemm_ex(CUDA_C_32F, CUBLAS_COMPUTE_32F); });
    expect_forwarded(Verdict::types, [&] { return gemm_ex(CUDA_R_32F, CUBLAS_COMPUTE_64F); });
    expect_forwarded(Verdict::emulation, [&] { return gemm_ex(CUDA_R_32F, CUBLAS_COMPUTE_32F_EMULATED_16BFX9); });
    for (const int leading_a : {-1, 0, k - 1}) {
        expect_forwarded(Verdict::invalid, [&] { return sgemm(leading_a); });
    }
    expect_forwarded(Verdict::layout, [&] {
        return cublasSgemmStridedBatched(handle, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, &f32.alpha, f32.as[1], lda, -1,
                                         f32.bs[0], ldb, 0, &f32.beta, f32.cs[0], ldc, stride_c, batch);
    });
    cublasDestroy(std::exchange(handle, nullptr));
    expect_forwarded(Verdict::invalid, [&] { return sgemm(); });
    EXPECT_EQ(f32.c, expected_after(0));
}

TEST_F(Classic, AForwardedCallThatReentersIsLeftAlone) {
    expect_forwarded(Verdict::types, [&] { return gemm_ex(CUDA_C_32F, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_ALGO7); });
    EXPECT_EQ(stand_in::calls().at(0).function, "cublasLtMatmul");
}

TEST_F(Classic, EachReleaseGetsItsOwnCallsBackEvenIfLoadedLocally) {
    ASSERT_NE(dlopen(STAND_IN_13, RTLD_NOW | RTLD_LOCAL), nullptr) << dlerror();
    const auto sgemm_13 =
        reinterpret_cast<decltype(&cublasSgemm)>(dlvsym(RTLD_DEFAULT, "cublasSgemm_v2", "libcublas.so.13"));
    ASSERT_NE(sgemm_13, nullptr);
    expect_forwarded(Verdict::invalid, [&] {
        return sgemm_13(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, nullptr, nullptr, 0, nullptr, 0, nullptr, nullptr,
                        0);
    });
    EXPECT_EQ(stand_in::calls().at(0).major, 13);
    expect_forwarded(Verdict::invalid, [&] { return sgemm(0); });
    EXPECT_EQ(stand_in::calls().at(0).major, 12);
}

} // namespace
} // namespace tesselt::cublas
