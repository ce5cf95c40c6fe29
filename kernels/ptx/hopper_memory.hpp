// Moving data on Hopper: the copy engine (TMA), asynchronous copies, and shared memory by address.
#pragma once

#include "kernels/common/numbers.hpp"

namespace tesselt::ptx {

/// Where a box begins in a tensor map, innermost first.
struct Corner {
    i32 inner;
    i32 outer;
    i32 batch;
};

TESSELT_FN u32 shared_address(const void* pointer) { return static_cast<u32>(__cvta_generic_to_shared(pointer)); }

/// Any policy from `createpolicy`, even evict_normal, stops a GPC from merging its SMs' requests for one line, which
/// costs up to a quarter of L2's rate. So an operand that is shared gets the word that stands for no policy.
TESSELT_FN u64 cache_policy(bool read_once) {
    constexpr u64 no_policy = u64{1} << 60;
    u64 evict_first;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(evict_first));
    return read_once ? evict_first : no_policy;
}

TESSELT_FN void prefetch_map(const void* map) { asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory"); }

TESSELT_FN void prefetch_line(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

TESSELT_FN void prefetch_box(const void* map, Corner at) {
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(map), "r"(at.inner),
                 "r"(at.outer), "r"(at.batch)
                 : "memory");
}

TESSELT_FN void load_box(u32 to, const void* map, Corner at, u32 barrier, u64 policy) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
                 " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
                 "l"(map), "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(barrier), "l"(policy)
                 : "memory");
}

/// Writes the box, and signals the barrier, at the same addresses in every block of `ranks`.
TESSELT_FN void multicast_box(u32 to, const void* map, Corner at, u32 barrier, u64 policy, u16 ranks) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %7, %6;" ::"r"(to),
                 "l"(map), "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(barrier), "l"(policy), "h"(ranks)
                 : "memory");
}

TESSELT_FN void store_box(const void* map, Corner at, u32 from) {
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];" ::"l"(map),
                 "r"(at.inner), "r"(at.outer), "r"(at.batch), "r"(from)
                 : "memory");
}

TESSELT_FN void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Returns once all but the latest `pending` groups of this thread's stores have left shared memory.
template <int pending> TESSELT_FN void wait_for_stores() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory");
}

/// Reads only `bytes`, and fills the rest of the 16 with zeros.
TESSELT_FN void copy_16_if(bool condition, u32 to, const void* from, u32 bytes) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %3, 0; @p cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2; }" ::"r"(to),
        "l"(from), "r"(bytes), "r"(static_cast<u32>(condition))
        : "memory");
}

/// The same for 4 bytes, through L1.
TESSELT_FN void copy_word_if(bool condition, u32 to, const void* from, u32 bytes) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p cp.async.ca.shared.global [%0], [%1], 4, %2; }" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(static_cast<u32>(condition))
                 : "memory");
}

TESSELT_FN void arrive_after_copies(u32 barrier) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

TESSELT_FN void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// Predicated global accesses of 1, 2 or 4 bytes. Written in C++, each would become a branch.

#define TESSELT_BY_WIDTH(ACCESS)                                                                                       \
    if constexpr (sizeof(Word) == 1) {                                                                                 \
        ACCESS("u8");                                                                                                  \
    } else if constexpr (sizeof(Word) == 2) {                                                                          \
        ACCESS("u16");                                                                                                 \
    } else {                                                                                                           \
        ACCESS("u32");                                                                                                 \
    }

/// 0 unless `valid`.
template <class Word> TESSELT_FN u32 load_if(bool valid, const Word* from) {
    u32 word = 0;
#define TESSELT_LOAD(TYPE)                                                                                             \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global." TYPE " %0, [%1]; }"                             \
                 : "+r"(word)                                                                                          \
                 : "l"(from), "r"(static_cast<u32>(valid))                                                             \
                 : "memory")
    TESSELT_BY_WIDTH(TESSELT_LOAD)
    return word;
}

template <class Word>
TESSELT_FN void store_if(bool valid, Word* to, u32 word){
#define TESSELT_STORE(TYPE)                                                                                            \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.global." TYPE " [%0], %1; }" ::"l"(to), "r"(word),       \
                 "r"(static_cast<u32>(valid))                                                                          \
                 : "memory")
    TESSELT_BY_WIDTH(TESSELT_STORE)}

#undef TESSELT_LOAD
#undef TESSELT_STORE
#undef TESSELT_BY_WIDTH

TESSELT_FN u32 load_byte(u32 from) {
    u32 word;
    asm volatile("ld.shared.u8 %0, [%1];" : "=r"(word) : "r"(from) : "memory");
    return word;
}

TESSELT_FN u32 load_half_word(u32 from) {
    u32 word;
    asm volatile("ld.shared.u16 %0, [%1];" : "=r"(word) : "r"(from) : "memory");
    return word;
}

template <int words> TESSELT_FN void load_words(u32 from, u32* to) {
    if constexpr (words == 1) {
        asm volatile("ld.shared.b32 %0, [%1];" : "=r"(to[0]) : "r"(from) : "memory");
    } else if constexpr (words == 2) {
        asm volatile("ld.shared.v2.b32 {%0, %1}, [%2];" : "=r"(to[0]), "=r"(to[1]) : "r"(from) : "memory");
    } else {
        asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(from)
                     : "memory");
    }
}

TESSELT_FN void store_byte(u32 to, u32 word) { asm volatile("st.shared.u8 [%0], %1;" ::"r"(to), "r"(word) : "memory"); }

TESSELT_FN void store_word(u32 to, u32 word) {
    asm volatile("st.shared.b32 [%0], %1;" ::"r"(to), "r"(word) : "memory");
}

TESSELT_FN void store_4_words(u32 to, const u32* from) {
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(from[0]), "r"(from[1]), "r"(from[2]),
                 "r"(from[3])
                 : "memory");
}

/// Stores into any block of the cluster, and counts the 16 bytes on a barrier there.
TESSELT_FN void send_4_words(u32 to, const u32* from, u32 barrier) {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(to),
        "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3]), "r"(barrier)
        : "memory");
}

// These move four 8x8 matrices of 16-bit elements, one a register. Lane l gives the address of row l % 8 of matrix
// l / 8, and holds elements 2 (l % 4) and 2 (l % 4) + 1 of row l / 4, or of column l / 4 if transposed.

/// Only the first two.
TESSELT_FN void load_2_matrices(u32 row, u32* to) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(to[0]), "=r"(to[1])
                 : "r"(row)
                 : "memory");
}

TESSELT_FN void load_matrices_transposed(u32 row, u32* to) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
}

TESSELT_FN void store_matrices(u32 row, const u32* from) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(from[0]),
                 "r"(from[1]), "r"(from[2]), "r"(from[3])
                 : "memory");
}

TESSELT_FN void store_matrices_transposed(u32 row, const u32* from) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(from[0]),
                 "r"(from[1]), "r"(from[2]), "r"(from[3])
                 : "memory");
}

/// Transposes one such matrix that is already in registers.
TESSELT_FN u32 transpose_matrix(u32 pair) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
    return pair;
}

} // namespace tesselt::ptx
