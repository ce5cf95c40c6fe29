#include "tesselt/weights.hpp"

#include "core/fail.hpp"
#include "kernels/common/quantised.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <string_view>
#include <utility>

namespace tesselt {
namespace {

constexpr Status invalid = Status::invalid_value;
constexpr i64 run = 32; // The elements that `Type::u4` stores together.

u8 nibble(std::int32_t word, i64 position) { return static_cast<u32>(word) >> (4 * position) & 15; }

/// From a tensor whose words run along the outputs. AWQ puts the even ones of a word first.
u8 along_outputs(const StoredWeights& stored, std::span<const std::int32_t> words, i64 line, i64 output) {
    const i64 within = output % 8;
    return nibble(words[(line * stored.outputs + output) / 8],
                  stored.format == WeightFormat::awq ? within / 2 + within % 2 * 4 : within);
}

u8 code_of(const StoredWeights& stored, i64 input, i64 output) {
    return stored.format == WeightFormat::awq ? along_outputs(stored, stored.qweight, input, output)
                                              : nibble(stored.qweight[input / 8 * stored.outputs + output], input % 8);
}

void check_size(std::string_view name, std::span<const std::int32_t> words, i64 wanted) {
    if (std::ssize(words) != wanted) {
        fail(invalid, "{} has {} words, but must have {}", name, words.size(), wanted);
    }
}

/// Returns the length of a group.
i64 checked(const StoredWeights& stored) {
    if (stored.format > WeightFormat::awq) {
        fail(invalid, "format is {}, which is not a format", static_cast<int>(stored.format));
    }
    const auto check_side = [](std::string_view name, i64 side, bool in_words) {
        if (side < 1 || side >= i64{1} << 31 || (in_words && side % 8 != 0)) {
            fail(invalid, "{} is {}, but must be {} below 2^31", name, side,
                 in_words ? "a positive multiple of 8" : "positive and");
        }
    };
    const bool awq = stored.format == WeightFormat::awq;
    check_side("inputs", stored.inputs, !awq);
    check_side("outputs", stored.outputs, awq || !stored.qzeros.empty());
    const i64 group = stored.group_size == -1 ? stored.inputs : std::min(stored.group_size, stored.inputs);
    if (group < stored.inputs && (group < run || !std::has_single_bit(static_cast<u64>(group)))) {
        fail(invalid, "group_size is {}, but must be a power of two from 32, or cover all inputs", stored.group_size);
    }
    check_size("qweight", stored.qweight, stored.inputs * stored.outputs / 8);
    if (!stored.qzeros.empty()) {
        check_size("qzeros", stored.qzeros, ceil_div(stored.inputs, group) * stored.outputs / 8);
    }
    if (!stored.g_idx.empty()) {
        check_size("g_idx", stored.g_idx, stored.inputs);
    }
    return group;
}

/// The inputs, group by group.
std::vector<std::int32_t> sorted_inputs(const StoredWeights& stored, i64 group) {
    std::vector<std::int32_t> order(stored.inputs);
    std::iota(order.begin(), order.end(), 0);
    if (!stored.g_idx.empty()) {
        std::ranges::sort(order, {}, [&](std::int32_t input) { return std::pair(stored.g_idx[input], input); });
        for (i64 l = 0; l < stored.inputs; ++l) {
            if (stored.g_idx[order[l]] != l / group) {
                fail(invalid, "g_idx[{}] is {}, but each group from 0 up must have {} inputs", order[l],
                     stored.g_idx[order[l]], group);
            }
        }
    }
    return order;
}

std::vector<u8> codes_of(const StoredWeights& stored, const std::vector<std::int32_t>& order) {
    const i64 line_bytes = round_up(stored.inputs, run) / 2;
    std::vector<u8> codes(stored.outputs * line_bytes);
    // One run of every output at a time, so that the lines that it reads stay in the cache.
    for (i64 first = 0; first < stored.inputs; first += run) {
        for (i64 output = 0; output < stored.outputs; ++output) {
            for (i64 l = first; l < std::min(first + run, stored.inputs); ++l) {
                const i64 position = u4_position(l);
                codes[output * line_bytes + position / 2] |= code_of(stored, order[l], output) << (position % 2 * 4);
            }
        }
    }
    return codes;
}

std::vector<u8> zero_points_of(const StoredWeights& stored) {
    std::vector<u8> points(stored.qzeros.size() * 8);
    for (i64 at = 0; at < std::ssize(points); ++at) {
        points[at] = along_outputs(stored, stored.qzeros, 0, at) + (stored.format == WeightFormat::gptq ? 1 : 0);
    }
    return std::ranges::count(points, usual_zero_point) == std::ssize(points) ? std::vector<u8>() : points;
}

} // namespace

PackedWeights pack_weights(const StoredWeights& stored) {
    const i64 group = checked(stored);
    PackedWeights weights{.zero_points = zero_points_of(stored), .order = sorted_inputs(stored, group)};
    weights.codes = codes_of(stored, weights.order);
    if (std::ranges::is_sorted(weights.order)) {
        weights.order.clear();
    }
    weights.blocks = {.type = Type::f16,
                      .k = group,
                      .row_stride = 1,
                      .k_stride = stored.outputs,
                      .zero_points = !weights.zero_points.empty()};
    return weights;
}

} // namespace tesselt
