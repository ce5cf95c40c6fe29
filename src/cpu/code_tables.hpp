// The values of 4-bit and 8-bit codes, for kernels that look them up in registers.
#pragma once

#include "tesselt/types.hpp"

namespace tesselt::cpu {

/// 16 values of type `element`, f32 or bf16. A `u4`'s are for the usual zero point, and those for any other begin as
/// many values earlier as it is greater.
const char* nibble_table(Type type, Type element);

/// The low bytes of the 256 values as bf16, and then the high bytes. `type` is i8 or FP8.
const char* byte_table(Type type);

} // namespace tesselt::cpu
