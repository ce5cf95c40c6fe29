#include "simulator/block.hpp"

#include "kernels/ptx/async_copy.hpp"
#include "kernels/ptx/matrix_load.hpp"
#include "simulator/fiber.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <stdexcept>
#include <utility>
#include <vector>

namespace tesselt::simulator {
namespace {

constexpr u32 most_threads = 1024;
constexpr char poison = -1; // NaN in every floating-point format but FNUZ.
constexpr u32 guard_bytes = 4096;

struct Copy {
    char* target;
    const char* source;
    u32 valid;
    u32 size;
    int group;
};

void thread_entry();

struct Thread {
    Fiber fiber{thread_entry};
    std::deque<Copy> copies;
    int committed = 0;
    bool waited_for_previous_kernel = false;
};

/// Fibers are costly to make, so they all live on, from block to block.
struct Block {
    Fiber launcher;
    std::deque<Thread> threads;
    const std::function<void()>* kernel = nullptr;
    gpu::Launch shape;
    u32 index = 0;
    u32 current = 0;
    std::vector<u32> runnable; ///< The last runs first.
    std::vector<u32> at_barrier;
    u32 finished = 0;
    std::array<Contribution, most_threads> contributions{};
    std::array<std::array<u32, most_threads / 32>, 2> arrivals{}; ///< At meetings of 32 lanes, and of 64.
    std::vector<std::max_align_t> shared;
    std::vector<const void*> forbidden;
    const char* fault = nullptr;
};

Block block;

Thread& this_thread() { return block.threads[block.current]; }

void require(bool rule, const char* fault) { block.fault = rule || block.fault != nullptr ? block.fault : fault; }

/// Runs other threads until one makes this one runnable again.
void suspend() {
    Fiber& fiber = this_thread().fiber;
    if (block.runnable.empty()) {
        fiber.switch_to(block.launcher);
        return;
    }
    block.current = block.runnable.back();
    block.runnable.pop_back();
    fiber.switch_to(this_thread().fiber);
}

void thread_entry() {
    while (true) {
        (*block.kernel)();
        require(this_thread().waited_for_previous_kernel, "a thread did not wait for the previous kernel");
        require(this_thread().copies.empty(), "a thread ended with copies in flight");
        this_thread().copies.clear();
        this_thread().waited_for_previous_kernel = false;
        ++block.finished;
        suspend();
    }
}

void run_block() {
    const u32 threads = block.shape.threads;
    std::memset(shared_memory(), poison, block.shape.shared_bytes + guard_bytes);
    block.finished = 0;
    for (u32 i = 0; i < threads; ++i) {
        block.runnable.push_back(block.index % 2 == 0 ? i : threads - 1 - i);
    }
    block.current = block.runnable.back();
    block.runnable.pop_back();
    block.launcher.switch_to(this_thread().fiber);
    if (block.finished < threads) {
        block.threads.clear();
        block.at_barrier.clear();
        block.arrivals = {};
        throw std::runtime_error("threads wait for others that never come");
    }
    const char* guard = shared_memory() + block.shape.shared_bytes;
    require(std::count(guard, guard + guard_bytes, poison) == guard_bytes, "a write went past the shared memory");
}

} // namespace

void run_grid(const gpu::Launch& shape, const std::function<void()>& kernel) {
    block.fault = nullptr;
    require(shape.blocks > 0 && shape.threads % 32 == 0 && shape.threads <= most_threads, "the launch is invalid");
    while (block.threads.size() < shape.threads) {
        block.threads.emplace_back();
    }
    block.shared.resize(ceil_div(shape.shared_bytes + guard_bytes, sizeof(std::max_align_t)));
    block.shape = shape;
    block.kernel = &kernel;
    for (block.index = 0; block.index < shape.blocks && block.fault == nullptr; ++block.index) {
        run_block();
    }
    if (block.fault != nullptr) {
        throw std::runtime_error(block.fault);
    }
}

void forbid_copies_of(std::vector<const void*> addresses) { block.forbidden = std::move(addresses); }

void meet(u32 lanes, Contribution mine, void (*execute)(const Contribution*, const void*), const void* context) {
    const u32 first = block.current / lanes * lanes;
    block.contributions[block.current] = mine;
    u32& arrivals = block.arrivals[lanes / 64][first / 32];
    if (++arrivals < lanes) {
        suspend();
        return;
    }
    arrivals = 0;
    execute(&block.contributions[first], context);
    for (u32 lane = first; lane < first + lanes; ++lane) {
        if (lane != block.current) {
            block.runnable.push_back(lane);
        }
    }
}

} // namespace tesselt::simulator

