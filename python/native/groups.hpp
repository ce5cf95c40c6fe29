// Products with `offsets`. The ranks of the operands say which dimension is cut, as in `torch._grouped_mm`:
//
//     (m, k) @ (groups, k, n) -> (m, n)     cuts m
//     (groups, m, k) @ (k, n) -> (m, n)     cuts n
//     (m, k) @ (k, n) -> (groups, m, n)     cuts k
#pragma once

#include "product.hpp"

namespace tesselt::python {

/// Also checks the offsets, and that an operand with a matrix for each group has as many.
Batching batching_of(const Product& product);

/// Whether there are groups, each of which has the whole of this axis.
constexpr bool cuts_other_than(Batching batching, Axis axis) {
    return batching != Batching::strided &&
           batching != (axis == Axis::m ? Batching::groups_of_m : Batching::groups_of_n);
}

/// Repeats a result that is cut for each group, so that the groups look like a batch.
void add_group_axis(Product& product);

/// Throws unless the array holds a vector of this length for each group, one after another.
void check_group_vectors(const Array& array, const Array& offsets, std::int64_t length);

} // namespace tesselt::python
