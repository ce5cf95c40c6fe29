// Several products as one grouped problem.
#pragma once

#include "compat/hipblaslt/ext_product.hpp"
#include "tesselt/member.hpp"

#include <span>

namespace tesselt::lt {

/// The problem that has these parts as its members. Refuses parts that differ in more than a member can say.
Problem grouped_problem(std::span<const Job> parts, const Device& device);

Member member_of(const Job& part);

/// The engine cannot see a member's pointers from the host, so this refuses those that it would.
void check_pointers(const Job& part, std::size_t index);

/// Fills in the fields that the engine does not read too.
hipblaslt_ext::UserArguments user_arguments_of(const Job& part);

} // namespace tesselt::lt
