// The sizes at which a solution is most likely to go wrong.
#pragma once

#include "tools/verify/variants.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace tesselt::tools {

struct Geometry {
    i64 m, n, k; // Of a tile.
    i64 depth;   // The k that fills the pipeline.
    i64 parts;
    i64 deep; // Enough for several laps of the pipeline, or for many parts if their count depends on the problem.

    explicit Geometry(const SolutionInfo& solution)
        : m(std::max(solution.tile_m, 1)), n(std::max(solution.tile_n, 1)), k(std::max(solution.tile_k, 1)),
          depth(k * std::max(solution.stages, 1)), parts(solution.k_parts > 0 ? solution.k_parts : 3),
          deep(depth * (solution.k_parts > 0 ? 3 * parts : 40)) {}

    /// Ragged in every direction. It reaches more of a kernel than any other one shape.
    [[nodiscard]] Shape ragged() const { return {2 * m + 5, n + 3, parts * (depth + k) + 7, 2}; }
    /// Every edge is a multiple of 16 bytes, but none ends a tile.
    [[nodiscard]] Shape aligned() const { return {m + 16, 2 * n + 16, parts * (depth + k) + 16, 2}; }
    [[nodiscard]] Shape whole() const { return {2 * m, n, parts * depth}; }

    [[nodiscard]] std::vector<Shape> edges(i64 all_units) const {
        const i64 units = ceil_div(all_units, parts);
        const auto across = static_cast<i64>(std::ceil(std::sqrt(2.3 * static_cast<double>(units))));
        const auto short_of = [](i64 size, i64 by) { return std::max<i64>(size - by, 1); };
        return {ragged(),
                aligned(),
                whole(),
                {1, 1, 1},
                {m + 1, n + 1, 0},
                {short_of(m, 3), short_of(n, 1), short_of(parts * k, 5), 3},
                {m + 8, 3 * n - 1, parts * short_of(depth, k)},
                {short_of(m, 8), n + 8, deep + k + 24},
                {across * m + 8, across * n - 1, parts * (depth + k) + 8},
                {m, short_of(n, 2), parts * 2 * k, 2 * units + 3}};
    }

    /// The shape itself, then the nearest ones for kernels that take only one tile along some axis.
    [[nodiscard]] std::array<Shape, 5> narrowings(const Shape& shape) const {
        const auto one_tile = [](i64 size, i64 tile) { return size > tile ? (size - 1) % tile + 1 : size; };
        const i64 tiles_m = ceil_div(shape.m, m);
        const i64 tiles_n = ceil_div(shape.n, n);
        const Shape single{one_tile(shape.m, m), one_tile(shape.n, n), shape.k, shape.batch * tiles_m * tiles_n};
        return {shape,
                {shape.m + (tiles_n - 1) * tiles_m * m, single.n, shape.k, shape.batch},
                {single.m, shape.n + (tiles_m - 1) * tiles_n * n, shape.k, shape.batch},
                single,
                {single.m, single.n, one_tile(shape.k, k), single.batch}};
    }
};

} // namespace tesselt::tools
