#include "compat/cublas/descriptors.hpp"

#include "compat/block_scales.hpp"
#include "core/validate.hpp"
#include "kernels/common/numbers.hpp"

#include <utility>

namespace tesselt::cublas {
namespace {

constinit const Getter<MatmulDesc, MatmulAttribute> get_matmul("cublasLtMatmulDescGetAttribute");
constinit const Getter<Layout, LayoutAttribute> get_layout("cublasLtMatrixLayoutGetAttribute");

using Matmul = Attributes<MatmulDesc, MatmulAttribute>;

struct Shaped {
    Matrix matrix{};
    i64 rows = 0;
    i64 cols = 0;
    i32 batch = 0;
    Objection objection{};
};

Shaped read_layout(Version version, Layout* descriptor) {
    using enum LayoutAttribute;
    Attributes layout(get_layout, version, descriptor);
    Shaped shaped;
    const auto stored_order = layout.get<u32>(order);
    shaped.rows = layout.get<i64>(rows);
    shaped.cols = layout.get<i64>(cols);
    shaped.batch = layout.get<i32>(batch);
    shaped.matrix.type = type_of(layout.get<DataType>(type));
    shaped.matrix.order = stored_order == 0 ? Order::column_major : Order::row_major;
    shaped.matrix.ld = layout.get<i64>(ld);
    shaped.matrix.stride = shaped.batch > 1 ? layout.get<i64>(stride) : packed;
    if (stored_order > 1 || layout.get<i64>(plane_offset) != 0 || layout.get_if_known<u32>(batch_mode) != 0 ||
        (shaped.batch > 1 && shaped.matrix.stride < 0)) {
        shaped.objection = Verdict::layout;
    } else if (!layout.complete() || shaped.matrix.ld < 0) {
        shaped.objection = Verdict::invalid;
    } else if (shaped.matrix.type == Type::none) {
        shaped.objection = Verdict::types;
    }
    return shaped;
}

Objection read_matrices(const Descriptors& descriptors, Problem& problem) {
    const Shaped a = read_layout(descriptors.version, descriptors.a);
    const Shaped b = read_layout(descriptors.version, descriptors.b);
    const Shaped d = read_layout(descriptors.version, descriptors.d);
    const Shaped c = descriptors.c == descriptors.d ? d : read_layout(descriptors.version, descriptors.c);
    for (const Shaped* shaped : {&a, &b, &c, &d}) {
        if (shaped->objection || shaped->batch != d.batch) {
            return shaped->objection.value_or(Verdict::layout);
        }
    }
    const auto extents = [](const Shaped& shaped, Op op = Op::none) {
        return op == Op::none ? std::pair(shaped.rows, shaped.cols) : std::pair(shaped.cols, shaped.rows);
    };
    const auto [m, k] = extents(a, problem.op_a);
    if (m != d.rows || extents(b, problem.op_b) != std::pair(k, d.cols) || extents(c) != extents(d)) {
        return Verdict::invalid;
    }
    problem.m = m;
    problem.n = d.cols;
    problem.k = k;
    problem.batch = d.batch;
    problem.a = a.matrix;
    problem.b = b.matrix;
    problem.c = c.matrix;
    problem.d = d.matrix;
    return {};
}

Objection read_scale(Matmul& matmul, Axis axis, Request& request) {
    using enum MatmulAttribute;
    const bool is_a = axis == Axis::m;
    Problem& problem = request.problem;
    const auto mode = matmul.get_if_known<ScaleMode>(is_a ? a_scale_mode : b_scale_mode);
    const auto* data = matmul.get<const void*>(is_a ? a_scale : b_scale);
    if (mode == ScaleMode::scalar || mode == ScaleMode::vector) {
        (is_a ? request.operands.scale_a : request.operands.scale_b) = data;
        (is_a ? problem.epilogue.scale_a : problem.epilogue.scale_b) = data == nullptr             ? Scale::none
                                                                       : mode == ScaleMode::scalar ? Scale::scalar
                                                                                                   : Scale::vector;
        return data == nullptr || is_fp8(problem.a.type) ? Objection() : Verdict::types;
    }
    if ((mode != ScaleMode::blocks_1x128 && mode != ScaleMode::blocks_128x128) || problem.batch != 1 ||
        !is_k_major(problem, axis)) {
        return Verdict::block_scales;
    }
    (is_a ? request.operands.a_block_scales : request.operands.b_block_scales) = data;
    (is_a ? problem.a_blocks : problem.b_blocks) = mode == ScaleMode::blocks_1x128
                                                       ? compat::scales_1x128(input_rows(problem, axis))
                                                       : compat::scales_128x128(input_rows(problem, axis), problem.k);
    return is_fp8(problem.a.type) ? Objection() : Verdict::types;
}

Objection read_scales(Matmul& matmul, Request& request) {
    using enum MatmulAttribute;
    for (const Axis axis : {Axis::m, Axis::n}) {
        if (const Objection reason = read_scale(matmul, axis, request)) {
            return reason;
        }
    }
    if (matmul.get_if_known<const void*>(d_out_scale) != nullptr) {
        return Verdict::block_scales;
    }
    if (is_fp8(request.problem.a.type) && matmul.get<i8>(fast_accumulate) != 0) {
        request.problem.precision = Precision::fast_accumulate;
    }
    return {};
}

Objection read_bias(Matmul& matmul, Request& request) {
    Problem& problem = request.problem;
    const auto type = matmul.get<DataType>(MatmulAttribute::bias_type);
    // With 8-bit inputs, the default type of a bias is D's only if D has 16 bits.
    const Type by_default = size_of(problem.a.type) > 1 || size_of(problem.d.type) == 2 ? problem.d.type : Type::none;
    problem.epilogue.bias = Bias::add;
    problem.epilogue.bias_type = type == DataType::unset ? by_default : type_of(type);
    problem.epilogue.bias_stride = matmul.get<i64>(MatmulAttribute::bias_stride);
    request.operands.bias = matmul.get<const void*>(MatmulAttribute::bias);
    if (problem.epilogue.bias_stride < 0) {
        return Verdict::layout;
    }
    return problem.epilogue.bias_type == Type::none ? Verdict::types : Objection();
}

Objection read_epilogue(Matmul& matmul, Request& request) {
    for (const auto unserved : {MatmulAttribute::c_scale, MatmulAttribute::d_scale, MatmulAttribute::amax}) {
        if (matmul.get<const void*>(unserved) != nullptr) {
            return Verdict::epilogue;
        }
    }
    using enum LtEpilogue;
    const auto epilogue = matmul.get<LtEpilogue>(MatmulAttribute::epilogue);
    if (epilogue == relu || epilogue == relu_bias) {
        request.problem.epilogue.activation = Activation::relu;
    } else if (epilogue == gelu || epilogue == gelu_bias) {
        request.problem.epilogue.activation = Activation::gelu;
    } else if (epilogue != none && epilogue != bias) {
        return Verdict::epilogue;
    }
    return epilogue == bias || epilogue == relu_bias || epilogue == gelu_bias ? read_bias(matmul, request)
                                                                              : Objection();
}

Objection read_operation(Matmul& matmul, Version version, Request& request) {
    using enum MatmulAttribute;
    const auto is_set = [&](MatmulAttribute pointer) { return matmul.get_if_known<const void*>(pointer) != nullptr; };
    if (matmul.get<Operation>(trans_c) != Operation::none || matmul.get<i32>(fill_mode) != fill_full) {
        return matmul.complete() ? Verdict::layout : Verdict::invalid;
    }
    if (version == Version::v12 && (is_set(counters_in) || is_set(counters_out))) {
        return Verdict::epilogue;
    }
    if (version == Version::v13 && is_set(emulation)) {
        return Verdict::emulation;
    }
    request.scalar_type = matmul.get<DataType>(scale_type);
    request.pointer_mode = matmul.get<PointerMode>(pointer_mode);
    request.problem.unit_limit = matmul.get<i32>(sm_count_target);
    return set_operations(request.problem, matmul.get<Operation>(trans_a), matmul.get<Operation>(trans_b));
}

} // namespace

Objection read_descriptors(const Descriptors& descriptors, Request& request) {
    Matmul matmul(get_matmul, descriptors.version, descriptors.matmul);
    Objection reason = read_operation(matmul, descriptors.version, request);
    reason = reason ? reason : read_matrices(descriptors, request.problem);
    reason = reason ? reason : set_compute(request, matmul.get<Compute>(MatmulAttribute::compute_type));
    reason = reason ? reason : read_scales(matmul, request);
    reason = reason ? reason : read_epilogue(matmul, request);
    return reason || matmul.complete() ? reason : Verdict::invalid;
}

} // namespace tesselt::cublas
