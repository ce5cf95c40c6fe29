// Every solution of every instruction set that this processor has, against the reference.
#include "cases.hpp"
#include "tools/checker.hpp"
#include "tools/random_case.hpp"
#include "tools/row.hpp"

#include <array>
#include <random>

#include <sys/mman.h>
#include <unistd.h>

namespace tesselt::cpu {
namespace {

using tools::Case;

const std::pair<Type, Type> arithmetic_types[] = {
    {Type::f32, Type::f32}, {Type::f64, Type::f64}, {Type::bf16, Type::f32}, {Type::i8, Type::i32},
    {Type::f16, Type::f16}, {Type::c64, Type::c64}, {Type::bf16, Type::bf16}};

class CpuKernels : public EachInstructionSet {
protected:
    void expect_all_right(const Case& source, std::uint16_t split_k = 0) {
        tools::Checker checker(testbed_, source);
        int fitting = 0;
        for (std::uint32_t id = 0; id < backend_->solutions().size(); ++id) {
            if (const Choice choice{id, split_k}; checker.fit(choice)) {
                ++fitting;
                ASSERT_EQ(checker.check(choice, 1), "")
                    << backend_->solutions()[id].name << ' ' << tools::flags_of(source);
            }
        }
        EXPECT_GE(fitting, 2);
    }

