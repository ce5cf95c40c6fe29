// hipblaslt_ext::GroupedGemm: independent problems in one launch.
#include "compat/hipblaslt/ext_state.hpp"
#include "compat/hipblaslt/members.hpp"

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <utility>

namespace hipblaslt_ext {

using namespace tesselt;
using namespace tesselt::lt;

namespace {

using Sizes = std::vector<int64_t>;
using Layouts = std::vector<hipblasLtMatrixLayout_t>;
using Addresses = std::vector<void*>;

constexpr const char* set_problem = "GroupedGemm::setProblem";

/// `lengths` are those of the vectors that have an entry for each problem.
template <class Part>
void set_parts(State& state, hipblasLtHandle_t handle, std::initializer_list<std::size_t> lengths, const Part& part) {
    const auto [shortest, longest] = std::minmax(lengths);
    if (shortest != longest || shortest == 0) {
        refuse(invalid, {"the vectors have from ", shortest, " to ", longest,
                         " entries, but need one for each of one or more problems"});
    }
    std::vector<Job> parts;
    for (std::size_t index = 0; index < shortest; ++index) {
        parts.push_back(part(index));
        state.members.push_back(member_of(parts.back()));
    }
    state.job = {grouped_problem(parts, object<Handle>(handle, "handle").device), {}};
    state.parts = std::move(parts);
}

/// The last epilogue also serves the problems after it.
const GemmEpilogue& epilogue_at(const std::vector<GemmEpilogue>& epilogues, std::size_t index) {
    if (epilogues.empty()) {
        refuse(invalid, {"there is no epilogue"});
    }
    return epilogues[std::min(index, epilogues.size() - 1)];
}

} // namespace

GroupedGemm::GroupedGemm(hipblasLtHandle_t handle, hipblasOperation_t opA, hipblasOperation_t opB, hipDataType typeA,
                         hipDataType typeB, hipDataType typeC, hipDataType typeD, hipblasComputeType_t typeCompute)
    : GemmInstance(handle, GemmType::HIPBLASLT_GROUPED_GEMM) {
    m_problem_types.emplace_back(opA, opB, typeA, typeB, typeC, typeD, typeCompute);
}

GroupedGemm::GroupedGemm(hipblasLtHandle_t handle, std::vector<hipblasLtMatmulDesc_t>& desc, Addresses& alpha,
                         Addresses& A, Layouts& Adesc, Addresses& B, Layouts& Bdesc, Addresses& beta, Addresses& C,
                         Layouts& Cdesc, Addresses& D, Layouts& Ddesc)
    : GemmInstance(handle, GemmType::HIPBLASLT_GROUPED_GEMM) {
    m_problem_types.emplace_back();
    setProblem(desc, alpha, A, Adesc, B, Bdesc, beta, C, Cdesc, D, Ddesc);
}

GroupedGemm::GroupedGemm(GroupedGemm&&) noexcept = default;
GroupedGemm& GroupedGemm::operator=(GroupedGemm&&) noexcept = default;

std::vector<GemmProblemType> GroupedGemm::getProblemTypes() { return m_problem_types; }

hipblasStatus_t GroupedGemm::setProblem(Sizes& m, Sizes& n, Sizes& k, Sizes& batch_count,
                                        std::vector<GemmEpilogue>& epilogue, std::vector<GemmInputs>& inputs) {
    return replace_problem(set_problem, m_data, m_gemm_count, {"count", m.size()}, [&](State& state) {
        set_parts(state, m_handle, {m.size(), n.size(), k.size(), batch_count.size(), inputs.size()},
                  [&](std::size_t i) {
                      const ExtProduct product(m_problem_types.at(0), m[i], n[i], k[i], batch_count[i]);
                      return job_of(m_handle, product, epilogue_at(epilogue, i), inputs[i]);
                  });
    });
}

hipblasStatus_t GroupedGemm::setProblem(Sizes& m, Sizes& n, Sizes& k, Sizes& batch_count, Sizes& lda, Sizes& ldb,
                                        Sizes& ldc, Sizes& ldd, Sizes& strideA, Sizes& strideB, Sizes& strideC,
                                        Sizes& strideD, std::vector<GemmEpilogue>& epilogue,
                                        std::vector<GemmInputs>& inputs, GemmProblemType& type) {
    const auto part = [&](std::size_t i) {
        ExtProduct product(type, m[i], n[i], k[i], batch_count[i]);
        product.space({lda[i], ldb[i], ldc[i], ldd[i]}, {strideA[i], strideB[i], strideC[i], strideD[i]});
        return job_of(m_handle, product, epilogue_at(epilogue, i), inputs[i]);
    };
    return replace_problem(set_problem, m_data, m_gemm_count, {"count", m.size()}, [&](State& state) {
        set_parts(state, m_handle,
                  {m.size(), n.size(), k.size(), batch_count.size(), lda.size(), ldb.size(), ldc.size(), ldd.size(),
                   strideA.size(), strideB.size(), strideC.size(), strideD.size(), inputs.size()},
                  part);
        m_problem_types.at(0) = type;
    });
}

hipblasStatus_t GroupedGemm::setProblem(std::vector<hipblasLtMatmulDesc_t>& desc, Addresses& alpha, Addresses& A,
                                        Layouts& Adesc, Addresses& B, Layouts& Bdesc, Addresses& beta, Addresses& C,
                                        Layouts& Cdesc, Addresses& D, Layouts& Ddesc) {
    const auto product = [&](std::size_t i) {
        return product_of(m_handle, desc[i], Adesc[i], Bdesc[i], Cdesc[i], Ddesc[i]);
    };
    return replace_problem(set_problem, m_data, m_gemm_count, {"count", desc.size()}, [&](State& state) {
        set_parts(state, m_handle,
                  {desc.size(), alpha.size(), A.size(), Adesc.size(), B.size(), Bdesc.size(), beta.size(), C.size(),
                   Cdesc.size(), D.size(), Ddesc.size()},
                  [&](std::size_t i) { return job_of(product(i), {alpha[i], A[i], B[i], beta[i], C[i], D[i]}); });
        m_problem_types.at(0) = problem_type_of(product(0));
    });
}

hipblasStatus_t GroupedGemm::getDefaultValueForDeviceUserArguments(void* hostUserArgs) {
    return guarded("GroupedGemm::getDefaultValueForDeviceUserArguments", {"hostUserArgs", hostUserArgs}, [&] {
        auto* next = static_cast<char*>(required(hostUserArgs, "hostUserArgs"));
        for (const Job& part : with_problem(m_data).parts) {
            const UserArguments arguments = user_arguments_of(part);
            std::memcpy(next, &arguments, sizeof arguments);
            next += sizeof arguments;
        }
    });
}

hipblasStatus_t GroupedGemm::run(void* deviceUserArgs, hipStream_t stream) {
    return guarded("GroupedGemm::run", {"deviceUserArgs", deviceUserArgs, "stream", stream}, [&] {
        const State& state = initialized(m_data);
        Operands operands = state.job->operands;
        operands.members = static_cast<const Member*>(required(deviceUserArgs, "deviceUserArgs"));
        state.plan->run(operands, stream);
    });
}

} // namespace hipblaslt_ext
