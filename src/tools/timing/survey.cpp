#include "tools/timing/survey.hpp"

#include "kernels/tools/maths.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <utility>

namespace tesselt::tools {
namespace {

/// `words` are keys and values in turn.
struct Types {
    std::string_view name;
    std::string_view words;
    double cost = 1;
    bool usually_tn = false;
};

constexpr auto all_types = std::to_array<Types>({
    {"bf16", "precision bf16_r"},
    {"f16", "precision f16_r"},
    {"bf16>f32", "precision bf16_r d_type f32_r"},
    {"f16>f32", "precision f16_r d_type f32_r"},
    {"f32", "precision f32_r", 8},
    {"tf32", "precision f32_r compute_type xf32_r", 2},
    {"pedantic", "precision f32_r pedantic true", 12},
    {"f32-as-bf16", "precision f32_r compute_type f32_bf16_r", 2},
    {"f64", "precision f64_r", 12},
    {"c32", "precision f32_c", 48},
    {"c64", "precision f64_c", 48},
    {"i8>i32", "precision i8_r d_type i32_r", 1, true},
    {"i8>i8", "precision i8_r", 1, true},
    {"e4m3>bf16", "precision f8_r d_type bf16_r", 1, true},
    {"e4m3>e4m3", "precision f8_r c_type bf16_r d_type f8_r", 1, true},
    {"e4m3*e5m2", "precision f8_r b_type bf8_r d_type f16_r fast_accum true", 1, true},
    {"fnuz", "precision f8_fnuz_r d_type bf16_r", 2, true},
    {"e4m3*f16", "precision f16_r a_type f8_r", 1, true},
});

struct Feature {
    enum Kind : std::uint8_t { any, real, batched, ragged };

    std::string_view name;
    std::string_view words;
    Kind kind = any;
};

constexpr auto features = std::to_array<Feature>({
    {"plain", ""},
    {"bias", "bias_vector true"},
    {"bias+relu", "bias_vector true activation_type relu", Feature::real},
    {"bias+gelu", "bias_vector true activation_type gelu", Feature::real},
    {"swish", "activation_type swish", Feature::real},
    {"gelu+aux", "bias_vector true activation_type gelu use_e true", Feature::real},
    {"dgelu+bgrad", "bias_vector true activation_type gelu use_e true gradient true", Feature::real},
    {"bgrada", "bias_vector true gradient true bias_source a", Feature::real},
    {"bgradb", "bias_vector true gradient true bias_source b", Feature::real},
    {"vector-scales", "scaleA 2 scaleB 2"},
    {"scales+amax", "scaleA 1 scaleB 1 scaleD true amaxD true", Feature::real},
    {"alpha-vector", "scaleAlpha_vector true"},
    {"beta", "alpha 2 beta 1"},
    {"in-place", "beta 1 c_equal_d true"},
    {"device-scalars", "beta 1 device_scalar_alpha true device_scalar_beta true"},
    {"batch", "", Feature::batched},
    {"pointers", "batch_mode 1", Feature::batched},
    {"row-major", "order_a row order_b row order_c row order_d row"},
    {"mixed-orders", "order_c row order_d row bias_vector true"},
    {"odd-inputs", "offset_a 1 offset_b 3"},
    {"odd-outputs", "offset_d 1 offset_vectors 1 bias_vector true"},
    {"odd-sizes", "", Feature::ragged},
    {"no-workspace", "workspace 0"},
});

static_assert(std::gcd(all_types.size(), features.size()) == 1, "A seed picks from both by its remainders.");

void add_words(Settings& settings, std::string_view words) {
    const auto next = [&] {
        const std::string_view word = words.substr(0, words.find(' '));
        words.remove_prefix(std::min(word.size() + 1, words.size()));
        return word;
    };
    while (!words.empty()) {
        settings.push_back({next(), std::string(next())});
    }
}

class Draws {
public:
    explicit Draws(u64 seed) : state_(scramble(seed)) {}

    i64 below(i64 bound) { return static_cast<i64>(scramble(state_++) % static_cast<u64>(bound)); }

    /// From 2^least to 2^most, with each octave as likely as any other.
    i64 size(int least, int most, bool ragged) {
        const i64 octave = i64{1} << (least + below(most - least));
        const i64 any = octave + below(octave + 1);
        return ragged ? any | 1 : any < 16 ? any : any / 16 * 16;
    }

private:
    u64 state_;
};

void add_sizes(Settings& settings, Draws& draws, Feature::Kind kind, double most_operations) {
    constexpr i64 most_elements = 1 << 26;
    const bool ragged = kind == Feature::ragged;
    for (;;) {
        const i64 m = draws.size(4, 14, ragged);
        const i64 n = draws.size(0, 14, ragged);
        const i64 k = draws.size(5, 14, ragged);
        const i64 batch = kind == Feature::batched ? draws.size(1, 10, false) : 1;
        if (2 * static_cast<double>(m * n * k * batch) <= most_operations &&
            std::max({m * n, m * k, n * k}) * batch <= most_elements) {
            settings.insert(settings.end(), {{"M", std::to_string(m)},
                                             {"N", std::to_string(n)},
                                             {"K", std::to_string(k)},
                                             {"batch_count", std::to_string(batch)}});
            return;
        }
    }
}

} // namespace

int survey_period() { return all_types.size() * features.size(); }

SurveyProblem survey_problem(std::uint64_t seed, double most_operations) {
    const Types& types = all_types.at(seed % all_types.size());
    const Feature& wanted = features.at(seed % features.size());
    const Feature& feature = wanted.kind == Feature::real && types.words.ends_with("_c") ? features.front() : wanted;
    Draws draws(seed);
    Settings settings{{"name", std::string(feature.name)}};
    const i64 transposes = types.usually_tn && draws.below(3) > 0 ? 2 : draws.below(4);
    add_words(settings, transposes / 2 == 1 ? "transA T" : "transA N");
    add_words(settings, transposes % 2 == 1 ? "transB T" : "transB N");
    add_sizes(settings, draws, feature.kind, most_operations / types.cost);
    add_words(settings, types.words);
    add_words(settings, feature.words);
    Row row;
    for (const auto& [key, value] : settings) {
        row.set(key, value);
    }
    return {{case_of(row), row}, types.name, std::move(settings)};
}

} // namespace tesselt::tools
