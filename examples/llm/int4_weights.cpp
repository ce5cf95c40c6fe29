// A layer of a 4-bit GPTQ checkpoint: packed once, and then multiplied by f16 activations.
#include <tesselt/tesselt.hpp>

#include <cstdint>
#include <iostream>
#include <vector>

int main() try {
    using namespace tesselt;
    constexpr std::int64_t inputs = 64;
    constexpr std::int64_t outputs = 8;
    constexpr std::uint16_t one = 0x3c00;                                      // In f16.
    const std::vector<std::int32_t> qweight(inputs / 8 * outputs, 0x55555555); // Every weight is 5.
    const std::vector<std::int32_t> qzeros{0x76543210, 0x76543210};            // Output i has the zero point i + 1.
    const std::vector<std::uint16_t> scales(2 * outputs, one);
    const PackedWeights layer = pack_weights({WeightFormat::gptq, inputs, outputs, 32, qweight, qzeros});

    // For a GPU, copy the codes, the zero points and the scales to it.
    const std::vector<std::uint16_t> x(inputs, one);
    std::vector<float> y(outputs);
    matmul({.m = outputs,
            .n = 1,
            .k = inputs,
            .op_a = Op::transpose,
            .a = {Type::u4},
            .b = {Type::f16},
            .d = {Type::f32},
            .a_blocks = layer.blocks},
           {.a = layer.codes.data(),
            .b = x.data(),
            .d = y.data(),
            .a_block_scales = scales.data(),
            .a_zero_points = layer.zero_points.data()},
           nullptr, Device("cpu"));
    std::cout << y.front() << ' ' << y.back() << '\n';
} catch (const tesselt::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
