// What the cost model's formulas leave out, learnt from the same timings by a small network.
#pragma once

#include <array>

namespace tesselt::gpu {

/// What the model worked out about a launch. Each lies between 0 and about 1 whatever the problem's size, so a problem
/// unlike any that was timed still looks like some that were.
using Symptoms = std::array<float, 32>;

/// What to multiply the formulas' time by: from 0.7 to 1.4.
float correction(const Symptoms& symptoms);

} // namespace tesselt::gpu
