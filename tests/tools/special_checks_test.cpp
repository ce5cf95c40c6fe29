// The checker meets planted faults in groups, members, gates and quantised inputs, and known values of their formats.
#include "support/each_device.hpp"
#include "tesselt/matmul.hpp"
#include "tests/tools/described.hpp"
#include "tools/case_memory.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace tesselt::tools {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// What the checker says when the library is handed a changed problem or changed operands.
class Planter {
public:
    Planter(const Device& device, Testbed& testbed, const std::string& words)
        : device_(device), checker_(testbed, described(words)) {
        EXPECT_EQ(fault([](Problem&, Operands&) {}), "") << words;
    }

    std::string fault(const std::function<void(Problem&, Operands&)>& change) {
        return checker_.check([&](Operands operands, Stream stream) {
            Problem problem = checker_.source().problem;
            change(problem, operands);
            matmul(problem, operands, stream, device_);
        });
    }

private:
    Device device_;
    Checker checker_;
};

TESSELT_TEST_EACH_DEVICE(Checker, FindsWrongGroupsAndAWrongRest) {
    const std::string words = experts + "precision f32_r M 8 K 20 group_sizes 3,0,5 group_rest 2 ";
    Planter zeroed(device, testbed, words);
    EXPECT_THAT(zeroed.fault([](Problem& p, Operands&) { p.a.stride = 0; }), HasSubstr("of group 2"));
    EXPECT_THAT(zeroed.fault([](Problem& p, Operands&) { p.zero_rest = false; }),
                HasSubstr("past the last group is nan"));
    const Buffer ends = testbed.allocate(12);
    const auto with_ends = [&](std::array<i32, 3> values) {
        testbed.upload(ends.get(), values.data(), sizeof values);
        return zeroed.fault([&](Problem&, Operands& x) { x.group_ends = reinterpret_cast<const i32*>(ends.get()); });
    };
    EXPECT_THAT(with_ends({3, 4, 8}), HasSubstr("D[0, 0] of group 2 is nan")) << "an empty group's weights are NaN";
    EXPECT_THAT(with_ends({3, 3, 9}), HasSubstr("past the last group is nan")) << "and so are the tokens of none";

    Planter kept(device, testbed, words + "keep_rest 1");
    EXPECT_THAT(kept.fault([](Problem& p, Operands&) { p.zero_rest = true; }), HasSubstr("64 bytes outside D"));

    Planter gradients(device, testbed, "precision f32_r batch_mode groups_of_k M 8 N 4 group_sizes 3,0");
    EXPECT_THAT(gradients.fault([](Problem& p, Operands&) { p.batch = 1; }),
                HasSubstr("of group 1 is nan, expected 0"));
}

TESSELT_TEST_EACH_DEVICE(Checker, FindsAMemberThatWasLeftOut) {
    Planter members(device, testbed, "precision f32_r grouped_gemm 1 M 8,0,5 N 3 K 9,9,0 beta 1");
    EXPECT_THAT(members.fault([](Problem& p, Operands&) { p.batch = 2; }), HasSubstr("of member 2 is nan"));
}

TESSELT_TEST_EACH_DEVICE(Checker, FindsAWrongGate) {
    Planter gate(device, testbed, swiglu + "precision f32_r M 8 N 5 K 64 bias_vector 1");
    EXPECT_THAT(gate.fault([](Problem& p, Operands&) { p.epilogue.gated = false; }), HasSubstr("wrong"));
    EXPECT_THAT(gate.fault([](Problem& p, Operands&) { p.epilogue.activation = Activation::gelu; }),
                HasSubstr("wrong"));
}

TESSELT_TEST_EACH_DEVICE(Checker, FindsMisreadScalesAndZeroPoints) {
    for (const char* data : {"rand_int", "norm_dist"}) {
        Planter weights(device, testbed, int4 + "M 16 N 4 K 256 zero_points_a 1 initialization " + data);
        EXPECT_THAT(weights.fault([](Problem& p, Operands&) { p.a_blocks.zero_points = false; }), HasSubstr("wrong"));
        EXPECT_THAT(weights.fault([](Problem& p, Operands&) { p.a_blocks.k_stride = 0; }), HasSubstr("wrong"));
    }
    Planter padded(device, testbed, block_fp8 + "M 256 N 4 K 384 block_row_stride_a 4");
    EXPECT_THAT(padded.fault([](Problem& p, Operands&) { p.a_blocks.row_stride = 3; }),
                AllOf(HasSubstr("D[128, 0]"), HasSubstr("nan")));
}

