#include "tools/tune/shapes.hpp"

#include "core/normal_form.hpp"
#include "tools/case_memory.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <random>
#include <set>
#include <utility>

namespace tesselt::tools {
namespace {

using Axes = std::array<std::vector<std::int64_t>, 4>;

enum class Density : std::uint8_t { fine, dense, medium, coarse, layers, experts, expert_gradients, batched, cpu };

using Grids = std::vector<std::pair<Kind, Density>>;

// Few sizes are powers of two: on those the same few tiles always win, and the others would never be timed. n, which
// counts tokens, has the most. Short k has two lines, as a last step that is half empty then changes the winner.
Axes axes_of(Density density) {
    switch (density) {
    case Density::fine:
        return {{{8, 80, 336, 720, 1424, 2560, 3968, 5376, 7680, 12544, 30720},
                 {1, 6, 16, 28, 48, 80, 128, 200, 352, 640, 1200, 2304, 5120},
                 {80, 192, 416, 1152, 2304, 3840, 6144, 18432, 147456},
                 {1}}};
    case Density::dense:
        return {{{32, 176, 576, 1168, 2560, 5392, 10752, 20496},
                 {1, 10, 36, 80, 168, 416, 1200, 5120},
                 {80, 192, 720, 2304, 9216, 73728},
                 {1}}};
    case Density::medium:
        return {{{32, 336, 1152, 2560, 7168, 20480},
                 {1, 12, 40, 128, 352, 1200, 5120},
                 {160, 720, 2304, 8192, 73728},
                 {1}}};
    case Density::coarse:
        return {{{32, 336, 1792, 5376, 18432}, {4, 40, 200, 1200, 5120}, {160, 1536, 6144, 73728}, {1}}};
    case Density::layers:
        return {{{768, 2304, 3968, 6016, 7680, 13824, 28160},
                 {1, 6, 14, 28, 56, 120, 352, 1200, 5120},
                 {1536, 4608, 15360},
                 {1}}};
    case Density::experts: return {{{1280, 5376}, {96, 1200, 9216, 36864}, {1152, 3840}, {6, 40, 160}}};
    case Density::expert_gradients: return {{{1280, 5376}, {1152, 3840}, {1200, 9216, 36864}, {6, 40}}};
    case Density::cpu: return {{{12, 80, 336, 1792}, {3, 14, 48, 200, 1200}, {96, 640, 4608}, {1}}};
    default: return {{{8, 40, 112, 384}, {8, 40, 112, 384}, {16, 96, 320}, {48, 5000}}};
    }
}

Density density_for(const Gemm& gemm) {
    switch (gemm.grouping) {
    case Grouping::columns: return Density::experts;
    case Grouping::depth: return Density::expert_gradients;
    default: return gemm.batch > 1 ? Density::batched : Density::fine;
    }
}

Kind kind(Type inputs, Type output, std::string_view transposes, Precision precision = Precision::standard) {
    return {inputs, inputs, output, Type::none, Type::none, precision, transposes[0] == 'T', transposes[1] == 'T'};
}

/// Quantised, gated, grouped and batch-invariant layers, as language models have them.
Grids language_model_grids() {
    const Kind plain = kind(Type::bf16, Type::bf16, "TN");
    Kind scaled = kind(Type::e4m3, Type::bf16, "TN");
    scaled.blocks = {{{Type::f32, 7, 7}, {Type::f32, 0, 7, true}}};
    Kind four_bit = plain;
    four_bit.a = Type::u4;
    four_bit.blocks[0] = {Type::bf16, 0, 7, true};
    Kind eight_bit = plain;
    eight_bit.a = Type::i8;
    Kind invariant = plain;
    invariant.invariant = true;
    Kind gradient = kind(Type::bf16, Type::bf16, "NT");
    gradient.grouping = Grouping::depth;
    const auto gated = [](Kind layer) {
        layer.gated = true;
        layer.epilogue = Weight::activation;
        return layer;
    };
    Grids grids{{gradient, Density::expert_gradients}};
    for (const Kind& layer : {scaled, four_bit, eight_bit, invariant, gated(plain), gated(scaled), gated(four_bit)}) {
        grids.emplace_back(layer, Density::layers);
    }
    for (Kind layer : {plain, scaled, gated(plain)}) {
        layer.grouping = Grouping::columns;
        grids.emplace_back(layer, Density::experts);
    }
    return grids;
}

/// The rest stand on these: f16 on bf16, the other FP8 types on e4m3, and other transposes on the nearest.
Grids hopper_grids() {
    using enum Type;
    Grids grids{{kind(bf16, bf16, "TN"), Density::fine},
                {kind(bf16, bf16, "NN"), Density::dense},
                {kind(bf16, bf16, "NT"), Density::dense},
                {kind(bf16, bf16, "TT"), Density::medium},
                {kind(e4m3, bf16, "TN"), Density::dense},
                {kind(i8, i32, "TN"), Density::dense},
                {kind(f32, f32, "TN"), Density::dense},
                {kind(f32, f32, "NN"), Density::dense},
                {kind(f32, f32, "NT"), Density::dense},
                {kind(f32, f32, "TN", Precision::tf32), Density::dense},
                {kind(f32, f32, "NT", Precision::tf32), Density::medium},
                {kind(f64, f64, "NN"), Density::medium},
                {kind(bf16, bf16, "TN"), Density::batched},
                {kind(f32, f32, "NN"), Density::batched}};
    std::ranges::copy(language_model_grids(), std::back_inserter(grids));
    return grids;
}

/// The portable family has kernels for each type, so no type stands in for another.
Grids portable_grids(const std::string& arch) {
    using enum Type;
    Grids grids{{kind(arch == "gfx942" ? e4m3_fnuz : e4m3, bf16, "TN"), Density::medium},
                {kind(i8, i32, "TN"), Density::medium},
                {kind(f64, f64, "NN"), Density::coarse}};
    for (const Type type : {f16, bf16, f32}) {
        for (const char* transposes : {"NN", "NT", "TN"}) {
            grids.emplace_back(kind(type, type, transposes), type == f32 ? Density::coarse : Density::medium);
        }
        grids.emplace_back(kind(type, type, "TN"), Density::batched);
    }
    return grids;
}

/// On a CPU each layout of the weights has its own kernel, so no transpose stands in well for another.
Grids cpu_grids() {
    using enum Type;
    Grids grids;
    for (const auto& [inputs, output] : {std::pair{f32, f32}, {f64, f64}, {bf16, f32}, {i8, i32}}) {
        for (const char* transposes : {"NN", "NT", "TN", "TT"}) {
            grids.emplace_back(kind(inputs, output, transposes), Density::cpu);
        }
    }
    return grids;
}

Grids standard_grids(const DeviceInfo& device) {
    return device.kind == DeviceKind::cpu ? cpu_grids()
           : device.arch == "sm_90"       ? hopper_grids()
                                          : portable_grids(device.arch);
}

Case case_for(const Kind& kind, const Size& size, std::size_t workspace_bytes) {
    return {.problem = problem_of(kind, size), .data = Data::normal, .workspace_bytes = workspace_bytes};
}

Gemm normal_form(const Selector& selector, const Case& source) {
    return NormalForm(source.problem, selector.backend().info()).gemm();
}

/// Long enough for several waves of the largest tiles, after which a larger size teaches nothing new.
bool is_quick(const Selector& selector, const Case& source) {
    const bool wide = source.problem.a.type == Type::f64;
    const double most_us = selector.backend().info().kind == DeviceKind::cpu ? 20000 : wide ? 3000 : 600;
    return traffic_bytes(source) <= std::size_t{512} << 20 &&
           selector.select(normal_form(selector, source), source.workspace_bytes).fit.us <= most_us;
}

} // namespace

std::vector<Case> grid_cases(const Selector& selector, const std::vector<Case>& workload, std::size_t workspace_bytes) {
    std::set<std::pair<Kind, Density>> grids;
    for (const Case& source : workload) {
        const Gemm gemm = normal_form(selector, source);
        grids.emplace(basic(kind_of(gemm)), density_for(gemm));
    }
    if (workload.empty()) {
        const Grids standard = standard_grids(selector.backend().info());
        grids.insert(standard.begin(), standard.end());
    }
    // The model alone says what is quick, so that tables in use do not move the grid.
    const Selector model(selector.backend(), {});
    std::mt19937_64 random;
    std::map<std::uint64_t, Case> mixed;
    for (const auto& [grid_kind, density] : grids) {
        const Axes axes = axes_of(density);
        for (std::size_t cell = 0; cell < axes[0].size() * axes[1].size() * axes[2].size() * axes[3].size(); ++cell) {
            Size size{};
            for (std::size_t axis = 0, rest = cell; axis < axes.size(); rest /= axes[axis++].size()) {
                size[axis] = axes[axis][rest % axes[axis].size()];
            }
            const std::uint64_t place = random();
            const Case source = case_for(grid_kind, size, workspace_bytes);
            // With a k that one block of scales covers, it would be of another kind.
            if (kind_of(normal_form(model, source)).blocks == grid_kind.blocks && is_quick(model, source)) {
                mixed.emplace(place, source);
            }
        }
    }
    std::vector<Case> cases;
    cases.reserve(mixed.size());
    for (auto& [place, source] : mixed) {
        cases.push_back(std::move(source));
    }
    return cases;
}

std::vector<Case> random_shapes(const Selector& selector, std::size_t count, std::uint64_t seed,
                                std::size_t workspace_bytes) {
    using enum Type;
    const std::array kinds{kind(bf16, bf16, "TN"), kind(bf16, bf16, "TN"), kind(bf16, bf16, "TN"),
                           kind(f16, f16, "TN"),   kind(bf16, bf16, "NN"), kind(f16, f16, "NN"),
                           kind(bf16, bf16, "NT"), kind(f16, f16, "TT"),   kind(e4m3, bf16, "TN"),
                           kind(i8, i32, "TN"),    kind(f32, f32, "NN"),   kind(f32, f32, "TN", Precision::tf32)};
    const Selector model(selector.backend(), {});
    std::mt19937_64 random(seed);
    const auto between = [&](double low, double high, std::int64_t multiple) {
        const double value = low * std::pow(high / low, static_cast<double>(random() >> 11) * 0x1p-53);
        return round_up(std::llround(value), multiple);
    };
    std::vector<Case> cases;
    for (std::size_t attempt = 0; cases.size() < count && attempt < 100 * count; ++attempt) {
        const Kind& drawn = kinds.at(random() % kinds.size());
        const Case source =
            case_for(drawn, {between(64, 32768, 16), between(1, 8192, 1), between(64, 16384, 16), 1}, workspace_bytes);
        if (is_quick(model, source)) {
            cases.push_back(source);
        }
    }
    return cases;
}

std::vector<Case> token_sweeps(std::int64_t most_tokens, std::size_t workspace_bytes) {
    struct Layer {
        const char* name;
        std::int64_t outputs, inputs;
    };
    constexpr std::array<Layer, 4> layers{
        {{"qkv", 6144, 4096}, {"o", 4096, 4096}, {"gate_up", 28672, 4096}, {"down", 4096, 14336}}};
    std::set<std::int64_t> counts{1, 2, 3, 4, 6};
    for (std::int64_t power = 8; power <= most_tokens; power *= 2) {
        counts.insert({power, power + 1, power * 5 / 4, power * 3 / 2, power * 3 / 2 + 1, power * 7 / 4});
    }
    counts.erase(counts.upper_bound(most_tokens), counts.end());
    std::vector<Case> cases;
    for (const Layer& layer : layers) {
        for (const std::int64_t tokens : counts) {
            cases.push_back(case_for(kind(Type::bf16, Type::bf16, "TN"), {layer.outputs, tokens, layer.inputs, 1},
                                     workspace_bytes));
            cases.back().name = layer.name;
        }
    }
    return cases;
}

} // namespace tesselt::tools
