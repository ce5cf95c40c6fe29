// What the program says on machines whose drivers it cannot use.
#include "fixture.hpp"
#include "support/programs.hpp"

#include <gmock/gmock.h>

#include <filesystem>

namespace tesselt::gpu {
namespace {

using testing::HasSubstr;

test::Outcome with_an_old_driver(const std::string& command) {
    return test::run_program("unset TESSELT_DEVICE; LD_LIBRARY_PATH='" ANCIENT_DRIVER_FOLDER "' " + command);
}

TEST(OldDriver, IsNamedWhenItsGpuIsAskedFor) {
    const test::Outcome outcome = with_an_old_driver("tesselt explain --device cuda:0");
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("cannot use cuda:0: libcuda.so.1 is too old"));
}

TEST(OldDriver, DoesNotMakeTheCpuTheDefaultInSilence) {
    if (Pack::embedded().cuda_version() == 0) {
        GTEST_SKIP() << "this build has no NVIDIA kernels";
    }
    const test::Outcome outcome = with_an_old_driver("tesselt explain");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("cannot use this machine's NVIDIA GPU: libcuda.so.1 is too old"));
}

TEST(NoDriver, IsNamedWhenItsGpuIsAskedFor) {
    if (std::filesystem::exists("/dev/kfd")) {
        GTEST_SKIP() << "this machine has an AMD GPU";
    }
    const test::Outcome outcome = test::run_program("tesselt tune --device hip:0 -m 64");
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("cannot use hip:0: "));
}

} // namespace
} // namespace tesselt::gpu
