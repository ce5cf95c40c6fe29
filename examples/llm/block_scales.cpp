// FP8 as DeepSeek-V3 has it: a scale for each 128 x 128 weights, and one for each 128 inputs of a token.
#include <tesselt/tesselt.hpp>

#include <cstdint>
#include <iostream>
#include <vector>

int main() try {
    using namespace tesselt;
    constexpr std::int64_t outputs = 256;
    constexpr std::int64_t inputs = 256;
    constexpr std::uint8_t one = 0x38; // In E4M3.
    const std::vector<std::uint8_t> weights(outputs * inputs, one);
    const std::vector<std::uint8_t> x(inputs, one);
    const std::vector<float> weight_scales{1, 2, 3, 4}; // Along k first, unless strides say otherwise.
    const std::vector<float> x_scales{1, 0.5};
    std::vector<float> y(outputs);
    const Problem problem{.m = outputs,
                          .n = 1,
                          .k = inputs,
                          .op_a = Op::transpose,
                          .a = {Type::e4m3},
                          .b = {Type::e4m3},
                          .d = {Type::f32},
                          .a_blocks = {.type = Type::f32, .rows = 128, .k = 128},
                          .b_blocks = {.type = Type::f32, .rows = 1, .k = 128}};
    matmul(problem,
           {.a = weights.data(),
            .b = x.data(),
            .d = y.data(),
            .a_block_scales = weight_scales.data(),
            .b_block_scales = x_scales.data()},
           nullptr, Device("cpu"));
    std::cout << y.front() << ' ' << y.back() << '\n';
} catch (const tesselt::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
