// hipblaslt_ext::GemmInstance: choosing an algorithm for a problem, and running it.
#include "compat/hipblaslt/algo.hpp"
#include "compat/hipblaslt/ext_state.hpp"
#include "compat/hipblaslt/members.hpp"
#include "kernels/common/numbers.hpp"
#include "tesselt/ops.hpp"

#include <algorithm>

namespace hipblaslt_ext {

using namespace tesselt;
using namespace tesselt::lt;

namespace {

const Device& device_of(hipblasLtHandle_t handle) { return object<Handle>(handle, "handle").device; }

bool is_host(const Device& device) { return device.info().kind == DeviceKind::cpu; }

/// How much of a workspace of this size goes to the table of members. The solution has the rest.
std::size_t table_bytes(const State& state, const Device& device, std::size_t workspace_bytes) {
    const auto bytes = static_cast<std::size_t>(round_up(std::ssize(state.members) * i64{sizeof(Member)}, 256));
    return is_host(device) || bytes > workspace_bytes ? 0 : bytes;
}

Options tuned(const Device& device, const hipblasLtMatmulAlgo_t& algo, const GemmTuning& tuning,
              std::size_t workspace_bytes) {
    Options options = options_of(algo, device, workspace_bytes);
    options.split_k = tuning.getSplitK();
    options.tile_band = tuning.getWgm();
    return options;
}

/// Large problems are quicker one by one, on kernels that a grouped launch cannot use. With no table, all must go so.
void plan_parts(State& state, const Device& device, const AlgoData& data) {
    double us = 0;
    for (const Job& part : state.parts) {
        const Plan& plan = state.part_plans.emplace_back(as_wished(part.problem, data), Options{.device = device});
        us += part.problem.m == 0 || part.problem.n == 0 ? 0 : plan.solution().estimated_us;
    }
    const bool may_choose = data.from_heuristic != 0 && !as_wished(state.job->problem, data).batch_invariant;
    if (state.table != nullptr && (!may_choose || state.plan->solution().estimated_us <= us)) {
        state.part_plans.clear();
    }
}

void run_members(const State& state, const Device& device, Stream stream) {
    for (std::size_t index = 0; index < state.parts.size(); ++index) {
        check_pointers(state.parts[index], index);
    }
    for (std::size_t index = 0; index < state.part_plans.size(); ++index) {
        state.part_plans[index].run(state.parts[index].operands, stream);
    }
    if (!state.part_plans.empty()) {
        return;
    }
    Operands operands = state.job->operands;
    operands.members = state.members.data();
    if (state.table != nullptr) { // On every run, because the workspace may have served something else since the last.
        upload(state.table, operands.members, state.members.size() * sizeof(Member), stream, device);
        operands.members = static_cast<const Member*>(state.table);
    }
    state.plan->run(operands, stream);
}

} // namespace

GemmInstance::GemmInstance(hipblasLtHandle_t handle, GemmType type)
    : m_gemm_type(type), m_handle(handle), m_data(std::make_shared<State>()) {}
GemmInstance::GemmInstance(GemmInstance&&) noexcept = default;
GemmInstance& GemmInstance::operator=(GemmInstance&&) noexcept = default;

GemmType GemmInstance::getGemmType() { return m_gemm_type; }
size_t GemmInstance::getGemmCount() { return m_gemm_count; }

void GemmInstance::setMaxWorkspaceBytes(size_t workspaceBytes) {
    guarded("GemmInstance::setMaxWorkspaceBytes", {"workspaceBytes", workspaceBytes},
            [&] { state_of(m_data).workspace_bytes = workspaceBytes; });
}

size_t GemmInstance::getMaxWorkspaceBytes() const {
    return m_data == nullptr ? 0 : state_of(m_data).workspace_bytes.value_or(0);
}

std::string GemmInstance::getSolutionName() {
    return m_data != nullptr && state_of(m_data).plan ? state_of(m_data).plan->solution().name : "";
}

std::string GemmInstance::getKernelName() {
    return m_data != nullptr && state_of(m_data).plan ? state_of(m_data).plan->solution().kernel : "";
}

hipblasStatus_t GemmInstance::algoGetHeuristic(int requestedAlgoCount, const GemmPreference& pref,
                                               std::vector<hipblasLtMatmulHeuristicResult_t>& results) {
    return guarded("GemmInstance::algoGetHeuristic", {"requestedAlgoCount", requestedAlgoCount}, [&] {
        results.clear();
        const State& state = with_problem(m_data);
        check_scheduling(pref.getStreamKTileSchedulingMode());
        const Device& device = device_of(m_handle);
        const std::size_t table = table_bytes(state, device, pref.getMaxWorkspaceBytes());
        const AlgoData wishes{.uniform_summation = pref.getUniformSummationOrder() ? 1 : 0};
        results = heuristic(as_wished(state.job->problem, wishes), device, pref.getMaxWorkspaceBytes() - table,
                            requestedAlgoCount, wishes);
        for (auto& result : results) {
            result.workspaceSize += table;
            result.algo.max_workspace_bytes += table;
        }
    });
}

hipblasStatus_t GemmInstance::isAlgoSupported(hipblasLtMatmulAlgo_t& algo, size_t& workspaceBytes) {
    GemmTuning none;
    return isAlgoSupported(algo, none, workspaceBytes);
}

hipblasStatus_t GemmInstance::isAlgoSupported(hipblasLtMatmulAlgo_t& algo, GemmTuning& tuning, size_t& workspaceBytes) {
    return guarded("GemmInstance::isAlgoSupported", {"index", data_of(algo).index}, [&] {
        const State& state = with_problem(m_data);
        const std::size_t most = state.workspace_bytes.value_or(ample_workspace);
        Options options = tuned(device_of(m_handle), algo, tuning, most);
        const std::size_t table = table_bytes(state, options.device, most);
        options.workspace_bytes -= std::min(table, options.workspace_bytes);
        workspaceBytes = table + needed_workspace(as_wished(state.job->problem, data_of(algo)), options, algo);
        algo.max_workspace_bytes = std::max(algo.max_workspace_bytes, workspaceBytes);
    });
}

hipblasStatus_t GemmInstance::initialize(const hipblasLtMatmulAlgo_t& algo, void* workspace, bool useUserArgs,
                                         hipStream_t stream) {
    GemmTuning none;
    return initialize(algo, none, workspace, useUserArgs, stream);
}

hipblasStatus_t GemmInstance::initialize(const hipblasLtMatmulAlgo_t& algo, GemmTuning& tuning, void* workspace,
                                         bool /*useUserArgs*/, hipStream_t /*stream*/) {
    return guarded("GemmInstance::initialize", {"index", data_of(algo).index, "workspace", workspace}, [&] {
        State& state = with_problem(m_data);
        state.plan.reset();
        state.part_plans.clear();
        const std::size_t most = workspace == nullptr ? 0 : state.workspace_bytes.value_or(ample_workspace);
        Options options = tuned(device_of(m_handle), algo, tuning, most);
        const std::size_t table = table_bytes(state, options.device, options.workspace_bytes);
        options.workspace_bytes -= table;
        state.plan.emplace(as_wished(state.job->problem, data_of(algo)), options);
        state.table = table > 0 ? workspace : nullptr;
        state.job->operands.workspace = {static_cast<char*>(workspace) + table, state.plan->solution().workspace_bytes};
        if (!is_host(options.device)) {
            plan_parts(state, options.device, data_of(algo));
        }
    });
}

hipblasStatus_t GemmInstance::run(hipStream_t stream, hipEvent_t start, hipEvent_t stop) {
    return guarded("GemmInstance::run", {"stream", stream}, [&] {
        const State& state = initialized(m_data);
        const Device& device = device_of(m_handle);
        record_event(start, stream, device);
        if (state.members.empty()) {
            state.plan->run(state.job->operands, stream);
        } else {
            run_members(state, device, stream);
        }
        record_event(stop, stream, device);
    });
}

} // namespace hipblaslt_ext
