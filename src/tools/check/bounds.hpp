// How far from the truth a long sum may be while it keeps the promised precision.
#pragma once

#include "kernels/tools/estimate.hpp"
#include "tools/case.hpp"

namespace tesselt::tools {

/// For sums of `k` products in a case whose problem is validated.
SumBound product_bound(const Case& source, i64 k, bool device_has_tf32);

/// For `terms` additions in the given type. It takes the terms for integers; whoever sees otherwise clears
/// `exact_below`.
SumBound addition_bound(Type type, i64 terms, Data data);

} // namespace tesselt::tools
