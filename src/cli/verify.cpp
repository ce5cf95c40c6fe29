#include "tools/verify/verify.hpp"
#include "cli/support/command.hpp"
#include "cli/support/problem_flags.hpp"
#include "core/fail.hpp"
#include "select/selector.hpp"
#include "select/tables/quarantine.hpp"
#include "tools/progress.hpp"
#include "tools/random_case.hpp"

#include <chrono>

namespace tesselt::cli {
namespace {

using tools::print_line;

class Verify : public Command {
public:
    void declare(Flags& flags) override {
        device_.declare(flags);
        flags.add("--filter", filter_, "Only the solutions whose names match this regular expression");
        flags.add("--quick", quick_, "A few small cases for each kernel, in allocations of exact size, for sanitizers");
        flags.add("--no-large", no_large_, "Leave out the three large problems");
        flags.add("--random", random_count_, "Check this many random problems with the default choice instead", 1);
        flags.add("--seed", seed_, "Of the first random problem");
        flags.add("--random-size", limits_.size, "The most that a random problem's m and n can be", 1);
        flags.add("--random-special", limits_.special,
                  "The percentage of random problems with groups, gates, quantised inputs or batch invariance");
        flags.add("--repeats", repeats_, "Runs of each check, which must give the same bits (2, or 1 with --quick)", 1);
        flags.add("-j,--jobs", options_.jobs, "Cases to check at once, each on a thread and a stream of its own", 1);
        flags.add("--lines", options_.lines_for_a_kernel, "The most failures to print for one kernel");
    }

    int run() override {
        if (random_count_ > 0 && !filter_.empty()) {
            fail(Status::invalid_value, "--random lets Tesselt choose the solutions, so it takes no --filter");
        }
        const auto start = std::chrono::steady_clock::now();
        tools::Testbed testbed(device_.device(), quick_ ? tools::Allocation::exact : tools::Allocation::guarded);
        const Backend& backend = testbed.backend();
        const tools::TrialPlan plan = random_count_ > 0 ? random_plan() : solution_plan(backend);
        for (const std::uint32_t id : plan.unmet) {
            print_line(fmt::format("UNCHECKED: {} fits none of the cases", backend.solutions()[id].name));
        }
        options_.repeats = repeats_ > 0 ? repeats_ : quick_ ? 1 : 2;
        options_.print = print_line;
        std::size_t checks = 0;
        std::size_t failures = 0;
        const auto records = tools::run_trials(testbed, plan.trials, options_);
        for (const auto& [kernel, record] : records) {
            checks += record.checks;
            failures += record.failures;
            if (record.failures > 0) {
                print_line("to withdraw: " +
                           quarantine_line(backend, record.failed_solution,
                                           fmt::format("fails {} of {} checks", record.failures, record.checks)));
            }
        }
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        const bool passed = failures == 0 && plan.unmet.empty();
        print_line(fmt::format("{}: {} of {} checks failed, on {} cases and {} kernels of {}, in {:.1f} s",
                               passed ? "PASSED" : "FAILED", failures, checks, plan.trials.size(), records.size(),
                               backend.info().name, taken.count()));
        return passed ? 0 : 1;
    }

private:
    [[nodiscard]] tools::TrialPlan random_plan() const {
        tools::TrialPlan plan;
        for (int index = 0; index < random_count_; ++index) {
            plan.trials.push_back({tools::random_case(seed_ + index, limits_), {}});
        }
        return plan;
    }

    [[nodiscard]] tools::TrialPlan solution_plan(const Backend& backend) const {
        std::vector<std::uint32_t> ids;
        for (std::uint32_t id = 0; id < backend.solutions().size(); ++id) {
            const std::string& name = backend.solutions()[id].name;
            if (!tools::matches(filter_, name)) {
                continue;
            }
            if (const std::string* reason = selector_of(backend).withdrawn(id)) {
                print_line(fmt::format("skipping {}, which is in quarantine: {}", name, *reason));
            } else {
                ids.push_back(id);
            }
        }
        if (ids.empty()) {
            fail(Status::invalid_value, "no solution of {} matches '{}'", backend.info().name, filter_);
        }
        print_line(fmt::format("Verifying {} solutions", ids.size()));
        return tools::plan_trials(backend, ids,
                                  quick_      ? tools::Depth::quick
                                  : no_large_ ? tools::Depth::edges
                                              : tools::Depth::full);
    }

    DeviceFlag device_;
    tools::VerifyOptions options_;
    tools::RandomLimits limits_{.special = 40};
    std::string filter_;
    bool quick_ = false;
    bool no_large_ = false;
    int random_count_ = 0;
    int repeats_ = 0;
    std::uint64_t seed_ = 0;
};

const Registration<Verify> registration("verify", "Check every solution of a device against the FP64 reference");

} // namespace
} // namespace tesselt::cli
