// The keys of a row that describe groups and members.
#pragma once

#include "tools/row.hpp"

#include <string>

namespace tesselt::tools {

/// Sizes that are listed also give the number of groups and the length that they cut, unless the row does.
Row with_group_defaults(const Row& row);
void read_groups(const Row& row, Case& source);

/// For a row with `grouped_gemm`. A list that is shorter than another repeats its last value.
Case case_of_members(const Row& row);

void write_groups(const Case& source, Settings& settings);

/// Such as " b8", " n/64 skewed" or " 3 members". Empty for a single product.
std::string batch_summary(const Case& source);

} // namespace tesselt::tools
