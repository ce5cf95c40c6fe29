// hipblaslt_ext::Gemm: the ways to set its problem.
#include "compat/hipblaslt/ext_state.hpp"

namespace hipblaslt_ext {

using namespace tesselt;
using namespace tesselt::lt;

namespace {

constexpr const char* set_problem = "Gemm::setProblem";

} // namespace

Gemm::Gemm(hipblasLtHandle_t handle, hipblasOperation_t opA, hipblasOperation_t opB, hipDataType typeA,
           hipDataType typeB, hipDataType typeC, hipDataType typeD, hipblasComputeType_t typeCompute)
    : GemmInstance(handle, GemmType::HIPBLASLT_GEMM) {
    m_problem_types.emplace_back(opA, opB, typeA, typeB, typeC, typeD, typeCompute);
}

Gemm::Gemm(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc, const void* alpha, const void* A,
           hipblasLtMatrixLayout_t Adesc, const void* B, hipblasLtMatrixLayout_t Bdesc, const void* beta, const void* C,
           hipblasLtMatrixLayout_t Cdesc, void* D, hipblasLtMatrixLayout_t Ddesc)
    : GemmInstance(handle, GemmType::HIPBLASLT_GEMM) {
    m_problem_types.emplace_back();
    setProblem(desc, alpha, A, Adesc, B, Bdesc, beta, C, Cdesc, D, Ddesc);
}

Gemm::Gemm(Gemm&&) noexcept = default;
Gemm& Gemm::operator=(Gemm&&) noexcept = default;

GemmProblemType Gemm::getProblemTypes() { return m_problem_types.at(0); }

hipblasStatus_t Gemm::setProblem(int64_t m, int64_t n, int64_t k, int64_t batch_count, GemmEpilogue& epilogue,
                                 GemmInputs& inputs) {
    const Words arguments{"m", m, "n", n, "k", k, "batch_count", batch_count};
    return replace_problem(set_problem, m_data, m_gemm_count, arguments, [&](State& state) {
        if (m == 0 || n == 0) {
            refuse(invalid, {"m is ", m, " and n is ", n, ", but neither may be 0"});
        }
        state.job = job_of(m_handle, ExtProduct(m_problem_types.at(0), m, n, k, batch_count), epilogue, inputs);
    });
}

hipblasStatus_t Gemm::setProblem(int64_t m, int64_t n, int64_t k, int64_t batch_count, int64_t lda, int64_t ldb,
                                 int64_t ldc, int64_t ldd, int64_t strideA, int64_t strideB, int64_t strideC,
                                 int64_t strideD, GemmEpilogue& epilogue, GemmInputs& inputs, GemmProblemType& type) {
    const Words arguments{"m", m, "n", n, "k", k, "batch_count", batch_count};
    return replace_problem(set_problem, m_data, m_gemm_count, arguments, [&](State& state) {
        ExtProduct product(type, m, n, k, batch_count);
        product.space({lda, ldb, ldc, ldd}, {strideA, strideB, strideC, strideD});
        state.job = job_of(m_handle, product, epilogue, inputs);
        m_problem_types.at(0) = type;
    });
}

hipblasStatus_t Gemm::setProblem(hipblasLtMatmulDesc_t desc, const void* alpha, const void* A,
                                 hipblasLtMatrixLayout_t Adesc, const void* B, hipblasLtMatrixLayout_t Bdesc,
                                 const void* beta, const void* C, hipblasLtMatrixLayout_t Cdesc, void* D,
                                 hipblasLtMatrixLayout_t Ddesc) {
    const Words arguments{"desc", desc, "A", A, "B", B, "C", C, "D", D};
    return replace_problem(set_problem, m_data, m_gemm_count, arguments, [&](State& state) {
        const Product product = product_of(m_handle, desc, Adesc, Bdesc, Cdesc, Ddesc);
        state.job = job_of(product, {alpha, A, B, beta, C, D});
        m_problem_types.at(0) = problem_type_of(product);
    });
}

} // namespace hipblaslt_ext
