#include "tools/logic/check.hpp"

#include "core/fail.hpp"
#include "cpu/backend.hpp"
#include "gpu/backend.hpp"
#include "gpu/catalogue.hpp"
#include "gpu/further_kernels.hpp"
#include "select/selector.hpp"
#include "select/tables/table_file.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

namespace tesselt::tools {
namespace {

// Cost models are off by tens of percent and timings by a few. The faults sought here are off by many times.
constexpr double implausible = 4;
constexpr double suspicious = 2;

struct Located {
    const std::string* path;
    Entry entry;

    [[nodiscard]] double us() const { return entry.timings.front().us; }
    [[nodiscard]] const std::string& solution() const { return entry.timings.front().solution; }
    [[nodiscard]] std::string place() const { return *path + ':' + std::to_string(entry.line); }
};

/// Checks the entries of one architecture.
class ArchCheck {
public:
    ArchCheck(const Backend& backend, Findings& findings)
        : backend_(backend), model_(backend, {}), findings_(findings) {}

    void add(const Located& row) {
        if (const auto [other, fresh] = rows_.emplace(row.entry.key, &row); !fresh) {
            report(row,
                   fmt::format("duplicate: {} is also at {}", describe(row.entry.key.size), other->second->place()));
        } else if (const std::string fault = fault_in(row.entry, backend_); !fault.empty()) {
            report(row, fault);
        } else {
            check_runners_up(row);
            check_against_model(row);
        }
    }

    void finish(bool complete) {
        check_against_larger_sizes();
        check_against_kind();
        check_grids(complete);
    }

private:
    void report(const Located& row, std::string message, Severity severity = Severity::error) {
        findings_.push_back({*row.path, row.entry.line, severity, std::move(message)});
    }

    void check_runners_up(const Located& row) {
        for (const SolutionTime& other : row.entry.timings) {
            if (!backend_.find(other.solution) && missing_.insert(other.solution).second) {
                report(row, "this build has no solution " + other.solution + ", a runner-up from here on",
                       Severity::warning);
            }
        }
        const SolutionTime& fastest = *std::ranges::min_element(row.entry.timings, {}, &SolutionTime::us);
        if (row.us() > suspicious * fastest.us) {
            report(row, fmt::format("{} took {:g} us, but {} only {:g}", row.solution(), row.us(), fastest.solution,
                                    fastest.us));
        }
    }

    /// A measurement may overrule the model, but not by a wide margin, nor without having timed its favourite.
    void check_against_model(const Located& row) {
        const EntryKey& key = row.entry.key;
        const Gemm gemm = gemm_of(key, backend_);
        const Selection favourite = model_.select(gemm, key.workspace_bytes);
        const std::string& name = backend_.solutions()[favourite.choice.id].name;
        const double ratio =
            backend_.fit({*backend_.find(row.solution())}, gemm, key.workspace_bytes).us / favourite.fit.us;
        const bool compared = std::ranges::count(row.entry.timings, name, &SolutionTime::solution) > 0;
        if (ratio > (compared ? implausible : suspicious)) {
            report(row, fmt::format("by the cost model, {} is {:.1f} times slower than {} at {}", row.solution(), ratio,
                                    name, describe(key.size)));
        }
        slowdowns_[key.kind].emplace_back(row.us() / favourite.fit.us, &row);
    }

    void check_against_larger_sizes() {
        for (std::size_t axis = 0; axis < Size{}.size(); ++axis) {
            std::map<EntryKey, const Located*> smaller; // Keys rise, so this holds the previous entry of each line.
            for (const auto& [key, row] : rows_) {
                EntryKey line = key;
                line.size[axis] = 0;
                const Located* previous = std::exchange(smaller[line], row);
                if (previous != nullptr && previous->us() > suspicious * row->us()) {
                    report(*previous, fmt::format("{} takes {:g} us, but its larger neighbour {} at {} takes {:g}",
                                                  describe(previous->entry.key.size), previous->us(),
                                                  describe(key.size), row->place(), row->us()));
                }
            }
        }
    }

    /// Relative to the rest of its kind, since a model may be off by a constant factor on another device.
    void check_against_kind() {
        for (auto& [kind, slowdowns] : slowdowns_) {
            std::ranges::sort(slowdowns, {}, &Slowdown::first);
            const double usual = slowdowns[(slowdowns.size() - 1) / 2].first;
            for (const auto& [slowdown, row] : slowdowns) {
                if (slowdown > implausible * std::max(usual, 1.0)) {
                    report(*row,
                           fmt::format("{:g} us is {:.1f} times the cost model's best, where {:.1f} is usual for {}",
                                       row->us(), slowdown, usual, describe(kind)));
                }
            }
        }
    }

