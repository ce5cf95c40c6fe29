// The free functions of hipblaslt_ext.
#include "compat/hipblaslt/algo.hpp"
#include "compat/hipblaslt/ext_product.hpp"

namespace hipblaslt_ext {

using namespace tesselt;
using namespace tesselt::lt;

namespace {

std::string name_of(const char* function, hipblasLtHandle_t handle, const hipblasLtMatmulAlgo_t& algo,
                    std::string Solution::* which) {
    std::string name;
    const std::int32_t index = data_of(algo).index;
    guarded(function, {"index", index},
            [&] { name = find_solution(index, object<Handle>(handle, "handle").device).value_or(Solution{}).*which; });
    return name;
}

} // namespace

std::string gemmType2String(GemmType type) {
    return type == GemmType::HIPBLASLT_GROUPED_GEMM ? "grouped gemm" : "gemm";
}

hipblasStatus_t getAllAlgos(hipblasLtHandle_t handle, GemmType type, hipblasOperation_t opA, hipblasOperation_t opB,
                            hipDataType typeA, hipDataType typeB, hipDataType typeC, hipDataType typeD,
                            hipblasComputeType_t typeCompute, std::vector<hipblasLtMatmulHeuristicResult_t>& results) {
    const Words arguments{"opA", opA,     "opB", opB,     "typeA", typeA,         "typeB",
                          typeB, "typeC", typeC, "typeD", typeD,   "typeCompute", typeCompute};
    return guarded(__func__, arguments, [&] {
        results.clear();
        const Device& device = object<Handle>(handle, "handle").device;
        if (type != GemmType::HIPBLASLT_GEMM && type != GemmType::HIPBLASLT_GROUPED_GEMM) {
            refuse(invalid, {"the GemmType is ", type, ", which is not one of its values"});
        }
        const ExtProduct product({opA, opB, typeA, typeB, typeC, typeD, typeCompute}, 1, 1, 1, 1);
        Problem problem = problem_of(product.on(handle));
        for (Matrix* matrix : {&problem.a, &problem.b, &*problem.c, &problem.d}) {
            *matrix = {matrix->type};
        }
        problem.batching = type == GemmType::HIPBLASLT_GEMM ? Batching::strided : Batching::members;
        for (const Solution& solution : solutions_of_any_size(problem, device)) {
            results.push_back(result_of(solution));
        }
    });
}

hipblasStatus_t getAlgosFromIndex(hipblasLtHandle_t handle, std::vector<int>& indices,
                                  std::vector<hipblasLtMatmulHeuristicResult_t>& results) {
    return guarded(__func__, {"count", indices.size()}, [&] {
        const Device& device = object<Handle>(handle, "handle").device;
        const std::size_t before = results.size();
        for (const int index : indices) {
            if (const auto solution = find_solution(index, device)) {
                results.push_back(result_of(*solution));
            }
        }
        if (!indices.empty() && results.size() == before) {
            refuse(invalid, {"no solution has any of the indices, of which the first is ", indices.front(),
                             "; getAllAlgos lists those that exist"});
        }
    });
}

int getIndexFromAlgo(hipblasLtMatmulAlgo_t& algo) { return data_of(algo).index; }

std::string getSolutionNameFromAlgo(hipblasLtHandle_t handle, hipblasLtMatmulAlgo_t& algo) {
    return name_of(__func__, handle, algo, &Solution::name);
}

std::string getKernelNameFromAlgo(hipblasLtHandle_t handle, hipblasLtMatmulAlgo_t& algo) {
    return name_of(__func__, handle, algo, &Solution::kernel);
}

hipblasStatus_t matmulIsAlgoSupported(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc, const void* /*alpha*/,
                                      hipblasLtMatrixLayout_t Adesc, hipblasLtMatrixLayout_t Bdesc,
                                      const void* /*beta*/, hipblasLtMatrixLayout_t Cdesc,
                                      hipblasLtMatrixLayout_t Ddesc, hipblasLtMatmulAlgo_t& algo,
                                      size_t& workspaceBytes) {
    const AlgoData data = data_of(algo);
    return guarded(__func__, {"desc", desc, "index", data.index}, [&] {
        const Product product = product_of(handle, desc, Adesc, Bdesc, Cdesc, Ddesc);
        workspaceBytes = needed_workspace(as_wished(problem_of(product, data.sm_count_target), data),
                                          options_of(algo, product.handle.device, ample_workspace), algo);
    });
}

int matmulIsTuned(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc, hipblasLtMatrixLayout_t Adesc,
                  hipblasLtMatrixLayout_t Bdesc, hipblasLtMatrixLayout_t Cdesc, hipblasLtMatrixLayout_t Ddesc) {
    int tuned = -1;
    guarded(__func__, {"desc", desc}, [&] {
        const Product product = product_of(handle, desc, Adesc, Bdesc, Cdesc, Ddesc);
        const Origin origin = Plan(problem_of(product), {product.handle.device, ample_workspace}).solution().origin;
        tuned = origin == Origin::equality_table || origin == Origin::tuning_file ? 1 : 0;
    });
    return tuned;
}

hipblasStatus_t copyMatmul(hipblasLtMatmulDesc_t source, hipblasLtMatmulDesc_t destination) {
    return guarded(__func__, {"source", source, "destination", destination}, [&] {
        object<MatmulDesc>(destination, "destination", invalid) = object<MatmulDesc>(source, "source", invalid);
    });
}

} // namespace hipblaslt_ext
