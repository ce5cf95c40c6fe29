#include "tools/verify/inputs.hpp"

#include "tools/verify/variants.hpp"

#include <array>
#include <vector>

namespace tesselt::tools {
namespace {

constexpr auto ordinary = std::to_array<Inputs>({
    {Type::bf16, Type::bf16, Type::bf16},
    {Type::f16, Type::f16, Type::f16},
    {Type::f32, Type::f32, Type::f32},
    {Type::f32, Type::f32, Type::f32, Precision::tf32},
    {Type::f32, Type::f32, Type::f32, Precision::pedantic},
    {Type::f64, Type::f64, Type::f64},
    {Type::i8, Type::i8, Type::i32},
    {Type::e4m3, Type::e4m3, Type::bf16},
    {Type::e4m3, Type::e5m2, Type::f16},
    {Type::e5m2, Type::e4m3, Type::bf16},
    {Type::e5m2, Type::e5m2, Type::f16},
    {Type::e4m3, Type::e4m3, Type::bf16, Precision::fast_accumulate},
    {Type::e4m3, Type::e5m2, Type::bf16, Precision::fast_accumulate},
    {Type::e5m2, Type::e4m3, Type::f16, Precision::fast_accumulate},
    {Type::e5m2, Type::e5m2, Type::bf16, Precision::fast_accumulate},
    {Type::e4m3_fnuz, Type::e4m3_fnuz, Type::bf16},
    {Type::e4m3_fnuz, Type::e5m2_fnuz, Type::f16},
    {Type::e5m2_fnuz, Type::e4m3_fnuz, Type::bf16},
    {Type::e5m2_fnuz, Type::e5m2_fnuz, Type::f16},
    {Type::e4m3, Type::f16, Type::f16},
    {Type::bf16, Type::f32, Type::f32},
    {Type::f32, Type::f32, Type::f32, Precision::standard, Type::bf16},
    {Type::f32, Type::f32, Type::f32, Precision::standard, Type::f16},
    {Type::c32, Type::c32, Type::c32},
    {Type::c64, Type::c64, Type::c64},
});
static_assert(ordinary.size() == ordinary_inputs);

Inputs scaled(Type a, BlockScales a_blocks, Type b, BlockScales b_blocks, Type output = Type::bf16) {
    return {a, b, output, Precision::standard, Type::none, a_blocks, b_blocks};
}

void add_block_scaled(std::vector<Inputs>& list) {
    constexpr BlockScales square{Type::f32, 128, 128};
    constexpr BlockScales by_rows{Type::f32, 1, 128, 1};
    constexpr BlockScales by_k{Type::f32, 1, 128};
    constexpr BlockScales mx{Type::ue8m0, 1, 32};
    list.insert(list.end(), {
                                scaled(Type::e4m3, square, Type::e4m3, by_rows),
                                scaled(Type::e4m3, by_rows, Type::e4m3, square, Type::f16),
                                scaled(Type::e4m3, by_k, Type::e5m2, by_k),
                                scaled(Type::e5m2, {Type::f32, 16, 128, 1}, Type::e4m3, {Type::f32, 4, 128}),
                                scaled(Type::e4m3, square, Type::e4m3, {}),
                                scaled(Type::e4m3, mx, Type::e5m2, mx),
                                scaled(Type::e2m1, mx, Type::e2m1, mx),
                                scaled(Type::e2m3, mx, Type::e3m2, mx, Type::f32),
                                scaled(Type::e3m2, {}, Type::e2m1, {}),
                                scaled(Type::f32, {Type::f16, 2, 64}, Type::bf16, {Type::bf16, 1, 256}, Type::f32),
                                scaled(Type::bf16, {}, Type::u4, {.type = Type::f32, .k = 64, .zero_points = true}),
                            });
}

void add_weights(std::vector<Inputs>& list, Type activations) {
    const auto add = [&](Type weights, Type scales = Type::none, std::int64_t k = 0, bool zero_points = false) {
        list.push_back(scaled(weights, {scales, 1, k, 1, packed, packed, zero_points}, activations, {}, activations));
    };
    const bool half = activations == Type::f16;
    add(Type::u4, activations, 128);
    add(Type::u4, activations, half ? 64 : 32, true);
    add(Type::u4, activations, half ? 128 : 1 << 20, true);
    add(Type::u4, half ? Type::none : activations, 256);
    add(Type::e2m1, Type::ue8m0, 32);
    add(Type::e2m1, half ? activations : Type::none, 128);
    add(Type::i8);
    add(Type::i8, activations, half ? 32 : 128);
    add(Type::e4m3, half ? activations : Type::none, 128);
    add(Type::e5m2, half ? Type::none : activations, 64);
}

} // namespace

std::span<const Inputs> all_inputs() {
    static const std::vector<Inputs> all = [] {
        std::vector<Inputs> list(ordinary.begin(), ordinary.end());
        add_block_scaled(list);
        add_weights(list, Type::bf16);
        add_weights(list, Type::f16);
        return list;
    }();
    return all;
}

} // namespace tesselt::tools
