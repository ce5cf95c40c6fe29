// The repacking pass on simulated lanes: its kernel, its plans and its walk over the panels.
#include "gpu/passes/repack.hpp"
#include "kernels/passes/repack.hpp"
#include "kernels/passes/widen.hpp"
#include "simulator/block.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

namespace tesselt::gpu {
namespace {

class RepackDriver final : public Driver {
public:
    [[nodiscard]] const Hardware& hardware() const override { return hardware_; }
    [[nodiscard]] KernelId kernel(std::string_view /*name*/) const override { return {}; }
    void encode_tensor_map(void* /*map*/, const TensorTiling& /*tiling*/) const override {}

    void launch_bytes(const Launch& shape, const void* bytes, std::size_t count, Stream /*stream*/) const override {
        static_assert(sizeof(passes::WidenArguments) != sizeof(passes::RepackArguments));
        if (count == sizeof(passes::WidenArguments)) {
            return simulator::run_grid(shape,
                                       [&] { passes::widen(*static_cast<const passes::WidenArguments*>(bytes)); });
        }
        const auto& arguments = *static_cast<const passes::RepackArguments*>(bytes);
        copies += std::ranges::count_if(arguments.jobs, [](const auto& job) { return job.blocks > 0; });
        simulator::run_grid(shape, [&] { passes::repack(arguments); });
    }

    mutable i64 copies = 0;

private:
    Hardware hardware_;
};

enum class Batches { strided, shared, pointers };

struct Storage {
    bool k_major;
    i64 offset = 1; ///< In elements, like the padding.
    i64 padding = 0;
    Batches batches = Batches::strided;
};

/// Random bits that end where their allocation does, so that a sanitizer sees any read beyond them.
struct Source {
    Source(Type type, i64 rows, i64 k, i64 batch, Storage storage) {
        const i64 size = size_of(type);
        const i64 ld = (storage.k_major ? k : rows) + storage.padding;
        const i64 extent = (storage.k_major ? rows : k) * ld - storage.padding;
        const i64 stride = batch > 1 && storage.batches != Batches::shared ? extent + storage.padding : 0;
        bytes.resize((storage.offset + (batch - 1) * stride + extent) * size);
        std::ranges::generate(bytes, [random = std::minstd_rand(rows)]() mutable { return random() >> 8; });
        const i64 bits = (storage.offset | ld | stride) * size | 16;
        input = {&bytes[storage.offset * size], ld, stride, type, type, storage.k_major, false, false,
                 static_cast<u8>(bits & -bits)};
        if (storage.batches == Batches::pointers) {
            for (i64 i = batch - 1; i >= 0; --i) {
                pointers.push_back(input.origin(i));
            }
            input = {pointers.data(), ld, 0, type, type, storage.k_major, false, true, static_cast<u8>(size)};
        }
    }

