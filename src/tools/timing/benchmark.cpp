#include "tools/timing/benchmark.hpp"

#include "core/fail.hpp"
#include "tools/in_flight.hpp"
#include "tools/timing/candidates.hpp"
#include "tools/timing/floor.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <memory>
#include <utility>

namespace tesselt::tools {
namespace {

constexpr std::size_t most_thorough_sides = 4;
constexpr std::size_t sides_at_once = 32;

Accuracy accuracy_of(const std::vector<Observation>& observations) {
    double error = 0;
    double norm = 0;
    for (const auto& [value, expected] : observations) {
        error += value == expected ? 0 : (value - expected) * (value - expected);
        norm += expected * expected;
    }
    Accuracy accuracy{error == 0 ? 0 : std::sqrt(error / norm), INFINITY, INFINITY};
    constexpr std::array tolerances{1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1};
    for (const double atol : tolerances) {
        for (const double rtol : tolerances) {
            const auto close = [&](const Observation& one) {
                return one.value == one.expected ||
                       std::abs(one.value - one.expected) <= atol + rtol * std::abs(one.expected);
            };
            if (std::ranges::all_of(observations, close)) {
                return {accuracy.norm_error, atol, rtol};
            }
        }
    }
    return accuracy;
}

class Benchmark {
public:
    Benchmark(Testbed& testbed, Timer& timer, const Case& source, const BenchOptions& options)
        : testbed_(testbed), timer_(timer), options_(options), memory_(testbed, source, options.rotating_bytes),
          bound_(testbed.backend(), memory_.source().problem, memory_.operands()), result_{memory_.source()} {}

    BenchResult run(const Row& choices) && {
        const Case& source = result_.source;
        const Candidates candidates = candidates_of(testbed_.backend(), bound_, source.workspace_bytes, choices);
        result_.considered = candidates.considered;
        result_.default_choice = bound_.default_choice();
        result_.floor_us = floor_us(testbed_, source);
        probe(candidates.fitting, choices.real("skip_slow_solution_ratio", 0));
        if (options_.peer != nullptr) {
            find_peer_sides(chosen_peer(choices));
            time_peer_candidates();
        }
        if (options_.verify) {
            verify(source);
        }
        if (options_.verify && source.data != Data::integers) {
            Case exact = source; // Its results must be exact, so that one lost term in a million shows.
            exact.data = Data::integers;
            verify(exact);
        }
        for (std::size_t first = 0; first < result_.measurements.size(); first += sides_at_once) {
            time(first, std::min(first + sides_at_once, result_.measurements.size()));
        }
        return std::move(result_);
    }

private:
    void note(Choice choice, const Case& source) const {
        note_in_flight(replay_flags(testbed_.backend(), choice, source));
    }
    void note_peer() const { note_in_flight("the peer on " + flags_of(result_.source)); }

    void probe(const std::vector<Choice>& choices, double skip_ratio) {
        if (!(skip_ratio >= 0 && skip_ratio <= 1)) {
            fail(Status::invalid_value, "skip_slow_solution_ratio is {}, but must be from 0 to 1", skip_ratio);
        }
        std::vector<Measurement>& all = result_.measurements;
        for (const Choice choice : choices) {
            note(choice, result_.source);
            const Run run = bound_.run(choice);
            for (int call = 0; call < options_.warm_up_calls; ++call) {
                run(memory_.operands(call), testbed_.stream());
            }
            all.push_back({choice, bound_.fit(choice), {timer_.probe(memory_, {&run, 1}).front()}});
        }
        const double fastest_us = result_.fastest().timing.us;
        std::erase_if(all, [&](const Measurement& one) {
            return one.choice != result_.default_choice && one.timing.us * skip_ratio > fastest_us;
        });
    }

    Peer& chosen_peer(const Row& choices) {
        if (!choices.has("compare")) {
            return *options_.peer;
        }
        own_peer_ = make_peer(choices.text("compare"), testbed_);
        result_.peer_note = own_peer_->title();
        return *own_peer_;
    }

    void find_peer_sides(Peer& peer) {
        note_peer();
        const Case stand_in = peer.stand_in(result_.source);
        if (stand_in != result_.source) {
            const int copies = memory_.copies();
            peer_memory_.emplace(testbed_, stand_in, (traffic_bytes(stand_in) + 1) * copies, copies);
            result_.peer_note += (result_.peer_note.empty() ? "" : " on ") + summary_of(stand_in);
        }
        const CaseMemory& memory = peer_memory_ ? *peer_memory_ : memory_;
        peer_sides_ = peer.candidates(memory.source(), memory.operands(), options_.peer_candidates);
        if (!peer_memory_ || peer_sides_.empty()) {
            return;
        }
        if (options_.verify) {
            result_.peer_fault = Checker(testbed_, stand_in).check(peer_sides_.front(), 1);
        }
        for (Run& side : peer_sides_) {
            side = [run = std::move(side), &memory, copy = 0](const Operands&, Stream stream) mutable {
                run(memory.operands(copy++), stream);
            };
        }
    }

