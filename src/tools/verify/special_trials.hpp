// Trials with groups, members, gates, block scales and narrow weights.
#pragma once

#include "tools/verify/trial_book.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace tesselt::tools {

class SpecialPlanner {
public:
    SpecialPlanner(TrialBook& book, Depth depth);

    /// Call it once the kernel has its ordinary trials. A solution with none gets all its edge sizes here.
    void add_kernel(std::span<const std::uint32_t> ids);

private:
    /// A variant, bound once, whose sizes are overwritten for each solution.
    struct Probe {
        Variant variant;
        Gemm gemm;
    };
    struct Taker {
        std::uint32_t id;
        std::vector<Variant> accepted;
    };

    std::vector<Variant> accepted_by(std::uint32_t id);
    void add_solution(const Taker& taker);
    void add_large(const Taker& taker);
    void meet(std::span<const Taker> takers, const Variant& goal);
    bool add_near(const Taker& taker, const Shape& shape, const Variant& goal);
    bool add_nearest_fit(std::uint32_t id, const Shape& shape, const Variant& variant);

    TrialBook* book_;
    Depth depth_;
    std::vector<Probe> probes_;
    std::vector<Variant> met_; // By the kernel in hand.
};

} // namespace tesselt::tools
