// Reads of shared memory that arrive in the layout of NVIDIA's 16-bit matrix instructions.
#pragma once

#include "kernels/common/element_io.hpp"

namespace tesselt::ptx {

#if defined(__CUDA_ARCH__)

/// Reads four 8 x 8 matrices, of whose 32 rows each lane names one. Of each matrix, lane 4r + c receives elements 2c
/// and 2c + 1 of row r or, if `transposed`, of column r.
template <bool transposed> TESSELT_FN Packed<u32, 4> load_matrices(const char* row) {
    Packed<u32, 4> words;
#define TESSELT_LOAD(form)                                                                                             \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"                            \
                 : "=r"(words.at[0]), "=r"(words.at[1]), "=r"(words.at[2]), "=r"(words.at[3])                          \
                 : "r"(static_cast<u32>(__cvta_generic_to_shared(row)))                                                \
                 : "memory")
    if constexpr (transposed) {
        TESSELT_LOAD(".trans");
    } else {
        TESSELT_LOAD("");
    }
#undef TESSELT_LOAD
    return words;
}

#elif defined(__HIP_DEVICE_COMPILE__) // Declared for discarded branches.

template <bool transposed> __attribute__((device)) Packed<u32, 4> load_matrices(const char* row);

#else // The simulator defines this.

Packed<u32, 4> load_matrices(const char* row, bool transposed);
template <bool transposed> Packed<u32, 4> load_matrices(const char* row) { return load_matrices(row, transposed); }

#endif

} // namespace tesselt::ptx
