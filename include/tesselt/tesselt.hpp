// Tesselt's C++ API.
#pragma once

#include "tesselt/device.hpp"  // IWYU pragma: export
#include "tesselt/error.hpp"   // IWYU pragma: export
#include "tesselt/log.hpp"     // IWYU pragma: export
#include "tesselt/matmul.hpp"  // IWYU pragma: export
#include "tesselt/ops.hpp"     // IWYU pragma: export
#include "tesselt/problem.hpp" // IWYU pragma: export
#include "tesselt/types.hpp"   // IWYU pragma: export
#include "tesselt/weights.hpp" // IWYU pragma: export
