#include "select/calibration.hpp"

#include <algorithm>
#include <cmath>

namespace tesselt {
namespace {

/// The weight of a solution's bias across the grid against that of the points around the query, which add up to 1.
constexpr float bias_weight = 0.4F;

/// Added to a solution that was not timed nearby: between equals, the one that is known is the safer choice.
constexpr float doubt = 0.03F;

/// Relative to its rivals, a solution is taken to be from half to four times what the model says.
constexpr float least_correction = -0.69F;
constexpr float most_correction = 1.39F;

} // namespace

Calibration::Calibration(const Neighbours& neighbours, const Biases& biases) : biases_(biases) {
    for (const auto& [point, weight, origin] : neighbours.all()) {
        if (!point->calibrates) {
            continue;
        }
        const float level = biases.level(*point);
        level_ += weight * level;
        weight_ += weight;
        for (const Residual& residual : point->residuals) {
            std::uint16_t& slot = slots_[slot_of(residual.id)];
            if (slot == 0) {
                evidence_[size_] = {residual.id, 0, 0};
                slot = ++size_;
            }
            evidence_[slot - 1].weight += weight;
            evidence_[slot - 1].weighted_error += weight * (residual.error - level - biases.of(residual.id));
        }
    }
    level_ = weight_ > 0 ? level_ / weight_ : 0;
}

std::size_t Calibration::slot_of(std::uint32_t id) const {
    std::size_t slot = id * 7 % slot_count;
    while (slots_[slot] != 0 && evidence_[slots_[slot] - 1].id != id) {
        slot = (slot + 1) % slot_count;
    }
    return slot;
}

float Calibration::factor(std::uint32_t id) const {
    if (size_ == 0) {
        return 1;
    }
    const std::uint16_t slot = slots_[slot_of(id)];
    const Evidence seen = slot == 0 ? Evidence{id, 0, 0} : evidence_[slot - 1];
    const float local = (seen.weighted_error + doubt * bias_weight) / (seen.weight + bias_weight);
    return std::exp(level_ + std::clamp(biases_.of(id) + local, least_correction, most_correction));
}

} // namespace tesselt
