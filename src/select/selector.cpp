#include "select/selector.hpp"

#include "core/fail.hpp"
#include "select/calibration.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace tesselt {
namespace {

constexpr std::size_t most_proposals_of_a_point = 3;

/// Close points get more of a say, as each proposal costs a call of the model.
std::size_t proposals_of(const Neighbour& neighbour) {
    const std::size_t count = neighbour.weight > 1       ? most_proposals_of_a_point
                              : neighbour.weight > 0.45F ? 2
                              : neighbour.weight > 0.12F ? 1
                                                         : 0;
    return std::min(count, neighbour.point->residuals.size());
}

/// Distinct solutions, each with what proposed it first.
class Proposals {
public:
    struct Proposal {
        std::uint32_t id;
        Origin origin;
    };

    void add(std::uint32_t id, Origin origin) {
        std::uint64_t& word = maybe_seen_[id / 64 % maybe_seen_.size()];
        const std::uint64_t bit = std::uint64_t{1} << id % 64;
        if ((word & bit) == 0 || !origin_of(id)) {
            word |= bit;
            all_[size_++] = {id, origin};
        }
    }

    [[nodiscard]] std::optional<Origin> origin_of(std::uint32_t id) const {
        const auto found = std::ranges::find(all(), id, &Proposal::id);
        return found == all().end() ? std::nullopt : std::optional(found->origin);
    }

    [[nodiscard]] std::span<const Proposal> all() const { return {all_.data(), size_}; }

private:
    std::array<Proposal, Shortlist::capacity + Neighbours::capacity * most_proposals_of_a_point> all_;
    std::array<std::uint64_t, 32> maybe_seen_{};
    std::size_t size_ = 0;
};

const Biases& biases_of(const Grid* grid) {
    static const auto* const none = new Biases;
    return grid == nullptr ? *none : grid->biases();
}

const Grid* nearest(std::span<const std::unique_ptr<Grid>> grids, const Kind& kind, const Size& size) {
    const Grid* found = nullptr;
    float least = std::numeric_limits<float>::infinity();
    const std::uint64_t structure = structure_of(kind);
    for (const auto& grid : grids) {
        if (!grid->stands_in_for(structure)) {
            continue;
        }
        if (const float distance = grid->distance(kind, size); distance < least) {
            least = distance;
            found = grid.get();
        }
    }
    return found;
}

} // namespace

/// One problem, with its candidates and the calibration at its size.
class Selector::Query {
public:
    // NOLINTBEGIN(clang-analyzer-optin.cplusplus.UninitializedObject): it cannot see Calibration's constructor.
    Query(const Selector& selector, const Gemm& gemm, std::size_t workspace_bytes)
        : selector_(selector), backend_(selector.backend_), gemm_(gemm), workspace_bytes_(workspace_bytes),
          advice_(selector.advice(gemm, workspace_bytes)), calibration_(advice_.neighbours, biases_of(advice_.grid)) {
        for (const Neighbour& neighbour : advice_.neighbours.all()) {
            for (const Residual& residual : std::span(neighbour.point->residuals).first(proposals_of(neighbour))) {
                proposals_.add(residual.id, neighbour.origin);
            }
        }
        Shortlist shortlist;
        backend_.propose(gemm, workspace_bytes, shortlist);
        for (const std::uint32_t id : shortlist.ids()) {
            proposals_.add(id, Origin::model);
        }
    }
    // NOLINTEND(clang-analyzer-optin.cplusplus.UninitializedObject)

    [[nodiscard]] Selection best() const {
        std::optional<Selection> best;
        const auto keep_best = [&](const Selection& candidate) {
            if (!best || better(candidate, *best)) {
                best = candidate;
            }
        };
        for_proposed(keep_best);
        if (!best) {
            for_all(keep_best); // Everything that was proposed is in quarantine.
        }
        if (!best) {
            fail(Status::no_device, "this build has no kernel for {} on {}{}", describe(kind_of(gemm_)),
                 backend_.info().name, selector_.withdrawn_.empty() ? "" : " that is not in quarantine");
        }
        return exact_winner(*best).value_or(*best);
    }

    template <class Visit> void for_proposed(Visit visit) const {
        for (const auto& [id, origin] : proposals_.all()) {
            if (const auto candidate = price(id, origin)) {
                visit(*candidate);
            }
        }
    }

    template <class Visit> void for_all(Visit visit) const {
        for (std::uint32_t id = 0; id < backend_.solutions().size(); ++id) {
            if (auto candidate = price(id, Origin::model)) {
                candidate->origin = proposals_.origin_of(id).value_or(Origin::model);
                visit(*candidate);
            }
        }
    }

    [[nodiscard]] bool better(const Selection& a, const Selection& b) const {
        return a.fit.us != b.fit.us ? a.fit.us < b.fit.us
                                    : backend_.solutions()[a.choice.id].name < backend_.solutions()[b.choice.id].name;
    }

private:
    /// The one gate that every candidate passes, whatever proposed it.
    [[nodiscard]] std::optional<Selection> price(std::uint32_t id, Origin origin) const {
        Fit fit = backend_.fit({id}, gemm_, workspace_bytes_);
        if (!fit || selector_.withdrawn(id) != nullptr) {
            return std::nullopt;
        }
        fit.us *= calibration_.factor(id);
        return Selection{{id}, fit, origin};
    }

