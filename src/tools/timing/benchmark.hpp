// Measuring one problem: which solutions, their checks, their times, and a peer's.
#pragma once

#include "core/backend.hpp"
#include "tools/checker.hpp"
#include "tools/peers/peer.hpp"
#include "tools/row.hpp"
#include "tools/timing/timer.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tesselt::tools {

/// The keys with which flags or a row choose solutions.
std::span<const Key> solution_keys();

struct BenchOptions {
    std::optional<TimingOptions> timing{}; ///< By default thorough for a few solutions, and quick for many.
    int rounds = 0;                        ///< If set, exactly this many.
    bool foreign_kernel = false;
    std::size_t rotating_bytes = default_rotating_bytes;
    int warm_up_calls = 0;
    bool verify = false;
    bool observe = false;    ///< With `verify`: fill in `Measurement::accuracy`.
    Peer* peer = nullptr;    ///< If there is one, a row may name another with the key `compare`.
    int peer_candidates = 1; ///< Above 1, the peer's best of that many is timed as well.
};

/// In the terms of hipblaslt-bench.
struct Accuracy {
    double norm_error = 0; ///< Relative, in the Frobenius norm.
    double atol = 0;       ///< The tightest powers of ten from 1e-6 to 0.1 that hold, or infinity.
    double rtol = 0;
};

struct Measurement {
    Choice choice;
    Fit fit;
    Timing timing{};
    std::string fault{};
    Accuracy accuracy{};
};

struct BenchResult {
    Case source;                             ///< With its problem validated.
    std::vector<Measurement> measurements{}; ///< One at least.
    std::size_t considered = 0;              ///< Solutions that were asked for, whether or not they fit.
    Choice default_choice{};
    double floor_us = 0;
    double peer_us = 0; ///< 0 if there is no peer, or it refuses.
    double peer_best_us = 0;
    std::string peer_note{}; ///< What the peer was, or ran, if not the run's peer on this very case.
    std::string peer_fault{};
    double reference_us = 0;

    [[nodiscard]] const Measurement& fastest() const;
    [[nodiscard]] bool wrong() const;
};

/// Throws `Status::not_supported` if nothing that `choices` asks for fits.
BenchResult benchmark(Testbed& testbed, Timer& timer, const Case& source, const Row& choices,
                      const BenchOptions& options);

} // namespace tesselt::tools
