// Validation, the normal form, and binding a call's operands.
#include "core/normal_form.hpp"
#include "core/validate.hpp"

#include <gmock/gmock.h>

#include <array>
#include <cstring>
#include <functional>
#include <tuple>

namespace tesselt {
namespace {

using testing::HasSubstr;

Problem plain(Type type = Type::f16) { return {.m = 40, .n = 24, .k = 56, .a = {type}, .b = {type}, .d = {type}}; }

NormalForm form_of(const Problem& problem, bool has_tf32 = true) {
    return {problem, {.units = 8, .has_tf32 = has_tf32}};
}

std::string refusal(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        EXPECT_EQ(error.status(), Status::invalid_value);
        return error.what();
    }
    return "accepted";
}

std::string refusal_of(const std::function<void(Problem&)>& change) {
    Problem problem = plain();
    change(problem);
    return refusal([&] { validated(problem); });
}

#define EXPECT_REFUSED(change, message) EXPECT_THAT(refusal_of([](Problem& p) { change; }), HasSubstr(message))
#define EXPECT_ACCEPTED(change) EXPECT_EQ(refusal_of([](Problem& p) { change; }), "accepted")

TEST(Validation, NamesABadSizeOrLayout) {
    EXPECT_REFUSED(p.m = -1, "m is -1");
    EXPECT_REFUSED(p.n = -2, "n is -2");
    EXPECT_REFUSED(p.k = -3, "k is -3");
    EXPECT_REFUSED(p.batch = -4, "batch is -4");
    EXPECT_REFUSED(p.unit_limit = -5, "unit_limit is -5");
    EXPECT_REFUSED(p.a.ld = 39, "a.ld is 39");
    EXPECT_REFUSED(p.op_a = Op::transpose; p.a.ld = 55, "a.ld is 55");
    EXPECT_REFUSED(p.b.order = Order::row_major; p.b.ld = 23, "b.ld is 23");
    EXPECT_REFUSED(p.c = p.d; p.c->ld = 7, "c.ld is 7");
    EXPECT_REFUSED(p.d.ld = 0, "d.ld is 0");
    EXPECT_REFUSED(p.b.stride = -8, "b.stride is -8");
    EXPECT_REFUSED(std::memset(&p.op_b, 9, 1), "op_b is 9");
    EXPECT_REFUSED(std::memset(&p.d.order, 2, 1), "d.order is 2");
}

void give_weights(Problem& problem, Type type = Type::u4) {
    problem.op_a = Op::transpose;
    problem.a.type = type;
}

void cut(Problem& problem, Batching batching) {
    problem.batching = batching;
    problem.batch = 3;
}

TEST(Validation, NarrowTypesAreForInputsWhoseLinesRunAlongK) {
    EXPECT_ACCEPTED(give_weights(p));
    EXPECT_ACCEPTED(give_weights(p, Type::i8));
    EXPECT_ACCEPTED(p.b.type = Type::e3m2);
    EXPECT_REFUSED(p.a.type = Type::e2m1, "lines must run along k");
    EXPECT_REFUSED(give_weights(p); cut(p, Batching::groups_of_k), "uncut");
    EXPECT_REFUSED(give_weights(p); p.a.ld = 80, "multiples of 32");
    EXPECT_REFUSED(give_weights(p, Type::e2m3); p.a.ld = 58, "multiples of 4");
    EXPECT_REFUSED(give_weights(p); p.b.type = Type::f32, "does not go with a.type u4");
    EXPECT_REFUSED(give_weights(p); p.round_b = Type::bf16, "round_b is bf16");
    EXPECT_REFUSED(p.d.type = Type::e2m1, "only for A and B");
    EXPECT_REFUSED(p.b.type = Type::ue8m0, "only for block scales");
}

TEST(Validation, NamesBadBlockScales) {
    EXPECT_REFUSED(p.a_blocks.type = Type::i8, "a_blocks.type is i8");
    EXPECT_REFUSED(p.b_blocks.type = Type::f32; p.b_blocks.k = 16, "b_blocks.k is 16");
    EXPECT_REFUSED(p.b_blocks.type = Type::f32; p.b_blocks.k = 48, "b_blocks.k is 48");
    EXPECT_ACCEPTED(p.b_blocks.type = Type::f32; p.b_blocks.k = 57);
    EXPECT_REFUSED(p.a_blocks = (BlockScales{Type::f32, 3, 32}), "a_blocks.rows is 3");
    EXPECT_REFUSED(p.a_blocks = (BlockScales{Type::f32, 1, 32, -2}), "a_blocks.row_stride is -2");
    EXPECT_REFUSED(p.a_blocks = (BlockScales{Type::f32, 1, 32, 1, INT64_MAX}), "a_blocks.k_stride is");
    EXPECT_REFUSED(p.b_blocks = (BlockScales{Type::f32, 2, 32}); cut(p, Batching::groups_of_n), "1 where groups cut");
    EXPECT_REFUSED(p.a_blocks = (BlockScales{Type::f32, 1, 32}); p.a_blocks.zero_points = true, "need u4");
    EXPECT_REFUSED(p = plain(Type::f64); p.a_blocks = (BlockScales{Type::f32, 1, 32}), "need sums in f32");
}

TEST(Validation, PacksBlockScalesEitherWayAndDoublesAGatesInput) {
    Problem problem = plain();
    problem.epilogue.gated = true;
    problem.a_blocks = {.type = Type::f32, .rows = 16, .k = 32};
    problem.b_blocks = {.type = Type::f32, .k = 32, .row_stride = 1};
    const Problem full = validated(problem);
    EXPECT_EQ(full.a_blocks, (BlockScales{Type::f32, 16, 32, 2, 1, 10}));
    EXPECT_EQ(full.b_blocks, (BlockScales{Type::f32, 1, 32, 1, 24, 48}));
    EXPECT_EQ(std::pair(full.a.ld, full.d.ld), std::pair(i64{80}, i64{40}));
}

TEST(Validation, NamesWhatGroupsAndGatesRuleOut) {
    EXPECT_REFUSED(cut(p, Batching::groups_of_n); p.batch = 0, "batch is 0");
    EXPECT_REFUSED(cut(p, Batching::groups_of_n); p.n = i64{1} << 31, "n is 2147483648");
    EXPECT_REFUSED(cut(p, Batching::groups_of_n); p.b.stride = 5000, "cut into groups");
    EXPECT_REFUSED(cut(p, Batching::groups_of_k); p.d.stride = 0, "batches overlap");
    EXPECT_REFUSED(cut(p, Batching::groups_of_k); p.epilogue.bias = Bias::gradient_a;
                   p.epilogue.bias_stride = packed, "a grouped problem cannot");
    EXPECT_REFUSED(cut(p, Batching::groups_of_m); p.epilogue.bias = Bias::add;
                   p.epilogue.bias_stride = 40, "bias_stride is 40");
    EXPECT_REFUSED(cut(p, Batching::members); give_weights(p), "take no quantised inputs");
    EXPECT_REFUSED(give_weights(p); p.epilogue.bias = Bias::gradient_b, "the inputs are quantised");
    EXPECT_ACCEPTED(p.epilogue.gated = true; cut(p, Batching::groups_of_n));
    EXPECT_REFUSED(p.epilogue.gated = true; cut(p, Batching::groups_of_m), "must cut the other axis");
    EXPECT_REFUSED(p.epilogue.gated = true; p.epilogue.aux = Aux::output, "auxiliary matrix");
    EXPECT_REFUSED(p = plain(Type::f64); p.epilogue.gated = true, "does not compute in f32");
}

TEST(NormalForm, GroupsCutColumnsAndGatesLieAlongRows) {
    Problem problem = plain();
    cut(problem, Batching::groups_of_m);
    problem.epilogue = {.scale_b = Scale::vector, .axis = Axis::n, .gated = true};
    problem.b_blocks = {.type = Type::f32, .rows = 4, .k = 32};
    const Gemm gemm = form_of(problem).gemm();
    EXPECT_TRUE(gemm.transposed && gemm.grouping == Grouping::columns && gemm.zero_rest);
    EXPECT_EQ(std::tuple(gemm.m, gemm.n, gemm.a_rows()), std::tuple(24, 40, 48));
    EXPECT_EQ(std::tuple(gemm.a.stride, gemm.b.stride, gemm.d.stride, gemm.scale_a.stride),
              std::tuple(56 * 48, 0, 0, 48));
    EXPECT_EQ(std::tuple(gemm.a_blocks.row_shift, gemm.a_blocks.k_shift, gemm.b_blocks.present()),
              std::tuple(2, 5, false));
    EXPECT_EQ(gemm.b.alignment, 2) << "a group may begin anywhere along its lines";
}

TEST(NormalForm, OnlyWeightsMayBeRoundedToTheOtherInputsType) {
    Problem problem = plain();
    give_weights(problem);
    EXPECT_EQ(form_of(problem).gemm().a.rounded, Type::f16);
    problem.b_blocks = {.type = Type::f32, .k = 32};
    const Gemm gemm = form_of(problem).gemm();
    EXPECT_EQ(std::pair(gemm.a.rounded, gemm.b.rounded), std::pair(Type::f32, Type::f32));
}

TEST(NormalForm, SizesAndLoosePrecisionsHaveNoSayInAnInvariantOne) {
    Problem problem = plain(Type::f32);
    problem.m = 1;
    problem.precision = Precision::tf32;
    EXPECT_TRUE(form_of(problem).gemm().transposed);
    problem.batch_invariant = true;
    const Gemm gemm = form_of(problem).gemm();
    EXPECT_TRUE(gemm.invariant && !gemm.transposed);
    EXPECT_EQ(gemm.precision, Precision::standard);
}

TEST(Binding, NamesMissingOffsetsScalesAndZeroPoints) {
    Problem problem = plain();
    give_weights(problem);
    cut(problem, Batching::groups_of_n);
    problem.a_blocks = {.type = Type::f16, .k = 32, .zero_points = true};
    problem.epilogue.gated = true;
    std::array<i32, 8> memory{};
    Operands operands{.a = memory.data(), .b = memory.data(), .d = memory.data()};
    const auto complaint = [&] { return refusal([&] { (void)form_of(problem).bind(operands); }); };
    EXPECT_THAT(complaint(), HasSubstr("group_ends is null"));
    operands.group_ends = memory.data();
    EXPECT_THAT(complaint(), HasSubstr("a_block_scales is null"));
    operands.a_block_scales = memory.data();
    EXPECT_THAT(complaint(), HasSubstr("a_zero_points is null"));
    operands.a_zero_points = reinterpret_cast<const u8*>(memory.data());
    EXPECT_EQ(complaint(), "accepted");
    operands.beta = 1;
    EXPECT_THAT(complaint(), HasSubstr("a gated problem has no C"));
}

TEST(Validation, RefusesSizesThatOverflow) {
    EXPECT_REFUSED(p.m = INT64_MAX, "m is 9223372036854775807");
    EXPECT_REFUSED(p.a.ld = i64{1} << 60, "a.ld is 1152921504606846976");
    EXPECT_REFUSED(p.batch = 1 << 30; p.b.stride = i64{1} << 40, "b.stride is 1099511627776");
    EXPECT_REFUSED(p.m = p.n = i64{1} << 32, "overflow");
    EXPECT_ACCEPTED(p.m = i64{1} << 33);
}

TEST(Validation, NamesABadType) {
    EXPECT_REFUSED(p.a.type = Type::none, "a.type is none");
    EXPECT_REFUSED(p.a.type = p.b.type = Type::i32, "a.type is i32");
    EXPECT_REFUSED(p.b.type = Type::f64, "b.type is f64");
    EXPECT_REFUSED(p.a.type = Type::f32; p.b.type = Type::i8, "b.type is i8");
    EXPECT_REFUSED(p.d.type = Type::c32, "d.type is c32");
    EXPECT_REFUSED(p.round_a = Type::f64, "round_a is f64");
    EXPECT_REFUSED(p.scale_type = Type::f16, "scale_type is f16");
    EXPECT_REFUSED(std::memset(&p.d.type, 200, 1), "d.type is ");
    EXPECT_ACCEPTED(p.a.type = Type::e4m3; p.b.type = Type::e5m2; p.d.type = Type::f32);
}

TEST(Validation, NamesABadEpilogue) {
    EXPECT_REFUSED(p.epilogue.aux = Aux::gradient, "epilogue.activation is none");
    EXPECT_REFUSED(p.epilogue.scale_aux = true, "epilogue.scale_aux is true");
    EXPECT_REFUSED(p.epilogue.activation = Activation::clamp; p.epilogue.clamp_low = 2, "epilogue.clamp_low is 2");
    EXPECT_REFUSED(p.batch = 2; p.epilogue.bias = Bias::gradient_d, "epilogue.bias_stride is 0");
    EXPECT_REFUSED(p.epilogue.bias = Bias::add; p.epilogue.bias_type = Type::c32, "epilogue.bias_type is c32");
    EXPECT_REFUSED(p.epilogue.aux = Aux::output;
                   p.epilogue.aux_matrix = Matrix{.ld = 3}, "epilogue.aux_matrix.ld is 3");
    EXPECT_REFUSED(p = plain(Type::c64); p.epilogue.amax = true, "d.type is c64");
}

/// Whether two batches of a 3 x 2 column-major D share an element, by marking them.
bool overlap(i64 ld, i64 stride, i64 batches) {
    std::array<int, 256> writes{};
    for (i64 element = 0; element < batches * 6; ++element) {
        if (++writes.at(element / 6 * stride + element % 6 / 3 * ld + element % 3) > 1) {
            return true;
        }
    }
    return false;
}

TEST(Validation, RefusesExactlyTheOutputsWhoseBatchesOverlap) {
    for (i64 batches = 2; batches <= 5; ++batches) {
        for (i64 ld = 3; ld <= 16; ++ld) {
            for (i64 stride = 0; stride <= 36; ++stride) {
                Problem problem = plain();
                std::tie(problem.m, problem.n, problem.batch) = std::tuple(3, 2, batches);
                std::tie(problem.d.ld, problem.d.stride) = std::tuple(ld, stride);
                ASSERT_EQ(refusal([&] { validated(problem); }) != "accepted", overlap(ld, stride, batches))
                    << batches << " batches, ld " << ld << ", stride " << stride;
            }
        }
    }
}

TEST(Validation, FillsInEveryDefaultOnce) {
    Problem problem = plain(Type::i8);
    problem.batch = 3;
    problem.op_b = Op::transpose;
    const Problem full = validated(problem);
    EXPECT_EQ(full.a, (Matrix{Type::i8, Order::column_major, 40, 40 * 56}));
    EXPECT_EQ(full.b, (Matrix{Type::i8, Order::column_major, 24, 24 * 56}));
    EXPECT_EQ(full.c, full.d);
    EXPECT_EQ(full.scale_type, Type::f32);
    EXPECT_EQ(validated(full), full);
}

i64 offset_in(const Matrix& matrix, Op op, i64 row, i64 column) {
    return (matrix.order == Order::column_major) == (op == Op::none) ? row + column * matrix.ld
                                                                     : row * matrix.ld + column;
}

i64 offset_in(const Input& input, i64 row, i64 k) { return input.k_major ? row * input.ld + k : row + k * input.ld; }

alignas(16) std::array<char, 128> memory;

Operands some_operands() { return {.a = &memory[0], .b = &memory[16], .d = &memory[32]}; }

TEST(NormalForm, AddressesTheSameElementsInEveryLayout) {
    for (unsigned bits = 0; bits < 512; ++bits) {
        const auto bit = [&](int which) { return bits >> which & 1; };
        const Problem problem = validated({.m = bit(0) ? 1 : 5,
                                           .n = bit(1) ? 1 : 3,
                                           .k = bit(2) ? 1 : 4,
                                           .op_a = Op(bit(3)),
                                           .op_b = Op(bit(4)),
                                           .a = {Type::f32, Order(bit(5)), bit(8) ? 9 : packed},
                                           .b = {Type::f32, Order(bit(6)), bit(8) ? 7 : packed},
                                           .d = {Type::f32, Order(bit(7)), bit(8) ? 6 : packed}});
        const Gemm gemm = form_of(problem).bind(some_operands());
        const bool swapped = gemm.a.data != some_operands().a;
        SCOPED_TRACE(bits);
        ASSERT_EQ(gemm.d.row, 1);
        ASSERT_EQ(std::pair(gemm.m, gemm.n),
                  swapped ? std::pair(problem.n, problem.m) : std::pair(problem.m, problem.n));
        for (i64 index = 0; index < problem.m * problem.n * problem.k; ++index) {
            const i64 i = index % problem.m;
            const i64 j = index / problem.m % problem.n;
            const i64 k = index / problem.m / problem.n;
            ASSERT_EQ(offset_in(swapped ? gemm.b : gemm.a, i, k), offset_in(problem.a, problem.op_a, i, k));
            ASSERT_EQ(offset_in(swapped ? gemm.a : gemm.b, j, k), offset_in(problem.b, problem.op_b, k, j));
            ASSERT_EQ(swapped ? j + i * gemm.d.col : i + j * gemm.d.col, offset_in(problem.d, Op::none, i, j));
        }
    }
}

TEST(NormalForm, ARowMajorResultTurnsTheEpilogueToo) {
    Problem problem = plain();
    problem.d.order = Order::row_major;
    problem.epilogue = {.scale_a = Scale::vector, .bias = Bias::gradient_a};
    const Gemm gemm = form_of(problem).gemm();
    EXPECT_EQ(gemm.bias_use, Bias::gradient_b);
    EXPECT_EQ(std::pair(gemm.bias.row, gemm.bias.col), std::pair(0L, 1L));
    EXPECT_FALSE(gemm.scale_a.present());
    EXPECT_EQ(std::pair(gemm.scale_b.row, gemm.scale_b.col), std::pair(0L, 1L));
}

TEST(NormalForm, Tf32BecomesFp32WhereThereIsNone) {
    Problem problem = plain(Type::f32);
    problem.precision = Precision::tf32;
    EXPECT_EQ(form_of(problem).gemm().precision, Precision::tf32);
    EXPECT_EQ(form_of(problem, false).gemm().precision, Precision::standard);
    problem.a.type = problem.b.type = Type::bf16;
    EXPECT_EQ(form_of(problem).gemm().precision, Precision::standard);
}

TEST(NormalForm, AlignmentFollowsLinesBatchesAndPointers) {
    Problem problem = plain();
    EXPECT_EQ(form_of(problem).gemm().a.alignment, 16);
    problem.a.ld = 44;
    EXPECT_EQ(form_of(problem).gemm().a.alignment, 8);
    problem.batch = 2;
    problem.a.stride = 4002;
    EXPECT_EQ(form_of(problem).gemm().a.alignment, 4);
    Operands operands = some_operands();
    operands.a = &memory[2];
    EXPECT_EQ(form_of(problem).bind(operands).a.alignment, 2);
    EXPECT_EQ(form_of(problem).bind(operands).b.alignment, 16);
}

std::string binding_refusal(const Problem& problem, const std::function<void(Operands&)>& change) {
    Operands operands = some_operands();
    change(operands);
    return refusal([&] { static_cast<void>(form_of(problem).bind(operands)); });
}

#define EXPECT_BINDING(problem, change, message)                                                                       \
    EXPECT_THAT(binding_refusal(problem, [](Operands& o) { change; }), HasSubstr(message))

TEST(Binding, NamesABadOperand) {
    Problem problem = plain();
    EXPECT_BINDING(problem, o.a = nullptr, "operands.a is null");
    EXPECT_BINDING(problem, o.beta = 1, "operands.c is null");
    EXPECT_BINDING(problem, o.d = &memory[33], "not aligned to 2 bytes");
    EXPECT_BINDING(problem, o.alpha.imag(2), "operands.alpha has the imaginary part 2");
    EXPECT_BINDING(problem, o.workspace.bytes = 64, "operands.workspace.data is null");
    problem.c = Matrix{Type::f32};
    EXPECT_BINDING(problem, o.beta = 1; o.c = o.d, "not stored alike");
    problem.d.order = Order::row_major;
    EXPECT_BINDING(problem, o.b = nullptr, "operands.b is null");
    problem = plain(Type::i8);
    problem.d.type = Type::i32;
    EXPECT_BINDING(problem, o.alpha = 0.5, "operands.alpha is 0.5");
}

TEST(Binding, WhatIsNotReadMayBeNull) {
    EXPECT_EQ(form_of(plain()).bind({.d = memory.data(), .alpha = 0}).k, 0);
    Problem empty = plain();
    empty.n = 0;
    EXPECT_TRUE(form_of(empty).empty());
    EXPECT_BINDING(empty, o = {}, "accepted");
}

} // namespace
} // namespace tesselt
