#include "core/validate.hpp"

#include "core/fail.hpp"
#include "core/names.hpp"
#include "kernels/common/numbers.hpp"

#include <algorithm>
#include <bit>
#include <string_view>
#include <utility>

namespace tesselt {
namespace {

constexpr Status invalid = Status::invalid_value;

// No address space is larger, and below it sums of a few byte offsets cannot overflow.
constexpr i64 most_elements = i64{1} << 56;

void check_range(std::string_view field, i64 value, i64 least, i64 most = most_elements) {
    if (value < least || value > most) {
        fail(invalid, "{} is {}, but must be from {} to {}", field, value, least, most);
    }
}

template <class Enum> void check_enum(std::string_view field, Enum value, Enum last) {
    check_range(field, static_cast<i64>(value), 0, static_cast<i64>(last));
}

void check_type(std::string_view field, Type type, bool complex, bool input) {
    if (type == Type::ue8m0 || (is_sub_byte(type) && !input)) {
        fail(invalid, "{}.type is {}, which is only for {}", field, name_of(type),
             is_sub_byte(type) ? "A and B" : "block scales");
    }
    if (type == Type::none || type > Type::u4 || is_complex(type) != complex) {
        fail(invalid, "{}.type is {}, but must be a {} type", field, name_of(type), complex ? "complex" : "real");
    }
}

bool too_many(i64 count, i64 step) {
    i64 product = 0;
    return __builtin_mul_overflow(count, step, &product) || product > most_elements;
}

struct Extents {
    i64 length; // Of one contiguous line.
    i64 lines;
};

Extents extents(const Matrix& matrix, i64 rows, i64 cols) {
    return matrix.order == Order::column_major ? Extents{rows, cols} : Extents{cols, rows};
}

/// An operand that is cut into groups is a single array.
void complete_stride(std::string_view field, i64& stride, i64 size, bool cut, const Problem& problem) {
    if (cut && stride != packed && stride != 0) {
        fail(invalid, "{}.stride is {}, but it is cut into groups and has none", field, stride);
    }
    stride = cut ? 0 : stride == packed ? size : stride;
    if (stride < 0) {
        fail(invalid, "{}.stride is {}, but must not be negative", field, stride);
    }
    if (too_many(problem.batch, stride)) {
        fail(invalid, "{}.stride is {}: {} such batches overflow the address space", field, stride, problem.batch);
    }
}

/// The elements that lines of this type are stored in multiples of.
i64 storage_unit(Type type) { return type == Type::u4 ? 32 : !is_sub_byte(type) ? 1 : bits_of(type) == 6 ? 4 : 2; }

void complete_matrix(std::string_view field, Matrix& matrix, i64 rows, i64 cols, bool cut, const Problem& problem) {
    if (matrix.order > Order::row_major) {
        fail(invalid, "{}.order is {}, which is not an order", field, static_cast<int>(matrix.order));
    }
    auto [length, lines] = extents(matrix, rows, cols);
    const i64 unit = storage_unit(matrix.type);
    length = (length + unit - 1) & -unit;
    matrix.ld = matrix.ld == packed ? length : matrix.ld;
    if (matrix.ld < (lines > 1 ? length : 0)) {
        fail(invalid, "{}.ld is {}, but its lines are {} long", field, matrix.ld, length);
    }
    matrix.ld = std::max(matrix.ld, length);
    if (too_many(lines, matrix.ld)) {
        fail(invalid, "{}.ld is {}: {} such lines overflow the address space", field, matrix.ld, lines);
    }
    complete_stride(field, matrix.stride, matrix.ld * lines, cut, problem);
    if (((matrix.ld | matrix.stride) & (unit - 1)) != 0) {
        fail(invalid, "{0}.ld is {1} and {0}.stride is {2}, but those of {3} must be multiples of {4}", field,
             matrix.ld, matrix.stride, name_of(matrix.type), unit);
    }
}

/// C, D or the auxiliary matrix.
void complete_result(std::string_view field, Matrix& matrix, const Problem& problem) {
    check_type(field, matrix.type, is_complex(problem.a.type), false);
    complete_matrix(field, matrix, problem.m, problem.n, cuts(problem, Axis::m) || cuts(problem, Axis::n), problem);
}

void complete_blocks(std::string_view field, BlockScales& blocks, Type element, Axis axis, const Problem& problem) {
    if (blocks.zero_points && (element != Type::u4 || blocks.type == Type::none)) {
        fail(invalid, "{}.zero_points is true, but they need u4 elements with block scales", field);
    }
    if (blocks.type == Type::none) {
        return;
    }
    if (blocks.type != Type::f32 && size_of(blocks.type) != 2 && blocks.type != Type::ue8m0) {
        fail(invalid, "{}.type is {}, but must be f32, f16, bf16 or ue8m0", field, name_of(blocks.type));
    }
    if (sum_type(problem) != Type::f32) {
        fail(invalid, "{}.type is {}, but block scales need sums in f32", field, name_of(blocks.type));
    }
    const auto is_side = [](i64 side) { return side <= most_elements && std::has_single_bit(static_cast<u64>(side)); };
    if (blocks.rows < 1 || !is_side(blocks.rows) || (cuts(problem, axis) && blocks.rows != 1)) {
        fail(invalid, "{}.rows is {}, but must be a power of two, and 1 where groups cut them", field, blocks.rows);
    }
    if (blocks.k < 1 || blocks.k > most_elements || (blocks.k < problem.k && (blocks.k < 32 || !is_side(blocks.k)))) {
        fail(invalid, "{}.k is {}, but must be a power of two from 32, or at least k", field, blocks.k);
    }
    const i64 rows = ceil_div(input_rows(problem, axis), blocks.rows);
    const i64 depth = ceil_div(problem.k, blocks.k);
    blocks.k_stride = blocks.k_stride != packed ? blocks.k_stride : blocks.row_stride == 1 ? rows : 1;
    if (blocks.k_stride < 0 || too_many(depth, blocks.k_stride)) {
        fail(invalid, "{}.k_stride is {}, which is negative or overflows the address space", field, blocks.k_stride);
    }
    blocks.row_stride = blocks.row_stride != packed ? blocks.row_stride : blocks.k_stride == 1 ? depth : 1;
    if (blocks.row_stride < 0 || too_many(rows, blocks.row_stride)) {
        fail(invalid, "{}.row_stride is {}, which is negative or overflows the address space", field,
             blocks.row_stride);
    }
    const i64 size = std::max(rows > 1 ? rows * blocks.row_stride : rows, depth > 1 ? depth * blocks.k_stride : depth);
    complete_stride(field, blocks.stride, size, cuts(problem, axis) || problem.batching == Batching::groups_of_k,
                    problem);
}

void complete_input(std::string_view field, Matrix& matrix, Op op, Axis axis, const Problem& problem) {
    check_type(field, matrix.type, is_complex(problem.a.type), true);
    const bool k_is_cut = problem.batching == Batching::groups_of_k;
    const i64 rows = input_rows(problem, axis);
    const bool k_across = (op == Op::none) == (axis == Axis::m);
    complete_matrix(field, matrix, k_across ? rows : problem.k, k_across ? problem.k : rows,
                    cuts(problem, axis) || k_is_cut, problem);
    if (is_sub_byte(matrix.type) && (!is_k_major(problem, axis) || k_is_cut)) {
        fail(invalid, "{}.type is {}, whose lines must run along k, uncut", field, name_of(matrix.type));
    }
}

/// Batches of an output may interleave, as attention heads do, but no two may share an element.
void check_disjoint(std::string_view field, const Matrix& matrix, const Problem& problem) {
    const auto [length, lines] = extents(matrix, problem.m, problem.n);
    if (problem.batch < 2 || length == 0 || lines == 0 || cuts(problem, Axis::m) || cuts(problem, Axis::n) ||
        problem.batching == Batching::members) {
        return;
    }
    // Euclid's algorithm finds the fewest batches, and lines, whose distances differ by less than a line's length.
    struct Move {
        i64 batches;
        i64 lines;
        i64 gap;
    };
    Move last{0, 1, matrix.ld};
    Move move{1, 0, matrix.stride};
    while (move.gap >= length) {
        const i64 times = last.gap / move.gap;
        last = {last.batches + times * move.batches, last.lines + times * move.lines, last.gap % move.gap};
        std::swap(last, move);
    }
    if (move.batches < problem.batch && move.lines < lines) {
        fail(invalid, "{}.stride is {}, so its batches overlap", field, matrix.stride);
    }
}

/// Integers that are multiplied by 16-bit floating-point values.
bool are_weights(Type weights, Type other) {
    return (weights == Type::i8 || weights == Type::u4) && size_of(other) == 2;
}

void complete_rounding(std::string_view field, Type& rounded, const Matrix& matrix, const Problem& problem) {
    rounded = rounded == Type::none ? matrix.type : rounded;
    const bool narrow = rounded == Type::f16 || rounded == Type::bf16 || (rounded <= Type::c64 && is_fp8(rounded));
    if (rounded != matrix.type && (!narrow || sum_type(problem) != Type::f32 || is_quantised(problem))) {
        fail(invalid, "{} is {}, to which {} cannot be rounded", field, name_of(rounded), name_of(matrix.type));
    }
}

Type sum_type_of(Type input) {
    if (input == Type::i8) {
        return Type::i32;
    }
    return input == Type::f64 || is_complex(input) ? input : Type::f32;
}

void complete_types(Problem& problem) {
    if (problem.a.type == Type::i32) {
        fail(invalid, "a.type is i32, which is not an input type");
    }
    const Type sums = sum_type(problem);
    const Type a = problem.a.type;
    const Type b = problem.b.type;
    const bool alike = sum_type_of(a) == sum_type_of(b) && a != Type::u4 && b != Type::u4 && b != Type::i32;
    if (!alike && !are_weights(a, b) && !are_weights(b, a)) {
        fail(invalid, "b.type is {}, which does not go with a.type {}", name_of(problem.b.type),
             name_of(problem.a.type));
    }
    complete_rounding("round_a", problem.round_a, problem.a, problem);
    complete_rounding("round_b", problem.round_b, problem.b, problem);
    if (problem.scale_type == Type::none) {
        problem.scale_type = sums == Type::i32 && problem.d.type != Type::i32 ? Type::f32 : sums;
    }
    if (problem.scale_type != sums && (problem.scale_type != Type::f32 || is_complex(sums))) {
        fail(invalid, "scale_type is {}, which does not go with sums in {}", name_of(problem.scale_type),
             name_of(sums));
    }
}

void complete_bias(Problem& problem) {
    Epilogue& epilogue = problem.epilogue;
    epilogue.bias_type = epilogue.bias_type == Type::none ? problem.d.type : epilogue.bias_type;
    if (epilogue.bias == Bias::none) {
        return;
    }
    if (epilogue.bias_type > Type::c64 || is_complex(epilogue.bias_type) != is_complex(problem.d.type)) {
        fail(invalid, "epilogue.bias_type is {}, which does not go with d.type {}", name_of(epilogue.bias_type),
             name_of(problem.d.type));
    }
    const bool along_m =
        epilogue.bias == Bias::gradient_a || (epilogue.bias != Bias::gradient_b && epilogue.axis == Axis::m);
    const i64 length = input_rows(problem, along_m ? Axis::m : Axis::n);
    if (cuts(problem, along_m ? Axis::m : Axis::n)) {
        epilogue.bias_stride = epilogue.bias_stride == packed ? 0 : epilogue.bias_stride;
        return check_range("epilogue.bias_stride", epilogue.bias_stride, 0, 0);
    }
    epilogue.bias_stride = epilogue.bias_stride == packed ? length : epilogue.bias_stride;
    const bool one_for_each = epilogue.bias != Bias::add && problem.batch > 1;
    check_range("epilogue.bias_stride", epilogue.bias_stride, one_for_each ? length : 0,
                most_elements / std::max<i64>(problem.batch, 1));
}

void complete_epilogue(Problem& problem) {
    Epilogue& epilogue = problem.epilogue;
    check_enum("epilogue.scale_a", epilogue.scale_a, Scale::vector);
    check_enum("epilogue.scale_b", epilogue.scale_b, Scale::vector);

    check_enum("epilogue.bias", epilogue.bias, Bias::gradient_b);
    check_enum("epilogue.activation", epilogue.activation, Activation::clamp);
    check_enum("epilogue.aux", epilogue.aux, Aux::gradient);
    if (is_complex(problem.d.type) && (epilogue.activation != Activation::none || epilogue.aux != Aux::none ||
                                       epilogue.amax || epilogue.bias > Bias::add)) {
        fail(invalid, "d.type is {}, but activations, aux, amax and gradients need a real type",
             name_of(problem.d.type));
    }
    if (epilogue.activation == Activation::clamp && !(epilogue.clamp_low <= epilogue.clamp_high)) {
        fail(invalid, "epilogue.clamp_low is {}, but must be at most clamp_high, {}", epilogue.clamp_low,
             epilogue.clamp_high);
    }
    if (epilogue.aux == Aux::gradient && epilogue.activation == Activation::none) {
        fail(invalid, "epilogue.aux is gradient, but epilogue.activation is none");
    }
    if (epilogue.scale_aux && epilogue.aux != Aux::output) {
        fail(invalid, "epilogue.scale_aux is true, but epilogue.aux is not output");
    }
    Matrix aux = epilogue.aux == Aux::none ? problem.d : epilogue.aux_matrix.value_or(problem.d);
    if (epilogue.aux != Aux::none) {
        aux.type = aux.type == Type::none ? problem.d.type : aux.type;
        complete_result("epilogue.aux_matrix", aux, problem);
    }
    if (epilogue.aux == Aux::output) {
        check_disjoint("epilogue.aux_matrix", aux, problem);
    }
    epilogue.aux_matrix = aux;
    complete_bias(problem);
}

void check_gate(const Problem& problem) {
    const Epilogue& epilogue = problem.epilogue;
    const char* fault =
        epilogue_type(problem) != Type::f32                      ? "the epilogue does not compute in f32"
        : epilogue.aux != Aux::none || epilogue.bias > Bias::add ? "there is an auxiliary matrix or a bias gradient"
        : cuts(problem, epilogue.axis) || problem.batching > Batching::groups_of_n ? "groups must cut the other axis"
                                                                                   : nullptr;
    if (fault != nullptr) {
        fail(invalid, "epilogue.gated is true, but {}", fault);
    }
}

void check_groups(const Problem& problem) {
    constexpr i64 most = (i64{1} << 31) - 1;
    check_range("batch", problem.batch, has_groups(problem) ? 1 : 0, most);
    if (problem.epilogue.bias > Bias::add) {
        fail(invalid, "epilogue.bias is a gradient, which a grouped problem cannot have");
    }
    if (has_groups(problem)) {
        const bool m = cuts(problem, Axis::m);
        const bool n = cuts(problem, Axis::n);
        check_range(m ? "m" : n ? "n" : "k", m ? problem.m : n ? problem.n : problem.k, 0, most);
    } else if (is_quantised(problem) || problem.epilogue.scale_aux || problem.scale_type != epilogue_type(problem)) {
        fail(invalid, "batching is members, which take no quantised inputs, no scale_aux, and only the scale_type in "
                      "which the epilogue computes");
    }
}

} // namespace

bool is_quantised(const Problem& problem) {
    return problem.a_blocks.type != Type::none || problem.b_blocks.type != Type::none || is_sub_byte(problem.a.type) ||
           is_sub_byte(problem.b.type) || are_weights(problem.a.type, problem.b.type) ||
           are_weights(problem.b.type, problem.a.type);
}

Type sum_type(const Problem& problem) {
    return are_weights(problem.a.type, problem.b.type) ? Type::f32 : sum_type_of(problem.a.type);
}

Type epilogue_type(const Problem& problem) {
    if (sum_type(problem) != Type::i32) {
        return sum_type(problem);
    }
    const Epilogue& epilogue = problem.epilogue;
    const bool integer_steps = epilogue.activation == Activation::none || epilogue.activation == Activation::relu ||
                               (epilogue.activation == Activation::clamp && epilogue.aux != Aux::gradient);
    const bool integer_operands = problem.scale_type == Type::i32 && problem.d.type == Type::i32 &&
                                  is_integer(problem.c.value_or(problem.d).type) &&
                                  is_integer(epilogue.aux_matrix.value_or(problem.d).type) &&
                                  (epilogue.bias == Bias::none || is_integer(epilogue.bias_type));
    return integer_steps && integer_operands ? Type::i32 : Type::f32;
}

Problem validated(const Problem& problem) {
    Problem full = problem;
    check_range("m", full.m, 0);
    check_range("n", full.n, 0);
    check_range("k", full.k, 0);
    check_range("batch", full.batch, 0);
    check_range("unit_limit", full.unit_limit, 0);
    check_enum("op_a", full.op_a, Op::conjugate_transpose);
    check_enum("op_b", full.op_b, Op::conjugate_transpose);
    check_enum("precision", full.precision, Precision::fast_accumulate);
    check_enum("batching", full.batching, Batching::members);
    check_enum("epilogue.axis", full.epilogue.axis, Axis::n);
    complete_input("a", full.a, full.op_a, Axis::m, full);
    complete_input("b", full.b, full.op_b, Axis::n, full);
    complete_result("d", full.d, full);
    if (too_many(full.batch, full.m * full.n)) {
        fail(invalid, "batch is {}: that many results of {} x {} overflow the address space", full.batch, full.m,
             full.n);
    }
    Matrix c = full.c.value_or(full.d);
    c.type = c.type == Type::none ? full.d.type : c.type;
    complete_result("c", c, full);
    full.c = c;
    if (full.batching != Batching::pointer_array) {
        check_disjoint("d", full.d, full);
    }
    complete_types(full);
    complete_blocks("a_blocks", full.a_blocks, full.a.type, Axis::m, full);
    complete_blocks("b_blocks", full.b_blocks, full.b.type, Axis::n, full);
    complete_epilogue(full);
    if (full.epilogue.bias > Bias::gradient_d && is_quantised(full)) {
        fail(invalid, "epilogue.bias is the gradient of an input, but the inputs are quantised");
    }
    if (full.epilogue.gated) {
        check_gate(full);
    }
    if (full.batching > Batching::pointer_array) {
        check_groups(full);
    }
    return full;
}

} // namespace tesselt
