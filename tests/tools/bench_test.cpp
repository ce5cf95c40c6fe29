// The benchmark and the verifier, on a back end with a planted fault and through their programs.
#include "cli/support/bench_run.hpp"
#include "gpu/backend.hpp"
#include "kernels/common/groups.hpp"
#include "support/each_device.hpp"
#include "support/programs.hpp"
#include "tests/tools/described.hpp"
#include "tests/tools/faulty_backend.hpp"
#include "tools/solution_run.hpp"
#include "tools/timing/results.hpp"
#include "tools/verify/verify.hpp"
#include "tools/workload.hpp"

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <set>

namespace tesselt::tools {
namespace {

using test::FaultyBackend;
using test::run_program;
using testing::ContainsRegex;
using testing::HasSubstr;

void spoil_first_element(const Gemm& gemm) {
    const View d = gemm.grouping == Grouping::members ? group_of(gemm, 0).d : gemm.d;
    d.origin(0)[size_of(d.type) - 1] ^= 0x20;
}

// Selection keeps what it knows of a back end until the process ends.
const FaultyBackend& faulty_backend() {
    static const FaultyBackend backend(spoil_first_element);
    return backend;
}

int bench_status(const char* solution, bool verify, std::vector<BenchResult>& results) {
    Testbed testbed(faulty_backend());
    Row row;
    row.set("workspace", "0");
    row.set("solution", solution);
    const std::vector<WorkloadEntry> entries{{case_of(row), row}};
    return cli::run_and_print(testbed, entries, {.rounds = 1, .rotating_bytes = 0, .verify = verify}, {}, results);
}

TEST(Bench, AFailedCheckIsAFailedCommand) {
    std::vector<BenchResult> results;
    EXPECT_EQ(bench_status("sound", true, results), 0);
    EXPECT_EQ(bench_status("faulty", false, results), 0);
    EXPECT_EQ(bench_status("unfit", false, results), 1);
    EXPECT_EQ(bench_status("faulty|sound", true, results), 1);
    EXPECT_EQ(results.back().fastest().choice.id, FaultyBackend::sound);
    EXPECT_THAT(results.back().measurements.at(1).fault, HasSubstr("replay: --solution faulty -m 128"));
}

TEST(Bench, SummarisesFamilies) {
    const auto row = [](const char* name, std::int64_t m, double us, double floor_us) {
        Row keys;
        keys.set("name", name);
        keys.set("M", std::to_string(m));
        return BenchResult{.source = case_of(keys), .measurements = {{{}, {}, {us}}}, .floor_us = floor_us};
    };
    const std::vector results{row("a", 1, 10, 8), row("b", 2, 10, 5), row("a", 3, 10, 2)};
    const BenchOptions options;
    const std::vector<std::string> lines = ResultTable(faulty_backend(), options).families(results);
    ASSERT_EQ(lines.size(), 4);
    EXPECT_THAT(lines[1], ContainsRegex("^a +2 .* 40%  20% at NN 3x128x128 f16$"));
    EXPECT_THAT(lines[3], ContainsRegex("^all +3 .* 43%  20% at"));
}

TEST(Timer, AlternatesSidesAndRotatesOperands) {
    Testbed testbed(faulty_backend());
    const Case source = case_of({});
    const CaseMemory memory(testbed, source, 3 * traffic_bytes(source));
    std::string order;
    std::set<const void*> inputs;
    const auto side = [&](char name) {
        return [&, name](const Operands& operands, Stream) {
            order += name;
            inputs.insert(operands.a);
        };
    };
    const std::vector<tools::Run> sides{side('a'), side('b')};
    const std::vector<double> rough_us{500, 1000};
    EXPECT_EQ(Timer(testbed).time(memory, sides, {.rounds = 3}, rough_us).size(), 2);
    EXPECT_EQ(order, "aab"
                     "baa"
                     "aab");
    EXPECT_EQ(inputs.size(), 3);
}

TESSELT_TEST_EACH_DEVICE(Timer, EveryCopyHoldsTheSameProblem) {
    Row row;
    row.set("batch_count", "3");
    row.set("batch_mode", "1");
    const Case source = case_of(row);
    const CaseMemory memory(testbed, source, 5 * traffic_bytes(source));
    const BoundProblem bound(testbed.backend(), source.problem, memory.operands());
    const tools::Run run = bound.run(bound.default_choice());
    EXPECT_GT(Timer(testbed).time(memory, {&run, 1}, {.rounds = 2, .fixed_calls = 5, .foreign_kernel = true}).at(0).us,
              0);
    const auto result = [&](int copy) {
        return testbed.read(reinterpret_cast<const u64*>(memory.d.tensor.data + copy * memory.d.pitch));
    };
    EXPECT_NE(result(0), ~u64{0});
    EXPECT_EQ(result(4), result(0));
}

TEST(Verify, GoesOnAfterAFaultAndMissesNoSolution) {
    Testbed testbed(faulty_backend());
    const std::uint32_t ids[] = {FaultyBackend::sound, FaultyBackend::faulty, FaultyBackend::unfit};
    const TrialPlan plan = plan_trials(testbed.backend(), ids, Depth::edges);
    EXPECT_THAT(plan.unmet, testing::ElementsAre(FaultyBackend::unfit));
    std::vector<std::string> lines;
    const auto records =
        run_trials(testbed, plan.trials, {.print = [&](const std::string& line) { lines.push_back(line); }});
    EXPECT_GT(records.at("sound").checks, 100);
    EXPECT_EQ(records.at("sound").failures, 0);
    EXPECT_EQ(records.at("faulty").failures, records.at("faulty").checks);
    EXPECT_THAT(lines, testing::ElementsAre(HasSubstr("--solution faulty"), HasSubstr("--solution faulty")));
}

TEST(Verify, PlansCasesForEverySolutionOfAnH100) {
    const Backend& backend = gpu::described_backend("sm_90");
    std::vector<std::uint32_t> ids(backend.solutions().size());
    std::iota(ids.begin(), ids.end(), 0);
    const TrialPlan plan = plan_trials(backend, ids, Depth::full);
    for (const std::uint32_t id : plan.unmet) {
        ADD_FAILURE() << backend.solutions()[id].name << " fits no case";
    }
    std::map<std::string, std::set<std::tuple<Type, Op, Op>>> met;
    for (const Trial& trial : plan.trials) {
        const Problem& problem = trial.source.problem;
        for (const Choice choice : trial.choices) {
            met[backend.solutions()[choice.id].kernel].emplace(problem.a.type, problem.op_a, problem.op_b);
        }
    }
    ASSERT_TRUE(met.contains("hopper_b16_128x256x64"));
    const auto is_16_bit = [](const auto& inputs) { return size_of(std::get<Type>(inputs)) == 2; };
    EXPECT_EQ(std::ranges::count_if(met["hopper_b16_128x256x64"], is_16_bit), 8) << "f16 and bf16, in four layouts";
    std::set<Type> hopper_weights;
    for (const auto& [kernel, inputs] : met) {
        for (const auto& [type, op_a, op_b] : kernel.starts_with("hopper") ? inputs : decltype(inputs){}) {
            hopper_weights.insert(type);
        }
    }
    EXPECT_THAT(hopper_weights, testing::IsSupersetOf({Type::u4, Type::e2m1}));
}

TEST(Program, BenchWritesItsTableAndCsv) {
    const test::ScratchFile workload("- { name: 'a,b', M: 8 }\n- { name: other, M: 9 }\n- { name: 'a,b', M: 10 }\n");
    const test::ScratchFile csv;
    const std::string command = "tesselt bench -v --rounds 1 --rotating 1 -k 16 --yaml " + workload.path();
    const test::Outcome outcome = run_program(command + " --filter '^a' --csv " + csv.path());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, ContainsRegex("NN 8x128x16 f16 .* ok .*NN 10x128x16 f16 .* ok .*worst row\na,b +2 "));
    EXPECT_THAT(csv.contents(), ContainsRegex("^name,.*,us,.*,peer_us,speedup,.*kernel,.*\n\"a,b\",N,N,8,128,16,"));

