// Cases, and checking them through the C API and hipblaslt_ext. A check describes the first fault, or returns "".
#pragma once

#include "tests/hipblaslt/call.hpp"
#include "tools/checker.hpp"
#include "tools/row.hpp"

#include <optional>
#include <string>
#include <vector>

namespace tesselt::test {

/// TN, with a workspace.
tools::Case plain_case(Type type, std::int64_t m, std::int64_t n, std::int64_t k);

/// The sample of hipBLASLt's own tests in the shared folder.
std::vector<tools::Row> shared_rows();
tools::Case shared_case(tools::Row row);
/// Nothing if the row rounds its inputs through attributes instead.
std::optional<int> shared_compute_type(const tools::Row& row);

hipblaslt_ext::GemmInputs inputs_of(const Operands& at, const float& alpha, const float& beta);

std::string check(tools::Checker& checker, const Call& call, const hipblasLtMatmulAlgo_t* algo, int repeats = 1);
std::string check(tools::Checker& checker, hipblaslt_ext::GemmInstance& gemm);

/// With the heuristic's first choice.
std::string check_best(tools::Checker& checker, const Call& call);
std::string check_best(tools::Checker& checker, hipblaslt_ext::GemmInstance& gemm);

} // namespace tesselt::test
