// A run of contests, and the file that records it.
#pragma once

#include "tools/tune/contest.hpp"

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tesselt::tools {

using Say = std::function<void(std::string_view line)>;

struct TuneOptions {
    std::string output{};
    Table table = Table::equality;
    Rules rules{};
    double budget_seconds = 0; ///< For the whole run; 0 for no limit. Contests shrink to share it.
    std::size_t shard = 0;
    std::size_t shards = 1;
    bool force = false; ///< Measure again what the file already has.
};

struct TuneSummary {
    std::size_t measured = 0;
    std::size_t known = 0;    ///< Already in the file.
    std::size_t left = 0;     ///< Not reached within the budget.
    std::size_t failed = 0;   ///< Problems with no entry, as none was right or they could not be run.
    std::size_t improved = 0; ///< Problems on which the default lost.
    double mean_speedup = 1;  ///< Geometric, over the default.
    std::set<std::string> wrong_kernels{};
};

/// The entry, without timings, that would record this case.
Entry blank_entry(const Backend& backend, const Case& source, Table table);

struct Agenda {
    std::vector<const Case*> wanted{};
    std::size_t known = 0; ///< Already in the file.
};

/// This shard's distinct cases. An entry whose solution has gone or is in quarantine does not count as done.
Agenda still_to_do(const Selector& selector, const std::vector<Case>& cases, const TuneOptions& options);

/// Says each rejected kernel once, with the line that would withdraw it.
void report_rejections(const Backend& backend, const Case& source, const Outcome& outcome, std::set<std::string>& said,
                       const Say& say);

/// Cases that share an entry are measured once. The file is saved about every second, and a later run goes on from it.
TuneSummary tune(Contest& contest, const std::vector<Case>& cases, const TuneOptions& options, const Say& say);

} // namespace tesselt::tools
