#include "quantisation.hpp"

#include "core/fail.hpp"
#include "core/names.hpp"
#include "kernels/common/numbers.hpp"

#include <utility>

namespace tesselt::python {
namespace {

constexpr Status invalid = Status::invalid_value;

int k_axis(Axis axis) { return axis == Axis::m ? -1 : -2; }

Type element_type(const Array& data, std::optional<std::string_view> element) {
    if (!element && (data.type == Type::u4 || data.type == Type::ue8m0)) {
        fail(invalid, "{} is {}, so element must say what it holds", data.name, dtype_name(data.type));
    }
    if (!element) {
        return data.type;
    }
    for (const Type type : {Type::e2m1, Type::e2m3, Type::e3m2, Type::u4}) {
        if (*element == name_of(type)) {
            if (data.type != Type::u4 && data.type != type) {
                fail(invalid, "{} is {}, but {} is packed in uint8", data.name, dtype_name(data.type), *element);
            }
            return type;
        }
    }
    fail(invalid, "element is '{}', but must be 'e2m1', 'e2m3', 'e3m2', 'u4' or None", *element);
}

void unpack_shape(Array& operand, int along_k) {
    const int bits = bits_of(operand.type) == 6 ? 6 : 4;
    const auto elements_in = [&](i64 bytes) {
        if (bytes * 8 % bits != 0) {
            fail(invalid, "{} has a length or a stride of {} bytes, which is no whole number of {} elements",
                 operand.name, bytes, name_of(operand.type));
        }
        return bytes * 8 / bits;
    };
    if (operand.shape[along_k] > 1 && operand.strides[along_k] != 1) {
        fail(invalid, "{} holds {} elements, so its bytes must be adjacent along k", operand.name,
             name_of(operand.type));
    }
    for (int axis = -operand.rank(); axis < 0; ++axis) {
        const i64 stride = operand.shape[axis] > 1 ? operand.strides[axis] : 0;
        operand.strides[axis] = axis == along_k ? 1 : elements_in(stride);
    }
    operand.shape[along_k] = elements_in(operand.shape[along_k]);
}

void check_zero_points(const Array& zero_points, const Array& scales) {
    if (!scales || zero_points.type != Type::u4) {
        fail(invalid, "zero_points must be uint8, and need scales");
    }
    check_shape(zero_points, scales.shape);
    for (int axis = 0; axis < scales.rank(); ++axis) {
        if (scales.shape[axis] > 1 && zero_points.strides[axis] != scales.strides[axis]) {
            fail(invalid, "zero_points has the strides {}, but must have those of scales, {}",
                 zero_points.strides.text(), scales.strides.text());
        }
    }
}

} // namespace

void Quantisation::transpose() {
    scales.transpose();
    zero_points.transpose();
    std::swap(block[0], block[1]);
}

void Quantisation::count_elements(Array& operand, Axis axis) {
    if (operand.rank() < 2) {
        fail(invalid, "{} is quantised, so it must have at least two dimensions", operand.name);
    }
    operand.type = element_type(operand, element);
    if (is_sub_byte(operand.type)) {
        unpack_shape(operand, k_axis(axis));
    }
    if (zero_points) {
        check_zero_points(zero_points, scales);
    }
    if (!scales) {
        return;
    }
    Axes wanted = operand.shape;
    for (const int side : {0, 1}) {
        if (block.at(side) < 1) {
            fail(invalid, "a side of the block is {}, but must be at least 1", block.at(side));
        }
        wanted[side - 2] = wanted[side - 2] == 0 ? 0 : (wanted[side - 2] - 1) / block.at(side) + 1;
    }
    if (scales.shape != wanted) {
        fail(invalid, "the scales of {} have the shape {}, but its {} elements in blocks of {} x {} need {}",
             operand.name, scales.shape.text(), operand.shape.text(), block[0], block[1], wanted.text());
    }
    scales.type = scales.type == Type::u4 ? Type::ue8m0 : scales.type;
}

BlockScales Quantisation::blocks(Axis axis) const {
    if (!scales) {
        return {};
    }
    const int along_k = k_axis(axis);
    const int across = -3 - along_k;
    for (const int side : {along_k, across}) {
        if (scales.strides[side] < 0) {
            fail(invalid, "scales are reversed, so they would have to be copied");
        }
    }
    return {.type = scales.type,
            .rows = block.at(across + 2),
            .k = block.at(along_k + 2),
            .row_stride = scales.strides[across],
            .k_stride = scales.strides[along_k],
            .zero_points = static_cast<bool>(zero_points)};
}

} // namespace tesselt::python