namespace tesselt {

using simulator::block;
using simulator::Contribution;
using simulator::require;
using simulator::this_thread;

u32 thread_index() { return block.current; }
u32 block_index() { return block.index; }
char* shared_memory() { return reinterpret_cast<char*>(block.shared.data()); }
void wait_for_previous_kernel() { this_thread().waited_for_previous_kernel = true; }

void sync_block() {
    if (block.at_barrier.size() + 1 < block.shape.threads) {
        block.at_barrier.push_back(block.current);
        simulator::suspend();
        return;
    }
    block.runnable.swap(block.at_barrier);
}

u32 shuffle_word(u32 word, u32 mask) {
    u32 result = 0;
    const auto exchange = [](const Contribution* lanes, const void* /*context*/) {
        for (u32 lane = 0; lane < 32; ++lane) {
            const u32 partner = lane ^ *static_cast<const u32*>(lanes[lane].b);
            *static_cast<u32*>(lanes[lane].result) = *static_cast<const u32*>(lanes[partner].a);
        }
    };
    simulator::meet(32, {&word, &mask, &result}, exchange, nullptr);
    return result;
}

void ptx::sync_warp() {
    simulator::meet(32, {}, [](const Contribution* /*lanes*/, const void* /*context*/) {}, nullptr);
}

Packed<u32, 4> ptx::load_matrices(const char* row, bool transposed) {
    require(reinterpret_cast<u64>(row) % 16 == 0, "a row of a matrix is misaligned");
    Packed<u32, 4> words{};
    const auto deal = [](const Contribution* lanes, const void* context) {
        const bool by_column = *static_cast<const bool*>(context);
        for (u32 lane = 0; lane < 32; ++lane) {
            for (u32 half = 0; half < 8; ++half) {
                const u32 line = lane / 4;
                const u32 along = lane % 4 * 2 + half % 2;
                const auto* elements = static_cast<const u16*>(lanes[half / 2 * 8 + (by_column ? along : line)].a);
                static_cast<u16*>(lanes[lane].result)[half] = elements[by_column ? line : along];
            }
        }
    };
    simulator::meet(32, {row, nullptr, &words}, deal, &transposed);
    return words;
}

void ptx::prefetch(const char* address) { [[maybe_unused]] const volatile char byte = *address; }

void ptx::copy_async(char* target, const char* source, u32 valid, u32 size) {
    require(this_thread().waited_for_previous_kernel, "a copy began before the previous kernel had ended");
    require((reinterpret_cast<u64>(target) | reinterpret_cast<u64>(source)) % size == 0, "a copy is misaligned");
    require(valid <= size && (size == 16 || valid % size == 0), "a copy has an impossible size");
    require(target >= shared_memory() && target + size <= shared_memory() + block.shape.shared_bytes,
            "a copy goes past the shared memory");
    for (const void* address : block.forbidden) {
        require(valid == 0 || reinterpret_cast<u64>(address) - reinterpret_cast<u64>(source) >= size,
                "a copy spans the end of an operand");
    }
    if (block.fault == nullptr) {
        std::memset(target, simulator::poison, size);
        this_thread().copies.push_back({target, source, valid, size, this_thread().committed});
    }
}

void ptx::commit_copies() { ++this_thread().committed; }

void ptx::wait_for_copies(int pending) {
    auto& copies = this_thread().copies;
    for (; !copies.empty() && copies.front().group < this_thread().committed - pending; copies.pop_front()) {
        const simulator::Copy& copy = copies.front();
        std::fill(std::copy_n(copy.source, copy.valid, copy.target), copy.target + copy.size, 0);
    }
}

} // namespace tesselt
