#include "gpu/portable/config.hpp"
#include "gpu/portable/method.hpp"
#include "gpu/portable/tile_model.hpp"
#include "kernels/portable/arguments.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tesselt::portable {
namespace {

bool has_groups_or_gate(const Gemm& gemm) { return gemm.grouping != Grouping::none || gemm.gated; }

/// A strided batch that takes about as long, if the groups are even.
Gemm typical_of(Gemm gemm) {
    gemm.m = gemm.a_rows();
    if (gemm.grouping == Grouping::columns) {
        gemm.batch = std::min(gemm.batch, gemm.n);
        gemm.n = ceil_div(gemm.n, gemm.batch);
    } else if (gemm.grouping == Grouping::depth) {
        gemm.k = ceil_div(gemm.k, gemm.batch);
    }
    if (gemm.grouping != Grouping::none) {
        gemm.a.indirect = gemm.b.indirect = true; // No two groups share an input.
    }
    return gemm;
}

class TileMethod final : public Method {
public:
    TileMethod(const gpu::Driver& driver, const gpu::ReduceSplits& reduce, const TileConfig& config, bool splits)
        : driver_(driver), reduce_(reduce), config_(config), model_(driver.hardware(), config),
          kernel_(driver.kernel(name_of(config))), splits_(splits), invariant_(keeps_the_common_order(config)) {}

    [[nodiscard]] SolutionInfo info() const override {
        const std::string kernel = name_of(config_);
        return {splits_ ? kernel + "_sk" : kernel,
                kernel,
                config_.m,
                config_.n,
                config_.k,
                config_.stages,
                splits_ ? 0 : 1};
    }

    [[nodiscard]] bool may_win(const Gemm& gemm) const override {
        if (config_.scope == Scope::groups) {
            return !gemm.plain();
        }
        const Counts counts = count(gemm);
        return !splits_ || (counts.steps > 2 && counts.tiles_m * counts.tiles_n * gemm.batch < 3 * gemm.unit_limit);
    }

    [[nodiscard]] Fit fit(Choice choice, const Gemm& gemm, std::size_t workspace_bytes) const override {
        if (gemm.invariant && (!invariant_ || is_split(choice))) {
            return {"it sums in another order than the batch-invariant solutions"};
        }
        if (config_.scope == Scope::groups && gemm.bias_use == Bias::gradient_d) {
            return {"it gives no bias gradient of D"};
        }
        if (has_groups_or_gate(gemm)) {
            return fit_groups(choice, gemm);
        }
        const Counts counts = count(gemm);
        if (!is_split(choice)) {
            return {nullptr, model_.us(gemm, counts.tiles_m, counts.tiles_n, 1, counts.steps)};
        }
        const Fit one_part = reduce_.fit(gemm, 1);
        if (!one_part) {
            return one_part;
        }
        const i64 tiles = counts.tiles_m * counts.tiles_n * gemm.batch;
        const i64 possible = std::min(counts.steps, most_blocks / tiles);
        if (possible < 2) {
            return {"K is too short to split, or D too large"};
        }
        constexpr const char* no_room = "the workspace is too small for the partial sums";
        if (choice.split_k > 1) {
            const Fit fit = fit_parts(gemm, counts, std::min<i64>(choice.split_k, possible));
            return fit.workspace_bytes <= workspace_bytes ? fit : Fit{no_room};
        }
        const i64 room = std::min<std::size_t>(workspace_bytes, 1U << 30) / one_part.workspace_bytes;
        const i64 most = std::min(room, possible);
        if (most < 2) {
            return {no_room};
        }
        // Enough parts to give every unit one block, two, or a few, which evens out a remainder.
        Fit best;
        i64 tried = 0;
        for (const i64 blocks_each : {1, 2, 4}) {
            const i64 parts = std::clamp<i64>(gemm.unit_limit * blocks_each / tiles, 2, most);
            if (parts != tried) {
                const Fit fit = fit_parts(gemm, counts, parts);
                best = tried == 0 || fit.us < best.us ? fit : best;
            }
            tried = parts;
        }
        return best;
    }

    void launch(Choice choice, const Gemm& gemm, Workspace workspace, Stream stream) const override {
        const i64 steps = count(gemm).steps;
        if (!is_split(choice) || steps < 2) { // An alpha of 0 leaves no K.
            launch_tiles(choice, gemm, 1, stream);
            return;
        }
        const auto parts = static_cast<int>(workspace.bytes / reduce_.fit(gemm, 1).workspace_bytes);
        launch_tiles(choice, gpu::ReduceSplits::into_partials(gemm, workspace.data), parts, stream);
        reduce_.launch(gemm, workspace.data, parts, stream);
    }

private:
    struct Counts {
        i64 tiles_m;
        i64 tiles_n;
        i64 steps;
    };

    [[nodiscard]] bool is_split(Choice choice) const { return choice.split_k == 0 ? splits_ : choice.split_k > 1; }

    [[nodiscard]] Counts count(const Gemm& gemm) const {
        return {tiles_of(gemm.m, config_.m), tiles_of(gemm.n, config_.n), tiles_of(gemm.k, config_.k)};
    }

    /// Sides are powers of two, and a division would be most of the time that `fit` takes.
    static i64 tiles_of(i64 length, int side) {
        return (length + side - 1) >> std::countr_zero(static_cast<u32>(side));
    }

