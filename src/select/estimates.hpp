// Grids for the cards that nobody has measured, which the build makes from the cost model.
#pragma once

#include "select/tables/entry.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace tesselt {

struct EstimatedGrid {
    static constexpr std::array<std::int64_t, 6> sides{16, 64, 256, 1024, 4096, 16384};
    static constexpr std::size_t points = sides.size() * sides.size() * sides.size();
    static constexpr std::uint64_t workspace_bytes = 32 << 20;

    static Size size_at(std::size_t point) {
        constexpr std::size_t count = sides.size();
        return {sides[point / count / count], sides[point / count % count], sides[point % count], 1};
    }

    Kind kind;
    int units;
    std::array<std::int32_t, points> favourites; ///< The index of a solution for each size.
};

std::span<const EstimatedGrid> estimated_grids(std::string_view arch);

} // namespace tesselt
