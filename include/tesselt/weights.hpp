// From the 4-bit tensors of a GPTQ or AWQ checkpoint to an operand of `Type::u4`. It is done once, on the host.
#pragma once

#include "tesselt/error.hpp"
#include "tesselt/problem.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace tesselt {

enum class WeightFormat : std::uint8_t {
    gptq,    ///< Stores each zero point less 1.
    gptq_v2, ///< Stores them as they are.
    awq,     ///< Its GEMM layout.
};

/// One linear layer, in the checkpoint's names. The tensors are row-major, with eight values in a word.
struct StoredWeights {
    WeightFormat format = WeightFormat::gptq;
    std::int64_t inputs = 0;
    std::int64_t outputs = 0;
    std::int64_t group_size = 0;             ///< A power of two from 32, or at least `inputs`, or -1 for one group.
    std::span<const std::int32_t> qweight{}; ///< GPTQ: inputs / 8 x outputs. AWQ: inputs x outputs / 8.
    std::span<const std::int32_t> qzeros{};  ///< groups x outputs / 8. If it is empty, every zero point is 8.
    std::span<const std::int32_t> g_idx{};   ///< The group of each input. If it is empty, groups are consecutive.
};

/// The layer as A, with `Op::transpose` and `Matrix{Type::u4}`, where m is `outputs` and k is `inputs`.
struct PackedWeights {
    std::vector<std::uint8_t> codes{};
    std::vector<std::uint8_t> zero_points{}; ///< Empty if all are 8.
    /// Empty unless `g_idx` scatters the groups. Element l of each column of B must then be input `order[l]`.
    std::vector<std::int32_t> order{};
    /// For the checkpoint's `scales` as they are: groups x outputs, in f16. Set the type if yours have another.
    BlockScales blocks{};
};

TESSELT_API PackedWeights pack_weights(const StoredWeights& stored);

} // namespace tesselt
