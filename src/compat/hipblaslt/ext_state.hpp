// What a GemmInstance holds: a problem, its operands and, once initialized, a Plan.
#pragma once

#include "compat/hipblaslt/ext_product.hpp"
#include "tesselt/matmul.hpp"

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

namespace tesselt::lt {

struct State {
    std::optional<Job> job{};
    std::vector<Job> parts{};      ///< Of a grouped job, each as a product of its own.
    std::vector<Member> members{}; ///< The same, as the grouped job takes them.
    std::optional<std::size_t> workspace_bytes{};

    std::optional<Plan> plan{};
    std::vector<Plan> part_plans{}; ///< If there are any, a run launches each part by itself.
    void* table = nullptr;          ///< Where a run puts `members` on a GPU: the start of the workspace.
};

inline State& state_of(const std::shared_ptr<void>& data) {
    return object<State>(data.get(), "the state of an instance that was moved from");
}

inline State& with_problem(const std::shared_ptr<void>& data) {
    if (data == nullptr || !state_of(data).job) {
        refuse(invalid, {"no problem is set"});
    }
    return state_of(data);
}

inline const State& initialized(const std::shared_ptr<void>& data) {
    if (!with_problem(data).plan) {
        refuse(uninitialized, {"initialize has not succeeded since the problem was set"});
    }
    return state_of(data);
}

/// Runs a setProblem, which leaves no problem if it fails: the earlier one must not run in its place.
template <class Body>
hipblasStatus_t replace_problem(const char* function, const std::shared_ptr<void>& data, std::size_t& count,
                                Words arguments, const Body& body) {
    return guarded(function, arguments, [&] {
        State& state = state_of(data);
        state = {.workspace_bytes = state.workspace_bytes};
        count = 0;
        body(state);
        count = state.parts.empty() ? 1 : state.parts.size();
    });
}

} // namespace tesselt::lt
