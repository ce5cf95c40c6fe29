// Selection for one back end and one set of tables.
#pragma once

#include "select/exact_sizes.hpp"
#include "select/grid.hpp"
#include "select/select.hpp"
#include "select/sources.hpp"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tesselt {

/// What the tables have to say about one problem.
struct Advice {
    std::optional<Neighbour> exact{};
    const Grid* grid = nullptr;
    Neighbours neighbours{};
};

/// Immutable, as far as anyone can tell: any thread may use it. The back end must outlive it.
class Selector {
public:
    Selector(const Backend& backend, Sources sources);

    [[nodiscard]] Selection select(const Gemm& gemm, std::size_t workspace_bytes) const;

    /// `select`'s choice, then others by their calibrated estimates. A few are drawn from the candidates that `select`
    /// compares, and more from all solutions.
    [[nodiscard]] std::vector<Selection> rank(const Gemm& gemm, std::size_t workspace_bytes, std::size_t count) const;

    [[nodiscard]] Advice advice(const Gemm& gemm, std::size_t workspace_bytes) const;

    /// The reason for which a solution is in quarantine, or null.
    [[nodiscard]] const std::string* withdrawn(std::uint32_t id) const;

    [[nodiscard]] const Backend& backend() const { return backend_; }
    [[nodiscard]] const Sources& sources() const { return sources_; }
    [[nodiscard]] const std::vector<std::unique_ptr<Grid>>& grids() const { return grids_; }

private:
    class Query;

    [[nodiscard]] const Grid* grid_for(const Kind& kind, const Size& size) const;

    const Backend& backend_;
    Sources sources_;
    ExactSizes exact_;
    std::vector<std::unique_ptr<Grid>> grids_;
    std::vector<std::unique_ptr<Grid>> estimated_;
    std::map<std::uint32_t, std::string> withdrawn_;
};

/// The one behind `select` and `rank`, with the shipped tables and the files that the environment named at its first
/// use. That use prints what was skipped in them to stderr.
const Selector& selector_of(const Backend& backend);

/// For people: a line for each table and file in use.
std::vector<std::string> describe_tables(const Selector& selector);

} // namespace tesselt
