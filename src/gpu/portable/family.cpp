#include "gpu/families.hpp"
#include "gpu/portable/config.hpp"
#include "gpu/portable/method.hpp"
#include "kernels/portable/arguments.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

namespace tesselt::gpu {
namespace {

using namespace portable;

class PortableFamily final : public Solver {
public:
    explicit PortableFamily(const Driver& driver)
        : target_(target_of(driver.hardware().arch)), reduce_(driver), sum_rows_(driver) {
        for (const TileConfig& config : tile_configs(target_)) {
            const u32 kind = kind_of(config.math, config.converts());
            add(driver, with_strips(make_tile_method(driver, reduce_, config, false), sum_rows_, config.n), kind);
            if (config.scope != Scope::groups) {
                add(driver, make_tile_method(driver, reduce_, config, true), kind);
            }
        }
        for (const TinyConfig& config : tiny_configs(target_)) {
            for (const u32 side : {1, 2, 3, 4, 16, 32}) {
                if (!is_wave_square(side) || !config.math.fma) {
                    add(driver, make_tiny_method(driver, config, side), kind_of(config.math, false));
                }
            }
        }
    }

    [[nodiscard]] std::span<const SolutionInfo> solutions() const override { return solutions_; }

    [[nodiscard]] Fit fit(Choice choice, const Gemm& gemm, std::size_t workspace_bytes) const override {
        if ((kinds_[choice.id] & kinds_for(target_, gemm)) == 0) {
            return {"it is for other input types or another precision"};
        }
        return methods_[choice.id]->fit(choice, gemm, workspace_bytes);
    }

    /// The runners-up are there in case the best is quarantined.
    void propose(const Gemm& gemm, std::size_t workspace_bytes, Shortlist& shortlist) const override {
        using Ranked = std::pair<double, std::uint32_t>;
        constexpr Ranked nothing{std::numeric_limits<double>::infinity(), 0};
        std::array best{nothing, nothing, nothing};
        const u32 kinds = kinds_for(target_, gemm);
        for (std::uint32_t id = 0; id < kinds_.size(); ++id) {
            if ((kinds_[id] & kinds) == 0 || !methods_[id]->may_win(gemm)) {
                continue;
            }
            const Fit fit = methods_[id]->fit({id}, gemm, workspace_bytes);
            Ranked entry = fit ? Ranked{fit.us, id} : nothing;
            for (Ranked& place : best) {
                if (entry < place) {
                    std::swap(entry, place);
                }
            }
        }
        for (const Ranked& entry : best) {
            if (entry != nothing) {
                shortlist.add(entry.second);
            }
        }
    }

    void launch(Choice choice, const Gemm& gemm, Workspace workspace, Stream stream) const override {
        methods_[choice.id]->launch(choice, gemm, workspace, stream);
    }

private:
    void add(const Driver& driver, std::unique_ptr<Method> method, u32 kind) {
        SolutionInfo info = method->info();
        if (driver.has_kernel(info.kernel)) {
            solutions_.push_back(std::move(info));
            methods_.push_back(std::move(method));
            kinds_.push_back(kind);
        }
    }

    Target target_;
    ReduceSplits reduce_;
    SumRows sum_rows_;
    std::vector<SolutionInfo> solutions_;
    std::vector<std::unique_ptr<Method>> methods_;
    std::vector<u32> kinds_;
};

} // namespace

std::unique_ptr<Solver> make_portable_family(const Driver& driver) { return std::make_unique<PortableFamily>(driver); }

} // namespace tesselt::gpu
