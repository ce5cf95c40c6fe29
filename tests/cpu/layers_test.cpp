// Groups, gates and batch invariance.
#include "cases.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <tuple>
#include <utility>

#include <omp.h>

namespace tesselt::cpu {
namespace {

class CpuLayers : public EachInstructionSet {
protected:
    CpuLayers() {
        omp_set_num_threads(3);
        backend_ = make_backend(*GetParam(), 3);
    }
    ~CpuLayers() override { omp_set_num_threads(usual_threads_); }

    std::vector<float> integers(i64 count) {
        std::vector<float> values(count);
        std::ranges::generate(values, [&] { return static_cast<float>(random_() % 7) - 3; });
        return values;
    }

    int usual_threads_ = omp_get_max_threads();
    std::minstd_rand random_;
};

float dot(const float* a, const float* b, i64 k) {
    float sum = 0;
    for (i64 i = 0; i < k; ++i) {
        sum += a[i] * b[i];
    }
    return sum;
}

/// Experts of every size, so that some share the threads and others get one, with and without a gate.
TEST_P(CpuLayers, ExpertsMultiplyTheirOwnTokens) {
    constexpr i64 m = 70;
    constexpr i64 n = 420;
    constexpr i64 k = 90;
    const std::vector<i32> ends{1, 1, 9, 350, 353, 400, 400};
    const std::vector<float> a = integers(2 * m * k * std::ssize(ends));
    const std::vector<float> b = integers(n * k);
    const std::vector<float> bias = integers(2 * m);
    for (const auto& [gated, order] :
         {std::pair{false, Order::column_major}, {false, Order::row_major}, {true, Order::column_major}}) {
        Problem problem = plain(Type::f32, Type::f32, m, n, k, Op::transpose).problem;
        problem.batch = std::ssize(ends);
        problem.batching = Batching::groups_of_n;
        problem.d.order = order;
        problem.epilogue = {.amax = true, .bias = Bias::add, .activation = Activation::relu, .gated = gated};

        std::vector<float> expected(m * n);
        for (i64 col = 0; col < ends.back(); ++col) {
            const float* expert = &a[(std::ranges::upper_bound(ends, col) - ends.begin()) * (gated ? 2 : 1) * m * k];
            const auto linear = [&](i64 row) { return dot(expert + row * k, &b[col * k], k) + bias[row]; };
            for (i64 row = 0; row < m; ++row) {
                expected[order == Order::row_major ? row * n + col : col * m + row] =
                    std::max(linear(row), 0.0F) * (gated ? linear(m + row) : 1);
            }
        }
        const float most = std::abs(std::ranges::max(expected, {}, [](float value) { return std::abs(value); }));
        float amax = 0;
        const Operands operands{
            .a = a.data(), .b = b.data(), .bias = bias.data(), .amax = &amax, .group_ends = ends.data()};
        for_each_solution(problem, operands, m * n, [&](const std::vector<float>& d) {
            EXPECT_TRUE(d == expected);
            EXPECT_EQ(std::exchange(amax, NAN), most);
        });
    }
}

TEST_P(CpuLayers, GatesSpanBlocksAndStretches) {
    for (const auto& [m, n, k] :
         {std::array<i64, 3>{600, 1100, 3}, {4200, 5, 9}, {3, 4200, 9}, {20, 30, 1100}, {5, 6, 0}}) {
        const std::vector<float> a = integers(2 * m * k + 1);
        const std::vector<float> b = integers(n * k + 1);
        Problem problem = plain(Type::f32, Type::f32, m, n, k, Op::transpose).problem;
        problem.epilogue.gated = true;
        std::vector<float> expected(m * n);
        for (i64 i = 0; i < m * n; ++i) {
            expected[i] = dot(&a[i % m * k], &b[i / m * k], k) * dot(&a[(m + i % m) * k], &b[i / m * k], k);
        }
        for_each_solution(problem, a.data(), b.data(),
                          [&](const std::vector<float>& d) { EXPECT_TRUE(d == expected); });
    }
}

TEST_P(CpuLayers, MembersHaveTheirOwnSizes) {
    constexpr std::array<std::array<u32, 3>, 4> sizes{{{5, 7, 9}, {0, 4, 4}, {130, 90, 200}, {6, 3, 0}}};
    const std::vector<float> a = integers(130 * 200);
    const std::vector<float> b = integers(90 * 200);
    std::vector<std::vector<float>> results;
    std::vector<Member> members;
    for (const auto& [m, n, k] : sizes) {
        Member& member = members.emplace_back();
        member.m = member.d_steps.ld = m;
        member.n = n;
        member.k = member.a_steps.ld = member.b_steps.ld = k;
        member.batch = 1;
        member.a = a.data();
        member.b = b.data();
        member.d = results.emplace_back(m * n, NAN).data();
        const float alpha = 2;
        std::memcpy(member.alpha, &alpha, sizeof alpha);
    }
    Problem problem = plain(Type::f32, Type::f32, 9, 9, 9, Op::transpose).problem;
    problem.batch = sizes.size();
    problem.batching = Batching::members;
    for_each_solution(problem, {.members = members.data()}, 0, [&](const std::vector<float>&) {
        for (std::size_t index = 0; index < sizes.size(); ++index) {
            const auto [m, n, k] = sizes[index];
            for (std::size_t i = 0; i < results[index].size(); ++i) {
                ASSERT_EQ(std::exchange(results[index][i], NAN), 2 * dot(&a[i % m * k], &b[i / m * k], k));
            }
        }
    });
}

/// The last tokens of many are multiplied by themselves, so that each takes every position.
TEST_P(CpuLayers, InvariantBitsDependOnNoOtherToken) {
    constexpr i64 m = 21;
    constexpr i64 all = 4096;
    std::vector<float> values((m + all) * 600);
    std::ranges::generate(values, [&] { return static_cast<float>(random_()) * 0x1p-30F - 1; });
    for (const auto& [k, rounded, activation] : {std::tuple<i64, Type, Activation>{40, Type::f32, Activation::none},
                                                 {600, Type::f32, Activation::gelu},
                                                 {599, Type::bf16, Activation::none}}) {
        Problem problem = plain(Type::f32, Type::f32, m, all, k, Op::transpose).problem;
        problem.round_a = problem.round_b = rounded;
        problem.epilogue.activation = activation;
        problem.batch_invariant = true;
        const float* b = &values[m * k];
        std::vector<float> together;
        for_each_solution(problem, values.data(), b, [&](const std::vector<float>& d) { together = d; });
        for (problem.n = 1; problem.n < all; problem.n += problem.n < 300 ? 1 : 1777) {
            for_each_solution(problem, values.data(), b + (all - problem.n) * k, [&](const std::vector<float>& d) {
                ASSERT_TRUE(std::equal(d.rbegin(), d.rend(), together.rbegin())) << problem.n << " tokens, k " << k;
            });
        }
    }
}

TESSELT_EACH_INSTRUCTION_SET(CpuLayers);

} // namespace
} // namespace tesselt::cpu
