// wgmma for the one width N that a kernel uses.
//
// An asm statement must spell out its N / 2 accumulators, so the generator defines: WGMMA_N, the width as a string;
// WGMMA_SUMS, their operand numbers; WGMMA_OPERANDS(C, d), the operands with the constraint C; and WGMMA_0 to WGMMA_5,
// the numbers of the operands that follow them.
#pragma once

#include "kernels/common/numbers.hpp"

namespace tesselt::ptx {

TESSELT_FN void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
TESSELT_FN void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int pending> TESSELT_FN void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory");
}

/// Keeps the compiler from moving accesses to registers that wgmma uses across this point.
template <class T, int count> TESSELT_FN void pin(T (&registers)[count]) {
    TESSELT_UNROLL
    for (T& value : registers) {
        if constexpr (same_type<T, float>) {
            asm volatile("" : "+f"(value)::"memory");
        } else {
            asm volatile("" : "+r"(value)::"memory");
        }
    }
}

/// Describes an operand in shared memory whose lines are `line_bytes` long (128 or 64) and swizzled as TMA does.
/// `slab_bytes` is the distance to the next 64 rows of an operand that is not K-major.
template <u32 line_bytes, u32 slab_bytes = 0> struct Descriptor {
    u32 low;

    explicit TESSELT_FN Descriptor(u32 address) : low((address & 0x3ffff) >> 4 | slab_bytes >> 4 << 16) {}

    [[nodiscard]] TESSELT_FN u64 at(u32 offset) const {
        constexpr u32 high = (line_bytes == 128 ? 1U : 2U) << 30 | 8 * line_bytes >> 4;
        return u64{high} << 32 | (low + (offset >> 4));
    }
};

#define TESSELT_WGMMA(FORM, TAIL, CONSTRAINT)                                                                          \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, " WGMMA_2 ", 0; wgmma.mma_async.sync.aligned.m64n" WGMMA_N FORM       \
                 " " WGMMA_SUMS ", " WGMMA_0 ", " WGMMA_1 ", p" TAIL "; }"                                             \
                 : WGMMA_OPERANDS(CONSTRAINT, sums)                                                                    \
                 : "l"(a), "l"(b), "r"(static_cast<u32>(accumulate)), "n"(a_k_major ? 0 : 1), "n"(b_k_major ? 0 : 1))

/// Multiplies 32 bytes of k. f32 operands are read as TF32, and only 16-bit operands may be other than K-major.
template <Type a_type, Type b_type, bool a_k_major, bool b_k_major, class Sum>
TESSELT_FN void wgmma(Sum* sums, u64 a, u64 b, bool accumulate) {
    if constexpr (a_type == Type::f16) {
        TESSELT_WGMMA("k16.f32.f16.f16", ", 1, 1, " WGMMA_3 ", " WGMMA_4, "+f");
    } else if constexpr (a_type == Type::bf16) {
        TESSELT_WGMMA("k16.f32.bf16.bf16", ", 1, 1, " WGMMA_3 ", " WGMMA_4, "+f");
    } else if constexpr (a_type == Type::f32) {
        TESSELT_WGMMA("k8.f32.tf32.tf32", ", 1, 1", "+f");
    } else if constexpr (a_type == Type::i8) {
        TESSELT_WGMMA("k32.s32.s8.s8", "", "+r");
    } else if constexpr (a_type == Type::e4m3 && b_type == Type::e4m3) {
        TESSELT_WGMMA("k32.f32.e4m3.e4m3", ", 1, 1", "+f");
    } else if constexpr (a_type == Type::e4m3) {
        TESSELT_WGMMA("k32.f32.e4m3.e5m2", ", 1, 1", "+f");
    } else if constexpr (b_type == Type::e4m3) {
        TESSELT_WGMMA("k32.f32.e5m2.e4m3", ", 1, 1", "+f");
    } else {
        TESSELT_WGMMA("k32.f32.e5m2.e5m2", ", 1, 1", "+f");
    }
}

#undef TESSELT_WGMMA

#define TESSELT_WGMMA(FORM, TAIL)                                                                                      \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, " WGMMA_5 ", 0; wgmma.mma_async.sync.aligned.m64n" WGMMA_N FORM       \
                 " " WGMMA_SUMS ", {" WGMMA_0 ", " WGMMA_1 ", " WGMMA_2 ", " WGMMA_3 "}, " WGMMA_4 ", p, 1, 1" TAIL    \
                 "; }"                                                                                                 \
                 : WGMMA_OPERANDS("+f", sums)                                                                          \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(static_cast<u32>(accumulate)))

/// The same for f16, bf16 or TF32, with A in four registers.
template <Type type> TESSELT_FN void wgmma_from_registers(float* sums, const u32* a, u64 b, bool accumulate) {
    if constexpr (type == Type::f16) {
        TESSELT_WGMMA("k16.f32.f16.f16", ", 0");
    } else if constexpr (type == Type::bf16) {
        TESSELT_WGMMA("k16.f32.bf16.bf16", ", 0");
    } else {
        TESSELT_WGMMA("k8.f32.tf32.tf32", "");
    }
}

#undef TESSELT_WGMMA

} // namespace tesselt::ptx
