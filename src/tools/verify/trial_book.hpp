#pragma once

#include "tools/verify/geometry.hpp"
#include "tools/verify/trials.hpp"

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace tesselt::tools {

/// The trials that have been chosen so far. Solutions that are given the same case share it.
class TrialBook {
public:
    explicit TrialBook(const Backend& backend) : backend_(&backend) {}

    [[nodiscard]] const Backend& backend() const { return *backend_; }
    [[nodiscard]] Geometry geometry(std::uint32_t id) const { return Geometry(backend_->solutions()[id]); }

    /// A number below `bound`. Counting in step instead would tie some sizes to some recipes for good.
    int draw(std::size_t bound);

    [[nodiscard]] Fit fit(std::uint32_t id, const Shape& shape, const Variant& variant) const;
    /// Returns whether it fits.
    bool add_if_it_fits(std::uint32_t id, const Shape& shape, const Variant& variant);
    [[nodiscard]] bool has(std::uint32_t id) const { return tried_.contains(id); }

    [[nodiscard]] std::vector<Trial> take() &&;

private:
    const Backend* backend_;
    std::map<std::pair<Shape, Variant>, Trial> trials_;
    std::set<std::uint32_t> tried_;
    std::uint64_t draws_ = 0;
};

/// What a back end would be handed for this case, with addresses that are aligned as its operands would be.
Gemm as_bound(const Case& source, const DeviceInfo& device);

} // namespace tesselt::tools
