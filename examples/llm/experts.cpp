// A mixture of experts in one launch. Tokens are sorted by expert, and offsets on the device say where each one's end.
#include <tesselt/tesselt.hpp>

#include <cstdint>
#include <iostream>
#include <vector>

int main() try {
    using namespace tesselt;
    const Device cpu("cpu");
    const Matrix f32{Type::f32};
    const std::vector<float> x{1, 2, 3, 4, 5, 6};        // Three tokens of two inputs.
    const std::vector<float> weights{1, 1, 9, 9, 10, 0}; // Three experts with one output each.
    const std::vector<std::int32_t> ends{2, 2, 3};       // The second gets no token.
    std::vector<float> y(3);
    matmul({.m = 1,
            .n = 3,
            .k = 2,
            .batch = 3,
            .op_a = Op::transpose,
            .a = f32,
            .b = f32,
            .d = f32,
            .batching = Batching::groups_of_n},
           {.a = weights.data(), .b = x.data(), .d = y.data(), .group_ends = ends.data()}, nullptr, cpu);
    std::cout << y[0] << ' ' << y[1] << ' ' << y[2] << '\n';

    // The gradient of the weights sums over each expert's tokens, so the same offsets cut k.
    const std::vector<float> y_gradient{1, 1, 1};
    std::vector<float> gradient(6);
    matmul({.m = 2,
            .n = 1,
            .k = 3,
            .batch = 3,
            .op_b = Op::transpose,
            .a = f32,
            .b = f32,
            .d = f32,
            .batching = Batching::groups_of_k},
           {.a = x.data(), .b = y_gradient.data(), .d = gradient.data(), .group_ends = ends.data()}, nullptr, cpu);
    for (std::size_t at = 0; at < gradient.size(); at += 2) {
        std::cout << gradient[at] << ' ' << gradient[at + 1] << '\n';
    }
} catch (const tesselt::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
