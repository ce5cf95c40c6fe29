#include "batches.hpp"

#include "core/fail.hpp"
#include "kernels/common/numbers.hpp"

#include <algorithm>

namespace tesselt::python {

Batches::Batches(const Batched& arrays, Problem& problem)
    : arrays_{&arrays.a,   &arrays.b,          &arrays.c,        &arrays.d,
              &arrays.aux, &arrays.row_scales, &arrays.a_blocks, &arrays.b_blocks} {
    for (int axis = arrays.d.rank() - 3; axis >= 0; --axis) {
        const Loop loop = loop_along(axis);
        if (loop.count == 0) {
            loops_ = {Loop{.count = 0}};
            break;
        }
        if (loop.count > 1 && (loops_.empty() || !merge(loop, loops_.back()))) {
            loops_.push_back(loop);
        }
    }
    Loop rows = loop_along(-2);
    rows.strides[b] = rows.strides[b_blocks] = 0;
    if (arrays.foldable) {
        fold_into(rows);
    }
    const Loop batch = take_batch();

    const auto matrix = [&](Slot slot) {
        std::optional<Matrix> found = layout(slot, rows);
        if (!found) {
            const Array& array = *arrays_[slot];
            fail(Status::invalid_value,
                 "{} would have to be copied: its {} x {} matrices have the strides ({}, {}), but need one of 1 and "
                 "another that spans a row or a column",
                 array.name, array.shape[-2], array.shape[-1], array.strides[-2], array.strides[-1]);
        }
        found->stride = batch.count > 1 ? batch.strides[slot] : packed;
        return *found;
    };
    problem.m = rows.count;
    problem.n = arrays.d.shape[-1];
    problem.k = arrays.a.shape[-1];
    problem.batch = batch.count;
    problem.a = matrix(a);
    problem.b = matrix(b);
    problem.d = matrix(d);
    problem.c = arrays.c ? std::optional(matrix(c)) : std::nullopt;
    problem.epilogue.aux_matrix = arrays.aux ? std::optional(matrix(aux)) : std::nullopt;
    if (arrays.a_blocks) {
        problem.a_blocks.row_stride = rows.strides[a_blocks];
        problem.a_blocks.stride = batch.strides[a_blocks];
    }
    if (arrays.b_blocks) {
        problem.b_blocks.stride = batch.strides[b_blocks];
    }
    if (!layout(row_scales, rows)) {
        fail(Status::invalid_value, "{} must be contiguous", arrays.row_scales.name);
    }
}

Batches::Loop Batches::loop_along(int axis) const {
    Loop loop{arrays_[d]->shape[axis]};
    for (int slot = 0; slot < slots; ++slot) {
        loop.strides[slot] = *arrays_[slot] ? arrays_[slot]->strides[axis] : 0;
    }
    return loop;
}

/// Extends `inner` over `outer`, if every array steps evenly across both.
bool Batches::merge(const Loop& outer, Loop& inner) {
    if (inner.count == 1) {
        inner = outer;
        return true;
    }
    for (int slot = 0; slot < slots; ++slot) {
        if (outer.strides[slot] != inner.count * inner.strides[slot]) {
            return false;
        }
    }
    inner.count *= outer.count;
    return true;
}

std::optional<Matrix> Batches::layout(Slot slot, const Loop& rows) const {
    const Array& array = *arrays_[slot];
    if (!array || array.shape.product() == 0) {
        return Matrix{array.type, Order::row_major};
    }
    const i64 height = slot == b ? array.shape[-2] : rows.count;
    const i64 down = slot == b ? array.strides[-2] : rows.strides[slot];
    const i64 width = array.shape[-1];
    const i64 across = array.strides[-1];
    if (slot != row_scales && (width == 1 || across == 1) && (height == 1 || down >= width)) {
        return Matrix{array.type, Order::row_major, height == 1 ? width : down};
    }
    if ((height == 1 || down == 1) && (width == 1 || across >= height)) {
        return Matrix{array.type, Order::column_major, width == 1 ? height : across};
    }
    return {};
}

/// Batches that share B, such as a linear layer's, are one taller product if their rows are evenly spaced.
void Batches::fold_into(Loop& rows) {
    while (!loops_.empty() && loops_.front().strides[b] == 0 && loops_.front().strides[b_blocks] == 0) {
        Loop taller = rows;
        const auto describable = [&](Slot slot) { return layout(slot, taller).has_value(); };
        if (!merge(loops_.front(), taller) || taller.strides[a_blocks] < 0 ||
            !std::ranges::all_of(std::array{a, c, d, aux, row_scales}, describable)) {
            return;
        }
        rows = taller;
        loops_.erase(loops_.begin());
    }
}

/// Removes the longest loop that the engine can run as its batch.
Batches::Loop Batches::take_batch() {
    const auto length = [](const Loop& loop) {
        return std::ranges::min(loop.strides) >= 0 && loop.strides[row_scales] == 0 ? loop.count : -1;
    };
    const auto longest = std::ranges::max_element(loops_, {}, length);
    if (longest == loops_.end() || length(*longest) < 0) {
        return {};
    }
    const Loop batch = *longest;
    loops_.erase(longest);
    return batch;
}

void Batches::run(const Plan& plan, const Operands& given, Stream stream, std::size_t depth, Offsets offsets) const {
    if (depth < loops_.size()) {
        for (i64 step = 0; step < loops_[depth].count; ++step) {
            run(plan, given, stream, depth + 1, offsets);
            std::ranges::transform(offsets, loops_[depth].strides, offsets.begin(), std::plus());
        }
        return;
    }
    const auto address = [&](Slot slot) { return arrays_[slot]->data + bytes_of(arrays_[slot]->type, offsets[slot]); };
    Operands operands = given;
    operands.a = address(a);
    operands.b = address(b);
    operands.c = address(c);
    operands.d = address(d);
    operands.aux = address(aux);
    if (*arrays_[row_scales]) {
        operands.scale_a = address(row_scales);
    }
    operands.a_block_scales = address(a_blocks);
    operands.b_block_scales = address(b_blocks);
    // Zero points are bytes that lie as their scales do.
    operands.a_zero_points += given.a_zero_points == nullptr ? 0 : offsets[a_blocks];
    operands.b_zero_points += given.b_zero_points == nullptr ? 0 : offsets[b_blocks];
    plan.run(operands, stream);
}

} // namespace tesselt::python