    std::vector<char> bytes;
    std::vector<const char*> pointers;
    Input input{};
};

Gemm gemm_of(i64 m, i64 n, i64 k, i64 batch, const Input& a, const Input& b) {
    Gemm gemm{};
    gemm.m = m;
    gemm.n = n;
    gemm.k = k;
    gemm.batch = batch;
    gemm.a = a;
    gemm.b = b;
    return gemm;
}

void expect_copy(const Gemm& gemm, const Input& copy, const Input& source, i64 first_row, i64 rows) {
    const i64 size = size_of(source.type);
    EXPECT_EQ(copy.alignment, 16);
    EXPECT_EQ((reinterpret_cast<i64>(copy.data) | copy.ld * size | copy.stride * size) % 16, 0);
    const auto at = [&](const Input& input, i64 batch, i64 row, i64 k) {
        return input.origin(batch) + (input.k_major ? row * input.ld + k : k * input.ld + row) * size;
    };
    i64 wrong = 0;
    for (i64 batch = 0; batch < gemm.batch; ++batch) {
        for (i64 i = 0; i < rows * gemm.k; ++i) {
            const i64 row = i / gemm.k;
            const i64 k = i % gemm.k;
            wrong += std::memcmp(at(copy, batch, row, k), at(source, batch, first_row + row, k), size) != 0;
        }
    }
    EXPECT_EQ(wrong, 0);
}

/// Checks each panel's inputs and views, that the panels cover D once, and that the copies keep to the plan's bytes.
void check_walk(Gemm gemm, bool k_major_only, const RepackPlan& plan) {
    constexpr char untouched = 0x5a;
    constexpr i64 margin = 144;
    std::vector<char> workspace(plan.bytes + 2 * margin, untouched);
    std::vector<char> visits(gemm.m * gemm.n);
    std::vector<float> bias(gemm.n);
    gemm.d = {visits.data(), 1, gemm.m, 0, Type::i8, false};
    gemm.bias = {bias.data(), 0, 1, 0, Type::f32, false};
    const RepackDriver driver;
    Repack(driver).launch(plan, gemm, &workspace[margin], {}, [&](const Gemm& panel) {
        char* d = panel.d.origin(0);
        const i64 row = (d - visits.data()) % gemm.m;
        const i64 column = (d - visits.data()) / gemm.m;
        EXPECT_EQ(panel.bias.data, &bias[column]);
        EXPECT_EQ(panel.c.data, nullptr);
        EXPECT_EQ(panel.a.k_major, gemm.a.k_major || k_major_only);
        EXPECT_EQ(panel.b.k_major, gemm.b.k_major || k_major_only);
        expect_copy(gemm, panel.a, gemm.a, row, panel.m);
        expect_copy(gemm, panel.b, gemm.b, column, panel.n);
        for (i64 i = 0; i < panel.m * panel.n; ++i) {
            ++d[i / panel.m * gemm.m + i % panel.m];
        }
    });
    EXPECT_EQ(std::ranges::count(visits, 1), gemm.m * gemm.n);
    EXPECT_EQ(std::count(workspace.begin(), workspace.begin() + margin, untouched), margin);
    EXPECT_EQ(std::count(workspace.end() - margin, workspace.end(), untouched), margin);
    EXPECT_EQ(driver.copies, plan.copies_a + plan.copies_b + plan.panels_m * plan.panels_n - 1);
}

TEST(Repack, WidensScaledValuesInPanels) {
    constexpr i64 m = 600;
    constexpr i64 k = 70;
    std::vector<u8> exponents(m * 3);
    std::ranges::generate(exponents, [i = 0]() mutable { return 120 + i++ % 13; });
    for (const bool k_major : {false, true}) {
        const Source a(Type::e4m3_fnuz, m, k, 1, {k_major});
        const Source b(Type::bf16, 8, k, 1, {true, 0, 2});
        Gemm gemm = gemm_of(m, 8, k, 1, a.input, b.input);
        gemm.a.rounded = Type::bf16;
        gemm.a_blocks = {exponents.data(), nullptr, 3, 1, 0, 0, Type::ue8m0, 0, 5, false};
        std::vector<char> workspace(48 << 10);
        const RepackPlan plan = Repack::plan(gemm, {.widened = Type::bf16}, workspace.size()).value();
        EXPECT_EQ(plan.panels_m, 3);
        i64 row = 0;
        i64 wrong = 0;
        const RepackDriver driver;
        Repack(driver).launch(plan, gemm, workspace.data(), {}, [&](const Gemm& panel) {
            EXPECT_TRUE(panel.plain());
            EXPECT_EQ(panel.b.data, gemm.b.data);
            for (i64 i = 0; i < panel.m * k; ++i) {
                const auto at = [&](const Input& input, i64 line) {
                    return k_major ? line * input.ld + i % k : i % k * input.ld + line;
                };
                const float code =
                    decode<float, Type::e4m3_fnuz>(static_cast<const u8*>(gemm.a.data)[at(gemm.a, row + i / k)]);
                const float expected = std::ldexp(code, exponents[(row + i / k) * 3 + i % k / 32] - 127);
                const float value =
                    decode<float, Type::bf16>(static_cast<const u16*>(panel.a.data)[at(panel.a, i / k)]);
                wrong += std::isnan(expected) ? !std::isnan(value) : value != expected;
            }
            row += panel.m;
        });
        EXPECT_EQ(row, m);
        EXPECT_EQ(wrong, 0);
    }
}

TEST(Repack, KeepsTheBitsOfAnyLayout) {
    std::minstd_rand random(1);
    const auto pick = [&]<class T>(std::initializer_list<T> values) {
        return values.begin()[random() % values.size()];
    };
    const auto extent = [&] { return pick({1, 3, 16, 33, 127, 129, 250}); };
    const auto storage = [&] {
        return Storage{pick({false, true}), static_cast<i64>(random() % 16), pick({0, 0, 1, 7}),
                       pick({Batches::strided, Batches::shared, Batches::pointers})};
    };
    for (int round = 0; round < 150; ++round) {
        SCOPED_TRACE(round);
        const Type type = pick({Type::i8, Type::f16, Type::f32});
        const i64 m = extent();
        const i64 n = extent();
        const i64 k = extent();
        const i64 batch = pick({1, 3});
        const bool k_major_only = pick({false, true});
        const Source a(type, m, k, batch, storage());
        const Source b(type, n, k, batch, storage());
        const Gemm gemm = gemm_of(m, n, k, batch, a.input, b.input);
        check_walk(gemm, k_major_only, Repack::plan(gemm, {k_major_only, k_major_only}, 1 << 24).value());
    }
}

TEST(Repack, CutsWhatDoesNotFit) {
    const Source a(Type::f16, 700, 24, 2, {false});
    const Source unaligned(Type::f16, 530, 24, 2, {true});
    const Source aligned(Type::f16, 530, 24, 2, {true, 0});
    int grids = 0;
    for (const Source* b : {&unaligned, &aligned}) {
        const Gemm gemm = gemm_of(700, 530, 24, 2, a.input, b->input);
        for (const bool k_major_only : {false, true}) {
            for (const std::size_t bytes : {50'000, 80'000, 100'000}) {
                const RepackPlan plan = Repack::plan(gemm, {k_major_only, k_major_only}, bytes).value();
                EXPECT_EQ(plan.copies_b, b == &unaligned);
                grids += plan.panels_m > 1 && plan.panels_n > 1;
                check_walk(gemm, k_major_only, plan);
            }
        }
    }
    EXPECT_GT(grids, 0);
}

Gemm large_gemm(i64 m, i64 n, i64 k) {
    return gemm_of(m, n, k, 1, {nullptr, m, 0, Type::f16, Type::f16, false, false, false, 2},
                   {nullptr, k, 0, Type::f16, Type::f16, true, false, false, 2});
}

TEST(Repack, PlansAlikeInTheBytesThatItAskedFor) {
    std::minstd_rand random(2);
    int cut = 0;
    for (int round = 0; round < 3000; ++round) {
        const auto extent = [&] { return static_cast<i64>(random() % 9000 + 1); };
        const Gemm gemm = large_gemm(extent(), extent(), extent());
        const std::size_t bytes = random() % (64 << 20);
        if (const auto plan = Repack::plan(gemm, {round % 2 == 0, round % 2 == 0}, bytes)) {
            ASSERT_LE(plan->bytes, bytes);
            ASSERT_EQ(plan->bytes % 256, 0);
            const RepackPlan again = Repack::plan(gemm, {round % 2 == 0, round % 2 == 0}, plan->bytes).value();
            ASSERT_EQ(again.panel.m, plan->panel.m);
            ASSERT_EQ(again.panel.n, plan->panel.n);
            ASSERT_EQ(again.us, plan->us);
            cut += plan->panels_m * plan->panels_n > 1;
        }
    }
    EXPECT_GT(cut, 1000);
}

TEST(Repack, RefusesWhatItCannotCut) {
    const Gemm gemm = large_gemm(4097, 4097, 4097);
    Gemm pointers = gemm;
    pointers.a.indirect = true;
    Gemm gradient = gemm;
    gradient.bias_use = Bias::gradient_d;
    EXPECT_TRUE(Repack::plan(gemm, {}, 32 << 20));
    EXPECT_FALSE(Repack::plan(gemm, {}, 0));
    EXPECT_FALSE(Repack::plan(gemm, {}, 1 << 20));
    EXPECT_FALSE(Repack::plan(pointers, {}, 32 << 20));
    EXPECT_FALSE(Repack::plan(gradient, {}, 32 << 20));
    EXPECT_TRUE(Repack::plan(gradient, {}, 128 << 20));
}

} // namespace
} // namespace tesselt::gpu
