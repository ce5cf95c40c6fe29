#include "compat/hipblaslt/translate.hpp"

#include "compat/block_scales.hpp"
#include "compat/hipblaslt/vocabulary.hpp"
#include "core/validate.hpp"
#include "kernels/common/numbers.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

namespace tesselt::lt {
namespace {

template <class Row, std::size_t size, class Key>
const Row& lookup(const Row (&table)[size], Key key, const char* name) {
    const Row* row = std::ranges::find(table, key, &Row::key);
    if (row == std::end(table)) {
        refuse(invalid, {name, " is ", key, ", which is not one of its values"});
    }
    return *row;
}

Type optional_type(hipDataType type, const char* name) {
    return type == HIPBLASLT_DATATYPE_INVALID ? Type::none : type_of(type, name);
}

/// Negative values are refused here because the engine would read -1 as `packed`.
std::int64_t not_negative(std::int64_t value, const char* name, const char* field) {
    if (value < 0) {
        refuse(invalid, {name, field, " is ", value, ", but must not be negative"});
    }
    return value;
}

Order order_of(hipblasLtOrder_t order, const char* name) {
    if (order >= HIPBLASLT_ORDER_COL16_4R32 && order <= HIPBLASLT_ORDER_COL16_4R2) {
        refuse(unsupported, {name, "'s ORDER is ", order, ", but pre-tiled orders are not supported"});
    }
    if (order != HIPBLASLT_ORDER_COL && order != HIPBLASLT_ORDER_ROW) {
        refuse(invalid, {name, "'s ORDER is ", order, ", which is not an order"});
    }
    return order == HIPBLASLT_ORDER_COL ? Order::column_major : Order::row_major;
}

void translate_batches(const Product& product, Problem& problem) {
    const Layout& d = product.d;
    if (d.batch_count < 1) {
        refuse(invalid, {"D's BATCH_COUNT is ", d.batch_count, ", but must be at least 1"});
    }
    if (d.batch_mode != HIPBLASLT_BATCH_MODE_STRIDED && d.batch_mode != HIPBLASLT_BATCH_MODE_POINTER_ARRAY) {
        refuse(invalid, {"D's BATCH_MODE is ", d.batch_mode, ", which is not a mode"});
    }
    for (const auto& [layout, name] : {std::pair{&product.a, "A"}, {&product.b, "B"}, {&product.c, "C"}}) {
        if (layout->batch_count != d.batch_count) {
            refuse(invalid, {name, "'s BATCH_COUNT is ", layout->batch_count, ", but D's is ", d.batch_count});
        }
        if (layout->batch_mode != d.batch_mode) {
            refuse(invalid, {name, "'s BATCH_MODE is ", layout->batch_mode, ", but D's is ", d.batch_mode});
        }
    }
    problem.batch = d.batch_count;
    problem.batching = d.batch_mode == HIPBLASLT_BATCH_MODE_STRIDED ? Batching::strided : Batching::pointer_array;
}

Type rounding(Type input, Type asked, const ComputeRow& compute) {
    if (asked != Type::none) {
        return asked == Type::f32 && size_of(input) <= 2 ? Type::none : asked; // Widening changes nothing.
    }
    return input == Type::f32 || size_of(input) == 2 ? compute.rounded : Type::none;
}

void translate_arithmetic(const Product& product, Problem& problem) {
    const MatmulDesc& desc = product.desc;
    const Type a = problem.a.type;
    const bool tf32 = desc.compute_type == HIPBLAS_COMPUTE_32F_FAST_TF32 && a == Type::f32 && problem.b.type == a;
    const ComputeRow& compute =
        lookup(compute_table, tf32 ? product.handle.tf32_becomes : desc.compute_type, "computeType");
    const bool suits = a == Type::i8 ? compute.sums != Type::f64
                                     : compute.sums == (a == Type::f64 || a == Type::c64 ? Type::f64 : Type::f32);
    if (!suits) {
        refuse(unsupported,
               {"computeType is ", desc.compute_type, ", which does not go with A's type, ", product.a.type});
    }
    problem.precision = compute.precision;
    problem.scale_type = type_of(desc.scale_type, "scaleType");
    problem.round_a = rounding(a, optional_type(desc.round_a, "COMPUTE_INPUT_TYPE_A_EXT"), compute);
    problem.round_b = rounding(problem.b.type, optional_type(desc.round_b, "COMPUTE_INPUT_TYPE_B_EXT"), compute);
}

/// Of A or B. Like any other, block scales that have no pointer count as 1.
void translate_scale(hipblasLtMatmulMatrixScale_t mode, const void* pointer, Axis axis, Problem& problem) {
    const bool is_a = axis == Axis::m;
    const char* name = is_a ? "A_SCALE_MODE" : "B_SCALE_MODE";
    Scale scale = Scale::none;
    BlockScales blocks;
    switch (mode) {
    case HIPBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F: scale = Scale::scalar; break;
    case HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F: scale = Scale::vector; break;
    case HIPBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0: blocks = compat::scales_mx(); break;
    case HIPBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F: blocks = compat::scales_1x128(input_rows(problem, axis)); break;
    case HIPBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F:
        blocks = compat::scales_128x128(input_rows(problem, axis), problem.k);
        break;
    default: refuse(unsupported, {name, " is ", mode, ", which is not supported"});
    }
    const Matrix& matrix = is_a ? problem.a : problem.b;
    if ((blocks.type != Type::none || is_sub_byte(matrix.type)) && !is_k_major(problem, axis)) {
        refuse(unsupported,
               {is_a ? "A" : "B", " has block scales or fewer than 8 bits, so it must be stored along k, as in TN"});
    }
    if (blocks.type != Type::none && problem.batching == Batching::pointer_array) {
        refuse(unsupported, {name, " is ", mode, ", but pointer arrays cannot have block scales"});
    }
    blocks.stride = blocks.type != Type::none && matrix.stride == 0 ? 0 : blocks.stride;
    if (pointer != nullptr) {
        (is_a ? problem.epilogue.scale_a : problem.epilogue.scale_b) = scale;
        (is_a ? problem.a_blocks : problem.b_blocks) = blocks;
    }
}

Type default_bias_type(const Problem& problem) {
    if (problem.a.type == Type::i8 && is_integer(problem.d.type)) {
        return Type::i32;
    }
    if (is_fp8(problem.a.type) && is_fp8(problem.b.type)) {
        return size_of(problem.d.type) == 1 || problem.d.type == Type::f16 ? Type::f16 : Type::bf16;
    }
    return problem.d.type;
}

void translate_aux(const MatmulDesc& desc, Problem& problem) {
    const auto or_packed = [](std::int64_t value, const char* name) {
        return not_negative(value, name, "") == 0 ? packed : value;
    };
    Epilogue& epilogue = problem.epilogue;
    epilogue.aux_matrix =
        Matrix{optional_type(desc.aux_type, "EPILOGUE_AUX_DATA_TYPE"), problem.d.order,
               or_packed(desc.aux_ld, "EPILOGUE_AUX_LD"), or_packed(desc.aux_stride, "EPILOGUE_AUX_BATCH_STRIDE")};
    epilogue.scale_aux = desc.scale_aux != nullptr;
    if (epilogue.scale_aux && epilogue.aux == Aux::gradient) {
        refuse(unsupported, {"EPILOGUE_AUX_SCALE_POINTER is set, but only an auxiliary output can be scaled"});
    }
}

void translate_epilogue(const MatmulDesc& desc, Problem& problem) {
    const EpilogueRow& row = lookup(epilogue_table, desc.epilogue, "EPILOGUE");
    Epilogue& epilogue = problem.epilogue;
    epilogue.activation = row.activation;
    epilogue.bias = row.bias;
    epilogue.aux = row.aux;
    translate_scale(desc.scale_mode_a, desc.scale_a, Axis::m, problem);
    translate_scale(desc.scale_mode_b, desc.scale_b, Axis::n, problem);
    epilogue.scale_c = desc.scale_c != nullptr;
    epilogue.scale_d = desc.scale_d != nullptr;
    epilogue.amax = desc.amax != nullptr;
    epilogue.alpha_vector = desc.pointer_mode == HIPBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST;
    if (!epilogue.alpha_vector && desc.pointer_mode != HIPBLASLT_POINTER_MODE_HOST &&
        desc.pointer_mode != HIPBLASLT_POINTER_MODE_DEVICE) {
        refuse(invalid, {"POINTER_MODE is ", desc.pointer_mode, ", which is not a mode"});
    }
    if (row.activation == Activation::clamp) {
        epilogue.clamp_low = desc.clamp_low;
        epilogue.clamp_high = desc.clamp_high;
    }
    if (row.bias != Bias::none) {
        const Type asked = optional_type(desc.bias_type, "BIAS_DATA_TYPE");
        epilogue.bias_type = asked == Type::none ? default_bias_type(problem) : asked;
        epilogue.bias_stride = desc.bias_stride;
    }
    if (row.aux != Aux::none) {
        translate_aux(desc, problem);
    }
}

template <class T> T read(const void* host) {
    T value{};
    std::memcpy(&value, host, sizeof value);
    return value;
}

} // namespace

Type type_of(hipDataType type, const char* name) {
    const TypeRow* row = std::ranges::find(type_table, type, &TypeRow::key);
    if (row == std::end(type_table)) {
        const bool exists = type >= 0 && type <= HIP_R_4F_E2M1;
        refuse(exists ? unsupported : invalid,
               {name, " has hipDataType ", type, exists ? ", which is not supported" : ", which is not a type"});
    }
    return row->type;
}

Op op_of(hipblasOperation_t op, const char* name) { return lookup(op_table, op, name).op; }

Matrix matrix_of(const Layout& layout, Op op, std::int64_t rows, std::int64_t cols, const char* name) {
    if (op != Op::none) {
        std::swap(rows, cols);
    }
    if (layout.rows != rows || layout.cols != cols) {
        refuse(invalid, {name, " is ", layout.rows, " x ", layout.cols, ", but must be ", rows, " x ", cols});
    }
    return {type_of(layout.type, name), order_of(layout.order, name), not_negative(layout.ld, name, "'s LD"),
            not_negative(layout.stride, name, "'s STRIDED_BATCH_OFFSET")};
}

std::complex<double> read_scalar(const void* host, Type type) {
    switch (type) {
    case Type::f16: return decode<double, Type::f16>(read<u16>(host));
    case Type::f64: return read<double>(host);
    case Type::i32: return read<i32>(host);
    case Type::c32: return read<std::complex<float>>(host);
    case Type::c64: return read<std::complex<double>>(host);
    default: return read<float>(host);
    }
}

void check_arithmetic(hipblasComputeType_t compute_type, hipDataType scale_type) {
    lookup(compute_table, compute_type, "computeType");
    constexpr hipDataType scale_types[] = {HIP_R_32F, HIP_R_64F, HIP_R_32I, HIP_C_32F, HIP_C_64F};
    if (std::ranges::count(scale_types, scale_type) == 0) {
        refuse(invalid, {"scaleType is ", scale_type, ", but must be R_32F, R_64F, R_32I, C_32F or C_64F"});
    }
}

void check_scheduling(hipblasLtStreamKTileSchedulingMode_t stream_k) {
    if (stream_k != HIPBLASLT_STREAMK_TILE_SCHEDULING_OFF && stream_k != HIPBLASLT_STREAMK_TILE_SCHEDULING_AUTO) {
        refuse(unsupported, {"STREAMK_TILE_SCHEDULING is ", stream_k, ", but only OFF and AUTO are supported"});
    }
}

hipDataType default_scale_type(hipblasComputeType_t compute_type, hipDataType input) {
    if (input == HIP_C_32F || input == HIP_C_64F) {
        return input;
    }
    return std::ranges::find(type_table, lookup(compute_table, compute_type, "computeType").sums, &TypeRow::type)->key;
}

Product product_of(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc, hipblasLtMatrixLayout_t a,
                   hipblasLtMatrixLayout_t b, hipblasLtMatrixLayout_t c, hipblasLtMatrixLayout_t d) {
    return {object<Handle>(handle, "handle"), object<MatmulDesc>(desc, "desc"), object<Layout>(a, "Adesc"),
            object<Layout>(b, "Bdesc"),       object<Layout>(c, "Cdesc"),       object<Layout>(d, "Ddesc")};
}

Problem problem_of(const Product& product, std::int32_t sm_count_target) {
    const MatmulDesc& desc = product.desc;
    check_scheduling(desc.stream_k);
    Problem problem;
    problem.batch_invariant = desc.uniform_summation != 0 || product.handle.uniform_summation;
    problem.op_a = op_of(desc.op_a, "TRANSA");
    problem.op_b = op_of(desc.op_b, "TRANSB");
    problem.m = product.d.rows;
    problem.n = product.d.cols;
    problem.k = problem.op_a == Op::none ? product.a.cols : product.a.rows;
    problem.a = matrix_of(product.a, problem.op_a, problem.m, problem.k, "A");
    problem.b = matrix_of(product.b, problem.op_b, problem.k, problem.n, "B");
    problem.c = matrix_of(product.c, Op::none, problem.m, problem.n, "C");
    problem.d = matrix_of(product.d, Op::none, problem.m, problem.n, "D");
    translate_batches(product, problem);
    translate_arithmetic(product, problem);
    translate_epilogue(desc, problem);
    problem.unit_limit = desc.sm_count_target != 0 ? desc.sm_count_target
                         : sm_count_target != 0    ? sm_count_target
                                                   : product.handle.sm_count_target.load();
    return problem;
}

Operands operands_of(const MatmulDesc& desc, const Problem& problem, const Pointers& pointers) {
    required(pointers.alpha, "alpha");
    required(pointers.beta, "beta");
    if (problem.m > 0 && problem.n > 0) {
        required(pointers.c, "C"); // Even when beta is 0, as in hipBLASLt.
    }
    Operands operands{.a = pointers.a,
                      .b = pointers.b,
                      .c = pointers.c,
                      .d = pointers.d,
                      .scale_a = desc.scale_a,
                      .scale_b = desc.scale_b,
                      .scale_c = desc.scale_c,
                      .scale_d = desc.scale_d,
                      .scale_aux = desc.scale_aux,
                      .bias = desc.bias,
                      .bias_gradient = desc.bias,
                      .aux = desc.aux,
                      .amax = desc.amax,
                      .a_block_scales = desc.scale_a,
                      .b_block_scales = desc.scale_b};
    if (desc.pointer_mode == HIPBLASLT_POINTER_MODE_DEVICE) {
        operands.device_alpha = pointers.alpha;
        operands.device_beta = pointers.beta;
        return operands;
    }
    if (desc.pointer_mode == HIPBLASLT_POINTER_MODE_HOST) {
        operands.alpha = read_scalar(pointers.alpha, problem.scale_type);
    } else {
        operands.alpha_vector = pointers.alpha;
    }
    operands.beta = read_scalar(pointers.beta, problem.scale_type);
    return operands;
}

} // namespace tesselt::lt
