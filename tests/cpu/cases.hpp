#pragma once

#include "cpu/backend.hpp"
#include "cpu/instruction_sets.hpp"
#include "tools/solution_run.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace tesselt::cpu {

inline tools::Case plain(Type input, Type output, i64 m, i64 n, i64 k, Op op_a = Op::none, Op op_b = Op::none) {
    return {.problem = {.m = m, .n = n, .k = k, .op_a = op_a, .op_b = op_b, .a = {input}, .b = {input}, .d = {output}}};
}

class EachInstructionSet : public testing::TestWithParam<const InstructionSet*> {
public:
    /// Hands `judge` what each solution makes of a problem whose D is f32.
    template <class Judge> void for_each_solution(const Problem& problem, const void* a, const void* b, Judge judge) {
        for_each_solution(problem, {.a = a, .b = b}, problem.m * problem.n, judge);
    }

    /// D has `elements`, which are NaN beforehand.
    template <class Judge>
    void for_each_solution(const Problem& problem, Operands operands, i64 elements, Judge judge) {
        int fitting = 0;
        for (std::uint32_t id = 0; id < backend_->solutions().size(); ++id) {
            std::vector<float> d(elements, NAN);
            operands.d = d.data();
            if (const tools::BoundProblem bound(*backend_, problem, operands); bound.fit({id})) {
                SCOPED_TRACE(backend_->solutions()[id].name);
                bound.run({id})(operands, nullptr);
                judge(d);
                ++fitting;
            }
        }
        EXPECT_GE(fitting, 2);
    }

protected:
    std::unique_ptr<Backend> backend_ = make_backend(*GetParam(), 1);
};

} // namespace tesselt::cpu

/// Runs a suite with each instruction set that this processor has.
#define TESSELT_EACH_INSTRUCTION_SET(suite)                                                                            \
    INSTANTIATE_TEST_SUITE_P(Each, suite, testing::ValuesIn(supported_instruction_sets()),                             \
                             [](const auto& set) { return set.param->name; })
