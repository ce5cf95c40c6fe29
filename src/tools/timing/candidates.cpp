#include "tools/timing/candidates.hpp"

#include "core/fail.hpp"
#include "select/select.hpp"
#include "tools/text.hpp"
#include "tools/timing/benchmark.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <optional>

namespace tesselt::tools {
namespace {

enum class Method : std::uint8_t { heuristic, all, index };

std::vector<std::uint32_t> named_solutions(const Backend& backend, const std::string& pattern) {
    if (const auto id = backend.find(pattern)) {
        return {*id};
    }
    std::vector<std::uint32_t> ids;
    for (std::uint32_t id = 0; id < backend.solutions().size(); ++id) {
        if (matches(pattern, backend.solutions()[id].name)) {
            ids.push_back(id);
        }
    }
    if (ids.empty()) {
        fail(Status::invalid_value, "no solution of {} matches '{}'", backend.info().name, pattern);
    }
    return ids;
}

/// Nothing if the row names no solution of Tesselt's.
std::optional<std::uint32_t> indexed_solution(const Backend& backend, const Row& row) {
    const auto index = static_cast<std::int32_t>(row.integer("solution_index", -1, -1, INT32_MAX));
    constexpr std::int32_t least_of_ours = 1 << 30;
    if (index >= 0 && index < least_of_ours) {
        std::fprintf(stderr, "solution_index %d is another library's, so Tesselt chooses its own\n", index);
    }
    const auto id = backend.find(index);
    if (!id && index >= least_of_ours) {
        fail(Status::not_supported, "solution_index is {}, which {} does not have", index, backend.info().name);
    }
    return id;
}

std::vector<std::uint32_t> asked_for(const Backend& backend, const Gemm& gemm, std::size_t workspace_bytes,
                                     const Row& row) {
    if (row.has("solution")) {
        return named_solutions(backend, row.text("solution"));
    }
    const auto method =
        static_cast<Method>(row.one_of("algo_method", {"heuristic", "all", "index", "0", "1", "2"}) % 3);
    if (method == Method::index || !row.has("algo_method")) {
        if (const auto id = indexed_solution(backend, row)) {
            return {*id};
        }
    }
    const std::int64_t count = row.integer("requested_solution", 1, -1);
    if (method == Method::all || count < 0) {
        return named_solutions(backend, "");
    }
    std::vector<std::uint32_t> ids;
    for (const Selection& selection : rank(backend, gemm, workspace_bytes, std::max<std::int64_t>(count, 1))) {
        ids.push_back(selection.choice.id);
    }
    return ids;
}

/// A key that may be given several times holds its values with commas between.
std::vector<std::uint16_t> overrides(const Row& row, std::string_view key) {
    std::vector<std::uint16_t> values;
    for (const std::string& value : row.has(key) ? row.list(key) : std::vector<std::string>{"0"}) {
        values.push_back(parse_integer(key, value, 0, UINT16_MAX));
    }
    return values;
}

} // namespace

std::span<const Key> solution_keys() {
    static constexpr auto keys = std::to_array<Key>({
        {"algo_method", Key::value, "heuristic, all or index"},
        {"requested_solution", Key::value, "Time this many of the best-ranked solutions (1); -1 for all"},
        {"solution_index", Key::value, "Time the solution with this index"},
        {"solution", Key::value, "Time the solution of this name, or all that match this regular expression"},
        {"splitk", Key::list, "Cut K into this many parts. Repeat it to try several"},
        {"wgm", Key::list, "Visit tiles in bands this wide. Repeat it to try several"},
        {"estimate_within", Key::value, "Leave out solutions whose estimate is over this many times the lowest"},
        {"skip_slow_solution_ratio", Key::value,
         "From 0 to 1: leave out a solution if this share of its first call is longer than the fastest one"},
    });
    return keys;
}

Candidates candidates_of(const Backend& backend, const BoundProblem& bound, std::size_t workspace_bytes,
                         const Row& row) {
    Candidates found;
    const std::vector<std::uint32_t> ids = asked_for(backend, bound.gemm(), workspace_bytes, row);
    const std::vector<std::uint16_t> splits = overrides(row, "splitk");
    const std::vector<std::uint16_t> bands = overrides(row, "wgm");
    double lowest_us = INFINITY;
    for (const std::uint32_t id : ids) {
        for (std::size_t pair = 0; pair < splits.size() * bands.size(); ++pair, ++found.considered) {
            const Choice choice{id, splits[pair / bands.size()], bands[pair % bands.size()]};
            if (const Fit fit = bound.fit(choice)) {
                found.fitting.push_back(choice);
                lowest_us = std::min(lowest_us, fit.us);
            }
        }
    }
    if (found.fitting.empty()) {
        const Choice first{ids.front(), splits.front(), bands.front()};
        fail(Status::not_supported, "{} does not fit: {}{}", choice_name(backend, first), bound.fit(first).misfit,
             found.considered > 1 ? " (nor do the others that were asked for)" : "");
    }
    if (const double within = row.real("estimate_within", 0); within > 0) {
        const Choice usual = bound.default_choice();
        std::erase_if(found.fitting, [&](Choice choice) {
            return choice != usual && bound.fit(choice).us > std::max(within, 1.0) * lowest_us;
        });
    }
    return found;
}

} // namespace tesselt::tools
