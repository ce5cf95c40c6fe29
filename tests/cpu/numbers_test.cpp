// Values that the fast instructions and conversions could get wrong, and the reference's data never has.
#include "cases.hpp"
#include "kernels/common/numbers.hpp"

#include <cmath>

#include <numeric>

namespace tesselt::cpu {
namespace {

using CpuNumbers = EachInstructionSet;

u16 bf16_power(int exponent) { return encode<Type::bf16>(std::ldexp(1.0F, exponent)); }

/// A and B are zero but for one element each, far from the first tile.
TEST_P(CpuNumbers, Bf16KeepsSubnormalInputsAndProducts) {
    constexpr i64 lines = 150;
    constexpr i64 k = 70;
    for (const auto& [a_exponent, b_exponent] : {std::pair{-130, 120}, {120, -130}, {-70, -70}, {-57, -80}}) {
        for (const Op op : {Op::none, Op::transpose}) {
            for (const auto& [m, n] : {std::pair<i64, i64>{lines, 9}, {9, lines}, {9, 11}, {70, 75}}) {
                std::vector<u16> a(m * k);
                std::vector<u16> b(k * n);
                a.back() = bf16_power(a_exponent);
                b.back() = bf16_power(b_exponent);
                std::vector<float> expected(m * n);
                expected.back() = std::ldexp(1.0F, a_exponent + b_exponent);
                for_each_solution(plain(Type::bf16, Type::f32, m, n, k, op, op).problem, a.data(), b.data(),
                                  [&](const std::vector<float>& d) { EXPECT_TRUE(d == expected) << a_exponent; });
            }
        }
    }
}

/// Each code times 1, plus 0 times 1 so that A has a layout.
template <Type type> void expect_all_codes_decoded(EachInstructionSet& fixture) {
    constexpr i64 count = 1 << 8 * sizeof(Stored<type>);
    const std::vector ones(2, encode<type>(1.0F));
    for (const Op op : {Op::none, Op::transpose}) {
        std::vector<Stored<type>> codes(2 * count);
        for (i64 code = 0; code < count; ++code) {
            codes[op == Op::none ? code : 2 * code] = static_cast<Stored<type>>(code);
        }
        const Problem problem = plain(type, Type::f32, count, 1, 2, op).problem;
        fixture.for_each_solution(problem, codes.data(), ones.data(), [&](const std::vector<float>& d) {
            for (i64 code = 0; code < count; ++code) {
                const auto value = decode<float, type>(static_cast<Stored<type>>(code));
                ASSERT_TRUE(std::isnan(value) ? std::isnan(d[code]) : d[code] == value) << code << " gave " << d[code];
            }
        });
    }
}

TEST_P(CpuNumbers, EveryCodeOfTheShortFormatsKeepsItsValue) {
    expect_all_codes_decoded<Type::e4m3>(*this);
    expect_all_codes_decoded<Type::e5m2>(*this);
    expect_all_codes_decoded<Type::e4m3_fnuz>(*this);
    expect_all_codes_decoded<Type::e5m2_fnuz>(*this);
    expect_all_codes_decoded<Type::f16>(*this);
    expect_all_codes_decoded<Type::bf16>(*this);
}

/// Every code times 1.5 gives ties, subnormals, overflows and NaNs.
TEST_P(CpuNumbers, Bf16ResultsAreRoundedToNearestEven) {
    std::vector<u16> codes(1 << 16);
    std::iota(codes.begin(), codes.end(), 0);
    const u16 factor = encode<Type::bf16>(1.5F);
    std::vector<u16> d(codes.size());
    const Operands operands{.a = codes.data(), .b = &factor, .d = d.data()};
    const tools::BoundProblem bound(*backend_, plain(Type::bf16, Type::bf16, 1 << 16, 1, 1).problem, operands);
    bound.run({backend_->find("unpacked_k64").value()})(operands, nullptr);
    for (const u16 code : codes) {
        ASSERT_EQ(d[code], encode<Type::bf16>(decode<float, Type::bf16>(code) * 1.5F + 0.0F)) << code;
    }
}

TEST_P(CpuNumbers, Int8IsExactAtTheEndsOfItsRange) {
    constexpr i64 size = 20;
    constexpr i64 k = 301;
    for (const auto& [a_value, b_value] : {std::pair{-128, -128}, {-128, 127}, {127, -128}, {127, 127}}) {
        const std::vector<i8> a(size * k, static_cast<i8>(a_value));
        const std::vector<i8> b(size * k, static_cast<i8>(b_value));
        const std::vector<float> expected(size * size, static_cast<float>(k * a_value * b_value));
        for (const Op op : {Op::none, Op::transpose}) {
            for_each_solution(plain(Type::i8, Type::f32, size, size, k, op).problem, a.data(), b.data(),
                              [&](const std::vector<float>& d) { EXPECT_TRUE(d == expected) << d[0]; });
        }
    }
}

TESSELT_EACH_INSTRUCTION_SET(CpuNumbers);

} // namespace
} // namespace tesselt::cpu
