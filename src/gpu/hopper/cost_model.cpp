// A launch takes as long as its slowest resource, plus what cannot overlap: its start, and the end of each tile.
//
// The constants are a least-squares fit, in the logarithm of the time, to an H100's timings of the grid's finalists and
// of every solution of some 200 random problems. Each also absorbs some of what the model leaves out, and
// `correction` more. Times are in microseconds.
#include "gpu/hopper/cost_model.hpp"

#include "gpu/hopper/correction.hpp"

#include <algorithm>
#include <cmath>

namespace tesselt::gpu {
namespace {

using hopper::Config;
using hopper::line_bytes;
using hopper::Math;

// The tensor cores. A unit is one row by one column of a tile, for one step.
constexpr float unit_us = 1.27e-5F;
constexpr float promoted_factor = 1.11F;
constexpr float split_f32_factor = 4.42F;
constexpr float full_load_slowdown = 0.0189F;

// One block's steps, however idle the rest of the GPU is.
constexpr float least_step_us = 0.101F;
constexpr float unqueued_step_us = 0.091F;
constexpr float split_f32_step_us = 0.393F;
constexpr float load_latency_us = 0.463F;
constexpr float multicast_latency_us = 0.0363F;
constexpr float arriving_line_us = 8.35e-5F;
constexpr float padded_slab_us = 0.00552F;
constexpr float padded_line_us = 0.000594F;

// The power limit. Each is the share of a resource's time that its energy takes, however many SMs are idle.
constexpr float tensor_power = 0.596F;
constexpr float operand_line_power_us = 0.000194F;
constexpr float l2_power = 0.0312F;
constexpr float memory_power = 0.168F;

// Block scales.
constexpr float scaled_factor = 1.26F;
constexpr float column_scale_us = 0.0006F;
constexpr float lone_scale_us = 0.000485F;
constexpr float scales_start_us = 1.08F;

// Expanding weights, for each of them: in a whole SM, and in one warpgroup.
constexpr float expanded_us = 1.19e-5F;
constexpr float lone_expanded_us = 1.92e-5F;
constexpr float deferred_factor = 0.836F;
constexpr float short_block_factor = 1.2F;
constexpr float wide_code_factor = 1.52F;
constexpr float expanding_overlap = 0.356F;

// Blocks that share a group's weights drift apart when clusters hold them up, and L2 then misses.
constexpr float grouped_cluster_us = 0.00503F;

// The converter.
constexpr float converter_step_us = 0.178F;
constexpr float gathered_line_us = 0.00101F;
constexpr float transposed_line_us = 0.000405F;
constexpr float converter_contention = 2.89F;

// L2, for each line that a cluster asks for. One that straddles two cache lines takes longer.
constexpr float l2_line_us = 1.33e-5F;
constexpr float hot_line_us = 2.56e-5F; ///< For a request to a cache line that every cluster wants at once.
constexpr float merging_share = 0.0835F;
constexpr float straddled_merging_share = 0.0222F;
constexpr float split_sector_factor = 1.94F;
constexpr float straddling_factor = 1.15F;
constexpr float gathered_factor = 2.37F;
constexpr float idle_port_share = 0.149F;
constexpr float memory_efficiency = 1.08F;
constexpr float thin_strip_loss = 0.0685F; ///< When a block reads one line from each page of A.
constexpr float write_factor = 1.17F;

// No resource is free even when another is the limit.
constexpr float tensor_drag = 0.254F;
constexpr float l2_drag = 0.286F;
constexpr float arrival_drag = 1.09F;

// The epilogue, for each chunk of one warpgroup.
constexpr float tile_us = 0.429F;
constexpr float in_place_chunk_us = 0.0424F;
constexpr float idle_chunk_us = 0.152F;
constexpr float rolled_chunk_us = 0.505F;
constexpr float unaligned_chunk_us = 0.284F;
constexpr float smooth_chunk_us = 0.254F;
constexpr float gradient_chunk_us = 0.487F;
constexpr float stored_byte_us = 0.0307F;
constexpr float unaligned_words_factor = 1.67F;
constexpr float neighbour_cover = 0.934F;

// Once a launch.
constexpr float launch_us = 1.19F;
constexpr float crowded_start_us = 0.305F;
constexpr float straggler_us = 0.48F;      ///< A few late blocks, in a launch with too few to hide them.
constexpr float lopsided_share = 0.00857F; ///< Two launches of large clusters that nearly fit each take half the GPCs.
constexpr float busy_start_us = 0.398F;
constexpr float shared_sm_risk = 0.0386F;
constexpr float exchange_latency_us = 0.00529F;
constexpr float exchanged_chunk_us = 0.18F;
constexpr float relaunch_us = 1.22F;

/// A maximum with rounded corners, since two resources that are both near their limits delay each other.
template <class... Times> float slowest(Times... times) {
    const auto eighth_power = [](double x) { return x *= x, x *= x, x * x; };
    return std::sqrt(std::sqrt(static_cast<float>(std::sqrt((eighth_power(times) + ...)))));
}

L2Load l2_load(const Input& input, i64 rows, int tile_rows = 0) {
    const i64 pitch = bytes_of(input.type, input.ld | (input.k_major ? 0 : tile_rows));
    const bool whole_lines = pitch % line_bytes == 0;
    const float weight = !is_mappable(input) ? gathered_factor
                         : whole_lines       ? 1
                         : pitch % 32 == 0   ? straddling_factor
                                             : split_sector_factor;
    return {rows * weight * l2_line_us, whole_lines ? merging_share : straddled_merging_share};
}

/// What one block loads of one input in a step.
struct Lines {
    float count;
    L2Load l2;
    float cache_lines;
    float converter_us;
    float padding_us; ///< For filling the rest of a box that crosses the edge.

