#pragma once

#include "tools/case_parts.hpp"
#include "tools/testbed.hpp"

namespace tesselt::tools {

/// The least time that the hardware could take, from rates measured on it. 0 for a device that has none.
double floor_us(const Testbed& testbed, const Case& source);

} // namespace tesselt::tools
