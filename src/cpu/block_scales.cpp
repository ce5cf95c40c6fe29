#include "cpu/block_scales.hpp"

#include "kernels/common/quantised.hpp"

namespace tesselt::cpu {
namespace {

constexpr float unscaled = 1;
constexpr u8 usual_zero = usual_zero_point;

/// The scales that a patch touches along one axis.
struct Extent {
    BlockAxis axis;
    i64 count;
    i64 stride;

    Extent(i64 first, i64 length, int shift, i64 stride, bool has_zeros)
        : axis{first & ((i64{1} << shift) - 1), shift, 0, has_zeros ? stride : 0}, count(axis.block_of(length - 1) + 1),
          stride(stride) {}

    /// Of reading runs along this axis, in cycles. Those that are not dense are gathered.
    [[nodiscard]] i64 cost(const Extent& other) const {
        return other.count * (30 * ceil_div(count, run_length) + (stride > 1 ? count : 0));
    }
};

static_assert(sizeof(Scratch::scales) >=
              most_scaled_lines * round_up(most_scaled_depth / 32 + 1, run_length) * sizeof(float));

} // namespace

PatchScales stage_scales(const Arithmetic& math, const Blocks& blocks, const Patch& patch, Scratch& scratch) {
    if (!blocks.present()) {
        constexpr BlockAxis one_block{0, 62, 0, 0};
        return {&unscaled, &usual_zero, one_block, one_block};
    }
    const bool has_zeros = blocks.zeros != nullptr;
    Extent lines(patch.line, patch.lines, blocks.row_shift, blocks.row_stride, has_zeros);
    Extent depth(patch.k + blocks.first_k, patch.depth, blocks.k_shift, blocks.k_stride, has_zeros);
    const bool along_lines = lines.cost(depth) <= depth.cost(lines);
    Extent& along = along_lines ? lines : depth;
    Extent& across = along_lines ? depth : lines;
    along.axis.scale_step = 1;
    across.axis.scale_step = round_up(along.count, run_length);

    const i64 corner = block_index(blocks, patch.batch, patch.line, patch.k);
    const i64 size = size_of(blocks.type);
    math.widen({{static_cast<const char*>(blocks.scales) + corner * size, across.stride * size},
                across.count,
                along.count,
                along.stride,
                blocks.type,
                blocks.type,
                {scratch.scales, across.axis.scale_step * i64{sizeof(float)}}});
    return {reinterpret_cast<const float*>(scratch.scales), has_zeros ? blocks.zeros + corner : &usual_zero, lines.axis,
            depth.axis};
}

} // namespace tesselt::cpu
