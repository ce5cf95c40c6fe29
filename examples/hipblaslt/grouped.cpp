// Two products of different sizes in one launch, on the host's memory. Then a size changes without a new setProblem.
#include <hipblaslt/hipblaslt-ext.hpp>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

void check(hipblasStatus_t status) {
    if (status != HIPBLAS_STATUS_SUCCESS) {
        std::fprintf(stderr, "status %d: set HIPBLASLT_LOG_LEVEL=1 for the reason\n", status);
        std::exit(1);
    }
}

} // namespace

int main() {
    using namespace hipblaslt_ext;
    setenv("TESSELT_DEVICE", "cpu", 1);
    hipblasLtHandle_t handle = nullptr;
    check(hipblasLtCreate(&handle));

    const std::vector<float> values{1, 2, 3, 4};
    std::vector<float> results(2);
    const float one = 1;
    const float zero = 0;
    std::vector<int64_t> ones{1, 1};
    std::vector<int64_t> k{2, 3};
    std::vector<GemmEpilogue> epilogue(1);
    std::vector<GemmInputs> inputs(2);
    for (size_t i = 0; i < inputs.size(); ++i) {
        inputs[i].setA(values.data());
        inputs[i].setB(values.data());
        inputs[i].setC(&results[i]);
        inputs[i].setD(&results[i]);
        inputs[i].setAlpha(&one);
        inputs[i].setBeta(&zero);
    }
    GroupedGemm gemm(handle, HIPBLAS_OP_N, HIPBLAS_OP_N, HIP_R_32F, HIP_R_32F, HIP_R_32F, HIP_R_32F,
                     HIPBLAS_COMPUTE_32F);
    check(gemm.setProblem(ones, ones, k, ones, epilogue, inputs));
    std::vector<hipblasLtMatmulHeuristicResult_t> found;
    check(gemm.algoGetHeuristic(1, GemmPreference(), found));
    check(gemm.initialize(found[0].algo, nullptr));
    check(gemm.run(nullptr));
    std::printf("%g %g\n", results[0], results[1]);

    // On a GPU, copy these to its memory, where a kernel may change them.
    std::vector<UserArguments> arguments(2);
    check(gemm.getDefaultValueForDeviceUserArguments(arguments.data()));
    arguments[1].k = arguments[1].strideB1 = 4;
    check(gemm.run(arguments.data(), nullptr));
    std::printf("%g %g\n", results[0], results[1]);
    check(hipblasLtDestroy(handle));
}
