#include "tools/timing/survey.hpp"
#include "cli/support/bench_run.hpp"
#include "cli/support/command.hpp"
#include "cli/support/problem_flags.hpp"
#include "core/fail.hpp"
#include "tools/progress.hpp"
#include "tools/timing/floor.hpp"
#include "tools/timing/results.hpp"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace tesselt::cli {
namespace {

using tools::BenchResult;
using tools::print_line;

/// Turns are short, because a corner worth finding is slow by far more than their noise.
constexpr tools::TimingOptions survey_timing{400, 64, 6, 8000, 2};

struct Surveyed {
    const tools::SurveyProblem* problem;
    BenchResult result;
};

class Survey : public Command {
public:
    void declare(Flags& flags) override {
        device_.declare(flags);
        flags.add("--compare", peer_name_, "Rank by the time over this library's: " + tools::peer_names());
        flags.add("--count", count_, "Problems. The default pairs every type with every feature once", 1);
        flags.add("--seed", seed_, "Of the first problem");
        flags.add("--filter", filter_, "Keep the problems whose feature and summary match this regular expression");
        flags.add("--worst", worst_, "How many problems to list in each ranking");
        flags.add("-v,--verify", options_.verify, "Also check each result");
        flags.add("--list", list_, "Print the problems as a workload file instead");
    }

    int run() override {
        tools::Testbed testbed(device_.device());
        const std::vector<tools::SurveyProblem> problems = drawn(testbed.runtime() != nullptr ? 2e11 : 2e9);
        if (list_) {
            std::ranges::for_each(problems, [](const auto& problem) { print_line(as_yaml(problem.settings)); });
            return 0;
        }
        if (peer_name_.empty() && tools::floor_us(testbed, problems.front().entry.source) == 0) {
            fail(Status::invalid_value, "{} has no known floor, so a survey needs --compare",
                 testbed.backend().info().name);
        }
        const auto peer = peer_name_.empty() ? nullptr : tools::make_peer(peer_name_, testbed);
        options_.peer = peer.get();
        options_.timing = survey_timing;
        const int status = measure(testbed, problems);
        const tools::ResultTable table(testbed.backend(), options_);
        print_ranking(table, "Slowest beside the peer", [](const BenchResult& one) { return one.peer_us; });
        print_ranking(table, "Furthest from the floor, of those with no peer",
                      [](const BenchResult& one) { return one.peer_us > 0 ? 0 : one.floor_us; });
        print_means(table, [](const Surveyed& one) { return one.result.source.name; });
        print_means(table, [](const Surveyed& one) { return std::string(one.problem->types); });
        print_means(table, [](const Surveyed& one) { return tools::summary_of(one.result.source).substr(0, 2); });
        return status;
    }

private:
    [[nodiscard]] std::vector<tools::SurveyProblem> drawn(double most_operations) const {
        std::vector<tools::SurveyProblem> problems;
        for (int index = 0; index < count_; ++index) {
            tools::SurveyProblem problem = tools::survey_problem(seed_ + index, most_operations);
            const tools::Case& source = problem.entry.source;
            if (tools::matches(filter_, source.name + ' ' + tools::summary_of(source))) {
                problems.push_back(std::move(problem));
            }
        }
        if (problems.empty()) {
            fail(Status::invalid_value, "no problem matches --filter '{}'", filter_);
        }
        return problems;
    }

    int measure(tools::Testbed& testbed, std::span<const tools::SurveyProblem> problems) {
        std::vector<tools::WorkloadEntry> entries(problems.size());
        std::ranges::transform(problems, entries.begin(), &tools::SurveyProblem::entry);
        const auto keep = [&](const BenchResult& result, const tools::Row& row) {
            const auto entry = std::ranges::find(entries, &row, [](const auto& one) { return &one.row; });
            surveyed_.push_back({&problems[entry - entries.begin()], result});
        };
        return run_benchmarks(testbed, entries, [&](const tools::Row&) { return options_; }, keep);
    }

    /// By the time over a yardstick's, leaving out the problems for which that is 0.
    void print_ranking(const tools::ResultTable& table, std::string_view title,
                       double (*yardstick_us)(const BenchResult&)) const {
        std::vector<std::pair<double, const Surveyed*>> ranked;
        for (const Surveyed& one : surveyed_) {
            if (yardstick_us(one.result) > 0) {
                ranked.emplace_back(yardstick_us(one.result) / one.result.fastest().timing.us, &one);
            }
        }
        if (ranked.empty()) {
            return;
        }
        std::ranges::sort(ranked);
        const auto slow = std::ranges::count_if(ranked, [](const auto& one) { return one.first < 0.9; });
        print_line(fmt::format("{} ({} of {} are under 0.9):\n{}", title, slow, ranked.size(), table.heading()));
        for (const auto& [share, one] : std::span(ranked).first(std::min(worst_, ranked.size()))) {
            print_line(fmt::format("{}\n    {}", table.line(one->result, one->result.fastest()),
                                   as_flags(one->problem->settings)));
        }
        print_line("");
    }

    void print_means(const tools::ResultTable& table, std::string (*family_of)(const Surveyed&)) const {
        std::vector<BenchResult> results;
        for (const Surveyed& one : surveyed_) {
            results.emplace_back(one.result).source.name = family_of(one);
        }
        std::ranges::for_each(table.families(results), print_line);
        print_line("");
    }

    DeviceFlag device_;
    tools::BenchOptions options_;
    std::string peer_name_;
    std::string filter_;
    int count_ = tools::survey_period();
    std::uint64_t seed_ = 0;
    std::size_t worst_ = 25;
    bool list_ = false;
    std::vector<Surveyed> surveyed_;
};

const Registration<Survey> registration("survey", "Time seeded problems of every kind, and rank the slowest");

} // namespace
} // namespace tesselt::cli
