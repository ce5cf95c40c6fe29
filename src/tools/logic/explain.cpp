#include "tools/logic/explain.hpp"

#include "core/fail.hpp"
#include "core/normal_form.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace tesselt::tools {
namespace {

std::string bytes_text(std::size_t bytes) {
    if (bytes == 0) {
        return "no";
    }
    return bytes < 1 << 20 ? fmt::format("{} KiB of", ceil_div(bytes, 1024U))
                           : fmt::format("{} MiB of", ceil_div(bytes, 1U << 20));
}

class Explanation {
public:
    Explanation(const Selector& selector, const Gemm& gemm, std::size_t workspace_bytes)
        : selector_(selector), backend_(selector.backend()), gemm_(gemm), workspace_bytes_(workspace_bytes),
          advice_(selector.advice(gemm, workspace_bytes)),
          ranked_(selector.rank(gemm, workspace_bytes, std::numeric_limits<std::size_t>::max())) {}

    [[nodiscard]] std::string choice() const {
        const Selection& chosen = ranked_.front();
        const SolutionInfo& solution = backend_.solutions()[chosen.choice.id];
        const DeviceInfo& device = backend_.info();
        return fmt::format(
            "Device   {}, {}, {} units\nProblem  {}, {}, with {} workspace\n"
            "Chosen   {}\n         index {}, tile {}x{}x{}, about {:.2f} us, needs {} workspace\nBy       {}\n",
            device.name, device.arch, device.units, describe(kind_of(gemm_)), describe(size_of(gemm_)),
            bytes_text(workspace_bytes_), solution.name, index_of(solution.name), solution.tile_m, solution.tile_n,
            solution.tile_k, chosen.fit.us, bytes_text(chosen.fit.workspace_bytes), reason());
    }

    [[nodiscard]] std::string tables() const {
        std::string text;
        for (const auto& [point, weight, origin] : advice_.neighbours.all()) {
            text += fmt::format("  {:<16}{:<26} weight {:4.2f}  {}  {}\n", source(origin), describe(point->key.size),
                                weight, point->us > 0 ? fmt::format("{:9.2f} us", point->us) : "not measured",
                                name(point->residuals.front().id));
        }
        const std::string grid =
            advice_.grid != nullptr ? ", with the grid for " + describe(advice_.grid->first_key().kind) : "";
        return text.empty() ? "\nNo table has entries near this problem.\n" : "\nEntries nearby" + grid + '\n' + text;
    }

    [[nodiscard]] std::string runners_up(std::size_t count) const {
        std::string text = fmt::format("\n{} of {} solutions fit\n  estimate us   model us  proposed by     solution\n",
                                       ranked_.size(), backend_.solutions().size());
        for (const Selection& one : std::span(ranked_).first(std::min(count + 1, ranked_.size()))) {
            text += fmt::format("  {:11.2f}{:11.2f}  {:<16}{}\n", one.fit.us, fit(one.choice.id).us, source(one.origin),
                                name(one.choice.id));
        }
        return text;
    }

    [[nodiscard]] std::string misfits() const {
        std::map<std::string, std::vector<std::uint32_t>> by_cause;
        for (std::uint32_t id = 0; id < backend_.solutions().size(); ++id) {
            if (const std::string why = obstacle(id); !why.empty()) {
                by_cause[why].push_back(id);
            }
        }
        std::string text = by_cause.empty() ? "" : "\nWhy the others do not\n";
        for (const auto& [cause, ids] : by_cause) {
            text += fmt::format("  {:5}  {} (such as {})\n", ids.size(), cause, name(ids.front()));
        }
        return text;
    }

    [[nodiscard]] std::string account_for(const std::string& solution) const {
        const auto id = backend_.find(solution);
        if (!id) {
            fail(Status::not_supported, "{} has no solution {}", backend_.info().name, solution);
        }
        const auto place = std::ranges::find(ranked_, Choice{*id}, &Selection::choice);
        return place == ranked_.end() ? fmt::format("\n{} cannot run: {}\n", solution, obstacle(*id))
                                      : fmt::format("\n{} ranks {}, at about {:.2f} us\n", solution,
                                                    place - ranked_.begin() + 1, place->fit.us);
    }

private:
    [[nodiscard]] const std::string& name(std::uint32_t id) const { return backend_.solutions()[id].name; }
    [[nodiscard]] Fit fit(std::uint32_t id) const { return backend_.fit({id}, gemm_, workspace_bytes_); }

    [[nodiscard]] std::string obstacle(std::uint32_t id) const {
        if (const Fit fitted = fit(id); !fitted) {
            return fitted.misfit;
        }
        const std::string* reason = selector_.withdrawn(id);
        return reason == nullptr ? "" : "in quarantine: " + *reason;
    }

    [[nodiscard]] std::string source(Origin origin) const {
        switch (origin) {
        case Origin::tuning_file: return "tuning file";
        case Origin::equality_table: return "Equality table";
        case Origin::grid_table:
            return advice_.grid->source() == GridSource::estimated ? "estimated grid" : "GridBased table";
        default: return "cost model";
        }
    }

    [[nodiscard]] std::string reason() const {
        const Selection& chosen = ranked_.front();
        if (advice_.exact && advice_.exact->point->residuals.front().id == chosen.choice.id) {
            return "the " + source(advice_.exact->origin) + "'s entry for this very size";
        }
        const bool calibrated =
            std::ranges::any_of(advice_.neighbours.all(), [](auto& one) { return one.point->calibrates; });
        std::string text = calibrated ? "the cost model, calibrated on the entries nearby" : "the cost model";
        if (chosen.origin == Origin::grid_table && advice_.grid->source() == GridSource::estimated) {
            text += "; proposed by a GridBased table that is estimated, not measured";
        } else if (chosen.origin != Origin::model) {
            text += "; proposed by the " + source(chosen.origin);
        }
        return advice_.exact
                   ? text + "\n         (the entry for this size does not apply: see its workspace and the quarantine)"
                   : text;
    }

    const Selector& selector_;
    const Backend& backend_;
    const Gemm& gemm_;
    std::size_t workspace_bytes_;
    Advice advice_;
    std::vector<Selection> ranked_;
};

} // namespace

Gemm selected_form(const Backend& backend, const Case& source) {
    Gemm gemm = NormalForm(source.problem, backend.info()).gemm();
    const bool swapped = gemm.transposed;
    for (auto [input, offset] : {std::pair(swapped ? &gemm.b : &gemm.a, source.offsets.a),
                                 std::pair(swapped ? &gemm.a : &gemm.b, source.offsets.b)}) {
        const i64 bytes = bytes_of(input->type, offset) | input->alignment;
        input->alignment = static_cast<u8>(bytes & -bytes);
    }
    return gemm;
}

std::string explain(const Selector& selector, const Case& source, const ExplainOptions& options) {
    if (NormalForm(source.problem, selector.backend().info()).empty()) {
        return "D has no elements, so no kernel runs.\n";
    }
    const Gemm gemm = selected_form(selector.backend(), source);
    const Explanation explanation(selector, gemm, source.workspace_bytes);
    std::string text = explanation.choice() + explanation.tables() + explanation.runners_up(options.runners_up) +
                       explanation.misfits();
    for (const std::string& solution : options.solutions) {
        text += explanation.account_for(solution);
    }
    return text;
}

} // namespace tesselt::tools
