// Only `fit` says which of these problems a solution takes, so each is asked about all of them. It then meets each
// kind that it takes, and its kernel meets every edge size, input type, layout and recipe.
#include "tools/verify/special_trials.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>
#include <utility>

namespace tesselt::tools {
namespace {

/// Larger than any that replaces it, so that its leading dimensions stay plausible.
constexpr Shape probe_shape{4096, 4096, 32768, 2};

/// Each group costs a dozen launches to check, so only a few trials have hundreds.
constexpr i64 usual_most_groups = 35;

constexpr int draws_for_a_goal = 4;

/// Each form, and for the plain one each family of inputs.
std::set<Variant> kinds_among(const std::vector<Variant>& accepted) {
    std::set<Variant> kinds;
    std::set<int> families;
    for (const Variant& variant : accepted) {
        if (variant.form != 0) {
            kinds.insert({.form = variant.form});
        } else if (families.insert(family_of(variant.inputs)).second) {
            kinds.insert({.inputs = variant.inputs, .form = 0});
        }
    }
    return kinds;
}

} // namespace

SpecialPlanner::SpecialPlanner(TrialBook& book, Depth depth) : book_(&book), depth_(depth) {
    const Variant counts = variant_counts();
    const int layouts = counts.transposes * counts.storage;
    for (int form = 0; form < counts.form; ++form) {
        for (int inputs = form == 0 ? ordinary_inputs : 0; inputs < counts.inputs; ++inputs) {
            for (int layout = 0; layout < layouts; ++layout) {
                const Variant variant{inputs, layout / counts.storage, layout % counts.storage, 0, form};
                if (is_possible(variant)) {
                    probes_.push_back({variant, as_bound(case_of(probe_shape, variant), book.backend().info())});
                }
            }
        }
    }
}

std::vector<Variant> SpecialPlanner::accepted_by(std::uint32_t id) {
    const Geometry tile = book_->geometry(id);
    const std::array<Shape, 5> near = tile.narrowings(tile.whole());
    const Shape deep{near[0].m, near[0].n, round_up(near[0].k, 256), 1};
    std::vector<Variant> accepted;
    for (auto& [variant, gemm] : probes_) {
        for (const Shape& shape : {deep, near[3], near[4]}) {
            gemm.m = shape.m;
            gemm.n = shape.n;
            gemm.k = shape.k;
            gemm.batch = gemm.grouping == Grouping::none ? 1 : 3;
            if (book_->backend().fit({id}, gemm, ample_workspace)) {
                accepted.push_back(variant);
                break;
            }
        }
    }
    return accepted;
}

void SpecialPlanner::add_kernel(std::span<const std::uint32_t> ids) {
    const bool specialised = std::ranges::none_of(ids, [&](std::uint32_t id) { return book_->has(id); });
    std::vector<Taker> takers;
    std::set<Variant> goals;
    for (const std::uint32_t id : ids) {
        if (Taker taker{id, accepted_by(id)}; !taker.accepted.empty()) {
            goals.merge(kinds_among(taker.accepted));
            takers.push_back(std::move(taker));
        }
    }
    met_.clear();
    if (depth_ != Depth::quick && !takers.empty()) {
        std::ranges::for_each(takers, [&](const Taker& taker) { add_solution(taker); });
        const Taker& any = takers[book_->draw(takers.size())];
        for (const Shape& shape : book_->geometry(any.id).edges(book_->backend().info().units)) {
            add_near(any, shape, {});
        }
        for (const Variant& variant : any.accepted) {
            goals.insert({.inputs = variant.inputs, .form = specialised ? variant.form : Variant::any});
            goals.insert({.transposes = variant.transposes, .form = variant.form});
            goals.insert({.storage = variant.storage, .form = variant.form});
        }
        for (const Variant& kind : specialised ? kinds_among(any.accepted) : std::set{Variant{}}) {
            for (int recipe = 0; recipe < variant_counts().recipe; ++recipe) {
                goals.insert({.recipe = recipe, .form = kind.form});
            }
        }
        if (depth_ == Depth::full && specialised) {
            add_large(any);
        }
    }
    for (const Variant& goal : goals) {
        if (std::ranges::none_of(met_, [&](const Variant& variant) { return variant.meets(goal); })) {
            meet(takers, goal);
        }
    }
}

void SpecialPlanner::add_solution(const Taker& taker) {
    const std::set<Variant> kinds = kinds_among(taker.accepted);
    const std::vector<Shape> edges = book_->geometry(taker.id).edges(book_->backend().info().units);
    const std::size_t count = book_->has(taker.id) ? kinds.size() : std::max(kinds.size(), edges.size());
    const std::size_t first_edge = book_->draw(edges.size());
    for (std::size_t step = 0; step < count; ++step) {
        Variant goal = *std::next(kinds.begin(), static_cast<std::ptrdiff_t>(step % kinds.size()));
        goal.inputs = step < kinds.size() ? goal.inputs : Variant::any;
        Shape shape = edges[(first_edge + step) % edges.size()];
        shape.batch = goal.form == 0 ? shape.batch : std::min(shape.batch, usual_most_groups);
        add_near(taker, shape, goal);
    }
}

/// A layer of a model, with many tokens or else with a tile of them.
void SpecialPlanner::add_large(const Taker& taker) {
    for (const Variant& kind : kinds_among(taker.accepted)) {
        const Variant variant =
            *std::ranges::find_if(taker.accepted, [&](const Variant& one) { return one.meets(kind); });
        if (!book_->add_if_it_fits(taker.id, {2112, 515, 4096}, variant)) {
            book_->add_if_it_fits(taker.id, {7168, book_->geometry(taker.id).n, 4096}, variant);
        }
    }
}

void SpecialPlanner::meet(std::span<const Taker> takers, const Variant& goal) {
    constexpr std::size_t most_tries = 8;
    const std::size_t first = depth_ == Depth::quick ? 0 : book_->draw(takers.size());
    for (std::size_t step = 0; step < std::min(takers.size(), most_tries); ++step) {
        const Taker& taker = takers[(first + step) % takers.size()];
        const Geometry tile = book_->geometry(taker.id);
        if (add_near(taker, met_.size() % 2 == 0 ? tile.ragged() : tile.aligned(), goal)) {
            return;
        }
    }
}

bool SpecialPlanner::add_near(const Taker& taker, const Shape& shape, const Variant& goal) {
    Variant any_recipe = goal;
    any_recipe.recipe = Variant::any;
    std::vector<Variant> suitable;
    std::ranges::copy_if(taker.accepted, std::back_inserter(suitable),
                         [&](const Variant& variant) { return variant.meets(any_recipe); });
    for (int left = suitable.empty() ? 0 : draws_for_a_goal; left > 0; --left) {
        Variant variant = suitable[book_->draw(suitable.size())];
        variant.recipe = goal.recipe != Variant::any ? goal.recipe
                         : left == 1                 ? 0
                                                     : book_->draw(variant_counts().recipe);
        if (is_possible(variant) && add_nearest_fit(taker.id, shape, variant)) {
            met_.push_back(variant);
            return true;
        }
    }
    return false;
}

/// Kernels that unpack or scale may take only whole runs of rows, or of k.
bool SpecialPlanner::add_nearest_fit(std::uint32_t id, const Shape& shape, const Variant& variant) {
    const Geometry tile = book_->geometry(id);
    const auto units = std::to_array<std::pair<i64, i64>>(
        {{1, 1}, {4, 1}, {1, 16}, {4, 32}, {1, 128}, {4, 128}, {16, 128}, {tile.m, std::max<i64>(tile.k, 256)}});
    for (const Shape& near : tile.narrowings(shape)) {
        for (const auto& [rows, depth] : units) {
            if (book_->add_if_it_fits(id, {round_up(near.m, rows), near.n, round_up(near.k, depth), near.batch},
                                      variant)) {
                return true;
            }
        }
    }
    return false;
}

} // namespace tesselt::tools
