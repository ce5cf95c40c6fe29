#include "tools/verify/verify.hpp"

#include "tools/checker.hpp"
#include "tools/in_flight.hpp"
#include "tools/progress.hpp"
#include "tools/row.hpp"
#include "tools/solution_run.hpp"

#include <fmt/core.h>

#include <atomic>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

namespace tesselt::tools {
namespace {

/// A launch that is refused leaves the device usable, so it is one more failure.
std::string fault_of(Testbed& testbed, Checker& checker, Choice choice, int repeats) {
    try {
        return checker.check(choice, repeats);
    } catch (const Error& error) {
        testbed.synchronize();
        return error.what();
    }
}

/// Any number of threads take trials from it until none is left.
class TrialQueue {
public:
    TrialQueue(std::span<const Trial> trials, const VerifyOptions& options)
        : trials_(trials), options_(options), progress_(trials.size()) {}

    void work(Testbed& testbed) {
        try {
            for (std::size_t index = next_++; index < trials_.size(); index = next_++) {
                run(testbed, index);
            }
        } catch (const Error& error) {
            next_ = trials_.size();
            if (options_.jobs == 1) {
                throw;
            }
            const std::string doing = in_flight(); // Whoever reports it is another thread.
            note_in_flight("");
            throw Error(error.status(), fmt::format("{}, while one of the jobs ran {}", error.what(), doing));
        }
        note_in_flight("");
    }

    std::map<std::string, KernelRecord> records() && { return std::move(records_); }

private:
    void run(Testbed& testbed, std::size_t index) {
        const Trial& trial = trials_[index];
        note_in_flight("the reference for " + flags_of(trial.source));
        Checker checker(testbed, trial.source);
        for (const Choice choice : trial.choices.empty() ? std::vector{checker.default_choice()} : trial.choices) {
            const std::string flags = replay_flags(testbed.backend(), choice, trial.source);
            note_in_flight(flags);
            const std::string fault = fault_of(testbed, checker, choice, options_.repeats);
            const std::lock_guard lock(mutex_);
            progress_.show(index, summary_of(trial.source));
            KernelRecord& record = records_[testbed.backend().solutions()[choice.id].kernel];
            ++record.checks;
            if (fault.empty()) {
                continue;
            }
            record.failed_solution = choice.id;
            if (++record.failures <= options_.lines_for_a_kernel && options_.print) {
                progress_.clear();
                options_.print(fmt::format("WRONG: {}; replay: {}", fault, flags));
            }
        }
    }

    std::span<const Trial> trials_;
    const VerifyOptions& options_;
    std::atomic<std::size_t> next_ = 0;
    std::mutex mutex_;
    Progress progress_;
    std::map<std::string, KernelRecord> records_;
};

} // namespace

std::map<std::string, KernelRecord> run_trials(Testbed& testbed, std::span<const Trial> trials,
                                               const VerifyOptions& options) {
    TrialQueue queue(trials, options);
    std::vector<std::future<void>> others;
    for (int job = 1; job < options.jobs; ++job) {
        others.push_back(std::async(std::launch::async, [&] {
            Testbed own(testbed.backend(), testbed.allocation());
            queue.work(own);
        }));
    }
    queue.work(testbed);
    for (std::future<void>& other : others) {
        other.get();
    }
    return std::move(queue).records();
}

} // namespace tesselt::tools
