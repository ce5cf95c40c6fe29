#include "core/normal_form.hpp"

#include "core/validate.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tesselt {
namespace {

Input input(const Problem& problem, Axis axis) {
    const bool is_a = axis == Axis::m;
    const Matrix& matrix = is_a ? problem.a : problem.b;
    const i64 rows = input_rows(problem, axis);
    Input in{};
    in.ld = matrix.ld;
    in.type = matrix.type;
    in.rounded = is_a ? problem.round_a : problem.round_b;
    in.k_major = is_k_major(problem, axis);
    in.conjugate = (is_a ? problem.op_a : problem.op_b) == Op::conjugate_transpose && is_complex(matrix.type);
    in.indirect = problem.batching == Batching::pointer_array;
    in.stride = problem.batch > 1 && !in.indirect ? matrix.stride : 0;

    // A dense vector is a single line, and a single line's leading dimension must not lower its alignment.
    const bool sizes_count = problem.batching != Batching::members && !problem.batch_invariant;
    if (sizes_count && in.ld == 1 && (in.k_major ? rows : problem.k) > 1) {
        in.k_major = !in.k_major;
    }
    if (sizes_count && (in.k_major ? rows : problem.k) <= 1) {
        in.ld = round_up(in.k_major ? problem.k : rows, is_sub_byte(in.type) ? 64 : 16);
    }
    // A group may begin anywhere along a line that is cut.
    const bool cut = in.k_major ? problem.batching == Batching::groups_of_k : cuts(problem, axis);
    const i64 bytes =
        in.indirect || cut ? size_of(in.type) : bytes_of(in.type, in.ld) | bytes_of(in.type, in.stride) | 16;
    in.alignment = static_cast<u8>(bytes & -bytes);
    return in;
}

Blocks blocks_of(const Problem& problem, const BlockScales& scales) {
    if (scales.type == Type::none) {
        return {};
    }
    const auto shift = [](i64 side) { return static_cast<u8>(std::bit_width(static_cast<u64>(side - 1))); };
    // One block that covers all of k is as good as a long one.
    return {nullptr,
            nullptr,
            scales.row_stride,
            scales.k_stride,
            problem.batch > 1 ? scales.stride : 0,
            0,
            scales.type,
            shift(scales.rows),
            scales.k >= problem.k ? u8{62} : shift(scales.k),
            scales.zero_points};
}

/// See `Input::rounded`.
void widen(Input& input, const Blocks& blocks, const Input& other, const Blocks& other_blocks) {
    if (blocks.present() || is_sub_byte(input.type) || input.type == Type::i8) {
        input.rounded =
            size_of(other.type) == 2 && !other_blocks.present() && size_of(input.type) == 1 ? other.type : Type::f32;
    }
}

View matrix_view(const Problem& problem, const Matrix& matrix, bool indirect) {
    const bool by_column = matrix.order == Order::column_major;
    const i64 ld = problem.batching == Batching::members ? 0 : matrix.ld;
    View view{};
    view.row = by_column ? 1 : ld;
    view.col = by_column ? ld : 1;
    view.stride = problem.batch > 1 && !indirect ? matrix.stride : 0;
    view.type = matrix.type;
    view.indirect = indirect;
    return view;
}

View vector_view(bool present, Type type, Axis axis, i64 stride = 0) {
    return present ? View{nullptr, axis == Axis::m ? 1 : 0, axis == Axis::n ? 1 : 0, stride, type, false} : View{};
}

/// Drops requests that change nothing for these inputs on this device, so that equal work gets equal bits.
Precision effective_precision(const Problem& problem, const DeviceInfo& device) {
    const bool f32 = problem.round_a == Type::f32 || problem.round_b == Type::f32;
    const bool fp8 = is_fp8(problem.round_a) && is_fp8(problem.round_b);
    const bool matters =
        (problem.precision == Precision::pedantic && f32) ||
        (problem.precision == Precision::tf32 && problem.round_a == problem.round_b && f32 && device.has_tf32) ||
        (problem.precision == Precision::fast_accumulate && fp8);
    // The kernels that these two allow differ in their rounding.
    const bool varies = problem.batch_invariant && problem.precision != Precision::pedantic;
    return matters && !varies ? problem.precision : Precision::standard;
}

void describe_epilogue(const Problem& problem, Gemm& gemm) {
    const Epilogue& epilogue = problem.epilogue;
    const bool indirect = problem.batching == Batching::pointer_array;
    gemm.activation = epilogue.activation;
    gemm.aux_use = epilogue.aux;
    gemm.bias_use = epilogue.bias;
    gemm.clamp_low = epilogue.clamp_low;
    gemm.clamp_high = epilogue.clamp_high;
    gemm.d = matrix_view(problem, problem.d, indirect);
    gemm.c = matrix_view(problem, problem.c.value_or(problem.d), indirect);
    if (epilogue.aux != Aux::none) {
        gemm.aux = matrix_view(problem, epilogue.aux_matrix.value_or(problem.d), false);
    }
    const Axis bias_axis = epilogue.bias == Bias::gradient_a   ? Axis::m
                           : epilogue.bias == Bias::gradient_b ? Axis::n
                                                               : epilogue.axis;
    gemm.bias = vector_view(epilogue.bias != Bias::none, epilogue.bias_type, bias_axis,
                            problem.batch > 1 ? epilogue.bias_stride : 0);
    gemm.alpha_vector = vector_view(epilogue.alpha_vector, problem.scale_type, epilogue.axis);
    const auto scale_view = [&](Scale scale, Axis axis) {
        const bool one_for_each = has_groups(problem) && !cuts(problem, axis);
        return vector_view(scale == Scale::vector, problem.scale_type, axis,
                           one_for_each ? input_rows(problem, axis) : 0);
    };
    gemm.scale_a = scale_view(epilogue.scale_a, Axis::m);
    gemm.scale_b = scale_view(epilogue.scale_b, Axis::n);
    gemm.gated = epilogue.gated;
}

void describe_groups(const Problem& problem, Gemm& gemm) {
    if (problem.batching == Batching::members) {
        const Epilogue& epilogue = problem.epilogue;
        const auto bit = [](Scalar which, bool used) { return used ? 1 << which : 0; };
        gemm.grouping = Grouping::members;
        gemm.member_scalars = static_cast<u8>(bit(a_scalar, epilogue.scale_a == Scale::scalar) |
                                              bit(b_scalar, epilogue.scale_b == Scale::scalar) |
                                              bit(c_scalar, epilogue.scale_c) | bit(d_scalar, epilogue.scale_d));
    } else if (has_groups(problem)) {
        gemm.grouping = problem.batching == Batching::groups_of_k ? Grouping::depth : Grouping::columns;
        gemm.zero_rest = problem.zero_rest && gemm.grouping == Grouping::columns;
    }
}

/// Bias gradients and gates lie along m, and groups cut n. Otherwise D is made column-major.
bool wants_transpose(const Problem& problem, const Gemm& gemm) {
    if (problem.epilogue.bias == Bias::gradient_d || problem.epilogue.gated) {
        return problem.epilogue.axis == Axis::n;
    }
    if (gemm.grouping == Grouping::columns) {
        return cuts(problem, Axis::m);
    }
    if (gemm.grouping == Grouping::members || gemm.invariant) { // The sizes must have no say.
        return problem.d.order == Order::row_major;
    }
    const bool dense_row = problem.m == 1 && gemm.d.col == 1 && problem.n > 1;
    return gemm.d.row != 1 || dense_row;
}

} // namespace