    /// An Equality entry wins, unless its measurement cannot have covered this call: the favourite needs more
    /// workspace than was allowed then, or the entry's solution now has too little to run as it did.
    [[nodiscard]] std::optional<Selection> exact_winner(const Selection& favourite) const {
        if (!advice_.exact) {
            return std::nullopt;
        }
        const Point& point = *advice_.exact->point;
        const std::uint64_t had = point.key.workspace_bytes;
        auto winner = price(point.residuals.front().id, advice_.exact->origin);
        if (!winner || point.key.table == Table::override) {
            return winner;
        }
        if (favourite.fit.workspace_bytes > had ||
            (workspace_bytes_ < had && backend_.fit(winner->choice, gemm_, had).workspace_bytes > workspace_bytes_)) {
            return std::nullopt;
        }
        winner->fit.us = point.us;
        return winner;
    }

    const Selector& selector_;
    const Backend& backend_;
    const Gemm& gemm_;
    std::size_t workspace_bytes_;
    Advice advice_;
    Calibration calibration_;
    Proposals proposals_;
};

Selector::Selector(const Backend& backend, Sources sources)
    : backend_(backend), sources_(std::move(sources)),
      grids_(grids_in(backend, sources_.tuned, GridSource::tuning_file)), estimated_(estimated_grids_for(backend)) {
    for (auto& grid : grids_in(backend, sources_.shipped, GridSource::shipped)) {
        grids_.push_back(std::move(grid));
    }
    for (const auto& grid : grids_) {
        if (grid->scattered()) {
            sources_.warnings.push_back("the grid entries for " + describe(grid->first_key().kind) +
                                        " lie on no lattice, and are not used");
        }
    }
    exact_.add(backend, sources_.tuned, Origin::tuning_file);
    exact_.add(backend, sources_.shipped, Origin::equality_table);
    for (const Withdrawal& withdrawal : sources_.quarantine) {
        for (std::uint32_t id = 0; id < backend.solutions().size(); ++id) {
            if (withdrawal.covers(backend.info().arch, backend.solutions()[id])) {
                withdrawn_.emplace(id, withdrawal.reason);
            }
        }
    }
}

const std::string* Selector::withdrawn(std::uint32_t id) const {
    const auto found = withdrawn_.find(id);
    return found == withdrawn_.end() ? nullptr : &found->second;
}

/// Measurements replace an estimate, unless they are of other types, which may have kernels of their own.
const Grid* Selector::grid_for(const Kind& kind, const Size& size) const {
    const Grid* measured = nearest(grids_, kind, size);
    if (measured != nullptr && measured->first_key().kind.a == kind.a) {
        return measured;
    }
    const Grid* estimated = nearest(estimated_, kind, size);
    return estimated != nullptr ? estimated : measured;
}

Advice Selector::advice(const Gemm& gemm, std::size_t workspace_bytes) const {
    const Kind kind = kind_of(gemm);
    const Size size{gemm.m, gemm.n, greater<i64>(gemm.k, 1), gemm.batch};
    Advice advice{.grid = grid_for(kind, size)};
    if (!exact_.empty()) {
        advice.exact = exact_.find(kind, size_of(gemm), gemm.unit_limit, workspace_bytes);
        exact_.add_neighbours(kind, size, advice.neighbours);
    }
    if (advice.grid != nullptr) {
        advice.grid->add_neighbours(size, advice.neighbours);
    }
    return advice;
}

Selection Selector::select(const Gemm& gemm, std::size_t workspace_bytes) const {
    return Query(*this, gemm, workspace_bytes).best();
}

std::vector<Selection> Selector::rank(const Gemm& gemm, std::size_t workspace_bytes, std::size_t count) const {
    const Query query(*this, gemm, workspace_bytes);
    std::vector<Selection> ranked{query.best()};
    const auto append = [&](const Selection& candidate) {
        if (candidate.choice != ranked.front().choice) {
            ranked.push_back(candidate);
        }
    };
    query.for_proposed(append);
    if (ranked.size() < count) {
        ranked.resize(1);
        query.for_all(append);
    }
    std::sort(ranked.begin() + 1, ranked.end(), [&](const auto& a, const auto& b) { return query.better(a, b); });
    ranked.resize(std::min(count, ranked.size()));
    return ranked;
}

std::vector<std::string> describe_tables(const Selector& selector) {
    std::vector<std::string> lines;
    for (const auto& grid : selector.grids()) {
        const EntryKey& key = grid->first_key();
        lines.push_back("grid for " + describe(key.kind) + (key.size[3] > 1 ? ", batched: " : ": ") +
                        std::to_string(grid->rows()) + " sizes measured on " + std::to_string(key.units) + " units" +
                        (grid->source() == GridSource::tuning_file ? ", from the tuning file" : ""));
    }
    if (lines.empty()) {
        lines.emplace_back(selector.backend().info().kind == DeviceKind::hip ? "grids estimated from the cost model"
                                                                             : "no grids: the cost model decides");
    }
    const Sources& sources = selector.sources();
    for (const auto& [tables, where] : {std::pair(&sources.shipped, "shipped"), std::pair(&sources.tuned, "tuned")}) {
        const auto count =
            std::ranges::count_if(tables->rows, [](const PackedRow& row) { return row.key.table != Table::grid; });
        if (count > 0) {
            lines.push_back(std::string(where) + " exact sizes: " + std::to_string(count));
        }
    }
    for (const std::string& file : sources.files) {
        lines.push_back("read " + file);
    }
    for (const Withdrawal& withdrawal : sources.quarantine) {
        if (withdrawal.arch == "*" || withdrawal.arch == selector.backend().info().arch) {
            lines.push_back("in quarantine: " + withdrawal.name + " (" + withdrawal.reason + ")");
        }
    }
    return lines;
}

} // namespace tesselt
