// Block scales, the MX formats and the uniform summation order. The layouts and formats are spelled out here.
#include "tests/hipblaslt/cases.hpp"

#include <cmath>
#include <random>

namespace tesselt::test {
namespace {

namespace ext = hipblaslt_ext;

struct Format {
    Type type;
    int bits;
    int fraction_bits;
    int bias;

    [[nodiscard]] double value(unsigned code) const {
        const unsigned magnitude = code % (1U << (bits - 1));
        const auto exponent = static_cast<int>(magnitude >> fraction_bits);
        const unsigned significand = magnitude % (1U << fraction_bits) + (exponent > 0 ? 1U << fraction_bits : 0);
        return std::ldexp(code == magnitude ? significand : -1.0 * significand,
                          std::max(exponent, 1) - bias - fraction_bits);
    }
};

constexpr Format e4m3{Type::e4m3, 8, 3, 7};
constexpr Format e2m3{Type::e2m3, 6, 3, 1};
constexpr Format e3m2{Type::e3m2, 6, 2, 3};
constexpr Format e2m1{Type::e2m1, 4, 1, 1};

template <class T> tools::Buffer on_device(tools::Testbed& testbed, const std::vector<T>& values) {
    tools::Buffer buffer = testbed.allocate(values.size() * sizeof(T));
    testbed.upload(buffer.get(), values.data(), values.size() * sizeof(T));
    return buffer;
}

constexpr int batch = 2;

/// A batch of inputs that are stored along k, with random elements and the scales of a mode.
struct Scaled {
    Scaled(tools::Testbed& testbed, Format format, int mode, int rows, int k) : values(batch * rows * k) {
        std::mt19937 random(rows);
        const int blocks = (k + (mode == 2 ? 31 : 127)) / (mode == 2 ? 32 : 128);
        const int padded = (blocks + 3) / 4 * 4;
        const int per_batch = mode == 5 ? padded * ((rows + 127) / 128) : blocks * rows;
        std::vector<std::uint8_t> exponents(batch * per_batch);
        std::vector<float> factors;
        for (std::uint8_t& exponent : exponents) {
            exponent = 126 + random() % 3;
            factors.push_back(std::ldexp(1.0F, exponent - 127));
        }
        std::vector<std::uint8_t> bytes(values.size() * format.bits / 8);
        for (int at = 0; at < std::ssize(values); ++at) {
            const int l = at % k;
            const int row = at / k % rows;
            const int scale = mode == 2   ? row * blocks + l / 32
                              : mode == 4 ? row + rows * (l / 128)
                                          : l / 128 + padded * (row / 128);
            // FP8 keeps to whole numbers, which tensor cores sum exactly.
            const unsigned code =
                format.bits == 8 ? 0x38 + random() % 2 * 8 + random() % 2 * 128 : random() % (1U << format.bits);
            values[at] = format.value(code) * factors[at / k / rows * per_batch + scale];
            for (int bit = 0; bit < format.bits; ++bit) {
                bytes[(at * format.bits + bit) / 8] |= (code >> bit & 1) << (at * format.bits + bit) % 8;
            }
        }
        data = on_device(testbed, bytes);
        scales = mode == 2 ? on_device(testbed, exponents) : on_device(testbed, factors);
    }

