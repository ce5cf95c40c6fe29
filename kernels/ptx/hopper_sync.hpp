// Hopper's barriers, clusters and register pool. Shared memory is named by its 32-bit address throughout.
#pragma once

#include "kernels/common/platform.hpp"

namespace tesselt::ptx {

/// True in one lane of a converged warp. Unlike a test of the lane's index, it keeps operands in uniform registers.
TESSELT_FN bool elect_one() {
    u32 elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected != 0;
}

/// Tells the compiler that a whole warp has this value.
TESSELT_FN u32 uniform(u32 value) { return __shfl_sync(~0U, value, 0); }

/// Hides where a value came from. The compiler would otherwise hoist all that derives from it out of every loop, and
/// hold it in registers that the sums need.
template <class T> TESSELT_FN T opaque(T value) {
    if constexpr (sizeof(T) == 8) {
        asm volatile("" : "+l"(value));
    } else {
        asm volatile("" : "+r"(value));
    }
    return value;
}

TESSELT_FN bool any_lane(bool condition) { return __any_sync(~0U, condition) != 0; }

TESSELT_FN u32 count_lanes(bool condition) { return __popc(__ballot_sync(~0U, condition)); }

TESSELT_FN u32 of_lane(u32 value, u32 lane) { return __shfl_sync(~0U, value, lane); }

/// The sum over this lane and those below it.
TESSELT_FN u32 sum_up_to_lane(u32 value) {
    TESSELT_UNROLL
    for (u32 distance = 1; distance < 32; distance *= 2) {
        const u32 below = __shfl_up_sync(~0U, value, distance);
        value += threadIdx.x % 32 >= distance ? below : 0;
    }
    return value;
}

TESSELT_FN void fence_block() { __threadfence_block(); }

TESSELT_FN void sync_warp() { __syncwarp(); }

TESSELT_FN void sync_threads(u32 barrier, u32 threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

TESSELT_FN void arrive_threads(u32 barrier, u32 threads) {
    asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

/// Orders this thread's shared-memory accesses before later ones by wgmma or the copy engine.
TESSELT_FN void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

template <int count> TESSELT_FN void release_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(count));
}
template <int count> TESSELT_FN void claim_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(count));
}

TESSELT_FN u32 cluster_index() {
    u32 index;
    asm("mov.u32 %0, %%clusterid.x;" : "=r"(index));
    return index;
}

TESSELT_FN u32 rank_in_cluster() {
    u32 rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    return rank;
}

/// With `wait_for_cluster`, makes freshly initialised mbarriers visible, but no other memory. A launch without
/// clusters has clusters of one block.
TESSELT_FN void arrive_in_cluster() { asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory"); }
TESSELT_FN void wait_for_cluster() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

/// The same place in the shared memory of another block of the cluster.
TESSELT_FN u32 in_block(u32 address, u32 rank) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
}

TESSELT_FN void init_barrier(u32 barrier, u32 arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

TESSELT_FN void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

TESSELT_FN void arrive(u32 barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/// `barrier` comes from `in_block`.
TESSELT_FN void arrive_remotely_if(bool condition, u32 barrier) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%0]; }" ::"r"(barrier),
        "r"(static_cast<u32>(condition))
        : "memory");
}

TESSELT_FN void arrive_expecting(u32 barrier, u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

enum class Scope { block, cluster };

template <Scope scope> TESSELT_FN bool try_wait(u32 barrier, u32 parity) {
    u32 done;
#define TESSELT_TRY_WAIT(SCOPE)                                                                                        \
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire." SCOPE ".shared::cta.b64 p, [%1], %2;"             \
                 "selp.u32 %0, 1, 0, p; }"                                                                             \
                 : "=r"(done)                                                                                          \
                 : "r"(barrier), "r"(parity)                                                                           \
                 : "memory")
    if constexpr (scope == Scope::block) {
        TESSELT_TRY_WAIT("cta");
    } else {
        TESSELT_TRY_WAIT("cluster");
    }
#undef TESSELT_TRY_WAIT
    return done != 0;
}

/// Returns once the phase of this parity has ended. On a new barrier, parity 1 has.
template <Scope scope = Scope::block> TESSELT_FN void wait(u32 barrier, u32 parity) {
#if defined(TESSELT_BOUNDED_WAITS)
    const auto start = static_cast<u32>(clock());
    while (!try_wait<scope>(barrier, parity)) {
        if (static_cast<u32>(clock()) - start > 2'000'000'000U) {
            asm volatile("st.global.u32 [%0], 0;" ::"l"(0L)); // A trap here would serialise wgmma.
        }
    }
#else
    while (!try_wait<scope>(barrier, parity)) {
    }
#endif
}

} // namespace tesselt::ptx
