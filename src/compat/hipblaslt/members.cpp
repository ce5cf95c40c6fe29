#include "compat/hipblaslt/members.hpp"

#include "kernels/common/numbers.hpp"
#include "tesselt/matmul.hpp"

#include <bit>
#include <cstring>
#include <limits>

namespace tesselt::lt {
namespace {

unsigned narrow(std::int64_t value, const char* name) {
    if (value > std::numeric_limits<unsigned>::max()) {
        refuse(unsupported, {name, " is ", value, ", but those of a GroupedGemm have 32 bits"});
    }
    return static_cast<unsigned>(value);
}

Member::Steps steps_of(const Matrix& matrix, std::int64_t batch) {
    // A single matrix never uses its stride, which may well be too long.
    return {narrow(matrix.ld, "a leading dimension"),
            batch > 1 ? narrow(matrix.stride, "a stride") : static_cast<unsigned>(matrix.stride)};
}

Member::Steps aux_steps_of(const Problem& problem) {
    if (!problem.epilogue.aux_matrix) {
        return {};
    }
    Matrix aux = *problem.epilogue.aux_matrix;
    const bool by_column = aux.order == Order::column_major;
    aux.ld = aux.ld != packed ? aux.ld : by_column ? problem.m : problem.n;
    aux.stride = aux.stride != packed ? aux.stride : aux.ld * (by_column ? problem.n : problem.m);
    return steps_of(aux, problem.batch);
}

void store_scalar(unsigned char* bytes, std::complex<double> value, Type type) {
    const auto put = [&](auto typed) { std::memcpy(bytes, &typed, sizeof typed); };
    if (type == Type::i32) {
        put(static_cast<i32>(value.real()));
    } else if (type == Type::f32 || type == Type::c32) {
        put(std::complex<float>(value));
    } else {
        put(value);
    }
}

/// What all members must share. A scalar scale is not among it, since a member without one has a null pointer.
Problem kind_of(Problem problem) {
    Epilogue& epilogue = problem.epilogue;
    problem.m = problem.n = problem.k = problem.batch = 0;
    for (Matrix* matrix : {&problem.a, &problem.b, &*problem.c, &problem.d}) {
        *matrix = {matrix->type, matrix->order};
    }
    if (epilogue.aux_matrix) {
        epilogue.aux_matrix = {epilogue.aux_matrix->type, epilogue.aux_matrix->order};
    }
    for (Scale* scale : {&epilogue.scale_a, &epilogue.scale_b}) {
        *scale = *scale == Scale::scalar ? Scale::none : *scale;
    }
    epilogue.scale_c = epilogue.scale_d = false;
    epilogue.clamp_low = epilogue.clamp_high = 0;
    return problem;
}

void check_part(const Job& part, const Problem& kind, std::size_t index) {
    const Problem& problem = part.problem;
    const char* fault = problem.batching != Batching::strided   ? "pointer arrays"
                        : part.operands.device_alpha != nullptr ? "alpha and beta on the device"
                        : problem.epilogue.amax                 ? "an amax"
                        : problem.epilogue.bias_stride != 0     ? "a bias for each batch"
                        : kind_of(problem) != kind              ? "other types, transposes or epilogues than problem 0"
                                                                : nullptr;
    if (fault != nullptr) {
        refuse(unsupported, {"problem ", index, " has ", fault, ", which a GroupedGemm does not support"});
    }
}

void admit_scalars(const Epilogue& part, Epilogue& all) {
    all.scale_a = part.scale_a == Scale::scalar ? part.scale_a : all.scale_a;
    all.scale_b = part.scale_b == Scale::scalar ? part.scale_b : all.scale_b;
    all.scale_c = all.scale_c || part.scale_c;
    all.scale_d = all.scale_d || part.scale_d;
}

/// The numbers by which hipBLASLt's kernel generator knows types and activations.
int generator_code(Type type) {
    switch (type) {
    case Type::f64: return 1;
    case Type::f16: return 4;
    case Type::i32: return 6;
    case Type::bf16: return 7;
    case Type::i8: return 8;
    default: return 0;
    }
}

int generator_code(const Epilogue& epilogue) {
    switch (epilogue.activation) {
    case Activation::relu: return 5;
    case Activation::gelu: return epilogue.aux == Aux::gradient ? 8 : 3;
    case Activation::sigmoid: return 6;
    case Activation::silu: return 10;
    default: return 0;
    }
}

} // namespace

Problem grouped_problem(std::span<const Job> parts, const Device& device) {
    const Problem kind = kind_of(parts.front().problem);
    Problem problem = kind;
    problem.batching = Batching::members;
    problem.batch = std::ssize(parts);
    for (std::size_t index = 0; index < parts.size(); ++index) {
        const Problem& part = parts[index].problem;
        check_part(parts[index], kind, index);
        admit_scalars(part.epilogue, problem.epilogue);
        problem.m += part.m;
        problem.n += part.n;
        problem.k += part.k;
    }
    for (std::int64_t* size : {&problem.m, &problem.n, &problem.k}) {
        *size = ceil_div(*size, problem.batch);
    }
    try {
        const Plan validated(problem, {.device = device});
    } catch (const Error& error) { // Each part is valid by itself.
        refuse(unsupported, {error.what()});
    }
    return problem;
}

Member member_of(const Job& part) {
    const auto& [problem, at] = part;
    Member member{.m = narrow(problem.m, "m"),
                  .n = narrow(problem.n, "n"),
                  .batch = narrow(problem.batch, "batch_count"),
                  .k = narrow(problem.k, "k"),
                  .d = at.d,
                  .c = at.c,
                  .a = at.a,
                  .b = at.b,
                  .d_steps = steps_of(problem.d, problem.batch),
                  .c_steps = steps_of(*problem.c, problem.batch),
                  .a_steps = steps_of(problem.a, problem.batch),
                  .b_steps = steps_of(problem.b, problem.batch),
                  .alpha = {},
                  .beta = {},
                  .scale_a = at.scale_a,
                  .scale_b = at.scale_b,
                  .scale_c = at.scale_c,
                  .scale_d = at.scale_d,
                  .alpha_vector = at.alpha_vector,
                  .bias = at.bias,
                  .unused = {},
                  .aux = at.aux,
                  .aux_steps = aux_steps_of(problem),
                  .clamp_low = problem.epilogue.clamp_low,
                  .clamp_high = problem.epilogue.clamp_high,
                  .also_unused = 0};
    store_scalar(member.alpha, at.alpha + 0.0,
                 problem.scale_type); // The sum turns -0 into the 0 that skips an operand.
    store_scalar(member.beta, at.beta + 0.0, problem.scale_type);
    return member;
}

void check_pointers(const Job& part, std::size_t index) {
    const Problem& problem = part.problem;
    const Operands& at = part.operands;
    const Epilogue& epilogue = problem.epilogue;
    const auto check = [&](const char* name, const void* pointer, Type type, bool used) {
        const int alignment = size_of(type == Type::none ? problem.d.type : type) / (is_complex(type) ? 2 : 1);
        if (used && (pointer == nullptr || reinterpret_cast<std::uintptr_t>(pointer) % alignment != 0)) {
            refuse(invalid, {name, " of problem ", index, " is ", pointer, ", which is null or not aligned"});
        }
    };
    if (problem.m > 0 && problem.n > 0) {
        check("A", at.a, problem.a.type, problem.k > 0 && at.alpha != 0.0);
        check("B", at.b, problem.b.type, problem.k > 0 && at.alpha != 0.0);
        check("C", at.c, problem.c->type, at.beta != 0.0);
        check("D", at.d, problem.d.type, true);
        check("the bias", at.bias, epilogue.bias_type, epilogue.bias != Bias::none);
        check("aux", at.aux, epilogue.aux_matrix.value_or(problem.d).type, epilogue.aux != Aux::none);
    }
}

hipblaslt_ext::UserArguments user_arguments_of(const Job& part) {
    auto arguments = std::bit_cast<hipblaslt_ext::UserArguments>(member_of(part));
    arguments.biasType = generator_code(part.problem.epilogue.bias_type);
    arguments.activationType = generator_code(part.problem.epilogue);
    return arguments;
}

} // namespace tesselt::lt
