#include "cpu/backend.hpp"

#include "cpu/groups.hpp"
#include "cpu/instruction_sets.hpp"
#include "cpu/model.hpp"
#include "cpu/run.hpp"
#include "cpu/small.hpp"
#include "cpu/threads.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace tesselt::cpu {
namespace {

constexpr std::array configs{
    Config{Family::packed, 512},       Config{Family::packed, 1024},       Config{Family::unpacked, 64},
    Config{Family::unpacked, 512},     Config{Family::streamed, 1024},     Config{Family::streamed, 4096},
    Config{Family::unpacked, 512, 16}, Config{Family::streamed, 1024, 16},
};

SolutionInfo describe(const Config& config, const Arithmetic& f32) {
    constexpr std::array families{"packed", "unpacked", "streamed"};
    const std::string family = families.at(static_cast<std::size_t>(config.family));
    const std::string plain = family + "_k" + std::to_string(config.depth);
    const bool streamed = config.family == Family::streamed;
    return {.name = config.parts > 0 ? "splitk_" + plain + "_x" + std::to_string(config.parts) : plain,
            .kernel = streamed ? "dot" : "tile",
            .tile_m = streamed ? f32.dot_lines : static_cast<int>(f32.panel_rows()),
            .tile_n = streamed ? f32.dot[f32.dot_shapes - 1].tokens : tile_cols,
            .tile_k = config.depth,
            .k_parts = config.parts};
}

i64 parts_for(Choice choice, const Gemm& gemm) {
    const int asked = choice.split_k > 0 ? choice.split_k : configs[choice.id].parts;
    return asked > 0 ? asked : natural_parts(gemm);
}

/// Register tiles suit larger and squarer problems better, the more so where they need not transpose the weights.
bool has_few_tokens(const Gemm& gemm) {
    const i64 tokens = lesser(gemm.m, gemm.n);
    const bool k_major = (gemm.m >= gemm.n ? gemm.a : gemm.b).k_major;
    return tokens <= 32 || (tokens <= 256 && (k_major || greater(gemm.m, gemm.n) >= 2 * tokens));
}

/// Why a solution cannot run a problem that is not grouped, or null.
const char* misfit_of(const Config& config, i64 parts, const Gemm& gemm) {
    // Register tiles sum each element along k in order, wherever it lies, so only the stretches need to agree.
    if (gemm.invariant && (config.family == Family::streamed || config.depth != 512 || parts > 1)) {
        return "it sums in another order than batch invariance asks for";
    }
    if (config.family == Family::streamed && !has_few_tokens(gemm)) {
        return "neither operand is small enough to be the tokens";
    }
    if (parts > 1 && parts > most_parts(gemm)) {
        return gemm.gated ? "a gate cannot have K in parts" : "D is too large to keep for each part of K";
    }
    return nullptr;
}

class CpuBackend final : public Backend {
public:
    CpuBackend(const InstructionSet& set, int threads)
        : set_(set), info_{DeviceKind::cpu, 0, processor_name() + ", " + set.name, set.arch, threads, false} {
        for (const Config& config : configs) {
            solutions_.push_back(describe(config, *set.f32));
        }
        index_solutions();
    }

    [[nodiscard]] const DeviceInfo& info() const override { return info_; }
    [[nodiscard]] std::span<const SolutionInfo> solutions() const override { return solutions_; }

    [[nodiscard]] Fit fit(Choice choice, const Gemm& gemm, std::size_t /*workspace_bytes*/) const override {
        return gemm.grouping == Grouping::none ? fit_one(choice, gemm) : fit_one(choice, typical_group(gemm));
    }

    void propose(const Gemm& /*gemm*/, std::size_t /*workspace_bytes*/, Shortlist& shortlist) const override {
        for (std::uint32_t id = 0; id < configs.size(); ++id) {
            if (configs[id].parts == 0) {
                shortlist.add(id);
            }
        }
    }

    void launch(Choice choice, const Gemm& gemm, Workspace /*workspace*/, Stream /*stream*/) const override {
        if (gemm.grouping == Grouping::none) {
            return launch_one(choice, gemm);
        }
        for_each_group(gemm, [&](const Gemm& group) { launch_one(choice_for(group, choice), group); });
    }

    [[nodiscard]] std::unique_ptr<const Shortcut> shortcut(Choice choice, const Gemm& gemm) const override {
        return choice.split_k > 1 ? nullptr : small_shortcut(set_, configs[choice.id], gemm);
    }

    void zero(void* data, std::size_t bytes, Stream /*stream*/) const override { std::memset(data, 0, bytes); }

private:
    [[nodiscard]] Fit fit_one(Choice choice, const Gemm& gemm) const {
        const Config& config = configs[choice.id];
        const i64 parts = parts_for(choice, gemm);
        const char* misfit = misfit_of(config, parts, gemm);
        return {misfit, misfit != nullptr ? 0 : estimate_us(set_, config, parts, gemm)};
    }

    /// A solution was chosen for the typical group. One that is far from that takes whichever suits it clearly better.
    [[nodiscard]] Choice choice_for(const Gemm& group, Choice planned) const {
        const Fit as_planned = fit_one(planned, group);
        Choice best = planned;
        double least_us = as_planned ? 0.8 * as_planned.us : INFINITY;
        for (std::uint32_t id = 0; id < configs.size() && configs[id].parts == 0; ++id) {
            if (const Fit other = fit_one({id}, group); other && other.us < least_us) {
                best = {id};
                least_us = other.us;
            }
        }
        return best;
    }

    void launch_one(Choice choice, const Gemm& gemm) const {
        const Config& config = configs[choice.id];
        if (choice.split_k > 1 || !multiply_if_small(set_, config, gemm)) {
            run(set_, config, parts_for(choice, gemm), gemm);
        }
    }

    const InstructionSet& set_;
    DeviceInfo info_;
    std::vector<SolutionInfo> solutions_;
};

} // namespace

std::unique_ptr<Backend> make_backend(const InstructionSet& set, int threads) {
    return std::make_unique<CpuBackend>(set, threads);
}

const Backend& backend() {
    // Never destroyed: other threads may still multiply during exit.
    static const Backend* const instance = [] {
        const char* cap = std::getenv("TESSELT_CPU_ISA");
        return make_backend(best_instruction_set(cap != nullptr ? cap : ""), available_threads()).release();
    }();
    return *instance;
}

} // namespace tesselt::cpu
