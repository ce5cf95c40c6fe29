// Solutions as hipBLASLt's algorithms.
#pragma once

#include "hipblaslt/hipblaslt.h"
#include "tesselt/matmul.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tesselt::lt {

/// The limit when the caller has given none. hipBLASLt's is the same.
inline constexpr std::size_t ample_workspace = UINT32_MAX;

/// The `data` of a hipblasLtMatmulAlgo_t.
struct AlgoData {
    std::int32_t index = 0;
    std::int32_t sm_count_target = 0;   ///< The preference's, which a matmul call would not see otherwise.
    std::int32_t from_heuristic = 0;    ///< The caller wanted a good solution, rather than this very one.
    std::int32_t uniform_summation = 0; ///< The preference's too.
};

AlgoData data_of(const hipblasLtMatmulAlgo_t& algo);

inline Problem as_wished(Problem problem, const AlgoData& data) {
    problem.batch_invariant = problem.batch_invariant || data.uniform_summation != 0;
    return problem;
}

/// An algorithm that the caller picked by its index.
hipblasLtMatmulHeuristicResult_t result_of(const Solution& solution);

/// Each result carries the `wishes` of the preference.
std::vector<hipblasLtMatmulHeuristicResult_t> heuristic(const Problem& problem, const Device& device,
                                                        std::size_t workspace_bytes, int count, AlgoData wishes);

/// With the smaller of `workspace_bytes` and the algorithm's own limit.
Options options_of(const hipblasLtMatmulAlgo_t& algo, const Device& device, std::size_t workspace_bytes);

/// The workspace that `algo` needs with the split and band of `options`, to which its limit is raised. Refuses with
/// INVALID_VALUE if it does not fit.
std::size_t needed_workspace(const Problem& problem, Options options, hipblasLtMatmulAlgo_t& algo);

} // namespace tesselt::lt
