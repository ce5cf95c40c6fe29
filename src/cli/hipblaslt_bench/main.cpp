// `tesselt bench` with the flags, the defaults and the output of AMD's hipblaslt-bench, for scripts written for that.
#include "cli/support/bench_run.hpp"
#include "cli/support/command.hpp"
#include "cli/support/problem_flags.hpp"
#include "hipblaslt/hipblaslt-version.h"
#include "tools/progress.hpp"
#include "tools/timing/floor.hpp"
#include "tools/tune/hipblaslt_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

namespace tesselt::cli {
namespace {

using tools::BenchResult;
using tools::Key;
using tools::Measurement;
using tools::print_line;
using tools::Row;

constexpr auto run_keys = std::to_array<Key>({
    {"verify", Key::on_off, "Check each result against the FP64 reference, and fail if one is wrong", "-v,--verify"},
    {"iters", Key::value, "Timed calls (10)", "-i,--iters"},
    {"cold_iters", Key::value, "Calls before the timed ones (2)", "-j,--cold_iters"},
    {"rotating", Key::value, "MiB of operand copies to cycle through (0)"},
    {"print_kernel_info", Key::on_off, "Print each solution's index, name and kernel"},
    {"api_method", Key::value, "c, mix or cpp, which all reach the same engine"},
    {"use_gpu_timer", Key::on_off, "No effect: a GPU is always timed by its own events"},
    {"use_user_args", Key::on_off, "No effect"},
    {"flush", Key::on_off, "No effect"},
    {"log_function_name", Key::on_off, "Add a column with the function's name"},
});

bool wants_check(const Row& row) {
    return row.is_on("verify") || row.is_on("norm_check") || row.is_on("unit_check") || row.is_on("allclose_check");
}

/// A line of names and a line of values.
class Columns {
public:
    Columns(const BenchResult& result, const Measurement& measurement, const Row& row) {
        if (row.is_on("log_function_name")) {
            add("function", "matmul");
        }
        add_problem(result.source);
        add("rotating_buffer", row.integer("rotating", 0));
        if (measurement.choice != Choice{measurement.choice.id}) {
            add("splitK", measurement.choice.split_k);
            add("wgm", measurement.choice.tile_band);
        }
        const Problem& problem = result.source.problem;
        const Activation activation = problem.epilogue.activation;
        const int per_element = activation == Activation::gelu ? 9 : activation == Activation::relu ? 1 : 0;
        const double operations =
            tools::operations(result.source) + static_cast<double>(per_element * problem.m * problem.n * problem.batch);
        const double us = measurement.timing.mean_us;
        add_real("hipblaslt-Gflops", operations / us / 1e3);
        add_real("hipblaslt-GB/s", static_cast<double>(tools::traffic_bytes(result.source)) / 0x1p30 / us * 1e6);
        add_real("us", us);
        if (wants_check(row)) {
            add_real("CPU-Gflops", operations / result.reference_us / 1e3);
            add_real("CPU-us", result.reference_us);
            add_real("norm_error", measurement.accuracy.norm_error);
            const bool failed = !measurement.fault.empty();
            add("atol", failed ? "failed" : fmt::format("{:g}", measurement.accuracy.atol));
            add("rtol", failed ? "failed" : fmt::format("{:g}", measurement.accuracy.rtol));
        }
    }

    std::string names;
    std::string values;

private:
    template <class Value> void add(std::string_view name, const Value& value) {
        const char* comma = names.empty() ? "" : ",";
        names += fmt::format("{}{}", comma, name);
        values += fmt::format("{}{}", comma, value);
    }
    void add_real(std::string_view name, double value) { add(name, fmt::format("{:g}", value)); }

    void add_layout(char letter, const Matrix& matrix) {
        add(fmt::format("ld{}", letter), matrix.ld);
        add(fmt::format("stride_{}", letter), matrix.stride);
    }

    void add_problem(const tools::Case& source) {
        const Problem& problem = source.problem;
        const Epilogue& epilogue = problem.epilogue;
        const Settings settings = settings_of(problem, source.alpha, source.beta);
        const auto spelled = [&](std::string_view key) {
            return std::ranges::find(settings, key, &Setting::key)->value;
        };
        add("transA", spelled("transA"));
        add("transB", spelled("transB"));
        add("grouped_gemm", int{problem.batching == Batching::members});
        add("batch_count", problem.batch);
        add("m", problem.m);
        add("n", problem.n);
        add("k", problem.k);
        add("alpha", spelled("alpha"));
        add_layout('a', problem.a);
        add("beta", spelled("beta"));
        add_layout('b', problem.b);
        add_layout('c', *problem.c);
        add_layout('d', problem.d);
        for (const char* key : {"a_type", "b_type", "c_type", "d_type"}) {
            add(key, spelled(key));
        }
        add("compute_type", spelled("compute_type").substr(2));
        add("scaleA", problem.a_blocks.type == Type::ue8m0 ? "3" : spelled("scaleA"));
        add("scaleB", problem.b_blocks.type == Type::ue8m0 ? "3" : spelled("scaleB"));
        add("scaleC", int{epilogue.scale_c});
        add("scaleD", int{epilogue.scale_d});
        add("amaxD", int{epilogue.amax});
        add("activation_type", spelled("activation_type"));
        add("bias_vector", int{epilogue.bias != Bias::none});
        add("bias_type", bench_name(epilogue.bias_type));
        add("aux_type", bench_name(epilogue.aux_matrix->type));
    }
};

class HipblasltBench : public Command {
public:
    void declare(Flags& flags) override {
        device_.declare(flags);
        flags.add("--version", version_, "Print the version");
        problems_.declare_keys(flags, run_keys);
        problems_.declare(flags);
        problems_.declare_keys(flags, tools::solution_keys(), "Solutions");
    }

