#include "groups.hpp"

#include "core/fail.hpp"

#include <tuple>

namespace tesselt::python {

constexpr Status invalid = Status::invalid_value;

Batching batching_of(const Product& product) {
    const auto& [a, b, offsets] = std::tie(product.a, product.b, product.offsets);
    if (offsets.type != Type::i32 || offsets.rank() != 1 || offsets.shape[0] == 0 ||
        (offsets.shape[0] > 1 && offsets.strides[0] != 1)) {
        fail(invalid, "offsets is {} of shape {}, but must be a contiguous int32 vector of each group's end",
             dtype_name(offsets.type), offsets.shape.text());
    }
    if (a.rank() < 2 || b.rank() < 2 || a.rank() + b.rank() > 5) {
        fail(invalid, "{} has {} dimensions and {} has {}, but with offsets one must have 2 and the other 2 or 3",
             a.name, a.rank(), b.name, b.rank());
    }
    for (const Array* operand : {&a, &b}) {
        if (operand->rank() == 3 && operand->shape[0] != offsets.shape[0]) {
            fail(invalid, "{} has {} matrices, but there are {} offsets", operand->name, operand->shape[0],
                 offsets.shape[0]);
        }
    }
    return b.rank() == 3 ? Batching::groups_of_m : a.rank() == 3 ? Batching::groups_of_n : Batching::groups_of_k;
}

void add_group_axis(Product& product) {
    for (Array* array : {&product.out, &product.c, &product.preactivation, &product.gradient_at}) {
        if (array->rank() == 2) {
            array->add_axis(0);
            array->shape[0] = product.offsets.shape[0];
        }
    }
}

void check_group_vectors(const Array& array, const Array& offsets, std::int64_t length) {
    const std::int64_t groups = offsets.shape[0];
    const int along = array.rank() == 3 && array.shape[1] == 1 ? 2 : 1;
    if (array.rank() < 2 || array.shape[0] != groups || array.shape[along] != length ||
        array.shape.product() != groups * length) {
        fail(invalid, "{} has the shape {}, but must have ({}, {}): a vector for each group", array.name,
             array.shape.text(), groups, length);
    }
    if ((length > 1 && array.strides[along] != 1) || (groups > 1 && length > 0 && array.strides[0] != length)) {
        fail(invalid, "{} must be contiguous", array.name);
    }
}

} // namespace tesselt::python
