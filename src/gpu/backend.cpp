#include "gpu/backend.hpp"

#include "gpu/families.hpp"
#include "gpu/passes/passes.hpp"
#include "gpu/runtime.hpp"

#include <limits>
#include <utility>
#include <vector>

namespace tesselt::gpu {
namespace {

class GpuBackend final : public Backend {
public:
    GpuBackend(DeviceInfo info, std::unique_ptr<Driver> driver)
        : info_(std::move(info)), driver_(std::move(driver)), zero_(*driver_), zero_rest_(*driver_),
          sum_rows_(*driver_) {
        const Hardware& hardware = driver_->hardware();
        info_.arch = hardware.arch;
        info_.units = hardware.units;
        info_.has_tf32 = info_.kind == DeviceKind::cuda;
        if (hardware.arch == "sm_90") {
            add(make_hopper_family(*driver_));
            hopper_ = families_.back().solver.get();
        }
        add(make_portable_family(*driver_));
        index_solutions();
    }

    [[nodiscard]] const Driver& driver() const { return *driver_; }
    [[nodiscard]] const DeviceInfo& info() const override { return info_; }
    [[nodiscard]] std::span<const SolutionInfo> solutions() const override { return solutions_; }

    [[nodiscard]] Fit fit(Choice choice, const Gemm& gemm, std::size_t workspace_bytes) const override {
        const Route route = routes_[choice.id];
        choice.id = route.id;
        if (gemm.invariant && hopper_ != nullptr && route.family != hopper_ && hopper_takes(gemm)) {
            return {"batch invariance keeps to one family, and the Hopper one takes this problem"};
        }
        Fit fit = route.family->fit(choice, gemm, workspace_bytes);
        if (sums_an_input(gemm)) {
            fit.us += sum_rows_.us(gemm);
        }
        fit.us += gemm.zero_rest ? ZeroRest::us : 0;
        return fit;
    }

    void propose(const Gemm& gemm, std::size_t workspace_bytes, Shortlist& shortlist) const override {
        for (const Family& family : families_) {
            Shortlist own;
            family.solver->propose(gemm, workspace_bytes, own);
            for (const std::uint32_t id : own.ids()) {
                if (family.positions[id] != not_built) {
                    shortlist.add(family.positions[id]);
                }
            }
            if (!shortlist.ids().empty() && is_hopper_territory(gemm)) {
                return;
            }
        }
    }

    void launch(Choice choice, const Gemm& gemm, Workspace workspace, Stream stream) const override {
        const Route route = routes_[choice.id];
        choice.id = route.id;
        if (gemm.amax != nullptr) {
            zero(gemm.amax, static_cast<std::size_t>(size_of(gemm.epilogue_type)), stream);
        }
        if (gemm.zero_rest) {
            zero_rest_.launch(gemm, stream);
        }
        route.family->launch(choice, gemm, workspace, stream);
        if (sums_an_input(gemm)) {
            sum_rows_.launch(gemm, stream);
        }
    }

    void zero(void* data, std::size_t bytes, Stream stream) const override { zero_.launch(data, bytes, stream); }

private:
    static constexpr std::uint32_t not_built = std::numeric_limits<std::uint32_t>::max();

    struct Family {
        std::unique_ptr<Solver> solver;
        std::vector<std::uint32_t> positions; ///< Where each of its solutions is in the back end's list.
    };

    struct Route {
        const Solver* family;
        std::uint32_t id;
    };

    static bool sums_an_input(const Gemm& gemm) {
        return gemm.bias_use == Bias::gradient_a || gemm.bias_use == Bias::gradient_b;
    }

    void add(std::unique_ptr<Solver> solver) {
        const std::span<const SolutionInfo> own = solver->solutions();
        std::vector<std::uint32_t> positions(own.size(), not_built);
        solutions_.reserve(solutions_.size() + own.size());
        for (std::uint32_t id = 0; id < own.size(); ++id) {
            if (driver_->has_kernel(own[id].kernel)) {
                positions[id] = static_cast<std::uint32_t>(solutions_.size());
                solutions_.push_back(own[id]);
                routes_.push_back({solver.get(), id});
            }
        }
        families_.push_back({std::move(solver), std::move(positions)});
    }

    DeviceInfo info_;
    std::unique_ptr<Driver> driver_;
    ZeroBytes zero_;
    ZeroRest zero_rest_;
    SumRows sum_rows_;
    std::vector<Family> families_;
    const Solver* hopper_ = nullptr;
    std::vector<SolutionInfo> solutions_;
    std::vector<Route> routes_;
};

} // namespace

std::unique_ptr<Backend> make_backend(DeviceInfo info, std::unique_ptr<Driver> driver) {
    return std::make_unique<GpuBackend>(std::move(info), std::move(driver));
}

const Driver* driver_of(const Backend& backend) {
    const auto* gpu = dynamic_cast<const GpuBackend*>(&backend);
    return gpu == nullptr ? nullptr : &gpu->driver();
}

const Runtime* runtime_of(const Backend& backend) { return dynamic_cast<const Runtime*>(driver_of(backend)); }

} // namespace tesselt::gpu
