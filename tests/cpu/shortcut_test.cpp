// A plan for a small product skips the usual binding. Callers must not be able to tell.
#include "tesselt/matmul.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace tesselt {
namespace {

class CpuShortcut : public testing::Test {
protected:
    CpuShortcut() {
        std::minstd_rand random;
        std::ranges::generate(values_, [&] { return static_cast<float>(random()) * 0x1p-30F - 1; });
    }

    /// What a planned call leaves in D, or its error, beside the same of a call without a plan.
    void expect_as_unplanned(const Problem& problem, Operands operands, bool fails) {
        const auto outcome = [&](const std::function<void()>& call) {
            std::ranges::fill(d_, 3.0F);
            try {
                call();
            } catch (const Error& error) {
                return std::pair(d_, std::string(error.what()));
            }
            return std::pair(d_, std::string());
        };
        const auto planned = outcome([&] { Plan(problem, {.device = cpu_}).run(operands); });
        EXPECT_EQ(planned, outcome([&] { matmul(problem, operands, nullptr, cpu_); }));
        EXPECT_EQ(!planned.second.empty(), fails) << planned.second;
    }

    Device cpu_{"cpu"};
    std::vector<float> values_ = std::vector<float>(1024);
    std::vector<float> d_ = std::vector<float>(64);
    Problem problem_{
        .m = 5, .n = 7, .k = 50, .op_a = Op::transpose, .a = {Type::f32}, .b = {Type::f32}, .d = {Type::f32}};
    Operands operands_{
        .a = values_.data(), .b = &values_[300], .c = &values_[700], .d = d_.data(), .alpha = 0.3, .beta = 0.7};
};

TEST_F(CpuShortcut, GivesTheBitsOfAnUnplannedCall) {
    const float two = 2;
    for (const auto& change : std::vector<std::function<void(Problem&, Operands&)>>{
             [](Problem&, Operands&) {}, [](Problem& problem, Operands&) { problem.d.order = Order::row_major; },
             [](Problem& problem, Operands&) { problem.c = Matrix{Type::f32, Order::column_major, 9}; },
             [](Problem&, Operands& operands) { operands.c = operands.d; },
             [](Problem&, Operands& operands) { operands = {.a = operands.a, .b = operands.b, .d = operands.d}; },
             [](Problem&, Operands& operands) { operands = {.d = operands.d, .alpha = 0}; },
             [&](Problem&, Operands& operands) { operands.device_alpha = &two; },
             [&](Problem&, Operands& operands) { operands.device_beta = &two; },
             [&](Problem& problem, Operands& operands) {
                 problem.epilogue.scale_d = true;
                 operands.scale_d = &two;
             }}) {
        Problem problem = problem_;
        Operands operands = operands_;
        change(problem, operands);
        expect_as_unplanned(problem, operands, false);
    }
}

TEST_F(CpuShortcut, KeepsTheErrorsOfBadOperands) {
    char* const odd = reinterpret_cast<char*>(values_.data()) + 2;
    for (const auto& spoil : std::vector<std::function<void(Operands&)>>{
             [](Operands& operands) { operands.a = nullptr; }, [](Operands& operands) { operands.b = nullptr; },
             [](Operands& operands) { operands.c = nullptr; }, [](Operands& operands) { operands.d = nullptr; },
             [&](Operands& operands) { operands.a = odd; }, [&](Operands& operands) { operands.b = odd; },
             [&](Operands& operands) { operands.c = odd; }, [&](Operands& operands) { operands.d = odd; },
             [](Operands& operands) { operands.alpha = {1, 1}; }, [](Operands& operands) { operands.beta = {0, 1}; },
             [](Operands& operands) { operands.workspace.bytes = 1; }}) {
        Operands operands = operands_;
        spoil(operands);
        expect_as_unplanned(problem_, operands, true);
    }
    problem_.c = Matrix{Type::f32, Order::column_major, 9};
    operands_.c = operands_.d;
    expect_as_unplanned(problem_, operands_, true);
}

} // namespace
} // namespace tesselt