void transpose(Gemm& gemm) {
    std::swap(gemm.m, gemm.n);
    std::swap(gemm.a, gemm.b);
    std::swap(gemm.a_blocks, gemm.b_blocks);
    std::swap(gemm.scale_a, gemm.scale_b);
    for (View* view : {&gemm.d, &gemm.c, &gemm.aux, &gemm.bias, &gemm.alpha_vector, &gemm.scale_a, &gemm.scale_b}) {
        std::swap(view->row, view->col);
    }
    if (gemm.bias_use == Bias::gradient_a || gemm.bias_use == Bias::gradient_b) {
        gemm.bias_use = gemm.bias_use == Bias::gradient_a ? Bias::gradient_b : Bias::gradient_a;
    }
}

NormalForm::NormalForm(const Problem& problem, const DeviceInfo& device) {
    const Problem full = validated(problem);
    epilogue_ = full.epilogue;
    gemm_.m = full.m;
    gemm_.n = full.n;
    gemm_.k = full.k;
    gemm_.batch = full.batch;
    gemm_.a = input(full, Axis::m);
    gemm_.b = input(full, Axis::n);
    gemm_.a_blocks = blocks_of(full, full.a_blocks);
    gemm_.b_blocks = blocks_of(full, full.b_blocks);
    if (gemm_.quantised()) {
        widen(gemm_.a, gemm_.a_blocks, gemm_.b, gemm_.b_blocks);
        widen(gemm_.b, gemm_.b_blocks, gemm_.a, gemm_.a_blocks);
    }
    gemm_.sum_type = sum_type(full);
    gemm_.epilogue_type = epilogue_type(full);
    gemm_.scale_type = full.scale_type;
    gemm_.precision = gemm_.quantised() ? Precision::standard : effective_precision(full, device);
    gemm_.unit_limit = full.unit_limit > 0 ? std::min(full.unit_limit, device.units) : device.units;
    gemm_.invariant = full.batch_invariant;
    describe_epilogue(full, gemm_);
    describe_groups(full, gemm_);
    if (gemm_.grouping == Grouping::members) { // Typical sizes of 0 do not make the members empty.
        gemm_.m = greater<i64>(gemm_.m, 1);
        gemm_.n = greater<i64>(gemm_.n, 1);
    }
    plain_ = gemm_.plain();
    gemm_.transposed = wants_transpose(full, gemm_);
    if (gemm_.transposed) {
        transpose(gemm_);
    }
}

} // namespace tesselt
