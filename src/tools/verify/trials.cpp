// The cross product of solutions, sizes, types, layouts and epilogues is far too large. So each solution meets each
// of its edge sizes once, with the rest drawn afresh, and then each kernel meets whatever it has still missed.
#include "tools/verify/trials.hpp"

#include "core/validate.hpp"
#include "tools/verify/special_trials.hpp"
#include "tools/verify/trial_book.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <string_view>

namespace tesselt::tools {
namespace {

constexpr std::array<Shape, 3> large_shapes{{{4099, 2053, 129}, {1536, 6144, 3072}, {24, 168, 96, 6144}}};

/// What has been found out about one kernel, and what it has been given.
struct Kernel {
    std::vector<std::uint32_t> ids;
    std::vector<Variant> accepted; // With the plain recipe.
    std::vector<Variant> met;
};

class Planner {
public:
    Planner(TrialBook& book, Depth depth) : book_(book), depth_(depth) {}

    void add_kernel(const std::vector<std::uint32_t>& ids) {
        Kernel kernel{ids, {}, {}};
        find_accepted(kernel);
        if (depth_ != Depth::quick) {
            for (const std::uint32_t id : kernel.ids) {
                add_solution(kernel, id);
            }
        }
        if (depth_ != Depth::quick && book_.backend().info().kind == DeviceKind::cpu) {
            add_every_width(kernel);
        }
        for (const Variant& goal : goals(kernel)) {
            if (std::ranges::none_of(kernel.met, [&](const Variant& variant) { return variant.meets(goal); })) {
                meet(kernel, goal);
            }
        }
    }

private:
    int draw(std::size_t bound) { return book_.draw(bound); }
    [[nodiscard]] Geometry geometry(std::uint32_t id) const { return book_.geometry(id); }

    void find_accepted(Kernel& kernel) const {
        const Variant counts = variant_counts();
        const auto fits_somehow = [&](const Variant& variant) {
            return std::ranges::any_of(std::set{kernel.ids.front(), kernel.ids.back()}, [&](std::uint32_t id) {
                const Geometry tile = geometry(id);
                const std::array<Shape, 5> shapes = tile.narrowings(tile.whole());
                return book_.fit(id, shapes[0], variant) || book_.fit(id, shapes[3], variant) ||
                       book_.fit(id, shapes[4], variant);
            });
        };
        for (int storage = 0; storage < counts.storage; ++storage) {
            for (int transposes = 0; transposes < counts.transposes; ++transposes) {
                for (int inputs = 0; inputs < ordinary_inputs; ++inputs) {
                    if (const Variant variant{inputs, transposes, storage, 0, 0}; fits_somehow(variant)) {
                        kernel.accepted.push_back(variant);
                    }
                }
            }
        }
    }

    /// Adds the first variant that meets the goal and fits, counting from the `turn`th.
    bool add_first_fit(Kernel& kernel, std::uint32_t id, const Shape& shape, const Variant& goal, std::size_t turn) {
        for (std::size_t step = 0; step < kernel.accepted.size(); ++step) {
            Variant variant = kernel.accepted[(turn + step) % kernel.accepted.size()];
            variant.recipe = goal.recipe;
            if (variant.meets(goal) && book_.add_if_it_fits(id, shape, variant)) {
                kernel.met.push_back(variant);
                return true;
            }
        }
        return false;
    }

    bool add_near(Kernel& kernel, std::uint32_t id, const Shape& shape, const Variant& goal) {
        const std::size_t turn = draw(kernel.accepted.size());
        return std::ranges::any_of(geometry(id).narrowings(shape),
                                   [&](const Shape& near) { return add_first_fit(kernel, id, near, goal, turn); });
    }