    /// Keeps the peer's own choice, and then the best of its candidates if that is another one.
    void time_peer_candidates() {
        const std::vector<Run> all = std::exchange(peer_sides_, {});
        if (all.empty()) {
            return;
        }
        peer_sides_.push_back(all.front());
        if (all.size() > 1) {
            const std::vector<Timing> timings = timer_.time(memory_, all, quick_timing);
            if (const auto best = std::ranges::min_element(timings, {}, &Timing::us); best != timings.begin()) {
                peer_sides_.push_back(all[best - timings.begin()]);
            }
        }
        peer_rough_us_ = timer_.probe(memory_, peer_sides_);
    }

    void verify(const Case& source) {
        const bool own_data = source.data == result_.source.data;
        note_in_flight("the reference for " + flags_of(source));
        const auto start = std::chrono::steady_clock::now();
        Checker checker(testbed_, source);
        result_.reference_us =
            std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
        for (Measurement& one : result_.measurements) {
            if (one.fault.empty()) {
                note(one.choice, source);
                one.fault = checker.check(one.choice);
                one.fault +=
                    one.fault.empty() ? "" : "; replay: " + replay_flags(testbed_.backend(), one.choice, source);
            }
            if (options_.observe && own_data) {
                one.accuracy = accuracy_of(checker.observations(std::size_t{1} << 20));
            }
        }
        if (!peer_sides_.empty() && own_data &&
            !peer_memory_) { // A peer that computes something else is no comparison.
            note_peer();
            result_.peer_fault = checker.check(peer_sides_.front(), 1);
        }
    }

    [[nodiscard]] TimingOptions timing_options() const {
        TimingOptions timing = options_.timing.value_or(
            result_.measurements.size() <= most_thorough_sides ? TimingOptions{} : quick_timing);
        if (options_.rounds > 0) {
            timing.rounds = timing.least_rounds = options_.rounds;
        }
        timing.foreign_kernel = options_.foreign_kernel;
        return timing;
    }

    void time(std::size_t first, std::size_t end) {
        note_in_flight("the timing of " + flags_of(result_.source));
        std::vector<Run> sides;
        std::vector<double> rough_us;
        for (std::size_t index = first; index < end; ++index) {
            sides.push_back(bound_.run(result_.measurements[index].choice));
            rough_us.push_back(result_.measurements[index].timing.us);
        }
        const bool with_peer = first == 0 && !peer_sides_.empty();
        if (with_peer) {
            sides.insert(sides.end(), peer_sides_.begin(), peer_sides_.end());
            rough_us.insert(rough_us.end(), peer_rough_us_.begin(), peer_rough_us_.end());
        }
        const std::vector<Timing> timings = timer_.time(memory_, sides, timing_options(), rough_us);
        for (std::size_t index = first; index < end; ++index) {
            result_.measurements[index].timing = timings[index - first];
        }
        if (with_peer) {
            result_.peer_us = timings[end].us;
            result_.peer_best_us = options_.peer_candidates > 1 ? std::min(result_.peer_us, timings.back().us) : 0;
        }
    }

    Testbed& testbed_;
    Timer& timer_;
    const BenchOptions& options_;
    CaseMemory memory_;
    BoundProblem bound_;
    BenchResult result_;
    std::unique_ptr<Peer> own_peer_;
    std::optional<CaseMemory> peer_memory_; // For a stand-in.
    std::vector<Run> peer_sides_;
    std::vector<double> peer_rough_us_;
};

} // namespace

const Measurement& BenchResult::fastest() const {
    return *std::ranges::min_element(measurements, {}, [](const Measurement& one) {
        return std::pair(!one.fault.empty(), one.timing.us); // A wrong result never wins.
    });
}

bool BenchResult::wrong() const {
    return std::ranges::any_of(measurements, [](const Measurement& one) { return !one.fault.empty(); });
}

BenchResult benchmark(Testbed& testbed, Timer& timer, const Case& source, const Row& choices,
                      const BenchOptions& options) {
    note_in_flight(flags_of(source));
    BenchResult result = Benchmark(testbed, timer, source, options).run(choices);
    note_in_flight("");
    return result;
}

} // namespace tesselt::tools
