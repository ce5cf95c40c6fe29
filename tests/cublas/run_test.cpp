#include <gmock/gmock.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

/// Runs shell commands in an empty folder, with `$tesselt` the program and `$client` these tests.
class RunCommand : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_NE(mkdtemp(folder.data()), nullptr);
        setenv("folder", folder.c_str(), 1);
        setenv("tesselt", TESSELT_PROGRAM, 1);
        setenv("client", fs::read_symlink("/proc/self/exe").c_str(), 1);
    }
    void TearDown() override { fs::remove_all(folder); }

    int shell(const std::string& command) {
        const std::string script = "unset LD_PRELOAD; cd \"$folder\" && (" + command + ") >output 2>&1";
        return WEXITSTATUS(std::system(script.c_str()));
    }

    [[nodiscard]] std::string text(const char* file = "output") const {
        return (std::ostringstream() << std::ifstream(fs::path(folder) / file).rdbuf()).str();
    }

    std::string folder = fs::temp_directory_path() / "tesselt-test-XXXXXX";
};

TEST_F(RunCommand, PassesOnArgumentsStatusAndSignals) {
    for (const std::string run : {R"("$tesselt" run -- )", R"("$tesselt" run --stats -- )"}) {
        EXPECT_EQ(shell(run + R"(sh -c 'echo "$1|$2"; exit 3' sh 'a b;$x' --stats)"), 3);
        EXPECT_THAT(text(), HasSubstr("a b;$x|--stats\n"));
        EXPECT_EQ(shell(run + "no-such-program"), 127);
        EXPECT_THAT(text(), HasSubstr("cannot run no-such-program"));
    }
    EXPECT_EQ(shell(R"("$tesselt" run --stats -- sh -c 'kill $PPID; exec sleep 60')"), 128 + SIGTERM);
    EXPECT_THAT(text(), HasSubstr("0 calls served"));
    EXPECT_EQ(shell(R"("$tesselt" run)"), 1);
}

TEST_F(RunCommand, AProgramThatDoesNotUseCublasLoadsOnlyTheHooks) {
    EXPECT_EQ(shell(R"("$tesselt" run -- cat /proc/self/maps)"), 0);
    EXPECT_THAT(text(), HasSubstr("libtesselt_preload.so"));
    for (const char* library : {"libtesselt.so", "libstdc++", "libgomp", "libcublas"}) {
        EXPECT_THAT(text(), Not(HasSubstr(library)));
    }
}

TEST_F(RunCommand, OpenMpSettingsDoNotPinTheCommand) {
    EXPECT_EQ(shell("grep Cpus_allowed_list /proc/self/status"), 0);
    const std::string cores = text();
    EXPECT_EQ(shell(R"(OMP_PROC_BIND=true "$tesselt" run -- grep Cpus_allowed_list /proc/self/status)"), 0);
    EXPECT_EQ(text(), cores);
}

TEST_F(RunCommand, CountsAndRecordsAcrossProcesses) {
    EXPECT_EQ(shell(R"("$tesselt" run --stats --record problems.yaml -- sh -c '
                       cd /; for _ in 1 2; do "$client" --gtest_filter=Classic.MathModes; done')"),
              0);
    EXPECT_THAT(text(), HasSubstr("6 calls served, 2 forwarded to cuBLAS\n         2 forwarded: an emulated"));
    const std::string recorded = text("problems.yaml");
    EXPECT_EQ(std::ranges::count(recorded, '\n'), 3) << recorded;
    EXPECT_THAT(recorded, testing::AllOf(HasSubstr("M: 3, N: 4, K: 5"), HasSubstr("xf32"), HasSubstr("pedantic")));

    EXPECT_EQ(shell(R"(NVIDIA_TF32_OVERRIDE=0 "$tesselt" run --record problems.yaml -- \
                       "$client" --gtest_filter=Classic.MathModes)"),
              0);
    EXPECT_THAT(text("problems.yaml"), testing::AllOf(HasSubstr("pedantic"), Not(HasSubstr("xf32"))));
}

TEST_F(RunCommand, BatchInvarianceOverrulesTheCallersAlgorithm) {
    shell(
        R"("$tesselt" run --stats --batch-invariant --record problems.yaml -- "$client" --gtest_filter='Lt.ARestricted*')");
    EXPECT_THAT(text(), HasSubstr("1 calls served, 0 forwarded"));
    EXPECT_THAT(text("problems.yaml"), HasSubstr("uniform_summation_order"));
}

TEST_F(RunCommand, AFailedRecordingLosesNothing) {
    EXPECT_EQ(shell(R"(echo old >kept.yaml; "$tesselt" run --record kept.yaml -- no-such-program)"), 127);
    EXPECT_EQ(text("kept.yaml"), "old\n");
    EXPECT_EQ(shell(R"("$tesselt" run --record missing/problems.yaml -- echo started)"), 1);
    EXPECT_THAT(text(), testing::AllOf(HasSubstr("cannot write missing/problems.yaml"), Not(HasSubstr("started"))));
}

TEST_F(RunCommand, HostMemoryIsNeverAssumed) {
    shell(R"(env -u TESSELT_DEVICE "$tesselt" run --stats -- "$client" --gtest_filter=Classic.ScalarsOnTheDevice)");
    EXPECT_THAT(text(), testing::AllOf(HasSubstr("0 calls served"), HasSubstr("1 forwarded: no CUDA context")));
}

TEST_F(RunCommand, WorksWhenMovedToAFolderWithASpace) {
    const std::string run = R"('a b/bin/tesselt' run --stats -- "$client" --gtest_filter=Classic.MathModes)";
    EXPECT_EQ(shell(R"(mkdir -p 'a b/bin' 'a b/lib' && cp "$tesselt" 'a b/bin' &&
                       cp -P "${tesselt%/*}"/../lib/libtesselt* 'a b/lib' && )" +
                    run),
              0);
    EXPECT_THAT(text(), HasSubstr("3 calls served"));
    shell("rm 'a b/lib/libtesselt_cublas.so' && " + run);
    EXPECT_THAT(text(), HasSubstr("every call goes to cuBLAS"));
}

} // namespace
