// One call of `matmul` or `linear`: checking its arrays against each other, and describing it to the engine.
#pragma once

#include "array.hpp"
#include "batches.hpp"
#include "quantisation.hpp"
#include "tesselt/problem.hpp"

#include <complex>
#include <optional>
#include <utility>

namespace tesselt::python {

/// The arguments, named as in Python.
struct Product {
    Array a, b, bias, c, scale_a, scale_b, scale_out, gradient_at, offsets; // Read.
    Array out, preactivation, bias_gradient, amax;                          // Written.
    std::complex<double> alpha;
    std::optional<std::complex<double>> beta;
    Activation activation;
    std::optional<std::pair<float, float>> clamp;
    Precision precision;
    bool gated;
    bool zero_rest;
    bool batch_invariant;
    std::optional<Quantisation> of_a{}, of_b{};
};

/// By the rules of `numpy.matmul`, or with offsets those of `torch._grouped_mm`.
Axes result_shape(const Product& product);
Type default_result_type(const Product& product);

/// Gives quantised operands the shapes and strides of their elements. `check_overlaps` must come before it.
void count_elements(Product& product);

/// Throws if an array that is written shares memory with another, except that `out` may be `c`.
void check_overlaps(const Product& product);

/// Fills in the problem and the operands. It reshapes the product's arrays, to which the result refers.
Batches describe(Product& product, Problem& problem, Operands& operands);

} // namespace tesselt::python
