// Block scales and narrow types, on every path that converts them.
#include "cases.hpp"
#include "kernels/common/quantised.hpp"

#include <array>
#include <cstring>
#include <random>

namespace tesselt::cpu {
namespace {

struct Format {
    Type type;
    BlockScales blocks{};
};

template <class T> void append(std::vector<u8>& bytes, T value) {
    bytes.resize(bytes.size() + sizeof value);
    std::memcpy(&bytes[bytes.size() - sizeof value], &value, sizeof value);
}

/// An input of `rows` by `k` in allocations of exactly its size, and the values that it stands for. Scales are powers
/// of two, so that no type rounds them.
struct RandomInput {
    RandomInput(const Format& format, i64 rows, i64 k, bool k_major, std::minstd_rand& random) : values(rows * k) {
        const Type type = format.type;
        const i64 ld = !k_major ? rows
                                : round_up(k, type == Type::u4     ? 32
                                              : bits_of(type) == 6 ? 4
                                              : bits_of(type) == 4 ? 2
                                                                   : 1);
        const std::vector<float> plain = fill(type, ld * (k_major ? rows : k), random);
        const BlockScales& blocks = format.blocks;
        const i64 down = ceil_div(rows, blocks.rows);
        const i64 along = blocks.type == Type::none ? 0 : ceil_div(k, blocks.k);
        const std::vector<float> factors = fill_scales(blocks.type, down * along, random);
        for (i64 i = 0; i < rows * k; ++i) {
            const i64 row = i / k;
            const i64 at = i % k;
            const i64 block = along == 0               ? 0
                              : blocks.row_stride == 1 ? at / blocks.k * down + row / blocks.rows
                                                       : row / blocks.rows * along + at / blocks.k;
            const float zero = type != Type::u4 ? 0.0F : blocks.zero_points ? zeros[block] : 8.0F;
            values[i] = (plain[k_major ? row * ld + at : at * ld + row] - zero) * (along == 0 ? 1 : factors[block]);
        }
    }

    std::vector<u8> data;
    std::vector<u8> scales;
    std::vector<u8> zeros;
    std::vector<double> values;

private:
    std::vector<float> fill(Type type, i64 count, std::minstd_rand& random) {
        std::vector<float> plain(count);
        for (i64 byte = 0; is_sub_byte(type) && byte < bytes_of(type, count); ++byte) {
            data.push_back(static_cast<u8>(random() >> 8));
        }
        for (i64 i = 0; i < count; ++i) {
            if (is_sub_byte(type)) {
                plain[i] = packed_value(type, packed_code(type, data.data(), i));
                continue;
            }
            visit_type<float>(type, [&](auto tag) {
                const auto stored = encode<decltype(tag)::type>(static_cast<float>(random() % 256) - 128);
                plain[i] = decode<float, decltype(tag)::type>(stored);
                append(data, stored);
            });
        }
        data.shrink_to_fit();
        return plain;
    }

    std::vector<float> fill_scales(Type type, i64 count, std::minstd_rand& random) {
        std::vector<float> factors;
        for (i64 i = 0; i < count; ++i) {
            const int exponent = static_cast<int>(random() % 5) - 2;
            factors.push_back(std::ldexp(1.0F, exponent));
            zeros.push_back(random() % 17);
            if (type == Type::ue8m0) {
                scales.push_back(127 + exponent);
            } else {
                visit_type<float>(type, [&](auto tag) { append(scales, encode<decltype(tag)::type>(factors.back())); });
            }
        }
        scales.shrink_to_fit();
        zeros.shrink_to_fit();
        return factors;
    }
};

class CpuQuantised : public EachInstructionSet {
protected:
    /// `ends` cut k into groups.
    void expect_right(const Format& a, const Format& b, std::array<i64, 3> size, bool k_major,
                      const std::vector<i32>& ends = {}) {
        const auto [m, n, k] = size;
        const bool a_k_major = k_major || is_sub_byte(a.type);
        const bool b_k_major = k_major || is_sub_byte(b.type);
        const RandomInput x(a, m, k, a_k_major, random_);
        const RandomInput y(b, n, k, b_k_major, random_);
        Problem problem = plain(a.type, Type::f32, m, n, k, a_k_major ? Op::transpose : Op::none,
                                b_k_major ? Op::none : Op::transpose)
                              .problem;
        problem.b.type = b.type;
        problem.a_blocks = a.blocks;
        problem.b_blocks = b.blocks;
        problem.batch = greater<i64>(std::ssize(ends), 1);
        problem.batching = ends.empty() ? Batching::strided : Batching::groups_of_k;

        std::vector<double> sums(m * n * problem.batch);
        std::vector<double> bounds(sums.size());
        for (i64 i = 0; i < std::ssize(sums); ++i) {
            const i64 group = i / (m * n);
            for (i64 at = group == 0 ? 0 : ends[group - 1]; at < (ends.empty() ? k : ends[group]); ++at) {
                const double term = x.values[i % m * k + at] * y.values[i / m % n * k + at];
                sums[i] += term;
                bounds[i] += std::abs(term) * 0x1p-21;
            }
        }
        const Operands operands{.a = x.data.data(),
                                .b = y.data.data(),
                                .a_block_scales = x.scales.data(),
                                .b_block_scales = y.scales.data(),
                                .a_zero_points = x.zeros.data(),
                                .b_zero_points = y.zeros.data(),
                                .group_ends = ends.data()};
        SCOPED_TRACE(testing::Message() << int(a.type) << " by " << int(b.type) << ", " << m << 'x' << n << 'x' << k
                                        << (k_major ? " TN" : " NT") << ", blocks of " << a.blocks.k);
        for_each_solution(problem, operands, std::ssize(sums), [&](const std::vector<float>& d) {
            for (std::size_t i = 0; i < d.size(); ++i) {
                ASSERT_NEAR(d[i], sums[i], bounds[i]) << "element " << i;
            }
        });
    }

