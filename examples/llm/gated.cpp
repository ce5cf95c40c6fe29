// SwiGLU, silu(gate * x) * (up * x), from weights that hold the gate's rows and then the up projection's.
#include <tesselt/tesselt.hpp>

#include <iostream>
#include <vector>

int main() try {
    using namespace tesselt;
    const Matrix f32{Type::f32};
    const std::vector<float> weights{0, 0, 10, 10, 1, 1, 0, 1}; // Two rows of the gate, and two of the other.
    const std::vector<float> x{1, 2};
    std::vector<float> y(2);
    matmul({.m = 2,
            .n = 1,
            .k = 2,
            .op_a = Op::transpose,
            .a = f32,
            .b = f32,
            .d = f32,
            .epilogue = {.activation = Activation::silu, .gated = true}},
           {.a = weights.data(), .b = x.data(), .d = y.data()}, nullptr, Device("cpu"));
    std::cout << y[0] << ' ' << y[1] << '\n';
} catch (const tesselt::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
