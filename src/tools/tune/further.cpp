#include "tools/tune/further.hpp"

#include "builder/embedded.hpp"
#include "core/fail.hpp"
#include "gpu/backend.hpp"
#include "gpu/further_kernels.hpp"
#include "tools/logic/check.hpp"
#include "tools/logic/explain.hpp"
#include "tools/logic/store.hpp"
#include "tools/progress.hpp"
#include "tools/verify/verify.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

namespace tesselt::tools {
namespace {

constexpr std::size_t most_for_a_case = 3;

/// A back end as it would be with every further kernel.
class WholeRange {
public:
    explicit WholeRange(const Backend& backend) {
        const std::vector<std::string> names = compilable_kernels();
        further_.insert(names.begin(), names.end());
        whole_ = gpu::describe_backend(gpu::driver_of(backend)->hardware(), names);
    }

    [[nodiscard]] const Backend& backend() const { return *whole_; }
    [[nodiscard]] const std::string& kernel(std::uint32_t id) const { return whole_->solutions()[id].kernel; }
    [[nodiscard]] bool is_further(std::uint32_t id) const { return further_.contains(kernel(id)); }

private:
    KernelNames further_;
    std::unique_ptr<Backend> whole_;
};

KernelNames promising_for(const WholeRange& range, const Case& source) {
    const Backend& backend = range.backend();
    const Gemm gemm = selected_form(backend, source);
    double to_beat = std::numeric_limits<double>::infinity();
    std::multimap<double, std::uint32_t> further;
    for (std::uint32_t id = 0; id < backend.solutions().size(); ++id) {
        if (const Fit fit = backend.fit({id}, gemm, source.workspace_bytes); fit && range.is_further(id)) {
            further.emplace(fit.us, id);
        } else if (fit) {
            to_beat = std::min(to_beat, fit.us);
        }
    }
    KernelNames names;
    for (const auto& [us, id] : further) {
        if (us < to_beat && names.size() < most_for_a_case) {
            names.insert(range.kernel(id));
        }
    }
    return names;
}

} // namespace

KernelNames promising_kernels(const Backend& backend, std::span<const Case* const> cases) {
    const WholeRange range(backend);
    KernelNames names;
    for (const Case* source : cases) {
        names.merge(promising_for(range, *source));
    }
    return names;
}

KernelNames kernels_named_in(const Backend& backend, const std::vector<Entry>& entries) {
    const WholeRange range(backend);
    KernelNames names;
    for (const Entry& entry : entries) {
        for (const SolutionTime& timing : entry.timings) {
            if (const auto id = range.backend().find(timing.solution); id && range.is_further(*id)) {
                names.insert(range.kernel(*id));
            }
        }
    }
    return names;
}

std::vector<gpu::PackedKernel> compile_kernels(const KernelNames& names, int cuda_version, const Say& say) {
    const auto compiler = builder::find_nvrtc(cuda_version / 1000);
    std::vector<builder::Job> jobs;
    for (gpu::KernelSource& source : gpu::further_hopper_kernels()) {
        if (names.contains(source.name)) {
            jobs.push_back({compiler.get(), "sm_90a", std::move(source)});
        }
    }
    say(fmt::format("Compiling {} kernels", jobs.size()));
    Progress progress(jobs.size());
    builder::Built built = builder::build_from_embedded_sources(
        jobs, [&](std::size_t done, std::size_t /*total*/) { progress.show(done, "compiling"); });
    progress.clear();
    for (const std::string& fault : built.faults) {
        say("left out: " + fault);
    }
    return std::move(built.kernels);
}

KernelNames wrong_kernels(const Backend& backend, const KernelNames& names, const Say& say) {
    std::vector<std::uint32_t> ids;
    for (std::uint32_t id = 0; id < backend.solutions().size(); ++id) {
        if (names.contains(backend.solutions()[id].kernel)) {
            ids.push_back(id);
        }
    }
    say(fmt::format("Verifying their {} solutions", ids.size()));
    Testbed testbed(backend);
    const TrialPlan plan = plan_trials(backend, ids, Depth::edges);
    const auto records = run_trials(testbed, plan.trials, {.print = say});
    KernelNames wrong = names;
    std::erase_if(wrong,
                  [&](const std::string& name) { return records.contains(name) && records.at(name).failures == 0; });
    return wrong;
}

TunedGpu::TunedGpu(const gpu::Vendor& vendor, int ordinal, gpu::Pack pack, std::string tuning_file)
    : vendor_(vendor), ordinal_(ordinal), library_(std::move(pack)), tuning_file_(std::move(tuning_file)) {
    try {
        further_ = gpu::read_further_kernels(tuning_file_);
    } catch (const Error& error) {
        complaint_ = error.what();
    }
    open(further_);
}

void TunedGpu::open(std::vector<gpu::PackedKernel> further) {
    backend_.reset();
    pack_ = library_.with(std::move(further));
    backend_ = gpu::make_backend({vendor_.kind(), ordinal_, vendor_.name(ordinal_)}, vendor_.open(ordinal_, pack_));
}

KernelNames TunedGpu::add(KernelNames names, const Say& say, const Verify& verify) {
    std::erase_if(names, [&](const std::string& name) { return gpu::driver_of(*backend_)->has_kernel(name); });
    std::vector<gpu::PackedKernel> fresh;
    KernelNames wrong;
    if (!names.empty()) {
        add_entries(tuning_file_, {}); // A path that cannot be written should fail before the work.
        fresh = compile_kernels(names, library_.cuda_version(), say);
        names.clear();
        std::ranges::for_each(fresh, [&](const gpu::PackedKernel& kernel) { names.insert(kernel.name); });
        open(fresh);
        wrong = verify(*backend_, names, say);
        std::erase_if(fresh, [&](const gpu::PackedKernel& kernel) { return wrong.contains(kernel.name); });
    }
    if (!names.empty() || !complaint_.empty()) {
        add_further_kernels(tuning_file_, fresh);
        complaint_.clear();
    }
    further_.insert(further_.end(), fresh.begin(), fresh.end());
    open(further_);
    return wrong;
}

} // namespace tesselt::tools