    Lines(const Config& config, const Input& input, i64 rows, int tile_rows, bool is_b) {
        const auto used = static_cast<int>(std::min<i64>(rows, tile_rows));
        const bool gathered = !is_mappable(input);
        const bool transposed = !input.k_major && config.must_be_k_major(is_b) && config.math != Math::f32;
        const int size = config.element_bytes();
        const int slabs = ceil_div(used * size, line_bytes);
        count = input.k_major ? used : slabs * config.tile_k();
        cache_lines = std::max(count * std::min<i64>(input.ld * size, line_bytes) / line_bytes, 1.0F);
        l2 = l2_load(input, rows, rows > tile_rows ? tile_rows : 0);
        if (config.math == Math::weights) {
            const float lines = static_cast<float>(config.tile_k() * bits_of(input.type)) / (8 * line_bytes);
            count *= lines;
            cache_lines *= lines;
            l2.once_us *= lines;
        }
        converter_us = (input.k_major ? tile_rows : round_up(tile_rows * size, line_bytes) / size) *
                       ((gathered ? gathered_line_us : 0) + (transposed ? transposed_line_us : 0));
        padding_us = !input.k_major && !gathered && slabs > 1 && rows * size % line_bytes != 0 ? padded_slab_us : 0;
    }
};

float exchange_us(const Config& config, const HopperLaunch& launch) {
    // The first block owns the most chunks, and receives the other parts of each.
    const int received = ceil_div(config.chunks(), launch.cluster_k) * (launch.cluster_k - 1) * config.groups;
    return launch.cluster_k > 1 ? exchange_latency_us + exchanged_chunk_us * received * config.chunk_columns() / 32 : 0;
}

float epilogue_us(const Config& config, const HopperLaunch& launch, const Gemm& gemm, const HopperGrid& grid) {
    const bool partial = grid.splits > 1;
    const int size = partial ? 4 : size_of(gemm.d.type);
    const bool in_place =
        (launch.cluster_k == 1 || config.exits_narrowly()) && (partial || finishes_in_place(config, gemm));
    float work = in_place ? in_place_chunk_us : rolled_chunk_us;
    float stores = stored_byte_us * size * config.groups;
    if (!partial) {
        if (size == 2) {
            work += (config.turned ? gemm.n | gemm.d.row : gemm.m | gemm.d.col) % 8 != 0 ? unaligned_chunk_us : 0;
        } else {
            stores *= gemm.d.col % 8 != 0 ? unaligned_words_factor : 1;
        }
        if (gemm.aux_use == Aux::output) {
            work *= 2;
            stores *= 2;
        }
        work += gemm.aux_use != Aux::gradient ? 0 : in_place ? 2 * smooth_chunk_us : gradient_chunk_us;
        work += gemm.activation > Activation::relu ? smooth_chunk_us * config.groups : 0;
    }
    const int across = std::min<i64>(config.chunks_across(), ceil_div(gemm.n, hopper::most_chunk_columns));
    const int chunks = config.chunks() / config.chunks_across() * across;
    const float own_us = (launch.cluster_k > 1 ? ceil_div(chunks, launch.cluster_k) : chunks) *
                         (work + stores * config.chunk_columns() / 32);
    // The unrolled path does not skip chunks that lie past the edge.
    const float idle_us = in_place ? (config.chunks() - chunks) * idle_chunk_us : 0;
    return tile_us + own_us + idle_us + exchange_us(config, launch);
}

/// How much longer than 4-bit integers with long blocks these weights take to expand.
float expansion_factor(const Config& config, const Gemm& gemm) {
    if (gemm.a.type != Type::u4) {
        return wide_code_factor;
    }
    return has_short_blocks(gemm) ? short_block_factor : config.relay > 1 ? deferred_factor : 1;
}

float multiply_us(const Config& config, float expansion = 1) {
    if (config.math == Math::weights) {
        const float multiply = config.tile_n * unit_us / 64;
        const float expand = expanded_us * expansion;
        return config.a_rows() * config.tile_k() * (multiply + expand - expanding_overlap * std::min(multiply, expand));
    }
    // A wgmma narrower than 64 waits for shared memory to deliver A.
    const float width = std::max<float>(config.tile_n, 32 + config.tile_n / 2.0F);
    const float plain = config.a_rows() * width * unit_us;
    switch (config.math) {
    case Math::f32: return plain * split_f32_factor;
    case Math::f8: return plain * promoted_factor;
    case Math::f8_scaled:
        return plain * scaled_factor + (config.turned ? 0 : column_scale_us * config.tile_n * config.a_rows() / 64);
    default: return plain;
    }
}

/// A step of a block that has the SM to itself, with `multiply` of work for the tensor cores.
float lone_step_us(const Config& config, float multiply, bool unqueued, float expansion = 1) {
    const float own = multiply / config.groups;
    switch (config.math) {
    case Math::f32: return split_f32_step_us + own;
    case Math::weights: return lone_expanded_us * expansion * config.a_rows() / config.multipliers() * config.tile_k();
    case Math::f8_scaled: return unqueued_step_us + own + (config.turned ? 0 : lone_scale_us * config.tile_n);
    default: return unqueued || config.converts || config.math == Math::f8 ? unqueued_step_us + own : least_step_us;
    }
}

float memory_us(const Gemm& gemm, const Hardware& hardware) {
    const float read_bytes =
        static_cast<float>(gemm.a_rows() * bits_of(gemm.a.type) + gemm.n * bits_of(gemm.b.type)) * gemm.k / 8;
    const float written_bytes =
        static_cast<float>(gemm.m) * gemm.n * size_of(gemm.d.type) * (gemm.aux.present() ? 2 : 1);
    return gemm.batch * (read_bytes + write_factor * written_bytes) /
           (1000 * memory_efficiency * static_cast<float>(hardware.memory_gb_per_s));
}

/// What the model worked out, followed by how the problem falls into tiles and what kind of kernel takes it.
Symptoms symptoms(Symptoms worked_out, const Config& config, const HopperLaunch& launch, const Gemm& gemm,
                  const HopperGrid& grid, const HopperMemory& memory) {
    const auto m = static_cast<float>(gemm.m);
    const auto n = static_cast<float>(gemm.n);
    const float written = m * n * size_of(gemm.d.type);
    const float read = (m + n) * gemm.k * config.element_bytes();
    const auto flag = [](bool set) { return set ? 1.0F : 0.0F; };
    const std::array rest{4.0F / (grid.unit_steps + 4),
                          written / (written + read),
                          m / (static_cast<float>(grid.tiles_m) * config.tile_m * launch.cluster_m),
                          std::min(n / (static_cast<float>(grid.tiles_n) * config.tile_n * launch.cluster_n), 1.0F),
                          config.a_rows() / 256.0F,
                          config.tile_n / 256.0F,
                          memory.stages / 16.0F,
                          launch.cluster_m / 4.0F,
                          launch.cluster_n / 4.0F,
                          launch.cluster_k / 8.0F,
                          flag(launch.cluster_size() > 1),
                          flag(launch.cluster_k > 1),
                          flag(grid.splits > 1),
                          flag(config.teams > 1),
                          flag(launch.resident > 1),
                          flag(gemm.a.k_major),
                          flag(gemm.b.k_major),
                          flag(config.element_bytes() == 4),
                          flag(config.has_scales())};
    std::ranges::copy(rest, worked_out.end() - rest.size());
    return worked_out;
}

} // namespace

RoughCosts rough_costs(const Config& config, const HopperLaunch& launch) {
    const float multiply = multiply_us(config);
    const float lines = config.tile_m + config.tile_n;
    const float convert = config.converts && config.math != Math::f32 ? lines * transposed_line_us : 0;
    const float step = slowest(multiply * (1 + full_load_slowdown) + converter_contention * convert,
                               lines * arriving_line_us, lone_step_us(config, multiply, false) / launch.resident,
                               config.converts ? converter_step_us + convert : 0);
    const float finish = tile_us + exchange_us(config, launch) +
                         (in_place_chunk_us + 2 * stored_byte_us * config.groups) * config.chunks() / launch.cluster_k;
    const float shared = launch.resident > 1 ? shared_sm_risk : 0;

    return {step, config.teams > 1 ? 0 : finish + (launch.cluster_k > 1 ? relaunch_us : 0),
            finish + shared + (launch.spreads ? launch_us : 0)};
}

RoughTraffic rough_traffic(const Gemm& gemm, const Hardware& hardware) {
    const float part_lines = static_cast<float>(gemm.m) * gemm.n * gemm.batch * sizeof(float) / line_bytes;
    return {l2_load(gemm.a, gemm.m), l2_load(gemm.b, gemm.n), memory_us(gemm, hardware), 3 * part_lines * l2_line_us,
            tensor_drag};
}

double estimate_us(const Config& config, const HopperLaunch& launch, const Gemm& gemm, const HopperGrid& grid,
                   const HopperMemory& memory, const Hardware& hardware) {
    const Lines a(config, gemm.a, gemm.a_rows(), config.a_rows(), false);
    const Lines b(config, gemm.b, gemm.n, config.tile_n, true);
    const int size = launch.cluster_size();
    const float resident_blocks = std::min(grid.clusters, resident_clusters(launch, gemm, hardware)) * size;
    const float busy = std::min(resident_blocks / hardware.units, 1.0F);
    const float waves = grid.waves;
    const float sm_tiles =
        launch.resident == 1
            ? waves
            : std::ceil(static_cast<float>(grid.units) * launch.resident / resident_clusters(launch, gemm, hardware)) +
                  shared_sm_risk;
    const float steps = grid.unit_steps;

    const float expansion = config.math == Math::weights ? expansion_factor(config, gemm) : 1;
    const float multiply = multiply_us(config, expansion);
    const float convert = a.converter_us + b.converter_us;
    const float tensor_step = multiply * (1 + full_load_slowdown * busy) + converter_contention * convert;
    const float lone_step = lone_step_us(config, multiply, config.math == Math::tf32 && !gemm.a.k_major, expansion);
    const float latency = load_latency_us + (size > launch.cluster_k ? multicast_latency_us : 0);
    const float sm_steps = sm_tiles * steps;
    const float block_steps = waves * steps;

    // With several waves, only some of the clusters that share a line run together.
    const float together = 1 / std::sqrt(waves);
    const float step_reads_us = a.l2.us<float>(grid.tiles_n, together) + b.l2.us<float>(grid.tiles_m, together);
    const float l2 = step_reads_us * gemm.batch * grid.steps * (1 + idle_port_share * (1 / busy - 1));

    // Another team, or another block, covers for one that is in its epilogue. The loader always runs ahead.
    const float finish =
        epilogue_us(config, launch, gemm, grid) + (launch.cluster_k > 1 && waves > 1 ? relaunch_us : 0);
    const float between = (waves - 1) * finish;

    const float exposed = config.teams > 1 ? 0 : launch.resident > 1 ? neighbour_cover * between : between;
    const float alternating = config.teams > 1 ? (sm_steps * tensor_step + between) / 2 : 0;
    const float k_tail = (gemm.k & (config.tile_k() - 1)) != 0 ? padded_line_us * (a.count + b.count) : 0;
    const float arrival =
        sm_steps * (arriving_line_us * (a.count + b.count) + a.padding_us + b.padding_us) + sm_tiles * k_tail;
    const float hot =
        hot_line_us * steps * std::max(grid.tiles_n * a.count / a.cache_lines, grid.tiles_m * b.count / b.cache_lines);
    const bool thin_strips =
        !gemm.a.k_major && gemm.m > config.tile_m && config.tile_m * config.element_bytes() <= line_bytes;
    const float dram = memory_us(gemm, hardware) * (1 + (thin_strips ? thin_strip_loss : 0));
    const float drag = tensor_drag * sm_steps * tensor_step + l2_drag * l2 + arrival_drag * arrival + hot;
    const float mean_steps = static_cast<float>(grid.units) * size * steps / hardware.units;
    const float operand_lines = config.a_rows() * (1 + config.tile_n / 64.0F);
    const float power = mean_steps * (tensor_power * multiply + operand_line_power_us * operand_lines) + l2_power * l2 +
                        memory_power * dram;
    const float drift = gemm.grouping != Grouping::none && size > 1 ? grouped_cluster_us * sm_steps : 0;
    const float tensor = sm_steps * tensor_step + exposed;
    const float lone = block_steps * lone_step + (config.teams > 1 ? 0 : between);
    const float waiting = std::max(block_steps / memory.stages - 1, 0.0F) * latency;
    const float converting = config.converts ? block_steps * (converter_step_us + convert) : 0;
    const float main = drift + slowest(power, tensor, alternating, arrival, lone, waiting, converting, l2, dram);

    // The next launch starts early only if there is room for it beside this one.
    const int sm_blocks = std::min<int>(config.most_resident_blocks(), hardware.shared_bytes_per_block / memory.bytes);
    const float crowding =
        std::clamp(2 * resident_blocks / (hardware.resident_clusters[size] * size * sm_blocks) - 1, 0.0F, 1.0F);
    const float stragglers = crowding > 0 ? straggler_us * (1 - busy) + (busy <= 0.5F ? lopsided_share * dram : 0) : 0;
    const float start = launch_us + crowded_start_us * crowding + stragglers + busy_start_us * busy +
                        (config.has_scales() ? scales_start_us : 0);

    const float total = start + main + drag + finish;

    const float per_us = 1 / total;
    return total * correction(symptoms({power * per_us, tensor * per_us, lone * per_us, waiting * per_us,
                                        converting * per_us, l2 * per_us, dram * per_us, start * per_us,
                                        finish * per_us, std::min(between * per_us, 1.5F), busy, crowding, together},
                                       config, launch, gemm, grid, memory));
}

} // namespace tesselt::gpu
