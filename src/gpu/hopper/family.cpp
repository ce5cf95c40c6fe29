// The Hopper family as selection sees it.
#include "gpu/families.hpp"
#include "gpu/hopper/product.hpp"
#include "gpu/hopper/sieve.hpp"
#include "gpu/passes/repack.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace tesselt::gpu {
namespace {

using hopper::Config;
using hopper::Math;

bool widens(const Config& config, const Gemm& gemm) {
    return config.math == Math::b16 && !config.converts && !config.grouped && widened_type(gemm) != Type::none;
}

/// A kernel with no converter has `Repack` rewrite its inputs.
bool repacks(const HopperSolution& solution, const Gemm& gemm) {
    return solution.config.converts ? solution.launch.repacks
                                    : rewrites_inputs(solution.config, gemm) || widens(solution.config, gemm);
}

std::optional<RepackPlan> plan_repack(const Config& config, const Gemm& gemm, std::size_t workspace_bytes) {
    const bool transposes = !config.converts;
    return Repack::plan(
        gemm,
        {transposes && config.must_be_k_major(false), transposes && config.must_be_k_major(true), widened_type(gemm)},
        workspace_bytes);
}

class HopperFamily final : public Solver {
public:
    explicit HopperFamily(const Driver& driver) : hardware_(driver.hardware()), product_(driver), repack_(driver) {
        for (const Config& config : hopper_configs()) {
            add(driver, config, true);
        }
        for (const Config& config : further_hopper_configs()) {
            if (driver.has_kernel(kernel_name(config))) {
                add(driver, config, false); // Only the tuning file that brought it proposes it.
            }
        }
    }

    [[nodiscard]] std::span<const SolutionInfo> solutions() const override { return infos_; }

    [[nodiscard]] Fit fit(Choice choice, const Gemm& gemm, std::size_t workspace_bytes) const override {
        const HopperSolution& solution = solutions_[choice.id];
        if (const char* misfit = solution_misfit(solution.config, solution.launch, gemm);
            misfit != nullptr && !widens(solution.config, gemm)) {
            return {misfit};
        }
        if (solution.config.turned) {
            return product_.fit(solution, choice, transposed(gemm), workspace_bytes);
        }
        if (!repacks(solution, gemm)) {
            return product_.fit(solution, choice, gemm, workspace_bytes);
        }
        const auto plan = plan_repack(solution.config, gemm, workspace_bytes);
        if (!plan) {
            return {"an input must be realigned, transposed or widened, and the workspace is too small"};
        }
        if (const char* misfit = plan->widened == Type::none
                                     ? nullptr
                                     : solution_misfit(solution.config, solution.launch, plan->panel)) {
            return {misfit};
        }
        const int panels = plan->panels_m * plan->panels_n;
        if (panels > 1 && (solution.launch.spreads || choice.split_k > 1)) {
            return {"the workspace is too small both to repack and to split K"};
        }
        Fit fit = product_.fit(solution, choice, plan->panel, workspace_bytes - plan->bytes);
        fit.us = panels * fit.us + plan->us;
        fit.workspace_bytes += plan->bytes;
        return fit;
    }

    void propose(const Gemm& gemm, std::size_t workspace_bytes, Shortlist& shortlist) const override {
        const auto math = hopper_math(gemm);
        if (!math || problem_misfit(gemm, *math) != nullptr) {
            if (widened_type(gemm) != Type::none) {
                propose_repacking({Math::b16}, gemm, workspace_bytes, shortlist);
            }
            return;
        }
        if (needs_grouped_kernel(gemm, *math)) {
            return propose_grouped(gemm, *math, workspace_bytes, shortlist);
        }
        const Config any{*math, 0, 0, 1, 1, *math == Math::f32};
        const bool rewrites =
            *math == Math::f32 ? !is_mappable(gemm.a) || !is_mappable(gemm.b) : rewrites_inputs(any, gemm);
        const bool repacked = rewrites && propose_repacking(any, gemm, workspace_bytes, shortlist);
        const Sieves& sieves = sieves_[static_cast<std::size_t>(*math)];
        const HopperSieve& sieve = rewrites || *math == Math::f32 ? sieves.converting : sieves.without_converting;
        sieve.propose(gemm, workspace_bytes, hardware_, repacked ? picks - 1 : picks, shortlist);
    }

