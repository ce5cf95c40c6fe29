#include "compat/hipblaslt/algo.hpp"
#include "compat/hipblaslt/translate.hpp"

#include <algorithm>
#include <string>

using namespace tesselt;
using namespace tesselt::lt;

namespace {

/// Programs keep the heuristic's answer and use it for other sizes, or with less workspace. That must still run.
void run_algo(const hipblasLtMatmulAlgo_t& algo, const Problem& problem, const Operands& operands, const Device& device,
              Stream stream) {
    try {
        matmul_with(options_of(algo, device, operands.workspace.bytes), problem, operands, stream);
    } catch (const Error& error) {
        if (error.status() != Status::not_supported || data_of(algo).from_heuristic == 0) {
            throw;
        }
        log(Log::hints, "hipblasLtMatmul",
            std::string(error.what()) + "; another solution runs, so ask the heuristic again");
        matmul(problem, operands, stream, device);
    }
}

} // namespace

hipblasStatus_t hipblasLtMatmulAlgoGetHeuristic(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc,
                                                hipblasLtMatrixLayout_t Adesc, hipblasLtMatrixLayout_t Bdesc,
                                                hipblasLtMatrixLayout_t Cdesc, hipblasLtMatrixLayout_t Ddesc,
                                                hipblasLtMatmulPreference_t pref, int requestedAlgoCount,
                                                hipblasLtMatmulHeuristicResult_t results[], int* returnAlgoCount) {
    const Words arguments{"desc",
                          desc,
                          "Adesc",
                          Adesc,
                          "Bdesc",
                          Bdesc,
                          "Cdesc",
                          Cdesc,
                          "Ddesc",
                          Ddesc,
                          "pref",
                          pref,
                          "requestedAlgoCount",
                          requestedAlgoCount};
    return guarded(__func__, arguments, [&] {
        const Product product = product_of(handle, desc, Adesc, Bdesc, Cdesc, Ddesc);
        const auto& wishes = object<Preference>(pref, "pref");
        *required(returnAlgoCount, "returnAlgoCount") = 0;
        required(results, "results");
        if (wishes.search_mode != 0) {
            refuse(unsupported, {"SEARCH_MODE is ", wishes.search_mode, ", but only 0 is supported"});
        }
        const auto found =
            heuristic(problem_of(product, wishes.sm_count_target), product.handle.device, wishes.workspace_bytes,
                      requestedAlgoCount, {.sm_count_target = wishes.sm_count_target});
        std::ranges::copy(found, results);
        *returnAlgoCount = static_cast<int>(found.size());
    });
}

hipblasStatus_t hipblasLtMatmul(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc, const void* alpha, const void* A,
                                hipblasLtMatrixLayout_t Adesc, const void* B, hipblasLtMatrixLayout_t Bdesc,
                                const void* beta, const void* C, hipblasLtMatrixLayout_t Cdesc, void* D,
                                hipblasLtMatrixLayout_t Ddesc, const hipblasLtMatmulAlgo_t* algo, void* workspace,
                                size_t workspaceSizeInBytes, hipStream_t stream) {
    const Words arguments{"desc",
                          desc,
                          "A",
                          A,
                          "B",
                          B,
                          "C",
                          C,
                          "D",
                          D,
                          "algo",
                          algo,
                          "workspace",
                          workspace,
                          "workspaceSizeInBytes",
                          workspaceSizeInBytes,
                          "stream",
                          stream};
    return guarded(__func__, arguments, [&] {
        const Product product = product_of(handle, desc, Adesc, Bdesc, Cdesc, Ddesc);
        const AlgoData data = algo == nullptr ? AlgoData{} : data_of(*algo);
        const Problem problem = as_wished(problem_of(product, data.sm_count_target), data);
        Operands operands = operands_of(product.desc, problem, {alpha, A, B, beta, C, D});
        operands.workspace = {workspace, std::min(workspaceSizeInBytes, ample_workspace)};
        if (algo == nullptr) {
            matmul(problem, operands, stream, product.handle.device);
        } else {
            run_algo(*algo, problem, operands, product.handle.device, stream);
        }
    });
}
