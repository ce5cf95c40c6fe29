#include "tools/timing/floor.hpp"

#include "core/validate.hpp"
#include "gpu/runtime.hpp"
#include "kernels/tools/formats.hpp"

#include <algorithm>

namespace tesselt::tools {
namespace {

// What an H100 SXM reaches at best.
constexpr double h100_units = 132;
constexpr double share_of_nominal_bandwidth = 0.931;
constexpr double launch_us = 0.7;

double h100_tera_operations(const Problem& problem) {
    const Type type = bytes_of(problem.round_a) > bytes_of(problem.round_b) ? problem.round_a : problem.round_b;
    switch (bytes_of(part_type(type))) {
    case 1: return 1500;
    case 2: return 830;
    case 8: return 64;
    default: break;
    }
    // Standard f32 may be made of six 16-bit products.
    const bool fused_only = problem.precision == Precision::pedantic || type == Type::c32;
    return fused_only ? 64 : problem.precision == Precision::tf32 ? 415 : 138;
}

} // namespace

double floor_us(const Testbed& testbed, const Case& source) {
    if (testbed.runtime() == nullptr || testbed.runtime()->hardware().arch != "sm_90") {
        return 0;
    }
    const gpu::Hardware& hardware = testbed.runtime()->hardware();
    const double rate = h100_tera_operations(validated(source.problem)) * 1e6 * hardware.units / h100_units;
    const double bandwidth = hardware.memory_gb_per_s * 1e3 * share_of_nominal_bandwidth;
    return std::max(operations(source) / rate, static_cast<double>(traffic_bytes(source)) / bandwidth) + launch_us;
}

} // namespace tesselt::tools
