#include "compat/cublas/lt.hpp"

#include "compat/cublas/descriptors.hpp"
#include "compat/cublas/serve.hpp"

#include <algorithm>
#include <limits>

namespace tesselt::cublas {
namespace {

constinit const Getter<Preference, PreferenceAttribute> get_preference("cublasLtMatmulPreferenceGetAttribute");
constinit const Real<Result(Preference*, PreferenceAttribute, const void*, std::size_t)>
    set_preference("cublasLtMatmulPreferenceSetAttribute");
constinit const Real<Result(Preference**)> create_preference("cublasLtMatmulPreferenceCreate");
constinit const Real<Result(Preference*)> destroy_preference("cublasLtMatmulPreferenceDestroy");
constinit const Real<LtHeuristic> real_heuristic("cublasLtMatmulAlgoGetHeuristic");
constinit const Real<LtMatmul> real_matmul("cublasLtMatmul");

/// Callers allocate what the heuristic reports, and some offer all the memory that they have.
constexpr std::uint64_t most_workspace_bytes = std::uint64_t{32} << 20;

/// A matmul does not see the preference, so this word of our algorithm says whether that asked for batch invariance.
constexpr std::size_t invariance_word = 1;

/// In cuBLASLt, 0 bytes is the default and no request.
bool starved(std::size_t workspace_bytes) { return workspace_bytes > 0 && asks_for_batch_invariance(workspace_bytes); }

std::uint32_t alignment_of(const void* pointer) {
    const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(pointer) | 256U;
    return static_cast<std::uint32_t>(bits & -bits);
}

/// Runs a call that holds our algorithm with one of the real library's instead. Descriptors may change between the
/// heuristic and the matmul, and only the matmul shows the pointers.
Result forward_with_real_algorithm(const LtCall& call) {
    const auto& [version, handle, matmul, a, b, c, d] = call.descriptors;
    Preference* preference = nullptr;
    if (const Result result = create_preference(version, &preference); result != Result::success) {
        return result;
    }
    const auto set = [&, version = version](PreferenceAttribute attribute, auto value) {
        set_preference(version, preference, attribute, &value, sizeof value);
    };
    set(PreferenceAttribute::workspace_bytes, std::uint64_t{call.workspace_bytes});
    if (call.algo->data[invariance_word] != 0) {
        set(PreferenceAttribute::reduction_mask, std::uint32_t{0});
    }
    set(PreferenceAttribute::alignment_a, alignment_of(call.a));
    set(PreferenceAttribute::alignment_b, alignment_of(call.b));
    set(PreferenceAttribute::alignment_c, alignment_of(call.c));
    set(PreferenceAttribute::alignment_d, alignment_of(call.d));
    HeuristicResult best;
    int found = 0;
    const Result result = real_heuristic(version, handle, matmul, a, b, c, d, preference, 1, &best, &found);
    destroy_preference(version, preference);
    if (result != Result::success || found == 0) {
        return result == Result::success ? Result::not_supported : result;
    }
    return real_matmul(version, handle, matmul, call.alpha, call.a, a, call.b, b, call.beta, call.c, c, call.d, d,
                       &best.algo, call.workspace, call.workspace_bytes, call.stream);
}

Objection translate(const LtCall& call, Request& request) {
    if (const Objection reason = read_descriptors(call.descriptors, request)) {
        return reason;
    }
    // With an algorithm, the size of the workspace is only what that needs. Ours carries the heuristic's judgement.
    request.foreign_algorithm = call.algo != nullptr && !is_ours(call.algo);
    if (call.algo == nullptr ? starved(call.workspace_bytes)
                             : is_ours(call.algo) && call.algo->data[invariance_word] != 0) {
        request.problem.batch_invariant = true;
    }
    request.stream = call.stream;
    request.operands.a = call.a;
    request.operands.b = call.b;
    request.operands.c = call.c;
    request.operands.d = call.d;
    request.operands.workspace = {call.workspace, call.workspace == nullptr ? 0 : call.workspace_bytes};
    return set_scalars(request, call.alpha, call.beta);
}

} // namespace

std::optional<HeuristicResult> lt_heuristic(const Descriptors& descriptors, Preference* preference) noexcept {
    using enum PreferenceAttribute;
    Attributes wishes(get_preference, descriptors.version, preference);
    const auto offered = wishes.get<std::uint64_t>(workspace_bytes);
    const bool forbids_split_k = wishes.get<std::uint32_t>(reduction_mask) == 0;
    Request request;
    request.foreign_algorithm =
        wishes.get<std::uint32_t>(search_mode) != 0 ||
        wishes.get<std::uint64_t>(implementation_mask) != std::numeric_limits<std::uint64_t>::max();
    request.problem.batch_invariant = request.problem.batch_invariant || starved(offered) || forbids_split_k;
    if (!wishes.complete() || read_descriptors(descriptors, request) || objection_to(request)) {
        return {};
    }
    HeuristicResult result{.algo = {{our_algo}}, .workspace_bytes = std::min(offered, most_workspace_bytes)};
    result.algo.data[invariance_word] = request.problem.batch_invariant ? 1 : 0;
    return result;
}

Answer lt_matmul(const LtCall& call) noexcept {
    constexpr const char* function = "cublasLtMatmul";
    Request request;
    const Objection reason = translate(call, request);
    const Answer answer = reason ? decline(function, *reason) : serve(function, request);
    return answer || !is_ours(call.algo) ? answer : forward_with_real_algorithm(call);
}

} // namespace tesselt::cublas