    void launch(Choice choice, const Gemm& gemm, Workspace workspace, Stream stream) const override {
        const HopperSolution& solution = solutions_[choice.id];
        if (solution.config.turned) {
            return product_.launch(solution, choice, transposed(gemm), workspace, stream);
        }
        if (!repacks(solution, gemm)) {
            return product_.launch(solution, choice, gemm, workspace, stream);
        }
        const RepackPlan plan = plan_repack(solution.config, gemm, workspace.bytes).value();
        const Workspace rest{static_cast<char*>(workspace.data) + plan.bytes, workspace.bytes - plan.bytes};
        repack_.launch(plan, gemm, workspace.data, stream, [&](const Gemm& panel) {
            product_.launch(solution, choice, panel, rest, stream, {plan.copies_a, plan.copies_b});
        });
    }

private:
    static constexpr int picks = 4;

    /// For one class of inputs. Split f32 is always converted, so there the first has those that repack.
    struct Sieves {
        HopperSieve without_converting;
        HopperSieve converting;
    };

    void add(const Driver& driver, const Config& config, bool proposed) {
        const std::string name = kernel_name(config);
        const KernelId kernel = driver.kernel(name);
        for (const HopperLaunch& launch : hopper_launches(config)) {
            if (config.grouped) {
                grouped_.push_back(static_cast<u32>(solutions_.size()));
            } else if (proposed) {
                add_to_sieves(config, launch);
            }
            solutions_.push_back({config, launch, kernel});
            const int rows = config.tile_m * launch.cluster_m;
            const int columns = config.tile_n * launch.cluster_n;
            infos_.push_back({solution_name(name, launch), name, config.turned ? columns : rows,
                              config.turned ? rows : columns, config.tile_k(), deepest_pipeline(config, launch),
                              launch.spreads ? 0 : launch.cluster_k});
        }
    }

    /// `any` stands for a class of kernels. Returns whether the workspace is enough.
    bool propose_repacking(const Config& any, const Gemm& gemm, std::size_t workspace_bytes,
                           Shortlist& shortlist) const {
        const auto plan = plan_repack(any, gemm, workspace_bytes);
        if (plan) {
            const std::size_t rest = plan->panels_m * plan->panels_n > 1 ? 0 : workspace_bytes - plan->bytes;
            sieves_[static_cast<std::size_t>(any.math)].without_converting.propose(plan->panel, rest, hardware_, picks,
                                                                                   shortlist);
        }
        return plan.has_value();
    }

    /// These kernels are few enough for the cost model to price all that might win.
    void propose_grouped(const Gemm& gemm, Math math, std::size_t workspace_bytes, Shortlist& shortlist) const {
        const i64 columns = typical_columns(gemm);
        const bool has_tiles_enough = gemm.m * gemm.n > i64{gemm.unit_limit} * 128 * 128;
        std::array<std::pair<double, u32>, picks> best;
        best.fill({HUGE_VAL, 0});
        for (const u32 id : grouped_) {
            const auto& [config, launch, kernel] = solutions_[id];
            const int width = config.turned ? config.tile_m : config.tile_n;
            if (config.math != math || config.gated != gemm.gated || width > greater<i64>(4 * columns, 32) ||
                8 * width < lesser<i64>(columns, 512) || (has_tiles_enough && launch.splits_k())) {
                continue;
            }
            if (const Fit fit = this->fit({id}, gemm, workspace_bytes); fit && fit.us < best.back().first) {
                best.back() = {fit.us, id};
                std::ranges::sort(best);
            }
        }
        for (const auto& [us, id] : best) {
            if (us < HUGE_VAL) {
                shortlist.add(id);
            }
        }
    }

    void add_to_sieves(const Config& config, const HopperLaunch& launch) {
        for (std::size_t math = 0; math < sieves_.size(); ++math) {
            if (serves(config.math, static_cast<Math>(math))) {
                HopperSieve& sieve =
                    config.converts && !launch.repacks ? sieves_[math].converting : sieves_[math].without_converting;
                sieve.add(static_cast<u32>(solutions_.size()), config, launch, hardware_);
            }
        }
    }
    [[nodiscard]] int deepest_pipeline(const Config& config, const HopperLaunch& launch) const {
        const int stage_bytes =
            config.a_rows() * hopper::line_bytes + config.tile_n * config.tile_k() * config.element_bytes();
        return std::min(hardware_.shared_bytes_per_block / launch.resident / stage_bytes, hopper::most_stages);
    }

    const Hardware& hardware_;
    HopperProduct product_;
    Repack repack_;
    std::vector<HopperSolution> solutions_;
    std::vector<SolutionInfo> infos_;
    std::vector<u32> grouped_; ///< The solutions of kernels that can take groups.
    std::array<Sieves, static_cast<std::size_t>(Math::f32) + 1> sieves_;
};

} // namespace

std::unique_ptr<Solver> make_hopper_family(const Driver& driver) { return std::make_unique<HopperFamily>(driver); }

} // namespace tesselt::gpu
