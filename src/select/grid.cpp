#include "select/grid.hpp"

#include "select/estimates.hpp"
#include "select/packed_bytes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace tesselt {
namespace {

/// A corner this far from the query would cost a call of the model and hardly ever change the choice.
constexpr float least_weight = 0.06F;

/// Each of these is compared with the model before the first choice is made, so they set the time of that choice.
constexpr std::size_t points_for_biases = 300;

/// An average that stays near a prior until it has seen a few values.
struct Mean {
    float sum = 0;
    float count = 0;

    void add(float value) {
        sum += value;
        count += 1;
    }
    [[nodiscard]] float given(float prior) const { return (sum + 2 * prior) / (count + 2); }
};

Type alike(Type type) { return type == Type::f16 ? Type::bf16 : is_fp8(type) ? Type::e4m3 : type; }

float octaves(std::int64_t low, std::int64_t high) {
    return low < high ? std::log2(static_cast<float>(high) / static_cast<float>(low)) : 0;
}

/// The two lines of an axis around a value, and the share of the upper one.
struct Bracket {
    std::size_t lower;
    float share;
};

Bracket bracket(const std::vector<std::int64_t>& axis, std::int64_t value) {
    const auto above = static_cast<std::size_t>(std::ranges::upper_bound(axis, value) - axis.begin());
    if (above == 0 || above == axis.size() || axis[above - 1] == value) {
        return {std::max<std::size_t>(above, 1) - 1, 0};
    }
    const float width = octaves(axis[above - 1], axis[above]);
    return {above - 1, width > 0 ? octaves(axis[above - 1], value) / width : 0};
}

} // namespace

std::uint64_t structure_of(const Kind& kind) {
    const auto flags = kind.gated | kind.invariant << 1 | kind.blocks[0].present() << 2 | kind.blocks[1].present() << 3;
    return packed_bytes(alike(kind.a), alike(kind.b), kind.round_a, kind.round_b, kind.grouping,
                        is_fp8(kind.a) ? Precision::standard : kind.precision, flags);
}

// Each error is taken as the point's level plus the solution's bias, and the two are fitted in turn. A solution that
// was seldom or never timed takes after the others of its kernel.
Biases::Biases(const Backend& backend, std::span<const Point* const> points) : by_id_(backend.solutions().size()) {
    const auto solutions = backend.solutions();
    std::unordered_map<std::string_view, std::size_t> kernel_ids;
    std::vector<std::size_t> kernel_of;
    kernel_of.reserve(solutions.size());
    for (const SolutionInfo& solution : solutions) {
        kernel_of.push_back(kernel_ids.try_emplace(solution.kernel, kernel_ids.size()).first->second);
    }
    for (int pass = 0; pass < 4; ++pass) {
        std::vector<Mean> of_solution(solutions.size());
        std::vector<Mean> of_kernel(kernel_ids.size());
        for (const Point* point : points) {
            if (!point->calibrates || point->residuals.size() < 2) {
                continue;
            }
            const float shared = level(*point);
            for (const Residual& residual : point->residuals) {
                const float error = std::clamp(residual.error - shared, -0.7F, 0.7F);
                of_solution[residual.id].add(error);
                of_kernel[kernel_of[residual.id]].add(error);
            }
        }
        for (std::size_t id = 0; id < solutions.size(); ++id) {
            by_id_[id] = of_solution[id].given(of_kernel[kernel_of[id]].given(0));
        }
    }
}

float Biases::level(const Point& point) const {
    float sum = 0;
    for (const Residual& residual : point.residuals) {
        sum += residual.error - of(residual.id);
    }
    return sum / static_cast<float>(point.residuals.size());
}

Grid::Grid(const Backend& backend, PackedTables tables, std::vector<const PackedRow*> rows, GridSource source)
    : backend_(backend), tables_(std::move(tables)), rows_(std::move(rows)), source_(source),
      structure_(structure_of(first_key().kind)) {
    for (const PackedRow* row : rows_) {
        for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
            const std::int64_t value = row->key.size[axis];
            const auto place = std::ranges::lower_bound(axes_[axis], value);
            if (place == axes_[axis].end() || *place != value) {
                axes_[axis].insert(place, value);
            }
        }
    }
    double cells = 1;
    for (const auto& axis : axes_) {
        cells *= static_cast<double>(axis.size());
    }
    scattered_ = cells > most_cells;
}

/// To a grid without batches, a batch is more tiles along the longer side. Groups of n are already counted in n.
Size Grid::folded(Size size) const {
    if (!batched() && first_key().kind.grouping != Grouping::columns) {
        size[size[0] > size[1] ? 0 : 1] *= std::exchange(size[3], 1);
    }
    return size;
}

float Grid::distance(const Kind& kind, const Size& size) const {
    const Kind& own = first_key().kind;
    if (batched() && size[3] == 1) {
        return std::numeric_limits<float>::infinity();
    }
    const auto cost = [](bool differs, float amount) { return differs ? amount : 0; };
    float sum = cost(own.a != kind.a || own.b != kind.b, 0.1F) + cost(own.d != kind.d, 0.1F) +
                cost(own.trans_a != kind.trans_a, 0.6F) + cost(own.trans_b != kind.trans_b, 0.5F) +
                cost(own.precision != kind.precision, 1) + cost(own.alignment != kind.alignment, 0.2F) +
                cost(own.epilogue != kind.epilogue, 0.1F) + cost(own.blocks != kind.blocks, 0.2F) +
                cost(source_ != GridSource::tuning_file, 0.3F) + cost(first_key().units != backend_.info().units, 1) +
                (batched() ? 0 : octaves(1, size[3]) / 4);
    const Size inside = folded(size);
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        sum += octaves(inside[axis], axes_[axis].front()) + octaves(axes_[axis].back(), inside[axis]);
    }
    return sum;
}

