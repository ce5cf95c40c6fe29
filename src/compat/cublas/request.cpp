#include "compat/cublas/request.hpp"

#include "kernels/common/numbers.hpp"

#include <cstdlib>
#include <cstring>
#include <string_view>

namespace tesselt::cublas {
namespace {

template <class T> T load_unaligned(const void* address) {
    T value{};
    std::memcpy(&value, address, sizeof value);
    return value;
}

double host_scalar(const void* address, DataType type) {
    switch (type) {
    case DataType::f16: return SmallFloat<Type::f16>::decode(load_unaligned<u16>(address));
    case DataType::f64: return load_unaligned<double>(address);
    case DataType::i32: return load_unaligned<i32>(address);
    default: return load_unaligned<float>(address);
    }
}

/// NVIDIA's libraries take this variable to overrule whatever the program asks for.
bool tf32_is_forbidden() {
    static const bool forbidden = variable_is("NVIDIA_TF32_OVERRIDE", "0");
    return forbidden;
}

bool sums_in_f32(Type input) { return input != Type::none && input != Type::f64 && !is_integer(input); }

/// The engine checks that B goes with A.
bool computes(Compute compute, Type input, DataType scalars) {
    switch (compute) {
    case Compute::f16:
    case Compute::f16_pedantic: return input == Type::f16 && scalars == DataType::f16;
    case Compute::f32:
    case Compute::f32_pedantic:
    case Compute::f32_fast_f16:
    case Compute::f32_fast_bf16:
    case Compute::f32_fast_tf32: return sums_in_f32(input) && scalars == DataType::f32;
    case Compute::f64:
    case Compute::f64_pedantic: return input == Type::f64 && scalars == DataType::f64;
    case Compute::i32:
    case Compute::i32_pedantic: return input == Type::i8 && (scalars == DataType::i32 || scalars == DataType::f32);
    }
    return false;
}

} // namespace

bool variable_is(const char* name, std::string_view expected) {
    const char* value = std::getenv(name);
    return value != nullptr && value == expected;
}

bool always_batch_invariant() {
    static const bool always = variable_is(batch_invariant_variable, "1");
    return always;
}

Type type_of(DataType type) {
    switch (type) {
    case DataType::f32: return Type::f32;
    case DataType::f64: return Type::f64;
    case DataType::f16: return Type::f16;
    case DataType::i8: return Type::i8;
    case DataType::i32: return Type::i32;
    case DataType::bf16: return Type::bf16;
    case DataType::e4m3: return Type::e4m3;
    case DataType::e5m2: return Type::e5m2;
    default: return Type::none;
    }
}

Objection set_operations(Problem& problem, Operation op_a, Operation op_b) {
    const auto valid = [](Operation op) { return op >= Operation::none && op <= Operation::conjugate_transpose; };
    if (!valid(op_a) || !valid(op_b)) {
        return Verdict::invalid;
    }
    problem.op_a = op_a == Operation::none ? Op::none : Op::transpose; // Only real types are served.
    problem.op_b = op_b == Operation::none ? Op::none : Op::transpose;
    return {};
}

Objection set_compute(Request& request, Compute compute) {
    Problem& problem = request.problem;
    if (compute > Compute::f32_fast_tf32) {
        return Verdict::emulation;
    }
    if (!computes(compute, problem.a.type, request.scalar_type) || problem.b.type == Type::none ||
        problem.d.type == Type::none || is_integer(problem.a.type) != is_integer(problem.b.type)) {
        return Verdict::types;
    }
    if (request.pointer_mode != PointerMode::host &&
        (request.pointer_mode != PointerMode::device || request.scalar_type == DataType::f16)) {
        return Verdict::scalars;
    }
    if (problem.a.type == Type::i8) {
        problem.scale_type = type_of(request.scalar_type);
    }
    // Each of the three fast compute types allows TF32.
    if (problem.a.type == Type::f32 && compute >= Compute::f32_fast_f16 && !tf32_is_forbidden()) {
        problem.precision = Precision::tf32;
    } else if (problem.a.type == Type::f32 && compute == Compute::f32_pedantic) {
        problem.precision = Precision::pedantic;
    }
    return {};
}

Objection set_scalars(Request& request, const void* alpha, const void* beta) {
    if (alpha == nullptr || beta == nullptr) {
        return Verdict::invalid;
    }
    if (request.pointer_mode == PointerMode::host) {
        request.operands.alpha = host_scalar(alpha, request.scalar_type);
        request.operands.beta = host_scalar(beta, request.scalar_type);
    } else {
        request.operands.device_alpha = alpha;
        request.operands.device_beta = beta;
    }
    return {};
}

} // namespace tesselt::cublas
