#include "gpu/hopper/correction.hpp"

#include "gpu/hopper/floats.hpp"

#include <algorithm>
#include <cstddef>

namespace tesselt::gpu {
namespace {

constexpr std::size_t vectors = 4;
using Layer = Floats[vectors];

/// One hidden layer of rectified units.
struct Network {
    Layer of_symptoms[std::tuple_size_v<Symptoms>];
    Layer thresholds;
    Layer to_output;
    float offset;
};

constexpr Network network{
#include "gpu/hopper/correction_weights.inc"
};

TESSELT_WIDEST_VECTORS float output(const Symptoms& symptoms) {
    Layer sums[2] = {}; // Two, so that each addition need not wait for the last.
#pragma GCC unroll 32
    for (std::size_t i = 0; i < symptoms.size(); ++i) {
        for (std::size_t v = 0; v < vectors; ++v) {
            sums[i % 2][v] += network.of_symptoms[i][v] * symptoms[i];
        }
    }
    Floats parts{};
    for (std::size_t v = 0; v < vectors; ++v) {
        const Floats unit = sums[0][v] + sums[1][v] + network.thresholds[v];
        parts += network.to_output[v] * (unit > 0 ? unit : Floats{});
    }
    return network.offset +
           (((parts[0] + parts[4]) + (parts[2] + parts[6])) + ((parts[1] + parts[5]) + (parts[3] + parts[7])));
}

} // namespace

float correction(const Symptoms& symptoms) { return std::clamp(1 + output(symptoms), 0.7F, 1.4F); }

} // namespace tesselt::gpu
