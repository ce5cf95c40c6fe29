#include "tests/hipblaslt/call.hpp"

#include "compat/hipblaslt/objects.hpp"
#include "core/validate.hpp"
#include "tools/random_case.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

namespace tesselt::test {
namespace {

int compute_type_of(const Problem& problem) {
    const Type sums = sum_type(problem);
    const int plain = sums == Type::i32 ? 9 : sums == Type::f64 || sums == Type::c64 ? 7 : 2;
    return problem.precision == Precision::pedantic             ? plain + 1
           : problem.precision == Precision::tf32 && plain == 2 ? 6
                                                                : plain;
}

const void* store(std::array<char, 16>& bytes, std::complex<double> value, Type type) {
    const auto put = [&](auto typed) { return std::memcpy(bytes.data(), &typed, sizeof typed); };
    if (type == Type::i32) {
        return put(static_cast<std::int32_t>(value.real()));
    }
    return type == Type::f32 || type == Type::c32 ? put(std::complex<float>(value)) : put(value);
}

void restrict_epilogue(Epilogue& epilogue) {
    epilogue.axis = Axis::m;
    const Activation activation = epilogue.activation;
    const bool has_gradient = activation == Activation::relu || activation == Activation::gelu;
    if (!has_gradient && (activation != Activation::clamp || epilogue.aux != Aux::output)) {
        epilogue.aux = Aux::none;
        epilogue.scale_aux = false;
    }
    if (epilogue.bias == Bias::none) {
        return;
    }
    if (activation == Activation::sigmoid) {
        epilogue.bias = Bias::none;
    } else if (epilogue.aux == Aux::gradient) {
        epilogue.bias = Bias::gradient_d;
        epilogue.bias_stride = packed;
    } else if (activation != Activation::none || epilogue.bias == Bias::gradient_d) {
        epilogue.bias = Bias::add;
    }
}

} // namespace

void ok(hipblasStatus_t status) {
    if (status != success) {
        throw std::runtime_error("a call gave status " + std::to_string(status));
    }
}

hipDataType hip_type(Type type) {
    constexpr std::array values{255, 1, 0, 2, 14, 28, 29, 1000, 1001, 3, 10, 4, 5, 33, 31, 32};
    return static_cast<hipDataType>(values.at(static_cast<std::size_t>(type)));
}

hipblasOperation_t hip_op(Op op) { return static_cast<hipblasOperation_t>(111 + static_cast<int>(op)); }

hipblasLtEpilogue_t hip_epilogue(const Epilogue& epilogue) {
    constexpr std::array activations{0, 2, 32, 65536, 1024, 131072};
    constexpr std::array biases{0, 4, 16, 256, 512};
    const int activation = epilogue.aux != Aux::gradient ? activations.at(static_cast<std::size_t>(epilogue.activation))
                           : epilogue.activation == Activation::relu ? 8
                                                                     : 64;
    const int bits =
        activation | biases.at(static_cast<std::size_t>(epilogue.bias)) | (epilogue.aux != Aux::none ? 128 : 0);
    return static_cast<hipblasLtEpilogue_t>(bits == 0 ? 1 : bits);
}

tools::Case random_api_case(std::uint64_t seed) {
    tools::Case source = tools::random_case(seed, {.size = 100});
    Problem& problem = source.problem;
    problem.batch = std::max<std::int64_t>(problem.batch, 1);
    if (problem.precision == Precision::fast_accumulate) {
        problem.precision = Precision::standard;
    }
    restrict_epilogue(problem.epilogue);
    if (auto& aux = problem.epilogue.aux_matrix; aux && aux->order != problem.d.order) {
        aux = Matrix{aux->type, problem.d.order};
    }
    if (problem.epilogue.alpha_vector) {
        source.alpha = 1;
        source.device_alpha = false;
    }
    source.device_beta = source.device_alpha;
    if (problem.scale_type == Type::f32) { // Even for an f64 product, alpha and beta are then floats.
        source.alpha = std::complex<float>(source.alpha);
        source.beta = std::complex<float>(source.beta);
    }
    return source;
}

Handle::Handle(const Device& device) {
    ok(hipblasLtCreate(&handle_));
    static_cast<lt::Handle*>(handle_)->device = device; // The API offers only the process's default device.
}

Layout::Layout(const Matrix& matrix, Op op, std::int64_t rows, std::int64_t cols, std::int64_t batch) {
    const bool plain = op == Op::none;
    ok(hipblasLtMatrixLayoutCreate(&layout_, hip_type(matrix.type), plain ? rows : cols, plain ? cols : rows,
                                   matrix.ld));
    if (batch > 1) {
        set(0, static_cast<std::int32_t>(batch));
        set(1, matrix.stride);
    }
    set(3, matrix.order == Order::row_major ? 1 : 0);
}

Call::Call(hipblasLtHandle_t on, const tools::Case& given, const Operands& memory, std::optional<int> compute_type)
    : handle(on), problem(validated(given.problem)), operands(memory),
      a(problem.a, problem.op_a, problem.m, problem.k, problem.batch),
      b(problem.b, problem.op_b, problem.k, problem.n, problem.batch),
      c(*problem.c, Op::none, problem.m, problem.n, problem.batch),
      d(problem.d, Op::none, problem.m, problem.n, problem.batch) {
    const auto compute = static_cast<hipblasComputeType_t>(compute_type.value_or(compute_type_of(problem)));
    ok(hipblasLtMatmulDescCreate(&desc, compute, hip_type(problem.scale_type)));
    set(0, hip_op(problem.op_a));
    set(1, hip_op(problem.op_b));
    set(33, problem.unit_limit);
    if (!compute_type) {
        set(100, hip_type(given.problem.round_a));
        set(101, hip_type(given.problem.round_b));
    }
    for (const Layout* layout : {&a, &b, &c, &d}) {
        layout->set(7, problem.batching == Batching::pointer_array ? 1 : 0);
    }
    describe_epilogue();

    const bool vector = problem.epilogue.alpha_vector;
    set(13, vector ? 4 : given.device_alpha ? 1 : 0);
    alpha = vector               ? operands.alpha_vector
            : given.device_alpha ? operands.device_alpha
                                 : store(scalars_[0], given.alpha, problem.scale_type);
    beta = given.device_beta ? operands.device_beta : store(scalars_[1], given.beta, problem.scale_type);
    operands.c = operands.c != nullptr ? operands.c : operands.d;

    ok(hipblasLtMatmulPreferenceCreate(&pref));
    ok(hipblasLtMatmulPreferenceSetAttribute(pref, static_cast<hipblasLtMatmulPreferenceAttributes_t>(1),
                                             &operands.workspace.bytes, 8));
}

Call::~Call() {
    hipblasLtMatmulPreferenceDestroy(pref);
    hipblasLtMatmulDescDestroy(desc);
}

void Call::describe_epilogue() const {
    const Epilogue& epilogue = problem.epilogue;
    set(2, hip_epilogue(epilogue));
    set(3, epilogue.bias == Bias::add ? operands.bias : operands.bias_gradient);
    set(4, hip_type(epilogue.bias_type));
    set(23, static_cast<std::int32_t>(epilogue.bias == Bias::none ? 0 : epilogue.bias_stride));
    set(5, operands.scale_a);
    set(6, operands.scale_b);
    set(7, operands.scale_c);
    set(8, operands.scale_d);
    set(9, operands.scale_aux);
    set(31, epilogue.scale_a == Scale::vector ? 3 : 0);
    set(32, epilogue.scale_b == Scale::vector ? 3 : 0);
    set(10, operands.aux);
    set(11, epilogue.aux_matrix->ld);
    set(12, epilogue.aux_matrix->stride);
    set(22, hip_type(epilogue.aux_matrix->type));
    set(14, operands.amax);
    set(102, epilogue.clamp_low);
    set(103, epilogue.clamp_high);
}

hipblasStatus_t Call::heuristic(Results& results, int count) const {
    results.resize(static_cast<std::size_t>(std::max(count, 1)));
    int found = 0;
    const hipblasStatus_t status =
        hipblasLtMatmulAlgoGetHeuristic(handle, desc, a, b, c, d, pref, count, results.data(), &found);
    results.resize(static_cast<std::size_t>(found));
    return status;
}

hipblasStatus_t Call::matmul(const hipblasLtMatmulAlgo_t* algo, Stream stream) const {
    return hipblasLtMatmul(handle, desc, alpha, operands.a, a, operands.b, b, beta, operands.c, c, operands.d, d, algo,
                           operands.workspace.data, operands.workspace.bytes, static_cast<hipStream_t>(stream));
}

hipblasStatus_t Call::supports(hipblasLtMatmulAlgo_t& algo, std::size_t& workspace_bytes) const {
    return hipblaslt_ext::matmulIsAlgoSupported(handle, desc, alpha, a, b, beta, c, d, algo, workspace_bytes);
}

void Hipblaslt::SetUp() {
    if (GetParam()) {
        TESSELT_NEED_GPU();
        device = *gpu();
    }
    handle.emplace(device);
    testbed.emplace(device);
}

INSTANTIATE_TEST_SUITE_P(Cpu, Hipblaslt, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(Gpu, Hipblaslt, testing::Values(true));

} // namespace tesselt::test
