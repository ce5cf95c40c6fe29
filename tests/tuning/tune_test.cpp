// The tuner, the workloads that it reads, and the report. Times come from the fake GPU, never from a clock.
#include "fixtures.hpp"

#include "core/normal_form.hpp"
#include "gpu/backend.hpp"
#include "select/tables/table_file.hpp"
#include "support/needs.hpp"
#include "tools/logic/explain.hpp"
#include "tools/logic/store.hpp"
#include "tools/tune/assess.hpp"
#include "tools/tune/shapes.hpp"
#include "tools/tune/workloads.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <stdexcept>
#include <thread>

namespace tesselt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<tools::Case> workload(int count) {
    std::vector<tools::Case> cases;
    cases.reserve(count);
    for (i64 i = 1; i <= count; ++i) {
        cases.push_back({.problem = problem_of(plain_kind(), {48, 8 * i, 256, 1}), .workspace_bytes = 1 << 20});
    }
    return cases;
}

/// A tuner on a fake GPU. `speed` may change what its stopwatch reads.
struct Bench {
    explicit Bench(FakeOptions fake = {}) : gpu(std::move(fake)) { options.rules = {.finalists = 8, .seconds = 1e6}; }

    tools::TuneSummary tune(const std::vector<tools::Case>& cases) {
        tools::Contest contest(selector, testbed, [&](const tools::CaseMemory& memory, auto sides, const auto&) {
            std::vector<tools::Timing> timings;
            for (const tools::Run& run : sides) {
                run(memory.operands(), nullptr);
                timings.push_back(stopwatch(gpu.last_launch_us));
            }
            return timings;
        });
        return tools::tune(contest, cases, options, [&](std::string_view line) { said.append(line) += '\n'; });
    }
    [[nodiscard]] std::vector<Entry> entries() const { return tools::existing_entries(options.output); }

    FakeGpu gpu;
    Selector selector{gpu, {}};
    tools::Testbed testbed{gpu};
    Scratch scratch;
    tools::TuneOptions options{scratch.path("tuned.jsonl")};
    std::function<tools::Timing(double)> stopwatch = [](double us) { return tools::Timing{us}; };
    std::string said;
};

TEST(Tune, ItsWinnersAreWhatSelectionThenUses) {
    Bench bench;
    const tools::TuneSummary summary = bench.tune(workload(6));
    EXPECT_EQ(summary.measured, 6U);
    EXPECT_GT(summary.improved, 0U);
    EXPECT_GT(summary.mean_speedup, 1.02);
    const Selector tuned(bench.gpu, load_sources(bench.gpu, {bench.options.output}));
    for (const Entry& entry : bench.entries()) {
        EXPECT_EQ(bench.gpu.name(tuned.select(gemm_of(entry.key, bench.gpu), 1 << 20)), entry.timings.front().solution);
    }
    const auto ignore = [](std::string_view) {};
    EXPECT_TRUE(tools::judge_choices(tuned, bench.entries(), ignore));
    std::vector<Entry> later = bench.entries();
    later.front().timings.back().us = later.front().timings.front().us / 1.3;
    EXPECT_FALSE(tools::judge_choices(tuned, later, ignore));
}

TEST(Tune, TheDefaultStaysUnlessItLosesBeyondNoise) {
    Bench bench;
    bench.stopwatch = [](double us) { return tools::Timing{us, 0.9}; };
    EXPECT_EQ(bench.tune(workload(6)).improved, 0U);
}

TEST(Tune, AKernelWithAPlantedErrorCannotWin) {
    Bench honest;
    honest.tune(workload(1));
    const std::string kernel =
        honest.gpu.solutions()[*honest.gpu.find(honest.entries().at(0).timings.at(0).solution)].kernel;
    for (const bool only_with_beta : {false, true}) {
        Bench bench({.wrong = kernel, .only_with_beta = only_with_beta});
        EXPECT_THAT(bench.tune(workload(1)).wrong_kernels, ElementsAre(kernel));
        EXPECT_NE(bench.gpu.solutions()[*bench.gpu.find(bench.entries().at(0).timings.at(0).solution)].kernel, kernel);
        EXPECT_THAT(bench.said, HasSubstr("to withdraw it: fake " + kernel + " wrong on"));
    }
}