    tools::Testbed testbed_{*backend_};
};

TEST_P(CpuKernels, AreRightOnRandomProblems) {
    for (std::uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
        const Case source = tools::random_case(seed, {.size = 80, .batch = 3});
        if (source.problem.m * source.problem.n * source.problem.batch > 0) {
            SCOPED_TRACE(seed);
            expect_all_right(source, seed % 4 == 0 ? 3 : 0);
        }
    }
}

TEST_P(CpuKernels, AreRightOnRandomGroupsGatesAndQuantisedInputs) {
    for (std::uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
        const Case source = tools::random_case(seed, {.size = 80, .batch = 3, .special = 100});
        SCOPED_TRACE(seed);
        expect_all_right(source);
    }
}

TEST_P(CpuKernels, AreRightForEveryShapeOfRegisterTile) {
    for (const auto& [input, output] : arithmetic_types) {
        for (const i64 m : {1, 7, 13, 22, 32, 43, 64}) {
            for (const i64 n : {1, 2, 3, 4, 5, 6, 13}) {
                Case source = plain(input, output, m, n, 67 + n, (m + n) % 2 == 0 ? Op::none : Op::transpose);
                source.alpha = 2;
                source.beta = -1;
                expect_all_right(source);
            }
        }
    }
}

TEST_P(CpuKernels, AreRightOnSmallProblemsInEveryLayout) {
    std::minstd_rand random;
    const auto up_to = [&](i64 most) { return static_cast<i64>(random()) % most + 1; };
    for (const auto& [input, output] : arithmetic_types) {
        for (int turn = 0; turn < 48 && !HasFailure(); ++turn) {
            Case source = plain(input, output, up_to(turn % 3 == 0 ? 80 : 20), up_to(80), up_to(70),
                                turn % 2 == 0 ? Op::none : Op::transpose, turn % 4 < 2 ? Op::none : Op::transpose);
            source.problem.batch = up_to(2);
            source.alpha = static_cast<double>(up_to(2));
            source.beta = turn % 5 == 0 ? -1 : 0;
            expect_all_right(source);
        }
    }
}

/// Which way the vectors run depends on how each side compares with their length.
TEST_P(CpuKernels, AreRightOnSmallRealProblemsOfEveryProportion) {
    std::minstd_rand random;
    const auto up_to = [&](i64 most) { return static_cast<i64>(random()) % (most >> random() % 4) + 1; };
    for (int turn = 0; turn < 800 && !HasFailure(); ++turn) {
        const Type type = turn % 8 < 4 ? Type::f32 : Type::f64;
        Case source = plain(type, type, up_to(80), up_to(80), up_to(128), turn % 2 == 0 ? Op::none : Op::transpose,
                            turn % 4 < 2 ? Op::none : Op::transpose);
        source.alpha = static_cast<double>(turn % 3 + 1);
        source.beta = turn % 5 < 2 ? -2 : 0;
        tools::Checker checker(testbed_, source);
        EXPECT_EQ(checker.check(Choice{backend_->find("unpacked_k512").value()}, 1), "") << tools::flags_of(source);
    }
}

TEST_P(CpuKernels, AreRightPastTheLargestBlockAlongEachAxis) {
    for (const auto& [input, output] : arithmetic_types) {
        for (const Op op : {Op::none, Op::transpose}) {
            expect_all_right(plain(input, output, 4200, 3, 9, op, op));
            expect_all_right(plain(input, output, 3, 4200, 9, op, op));
            expect_all_right(plain(input, output, 5, 7, 16500, op, op));
        }
    }
}

TEST_P(CpuKernels, SumTheRowsOfDAcrossBlocks) {
    Case source = plain(Type::f32, Type::f32, 70, 2100, 130);
    source.problem.epilogue.bias = Bias::gradient_d;
    source.problem.epilogue.amax = true;
    expect_all_right(source);
}

TEST_P(CpuKernels, AreRightForEveryNumberOfTokens) {
    for (const auto& [input, output] : arithmetic_types) {
        for (const i64 tokens : {7, 11, 16, 20, 32, 41, 64, 70}) {
            expect_all_right(plain(input, output, 145, tokens, 83, tokens < 70 ? Op::transpose : Op::none));
        }
    }
}

/// These fill the scratch memory: the most rows, columns and depth that a block can have.
TEST_P(CpuKernels, AreRightWithTheLargestBlocks) {
    for (const Type type : {Type::f32, Type::f64}) {
        const Case source = plain(type, type, 1024, 1026, 1025, Op::transpose, Op::transpose);
        tools::Checker checker(testbed_, source);
        EXPECT_EQ(checker.check(Choice{backend_->find("packed_k1024").value()}, 1), "");
    }
}

/// A vector load that ran past the end of A or B would hit the page after it.
TEST_P(CpuKernels, ReadNothingPastTheirInputs) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t bytes = 4 * page;
    auto* memory = static_cast<char*>(mmap(nullptr, bytes + page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(memory + bytes, page, PROT_NONE), 0);
    for (const Type type : {Type::f64, Type::f32, Type::bf16, Type::f16, Type::e4m3, Type::i8}) {
        for (const Op op_a : {Op::none, Op::transpose}) {
            for (const Op op_b : {Op::none, Op::transpose}) {
                for (const auto& [m, n, k] : {std::array<i64, 3>{19, 5, 37}, {5, 19, 36}, {67, 13, 3}}) {
                    const char* end = memory + bytes;
                    for_each_solution(plain(type, Type::f32, m, n, k, op_a, op_b).problem, end - m * k * size_of(type),
                                      end - n * k * size_of(type),
                                      [](const std::vector<float>& d) { EXPECT_EQ(d.back(), 0); });
                }
            }
        }
    }
    for (const Type type : {Type::u4, Type::e2m1, Type::e3m2, Type::i8}) {
        for (const Type tokens : {Type::bf16, Type::f16}) {
            for (const i64 n : {1, 40}) {
                const i64 k = type == Type::u4 ? 96 : 36;
                Problem problem = plain(tokens, Type::f32, 41, n, k, Op::transpose).problem;
                problem.a.type = type;
                for_each_solution(problem, memory + bytes - bytes_of(type, 41 * k), memory + bytes - 2 * n * k,
                                  [](const std::vector<float>& d) { EXPECT_EQ(d.back(), 0); });
            }
        }
    }
    munmap(memory, bytes + page);
}

TESSELT_EACH_INSTRUCTION_SET(CpuKernels);

TEST(CpuInstructionSets, AreCappedByName) {
    const auto supported = supported_instruction_sets();
    for (const InstructionSet* set : supported) {
        EXPECT_EQ(&best_instruction_set(set->name), set);
    }
    EXPECT_EQ(&best_instruction_set(""), supported.back());
    EXPECT_EQ(&best_instruction_set("avx512_bf16"), supported.back());
    EXPECT_THROW(best_instruction_set("avx-512"), Error);
}

} // namespace
} // namespace tesselt::cpu
