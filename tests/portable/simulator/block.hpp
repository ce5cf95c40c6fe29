// A GPU's block on the host: each thread is a fiber, which runs until it must wait for others.
//
// Whatever a GPU leaves undefined is made as unkind as possible. Shared memory begins as NaN. A wave runs as far ahead
// of the others as barriers allow. An asynchronous copy spoils its target at once and lands only when it is waited for.
#pragma once

#include "gpu/driver.hpp"

#include <cstdint>
#include <functional>
#include <vector>

namespace tesselt::simulator {

/// Runs the blocks one by one. Throws `std::runtime_error` if the kernel breaks a rule of the hardware.
void run_grid(const gpu::Launch& shape, const std::function<void()>& kernel);

/// Makes it a fault for an asynchronous copy to span one of these addresses, whether or not it reads that far. That is
/// how compute-sanitizer judges the end of an allocation.
void forbid_copies_of(std::vector<const void*> addresses);

/// What each lane brings to an instruction that its whole wave executes.
struct Contribution {
    const void* a;
    const void* b;
    void* result;
};

/// Waits until `lanes` consecutive threads have called it, and then has the last of them run `execute` on all that
/// they brought.
void meet(std::uint32_t lanes, Contribution mine, void (*execute)(const Contribution*, const void*),
          const void* context);

} // namespace tesselt::simulator