TEST(Tune, GoesOnAfterAnInterruptionAndKeepsWhatTheFileHad) {
    Bench bench;
    bench.scratch.write("tuned.jsonl", "# my note\n");
    const auto stopwatch = bench.stopwatch;
    bench.stopwatch = [&](double us) {
        return std::ranges::count(bench.said, '\n') < 2 ? tools::Timing{us} : throw std::runtime_error("interrupted");
    };
    EXPECT_THROW(bench.tune(workload(5)), std::runtime_error);
    EXPECT_EQ(bench.entries().size(), 2U);

    bench.stopwatch = stopwatch;
    bench.scratch.write("tuned.jsonl.tmp", std::string(100000, '{')); // As a kill during a save leaves it.
    const tools::TuneSummary resumed = bench.tune(workload(5));
    EXPECT_EQ(resumed.known, 2U);
    EXPECT_EQ(resumed.measured, 3U);

    bench.options.force = true;
    EXPECT_EQ(bench.tune(workload(2)).measured, 2U);
    EXPECT_EQ(bench.entries().size(), 5U);
    EXPECT_THAT(contents(bench.options.output), testing::StartsWith("# my note\n"));
}

TEST(Tune, ShardsCoverEachProblemOnceEvenInOneFile) {
    const Scratch scratch;
    auto cases = workload(7);
    cases.push_back(cases.front());
    std::vector<std::jthread> jobs;
    jobs.reserve(3);
    for (std::size_t shard = 0; shard < 3; ++shard) {
        jobs.emplace_back([&, shard] {
            Bench bench;
            bench.options = {scratch.path("all.jsonl"), Table::equality, bench.options.rules, 0, shard, 3};
            EXPECT_EQ(bench.tune(cases).measured, shard == 0 ? 3U : 2U);
        });
    }
    jobs.clear();
    EXPECT_EQ(tools::existing_entries(scratch.path("all.jsonl")).size(), 7U);
}

TEST(Tune, RefusesToWriteOverAnotherKindOfFile) {
    Bench bench;
    bench.scratch.write("tuned.jsonl", "- { M: 64 }\n");
    EXPECT_THAT(error_of([&] { bench.tune(workload(1)); }), HasSubstr("tuned.jsonl:1: the line is not an entry"));
    EXPECT_EQ(contents(bench.options.output), "- { M: 64 }\n");
}

TEST(Tune, NoGridHoldsASizeOfTheBenchmark) {
    const Selector selector(gpu::described_backend("sm_90"), {});
    const auto benchmark = tools::read_workload("workloads/h100.yaml").entries;
    const auto size = [](const Problem& problem) { return Size{problem.m, problem.n, problem.k, problem.batch}; };
    for (const tools::Case& point : tools::grid_cases(selector, {}, workspace)) {
        EXPECT_EQ(
            std::ranges::count(benchmark, size(point.problem), [&](auto& row) { return size(row.source.problem); }), 0);
    }
}

TEST(Tune, EachStandardGridIsALatticeWhoseEntriesCanBeRecorded) {
    for (const char* arch : {"sm_90", "gfx942"}) {
        const Backend& backend = gpu::described_backend(arch);
        const Selector model(backend, {});
        std::vector<Entry> entries;
        for (const tools::Case& point : tools::grid_cases(model, {}, workspace)) {
            Entry& entry = entries.emplace_back(tools::blank_entry(backend, point, Table::grid));
            const Selection chosen = model.select(tools::selected_form(backend, point), workspace);
            entry.timings = {{backend.solutions()[chosen.choice.id].name, chosen.fit.us}};
            ASSERT_EQ(fault_in(entry, backend), "") << entry_line(entry);
        }
        for (const auto& grid : grids_in(backend, pack(entries), GridSource::shipped)) {
            EXPECT_FALSE(grid->scattered());
            EXPECT_GE(grid->rows(), 12U) << arch << ' ' << describe(grid->first_key().kind);
        }
    }
}

TEST(GpuTune, FindsVerifiedWinners) {
    TESSELT_NEED_GPU();
    const Scratch scratch;
    const Backend& backend = gpu()->backend();
    tools::Testbed testbed(backend);
    tools::Contest contest(selector_of(backend), testbed);
    std::string said;
    const auto summary =
        tools::tune(contest, workload(2), {scratch.path("t.jsonl")}, [&](auto line) { said.append(line) += '\n'; });
    EXPECT_EQ(summary.measured, 2U) << said;
    EXPECT_THAT(summary.wrong_kernels, testing::IsEmpty()) << said;
    EXPECT_THAT(load_sources(backend, {scratch.path("t.jsonl")}).warnings, testing::IsEmpty());
}

std::vector<std::string> summaries(const std::string& text, const tools::Serving& serving = {}) {
    const Scratch scratch;
    std::vector<std::string> found;
    for (const auto& entry : tools::read_any_workload(scratch.write("file", text), {}, {}, serving).entries) {
        const Problem& p = entry.source.problem;
        const Gemm gemm = NormalForm(p, {}).gemm();
        found.push_back(describe(kind_of(gemm)) + ' ' + describe(size_of(gemm)));
    }
    return found;
}

