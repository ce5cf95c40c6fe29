#include "compat/cublas/classic.hpp"

#include "compat/cublas/real.hpp"
#include "compat/cublas/serve.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace tesselt::cublas {
namespace {

constinit const Real<Result(Handle*, Stream*)> get_stream("cublasGetStream_v2");
constinit const Real<Result(Handle*, std::int32_t*)> get_math_mode("cublasGetMathMode");
constinit const Real<Result(Handle*, PointerMode*)> get_pointer_mode("cublasGetPointerMode_v2");
constinit const Real<Result(Handle*, int*)> get_sm_count_target("cublasGetSmCountTarget");

/// The workspaces that callers have set. PyTorch resets and sets one before every call, which a short list does
/// without allocating.
class Workspaces {
public:
    void set(Handle* handle, std::optional<Workspace> workspace) {
        const std::lock_guard lock(mutex_);
        std::erase_if(entries_, [&](const Entry& entry) { return entry.handle == handle; });
        if (workspace) {
            entries_.push_back({handle, *workspace});
        }
    }

    std::optional<Workspace> of(Handle* handle) {
        const std::lock_guard lock(mutex_);
        const auto found = std::ranges::find(entries_, handle, &Entry::handle);
        return found == entries_.end() ? std::nullopt : std::optional(found->workspace);
    }

private:
    struct Entry {
        Handle* handle;
        Workspace workspace;
    };
    std::mutex mutex_;
    std::vector<Entry> entries_;
};

Workspaces& workspaces() {
    static auto* const all = new Workspaces; // Never destroyed: programs destroy handles in static destructors.
    return *all;
}

DataType scalar_type_of(Compute compute) {
    switch (compute) {
    case Compute::f16:
    case Compute::f16_pedantic: return DataType::f16;
    case Compute::f64:
    case Compute::f64_pedantic: return DataType::f64;
    case Compute::i32:
    case Compute::i32_pedantic: return DataType::i32;
    default: return DataType::f32;
    }
}

/// The math mode says how plain f32 is to be computed. An explicit compute type overrules it.
Compute under(MathMode mode, Compute compute) {
    if (compute != Compute::f32 || mode == MathMode::standard) {
        return compute;
    }
    return mode == MathMode::pedantic ? Compute::f32_pedantic : Compute::f32_fast_tf32;
}

Objection set_matrices(Request& request, const ClassicCall& call) {
    for (const Argument& argument : {call.a, call.b, call.c}) {
        if (argument.ld < 1) {
            return Verdict::invalid;
        }
        if (call.batch > 1 && argument.stride < 0) {
            return Verdict::layout;
        }
    }
    const auto matrix = [&](const Argument& argument) {
        const bool strided = call.batch > 1 && !call.pointer_arrays;
        return Matrix{type_of(argument.type), Order::column_major, argument.ld, strided ? argument.stride : packed};
    };
    Problem& problem = request.problem;
    problem.m = call.m;
    problem.n = call.n;
    problem.k = call.k;
    problem.batch = call.batch;
    problem.batching = call.pointer_arrays ? Batching::pointer_array : Batching::strided;
    problem.a = matrix(call.a);
    problem.b = matrix(call.b);
    problem.d = matrix(call.c);
    request.operands.a = call.a.data;
    request.operands.b = call.b.data;
    request.operands.c = request.operands.d = const_cast<void*>(call.c.data);
    return set_operations(problem, call.op_a, call.op_b);
}

Objection translate(const ClassicCall& call, Request& request) {
    std::int32_t math_bits = 0;
    if (get_stream(call.version, call.handle, &request.stream) != Result::success ||
        get_math_mode(call.version, call.handle, &math_bits) != Result::success ||
        get_pointer_mode(call.version, call.handle, &request.pointer_mode) != Result::success ||
        get_sm_count_target(call.version, call.handle, &request.problem.unit_limit) != Result::success) {
        return Verdict::invalid;
    }
    const auto math_mode = static_cast<MathMode>(math_bits & math_mode_mask);
    if (math_mode > MathMode::tf32) {
        return Verdict::emulation;
    }
    if (const auto workspace = workspaces().of(call.handle)) {
        request.operands.workspace = workspace->data == nullptr ? Workspace{} : *workspace;
        request.problem.batch_invariant =
            request.problem.batch_invariant || asks_for_batch_invariance(workspace->bytes);
    }
    request.scalar_type = scalar_type_of(call.compute);
    if (const Objection reason = set_matrices(request, call)) {
        return reason;
    }
    if (const Objection reason = set_compute(request, under(math_mode, call.compute))) {
        return reason;
    }
    return set_scalars(request, call.alpha, call.beta);
}

} // namespace

Answer classic(const ClassicCall& call) noexcept {
    Request request;
    const Objection reason = translate(call, request);
    return reason ? decline(call.function, *reason) : serve(call.function, request);
}

void set_workspace(Handle* handle, void* data, std::size_t bytes) noexcept {
    workspaces().set(handle, Workspace{data, bytes});
}

void forget_workspace(Handle* handle) noexcept { workspaces().set(handle, std::nullopt); }

} // namespace tesselt::cublas
