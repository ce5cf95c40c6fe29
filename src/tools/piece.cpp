#include "tools/piece.hpp"

#include "kernels/tools/fill.hpp"
#include "tools/check/run_task.hpp"

#include <algorithm>
#include <cstdint>

namespace tesselt::tools {
namespace {

constexpr i64 all = INT64_MAX;

void crop(Tensor& input, Scaling& blocks, Place origin, Place extent) {
    input = input.window(origin, extent);
    blocks.origin = {blocks.origin.row + origin.row, blocks.origin.col + origin.col,
                     blocks.origin.batch + origin.batch};
}

struct Pattern {
    Values values;
    double factor;
};

/// What the data is stretched to, where fractions would leave most of a type's values out. 0 for other types.
double range_of(Type type) {
    switch (type) {
    case Type::i8:
    case Type::i32: return 127;
    case Type::u4: return 8;
    case Type::e2m1: return 6.5;
    case Type::e2m3: return 7.5;
    case Type::e3m2: return 28;
    default: return 0;
    }
}

Pattern pattern_of(Data data, Type type, bool is_b = false) {
    const double range = range_of(type);
    const auto stretched = [&](double by) { return range > 0 ? by * range : 1; };
    switch (data) {
    case Data::integers:
        return width_of(type) == 4 ? Pattern{Values::centred, 2 * range} : Pattern{Values::integers, 1};
    case Data::normal: return {Values::normal, stretched(40.0 / 127)};
    case Data::centred: return {Values::centred, stretched(2)};
    case Data::positive: return {Values::positive, stretched(1)};
    case Data::trigonometric: return {is_b ? Values::cosines : Values::sines, stretched(1)};
    case Data::extremes: return {Values::constant, is_b ? 0x1.fep-15 : 65280};
    case Data::ones: return {Values::constant, 1};
    default: return {Values::constant, 0};
    }
}

/// For C, the bias and an auxiliary input.
Pattern addend_pattern(Data data, Type type) { return pattern_of(data == Data::extremes ? Data::centred : data, type); }

void fill(const Testbed& testbed, Tensor tensor, Pattern pattern, u64 seed) {
    tensor.size.batch = tensor.step.batch == 0 ? std::min<i64>(tensor.size.batch, 1) : tensor.size.batch;
    const Fill task{tensor, pattern.values, pattern.factor, scramble(seed)};
    run_task(testbed, task, task.count(), width_of(tensor.type) < 8 ? 500 : 10);
}

/// Only the blocks that the input reaches into.
void fill_blocks(const Testbed& testbed, const Scaling& blocks, Place size, Data data, u64 seed) {
    if (!blocks.scales.present() || size.row == 0 || size.col == 0) {
        return;
    }
    const Place first = blocks.block_of({});
    const Place last = blocks.block_of({size.row - 1, size.col - 1, 0});
    const Place extent{last.row - first.row + 1, last.col - first.col + 1, size.batch};
    const bool exact = data == Data::integers || data == Data::ones || blocks.scales.type == Type::ue8m0;
    fill(testbed, blocks.scales.window(first, extent), {exact ? Values::powers : Values::scales, 1}, seed);
    fill(testbed, blocks.zeros.window(first, extent), {Values::positive, 16}, seed + 1);
}

} // namespace

void Piece::crop_results(Place origin, Place extent) {
    for (Tensor* tensor : {&c, &d, &aux, &bias, &alpha_vector, &scale_a, &scale_b}) {
        *tensor = tensor->window(origin, extent);
    }
}

Piece Piece::along(Axis axis, i64 begin, i64 length) const {
    Piece part = *this;
    if (axis == Axis::m) {
        part.size.row = length;
        crop(part.a, part.a_blocks, {begin, 0, 0}, {length, all, all});
        part.crop_results({begin, 0, 0}, {length, all, all});
    } else {
        part.size.col = length;
        crop(part.b, part.b_blocks, {begin, 0, 0}, {length, all, all});
        part.crop_results({0, begin, 0}, {all, length, all});
    }
    return part;
}

Piece Piece::along_k(i64 begin, i64 length) const {
    Piece part = *this;
    part.k = length;
    crop(part.a, part.a_blocks, {0, begin, 0}, {all, length, all});
    crop(part.b, part.b_blocks, {0, begin, 0}, {all, length, all});
    return part;
}

Piece Piece::batch(i64 index) const {
    Piece part = *this;
    part.size.batch = 1;
    crop(part.a, part.a_blocks, {0, 0, index}, {all, all, 1});
    crop(part.b, part.b_blocks, {0, 0, index}, {all, all, 1});
    part.crop_results({0, 0, index}, {all, all, 1});
    return part;
}

bool reads_inputs(const Case& source) {
    const Bias bias = source.problem.epilogue.bias;
    return source.alpha != 0.0 || bias == Bias::gradient_a || bias == Bias::gradient_b;
}

void fill_inputs(const Testbed& testbed, const Piece& piece) {
    const Case& source = *piece.source;
    const Epilogue& epilogue = source.problem.epilogue;
    const u64 seed = source.seed << 8;
    if (reads_inputs(source)) {
        fill(testbed, piece.a, pattern_of(source.data, piece.a.type), seed + 1);
        fill(testbed, piece.b, pattern_of(source.data, piece.b.type, true), seed + 2);
        fill_blocks(testbed, piece.a_blocks, piece.a.size, source.data, seed + 16);
        fill_blocks(testbed, piece.b_blocks, piece.b.size, source.data, seed + 18);
    }
    if (epilogue.bias == Bias::add) {
        fill(testbed, piece.bias, addend_pattern(source.data, piece.bias.type), seed + 3);
    }
    if (epilogue.aux == Aux::gradient) {
        fill(testbed, piece.aux, addend_pattern(source.data, piece.aux.type), seed + 4);
    }
    fill_c(testbed, piece);
    const bool exact = source.data == Data::integers || is_whole(source.problem.scale_type);
    u64 next = seed + 5;
    for (const Tensor& scale :
         {piece.alpha_vector, piece.scale_a, piece.scale_b, piece.scale_c, piece.scale_d, piece.scale_aux}) {
        fill(testbed, scale, {exact ? Values::exact_scales : Values::scales, 1}, next++);
    }
}

void fill_c(const Testbed& testbed, const Piece& piece) {
    if (piece.source->beta != 0.0) {
        fill(testbed, piece.c, addend_pattern(piece.source->data, piece.c.type), piece.source->seed << 8);
    }
}

} // namespace tesselt::tools