    void expect_right_at_each_size(const Format& a, const Format& b) {
        for (const auto& size :
             {std::array<i64, 3>{70, 1, 333}, {131, 3, 64}, {5, 2, 4200}, {67, 7, 1}, {18, 13, 131}, {36, 34, 530}}) {
            for (const bool k_major : {true, false}) {
                expect_right(a, b, size, k_major);
                expect_right(b, a, {size[1], size[0], size[2]}, k_major);
            }
        }
    }

    std::minstd_rand random_;
};

TEST_P(CpuQuantised, WeightsAreRight) {
    for (const Type tokens : {Type::bf16, Type::f16}) {
        for (const Format& weights :
             std::vector<Format>{{Type::u4},
                                 {Type::u4, {.type = tokens, .k = 128, .row_stride = 1, .zero_points = true}},
                                 {Type::u4, {.type = Type::f32, .rows = 4, .k = 32, .zero_points = true}},
                                 {Type::e2m1, {.type = Type::ue8m0, .k = 32}},
                                 {Type::e3m2},
                                 {Type::i8},
                                 {Type::i8, {.type = tokens, .k = 64, .row_stride = 1}},
                                 {Type::e4m3, {.type = Type::f32, .rows = 128, .k = 8192}},
                                 {Type::e5m2, {.type = Type::ue8m0, .k = 32}}}) {
            expect_right_at_each_size(weights, {tokens});
        }
    }
}

TEST_P(CpuQuantised, ScalesOnBothSidesAreRight) {
    const BlockScales mx{.type = Type::ue8m0, .k = 32};
    expect_right_at_each_size({Type::e4m3, {.type = Type::f32, .rows = 128, .k = 128}},
                              {Type::e4m3, {.type = Type::f32, .k = 128, .row_stride = 1}});
    expect_right_at_each_size({Type::e2m1, mx}, {Type::e2m3, mx});
    expect_right_at_each_size({Type::e3m2, mx}, {Type::e5m2, mx});
    expect_right_at_each_size({Type::f32, {.type = Type::bf16, .rows = 2, .k = 64}}, {Type::bf16});
}

TEST_P(CpuQuantised, GroupsOfKCountBlocksFromTheStartOfTheInput) {
    const Format fp8{Type::e4m3, {.type = Type::f32, .k = 128}};
    for (const bool k_major : {true, false}) {
        for (const i64 n : {2, 50}) {
            expect_right(fp8, fp8, {70, n, 700}, k_major, {37, 37, 192, 650});
            expect_right(fp8, {Type::bf16}, {70, n, 700}, k_major, {37, 37, 192, 650});
        }
    }
}

/// Each weight is 7, and one token's only value is subnormal.
TEST_P(CpuQuantised, SubnormalTokensAreKept) {
    constexpr i64 m = 5;
    constexpr i64 k = 64;
    const std::vector<u8> weights(m * k / 2, 0xff);
    std::vector<u16> tokens(3 * k);
    tokens.back() = encode<Type::bf16>(0x1p-130F);
    Problem problem = plain(Type::bf16, Type::f32, m, 3, k, Op::transpose).problem;
    problem.a.type = Type::u4;
    for_each_solution(problem, weights.data(), tokens.data(),
                      [](const std::vector<float>& d) { EXPECT_EQ(d.back(), 7 * 0x1p-130F); });
}

TESSELT_EACH_INSTRUCTION_SET(CpuQuantised);

} // namespace
} // namespace tesselt::cpu
