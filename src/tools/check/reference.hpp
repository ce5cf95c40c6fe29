// The FP64 reference. It works from the public `Problem`, and shares no arithmetic with any kernel.
#pragma once

#include "kernels/tools/estimate.hpp"
#include "tools/case_memory.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace tesselt::tools {

/// What one output of a call must hold, or one group's part of it.
struct Expectation {
    std::string_view name;
    std::string label; ///< Of the group or the member.
    const Block* block;
    Tensor tensor;
    Sample sample;    ///< Empty if nothing may be written.
    Buffer intervals; ///< One for each part of each sampled element.

    [[nodiscard]] Interval* allowed() const { return reinterpret_cast<Interval*>(intervals.get()); }
    [[nodiscard]] i64 values() const { return sample.elements() * parts_of(tensor.type); }
};

/// For each piece D, then aux and the bias gradient if it has them; and last amax. Every block that a call may write
/// is among them. It is computed where the operands are.
std::vector<Expectation> expected_outputs(Testbed& testbed, const CaseMemory& memory, double effort);

} // namespace tesselt::tools
