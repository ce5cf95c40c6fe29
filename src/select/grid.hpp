// A GridBased table: the measurements of one kind of problem on a lattice of sizes.
#pragma once

#include "select/point.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace tesselt {

enum class GridSource : std::uint8_t { shipped, tuning_file, estimated };

/// Equal for two kinds if measurements of one say something of the other. f16 and bf16 stand in for each other, as do
/// the FP8 types, the transposes, the output types, the epilogues and the layouts of block scales. Groups, gates, block
/// scales and batch invariance change what each solution costs, so no kind without them stands in.
std::uint64_t structure_of(const Kind& kind);

/// How far each solution is from the model across a whole grid, as a logarithm and relative to its rivals.
class Biases {
public:
    Biases() = default;
    Biases(const Backend& backend, std::span<const Point* const> points);

    [[nodiscard]] float of(std::uint32_t id) const { return by_id_.empty() ? 0 : by_id_[id]; }

    /// The part of a point's errors that all its solutions share, and that therefore says nothing about which is best.
    [[nodiscard]] float level(const Point& point) const;

private:
    std::vector<float> by_id_;
};

class Grid {
public:
    /// Sizes so scattered that their lattice is larger than this are no grid, and advise on nothing.
    static constexpr std::size_t most_cells = 1 << 16;

    /// Cheap: each row is compared with the model on first use.
    Grid(const Backend& backend, PackedTables tables, std::vector<const PackedRow*> rows, GridSource source);

    [[nodiscard]] bool stands_in_for(std::uint64_t structure) const { return structure == structure_ && !scattered_; }

    /// How poorly the grid stands in for this problem of its structure; infinite if not at all.
    [[nodiscard]] float distance(const Kind& kind, const Size& size) const;

    /// Adds the corners of the cell around this size, weighted by closeness on a logarithmic scale.
    void add_neighbours(const Size& size, Neighbours& neighbours) const;

    [[nodiscard]] const Biases& biases() const { return lattice().biases; }
    [[nodiscard]] const EntryKey& first_key() const { return rows_.front()->key; }
    [[nodiscard]] std::size_t rows() const { return rows_.size(); }
    [[nodiscard]] GridSource source() const { return source_; }
    [[nodiscard]] bool scattered() const { return scattered_; }

private:
    struct LazyPoint {
        std::once_flag built;
        Point point;
    };

    struct Lattice {
        std::vector<std::int32_t> cells; ///< For each crossing of the axes, the nearest point.
        Biases biases;
    };

    [[nodiscard]] const Point& point(std::size_t row) const;
    [[nodiscard]] const Lattice& lattice() const;
    [[nodiscard]] Size folded(Size size) const;
    [[nodiscard]] bool batched() const { return axes_[3].front() > 1; }
    void fill_cells(Lattice& lattice) const;

    const Backend& backend_;
    PackedTables tables_;
    std::vector<const PackedRow*> rows_;
    GridSource source_;
    std::array<std::vector<std::int64_t>, 4> axes_;
    std::uint64_t structure_;
    bool scattered_ = false;
    mutable std::vector<LazyPoint> points_; ///< One for each row, from when the lattice is built.
    mutable std::once_flag built_;
    mutable Lattice lattice_;
};

/// One grid for each kind and set of conditions in the tables, and another for its batched sizes.
std::vector<std::unique_ptr<Grid>> grids_in(const Backend& backend, const PackedTables& tables, GridSource source);

/// Those that the build estimated for this architecture, if any.
std::vector<std::unique_ptr<Grid>> estimated_grids_for(const Backend& backend);

} // namespace tesselt
