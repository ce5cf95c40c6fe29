// Grouped problems. Their sizes are in the device's memory, so whoever runs there takes them apart.
#pragma once

#include "kernels/common/gemm.hpp"
#include "kernels/common/schedule.hpp"
#include "tesselt/member.hpp"

namespace tesselt {

/// The columns, or the values of k, of one group. Offsets that fall or overshoot are held inside the matrices.
TESSELT_FN Range group_range(const Gemm& gemm, i64 group) {
    const auto* ends = static_cast<const i32*>(gemm.groups);
    const auto total = static_cast<i32>(gemm.grouping == Grouping::columns ? gemm.n : gemm.k);
    const i32 begin = group == 0 ? 0 : lesser(greater(ends[group - 1], 0), total);
    return {static_cast<u32>(begin), static_cast<u32>(lesser(greater(ends[group], begin), total))};
}

namespace grouping {

TESSELT_FN void move(Input& input, i64 group, i64 row, i64 k) {
    input.data = input.origin(group) + bytes_of(input.type, input.k_major ? row * input.ld + k : k * input.ld + row);
    input.stride = 0;
}

TESSELT_FN void move(Blocks& blocks, i64 group, i64 row, i64 k) {
    const i64 offset = group * blocks.stride + row * blocks.row_stride;
    blocks.scales = static_cast<const char*>(blocks.scales) + offset * size_of(blocks.type);
    blocks.zeros = blocks.zeros == nullptr ? nullptr : blocks.zeros + offset;
    blocks.first_k = static_cast<i32>(k);
    blocks.stride = 0;
}

TESSELT_FN void move(View& view, i64 group, i64 column) {
    view.data = view.data == nullptr ? nullptr : view.origin(group) + column * view.col * size_of(view.type);
    view.stride = 0;
}

TESSELT_FN void place(Input& input, const void* data, Member::Steps steps, i64 batch) {
    input.data = data;
    input.ld = steps.ld;
    input.stride = batch > 1 ? steps.stride : 0;
    const u64 bits = reinterpret_cast<u64>(data) | ((input.ld | input.stride) * size_of(input.type)) | 16;
    input.alignment = static_cast<u8>(bits & -bits);
}

/// Until now, the view has 0 where its leading dimension goes.
TESSELT_FN void place(View& view, const void* data, Member::Steps steps, i64 batch) {
    view.data = const_cast<void*>(data);
    view.row = view.row == 0 ? steps.ld : 1;
    view.col = view.col == 0 ? steps.ld : 1;
    view.stride = batch > 1 ? steps.stride : 0;
}

/// Copies an alpha or a beta, and returns whether the value has any bit set.
TESSELT_FN bool take(HostScalar& scalar, const unsigned char* bytes, Type type) {
    bool any = false;
    TESSELT_UNROLL
    for (int i = 0; i < 16; ++i) {
        scalar.bytes[i] = i < size_of(type) ? bytes[i] : 0;
        any |= scalar.bytes[i] != 0;
    }
    return any;
}

TESSELT_FN void take_scalar(Gemm& gemm, Scalar which, const void* pointer) {
    gemm.scalars[which] = (gemm.member_scalars >> which & 1) != 0 ? pointer : nullptr;
}

TESSELT_FN void become(Gemm& gemm, const Member& member) {
    const bool swapped = gemm.transposed;
    gemm.m = swapped ? member.n : member.m;
    gemm.n = swapped ? member.m : member.n;
    gemm.k = take(gemm.alpha, member.alpha, gemm.epilogue_type) ? member.k : 0;
    gemm.batch = member.batch;
    const bool reads_c = take(gemm.beta, member.beta, gemm.epilogue_type);
    place(gemm.a, swapped ? member.b : member.a, swapped ? member.b_steps : member.a_steps, gemm.batch);
    place(gemm.b, swapped ? member.a : member.b, swapped ? member.a_steps : member.b_steps, gemm.batch);
    place(gemm.c, reads_c ? member.c : nullptr, member.c_steps, gemm.batch);
    place(gemm.d, member.d, member.d_steps, gemm.batch);
    place(gemm.aux, member.aux, member.aux_steps, gemm.batch);
    gemm.bias.data = const_cast<void*>(member.bias);
    gemm.alpha_vector.data = const_cast<void*>(member.alpha_vector);
    gemm.scale_a.data = const_cast<void*>(swapped ? member.scale_b : member.scale_a);
    gemm.scale_b.data = const_cast<void*>(swapped ? member.scale_a : member.scale_b);
    take_scalar(gemm, a_scalar, member.scale_a);
    take_scalar(gemm, b_scalar, member.scale_b);
    take_scalar(gemm, c_scalar, member.scale_c);
    take_scalar(gemm, d_scalar, member.scale_d);
    gemm.device_scalars = gemm.member_scalars != 0;
    gemm.clamp_low = member.clamp_low;
    gemm.clamp_high = member.clamp_high;
}

} // namespace grouping

/// Turns the problem into one of its groups, as an ordinary problem. Any of its sizes may then be 0: with k alone 0, it
/// still has a D to write.
TESSELT_FN void enter_group(Gemm& gemm, i64 group) {
    if (gemm.grouping == Grouping::members) {
        grouping::become(gemm, static_cast<const Member*>(gemm.groups)[group]);
    } else {
        const Range range = group_range(gemm, group);
        const bool columns = gemm.grouping == Grouping::columns;
        const i64 column = columns ? range.begin : 0;
        const i64 k = columns ? 0 : range.begin;
        if (gemm.k > 0) {
            grouping::move(gemm.a, group, 0, k);
            grouping::move(gemm.b, group, column, k);
            grouping::move(gemm.a_blocks, group, 0, k);
            grouping::move(gemm.b_blocks, group, column, k);
        }
        grouping::move(gemm.d, group, column);
        grouping::move(gemm.c, group, column);
        grouping::move(gemm.aux, group, column);
        grouping::move(gemm.bias, group, column);
        grouping::move(gemm.alpha_vector, group, column);
        grouping::move(gemm.scale_a, group, column);
        grouping::move(gemm.scale_b, group, column);
        gemm.n = columns ? range.end - range.begin : gemm.n;
        gemm.k = columns ? gemm.k : range.end - range.begin;
        gemm.batch = 1;
    }
    gemm.grouping = Grouping::none;
}

TESSELT_FN Gemm group_of(Gemm gemm, i64 group) {
    enter_group(gemm, group);
    return gemm;
}

} // namespace tesselt
