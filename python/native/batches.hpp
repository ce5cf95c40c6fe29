// From strided arrays with any number of batch axes to as few calls of the engine as their strides allow.
#pragma once

#include "array.hpp"
#include "tesselt/matmul.hpp"

#include <vector>

namespace tesselt::python {

/// The arrays that vary from batch to batch. All have the same batch axes, followed by two for the matrix.
struct Batched {
    const Array& a;
    const Array& b;
    const Array& c;
    const Array& d;
    const Array& aux;
    const Array& row_scales; ///< Absent unless there is a scale for each row of A.
    const Array& a_blocks;   ///< The scales of blocks.
    const Array& b_blocks;
    bool foldable; ///< Whether a batch may become more rows.
};

class Batches {
public:
    /// Sets the problem's sizes and strides. Throws if a matrix cannot be described without a copy.
    Batches(const Batched& arrays, Problem& problem);

    /// Whether one call of the engine covers everything.
    [[nodiscard]] bool single() const { return loops_.empty(); }

    /// Fills in the pointers of the batched arrays, and runs the plan as often as is needed.
    void run(const Plan& plan, const Operands& operands, Stream stream) const { run(plan, operands, stream, 0, {}); }

private:
    enum Slot : std::uint8_t { a, b, c, d, aux, row_scales, a_blocks, b_blocks, slots };
    using Offsets = std::array<std::int64_t, slots>;

    /// An axis, with each array's stride along it.
    struct Loop {
        std::int64_t count = 1;
        Offsets strides{};
    };

    [[nodiscard]] Loop loop_along(int axis) const;
    static bool merge(const Loop& outer, Loop& inner);
    [[nodiscard]] std::optional<Matrix> layout(Slot slot, const Loop& rows) const;
    void fold_into(Loop& rows);
    Loop take_batch();
    void run(const Plan& plan, const Operands& given, Stream stream, std::size_t depth, Offsets offsets) const;

    std::array<const Array*, slots> arrays_;
    std::vector<Loop> loops_; // Innermost first.
};

} // namespace tesselt::python
