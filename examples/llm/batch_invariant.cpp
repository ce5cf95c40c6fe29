// A token gets the same bits alone as it does among others.
#include <tesselt/tesselt.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

int main() try {
    using namespace tesselt;
    constexpr std::int64_t size = 512;
    std::vector<float> values(size * size); // They serve as the weights and as the tokens.
    std::ranges::generate(values, [next = 0.0F]() mutable { return std::sin(++next); });
    const auto first_token = [&](std::int64_t tokens) {
        const Matrix f32{Type::f32};
        std::vector<float> y(size * tokens);
        matmul({.m = size,
                .n = tokens,
                .k = size,
                .op_a = Op::transpose,
                .a = f32,
                .b = f32,
                .d = f32,
                .batch_invariant = true},
               {.a = values.data(), .b = values.data(), .d = y.data()}, nullptr, Device("cpu"));
        y.resize(size);
        return y;
    };
    std::cout << (first_token(1) == first_token(300) ? "equal" : "different") << '\n';
} catch (const tesselt::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
