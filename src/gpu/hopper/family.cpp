// The Hopper family as selection sees it.
#include "gpu/families.hpp"
#include "gpu/hopper/product.hpp"
#include "gpu/hopper/sieve.hpp"
#include "gpu/passes/repack.hpp"

#include <algorithm>
#include <array>

namespace tesselt::gpu {
namespace {

using hopper::Config;
using hopper::Math;

/// TMA's coordinates are signed 32-bit numbers, and a cluster's tiles may reach past the edge.
constexpr i64 most_extent = (i64{1} << 31) - 4096;

/// TMA's strides are below 2^40 bytes.
constexpr int stride_bits = 38;

constexpr u32 type_bit(Type type) { return 1U << static_cast<u32>(type); }

constexpr u32 refused_types = [] {
    u32 bits = 0;
    for (u8 type = 0; type <= static_cast<u8>(Type::c64); ++type) {
        bits |= hopper::epilogue_takes(Type{type}) ? 0 : type_bit(Type{type});
    }
    return bits;
}();

/// Why no kernel of this family takes the problem, whatever its inputs' types.
const char* problem_misfit(const Gemm& gemm) {
    if (!gemm.plain() || gemm.invariant) {
        return "it takes only plain problems";
    }
    if (gemm.k == 0) {
        return "there is nothing to multiply";
    }
    const i64 strides = gemm.a.ld | gemm.a.stride | gemm.b.ld | gemm.b.stride | gemm.d.col | gemm.d.stride |
                        gemm.aux.col | gemm.aux.stride;
    if (greater(greater(gemm.m, gemm.n), greater(gemm.k, gemm.batch)) > most_extent || strides >> stride_bits != 0) {
        return "a size or a stride is beyond TMA's range";
    }
    if (gemm.m > 1 && (gemm.d.row != 1 || gemm.c.row != 1 || (gemm.aux.present() && gemm.aux.row != 1))) {
        return "C, D and the auxiliary matrix are not all in one order";
    }
    if (((type_bit(gemm.d.type) | type_bit(gemm.c.type) | type_bit(gemm.aux.type) | type_bit(gemm.bias.type)) &
         refused_types) != 0) {
        return "its epilogue takes neither f64 nor FNUZ types";
    }
    return gemm.bias_use == Bias::gradient_d && gemm.epilogue_type != Type::f32 ? "it sums bias gradients in f32 only"
                                                                                : nullptr;
}

/// Promoting FP8 sums is always allowed, so those kernels serve fast accumulation too.
bool serves(Math kernel, Math wanted) { return kernel == wanted || (kernel == Math::f8 && wanted == Math::f8_fast); }

bool rewrites_inputs(const Config& config, const Gemm& gemm) {
    return needs_rewriting(config, gemm.a, false) || needs_rewriting(config, gemm.b, true);
}

/// A kernel with no converter has `Repack` rewrite its inputs.
bool repacks(const HopperSolution& solution, const Gemm& gemm) {
    return solution.config.converts ? solution.launch.repacks : rewrites_inputs(solution.config, gemm);
}

std::optional<RepackPlan> plan_repack(const Config& config, const Gemm& gemm, std::size_t workspace_bytes) {
    const bool transposes = !config.converts;
    return Repack::plan(gemm, {transposes && config.must_be_k_major(false), transposes && config.must_be_k_major(true)},
                        workspace_bytes);
}

const char* solution_misfit(const HopperSolution& solution, const Gemm& gemm) {
    const Config& config = solution.config;
    const auto math = hopper_math(gemm);
    if (!math || !serves(config.math, *math)) {
        return "it multiplies other types, or to another precision";
    }
    if (config.converts && config.math != Math::f32 && !rewrites_inputs(config, gemm)) {
        return "the inputs need no converting";
    }
    if (solution.launch.repacks && is_mappable(gemm.a) && is_mappable(gemm.b)) {
        return "the inputs need no repacking";
    }
    if (solution.launch.resident > 1 && gemm.batch == 1) { // With few blocks, the GPU spreads them unevenly.
        return "blocks share an SM only in a batch";
    }
    return problem_misfit(gemm);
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
        if (const char* misfit = solution_misfit(solution, gemm)) {
            return {misfit};
        }
        if (!repacks(solution, gemm)) {
            return product_.fit(solution, choice, gemm, workspace_bytes);
        }
        const auto plan = plan_repack(solution.config, gemm, workspace_bytes);
        if (!plan) {
            return {"an input must be realigned or transposed, and the workspace is too small"};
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
        if (!math || problem_misfit(gemm) != nullptr) {
            return;
        }
        const Config any{*math, 0, 0, 1, 1, *math == Math::f32};
        const bool rewrites =
            *math == Math::f32 ? !is_mappable(gemm.a) || !is_mappable(gemm.b) : rewrites_inputs(any, gemm);
        const auto plan = rewrites ? plan_repack(any, gemm, workspace_bytes) : std::nullopt;
        const Sieves& sieves = sieves_[static_cast<std::size_t>(*math)];
        if (plan) {
            const std::size_t rest = plan->panels_m * plan->panels_n > 1 ? 0 : workspace_bytes - plan->bytes;
            sieves.without_converting.propose(plan->panel, rest, hardware_, picks, shortlist);
        }
        const HopperSieve& sieve = rewrites || *math == Math::f32 ? sieves.converting : sieves.without_converting;
        sieve.propose(gemm, workspace_bytes, hardware_, plan ? picks - 1 : picks, shortlist);
    }

    void launch(Choice choice, const Gemm& gemm, Workspace workspace, Stream stream) const override {
        const HopperSolution& solution = solutions_[choice.id];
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
            if (proposed) {
                add_to_sieves(config, launch);
            }
            solutions_.push_back({config, launch, kernel});
            infos_.push_back({solution_name(name, launch), name, config.tile_m * launch.cluster_m,
                              config.tile_n * launch.cluster_n, config.tile_k(), deepest_pipeline(config, launch),
                              launch.spreads ? 0 : launch.cluster_k});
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
        const int stage_bytes = (config.tile_m + config.tile_n) * hopper::line_bytes;
        return std::min(hardware_.shared_bytes_per_block / launch.resident / stage_bytes, hopper::most_stages);
    }

    const Hardware& hardware_;
    HopperProduct product_;
    Repack repack_;
    std::vector<HopperSolution> solutions_;
    std::vector<SolutionInfo> infos_;
    std::array<Sieves, static_cast<std::size_t>(Math::f32) + 1> sieves_;
};

} // namespace

bool is_hopper_territory(const Gemm& gemm) {
    const int size = size_of(gemm.a.type);
    return (size == 2 || (size == 1 && gemm.a.k_major && gemm.b.k_major)) && is_mappable(gemm.a) &&
           is_mappable(gemm.b) && gemm.batch == 1 && gemm.bias_use != Bias::gradient_d;
}

std::unique_ptr<Solver> make_hopper_family(const Driver& driver) { return std::make_unique<HopperFamily>(driver); }

} // namespace tesselt::gpu