    int run() override {
        const auto entries = version_ ? std::vector<tools::WorkloadEntry>{} : problems_.entries(defaults());
        print_line(
            fmt::format("hipBLASLt version: {}\nhipBLASLt git version: tesselt-" TESSELT_VERSION,
                        HIPBLASLT_VERSION_MAJOR * 100000 + HIPBLASLT_VERSION_MINOR * 100 + HIPBLASLT_VERSION_PATCH));
        if (version_) {
            return 0;
        }
        tools::Testbed testbed(device_.device());
        const DeviceInfo& device = testbed.backend().info();
        print_line(fmt::format("Device ID {} : {} {}", device.ordinal, device.name, device.arch));
        return run_benchmarks(
            testbed, entries, [this](const Row& row) { return options_of(row); },
            [&](const BenchResult& result, const Row& row) { print(testbed.backend(), result, row); });
    }

private:
    [[nodiscard]] bool tuning() const { return tuning_file_ != nullptr && *tuning_file_ != '\0'; }

    [[nodiscard]] Row defaults() const {
        Row row;
        row.set("initialization", problems_.has_file() ? "rand_int" : "hpl");
        const char* most_workspace = tuning() ? std::getenv("HIPBLASLT_TUNING_USER_MAX_WORKSPACE") : nullptr;
        row.set("workspace", most_workspace != nullptr ? most_workspace : "134217728");
        if (tuning()) {
            row.set("algo_method", "all");
            row.set("rotating", "512");
        }
        return row;
    }

    [[nodiscard]] tools::BenchOptions options_of(const Row& row) const {
        (void)row.one_of("api_method", {"c", "mix", "cpp", "0", "1", "2"});
        tools::BenchOptions options;
        options.rotating_bytes = static_cast<std::size_t>(row.integer("rotating", 0, 0, UINT16_MAX)) << 20;
        options.warm_up_calls = static_cast<int>(row.integer("cold_iters", 2, 0, INT32_MAX));
        options.observe = wants_check(row);
        options.verify = options.observe || tuning(); // No solution enters a tuning file unchecked.
        // Logs say `--iters 0`. Tuning has thousands of solutions to time, and takes only as long as each needs.
        const auto given = static_cast<int>(row.integer("iters", 0, 0, INT32_MAX));
        if (given > 0 || !tuning()) {
            const int calls = given > 0 ? given : 10;
            const int rounds = ceil_div(i64{calls}, tools::TimingOptions{}.most_calls);
            options.timing = {.rounds = rounds,
                              .least_rounds = rounds,
                              .fixed_calls = static_cast<int>(ceil_div(i64{calls}, rounds))};
        }
        return options;
    }

    void print(const Backend& backend, const BenchResult& result, const Row& row) const {
        const std::vector<Measurement>& all = result.measurements;
        const auto print_one = [&](const Measurement& measurement) {
            const Columns columns(result, measurement, row);
            print_line(fmt::format("[{}]:{}\n    {}", &measurement - all.data(), columns.names, columns.values));
            if (row.is_on("print_kernel_info")) {
                print_kernel_info(backend, measurement.choice);
            }
        };
        print_line(fmt::format("Is supported {} / Total solutions: {}", all.size(), result.considered));
        std::ranges::for_each(all, print_one);
        const Measurement& winner = *std::ranges::min_element(
            all, {}, [](const Measurement& one) { return std::pair(!one.fault.empty(), one.timing.mean_us); });
        if (all.size() > 1) {
            print_line("Winner: ");
            print_one(winner);
        }
        if (tuning() && winner.fault.empty() && tools::hipblaslt_file_can_hold(backend, result.source.problem)) {
            const Columns columns(result, winner, row);
            tools::append_hipblaslt_winner(tuning_file_, backend, winner.choice.id, columns.names, columns.values);
        }
    }

    ProblemFlags problems_;
    DeviceFlag device_;
    bool version_ = false;
    const char* tuning_file_ = std::getenv("HIPBLASLT_TUNING_FILE");
};

} // namespace
} // namespace tesselt::cli

int main(int count, char** values) {
    using namespace tesselt::cli;
    const CommandEntry entry{"", "Time matrix products, with the flags and the output of AMD's hipblaslt-bench",
                             []() -> std::unique_ptr<Command> { return std::make_unique<HipblasltBench>(); }};
    return run_command("hipblaslt-bench", entry, {values + 1, values + count});
}