    void check_grids(bool complete) {
        std::vector<Entry> entries;
        entries.reserve(rows_.size());
        for (const auto& [key, row] : rows_) {
            entries.push_back(row->entry);
        }
        const auto grids = grids_in(backend_, pack(entries), GridSource::shipped);
        for (const auto& grid : grids) {
            if (grid->scattered()) {
                report(*rows_.at(grid->first_key()),
                       fmt::format("this grid's sizes span more than {} crossings", Grid::most_cells));
            }
        }
        std::set<Kind> kinds;
        for (const auto& [key, row] : rows_) {
            const auto serves = [&kind = key.kind](const auto& grid) {
                return grid->stands_in_for(structure_of(kind));
            };
            if (complete && kinds.insert(basic(key.kind)).second && std::ranges::none_of(grids, serves)) {
                report(*row, describe(basic(key.kind)) + " has exact entries but no grid");
            }
        }
    }

    using Slowdown = std::pair<double, const Located*>; ///< Measured time over the model's best.

    const Backend& backend_;
    Selector model_;
    Findings& findings_;
    std::map<EntryKey, const Located*> rows_;
    std::map<Kind, std::vector<Slowdown>> slowdowns_;
    std::set<std::string> missing_;
};

Complain into(Findings& findings, const std::string& path) {
    return [&](int line, const std::string& cause) { findings.push_back({path, line, Severity::error, cause}); };
}

} // namespace

const Backend& backend_for_arch(const std::string& arch) {
    return arch == cpu::backend().info().arch ? cpu::backend() : gpu::described_backend(arch);
}

std::vector<std::string> compilable_kernels() {
    std::vector<std::string> names;
    for (const gpu::KernelSource& source : gpu::further_hopper_kernels()) {
        names.push_back(source.name);
    }
    return names;
}

std::vector<std::string> kernels_beside(const std::vector<std::string>& files, Findings& findings) {
    std::vector<std::string> names;
    for (const std::string& file : files) {
        try {
            for (const gpu::PackedKernel& kernel : gpu::read_further_kernels(file)) {
                names.push_back(kernel.name);
            }
        } catch (const Error& error) {
            findings.push_back(unreadable(file, error));
        }
    }
    return names;
}

BackendFor backends_with(std::vector<std::string> further_kernels) {
    return [further = std::move(further_kernels), made = std::map<std::string, std::shared_ptr<Backend>>()](
               const std::string& arch) mutable -> const Backend& {
        if (further.empty() || arch == cpu::backend().info().arch) {
            return backend_for_arch(arch);
        }
        if (!made.contains(arch)) {
            made.emplace(arch, gpu::describe_backend(gpu::described_hardware(arch), further));
        }
        return *made.at(arch);
    };
}

Findings check_tables(const std::vector<std::string>& files, bool complete, const BackendFor& backend_for) {
    Findings findings;
    std::map<std::string, std::vector<Located>> by_arch;
    for (const std::string& path : files) {
        try {
            for (const Entry& entry : read_table_file(path, into(findings, path))) {
                by_arch[entry.arch].push_back({&path, entry});
            }
        } catch (const Error& error) {
            findings.push_back(unreadable(path, error));
        }
    }
    for (const auto& [arch, rows] : by_arch) {
        try {
            ArchCheck check(backend_for(arch), findings);
            for (const Located& row : rows) {
                check.add(row);
            }
            check.finish(complete);
        } catch (const Error& error) {
            findings.push_back({*rows.front().path, rows.front().entry.line, Severity::error, error.what()});
        }
    }
    return findings;
}

Findings check_quarantine(const std::string& path, const BackendFor& backend_for) {
    Findings findings;
    const Complain complain = into(findings, path);
    for (const Withdrawal& withdrawal : read_quarantine(path, complain)) {
        std::vector<std::string> archs{withdrawal.arch};
        if (withdrawal.arch == "*") {
            archs = {cpu::backend().info().arch};
            for (const auto& arch : gpu::described_archs()) {
                archs.emplace_back(arch);
            }
        }
        const auto has_it = [&](const std::string& arch) {
            return std::ranges::any_of(backend_for(arch).solutions(),
                                       [&](auto& one) { return withdrawal.covers(arch, one); });
        };
        try {
            if (std::ranges::none_of(archs, has_it)) {
                complain(withdrawal.line, "there is no kernel or solution " + withdrawal.name);
            }
        } catch (const Error& error) {
            complain(withdrawal.line, error.what());
        }
    }
    return findings;
}

} // namespace tesselt::tools
