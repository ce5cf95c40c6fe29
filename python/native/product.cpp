#include "product.hpp"

#include "core/fail.hpp"
#include "groups.hpp"
#include "kernels/common/numbers.hpp"

#include <algorithm>
#include <utility>

namespace tesselt::python {
namespace {

constexpr Status invalid = Status::invalid_value;
constexpr std::size_t first_written = 13;

auto arrays_of(const Product& p) {
    const auto part = [](const std::optional<Quantisation>& of, Array Quantisation::* which) {
        return of ? &((*of).*which) : &absent;
    };
    return std::array{&p.a,
                      &p.b,
                      &p.bias,
                      &p.c,
                      &p.scale_a,
                      &p.scale_b,
                      &p.scale_out,
                      &p.gradient_at,
                      &p.offsets,
                      part(p.of_a, &Quantisation::scales),
                      part(p.of_a, &Quantisation::zero_points),
                      part(p.of_b, &Quantisation::scales),
                      part(p.of_b, &Quantisation::zero_points),
                      &p.out,
                      &p.preactivation,
                      &p.bias_gradient,
                      &p.amax};
}

bool is_scaled(const Product& product) {
    return product.scale_a || product.scale_b || product.scale_out || product.amax;
}

/// A vector with one value for each column of the result, of shape (n,) or (1, n).
void check_columns(const Array& array, i64 n) {
    if (array.rank() == 0 || array.shape[-1] != n || array.shape.product() != n) {
        fail(invalid, "{} has the shape {}, but must have ({},)", array.name, array.shape.text(), n);
    }
    if (n > 1 && array.strides[-1] != 1) {
        fail(invalid, "{} must be contiguous", array.name);
    }
}

bool is_scalar(const Array& array) { return array && array.shape.product() == 1; }

/// Gives the batched arrays the same batch axes and two more, undoing what `numpy.matmul` does for vectors.
void align_axes(Product& product, Batching batching) {
    const Axes shape = result_shape(product);
    check_shape(product.out, shape);
    check_shape(product.preactivation, shape);
    check_shape(product.gradient_at, shape);
    if (product.c) {
        product.c.broadcast_to(shape);
    }
    for (Array* array : {&product.out, &product.c, &product.preactivation, &product.gradient_at}) {
        if (*array && product.b.rank() == 1) {
            array->add_axis(array->rank());
        }
        if (*array && product.a.rank() == 1) {
            array->add_axis(array->rank() - 1);
        }
    }
    if (product.b.rank() == 1) {
        product.b.add_axis(1);
    }
    if (product.offsets) {
        add_group_axis(product);
    }
    const auto broadcast = [&](Array& array, i64 rows, i64 cols) {
        Axes wanted = product.out.shape;
        wanted[-2] = rows;
        wanted[-1] = cols;
        array.broadcast_to(wanted);
    };
    const i64 m = product.out.shape[-2];
    const i64 k = product.a.shape[-1];
    broadcast(product.a, m, k);
    broadcast(product.b, k, product.b.shape[-1]);
    for (std::optional<Quantisation>* of : {&product.of_a, &product.of_b}) {
        if (*of && (*of)->scales) {
            broadcast((*of)->scales, (*of)->scales.shape[-2], (*of)->scales.shape[-1]);
        }
    }
    if (product.scale_a && !is_scalar(product.scale_a) && !cuts_other_than(batching, Axis::m)) {
        if (product.scale_a.rank() == 1) {
            product.scale_a.add_axis(1);
        }
        broadcast(product.scale_a, m, 1);
    }
}

void describe_scales(const Product& product, Problem& problem, Operands& operands) {
    if (!is_scaled(product)) {
        return;
    }
    problem.scale_type = product.a.type == Type::f64 || is_complex(product.a.type) ? product.a.type : Type::f32;
    for (const Array* array : {&product.scale_a, &product.scale_b, &product.scale_out, &product.amax}) {
        if (*array && array->type != problem.scale_type) {
            fail(invalid, "{} is {}, but must be {}", array->name, dtype_name(array->type),
                 dtype_name(problem.scale_type));
        }
        if (*array && !is_scalar(*array) && (array == &product.scale_out || array == &product.amax)) {
            fail(invalid, "{} has the shape {}, but must have one element", array->name, array->shape.text());
        }
    }
    const auto kind = [](const Array& scale) {
        return is_scalar(scale) ? Scale::scalar : scale ? Scale::vector : Scale::none;
    };
    problem.epilogue.scale_a = kind(product.scale_a);
    problem.epilogue.scale_b = kind(product.scale_b);
    if (problem.epilogue.scale_a == Scale::vector && cuts_other_than(problem.batching, Axis::m)) {
        check_group_vectors(product.scale_a, product.offsets, product.a.shape[-2]);
    }
    if (problem.epilogue.scale_b == Scale::vector && cuts_other_than(problem.batching, Axis::n)) {
        check_group_vectors(product.scale_b, product.offsets, product.b.shape[-1]);
    } else if (problem.epilogue.scale_b == Scale::vector) {
        check_columns(product.scale_b, product.b.shape[-1]);
    }
    problem.epilogue.scale_d = static_cast<bool>(product.scale_out);
    problem.epilogue.amax = static_cast<bool>(product.amax);
    operands.scale_a = product.scale_a.data;
    operands.scale_b = product.scale_b.data;
    operands.scale_d = product.scale_out.data;
    operands.amax = product.amax.data;
}

void check_keywords(const Product& product) {
    const auto refuse_if = [](bool wrong, std::string_view complaint) {
        if (wrong) {
            fail(invalid, "{}", complaint);
        }
    };
    refuse_if(product.beta && !product.c, "beta needs c");
    refuse_if(product.gated && product.c, "gated and c exclude each other");
    refuse_if(product.bias && product.bias_gradient, "bias and bias_gradient exclude each other");
    refuse_if(product.preactivation && product.gradient_at, "preactivation and gradient_at exclude each other");
    refuse_if(product.clamp && product.activation != Activation::none, "clamp and activation exclude each other");
    refuse_if(product.gradient_at && !product.clamp && product.activation == Activation::none,
              "gradient_at needs an activation");
}

void describe_epilogue(const Product& product, Problem& problem, Operands& operands) {
    Epilogue& epilogue = problem.epilogue;
    operands.alpha = product.alpha;
    operands.beta = product.c ? product.beta.value_or(1) : 0;
    epilogue.axis = Axis::n;
    epilogue.gated = product.gated;
    if (const Array& vector = product.bias ? product.bias : product.bias_gradient) {
        if (vector.rank() > 1 && cuts_other_than(problem.batching, Axis::n)) {
            check_group_vectors(vector, product.offsets, product.b.shape[-1]);
            epilogue.bias_stride = packed;
        } else {
            check_columns(vector, product.b.shape[-1]);
        }
        epilogue.bias = product.bias ? Bias::add : Bias::gradient_d;
        epilogue.bias_type = vector.type;
        operands.bias = product.bias.data;
        operands.bias_gradient = product.bias_gradient.data;
    }
    epilogue.activation = product.clamp ? Activation::clamp : product.activation;
    std::tie(epilogue.clamp_low, epilogue.clamp_high) = product.clamp.value_or(std::pair(0.0F, 0.0F));
    epilogue.aux = product.preactivation ? Aux::output : product.gradient_at ? Aux::gradient : Aux::none;
}

void describe_blocks(const Product& product, Problem& problem, Operands& operands) {
    if (product.of_a) {
        problem.a_blocks = product.of_a->blocks(Axis::m);
        operands.a_zero_points = reinterpret_cast<const std::uint8_t*>(product.of_a->zero_points.data);
    }
    if (product.of_b) {
        problem.b_blocks = product.of_b->blocks(Axis::n);
        operands.b_zero_points = reinterpret_cast<const std::uint8_t*>(product.of_b->zero_points.data);
    }
}

/// Blocks that are whole columns of B can be scaled after the sum, which more kernels do.
void hoist_column_scales(Product& product) {
    Array& scales = product.of_b->scales;
    if (scales.type != Type::f32 || product.scale_b || product.of_b->zero_points ||
        scales.rank() != (product.offsets ? 3 : 2) || size_of(product.a.type) != 2) {
        return;
    }
    const i64 n = product.b.shape[-1];
    if (scales.shape[-2] == 1 && scales.shape[-1] == n && scales.strides[-1] == 1 &&
        (scales.rank() == 2 || scales.strides[0] == n)) {
        product.scale_b = std::exchange(scales, absent);
    }
}

bool same_elements(const Array& one, const Array& other) {
    bool same = one.data == other.data && one.type == other.type && one.shape == other.shape;
    for (int axis = 0; same && axis < one.rank(); ++axis) {
        same = one.shape[axis] == 1 || one.strides[axis] == other.strides[axis];
    }
    return same;
}

} // namespace

Axes result_shape(const Product& product) {
    const Array& a = product.a;
    const Array& b = product.b;
    bool fits = a.rank() > 0 && b.rank() > 0 && a.shape[-1] == b.shape[b.rank() == 1 ? -1 : -2];
    Axes shape;
    for (int axis = -std::max(a.rank(), b.rank()); axis < -2; ++axis) {
        const i64 of_a = -axis <= a.rank() ? a.shape[axis] : 1;
        const i64 of_b = -axis <= b.rank() ? b.shape[axis] : 1;
        fits = fits && (of_a == of_b || of_a == 1 || of_b == 1);
        shape.append(of_a == 1 ? of_b : of_a);
    }
    if (!fits) {
        fail(invalid, "cannot multiply {} of shape {} by {} of shape {}", a.name, a.shape.text(), b.name,
             b.shape.text());
    }
    if (product.gated && (b.rank() == 1 || b.shape[-1] % 2 != 0)) {
        fail(invalid, "{} has the shape {}, but gated needs an even number of columns", b.name, b.shape.text());
    }
    if (product.offsets) {
        shape = batching_of(product) == Batching::groups_of_k ? product.offsets.shape : Axes();
    }
    if (a.rank() > 1) {
        shape.append(a.shape[-2]);
    }
    if (b.rank() > 1) {
        shape.append(product.gated ? b.shape[-1] / 2 : b.shape[-1]);
    }
    return shape;
}

Type default_result_type(const Product& product) {
    const Type a = product.a.type;
    const Type b = product.b.type;
    if (a == Type::i8 && b == Type::i8) {
        const bool real_steps = is_scaled(product) || product.gated ||
                                (product.bias && !is_integer(product.bias.type)) ||
                                (product.c && !is_integer(product.c.type)) ||
                                (product.activation != Activation::none && product.activation != Activation::relu);
        return real_steps ? Type::f32 : Type::i32;
    }
    if (size_of(a) == 1 && size_of(b) == 1) {
        return Type::bf16;
    }
    if (size_of(a) == size_of(b)) {
        return a == b ? a : Type::f32;
    }
    return size_of(a) > size_of(b) ? a : b;
}

void count_elements(Product& product) {
    if (product.of_a) {
        product.of_a->count_elements(product.a, Axis::m);
    }
    if (product.of_b) {
        product.of_b->count_elements(product.b, Axis::n);
        hoist_column_scales(product);
    }
}

void check_overlaps(const Product& product) {
    const auto arrays = arrays_of(product);
    for (std::size_t index = first_written; index < arrays.size(); ++index) {
        const Array& written = *arrays[index];
        if (!written) {
            continue;
        }
        for (int axis = 0; axis < written.rank(); ++axis) {
            if (written.strides[axis] == 0 && written.shape[axis] > 1 && written.shape.product() > 0) {
                fail(invalid, "{} is broadcast, so it cannot be written", written.name);
            }
        }
        for (const Array* other : std::span(arrays).first(index)) {
            const bool in_place = &written == &product.out && other == &product.c && same_elements(written, *other);
            if (!in_place && may_overlap(written, *other)) {
                fail(invalid, "{} overlaps {}", written.name, other->name);
            }
        }
    }
}

Batches describe(Product& product, Problem& problem, Operands& operands) {
    for (const Array* array : arrays_of(product)) {
        if (*array && array->place != product.a.place) {
            fail(invalid, "{} is on {}, but {} is on {}", array->name, array->place.text(), product.a.name,
                 product.a.place.text());
        }
    }
    check_keywords(product);
    problem.batching = product.offsets ? batching_of(product) : Batching::strided;
    align_axes(product, problem.batching);
    describe_scales(product, problem, operands);
    describe_epilogue(product, problem, operands);
    describe_blocks(product, problem, operands);
    problem.precision = product.precision;
    problem.zero_rest = product.zero_rest;
    problem.batch_invariant = product.batch_invariant;
    operands.group_ends = reinterpret_cast<const std::int32_t*>(product.offsets.data);

    const Array& aux = product.preactivation ? product.preactivation : product.gradient_at;
    const bool by_row = problem.epilogue.scale_a == Scale::vector && !cuts_other_than(problem.batching, Axis::m);
    Batches batches({product.a, product.b, product.c, product.out, aux, by_row ? product.scale_a : absent,
                     product.of_a ? product.of_a->scales : absent, product.of_b ? product.of_b->scales : absent,
                     !product.offsets && problem.a_blocks.rows == 1},
                    problem);
    if (product.offsets && !batches.single()) {
        fail(invalid, "the matrices of the groups are in reverse order in an array, which would have to be copied");
    }
    if (product.amax && !batches.single()) {
        fail(invalid, "amax needs batches that are evenly spaced in every array");
    }
    if (product.bias_gradient && (!batches.single() || problem.batch != 1 || problem.m == 0)) {
        fail(invalid, "bias_gradient needs one matrix {}, and one or more evenly spaced rows in {}", product.b.name,
             product.a.name);
    }
    return batches;
}

} // namespace tesselt::python
