// Groups, members, gates, quantised inputs and batch invariance, on simulated lanes.
#include "core/normal_form.hpp"
#include "on_simulator.hpp"
#include "tools/case_parts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>

namespace tesselt {
namespace {

using tools::Case;
using tools::Spread;

constexpr std::array all_types{Type::f16, Type::f32, Type::f64, Type::i8, Type::e4m3, Type::c32, Type::c64};

Case grouped(Case source, Batching batching, i64 rest = 0) {
    source.problem.batching = batching;
    source.groups = {.spread = Spread::ragged, .rest = rest};
    return source;
}

/// Weights that lie along k, as A, times activations.
Case quantised(Type weights, Type activations, i64 m, i64 n, i64 k, i64 batch = 1) {
    Case source = product(Type::f32, m, n, k, batch, 1);
    source.problem.a.type = weights;
    source.problem.b.type = activations;
    source.workspace_bytes = 1 << 20;
    return source;
}

class General : public testing::TestWithParam<const char*>, protected OnSimulator {
protected:
    General() : OnSimulator(simulator::make_gpu(GetParam())) {}
};

TEST_P(General, MultipliesGroupsOfEveryType) {
    int turn = 0;
    for (const Type type : all_types) {
        for (const Batching batching : {Batching::groups_of_m, Batching::groups_of_n, Batching::groups_of_k}) {
            ++turn;
            Case source = grouped(product(type, 67, 75, 70, 4, turn), batching, turn % 2 * 9);
            source.seed = turn;
            source.beta = turn % 4;
            source.problem.d.order = turn % 5 < 2 ? Order::row_major : Order::column_major;
            source.problem.zero_rest = turn % 7 != 0;
            source.problem.epilogue = {.bias = Bias::add, .bias_stride = packed};
            expect_right(source, "");
        }
    }
}

TEST_P(General, FindsTilesAmongManyGroups) {
    Case source = grouped(product(Type::f16, 8, 150, 16, 101, 1), Batching::groups_of_n, 21);
    source.problem.epilogue = {.amax = true, .activation = Activation::relu, .aux = Aux::output};
    expect_right(source, "64x64x64");
    source = grouped(product(Type::f16, 70, 64 * 9 + 5, 8, 2), Batching::groups_of_n); // More than one band.
    source.groups = {.sizes = {0, 64 * 9 + 1}};
    expect_right(source, "64x64x64");
}

TEST_P(General, MultipliesMembersOfEveryType) {
    int turn = 0;
    for (const Type type : all_types) {
        Case source = product(type, 1, 1, 1, 1, ++turn);
        source.problem.batching = Batching::members;
        source.problem.d.order = turn % 2 == 1 ? Order::row_major : Order::column_major;
        source.problem.epilogue.bias = Bias::add;
        source.beta = 2;
        set_members(source, {{70, 3, 33, 2}, {0, 5, 5, 1}, {4, 9, 0, 1}, {16, 72, 64, 1}, {5, 5, 5, 0}, {1, 1, 1, 3}});
        expect_right(source, "");
    }
}

TEST_P(General, AppliesGates) {
    int turn = 0;
    for (const Type type : {Type::f16, Type::f32, Type::i8, Type::e4m3}) {
        for (const i64 m : {72, 131}) {
            Case source = product(type, m, 70, 40, 2, ++turn);
            source.problem.d.type = turn % 3 == 0 ? Type::e4m3 : Type::f32;
            source.problem.epilogue = {.scale_a = Scale::vector,
                                       .amax = true,
                                       .bias = Bias::add,
                                       .bias_type = Type::f32,
                                       .activation = turn % 2 == 0 ? Activation::silu : Activation::relu,
                                       .gated = true};
            expect_right(source, "");
            expect_right(grouped(source, Batching::groups_of_n, 3), "");
        }
    }
}

TEST_P(General, ExpandsWeights) {
    int turn = 0;
    for (const Type weights : {Type::u4, Type::e2m1, Type::e2m3, Type::e3m2, Type::i8, Type::e5m2}) {
        for (const i64 k : {128, 75}) {
            Case source = quantised(weights, ++turn % 4 < 2 ? Type::f16 : Type::bf16, 66, 5, k, 2);
            expect_right(source, "");
            source.offsets.a = turn % 3 / 2 * 4;
            source.problem.a_blocks = {.type = turn % 3 == 0 ? Type::ue8m0 : source.problem.b.type,
                                       .k = 32 << turn % 2,
                                       .zero_points = weights == Type::u4};
            expect_right(source, "");
            source.problem.epilogue = {.activation = Activation::relu, .gated = true};
            expect_right(grouped(source, Batching::groups_of_n), "");
        }
    }
}

TEST_P(General, AppliesTheBlockScalesOfBothInputs) {
    int turn = 0;
    for (const Type type : {Type::e4m3, Type::f32, Type::bf16}) {
        for (const Batching batching : {Batching::strided, Batching::pointer_array, Batching::groups_of_k}) {
            Case source = quantised(type, type, 70, 9, 150, 3);
            source.problem.op_a = ++turn % 2 == 0 ? Op::none : Op::transpose;
            source.problem.a_blocks = {.type = Type::f32, .rows = 16, .k = 32};
            source.problem.b_blocks = {.type = Type::ue8m0, .k = 64, .row_stride = 1};
            source.problem.batching = batching;
            expect_right(batching == Batching::groups_of_k ? grouped(source, batching) : source, "");
        }
    }
}

/// Moves one token among others, and compares the bits of its results.
class Invariance : public General {
protected:
    static constexpr i64 m = 37;
    static constexpr i64 k = 300;

