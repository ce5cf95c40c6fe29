// The ordinary products that a case is made of, and what they cost.
#pragma once

#include "tools/case.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace tesselt::tools {

/// The length of the dimension that groups of m, n or k cut.
std::int64_t cut_length(const Problem& problem);

/// One for each group. Throws `Status::invalid_value` if the case's groups do not suit its problem.
std::vector<std::int64_t> group_sizes(const Case& source);

/// Each member as a strided case with no amax and no workspace. So that no kernel can take one member's scalars for
/// another's, odd members have alpha and beta negated and a higher clamp, and every fourth has beta 0.
std::vector<Case> member_cases(const Case& source);

/// Gives a case these members, and their mean sizes as its typical ones.
void set_members(Case& source, std::vector<MemberShape> members);

/// The axis of the input that is quantised or 8 bits wide, if the other is f16 or bf16 with no block scales.
std::optional<Axis> weights_axis(const Problem& problem);

/// Multiplications and additions of real numbers in the product. Groups count as filling their dimension, and
/// members as typical.
double operations(const Problem& problem);
double operations(const Case& source);

/// The bytes that a case must read and write, each once.
std::size_t traffic_bytes(const Case& source);

} // namespace tesselt::tools
