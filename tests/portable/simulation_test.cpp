// The kernels' own source, run on simulated lanes and checked against the reference.
#include "on_simulator.hpp"
#include "simulator/block.hpp"
#include "tools/random_case.hpp"

#include <gtest/gtest.h>

#include <array>
#include <string>

namespace tesselt {
namespace {

using tools::Case;

class EveryTarget : public testing::TestWithParam<const char*>, protected OnSimulator {
protected:
    EveryTarget() : OnSimulator(simulator::make_gpu(GetParam())) {}
};

/// The targets whose simulations have a kernel for every problem.
class WholeTarget : public EveryTarget {};

class WrongLayout : public testing::TestWithParam<const char*>, protected OnSimulator {
protected:
    WrongLayout() : OnSimulator(simulator::make_gpu(GetParam(), {simulator::faulty_kernel(GetParam())})) {}
};

class Passes : public testing::Test, protected OnSimulator {
protected:
    Passes() : OnSimulator(simulator::make_gpu("sm_90")) {}
};

class Copies : public Passes {};

TEST_P(EveryTarget, PassesTheQuickVerification) { EXPECT_EQ(verify(tools::Depth::quick), ""); }

TEST_P(WholeTarget, PassesTheVerificationOfEdges) {
    EXPECT_EQ(verify(tools::Depth::edges, "_f16_64x64x64"), "");
    EXPECT_EQ(verify(tools::Depth::edges, "_f16_tiny"), "");
}

TEST_P(WholeTarget, IsRightOnRandomProblems) {
    for (std::uint64_t seed = 0; seed < 250 && !HasFailure(); ++seed) {
        const Case source =
            tools::random_case(seed, seed % 2 == 0 ? tools::RandomLimits{70, 2} : tools::RandomLimits{12, 40});
        EXPECT_EQ(tools::check(testbed_, source), "") << tools::flags_of(source);
    }
}

// Each way in which small matrices can lie in shared memory: as one run, one by one, line by line, or shared.
TEST_P(WholeTarget, IsRightForEveryPlacementOfSmallMatrices) {
    int turn = 0;
    for (const Type type : {Type::bf16, Type::f32, Type::f64}) {
        for (const auto& [m, n, k] : {std::array<i64, 3>{3, 3, 3}, {7, 18, 5}, {8, 8, 8}, {32, 5, 32}}) {
            for (int storage = 0; storage < 5; ++storage) {
                Case source = product(type, m, n, k, 29, ++turn / 2);
                source.offsets = {.a = turn % 3, .b = turn % 2, .d = turn % 4 / 3};
                source.beta = turn % 3 == 0 ? 2 : 0;
                Problem& problem = source.problem;
                problem.a.ld = storage == 1 ? 48 : storage == 2 ? 33 : packed;
                problem.d.ld = storage == 1 ? 33 : packed;
                problem.b.stride = storage == 3 ? 0 : packed;
                problem.batching = storage == 4 ? Batching::pointer_array : Batching::strided;
                expect_right(source, "_tiny");
            }
        }
    }
}

// Lines that begin on chunks' boundaries are read a fragment at a time, wherever they end.
TEST_P(WholeTarget, IsRightForSmallMatricesWithAlignedLines) {
    for (int transposes = 0; transposes < 4; ++transposes) {
        for (const auto& [m, n, k] : {std::array<i64, 3>{5, 3, 1}, {37, 18, 27}, {16, 40, 32}}) {
            Case source = product(Type::f16, m, n, k, 5, transposes);
            source.problem.a.ld = source.problem.b.ld = 40;
            expect_right(source, "_tiny");
        }
    }
}

TEST_P(WholeTarget, KeepsToALimitOnUnits) {
    Case source = product(Type::f16, 70, 67, 20, 3);
    source.problem.unit_limit = 2;
    expect_right(source, "_f16_64x64x64");
    source.problem.epilogue = {.bias = Bias::gradient_d, .bias_stride = packed};
    expect_right(source, "_f16_64x64x64");
    source = product(Type::f16, 5, 6, 7, 900);
    source.problem.unit_limit = 1;
    expect_right(source, "_tiny_2");
}

TEST_P(WrongLayout, FailsTheVerification) { EXPECT_NE(verify(tools::Depth::quick), ""); }

// compute-sanitizer would report such a copy, though it reads only the bytes that exist.
TEST_F(Copies, NoCopySpansTheEndOfAnInput) {
    int turn = 0;
    for (const Type type : {Type::f16, Type::i8, Type::f32}) {
        for (const auto& [m, n, k] : {std::array<i64, 3>{3, 5, 3}, {33, 1, 67}, {2, 17, 257}, {16, 16, 64}}) {
            for (int transposes = 0; transposes < 4; ++transposes) {
                Case source = product(type, m, n, k, 1 + ++turn % 3, transposes);
                source.offsets = {.a = turn % 5, .b = turn % 2};
                tools::Checker checker(testbed_, source);
                const auto end = [&](const void* input, i64 rows) {
                    return static_cast<const char*>(input) + source.problem.batch * rows * k * size_of(type);
                };
                simulator::forbid_copies_of({end(checker.operands().a, m), end(checker.operands().b, n)});
                expect_right(checker, type == Type::f32 ? "_tiny" : "");
                simulator::forbid_copies_of({});
            }
        }
    }
}

TEST_F(Passes, ReduceAnyNumberOfParts) {
    for (const int parts : {2, 9, 17, 70, 300}) {
        Case source = product(Type::f32, 9, 5, 128 * parts - 3, 2);
        source.workspace_bytes = 1 << 20;
        source.beta = 1;
        expect_right(source, "_f32_16x16x128_sk", parts);
    }
}

TEST_F(Passes, SumTheBiasGradientsOfStrips) {
    int turn = 0;
    for (const Type type : {Type::f16, Type::f64}) {
        for (const i64 n : {1280, 1301}) {
            Case source = product(type, 9 + turn, n, 20, 1, turn);
            source.problem.d.order = ++turn % 3 == 0 ? Order::row_major : Order::column_major;
            source.problem.epilogue = {.scale_b = Scale::vector,
                                       .bias = Bias::gradient_d,
                                       .activation = Activation::relu,
                                       .aux = Aux::gradient};
            source.beta = turn < 2 ? 0 : 1;
            source.workspace_bytes = 1 << 20;
            tools::Checker checker(testbed_, source);
            const std::string name = type == Type::f16 ? "portable_f16_64x64x64" : "portable_f64_64x64x16";
            EXPECT_GT(checker.fit({gpu_->find(name).value_or(0)}).workspace_bytes, 0);
            expect_right(checker, name);
        }
    }
}

TEST_F(Passes, SumTheRowsOfAnyInput) {
    for (const Type type : {Type::bf16, Type::f32, Type::f64, Type::e4m3, Type::i8}) {
        for (const auto& [m, k] : {std::array<i64, 2>{4, 2100}, {132, 24}, {37, 301}, {5, 0}}) {
            for (const int transposes : {0, 1}) {
                Case source = product(type, m, 1, k, 2, transposes);
                source.problem.epilogue = {.bias = Bias::gradient_a, .bias_type = Type::f32, .bias_stride = packed};
                EXPECT_EQ(tools::check(testbed_, source), "") << tools::flags_of(source);
            }
        }
    }
}

TEST_F(Passes, SumTheValuesThatEnterTheProduct) {
    Case source = product(Type::f32, 2, 12, 40);
    source.data = tools::Data::normal;
    source.problem.round_a = source.problem.round_b = Type::e5m2;
    source.problem.epilogue.bias = Bias::gradient_b;
    EXPECT_EQ(tools::check(testbed_, source), "");
}

INSTANTIATE_TEST_SUITE_P(Simulated, EveryTarget, testing::Values("sm_80", "sm_90", "gfx942", "gfx950", "gfx1201"),
                         arch_name);
INSTANTIATE_TEST_SUITE_P(Simulated, WholeTarget, testing::Values("sm_90", "gfx942", "gfx1201"), arch_name);
INSTANTIATE_TEST_SUITE_P(Simulated, WrongLayout, testing::Values("sm_90", "gfx942", "gfx1201"), arch_name);

} // namespace
} // namespace tesselt
