// Taking a grouped problem apart.
#include "core/normal_form.hpp"
#include "kernels/common/groups.hpp"
#include "kernels/common/quantised.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <tuple>

namespace tesselt {
namespace {

class GroupOf : public testing::Test {
protected:
    Gemm group(i64 index) const { return group_of(NormalForm(problem, {.units = 8}).bind(operands), index); }
    i64 offset(const void* pointer) const { return static_cast<const char*>(pointer) - memory.data(); }

    alignas(16) std::array<char, 1 << 16> memory{};
    std::array<i32, 3> ends{5, 5, 37};
    Problem problem{.m = 8,
                    .n = 40,
                    .k = 64,
                    .batch = 3,
                    .op_a = Op::transpose,
                    .a = {Type::f16},
                    .b = {Type::f16},
                    .d = {Type::f32}};
    Operands operands{.a = memory.data(),
                      .b = memory.data(),
                      .d = memory.data(),
                      .scale_b = memory.data(),
                      .bias = memory.data(),
                      .a_block_scales = memory.data(),
                      .b_block_scales = memory.data(),
                      .group_ends = ends.data()};
};

TEST_F(GroupOf, ColumnsMoveTheTokensAndPickTheirExpert) {
    problem.batching = Batching::groups_of_n;
    problem.a.type = Type::u4;
    problem.a_blocks = {.type = Type::f16, .k = 32};
    problem.epilogue = {.scale_b = Scale::vector, .bias = Bias::add, .bias_stride = packed};
    EXPECT_EQ(group(1).n, 0);
    const Gemm last = group(2);
    EXPECT_EQ(std::tuple(last.m, last.n, last.k, last.batch, last.grouping), std::tuple(8, 32, 64, 1, Grouping::none));
    EXPECT_EQ(offset(last.a.data), 2 * 8 * 64 / 2);
    EXPECT_EQ(offset(last.a_blocks.scales), 2 * 8 * 2 * 2);
    EXPECT_EQ(offset(last.bias.data), 2 * 8 * 4);
    EXPECT_EQ(offset(last.b.data), 5 * 64 * 2);
    EXPECT_EQ(offset(last.scale_b.data), 5 * 4);
    EXPECT_EQ(offset(last.d.data), 5 * 8 * 4);
    EXPECT_EQ(last.c.data, nullptr);
}

TEST_F(GroupOf, DepthsCountBlocksFromTheStartOfTheWholeInput) {
    problem.batching = Batching::groups_of_k;
    problem.b_blocks = {.type = Type::f32, .k = 32};
    EXPECT_EQ(std::pair(group(1).n, group(1).k), std::pair(i64{40}, i64{0}));
    const Gemm last = group(2);
    EXPECT_EQ(std::tuple(last.k, offset(last.a.data), offset(last.d.data)), std::tuple(32, 5 * 2, 2 * 8 * 40 * 4));
    EXPECT_EQ(block_index(last.b_blocks, 0, 3, 26), 3 * 2);
    EXPECT_EQ(block_index(last.b_blocks, 0, 3, 27), 3 * 2 + 1);
}

TEST_F(GroupOf, OffsetsThatFallOrOvershootStayInside) {
    problem.batching = Batching::groups_of_n;
    for (const auto& wrong : {std::array{-7, 30, 10}, std::array{INT32_MAX, INT32_MIN, 41}}) {
        ends = wrong;
        for (i64 index = 0; index < problem.batch; ++index) {
            const i64 first = offset(group(index).d.data) / (problem.m * 4);
            EXPECT_TRUE(first >= 0 && group(index).n >= 0 && first + group(index).n <= problem.n) << index;
        }
    }
}

TEST_F(GroupOf, ARowMajorMemberIsTransposedWithItsOwnSteps) {
    problem.batching = Batching::members;
    problem.d.order = Order::row_major;
    std::array<Member, 2> members{};
    Member& second = members[1];
    second.m = 3;
    second.n = 7;
    second.k = 11;
    second.batch = 2;
    second.a = &memory[2];
    second.b = &memory[16];
    second.c = second.d = &memory[64];
    second.a_steps = {12, 102};
    second.b_steps = {16, 104};
    second.c_steps = second.d_steps = {9, 100};
    operands.members = members.data();
    EXPECT_EQ(group(1).k, 0) << "alpha is 0";
    const float alpha = 2;
    std::memcpy(members[1].alpha, &alpha, sizeof alpha);
    const Gemm member = group(1);
    EXPECT_EQ(std::tuple(member.m, member.n, member.k, member.batch), std::tuple(7, 3, 11, 2));
    EXPECT_EQ(std::tuple(offset(member.a.data), member.a.ld, member.a.stride, member.a.alignment),
              std::tuple(16, 16, 104, 16));
    EXPECT_EQ(std::tuple(offset(member.b.data), member.b.ld, member.b.alignment), std::tuple(2, 12, 2));
    EXPECT_EQ(std::tuple(member.d.row, member.d.col, member.d.stride), std::tuple(1, 9, 100));
    EXPECT_EQ(member.c.data, nullptr) << "beta is 0";
}

} // namespace
} // namespace tesselt