// Rounding a scaled weight once is allowed. Rounding its f32 scale to bf16 is an error of the same size, and is not.
TESSELT_TEST_EACH_DEVICE(Checker, AllowsOnlyTheDocumentedRoundingOfWeights) {
    Planter weights(device, testbed, int4 + "M 16 N 4 K 256 d_type f32_r block_type_a f32_r initialization norm_dist");
    const Buffer shortened = testbed.allocate(32 * sizeof(float));
    const auto rounds_scales = [&](Problem&, Operands& x) {
        std::array<float, 32> scales{};
        testbed.download(scales.data(), x.a_block_scales, sizeof scales);
        std::ranges::transform(scales, scales.begin(),
                               [](float scale) { return static_cast<float>(rounded(scale, Type::bf16)); });
        testbed.upload(shortened.get(), scales.data(), sizeof scales);
        x.a_block_scales = shortened.get();
    };
    EXPECT_THAT(weights.fault(rounds_scales), HasSubstr("wrong"));
}

std::vector<double> values_of(Type type, std::vector<u8> bytes, std::initializer_list<i64> columns) {
    const Tensor line{reinterpret_cast<char*>(bytes.data()), type, {1, 32, 1}, {32, 1, 0}};
    std::vector<double> values;
    for (const i64 column : columns) {
        values.push_back(line.value({0, column, 0}));
    }
    return values;
}

TEST(Formats, NarrowOnesMatchTheirDefinitions) {
    EXPECT_THAT(values_of(Type::e2m1, {0x71, 0xd2}, {0, 1, 2, 3}), ElementsAre(0.5, 6, 1, -3));
    EXPECT_THAT(values_of(Type::e2m3, {0xc1, 0x87, 0xfc}, {0, 1, 2, 3}), ElementsAre(0.125, 7.5, 1, -7.5));
    EXPECT_THAT(values_of(Type::e3m2, {0xc1, 0x87, 0xfc}, {0, 1, 2, 3}), ElementsAre(0.0625, 28, 0.5, -28));
    EXPECT_THAT(values_of(Type::u4, {0x10, 0x32, 0x54, 0x76, 0x98, 0xba, 0xdc, 0xfe}, {0, 8, 16, 24, 1, 2, 27}),
                ElementsAre(-8, -7, -6, -5, -4, 0, 7));
    EXPECT_THAT(values_of(Type::ue8m0, {127, 0, 130, 255}, {0, 1, 2, 3}),
                ElementsAre(1, 0x1p-127, 8, testing::IsNan()));
}

TEST(Groups, SizesAddUpAndFollowTheirSpread) {
    const auto sizes = [](const std::string& words) { return group_sizes(described(experts + words)); };
    EXPECT_THAT(sizes("N 26 batch_count 4 group_rest 2"), ElementsAre(6, 6, 6, 6));
    EXPECT_THAT(sizes("N 250 batch_count 4 group_sizes skewed"), testing::UnorderedElementsAre(120, 60, 40, 30));
    const std::vector<i64> ragged = sizes("N 100000 batch_count 64 group_sizes ragged");
    EXPECT_EQ(std::reduce(ragged.begin(), ragged.end()), 100'000);
    EXPECT_GT(std::ranges::count(ragged, 0), 5);
}

TEST(Groups, OnlyWhatIsUsedCountsTowardsTheFloor) {
    const Case source = described(experts + int4 + "gated 1 M 16 K 256 group_sizes 3,0,5 group_rest 2");
    EXPECT_EQ(operations(source), 2 * 32 * 8 * 256);
    const int weights_and_scales = 32 * 256 / 2 + 32 * 2 * 2;
    EXPECT_EQ(traffic_bytes(source), 2 * weights_and_scales + 8 * 256 * 2 + 16 * 10 * 2);
}

} // namespace
} // namespace tesselt::tools
