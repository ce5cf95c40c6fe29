#include "watch.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

std::vector<stand_in::Call>& stand_in::calls() {
    static std::vector<Call> all;
    return all;
}

namespace tesselt::cublas {
namespace {

Tally read_tally() {
    Tally tally{};
    std::ifstream(std::getenv(tally_variable)).read(reinterpret_cast<char*>(tally.data()), sizeof tally);
    return tally;
}

void expect(Verdict verdict, cublasStatus_t expected, const std::function<cublasStatus_t()>& call) {
    cublasStatus_t status{};
    EXPECT_EQ(verdicts_of([&] { return status = call(); }), describe(verdict));
    EXPECT_EQ(status, expected);
    EXPECT_EQ(stand_in::calls().empty(), verdict == Verdict::served);
}

} // namespace

std::string verdicts_of(const std::function<cublasStatus_t()>& call) {
    stand_in::calls().clear();
    const Tally before = read_tally();
    call();
    const Tally after = read_tally();
    std::string text;
    for (std::size_t index = 0; index < after.size(); ++index) {
        for (auto count = before.at(index); count < after.at(index); ++count) {
            text += describe(static_cast<Verdict>(index));
        }
    }
    return text;
}

void expect_served(const std::function<cublasStatus_t()>& call) {
    expect(Verdict::served, CUBLAS_STATUS_SUCCESS, call);
}

void expect_forwarded(Verdict reason, const std::function<cublasStatus_t()>& call) {
    expect(reason, stand_in::reached, call);
}

bool is_served_invariantly(const std::function<cublasStatus_t()>& call) {
    testing::internal::CaptureStderr();
    expect_served(call);
    const std::string log = testing::internal::GetCapturedStderr();
    EXPECT_NE(log.find("[Trace]"), std::string::npos);
    return log.find("uniform_summation_order") != std::string::npos;
}

} // namespace tesselt::cublas

/// The program is an ordinary client of cuBLAS, which starts itself again under `tesselt run`.
int main(int count, char** values) {
    if (std::getenv(tesselt::cublas::tally_variable) == nullptr) {
        std::vector<const char*> command{TESSELT_PROGRAM, "run", "--stats", "--"};
        command.insert(command.end(), values, values + count + 1);
        setenv("TESSELT_DEVICE", "cpu", 1);
        setenv("HIPBLASLT_LOG_LEVEL", "2", 1);
        setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 0);
        execv(TESSELT_PROGRAM, const_cast<char**>(command.data()));
        std::perror(TESSELT_PROGRAM);
        return 1;
    }
    testing::InitGoogleTest(&count, values);
    return RUN_ALL_TESTS();
}