    const std::string before = workload.contents();
    EXPECT_EQ(run_program(command + " --csv " + workload.path()).status, 1);
    EXPECT_EQ(workload.contents(), before);
}

TEST(Program, BadInputGetsAMessageAndAFailure) {
    const std::pair<const char*, const char*> faults[] = {{"bnech", "bench"},
                                                          {"bench --no-such-flag", "--no-such-flag"},
                                                          {"bench -m 12x", "M is '12x'"},
                                                          {"bench --rounds 0", "--rounds is 0"},
                                                          {"bench --yaml no-such-file", "no-such-file"},
                                                          {"bench --compare cublaslt", "does not run on"},
                                                          {"bench --solution nothing", "matches 'nothing'"},
                                                          {"bench -m 9000000 -n 9000000", "cannot allocate"},
                                                          {"verify --filter '('", "not a regular expression"}};
    for (const auto& [arguments, message] : faults) {
        const test::Outcome outcome = run_program(std::string("tesselt ") + arguments);
        EXPECT_GT(outcome.status, 0) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(message));
    }
}

TEST(Program, SurveyRanksItsProblemsAndListsThem) {
    const test::Outcome ranked = run_program("tesselt survey --compare default --count 3 --worst 2 -v");
    EXPECT_EQ(ranked.status, 0) << ranked.err;
    EXPECT_THAT(ranked.out,
                ContainsRegex("beside the peer .[0-3] of 3 .* ok .*\n    --name .* ok .*\nbias.relu +1 .*\nf16 +1 "));

    const test::ScratchFile listed(run_program("tesselt survey --list").out);
    std::set<std::string> features;
    for (const WorkloadEntry& entry : read_workload(listed.path()).entries) {
        features.insert(entry.source.name);
    }
    EXPECT_THAT(features, testing::IsSupersetOf({"beta", "pointers", "row-major", "odd-inputs", "dgelu+bgrad"}));
}

