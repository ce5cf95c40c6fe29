#include "tools/tune/tuner.hpp"

#include "core/fail.hpp"
#include "tools/logic/explain.hpp"
#include "tools/logic/store.hpp"
#include "tools/progress.hpp"
#include "tools/row.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

namespace tesselt::tools {
namespace {

/// Less than this leaves a contest too few finalists to be worth having: then the run stops early instead.
constexpr double least_contest_seconds = 0.02;

double seconds_now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class Tuner {
public:
    Tuner(Contest& contest, const TuneOptions& options, const Say& say)
        : contest_(contest), backend_(contest.selector().backend()), options_(options), say_(say) {}

    TuneSummary run(const std::vector<Case>& cases) {
        const auto [wanted, known] = still_to_do(contest_.selector(), cases, options_);
        summary_.known = known;
        save(); // A path that cannot be written should fail before the work, not after it.
        Progress progress(wanted.size());
        const Say say = [&](std::string_view line) {
            progress.clear();
            say_(line);
        };
        const double deadline = seconds_now() + options_.budget_seconds;
        try {
            for (summary_.left = wanted.size(); summary_.left > 0; --summary_.left) {
                const Case& source = *wanted[wanted.size() - summary_.left];
                Rules rules = options_.rules;
                if (options_.budget_seconds > 0) {
                    const double remaining = deadline - seconds_now();
                    if (remaining <= 0) {
                        break;
                    }
                    rules.seconds = std::min(
                        rules.seconds, std::max(remaining / static_cast<double>(summary_.left), least_contest_seconds));
                }
                progress.show(wanted.size() - summary_.left, summary_of(source));
                measure(source, rules, say);
                if (seconds_now() > next_save_) {
                    save();
                }
            }
        } catch (...) {
            save();
            throw;
        }
        save();
        summary_.mean_speedup =
            std::exp(log_speedups_ / static_cast<double>(std::max<std::size_t>(summary_.measured, 1)));
        return summary_;
    }

private:
    /// A problem that is too large for the device's memory should not end the run, or every resumption of it.
    void measure(const Case& source, const Rules& rules, const Say& say) {
        Outcome outcome;
        std::string failure = "no solution was right";
        try {
            outcome = contest_.run(source, rules);
        } catch (const Error& error) {
            if (!contest_.device_works()) {
                throw;
            }
            failure = error.what();
        }
        report_rejections(backend_, source, outcome, summary_.wrong_kernels, say);
        Entry entry = blank_entry(backend_, source, options_.table);
        entry.timings = outcome.timings;
        failure = entry.timings.empty() ? failure : fault_in(entry, backend_);
        if (!failure.empty()) {
            say(fmt::format("{}: not recorded: {}", summary_of(source), failure));
            ++summary_.failed;
            return;
        }
        const SolutionTime& winner = entry.timings.front();
        const bool improved = winner.solution != outcome.default_choice.solution;
        const double speedup = outcome.default_choice.us > 0 ? outcome.default_choice.us / winner.us : 1;
        if (options_.table == Table::equality) {
            say(fmt::format("{:<44} {:10.2f} us  {}  {}", summary_of(source), winner.us,
                            improved ? fmt::format("{:6.2f}x", speedup) : "default", winner.solution));
        }
        ++summary_.measured;
        summary_.improved += improved ? 1 : 0;
        log_speedups_ += std::log(speedup);
        unsaved_.push_back(std::move(entry));
    }

    /// Saving rewrites the file, so a large one is saved less often.
    void save() {
        const double start = seconds_now();
        add_entries(options_.output, std::exchange(unsaved_, {}));
        next_save_ = seconds_now() + std::max(1.0, 50 * (seconds_now() - start));
    }

    Contest& contest_;
    const Backend& backend_;
    const TuneOptions& options_;
    const Say& say_;
    TuneSummary summary_;
    std::vector<Entry> unsaved_;
    double log_speedups_ = 0;
    double next_save_ = 0;
};

} // namespace

Entry blank_entry(const Backend& backend, const Case& source, Table table) {
    const Gemm gemm = selected_form(backend, source);
    return {backend.info().arch,
            {table, kind_of(gemm), gemm.unit_limit, source.workspace_bytes, tesselt::size_of(gemm)},
            {}};
}

Agenda still_to_do(const Selector& selector, const std::vector<Case>& cases, const TuneOptions& options) {
    const Backend& backend = selector.backend();
    std::set<EntryKey> done;
    for (const Entry& entry : existing_entries(options.output)) {
        if (!options.force && fault_in(entry, backend).empty() &&
            selector.withdrawn(*backend.find(entry.timings.front().solution)) == nullptr) {
            done.insert(entry.key);
        }
    }
    std::set<EntryKey> distinct;
    Agenda agenda;
    for (const Case& source : cases) {
        const EntryKey key = blank_entry(backend, source, options.table).key;
        const bool has_work = std::ranges::min(key.size) > 0 && source.alpha != 0.0;
        if (!has_work || !distinct.insert(key).second || (distinct.size() - 1) % options.shards != options.shard) {
            continue;
        }
        if (done.contains(key)) {
            ++agenda.known;
        } else {
            agenda.wanted.push_back(&source);
        }
    }
    return agenda;
}

void report_rejections(const Backend& backend, const Case& source, const Outcome& outcome, std::set<std::string>& said,
                       const Say& say) {
    for (const auto& [id, fault] : outcome.rejections) {
        if (said.insert(backend.solutions()[id].kernel).second) {
            say(fmt::format("WRONG {}: {}\n  on: {}\n  to withdraw it: {}", backend.solutions()[id].name, fault,
                            flags_of(source), quarantine_line(backend, id, "wrong on " + summary_of(source))));
        }
    }
}

TuneSummary tune(Contest& contest, const std::vector<Case>& cases, const TuneOptions& options, const Say& say) {
    return Tuner(contest, options, say).run(cases);
}

} // namespace tesselt::tools