    void add_solution(Kernel& kernel, std::uint32_t id) {
        for (const Shape& shape : geometry(id).edges(book_.backend().info().units)) {
            if (!add_near(kernel, id, shape, {.recipe = draw(variant_counts().recipe)})) {
                add_near(kernel, id, shape, {.recipe = 0});
            }
        }
        for (const Shape& shape : depth_ == Depth::full ? std::span(large_shapes) : std::span<const Shape>()) {
            constexpr int dense = 1; // As users store them, where the solution allows.
            if (!add_first_fit(kernel, id, shape, {.storage = dense, .recipe = 0}, 0)) {
                add_first_fit(kernel, id, shape, {.recipe = 0}, 0);
            }
        }
    }

    /// The CPU has code for each number of columns in its last tile, and each type of sums.
    void add_every_width(Kernel& kernel) {
        std::set<Type> sums;
        for (const Variant& variant : kernel.accepted) {
            if (!sums.insert(sum_type(case_of({1, 1, 1}, variant).problem)).second) {
                continue;
            }
            for (i64 n = 1; n <= 16; ++n) {
                for (const i64 m : {3, 40}) {
                    add_first_fit(kernel, kernel.ids.front(), {m, n, 19}, {.inputs = variant.inputs, .recipe = 0},
                                  draw(kernel.accepted.size()));
                }
            }
        }
    }

    [[nodiscard]] std::set<Variant> goals(const Kernel& kernel) const {
        const bool quick = depth_ == Depth::quick;
        std::set<Variant> found;
        std::set<int> inputs;
        for (const Variant& variant : kernel.accepted) {
            inputs.insert(variant.inputs);
            found.insert({.inputs = variant.inputs, .transposes = quick ? Variant::any : variant.transposes});
            found.insert({.transposes = variant.transposes, .storage = quick ? Variant::any : variant.storage});
            found.insert({.inputs = quick ? Variant::any : variant.inputs, .storage = variant.storage});
        }
        // The type of the inputs decides that of the outputs. A kernel that takes few has special code for each.
        const std::set<int> paired = !quick && inputs.size() <= 2 ? inputs : std::set{Variant::any};
        for (int recipe = 0; recipe < (quick ? quick_recipes : variant_counts().recipe); ++recipe) {
            for (const int input : paired) {
                found.insert({.inputs = input, .recipe = recipe});
            }
        }
        return found;
    }

    void meet(Kernel& kernel, Variant goal) {
        const bool any_recipe = goal.recipe == Variant::any;
        const std::size_t first = depth_ == Depth::quick ? 0 : draw(kernel.ids.size());
        for (const int recipe : {any_recipe ? draw(quick_recipes) : goal.recipe, any_recipe ? 0 : goal.recipe}) {
            goal.recipe = recipe;
            for (std::size_t step = 0; step < kernel.ids.size(); ++step) {
                const std::uint32_t id = kernel.ids[(first + step) % kernel.ids.size()];
                const Geometry tile = geometry(id);
                const bool ragged_first = (kernel.met.size() + recipe) % 2 == 0;
                if (add_near(kernel, id, ragged_first ? tile.ragged() : tile.aligned(), goal) ||
                    add_near(kernel, id, tile.whole(), goal)) {
                    return;
                }
            }
        }
    }

    TrialBook& book_;
    Depth depth_;
};

} // namespace

TrialPlan plan_trials(const Backend& backend, std::span<const std::uint32_t> ids, Depth depth) {
    std::map<std::string_view, std::vector<std::uint32_t>> kernels;
    for (const std::uint32_t id : ids) {
        kernels[backend.solutions()[id].kernel].push_back(id);
    }
    TrialBook book(backend);
    Planner planner(book, depth);
    SpecialPlanner special_planner(book, depth);
    TrialPlan plan;
    const auto tried = [&](std::uint32_t id) { return book.has(id); };
    for (const auto& [name, solutions] : kernels) {
        planner.add_kernel(solutions);
        special_planner.add_kernel(solutions);
        if (depth != Depth::quick || std::ranges::none_of(solutions, tried)) {
            std::ranges::remove_copy_if(solutions, std::back_inserter(plan.unmet), tried);
        }
    }
    plan.trials = std::move(book).take();
    return plan;
}

} // namespace tesselt::tools