    template <Type type> void expect_the_same_bits() {
        std::mt19937 random(7);
        std::normal_distribution<double> normal;
        const auto draw = [&](i64 count) {
            std::vector<Stored<type>> values(count);
            std::ranges::generate(values, [&] { return encode<type>(normal(random)); });
            return values;
        };
        const auto a = draw(m * k);
        const auto token = draw(k);
        const auto bias = draw(m);
        std::vector<double> first;
        int runs = 0;
        for (const i64 n : {1, 70}) {
            auto b = draw(k * n);
            std::ranges::copy(token, b.end() - k);
            Problem problem = product(type, m, n, k).problem;
            problem.batch_invariant = true;
            problem.d.type = Type::f64;
            problem.epilogue = {.bias = Bias::add, .bias_type = type};
            std::vector<double> d(m * n);
            const Gemm gemm =
                NormalForm(problem, gpu_->info())
                    .bind({.a = a.data(), .b = b.data(), .d = d.data(), .alpha = 0.3, .bias = bias.data()});
            for (std::uint32_t id = 0; id < gpu_->solutions().size(); ++id) {
                if (const Fit fit = gpu_->fit({id}, gemm, 1 << 20)) {
                    ASSERT_EQ(fit.workspace_bytes, 0);
                    std::ranges::fill(d, NAN);
                    gpu_->launch({id}, gemm, {}, nullptr);
                    const std::vector<double> last(d.end() - m, d.end());
                    first = runs++ == 0 ? last : first;
                    EXPECT_EQ(last, first) << gpu_->solutions()[id].name << " with " << n << " tokens";
                }
            }
        }
        EXPECT_GE(runs, 2);
    }
};

TEST_P(Invariance, EverySolutionGivesATokenTheSameBits) {
    expect_the_same_bits<Type::f16>();
    expect_the_same_bits<Type::f32>();
    expect_the_same_bits<Type::f64>();
    expect_the_same_bits<Type::e4m3>();
}

INSTANTIATE_TEST_SUITE_P(Simulated, General, testing::Values("sm_90", "gfx942", "gfx1201"), arch_name);
INSTANTIATE_TEST_SUITE_P(Simulated, Invariance, testing::Values("sm_90", "gfx942", "gfx1201"), arch_name);

} // namespace
} // namespace tesselt
