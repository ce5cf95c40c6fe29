#pragma once

#include "kernels/common/gemm.hpp"

#include <functional>

namespace tesselt::cpu {

/// What each batch of a problem is like, if it is one group of about the usual size.
Gemm typical_group(const Gemm& gemm);

/// Hands `multiply` each group that has elements, as an ordinary problem and perhaps on several threads at once. It
/// also sees to amax, and to the columns past the last group.
void for_each_group(const Gemm& gemm, const std::function<void(const Gemm&)>& multiply);

} // namespace tesselt::cpu
