// What a `tesselt.Quantised` says about its data: the elements that are packed in it, and the scales of their blocks.
#pragma once

#include "array.hpp"
#include "tesselt/problem.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tesselt::python {

/// Its arrays and its block have their axes in the order of the operand's. `axis` is `Axis::m` for A.
struct Quantisation {
    Array scales;
    Array zero_points;
    std::array<std::int64_t, 2> block;
    std::optional<std::string_view> element;

    void transpose();

    /// Turns an array of bytes into one of the elements in them, and checks the scales against it.
    void count_elements(Array& operand, Axis axis);

    /// Without the stride of a batch.
    [[nodiscard]] BlockScales blocks(Axis axis) const;
};

} // namespace tesselt::python
