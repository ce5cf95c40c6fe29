// What shows only from outside a process: the library's symbols, its logs, and whether processes agree.
#include "core/validate.hpp"
#include "tests/hipblaslt/call.hpp"
#include "tools/workload.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <string>

namespace tesselt::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

fs::path programs() { return fs::read_symlink("/proc/self/exe").parent_path(); }

/// What a shell command prints. It must succeed. It runs with this build's programs in $BIN.
std::string output_of(const std::string& command) {
    setenv("BIN", programs().c_str(), 1);
    FILE* pipe = popen(("(" + command + ") 2>&1").c_str(), "r");
    if (pipe == nullptr) {
        throw std::runtime_error("cannot start a shell");
    }
    std::string output;
    for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) {
        output += static_cast<char>(c);
    }
    EXPECT_EQ(pclose(pipe), 0) << command << "\n" << output;
    return output;
}

TEST(HipblasltLibrary, HasHipblasltsSonameAndMangledNames) {
    EXPECT_THAT(output_of("readelf -d \"$BIN\"/../lib/libhipblaslt.so"), HasSubstr("soname: [libhipblaslt.so.1]"));
    void* library = dlopen((programs() / "../lib/libhipblaslt.so.1").c_str(), RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    for (const std::string name :
         {"11getAllAlgosEPvNS_8GemmTypeE18hipblasOperation_tS2_11hipDataTypeS3_S3_S3_20hipblasComputeType_"
          "tRSt6vectorI33_hipblasLtMatmulHeuristicResult_tSaIS6_EE",
          "21matmulIsAlgoSupportedEPvP27hipblasLtMatmulDescOpaque_tPKvP29hipblasLtMatrixLayoutOpaque_tS6_S4_S6_S6_R22_"
          "hipblasLtMatmulAlgo_tRm",
          "17getAlgosFromIndexEPvRSt6vectorIiSaIiEERS1_I33_hipblasLtMatmulHeuristicResult_tSaIS5_EE",
          "16getIndexFromAlgoER22_hipblasLtMatmulAlgo_t",
          "23getSolutionNameFromAlgoB5cxx11EPvR22_hipblasLtMatmulAlgo_t",
          "21getKernelNameFromAlgoB5cxx11EPvR22_hipblasLtMatmulAlgo_t", "12GemmInstance20setMaxWorkspaceBytesEm"}) {
        EXPECT_NE(dlsym(library, ("_ZN13hipblaslt_ext" + name).c_str()), nullptr) << name;
    }
}

TEST(HipblasltLibrary, ExportsItsApiAndNothingElse) {
    std::istringstream symbols(
        output_of("nm -DC --defined-only --format=just-symbols \"$BIN\"/../lib/libhipblaslt.so"));
    int c_functions = 0;
    for (std::string symbol; std::getline(symbols, symbol);) {
        EXPECT_THAT(symbol, ContainsRegex("^((vtable|typeinfo|typeinfo name) for )?hipblas[Ll]t"));
        c_functions += symbol.find("::") == std::string::npos ? 1 : 0;
    }
    EXPECT_EQ(c_functions, 24 + 5 + 3); // Those of 0.11, those added since, and the extension operations.
}

TEST_P(Hipblaslt, LoadsNoCompilerAndNoOtherGemm) {
    const std::string filter = GetParam() ? "'Gpu/*First100*'" : "'Cpu/*First100*'";
    const std::string loaded = output_of(R"(LD_DEBUG=files "$BIN"/hipblaslt_tests --gtest_filter=)" + filter +
                                         " 2>&1 | grep -oE 'file=[^ ]+|PASSED.*'");
    EXPECT_THAT(loaded, HasSubstr("libc.so"));
    EXPECT_THAT(loaded, HasSubstr("1 test."));
    EXPECT_THAT(loaded, Not(ContainsRegex("lib(nvrtc|hiprtc|cublas|rocblas|openblas|dnnl)")));
}

TEST_P(Hipblaslt, EightProcessesListAlgorithmsInOneOrder) {
    const std::string command = std::string(GetParam() ? "" : "TESSELT_DEVICE=cpu ") + "\"$BIN\"/hipblaslt_client";
    const std::string first = output_of(command);
    EXPECT_EQ(std::ranges::count(first, '\n'), 24);
    for (int process = 1; process < 8; ++process) {
        // This moves the heap even where addresses are not randomised.
        EXPECT_EQ(output_of("MALLOC_MMAP_THRESHOLD_=" + std::to_string(16 << process) + " " + command), first);
    }
}

class HipblasltLog : public testing::Test {
protected:
    void SetUp() override {
        fs::create_directories(folder);
        setenv("FOLDER", folder.c_str(), 1);
    }
    void TearDown() override { fs::remove_all(folder); }

    const fs::path folder = fs::temp_directory_path() / ("tesselt-log-" + std::to_string(getpid()));
};

TEST_F(HipblasltLog, IsSilentUnlessAsked) {
    const std::string example = " \"$BIN\"/hipblaslt_host";
    EXPECT_EQ(output_of(example), "14 0 17 5\n");
    EXPECT_EQ(output_of("HIPBLASLT_LOG_LEVEL=1 HIPBLASLT_LOG_MASK=255" + example), "14 0 17 5\n");
    EXPECT_THAT(output_of("HIPBLASLT_LOG_MASK=bench" + example), HasSubstr("must be a whole number"));

    const std::string traced = output_of("HIPBLASLT_LOG_LEVEL=2" + example);
    EXPECT_THAT(
        traced,
        ContainsRegex(R"(^\[[0-9: -]{19}]\[HIPBLASLT]\[[0-9]+]\[Trace]\[matmul] .*M=2 N=2 K=3 .* solution=[a-z]+_)"));
    EXPECT_THAT(traced, Not(HasSubstr("[Api]")));
    EXPECT_THAT(output_of("HIPBLASLT_LOG_MASK=0x10" + example),
                HasSubstr("[Api][hipblasLtMatrixLayoutCreate] type=0 rows=3 cols=2 ld=3\n"));
}

TEST_F(HipblasltLog, GoesToAFileForEachProcess) {
    EXPECT_EQ(output_of(R"(HIPBLASLT_LOG_MASK=128 HIPBLASLT_LOG_FILE="$FOLDER"/log.%i "$BIN"/hipblaslt_host)"),
              "14 0 17 5\n");
    EXPECT_THAT(output_of(R"(cat "$FOLDER"/log.[0-9]*)"),
                ContainsRegex("^- . function: matmul, M: 2, .* solution_Name: [a-z]+_.* call_count: 1 .\n$"));
    EXPECT_THAT(output_of(R"(HIPBLASLT_LOG_MASK=32 HIPBLASLT_LOG_FILE="$FOLDER"/no/log "$BIN"/hipblaslt_host)"),
                ContainsRegex("No such file.*hipblaslt-bench "));
}

TEST_F(HipblasltLog, GivesTheReasonForARefusal) {
    const std::string log =
        output_of("HIPBLASLT_LOG_LEVEL=1 \"$BIN\"/hipblaslt_tests --gtest_filter='HipblasltStatus.*'");
    EXPECT_THAT(log, HasSubstr("[Error][hipblasLtMatmul] B_SCALE_MODE is 1001, which is not supported\n"));
    EXPECT_THAT(log, HasSubstr("[Error][hipblasLtMatmul] B is 2 x 4, but must be 3 x 4\n"));
    EXPECT_THAT(log, HasSubstr("[Error][GroupedGemm::setProblem] problem 1 has an amax"));
}

/// The problem with every default filled in, and without the fields that do not affect it.
Problem essence(const Problem& given) {
    Problem problem = validated(given);
    Epilogue& epilogue = problem.epilogue;
    if (epilogue.bias == Bias::none || problem.batch == 1) {
        epilogue.bias_stride = 0;
    }
    epilogue.bias_type = epilogue.bias == Bias::none ? Type::none : epilogue.bias_type;
    for (Matrix* matrix : {&problem.a, &problem.b, &*problem.c, &problem.d, &*epilogue.aux_matrix}) {
        matrix->stride = problem.batch == 1 ? 0 : matrix->stride;
    }
    if (problem.precision == Precision::tf32 && (problem.a.type != Type::f32 || problem.b.type != Type::f32)) {
        problem.precision = Precision::standard;
    }
    return problem;
}

void log_random_problems() {
    output_of(R"(HIPBLASLT_LOG_MASK=96 HIPBLASLT_LOG_FILE="$FOLDER"/log TESSELT_RECORD="$FOLDER"/record.yaml )"
              R"("$BIN"/hipblaslt_tests --gtest_filter='Cpu/*First100*' && cd "$FOLDER" && )"
              R"(grep ^hipblaslt-bench log >bench.log && grep ^- log >profile.yaml)");
}

TEST_F(HipblasltLog, ReplaysThroughTheBench) {
    log_random_problems();
    const std::string lines = output_of(R"(wc -l <"$FOLDER"/bench.log)");
    EXPECT_GT(std::stoi(lines), 90);
    for (const std::string replay :
         {"sh -e bench.log", "hipblaslt-bench --yaml profile.yaml --workspace 0 -v -i 1 -j 0"}) {
        output_of(R"(cd "$FOLDER" && PATH="$BIN:$PATH" TESSELT_DEVICE=cpu )" + replay + " >results");
        EXPECT_EQ(output_of(R"(grep -c hipblaslt-Gflops "$FOLDER"/results)"), lines) << replay;
    }
}

TEST_F(HipblasltLog, ReadsBackAsTheProblemsThatRan) {
    log_random_problems();
    for (const char* file : {"bench.log", "profile.yaml", "record.yaml"}) {
        const auto entries = tools::read_workload(folder / file).entries;
        std::size_t ran = 0;
        for (std::uint64_t seed = 0; seed < 100; ++seed) {
            const tools::Case source = random_api_case(seed);
            if (source.problem.m == 0 || source.problem.n == 0) {
                continue;
            }
            const auto same = [&](const tools::WorkloadEntry& entry) {
                const tools::Case& read = entry.source;
                const bool scalars =
                    source.device_alpha
                        ? read.device_alpha && read.device_beta
                        : std::abs(read.alpha - source.alpha) + std::abs(read.beta - source.beta) < 1e-6;
                return scalars && essence(read.problem) == essence(source.problem);
            };
            EXPECT_EQ(std::ranges::count_if(entries, same), 1) << file << ": " << flags_of(source);
            ++ran;
        }
        EXPECT_EQ(entries.size(), ran) << file;
    }
}

} // namespace
} // namespace tesselt::test
