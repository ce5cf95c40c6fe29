// Eight floats at a time, for the parts of selection that are worth it.
#pragma once

// Neither clone fuses a multiply with an add, so every x86 host makes the same choice.
// The loader picks a clone before ThreadSanitizer has started, in code that it instruments.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define TESSELT_WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define TESSELT_WIDEST_VECTORS
#endif

namespace tesselt::gpu {

inline constexpr int float_lanes = 8;

using Floats = float __attribute__((vector_size(float_lanes * sizeof(float))));

} // namespace tesselt::gpu
