#include "gpu/portable/tile_model.hpp"

#include "kernels/portable/arguments.hpp"

#include <algorithm>
#include <cmath>

namespace tesselt::portable {
namespace {

constexpr double shared_bytes_per_clock = 128;

/// Multiply-adds that a unit can start in a clock.
double peak_rate(const Math& math) {
    const bool wide = size_of(math.sum_type()) == (is_complex(math.sum_type()) ? 16 : 8);
    if (math.fma) {
        const double real = math.target == Target::rdna4 ? (wide ? 2 : 64) : math.target == Target::sm_80 ? 64 : 128;
        return real / (wide && math.target != Target::rdna4 ? 2 : 1) / (is_complex(math.sum_type()) ? 4 : 1);
    }
    if (wide) {
        return math.target == Target::sm_90 || math.target == Target::cdna3 ? 128 : 64;
    }
    if (math.format == Format::f32) {
        return 128;
    }
    const double for_16_bits = math.target == Target::sm_90   ? 1300
                               : math.target == Target::cdna4 ? (math.element_bytes() == 2 ? 2048 : 1024)
                               : math.target == Target::rdna4 ? 512
                                                              : 1024;
    return math.format == Format::fp8 && math.nvidia() ? for_16_bits * 0.8 : for_16_bits * 2 / math.element_bytes();
}

double fourth_power(double x) { return x * x * x * x; }

/// The time of activities that mostly overlap: the longest, and a little of the others.
template <class... Times> double overlapped(Times... times) {
    return std::sqrt(std::sqrt((fourth_power(times) + ...)));
}

/// Pointer arrays are taken to be as aligned as their leading dimension allows.
bool is_made_of_chunks(const Input& input, i64 rows, i64 k) {
    const i64 bytes = ((input.k_major ? k : rows) | input.ld) * size_of(input.type);
    return bytes % chunk_bytes == 0 && (input.indirect || input.alignment >= chunk_bytes);
}

} // namespace

TileModel::TileModel(const gpu::Hardware& hardware, const TileConfig& config)
    : hardware_(hardware), config_(config), stage_bytes_(config.stage_bytes()), slab_bytes_(config.slab_bytes()),
      work_bytes_(config.work_bytes()), element_bytes_(config.math.element_bytes()),
      sum_bytes_(size_of(config.math.sum_type())) {
    const double warps = config.threads() / 32.0;
    finish_clocks_ = config.m * config.n * config.waves_k * sum_bytes_ / shared_bytes_per_clock * 3.5 + warps * 135 +
                     (config.scope == Scope::plain ? 0 : 2000);
    const double products = static_cast<double>(config.m) * config.n * config.k / peak_rate(config.math);
    const double read_bytes = (config.waves_n * config.m + config.waves_m * config.n) * config.k * element_bytes_;
    const double reads = read_bytes / shared_bytes_per_clock * (config.math.fma ? 2 : 1);
    multiply_clocks_ = overlapped(products * (config.math.fma       ? 1.14
                                              : element_bytes_ == 8 ? 0.98
                                                                    : 0.82),
                                  reads * 0.4) +
                       warps * 5;
}

u32 TileModel::shared_bytes(i64 steps) const {
    if (config_.scope != Scope::plain) {
        return work_bytes_ + GeneralArguments::place_bytes;
    }
    return std::max(static_cast<u32>(std::min<i64>(steps, config_.stages)) * stage_bytes_, slab_bytes_);
}

int TileModel::resident_with(u32 shared_bytes) const {
    const u32 reserved = config_.math.nvidia() ? 1024 : 0; // CUDA keeps this much for each block.
    const u32 by_memory = (hardware_.shared_bytes_per_block + reserved) / (shared_bytes + reserved);
    return std::clamp(static_cast<int>(by_memory), 1, config_.resident);
}

double TileModel::load_clocks(const Gemm& gemm) const {
    const double elements = (config_.m + config_.n) * config_.k;
    if (config_.converts()) {
        return elements * 0.2;
    }
    const double chunks = elements * element_bytes_ / chunk_bytes;
    const bool slow_products = element_bytes_ == 8 && !config_.math.fma; // They hide most of the loads.
    if (!config_.math.nvidia() ||
        (is_made_of_chunks(gemm.a, gemm.m, gemm.k) && is_made_of_chunks(gemm.b, gemm.n, gemm.k))) {
        return chunks * (slow_products ? 0.06 : config_.math.loads_matrices() ? 0.15 : 0.24);
    }
    return config_.shifts() ? chunks * 1.1 : elements * (slow_products ? 0.045 : 0.13);
}

/// Four waves with many sums keep the matrix units busy only beside another block. Where a third has room, the blocks
/// of a short grid also spread unevenly.
double TileModel::idle_share(double share) const {
    const int tile_bytes = config_.m * config_.n * sum_bytes_;
    if (!config_.math.nvidia() || config_.threads() > 128 || tile_bytes < 32 << 10) {
        return 0;
    }
    return std::fmod(share, 2) == 1 ? 0.45 : share == 2 && tile_bytes == 32 << 10 ? 0.7 : 0;
}

double TileModel::memory_us(const Gemm& gemm, i64 parts) const {
    const auto batch = static_cast<double>(gemm.batch);
    const auto bytes = [&](const Input& input, i64 rows) {
        return static_cast<double>(rows) * gemm.k * bits_of(input.type) / 8 *
               (input.stride != 0 || input.indirect ? batch : 1);
    };
    const double d_bytes = parts > 1 ? 0 : batch * gemm.m * gemm.n * size_of(gemm.d.type);
    return 1.55 + (bytes(gemm.a, gemm.m) + bytes(gemm.b, gemm.n) + d_bytes) / (hardware_.memory_gb_per_s * 0.835e3);
}

double TileModel::us(const Gemm& gemm, i64 tiles_m, i64 tiles_n, i64 parts, i64 steps) const {
    const double clocks_per_us = hardware_.clock_ghz * 0.9e3; // Under load.
    const double tiles = static_cast<double>(tiles_m) * tiles_n;
    const double tiles_in_turn = gemm.bias_use == Bias::gradient_d ? tiles_n : 1;
    const double blocks = tiles / tiles_in_turn * gemm.batch * parts;
    const double share = std::ceil(blocks / gemm.unit_limit);
    const double rounds = gemm.unit_limit < hardware_.units ? share : std::ceil(share / resident(steps));

    // A unit is either kept busy by its blocks, or waits for each round of them.
    const double outputs = static_cast<double>(gemm.m) * gemm.n;
    const bool vectors = parts > 1 || gemm.d.col % 4 == 0;
    const double finish = finish_clocks_ + outputs / tiles * (vectors ? 0.18 : 0.3);
    const double step = multiply_clocks_ + load_clocks(gemm);
    const double lone_step = overlapped(step * 1.07 + 20, 1450.0 / (config_.stages - 1));
    const double clocks =
        std::max((share + idle_share(share)) * (steps * step + finish), rounds * (steps * lone_step + finish + 110));

    const double partial_bytes = parts > 1 ? outputs * gemm.batch * parts * sum_bytes_ : 0;
    const double read_bytes = (static_cast<double>(gemm.m) * tiles_n * size_of(gemm.a.type) +
                               static_cast<double>(gemm.n) * tiles_m * size_of(gemm.b.type)) *
                              gemm.k;
    const double cache_bytes =
        (read_bytes + (parts > 1 ? 0 : outputs * size_of(gemm.d.type))) * gemm.batch + partial_bytes;
    const double cache_clocks = cache_bytes / (std::min<double>(blocks, gemm.unit_limit) * 31.5);
    return 1.15 +
           overlapped(tiles_in_turn * clocks / clocks_per_us, memory_us(gemm, parts), cache_clocks / clocks_per_us) +
           partial_bytes / (hardware_.memory_gb_per_s * 0.62e3);
}

} // namespace tesselt::portable
