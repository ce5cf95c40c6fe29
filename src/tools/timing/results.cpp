#include "tools/timing/results.hpp"

#include "tools/solution_run.hpp"
#include "tools/text.hpp"
#include "tools/timing/floor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tesselt::tools {
namespace {

/// 0 stands for a figure that there is none of.
std::string figure(double value, int decimals, std::string_view missing = "-") {
    return value > 0 ? fmt::format("{:.{}f}", value, decimals) : std::string(missing);
}

std::string percent(double share) { return share > 0 ? fmt::format("{:.0f}%", 100 * share) : "-"; }

double tera_operations(const BenchResult& result, const Measurement& measurement) {
    return operations(result.source) / measurement.timing.us * 1e-6;
}

using Score = double (*)(const BenchResult&);

double speed_up(const BenchResult& result) { return result.peer_us / result.fastest().timing.us; }
double speed_up_over_best(const BenchResult& result) { return result.peer_best_us / result.fastest().timing.us; }
double share_of_floor(const BenchResult& result) { return result.floor_us / result.fastest().timing.us; }
double rate(const BenchResult& result) { return tera_operations(result, result.fastest()); }

/// Over the rows that have a score.
struct Statistics {
    double mean = 0;
    const BenchResult* worst = nullptr;
    std::size_t count = 0;

    Statistics(const std::vector<const BenchResult*>& rows, Score score) {
        double logarithms = 0;
        for (const BenchResult* row : rows) {
            if (score(*row) > 0) {
                logarithms += std::log(score(*row));
                worst = worst == nullptr || score(*row) < score(*worst) ? row : worst;
                ++count;
            }
        }
        mean = count > 0 ? std::exp(logarithms / static_cast<double>(count)) : 0;
    }
};

std::string family_line(std::string_view name, const std::vector<const BenchResult*>& rows,
                        const BenchOptions& options) {
    const Statistics speed_ups(rows, speed_up);
    const Statistics shares(rows, share_of_floor);
    const Statistics rates(rows, rate);
    std::string line =
        fmt::format("{:<14} {:>4} {:>9} {:>5}", name, rows.size(), figure(rates.mean, 3), percent(shares.mean));
    if (options.peer != nullptr) {
        line += fmt::format(" {:>7} {:>8}", rows.size() - speed_ups.count, figure(speed_ups.mean, 3));
    }
    if (options.peer_candidates > 1) {
        line += fmt::format(" {:>7}", figure(Statistics(rows, speed_up_over_best).mean, 3));
    }
    if (const BenchResult* worst = speed_ups.worst) {
        return line + fmt::format("  {:.3f} at {}", speed_up(*worst), summary_of(worst->source));
    }
    if (const BenchResult* worst = shares.worst) {
        return line + fmt::format("  {} at {}", percent(share_of_floor(*worst)), summary_of(worst->source));
    }
    return rates.worst == nullptr
               ? line
               : line + fmt::format("  {:.3f} at {}", rate(*rates.worst), summary_of(rates.worst->source));
}

} // namespace

std::string ResultTable::heading() const {
    return fmt::format("{:<14} {:<44} {:>9} {:>8} {:>5}{}{}{}  solution", "name", "problem", "us", "TFLOP/s", "floor",
                       options_->peer != nullptr ? "     peer us speed-up" : "",
                       options_->peer_candidates > 1 ? "  its best" : "", options_->verify ? " check" : "");
}

std::string ResultTable::line(const BenchResult& result, const Measurement& measurement) const {
    const double us = measurement.timing.us;
    const double rate = tera_operations(result, measurement);
    std::string text = fmt::format("{:<14} {:<44} {:>9.2f} {:>8} {:>5}", result.source.name, summary_of(result.source),
                                   us, figure(rate, rate < 10 ? 3 : 1), percent(result.floor_us / us));
    if (options_->peer != nullptr) {
        text += fmt::format(" {:>11} {:>8}", figure(result.peer_us, 2, "unsupported"), figure(result.peer_us / us, 3));
    }
    if (options_->peer_candidates > 1) {
        text += fmt::format(" {:>9}", figure(result.peer_best_us, 2));
    }
    if (options_->verify) {
        text += measurement.fault.empty() ? "    ok" : " WRONG";
    }
    text += "  " + choice_name(*backend_, measurement.choice);
    return result.peer_note.empty() ? text : fmt::format("{}  (peer: {})", text, result.peer_note);
}

std::vector<std::string> ResultTable::families(std::span<const BenchResult> results) const {
    std::vector<std::string> lines{fmt::format("{:<14} rows   TFLOP/s floor{}{}  worst row", "family",
                                               options_->peer != nullptr ? " refused speed-up" : "",
                                               options_->peer_candidates > 1 ? " vs best" : "")};
    std::vector<std::vector<const BenchResult*>> groups;
    std::vector<const BenchResult*> all;
    for (const BenchResult& result : results) {
        const auto group =
            std::ranges::find(groups, result.source.name, [](const auto& rows) { return rows[0]->source.name; });
        (group == groups.end() ? groups.emplace_back() : *group).push_back(&result);
        all.push_back(&result);
    }
    for (const auto& rows : groups) {
        lines.push_back(family_line(rows[0]->source.name, rows, *options_));
    }
    if (groups.size() > 1) {
        lines.push_back(family_line("all", all, *options_));
    }
    return lines;
}

std::string csv_heading() {
    return "name,transA,transB,m,n,k,batch_count,a_type,b_type,c_type,d_type,compute_type,lda,ldb,ldc,ldd,beta,"
           "epilogue,"
           "us,spread,estimated_us,floor_us,peer_us,speedup,peer_best_us,"
           "kernel,solution_index,splitk,wgm,workspace_used,is_default,check,peer_check,summary";
}

std::string csv_line(const Backend& backend, const BenchOptions& options, const BenchResult& result,
                     const Measurement& measurement) {
    std::string line = csv_field(result.source.name);
    const Settings settings = settings_of(result.source.problem, result.source.alpha, result.source.beta);
    for (const char* key : {"transA", "transB", "M", "N", "K", "batch_count", "a_type", "b_type", "c_type", "d_type",
                            "compute_type", "lda", "ldb", "ldc", "ldd", "beta"}) {
        line += ',' + std::ranges::find(settings, key, &Setting::key)->value;
    }
    const Timing& timing = measurement.timing;
    line += fmt::format(",{},{:.3f},{:.4f},{:.3f},{},{},{},{}", epilogue_name(result.source.problem.epilogue),
                        timing.us, timing.spread, measurement.fit.us, figure(result.floor_us, 3, ""),
                        figure(result.peer_us, 3, options.peer != nullptr ? "unsupported" : ""),
                        figure(result.peer_us / timing.us, 4, ""), figure(result.peer_best_us, 3, ""));
    const Choice choice = measurement.choice;
    const std::string& name = backend.solutions()[choice.id].name;
    const auto verdict = [](bool checked, const std::string& fault) {
        return !checked ? "" : fault.empty() ? "ok" : "wrong";
    };
    return line + fmt::format(",{},{},{},{},{},{:d},{},{},{}", name, index_of(name), choice.split_k, choice.tile_band,
                              measurement.fit.workspace_bytes, choice == result.default_choice,
                              verdict(options.verify, measurement.fault),
                              verdict(options.verify && result.peer_us > 0, result.peer_fault),
                              summary_of(result.source));
}

} // namespace tesselt::tools