TEST(Program, VerifyPassesOnTheCpu) {
    for (const char* command : {"tesselt verify --quick", "tesselt verify --random 50 --seed 5000"}) {
        const test::Outcome outcome = run_program(command);
        EXPECT_EQ(outcome.status, 0) << outcome.out;
        EXPECT_THAT(outcome.out, ContainsRegex("PASSED: 0 of [1-9]"));
    }
}

TEST(HipblasltBench, ReplaysALogLineWithTheOriginalsColumns) {
    const test::Outcome outcome = run_program(
        "hipblaslt-bench --api_method c -m 64 -n 9 -k 32 --lda 32 --stride_a 0 --alpha 1.000000 --beta -2.000000 "
        "--transA T "
        "--scaleA 0 --scaleC --scaleD 0 --bias_vector --bias_source d -r bf16_r --scale_type f32_r --compute_type "
        "f32_r "
        "--algo_method index --solution_index 42 --activation_type gelu --any_stride --rotating 0 --cold_iters 0 "
        "--iters 0 --print_kernel_info -v");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(
        outcome.out,
        HasSubstr(
            "Is supported 1 / Total solutions: 1\n"
            "[0]:transA,transB,grouped_gemm,batch_count,m,n,k,alpha,lda,stride_a,beta,ldb,stride_b,ldc,stride_c,"
            "ldd,stride_d,a_type,b_type,c_type,d_type,compute_type,scaleA,scaleB,scaleC,scaleD,amaxD,"
            "activation_type,bias_vector,bias_type,aux_type,rotating_buffer,hipblaslt-Gflops,hipblaslt-GB/s,us,"
            "CPU-Gflops,CPU-us,norm_error,atol,rtol\n"
            "    T,N,0,1,64,9,32,1,32,0,-2,32,288,64,576,64,576,bf16_r,bf16_r,bf16_r,bf16_r,f32_r,0,0,1,0,0,gelu,1,"
            "bf16_r,bf16_r,0,"));
    EXPECT_THAT(outcome.out, HasSubstr("    --Solution index: "));
}

TEST(HipblasltBench, ItsTuningFileSteersLaterRuns) {
    const test::ScratchFile file;
    const std::string problem = "hipblaslt-bench -m 64 -n 48 -k 32 --rotating 0 --print_kernel_info ";
    const test::Outcome tuned = run_program("HIPBLASLT_TUNING_FILE=" + file.path() + ' ' + problem);
    ASSERT_THAT(tuned.out, HasSubstr("Winner: \n")) << tuned.err;
    const std::string winner = tuned.out.substr(tuned.out.rfind("    --Solution index"));
    EXPECT_THAT(file.contents(), HasSubstr(",us,solution_index,"));
    EXPECT_THAT(run_program("HIPBLASLT_TUNING_OVERRIDE_FILE=" + file.path() + ' ' + problem).out,
                testing::EndsWith(winner));
}

TEST(GpuBench, CublasLtsWorkaroundsComputeTheSame) {
    TESSELT_NEED_GPU();
    Testbed testbed(*test::gpu());
    TESSELT_NEED(testbed.backend().info().kind == DeviceKind::cuda, "cuBLASLt needs an NVIDIA GPU");
    const auto peer = make_peer("cublaslt", testbed);
    Timer timer(testbed);
    const BenchOptions options{.rounds = 1, .rotating_bytes = 1 << 20, .verify = true, .peer = peer.get()};
    // The gate's sums are so short that rounding them between its two kernels changes nothing.
    for (const std::string& words : {block_fp8 + "M 256 N 7 K 384", int4, swiglu + "precision bf16_r K 16",
                                     experts + "precision bf16_r bias_vector 1 group_sizes 5,0,40"}) {
        const BenchResult result = benchmark(testbed, timer, described(words), {}, options);
        EXPECT_GT(result.peer_us, 0) << words;
        EXPECT_EQ(result.peer_fault, "") << words;
    }
}

TEST(GpuBench, ComparesWithCublasLt) {
    TESSELT_NEED_GPU();
    Testbed testbed(*test::gpu());
    TESSELT_NEED(testbed.backend().info().kind == DeviceKind::cuda, "cuBLASLt needs an NVIDIA GPU");
    const auto peer = make_peer("cublaslt", testbed);
    Timer timer(testbed);
    Row row;
    row.set("initialization", "rand_int");
    row.set("bias_vector", "true");
    const BenchOptions options{.rounds = 2, .verify = true, .peer = peer.get(), .peer_candidates = 4};
    const BenchResult result = benchmark(testbed, timer, case_of(row), row, options);
    EXPECT_EQ(result.fastest().fault, "");
    EXPECT_EQ(result.peer_fault, "");
    EXPECT_GT(result.peer_best_us, 0);
    row.set("activation_type", "sigmoid");
    EXPECT_EQ(benchmark(testbed, timer, case_of(row), row, options).peer_us, 0);
}

} // namespace
} // namespace tesselt::tools
