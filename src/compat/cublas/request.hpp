// A call of either cuBLAS API in Tesselt's terms, and the steps that both share.
#pragma once

#include "compat/cublas/server.hpp"
#include "compat/cublas/verdict.hpp"
#include "tesselt/problem.hpp"

#include <optional>
#include <string_view>

namespace tesselt::cublas {

/// A reason to forward a call, or nothing if there is none so far.
using Objection = std::optional<Verdict>;

bool variable_is(const char* name, std::string_view expected);

/// Whether the user has asked for batch invariance in every call.
bool always_batch_invariant();

struct Request {
    Problem problem{.batch_invariant = always_batch_invariant()};
    Operands operands{};
    Stream stream = nullptr;
    DataType scalar_type = DataType::unset; ///< Of alpha and beta.
    PointerMode pointer_mode = PointerMode::host;
    bool foreign_algorithm = false; ///< The caller would rather have cuBLAS run it, although we could.
};

/// `Type::none` for a type that is not served.
Type type_of(DataType type);

Objection set_operations(Problem& problem, Operation op_a, Operation op_b);

/// Checks the compute type against the types of the matrices and the scalars, and sets the precision.
Objection set_compute(Request& request, Compute compute);

Objection set_scalars(Request& request, const void* alpha, const void* beta);

/// vLLM starves cuBLAS of workspace to stop it from splitting K. We split K without any, so we must be told.
constexpr bool asks_for_batch_invariance(std::size_t workspace_bytes) {
    return workspace_bytes <= std::size_t{128} * 1024;
}

} // namespace tesselt::cublas