    std::vector<double> values;
    tools::Buffer data;
    tools::Buffer scales;
};

struct Recipe {
    Format a;
    int a_mode;
    Format b;
    int b_mode;
};

TEST_P(Hipblaslt, BlockScalesAndMxFormats) {
    constexpr int m = 200, n = 19, k = 352;
    for (const Recipe& recipe : {Recipe{e4m3, 5, e4m3, 4},
                                 {e4m3, 4, e4m3, 5},
                                 {e4m3, 4, e4m3, 4},
                                 {e4m3, 2, e4m3, 2},
                                 {e2m1, 2, e2m1, 2},
                                 {e2m3, 2, e3m2, 2},
                                 {e3m2, 2, e2m1, 2},
                                 {e2m1, 2, e4m3, 2}}) {
        const Scaled a(*testbed, recipe.a, recipe.a_mode, m, k);
        const Scaled b(*testbed, recipe.b, recipe.b_mode, n, k);
        std::vector<float> d(batch * m * n, NAN);
        const tools::Buffer result = on_device(*testbed, d);
        tools::Case source = plain_case(Type::f32, m, n, k);
        source.problem.batch = batch;
        source.problem.a.type = recipe.a.type;
        source.problem.b.type = recipe.b.type;
        const Call call(*handle, source,
                        {.a = a.data.get(),
                         .b = b.data.get(),
                         .d = result.get(),
                         .scale_a = a.scales.get(),
                         .scale_b = b.scales.get()});
        call.set(31, recipe.a_mode);
        call.set(32, recipe.b_mode);
        Results results;
        ok(call.heuristic(results, 1));
        ok(call.matmul(&results.at(0).algo, testbed->stream()));
        testbed->download(d.data(), result.get(), d.size() * sizeof(float));
        for (int at = 0; at < std::ssize(d); ++at) {
            double sum = 0;
            double size = 0;
            for (int l = 0; l < k; ++l) {
                const double term = a.values[(at / (m * n) * m + at % m) * k + l] * b.values[at / m * k + l];
                sum += term;
                size += std::abs(term);
            }
            ASSERT_NEAR(d[at], sum, size * 1e-6) << recipe.a.bits << " x " << recipe.b.bits << " bits, modes "
                                                 << recipe.a_mode << " and " << recipe.b_mode << ", at " << at;
        }
    }
}

/// The sizes of a report against TransformerEngine. Results are f32, which shows every difference in the sums.
TEST_P(Hipblaslt, EachWayToAskForAUniformSummationOrderGivesATokenTheSameBits) {
    const std::int64_t m = GetParam() ? 2048 : 96;
    constexpr std::int64_t k = 2048;
    constexpr std::int64_t most = 1024;
    tools::Case source = plain_case(Type::bf16, m, most, k);
    source.problem.d.type = Type::f32;
    source.data = tools::Data::normal;
    const tools::Checker memory(*testbed, source, 0.001);
    const auto last_token = [&](std::int64_t tokens, int way) {
        source.problem.n = tokens;
        Operands at = memory.operands();
        at.b = static_cast<const std::uint16_t*>(at.b) + (most - tokens) * k;
        const Call call(*handle, source, at);
        call.set(105, way == 0 ? 1 : 0);
        ok(hipblasLtSetUniformSummationOrder(*handle, way == 1 ? 1 : 0));
        ext::GemmPreference preference;
        preference.setUniformSummationOrder(way == 2);
        ext::Gemm gemm(*handle, call.desc, call.alpha, at.a, call.a, at.b, call.b, call.beta, at.d, call.c, at.d,
                       call.d);
        Results results;
        ok(gemm.algoGetHeuristic(1, preference, results));
        ok(gemm.initialize(results.at(0).algo, nullptr));
        auto* stream = static_cast<hipStream_t>(testbed->stream());
        ok(way == 2 ? gemm.run(stream) : call.matmul(nullptr, stream));
        std::vector<float> token(m);
        testbed->download(token.data(), static_cast<float*>(at.d) + (tokens - 1) * m, m * sizeof(float));
        return token;
    };
    const std::vector<float> alone = last_token(1, 0);
    bool differs_by_default = false;
    for (const std::int64_t tokens : {1, 2, 17, 33, 128, 257, 1024}) {
        for (int way = 0; way < 3; ++way) {
            EXPECT_TRUE(last_token(tokens, way) == alone) << tokens << " tokens, way " << way;
        }
        differs_by_default = differs_by_default || last_token(tokens, 3) != alone;
    }
    EXPECT_TRUE(differs_by_default) << "these sizes no longer show whether the request arrives";
}

} // namespace
} // namespace tesselt::test
