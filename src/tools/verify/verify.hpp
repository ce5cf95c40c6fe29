#pragma once

#include "tools/testbed.hpp"
#include "tools/verify/trials.hpp"

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>

namespace tesselt::tools {

struct VerifyOptions {
    int repeats = 2;
    int jobs = 1; ///< Threads, each with a stream and memory of its own.
    std::size_t lines_for_a_kernel = 2;
    /// Receives one line for each failure, up to that limit.
    std::function<void(const std::string&)> print{};
};

struct KernelRecord {
    std::size_t checks = 0;
    std::size_t failures = 0;
    std::uint32_t failed_solution = 0;
};

/// Runs every trial, whatever the earlier ones gave, and returns what became of each kernel by name. Only a fault of
/// the device ends it early, by an exception; `in_flight()` then names the solution and the case.
std::map<std::string, KernelRecord> run_trials(Testbed& testbed, std::span<const Trial> trials,
                                               const VerifyOptions& options);

} // namespace tesselt::tools
