#include "gpu/hopper/product.hpp"

#include "gpu/hopper/cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace tesselt::gpu {
namespace {

/// Eight times as many blocks still fit a grid.
constexpr i64 most_units = i64{1} << 27;

/// Each tile's sums of its rows, as an input whose k is the tiles along n.
Input row_sums(const Gemm& gemm, i64 tiles_n, const void* data) {
    const u8 alignment = gemm.m % 4 == 0 ? 16 : 4;
    return {data, gemm.m, gemm.m * tiles_n, Type::f32, Type::f32, false, false, false, alignment};
}

/// Only the device knows the groups' sizes. All but `clusters` is a guess, for the cost model.
Fit lay_out_groups(const hopper::Config& config, const HopperLaunch& launch, const Gemm& gemm, u32 places,
                   HopperGrid& grid) {
    const bool columns = gemm.grouping == Grouping::columns;
    const i64 most =
        grid.tiles_m * (columns ? lesser(grid.tiles_n + gemm.batch - 1, gemm.n) : grid.tiles_n * gemm.batch);
    if (most > most_units) {
        return {"there are too many tiles"};
    }
    grid.units = static_cast<u32>(most);
    if (columns) { // A group fills a tile at least. With several, it leaves a little of the last one empty.
        constexpr double empty_share = 0.45;
        const auto groups = static_cast<double>(lesser(gemm.batch, gemm.n));
        const double tiles =
            std::hypot(static_cast<double>(gemm.n) / groups / (config.tile_n * launch.cluster_n) + empty_share, 0.8);
        grid.tiles_n = static_cast<u32>(greater(std::lround(tiles - empty_share), 1L));
        grid.units = static_cast<u32>(lesser(static_cast<i64>(greater(tiles, 1.0) * groups * grid.tiles_m), most));
    } else {
        grid.steps = ceil_div(grid.steps, static_cast<u32>(gemm.batch));
    }
    grid.waves = ceil_div(grid.units, places);
    grid.clusters = static_cast<u32>(lesser<i64>(most, places));
    grid.unit_steps = grid.steps;
    return {};
}

/// A strided batch that takes about as long as these groups.
Gemm typical_batch(Gemm gemm) {
    if (gemm.grouping == Grouping::columns) {
        const i64 columns = typical_columns(gemm);
        gemm.batch = lesser(gemm.batch, gemm.n);
        gemm.n = columns;
    } else {
        gemm.k = ceil_div(gemm.k, gemm.batch);
    }
    return gemm;
}

} // namespace

Fit HopperProduct::fit(const HopperSolution& solution, Choice choice, const Gemm& gemm,
                       std::size_t workspace_bytes) const {
    HopperGrid grid;
    Fit fit = lay_out_grid(solution, choice, gemm, workspace_bytes, grid);
    if (!fit) {
        return fit;
    }
    const HopperMemory memory = lay_out_memory(solution.config, solution.launch, gemm, grid, hardware_);
    if (memory.stages == 0) {
        return {"shared memory is too small"};
    }
    const auto estimate = [&](const Gemm& dense) {
        return estimate_us(solution.config, solution.launch, dense, grid, memory, hardware_);
    };
    fit.us += gemm.grouping == Grouping::none ? estimate(gemm) : estimate(typical_batch(gemm));
    return fit;
}

void HopperProduct::launch(const HopperSolution& solution, Choice choice, const Gemm& gemm, Workspace workspace,
                           Stream stream, PaddedInputs padded) const {
    const auto& [config, launch, kernel] = solution;
    HopperGrid grid;
    lay_out_grid(solution, choice, gemm, workspace.bytes, grid);
    const HopperMemory memory = lay_out_memory(config, launch, gemm, grid, hardware_);
    hopper::Arguments arguments{};
    arguments.gemm = grid.splits > 1 ? ReduceSplits::into_partials(gemm, workspace.data) : gemm;
    arguments.row_sums = static_cast<float*>(workspace.data);
    fill_arguments(arguments, driver_, config, launch, grid, memory, choice.tile_band, padded);
    const auto cluster = static_cast<u32>(launch.cluster_size());
    driver_.launch({kernel, grid.clusters * cluster, static_cast<u32>(config.threads()), memory.bytes, cluster},
                   arguments, stream);
    if (grid.splits > 1) {
        reduce_splits_.launch(gemm, workspace.data, static_cast<int>(grid.splits), stream);
    } else if (gemm.bias_use == Bias::gradient_d) {
        sum_rows_.launch(row_sums(gemm, arguments.tiles_n, workspace.data), gemm.m, arguments.tiles_n, gemm.batch,
                         gemm.bias, stream);
    }
}

