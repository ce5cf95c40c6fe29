// The ways in which one shape can be posed: input types, transposes, storage, what is done with the sums, and groups
// or gates.
#pragma once

#include "core/backend.hpp"
#include "tools/case.hpp"

#include <compare>
#include <cstdint>

namespace tesselt::tools {

struct Shape {
    std::int64_t m;
    std::int64_t n;
    std::int64_t k;
    std::int64_t batch = 1;

    auto operator<=>(const Shape&) const = default;
};

/// Positions in five lists. In a goal, `any` stands for whichever fits.
struct Variant {
    static constexpr int any = -1;

    int inputs = any;
    int transposes = any;
    int storage = any;
    int recipe = any;
    int form = any; ///< 0 has no groups, members or gate.

    auto operator<=>(const Variant&) const = default;

    [[nodiscard]] bool meets(const Variant& goal) const {
        return (goal.inputs == any || goal.inputs == inputs) &&
               (goal.transposes == any || goal.transposes == transposes) &&
               (goal.storage == any || goal.storage == storage) && (goal.recipe == any || goal.recipe == recipe) &&
               (goal.form == any || goal.form == form);
    }
};

/// The lengths of the lists.
Variant variant_counts();

/// Recipe 0 is the plain product. It and the next few reach the most code, and are the ones for a quick check.
inline constexpr int quick_recipes = 4;

/// The inputs from here on have block scales or are narrow weights.
inline constexpr int ordinary_inputs = 25;

/// Tells those apart by the kind of kernel that they need: block-scaled FP8, MX, 4-bit weights, 8-bit weights, others.
int family_of(int inputs);

/// Whether it makes a valid problem. All do that have form 0 and ordinary inputs.
bool is_possible(const Variant& variant);

inline constexpr std::size_t ample_workspace = std::size_t{1} << 30;

/// It has `ample_workspace`. With groups or members, the shape is that of the first, and `batch` adds others.
Case case_of(const Shape& shape, const Variant& variant);

/// A solution with the overrides that the variant asks for.
Choice choice_of(std::uint32_t id, const Variant& variant);

} // namespace tesselt::tools
