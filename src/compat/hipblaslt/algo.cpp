#include "compat/hipblaslt/algo.hpp"

#include "compat/hipblaslt/guard.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

namespace tesselt::lt {
namespace {

hipblasLtMatmulHeuristicResult_t make_result(const AlgoData& data, std::size_t limit, std::size_t needed) {
    hipblasLtMatmulHeuristicResult_t result;
    std::memcpy(result.algo.data, &data, sizeof data);
    result.algo.max_workspace_bytes = limit;
    result.workspaceSize = needed;
    return result;
}

} // namespace

AlgoData data_of(const hipblasLtMatmulAlgo_t& algo) { return std::bit_cast<AlgoData>(algo.data); }

hipblasLtMatmulHeuristicResult_t result_of(const Solution& solution) {
    return make_result({.index = solution.index}, ample_workspace, 0);
}

std::vector<hipblasLtMatmulHeuristicResult_t> heuristic(const Problem& problem, const Device& device,
                                                        std::size_t workspace_bytes, int count, AlgoData wishes) {
    if (count < 1) {
        refuse(invalid, {"requestedAlgoCount is ", count, ", but must be at least 1"});
    }
    const Options options{.device = device, .workspace_bytes = std::min(workspace_bytes, ample_workspace)};
    std::vector<hipblasLtMatmulHeuristicResult_t> results;
    for (const Solution& solution : solutions(problem, options, static_cast<std::size_t>(count))) {
        // The limit is what the caller is told to allocate, because GemmInstance::initialize gets no size.
        const std::size_t bytes = solution.workspace_bytes;
        results.push_back(
            make_result({solution.index, wishes.sm_count_target, 1, wishes.uniform_summation}, bytes, bytes));
        if (logging(Log::info)) {
            log(Log::info, "heuristic",
                "solution=" + solution.name + " index=" + std::to_string(solution.index) +
                    " workspaceSize=" + std::to_string(bytes));
        }
    }
    return results;
}

Options options_of(const hipblasLtMatmulAlgo_t& algo, const Device& device, std::size_t workspace_bytes) {
    const std::int32_t index = data_of(algo).index;
    if (index == 0) {
        refuse(unsupported, {"algo names no solution: its index is 0"});
    }
    return {
        .device = device, .workspace_bytes = std::min(workspace_bytes, algo.max_workspace_bytes), .solution = index};
}

std::size_t needed_workspace(const Problem& problem, Options options, hipblasLtMatmulAlgo_t& algo) {
    for (;; options.workspace_bytes = ample_workspace) {
        try {
            const std::size_t needed = Plan(problem, options).solution().workspace_bytes;
            algo.max_workspace_bytes = std::max(algo.max_workspace_bytes, needed);
            return needed;
        } catch (const Error& error) {
            if (error.status() != Status::not_supported) {
                throw;
            }
            if (options.workspace_bytes >= ample_workspace) {
                refuse(invalid, {error.what()});
            }
        }
    }
}

} // namespace tesselt::lt