    [[nodiscard]] Fit fit_groups(Choice choice, const Gemm& gemm) const {
        if (config_.scope == Scope::plain || is_split(choice)) {
            return {"it takes neither groups nor gates"};
        }
        if (gemm.gated && (!config_.takes_gates() ||
                           std::cmp_greater(general_bytes(gemm), driver_.hardware().shared_bytes_per_block))) {
            return {"it has no room for the sums of a gate"};
        }
        const Gemm typical = typical_of(gemm);
        const Counts counts = count(typical);
        return {nullptr, model_.us(typical, counts.tiles_m, counts.tiles_n, 1, counts.steps)};
    }

    [[nodiscard]] u32 general_bytes(const Gemm& gemm) const {
        return model_.shared_bytes(config_.stages) + (gemm.gated ? config_.sum_lines().offset(config_.n) : 0);
    }

    static u32 band_of(Choice choice) { return choice.tile_band != 0 ? choice.tile_band : 8; }

    /// Parts have equal lengths but for the last, so there may be fewer than were asked for.
    [[nodiscard]] Fit fit_parts(const Gemm& gemm, const Counts& counts, i64 wanted) const {
        const i64 steps = ceil_div(counts.steps, wanted);
        const i64 parts = ceil_div(counts.steps, steps);
        Fit fit = reduce_.fit(gemm, static_cast<int>(parts));
        fit.us += model_.us(gemm, counts.tiles_m, counts.tiles_n, parts, steps);
        return fit;
    }

    void launch_tiles(Choice choice, const Gemm& gemm, int parts, Stream stream) const {
        config_.scope == Scope::plain ? launch_plain(choice, gemm, parts, stream)
                                      : launch_general(choice, gemm, parts, stream);
    }

    /// Groups get as many blocks as can be resident, since only the device knows how many tiles they have.
    void launch_general(Choice choice, const Gemm& gemm, int parts, Stream stream) const {
        const gpu::Hardware& hardware = driver_.hardware();
        const Counts counts = count(gemm);
        const u32 bytes = general_bytes(gemm);
        const i64 work = gemm.grouping == Grouping::none ? counts.tiles_m * counts.tiles_n * gemm.batch * parts
                                                         : i64{hardware.units} * model_.resident_with(bytes);
        const GeneralArguments arguments{gemm, ceil_div(counts.steps, parts) * config_.k, static_cast<u32>(parts),
                                         band_of(choice), blocks_for(work, gemm, hardware)};
        driver_.launch({kernel_, arguments.blocks, static_cast<u32>(config_.threads()), bytes}, arguments, stream);
    }

    void launch_plain(Choice choice, const Gemm& gemm, int parts, Stream stream) const {
        const Counts counts = count(gemm);
        const i64 steps = ceil_div(counts.steps, parts);
        TileArguments arguments{};
        arguments.gemm = gemm;
        arguments.part_k = steps * config_.k;
        arguments.plain = has_plain_slabs(gemm);
        if (gemm.k == 0) {
            arguments.gemm.a.indirect = arguments.gemm.b.indirect = false; // There are no pointers to read.
        } else if (!gemm.a.indirect) {
            constexpr i64 prefetched_bytes = 32 << 10; // More gets in the way of the previous kernel.
            const i64 rows = std::min<i64>(gemm.m, config_.m) + std::min<i64>(gemm.n, config_.n);
            arguments.early_blocks = driver_.hardware().units * model_.resident(steps);
            arguments.prefetched_k = prefetched_bytes / (rows * size_of(gemm.a.type));
        }
        const i64 tiles_n = gemm.bias_use == Bias::gradient_d ? 1 : counts.tiles_n;
        const i64 most_m = std::min(counts.tiles_m, most_blocks);
        const i64 most_n = std::min(tiles_n, most_blocks / most_m);
        const i64 most_batches = most_blocks / (most_m * most_n);
        for (i64 batch = 0; batch < gemm.batch; batch += most_batches) {
            for (i64 j = 0; j < tiles_n; j += most_n) {
                for (i64 i = 0; i < counts.tiles_m; i += most_m) {
                    arguments.schedule =
                        Schedule::of(std::min(most_m, counts.tiles_m - i), std::min(most_n, tiles_n - j),
                                     std::min(most_batches, gemm.batch - batch), parts, band_of(choice));
                    arguments.first_row = i * config_.m;
                    arguments.first_column = j * config_.n;
                    arguments.first_batch = batch;
                    arguments.blocks = blocks_for(arguments.schedule.units, gemm, driver_.hardware());
                    driver_.launch(
                        {kernel_, arguments.blocks, static_cast<u32>(config_.threads()), model_.shared_bytes(steps)},
                        arguments, stream);
                }
            }
        }
    }

    const gpu::Driver& driver_;
    const gpu::ReduceSplits& reduce_;
    TileConfig config_;
    TileModel model_;
    gpu::KernelId kernel_;
    bool splits_;
    bool invariant_;
};

} // namespace

std::unique_ptr<Method> make_tile_method(const gpu::Driver& driver, const gpu::ReduceSplits& reduce,
                                         const TileConfig& config, bool splits) {
    return std::make_unique<TileMethod>(driver, reduce, config, splits);
}

} // namespace tesselt::portable