TEST(Workloads, TunableOpFilesAsPyTorchWritesThem) {
    EXPECT_THAT(
        summaries(
            "\xEF\xBB\xBFValidator,PT_VERSION,2.9.0\r\n\r\n"
            "GemmTunableOp_BFloat16_TN,tn_6144_32_4096_ld_4096_4100_6144,Default,0.02\r\n"
            "# a note\nGemmAndBiasTunableOp_Half_NN;nn_64_128_256\n"
            "GemmStridedBatchedTunableOp_float_NT,nt_8_16_32_B_5_ld_8_16_8,BLAS_PARAMS: - { a: 1, b: 2 }\n"
            "ScaledGemmTunableOp_Float8_e4m3fnuz_Float8_e5m2_BFloat16_TN,tn_64_16_32_ld_32_32_64_rw_1_bias_None\n"),
        ElementsAre("bf16 TN, unaligned 6144x32x4096", "f16 NN, light epilogue 64x128x256", "f32 NT 8x16x32, batch 5",
                    "e4m3_fnuz x e5m2 -> bf16 TN, light epilogue 64x16x32"));
    EXPECT_THAT(error_of([] { summaries("\nGemmTunableOp_Half_NN,nn_64_128\n"); }), HasSubstr("file:2: K is \"\""));
    EXPECT_THAT(error_of([] { summaries("GemmTunableOp_Int4_NN,nn_1_1_1\n"); }), HasSubstr("file:1: \"Int4_NN\""));
    EXPECT_THAT(error_of([] { summaries("GemmTunableOp_Half_NN,xn_1_1_1\n"); }), HasSubstr("file:1: transA"));
}

TEST(Workloads, AModelGivesItsLayers) {
    const std::string config =
        "\xEF\xBB\xBF{\r\n\t\"torch_dtype\": \"float16\",\r\n\t\"text_config\": {\"hidden_size\": 4096, "
        "\"intermediate_size\": 14336, \"num_attention_heads\": 32, \"head_dim\": null,\r\n"
        "\"num_key_value_heads\": 8, \"vocab_size\": 128256, \"limit\": Infinity}\r\n}\r\n";
    EXPECT_THAT(summaries(config, {"7"}),
                ElementsAre("f16 TN 6144x7x4096", "f16 TN 4096x7x4096", "f16 TN 1024x7x4096", "f16 TN 28672x7x4096",
                            "f16 TN 4096x7x14336", "f16 TN 14336x7x4096", "f16 TN 128256x7x4096"));
    EXPECT_THAT(summaries(config, {"7", 8}),
                testing::IsSupersetOf({"f16 TN 768x7x4096", "f16 TN 4096x7x512", "f16 TN 4096x7x1792"}));
    EXPECT_THAT(error_of([&] { summaries(replaced(config, "128256", "-1")); }), HasSubstr("file:4: \"vocab_size\""));
    EXPECT_THAT(error_of([] { summaries("{\"model_type\": \"gpt2\"}"); }), HasSubstr("\"hidden_size\" is missing"));
    EXPECT_THAT(tools::token_counts("5:20, 100"), ElementsAre(5, 6, 8, 12, 16, 20, 100));
    EXPECT_THAT(error_of([] { tools::token_counts("8:4"); }), HasSubstr("--tokens"));
}

TEST(Report, MarksACliffAndKeepsNamesAsText) {
    tools::Report report{"Fake <GPU>", "peer", 3000};
    for (const tools::Case& source : workload(6)) {
        report.rows.push_back({source, "fake_64x64", 10.0 + static_cast<double>(source.problem.n) / 100, 12, 800});
        report.rows.back().source.name = "<script>'";
    }
    const auto ignore = [](std::string_view) {};
    EXPECT_THAT(tools::report_page(report), Not(HasSubstr("class='cliff'")));
    EXPECT_TRUE(tools::judge_sweeps(report.rows, ignore));
    report.rows[2].us = 30;
    report.rows[3].peer_us = 0;
    const std::string page = tools::report_page(report);
    EXPECT_THAT(page, HasSubstr("class='cliff'"));
    EXPECT_FALSE(tools::judge_sweeps(report.rows, ignore));
    EXPECT_THAT(page, Not(testing::ContainsRegex("<script|<GPU|nan|inf")));
    EXPECT_THAT(tools::report_page({"empty"}), Not(testing::ContainsRegex("nan|inf")));
}

} // namespace
} // namespace tesselt::test
