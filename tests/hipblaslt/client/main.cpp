// Prints every algorithm for four transposes of three types, and then the heuristic's order for each.
#include <hipblaslt/hipblaslt-ext.hpp>

#include <cstdio>

extern "C" int version_from_c(hipblasLtHandle_t handle);

static_assert(sizeof(hipblasLtMatmulHeuristicResult_t) == 56);
static_assert(sizeof(hipblaslt_ext::UserArguments) == 196 && sizeof(hipblaslt_ext::GroupedGemm) == 72);
static_assert(sizeof(hipblaslt_ext::GemmInputs) == 8 && sizeof(hipblaslt_ext::Gemm) == 72);

namespace {

using namespace hipblaslt_ext;

bool print(hipblasStatus_t status, std::vector<hipblasLtMatmulHeuristicResult_t>& results) {
    for (auto& result : results) {
        std::printf("%d ", getIndexFromAlgo(result.algo));
    }
    std::printf("\n");
    return status == HIPBLAS_STATUS_SUCCESS && !results.empty();
}

bool print_algos(hipblasLtHandle_t handle, hipblasOperation_t op_a, hipblasOperation_t op_b, hipDataType type) {
    std::vector<hipblasLtMatmulHeuristicResult_t> results;
    const bool listed = print(
        getAllAlgos(handle, GemmType::HIPBLASLT_GEMM, op_a, op_b, type, type, type, type, HIPBLAS_COMPUTE_32F, results),
        results);
    const float one = 1;
    GemmEpilogue epilogue;
    GemmInputs inputs;
    inputs.setAlpha(&one);
    inputs.setBeta(&one);
    inputs.setC(&one); // Nothing runs.
    Gemm gemm(handle, op_a, op_b, type, type, type, type, HIPBLAS_COMPUTE_32F);
    gemm.setProblem(16, 16, 16, 1, epilogue, inputs);
    return print(gemm.algoGetHeuristic(1000, {}, results), results) && listed;
}

} // namespace

int main() {
    hipblasLtHandle_t handle = nullptr;
    bool good = hipblasLtCreate(&handle) == HIPBLAS_STATUS_SUCCESS && version_from_c(handle) == 100401;
    for (const hipDataType type : {HIP_R_32F, HIP_R_16F, HIP_R_16BF}) {
        for (const hipblasOperation_t op_a : {HIPBLAS_OP_N, HIPBLAS_OP_T}) {
            for (const hipblasOperation_t op_b : {HIPBLAS_OP_N, HIPBLAS_OP_T}) {
                good = print_algos(handle, op_a, op_b, type) && good;
            }
        }
    }
    return hipblasLtDestroy(handle) == HIPBLAS_STATUS_SUCCESS && good ? 0 : 1;
}