Fit HopperProduct::lay_out_grid(const HopperSolution& solution, Choice choice, const Gemm& gemm,
                                std::size_t workspace_bytes, HopperGrid& grid) const {
    const auto& [config, launch, kernel] = solution;
    grid.tiles_m = ceil_div(static_cast<u32>(gemm.m), static_cast<u32>(config.tile_m * launch.cluster_m));
    grid.tiles_n = ceil_div(static_cast<u32>(gemm.n), static_cast<u32>(config.tile_n * launch.cluster_n));
    grid.steps = ceil_div(static_cast<u32>(gemm.k), static_cast<u32>(config.tile_k()));
    const i64 tiles = i64{grid.tiles_m} * grid.tiles_n * gemm.batch;
    const u32 places = resident_clusters(launch, gemm, hardware_);
    if (places == 0 || launch.cluster_size() > largest_cluster(gemm, hardware_)) {
        return {"its cluster is too large for the SMs that it may use"};
    }
    const bool grouped = gemm.grouping != Grouping::none;
    if ((launch.splits_k() || choice.split_k > 1) && (!config.splits_k() || grouped || gemm.invariant)) {
        return {"K is not split by teams that take turns, nor with groups, a gate or batch invariance"};
    }
    if (grouped) {
        return lay_out_groups(config, launch, gemm, places, grid);
    }
    Fit passes;
    if (launch.spreads || choice.split_k > 1) {
        passes = config.turned
                     ? Fit{"a turned kernel splits K only within a cluster"}
                     : split_through_workspace(choice, gemm, workspace_bytes, static_cast<u32>(places / tiles), grid);
    } else if (gemm.bias_use == Bias::gradient_d) {
        const i64 tiles_n = ceil_div(gemm.n, config.tile_n);
        passes.us = sum_rows_.us(row_sums(gemm, tiles_n, nullptr), gemm.m, tiles_n, gemm.batch);
        passes.workspace_bytes = gemm.batch * tiles_n * gemm.m * sizeof(float);
        passes.misfit = launch.cluster_k > 1 ? "a bias gradient of D needs all of K in one block" : nullptr;
    }
    const u32 parts = grid.splits * launch.cluster_k;
    if (!passes) {
        return passes;
    }
    if (passes.workspace_bytes > workspace_bytes) {
        return {"the workspace is too small"};
    }
    if (parts > grid.steps) {
        return {"K is too short to split so many ways"};
    }
    if (tiles > most_units || tiles * grid.splits > most_units) {
        return {"there are too many tiles"};
    }
    grid.units = static_cast<u32>(tiles) * grid.splits;
    grid.waves = ceil_div(grid.units, places);
    // The fewest clusters that need no more waves. Those that split K take one unit each.
    grid.clusters = launch.cluster_k > 1 ? grid.units : ceil_div(grid.units, grid.waves);
    grid.unit_steps = ceil_div(grid.steps, parts);
    return passes;
}

/// `filling` parts would occupy the whole GPU.
Fit HopperProduct::split_through_workspace(Choice choice, const Gemm& gemm, std::size_t workspace_bytes, u32 filling,
                                           HopperGrid& grid) const {
    const std::size_t part_bytes = gemm.batch * gemm.n * ReduceSplits::ld(gemm) * sizeof(float);
    const std::size_t splits = choice.split_k > 0
                                   ? choice.split_k
                                   : std::min<std::size_t>({filling, grid.steps / 2, workspace_bytes / part_bytes});
    if (splits < 2) {
        return {"it needs a long K, few tiles and a workspace"};
    }
    grid.splits = static_cast<u32>(splits);
    return reduce_splits_.fit(gemm, static_cast<int>(splits));
}

} // namespace tesselt::gpu
