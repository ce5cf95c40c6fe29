#include "tools/report/report.hpp"

#include "tools/case_memory.hpp"
#include "tools/logic/store.hpp"
#include "tools/report/plot.hpp"
#include "tools/row.hpp"
#include "tools/timing/floor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <span>
#include <utility>

namespace tesselt::tools {
namespace {

constexpr std::string_view grey = "#777";
constexpr std::size_t sweeps_in_a_plot = 6;

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tesselt benchmark</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 900px; margin: 2em auto; padding: 0 1em }
h2 { margin: 1.8em 0 0.2em } p { color: #555; margin-top: 0.2em } svg { width: 100%; height: auto }
.wide { overflow-x: auto } table { border-collapse: collapse; width: 100%; font-size: 13px; white-space: nowrap }
th, td { padding: 3px 8px; border-bottom: 1px solid #e4e7eb; text-align: left } summary { cursor: pointer }
.n { text-align: right; font-variant-numeric: tabular-nums }
</style>
)";

/// The hardware's floor for a problem of these types that is so large that only its rates count.
std::pair<Case, double> huge_floor(const Testbed& testbed, const Problem& like, const Size& size) {
    const bool trans_a = true; // The narrowest types have no other layout.
    const Kind kind{like.a.type, like.b.type, like.d.type, like.round_a, like.round_b, like.precision, trans_a};
    const Case source{.problem = problem_of(kind, size)};
    return {source, floor_us(testbed, source)};
}

double tflops(const ReportRow& row) { return operations(row.source.problem) / row.us * 1e-6; }

double intensity(const ReportRow& row) {
    return operations(row.source.problem) / static_cast<double>(traffic_bytes(row.source));
}

std::string family_of(const ReportRow& row) { return row.source.name.empty() ? "unnamed" : row.source.name; }

std::string tip(const ReportRow& row) {
    return fmt::format("{}: {} us{}, {}", summary_of(row.source), figure(row.us),
                       row.peer_us > 0 ? " against " + figure(row.peer_us) : "", row.solution);
}

std::string cell(std::string_view text) { return "<td>" + escaped(text); }
std::string cell(double value) { return "<td class=n>" + (value > 0 ? figure(value) : "&ndash;"); }

class Page {
public:
    explicit Page(const Report& report) : report_(report) {
        for (const ReportRow& row : report.rows) {
            if (row.us > 0 && operations(row.source.problem) > 0) {
                rows_.push_back(&row);
                compared_ = compared_ || row.peer_us > 0;
                if (std::ranges::count(families_, family_of(row)) == 0) {
                    families_.push_back(family_of(row));
                }
            }
        }
    }

    [[nodiscard]] std::string html() const {
        std::string page(head);
        page += fmt::format("<h1>Tesselt on {}</h1>\n<p>{} problems{}. Point at a dot to see its problem.</p>\n",
                            escaped(report_.device), report_.rows.size(),
                            compared_ ? ", timed beside " + escaped(report_.peer) : "");
        page += compared_ ? "<h2>Speed-up by family</h2>\n" : "<h2>Speed by family</h2>\n";
        page += "<p>A small dot is a problem, and a large one its family's geometric mean.</p>\n" + families();
        page += "<h2>Roofline</h2>\n<p>Dashed lines are the ceilings of memory and of arithmetic, where they are "
                "known.</p>\n" +
                roofline();
        return page + "<h2>Sweeps</h2>\n" + sweeps() + table() + "</html>\n";
    }

    [[nodiscard]] std::string families() const {
        PlotAxis x{compared_ ? fmt::format("Speed-up over {} on {}", report_.peer, report_.device) : "TFLOP/s"};
        x.cover(compared_ ? 1 : 0);
        std::ranges::for_each(rows_, [&](const ReportRow* row) { x.cover(score(*row)); });
        Plot plot(x, {"", 0, 0, families_}, static_cast<int>(60 + 26 * std::max<std::size_t>(families_.size(), 1)));
        if (compared_) {
            plot.line({{1, -0.5}, {1, static_cast<double>(families_.size()) - 0.5}}, grey);
        }
        for (std::size_t family = 0; family < families_.size(); ++family) {
            draw_family(plot, family);
        }
        return plot.svg(x.title + ", by family");
    }

private:
    [[nodiscard]] double score(const ReportRow& row) const { return compared_ ? row.peer_us / row.us : tflops(row); }

    [[nodiscard]] std::size_t family_index(const ReportRow& row) const {
        return static_cast<std::size_t>(std::ranges::find(families_, family_of(row)) - families_.begin());
    }

    void draw_family(Plot& plot, std::size_t family) const {
        const auto y = static_cast<double>(family);
        double logarithms = 0;
        std::vector<double> scores;
        for (const ReportRow* row : rows_) {
            if (family_of(*row) == families_[family] && score(*row) > 0) {
                plot.dot(score(*row), y, colour_of(family), tip(*row));
                logarithms += std::log(scores.emplace_back(score(*row)));
            }
        }
        if (scores.empty()) {
            plot.note(y, "the peer ran none");
            return;
        }
        const double mean = std::exp(logarithms / static_cast<double>(scores.size()));
        plot.dot(mean, y, "#111", fmt::format("{}: geometric mean {}", families_[family], figure(mean)), 5.5);
        plot.note(y, fmt::format("mean {}, worst {}", figure(mean), figure(std::ranges::min(scores))));
    }

    [[nodiscard]] std::string roofline() const {
        PlotAxis x{"Operations per byte"};
        PlotAxis y{"TFLOP/s"};
        std::set<double> peaks;
        for (const ReportRow* row : rows_) {
            x.cover(intensity(*row));
            y.cover(tflops(*row));
            y.cover(row->peak_tflops);
            peaks.insert(row->peak_tflops);
        }
        peaks.erase(0);
        Plot plot(x, y, 420);
        const double bandwidth = report_.memory_gb_per_s * 1e-3;
        if (bandwidth > 0 && y.low / bandwidth < x.high && y.high / bandwidth > x.low) {
            const double from = std::max(x.low, y.low / bandwidth);
            const double to = std::min(x.high, y.high / bandwidth);
            plot.line({{from, from * bandwidth}, {to, to * bandwidth}}, grey, true);
        }
        for (const double peak : peaks) {
            plot.line({{bandwidth > 0 ? std::clamp(peak / bandwidth, x.low, x.high) : x.low, peak}, {x.high, peak}},
                      grey, true);
        }
        for (const ReportRow* row : rows_) {
            plot.dot(intensity(*row), tflops(*row), colour_of(family_index(*row)), tip(*row));
        }
        for (std::size_t family = 0; family < families_.size(); ++family) {
            plot.legend(colour_of(family), families_[family]);
        }
        return plot.svg("Roofline");
    }

    [[nodiscard]] static std::string sweep_plot(std::span<const Sweep> sweeps) {
        const auto size = [&](const SweepPoint& point) {
            const Problem& problem = point.row->source.problem;
            return static_cast<double>(std::array{problem.m, problem.n, problem.k}.at(sweeps.front().axis));
        };
        PlotAxis x{std::string(1, "MNK"[sweeps.front().axis])};
        PlotAxis y{"Microseconds"};
        for (const Sweep& sweep : sweeps) {
            for (const SweepPoint& point : sweep.points) {
                x.cover(size(point));
                y.cover(point.row->us);
                y.cover(point.row->peer_us);
            }
        }
        Plot plot(x, y, 380);
        for (std::size_t i = 0; i < sweeps.size(); ++i) {
            Plot::Points own;
            Plot::Points peer;
            for (const SweepPoint& point : sweeps[i].points) {
                own.emplace_back(size(point), point.row->us);
                peer.insert(peer.end(), point.row->peer_us > 0 ? 1 : 0, {size(point), point.row->peer_us});
                plot.dot(size(point), point.row->us, colour_of(i), tip(*point.row), 2.5);
                if (point.excess > cliff_ratio) {
                    plot.ring(size(point), point.row->us,
                              fmt::format("{}; {:.0f}% longer than a larger size", tip(*point.row),
                                          100 * (point.excess - 1)));
                }
            }
            plot.line(own, colour_of(i));
            plot.line(peer, colour_of(i), true);
            plot.legend(colour_of(i), sweeps[i].label);
        }
        return plot.svg("Time against size");
    }

    [[nodiscard]] std::string sweeps() const {
        const std::vector<Sweep> all = sweeps_in(report_.rows);
        if (all.empty()) {
            return "<p>No four problems differ only in M, N or K. For a sweep of token counts, give "
                   "<code>--yaml</code> a "
                   "model's <code>config.json</code>.</p>\n";
        }
        std::string text =
            fmt::format("<p>A red ring is a cliff: a size that takes over {:.0f}% longer than a larger one.{}</p>\n",
                        100 * (cliff_ratio - 1), compared_ ? " Dashed lines are " + escaped(report_.peer) + "'s." : "");
        for (auto first = all.begin(), last = first; first != all.end(); first = last) {
            while (last != all.end() && last->axis == first->axis && std::cmp_less(last - first, sweeps_in_a_plot)) {
                ++last;
            }
            text += sweep_plot({first, last});
        }
        return text;
    }

    [[nodiscard]] std::string table() const {
        std::string text =
            "<h2>Problems</h2>\n<div class=wide><table>\n<tr><th>Family<th>Problem<th class=n>us<th class=n>TFLOP/s";
        text += compared_ ? "<th class=n>Peer us<th class=n>Speed-up<th>Solution\n" : "<th>Solution\n";
        for (const ReportRow& row : report_.rows) {
            const bool timed = row.us > 0;
            text += "<tr>" + cell(family_of(row)) + cell(summary_of(row.source)) + cell(row.us) +
                    cell(timed ? tflops(row) : 0);
            text += (compared_ ? cell(row.peer_us) + cell(timed ? score(row) : 0) : "") + cell(row.solution) + '\n';
        }
        return text + "</table></div>\n";
    }

    const Report& report_;
    std::vector<const ReportRow*> rows_; ///< Those that can be plotted.
    std::vector<std::string> families_;
    bool compared_ = false;
};

} // namespace

Report report_of(const Testbed& testbed, std::span<const BenchResult> results, const std::string& peer) {
    constexpr std::int64_t huge = 1 << 18;
    Report report{testbed.backend().info().name, peer};
    for (const BenchResult& result : results) {
        if (result.wrong()) {
            continue;
        }
        const auto [cube, cube_us] = huge_floor(testbed, result.source.problem, {huge, huge, huge, 1});
        const auto [vector, vector_us] = huge_floor(testbed, result.source.problem, {huge, 1, huge, 1});
        report.memory_gb_per_s = vector_us > 0 ? static_cast<double>(traffic_bytes(vector)) / vector_us * 1e-3 : 0;
        const Measurement& fastest = result.fastest();
        report.rows.push_back({result.source, testbed.backend().solutions()[fastest.choice.id].name, fastest.timing.us,
                               result.peer_us,
                               cube_us > 0 ? std::round(operations(cube.problem) / cube_us * 1e-6) : 0});
    }
    return report;
}

std::string report_page(const Report& report) { return Page(report).html(); }

void write_report(const std::string& path, const Report& report) {
    replace_file(path, path.ends_with(".svg") ? Page(report).families() : report_page(report));
}

} // namespace tesselt::tools