/// Crossings that were not measured borrow a point: first along k, which changes the best solution least.
void Grid::fill_cells(Lattice& lattice) const {
    const std::array<std::size_t, 4> steps{axes_[1].size() * axes_[2].size() * axes_[3].size(),
                                           axes_[2].size() * axes_[3].size(), axes_[3].size(), 1};
    std::vector<std::int32_t>& cells = lattice.cells;
    cells.assign(steps[0] * axes_[0].size(), -1);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
        std::size_t cell = 0;
        for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
            cell += steps[axis] * bracket(axes_[axis], rows_[i]->key.size[axis]).lower;
        }
        cells[cell] = static_cast<std::int32_t>(i);
    }
    for (const std::size_t axis : {2, 3, 0, 1}) {
        const std::size_t step = steps[axis];
        const auto has_lower = [&](std::size_t cell) { return cell / step % axes_[axis].size() > 0; };
        for (std::size_t cell = 0; cell < cells.size(); ++cell) {
            if (cells[cell] < 0 && has_lower(cell)) {
                cells[cell] = cells[cell - step];
            }
        }
        for (std::size_t cell = cells.size(); cell-- > step;) {
            if (cells[cell - step] < 0 && has_lower(cell)) {
                cells[cell - step] = cells[cell];
            }
        }
    }
}

const Point& Grid::point(std::size_t row) const {
    auto& [built, point] = points_[row];
    std::call_once(built,
                   [&] { points_[row].point = point_of(backend_, rows_[row]->key, tables_.timings_of(*rows_[row])); });
    return point;
}

const Grid::Lattice& Grid::lattice() const {
    std::call_once(built_, [&] {
        points_ = std::vector<LazyPoint>(rows_.size());
        fill_cells(lattice_);
        // Steps of the golden ratio fall evenly on the lines of every axis.
        const double share = static_cast<double>(points_for_biases) / static_cast<double>(rows_.size());
        std::vector<const Point*> sample;
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            if (std::fmod(static_cast<double>(row) * std::numbers::phi, 1) < share) {
                sample.push_back(&point(row));
            }
        }
        lattice_.biases = Biases(backend_, sample);
    });
    return lattice_;
}

void Grid::add_neighbours(const Size& size, Neighbours& neighbours) const {
    const Lattice& built = lattice();
    const Size inside = folded(size);
    std::array<std::pair<std::size_t, float>, 16> corners{{{0, 1}}};
    std::size_t count = 1;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        const auto [lower, share] = bracket(axes_[axis], inside[axis]);
        for (std::size_t i = 0; i < count; ++i) {
            auto& [cell, weight] = corners[i];
            cell = cell * axes_[axis].size() + lower;
            corners[count + i] = {cell + 1, weight * share};
            weight *= 1 - share;
        }
        count *= share > 0 ? 2 : 1;
    }
    for (const auto& [cell, weight] : std::span(corners.data(), count)) {
        if (weight >= least_weight) {
            neighbours.add(point(static_cast<std::size_t>(built.cells[cell])), weight, Origin::grid_table);
        }
    }
}

std::vector<std::unique_ptr<Grid>> grids_in(const Backend& backend, const PackedTables& tables, GridSource source) {
    std::vector<std::unique_ptr<Grid>> grids;
    for (auto row = tables.rows.begin(); row != tables.rows.end();) {
        const EntryKey& first = row->key;
        std::array<std::vector<const PackedRow*>, 2> by_batching;
        for (; row != tables.rows.end() && row->key.table == first.table && row->key.kind == first.kind &&
               row->key.units == first.units && row->key.workspace_bytes == first.workspace_bytes;
             ++row) {
            by_batching[row->key.size[3] > 1 ? 1 : 0].push_back(&*row);
        }
        for (std::vector<const PackedRow*>& rows : by_batching) {
            if (first.table == Table::grid && !rows.empty()) {
                grids.push_back(std::make_unique<Grid>(backend, tables, std::move(rows), source));
            }
        }
    }
    return grids;
}

std::vector<std::unique_ptr<Grid>> estimated_grids_for(const Backend& backend) {
    const auto arrays = std::make_shared<std::pair<std::vector<PackedRow>, std::vector<PackedTiming>>>();
    auto& [rows, timings] = *arrays;
    for (const auto& [kind, units, favourites] : estimated_grids(backend.info().arch)) {
        for (std::size_t point = 0; point < favourites.size(); ++point) {
            const EntryKey key{Table::grid, kind, units, EstimatedGrid::workspace_bytes, EstimatedGrid::size_at(point)};
            rows.push_back({key, static_cast<std::uint32_t>(timings.size()), 1});
            timings.push_back({favourites[point], 0});
        }
    }
    return grids_in(backend, {rows, timings, arrays}, GridSource::estimated);
}

} // namespace tesselt
