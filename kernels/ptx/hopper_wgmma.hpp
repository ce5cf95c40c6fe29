// wgmma for the few widths N that a kernel uses.
//
// An asm statement must spell out its N / 2 accumulators, so the generator defines WGMMA_WIDTHS(X, ...). For each width
// it calls X with N; the accumulators' operand numbers; a macro that gives those operands, from a constraint and an
// array; the numbers of the six operands that follow them; and its own further arguments.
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

#define TESSELT_WGMMA_OF(N, SUMS, OPERANDS, P0, P1, P2, P3, P4, P5, FORM, TAIL, CONSTRAINT)                            \
    if constexpr (width == N) {                                                                                        \
        asm volatile("{ .reg .pred p; setp.ne.u32 p, " P2 ", 0; wgmma.mma_async.sync.aligned.m64n" #N FORM " " SUMS    \
                     ", " P0 ", " P1 ", p" TAIL(P3, P4) "; }"                                                          \
                     : OPERANDS(CONSTRAINT, sums)                                                                      \
                     : "l"(a), "l"(b), "r"(static_cast<u32>(accumulate)), "n"(a_k_major ? 0 : 1),                      \
                       "n"(b_k_major ? 0 : 1));                                                                        \
    }
#define TESSELT_WGMMA(FORM, TAIL, CONSTRAINT) WGMMA_WIDTHS(TESSELT_WGMMA_OF, FORM, TAIL, CONSTRAINT)
#define TESSELT_NOTHING(A, B) ""
#define TESSELT_SIGNS(A, B) ", 1, 1"
#define TESSELT_SIGNS_AND_MAJORS(A, B) ", 1, 1, " A ", " B

/// Multiplies 32 bytes of k. f32 operands are read as TF32, and only 16-bit operands may be other than K-major.
template <int width, Type a_type, Type b_type, bool a_k_major, bool b_k_major, class Sum>
TESSELT_FN void wgmma(Sum* sums, u64 a, u64 b, bool accumulate) {
    if constexpr (a_type == Type::f16) {
        TESSELT_WGMMA("k16.f32.f16.f16", TESSELT_SIGNS_AND_MAJORS, "+f");
    } else if constexpr (a_type == Type::bf16) {
        TESSELT_WGMMA("k16.f32.bf16.bf16", TESSELT_SIGNS_AND_MAJORS, "+f");
    } else if constexpr (a_type == Type::f32) {
        TESSELT_WGMMA("k8.f32.tf32.tf32", TESSELT_SIGNS, "+f");
    } else if constexpr (a_type == Type::i8) {
        TESSELT_WGMMA("k32.s32.s8.s8", TESSELT_NOTHING, "+r");
    } else if constexpr (a_type == Type::e4m3 && b_type == Type::e4m3) {
        TESSELT_WGMMA("k32.f32.e4m3.e4m3", TESSELT_SIGNS, "+f");
    } else if constexpr (a_type == Type::e4m3) {
        TESSELT_WGMMA("k32.f32.e4m3.e5m2", TESSELT_SIGNS, "+f");
    } else if constexpr (b_type == Type::e4m3) {
        TESSELT_WGMMA("k32.f32.e5m2.e4m3", TESSELT_SIGNS, "+f");
    } else {
        TESSELT_WGMMA("k32.f32.e5m2.e5m2", TESSELT_SIGNS, "+f");
    }
}

#undef TESSELT_NOTHING
#undef TESSELT_SIGNS
#undef TESSELT_SIGNS_AND_MAJORS
#undef TESSELT_WGMMA_OF
#undef TESSELT_WGMMA

#define TESSELT_WGMMA_OF(N, SUMS, OPERANDS, P0, P1, P2, P3, P4, P5, FORM, TAIL)                                        \
    if constexpr (width == N) {                                                                                        \
        asm volatile("{ .reg .pred p; setp.ne.u32 p, " P5 ", 0; wgmma.mma_async.sync.aligned.m64n" #N FORM " " SUMS    \
                     ", {" P0 ", " P1 ", " P2 ", " P3 "}, " P4 ", p, 1, 1" TAIL "; }"                                  \
                     : OPERANDS("+f", sums)                                                                            \
                     : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(static_cast<u32>(accumulate)));         \
    }
#define TESSELT_WGMMA(FORM, TAIL) WGMMA_WIDTHS(TESSELT_WGMMA_OF, FORM, TAIL)

/// The same for f16, bf16 or TF32, with A in four registers.
template <int width, Type type>
TESSELT_FN void wgmma_from_registers(float* sums, const u32* a, u64 b, bool accumulate) {
    if constexpr (type == Type::f16) {
        TESSELT_WGMMA("k16.f32.f16.f16", ", 0");
    } else if constexpr (type == Type::bf16) {
        TESSELT_WGMMA("k16.f32.bf16.bf16", ", 0");
    } else {
        TESSELT_WGMMA("k8.f32.tf32.tf32", "");
    }
}

#undef TESSELT_WGMMA_OF
#undef TESSELT_WGMMA

} // namespace tesselt::ptx
