#include "gpu/hopper/sieve.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace tesselt::gpu {
namespace {

using Group = HopperSieve::Group;
using Integers = int __attribute__((vector_size(sizeof(Floats))));

constexpr float never = 1e30F;

/// The best so far in each lane.
struct Leaders {
    std::array<Floats, 2> us{Floats{} + never, Floats{} + never};
    std::array<Integers, 2> group{};
};

struct Shape {
    float m;
    float n;
    float batch;
    float steps;
    float most_splits;
    float most_cluster_k;
    float most_resident;
    float fewest_clusters;
    float unit_share;
    float widest_tile;
    float outputs_per_unit;
    float least_area; ///< Of a tile that could win.
    RoughTraffic traffic;
};

TESSELT_FN Floats larger(Floats a, Floats b) { return a > b ? a : b; }
TESSELT_FN Floats smaller(Floats a, Floats b) { return a < b ? a : b; }

/// These two allow for a quotient that rounding has moved off a whole number.
TESSELT_FN Floats rounded_down(Floats x) {
    return __builtin_convertvector(__builtin_convertvector(smaller(x + 1e-3F, Floats{} + 1e9F), Integers), Floats);
}
TESSELT_FN Floats rounded_up(Floats x) { return rounded_down(x * (1 - 1e-6F) - 1e-3F) + 1; }

TESSELT_FN Floats rough_us(const Group& group, const Shape& shape) {
    const Floats one = Floats{} + 1;
    const Floats tiles_m = rounded_up(shape.m * group.per_row);
    const Floats tiles_n = rounded_up(shape.n * group.per_column);
    const Floats clusters = rounded_down(group.clusters * shape.unit_share);
    const Floats fill = tiles_m * tiles_n * shape.batch / larger(clusters, one);
    const Floats splits = group.spreads > 0 ? smaller(rounded_down(1 / fill), Floats{} + shape.most_splits) : one;
    const Floats sm_tiles = rounded_up(fill * splits);
    const Floats steps = shape.steps / larger(splits * group.cluster_k, one);
    const Floats busiest_sm = sm_tiles * (steps * group.step_us + group.between_us) - group.between_us;
    const Floats l2 = (shape.traffic.a.us(tiles_n) + shape.traffic.b.us(tiles_m)) * (shape.steps * shape.batch);
    const Floats us = larger(larger(busiest_sm, l2), Floats{} + shape.traffic.memory_us) +
                      shape.traffic.drag * (busiest_sm + l2) + group.once_us +
                      group.spreads * splits * shape.traffic.part_us;
    const Integers fits = (splits > group.spreads) & (steps >= 1) & (clusters >= 1) &
                          (group.clusters >= shape.fewest_clusters) & (group.resident <= shape.most_resident) &
                          (group.cluster_k <= shape.most_cluster_k);
    return fits ? us : Floats{} + never;
}

TESSELT_WIDEST_VECTORS void find_leaders(std::span<const Group> groups, const Shape& shape, Leaders& found) {
    Leaders leaders;
    auto& [first, second] = leaders.us;
    auto& [first_group, second_group] = leaders.group;
    Integers index = Integers{} - 1;
    for (const Group& group : groups) {
        index += 1;
        if (group.narrowest > shape.widest_tile || group.most_outputs < shape.outputs_per_unit ||
            group.largest_area < shape.least_area) {
            continue;
        }
        const Floats us = rough_us(group, shape);
        second_group = us < first ? first_group : us < second ? index : second_group;
        second = smaller(larger(first, us), second);
        first_group = us < first ? index : first_group;
        first = smaller(first, us);
    }
    found = leaders;
}

} // namespace

void HopperSieve::add(u32 id, const hopper::Config& config, const HopperLaunch& launch, const Hardware& hardware) {
    // Those that split K share groups, so that a problem with tiles enough can pass them all by.
    const bool splits = launch.splits_k();
    std::size_t& position = next_positions_[splits ? 1 : 0];
    if (position % lanes == 0) {
        position = ids_.size();
        groups_.emplace_back();
        ids_.resize(position + lanes);
    }
    Group& group = groups_[position / lanes];
    const std::size_t lane = position % lanes;
    ids_[position++] = id;
    group.narrowest = std::min<float>(lane == 0 ? never : group.narrowest, config.tile_n);
    group.most_outputs = std::max<float>(group.most_outputs, splits ? 2 * config.tile_m * config.tile_n : never);

    group.largest_area = std::max<float>(group.largest_area, config.tile_m * config.tile_n);

    tile_k_ = config.tile_k();
    const RoughCosts costs = rough_costs(config, launch);

    group.per_row[lane] = 1.0F / (config.tile_m * launch.cluster_m);
    group.per_column[lane] = 1.0F / (config.tile_n * launch.cluster_n);
    group.cluster_k[lane] = launch.cluster_k;
    group.spreads[lane] = launch.spreads ? 1 : 0;
    group.clusters[lane] = hardware.resident_clusters.at(launch.cluster_size());
    group.resident[lane] = launch.resident;
    group.step_us[lane] = costs.step_us;
    group.between_us[lane] = costs.between_us;
    group.once_us[lane] = costs.once_us;
}

void HopperSieve::propose(const Gemm& gemm, std::size_t workspace_bytes, const Hardware& hardware, int count,
                          Shortlist& shortlist) const {
    const bool may_split = gemm.bias_use != Bias::gradient_d && !gemm.invariant;
    const i64 steps = ceil_div(gemm.k, tile_k_);
    const i64 most_splits =
        std::min<u64>(steps / 2, workspace_bytes / (sizeof(float) * round_up(gemm.m, 4) * gemm.n * gemm.batch));
    const float outputs_per_unit = static_cast<float>(gemm.m) * gemm.n * gemm.batch / gemm.unit_limit;
    const Shape shape{
        static_cast<float>(gemm.m),
        static_cast<float>(gemm.n),
        static_cast<float>(gemm.batch),
        static_cast<float>(steps),
        static_cast<float>(may_split ? most_splits : 0),
        may_split ? never : 1,
        gemm.batch > 1 ? never : 1,
        static_cast<float>(hardware.resident_clusters.at(largest_cluster(gemm, hardware))),
        static_cast<float>(gemm.unit_limit) / hardware.units,
        static_cast<float>(std::max<i64>(2 * gemm.n, 128)),
        outputs_per_unit,
        std::min({outputs_per_unit / 4, static_cast<float>(lesser<i64>(gemm.m, 256) * lesser<i64>(gemm.n, 256)) / 4,
                  128.0F * 96}),
        rough_traffic(gemm, hardware)};
    Leaders leaders;
    find_leaders(groups_, shape, leaders);
    // Times are positive, so they order as their bits do, and the lowest of those can hold their places.
    auto keys = std::bit_cast<std::array<i32, 2 * lanes>>(leaders.us);
    for (i32 place = 0; place < 2 * lanes; ++place) {
        keys[place] = (keys[place] & -2 * lanes) | place;
    }
    constexpr i32 worst = std::bit_cast<i32>(never / 2);
    for (i32 picked = 0, last = 0; picked < count; ++picked) {
        i32 best = worst;
        for (const i32 key : keys) {
            best = std::min(best, key > last ? key : worst);
        }
        if (best == worst) {
            return;
        }
        const i32 place = best % (2 * lanes);
        shortlist.add(ids_[leaders.group[place / lanes][place % lanes] * lanes + place % lanes]);
        last = best;
    }
}

} // namespace tesselt::gpu
