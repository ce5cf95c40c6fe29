// Host time of a small product through the engine, and through the calls that PyTorch makes of cuBLAS:
//
//     tesselt run --serve-all --stats -- build/bin/cublas-host-time
//
// Without `tesselt run`, it times cuBLAS itself.
#include "tesselt/tesselt.hpp"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using namespace tesselt;

constexpr int size = 64;
constexpr std::size_t matrix_bytes = 1 << 16;
constexpr std::size_t workspace_bytes = 32 << 20;
constexpr int rounds = 101;
constexpr int calls = 200; // Few enough that the launch queue never fills.

void check(int status) {
    if (status != 0) {
        throw std::runtime_error("a CUDA or cuBLAS call returned " + std::to_string(status));
    }
}

struct Interface {
    const char* name;
    std::function<void()> call;
    std::vector<double> us{};
};

void compare(std::vector<Interface> interfaces) {
    for (int round = 0; round < rounds; ++round) {
        for (Interface& interface : interfaces) {
            const auto start = std::chrono::steady_clock::now();
            for (int call = 0; call < calls; ++call) {
                interface.call();
            }
            const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
            interface.us.push_back(elapsed.count() / calls);
            check(cudaDeviceSynchronize());
        }
    }
    for (Interface& interface : interfaces) {
        std::ranges::sort(interface.us);
        const double median = interface.us[rounds / 2];
        std::printf("%-52s %6.2f us  %+6.2f\n", interface.name, median, median - interfaces.front().us[rounds / 2]);
    }
}

} // namespace

int main() try {
    void* memory = nullptr;
    check(cudaMalloc(&memory, workspace_bytes + 3 * matrix_bytes));
    char* const a = static_cast<char*>(memory) + workspace_bytes;
    char* const b = a + matrix_bytes;
    char* const d = b + matrix_bytes;
    const float one = 1;
    const float zero = 0;

    const Matrix bf16{Type::bf16};
    const Problem problem{.m = size, .n = size, .k = size, .a = bf16, .b = bf16, .d = bf16};
    const Device device;
    const auto engine = [&] {
        matmul(problem, {.a = a, .b = b, .d = d, .workspace = {memory, workspace_bytes}}, nullptr, device);
    };

    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle));
    const auto classic = [&] {
        check(cublasSetStream(handle, nullptr));
        check(cublasSetWorkspace(handle, memory, workspace_bytes));
        check(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, size, size, size, &one, a, CUDA_R_16BF, size, b,
                           CUDA_R_16BF, size, &zero, d, CUDA_R_16BF, size, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    };

    auto* const lt_handle = reinterpret_cast<cublasLtHandle_t>(handle);
    cublasLtMatmulDescOpaque_t operation{};
    cublasLtMatrixLayoutOpaque_t layout{};
    cublasLtMatmulPreferenceOpaque_t preference{};
    check(cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    check(cublasLtMatrixLayoutInit(&layout, CUDA_R_16BF, size, size, size));
    check(cublasLtMatmulPreferenceInit(&preference));
    cublasLtMatmulHeuristicResult_t best{};
    const auto ask = [&] {
        int found = 0;
        check(cublasLtMatmulAlgoGetHeuristic(lt_handle, &operation, &layout, &layout, &layout, &layout, &preference, 1,
                                             &best, &found));
    };
    const auto multiply = [&] {
        check(cublasLtMatmul(lt_handle, &operation, &one, a, &layout, b, &layout, &zero, d, &layout, d, &layout,
                             &best.algo, memory, workspace_bytes, nullptr));
    };

    compare({{"tesselt::matmul", engine},
             {"cublasSetStream, SetWorkspace and GemmEx", classic},
             {"cublasLtMatmulAlgoGetHeuristic and tesselt::matmul", [&] { ask(), engine(); }},
             {"cublasLtMatmul", multiply}});
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
