// What the tests that run kernels on simulated lanes share.
#pragma once

#include "simulator/gpu.hpp"
#include "tools/checker.hpp"
#include "tools/row.hpp"
#include "tools/verify/verify.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace tesselt {

inline tools::Case product(Type type, i64 m, i64 n, i64 k, i64 batch = 1, int transposes = 0) {
    const auto op = [&](int bit) { return (transposes & bit) != 0 ? Op::transpose : Op::none; };
    const Type output = type == Type::i8 ? Type::i32 : type;
    return {.problem = {.m = m,
                        .n = n,
                        .k = k,
                        .batch = batch,
                        .op_a = op(1),
                        .op_b = op(2),
                        .a = {type},
                        .b = {type},
                        .d = {output}}};
}

class OnSimulator {
protected:
    explicit OnSimulator(std::unique_ptr<Backend> gpu) : gpu_(std::move(gpu)) {}

    /// Runs `tesselt verify`'s cases for the solutions whose names contain `part`, and returns the failures.
    std::string verify(tools::Depth depth, std::string_view part = "") {
        std::vector<std::uint32_t> ids;
        for (std::uint32_t id = 0; id < gpu_->solutions().size(); ++id) {
            if (gpu_->solutions()[id].name.find(part) != std::string::npos) {
                ids.push_back(id);
            }
        }
        const tools::TrialPlan plan = tools::plan_trials(*gpu_, ids, depth);
        EXPECT_FALSE(plan.trials.empty());
        EXPECT_TRUE(plan.unmet.empty());
        std::string failures;
        run_trials(testbed_, plan.trials,
                   {.repeats = 1, .print = [&](const std::string& line) { failures += line + '\n'; }});
        return failures;
    }

    /// Checks every solution whose name contains `part` and that fits. One at least must.
    void expect_right(const tools::Case& source, std::string_view part, std::uint16_t split_k = 0) {
        tools::Checker checker(testbed_, source);
        expect_right(checker, part, split_k);
    }

    void expect_right(tools::Checker& checker, std::string_view part, std::uint16_t split_k = 0) {
        const tools::Case& source = checker.source();
        int fitting = 0;
        for (std::uint32_t id = 0; id < gpu_->solutions().size(); ++id) {
            const std::string& name = gpu_->solutions()[id].name;
            if (const Choice choice{id, split_k}; name.find(part) != std::string::npos && checker.fit(choice)) {
                ++fitting;
                ASSERT_EQ(checker.check(choice, 1), "") << name << ' ' << tools::flags_of(source);
            }
        }
        EXPECT_GT(fitting, 0) << tools::flags_of(source);
    }

    std::unique_ptr<Backend> gpu_;
    tools::Testbed testbed_{*gpu_};
};

inline std::string arch_name(const testing::TestParamInfo<const char*>& info) { return info.param; }

} // namespace tesselt
