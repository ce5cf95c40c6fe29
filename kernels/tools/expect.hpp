// The reference's epilogue, which turns sums into the interval that each output must lie in.
#pragma once

#include "kernels/tools/estimate.hpp"

namespace tesselt::tools {

struct Activator {
    Activation kind;
    double low; ///< Of the clamp.
    double high;

    [[nodiscard]] TESSELT_FN Estimate value(Estimate t, Arithmetic arithmetic) const {
        if (kind == Activation::none) {
            return t;
        }
        if (kind == Activation::relu || kind == Activation::clamp) {
            const double least = kind == Activation::relu ? 0 : low;
            const double most = kind == Activation::relu ? infinity() : high;
            const bool flat = t.re + t.error <= least || t.re - t.error >= most;
            return {greater(lesser(t.re, most), least), 0, flat ? 0 : t.error};
        }
        const double u = argument(t.re);
        const double factor = kind == Activation::sigmoid ? 1 : t.re;
        const double y = factor * logistic(u);
        const double steepest = kind == Activation::sigmoid ? 0.25 : 1.13;
        // In the lower tail, the exponential magnifies the relative error of its argument.
        const double roundings = 6 + 3 * greater(-u, 0.0);
        const double flushed = arithmetic.tiny() * (1 + magnitude(factor));
        return {y, 0, steepest * t.error + arithmetic.unit() * roundings * magnitude(y) + flushed};
    }

    [[nodiscard]] TESSELT_FN Estimate slope(double x, Arithmetic arithmetic) const {
        if (kind == Activation::relu || kind == Activation::clamp) {
            const bool rising = kind == Activation::relu ? x > 0 : x > low && x < high;
            return {rising ? 1.0 : 0.0, 0, 0};
        }
        const double u = argument(x);
        const double gate = logistic(u);
        const double gate_slope = gate * logistic(-u);
        if (kind == Activation::sigmoid) {
            return {gate_slope, 0, 4 * arithmetic.unit()};
        }
        const double du = kind == Activation::gelu ? gelu_factor * (1 + 3 * gelu_cubic * x * x) : 1;
        return {gate + x * du * gate_slope, 0, 4 * arithmetic.unit() * (2 + lesser(magnitude(x * du), 128.0))};
    }

private:
    // (1 + tanh(v)) / 2 is logistic(2 v).
    static constexpr double gelu_factor = 2 * 0.7978845608028654;
    static constexpr double gelu_cubic = 0.044715;

    [[nodiscard]] TESSELT_FN double argument(double x) const {
        return kind == Activation::gelu ? gelu_factor * x * (1 + gelu_cubic * x * x) : x;
    }
    static TESSELT_FN double logistic(double u) {
        const double small = exponential(-magnitude(u));
        return (u < 0 ? small : 1) / (1 + small);
    }
};

/// One index for each element of the sample. Outputs that the problem lacks are null.
struct Expect {
    static constexpr const char* kernel = "tools_expect";

    Sample sample;
    const Sum* sums;         ///< Null if alpha is 0.
    const Sum* rounded_sums; ///< With the scaled weights rounded, if they may be.
    const Estimate* up;      ///< What multiplies the activation of a gate.
    SumBound bound;
    Arithmetic summing;
    Arithmetic arithmetic;
    Estimate alpha;
    Estimate beta;
    Tensor alpha_vector;
    Tensor scale_a;
    Tensor scale_b;
    Tensor scale_c;
    Tensor scale_d;
    Tensor scale_aux;
    Tensor c; ///< Absent if beta is 0.
    Tensor bias;
    Tensor aux_input;
    Activator activator;
    Type d_type;
    Type aux_type;
    Interval* d;
    Interval* aux;
    u64* amax; ///< The bits of an interval, zero at first. Values that are not negative order as their bits do.
    Estimate* unrounded;

    TESSELT_FN void operator()(i64 index) const {
        const Place at = sample.place(index);
        Estimate t{};
        if (sums != nullptr) {
            t = arithmetic.times(arithmetic.converted(product(index)), alpha);
            t = scaled(scaled(scaled(t, alpha_vector, at), scale_a, at), scale_b, at);
        }
        if (c.present()) {
            t = arithmetic.plus(t, scaled(arithmetic.times(load(c, at), beta), scale_c, at));
        }
        if (bias.present()) {
            t = arithmetic.plus(t, load(bias, at));
        }
        if (aux != nullptr) {
            aux[index] = scaled(t, scale_aux, at).stored_as(aux_type);
        }
        t = aux_input.present() ? arithmetic.times(t, activator.slope(aux_input.value(at), arithmetic))
                                : activator.value(t, arithmetic);
        if (up != nullptr) {
            t = arithmetic.times(t, up[index]);
        }
        if (amax != nullptr) {
            raise_to(&amax[0], bits_as<u64>(greater(t.size() - t.error, 0.0)));
            raise_to(&amax[1], bits_as<u64>(t.size() + t.error));
        }
        t = scaled(t, scale_d, at);
        if (unrounded != nullptr) {
            unrounded[index] = t;
        }
        for (int part = 0; d != nullptr && part < parts_of(d_type); ++part) {
            d[index * parts_of(d_type) + part] = t.stored_as(d_type, part);
        }
    }

private:
    [[nodiscard]] TESSELT_FN Estimate product(i64 index) const {
        if (rounded_sums != nullptr) {
            const Sum one = sums[index];
            const Sum other = rounded_sums[index];
            return {(one.value + other.value) / 2, 0,
                    magnitude(one.value - other.value) / 2 + greater(bound.error(one), bound.error(other))};
        }
        if (parts_of(d_type) == 1) {
            const Estimate sum{sums[index].value, 0, bound.error(sums[index])};
            return summing.type == Type::i32 ? summing.converted(sum) : sum;
        }
        const i64 rows = sample.rows.count;
        const Sum* real = sums + index / rows * rows + index;
        return {real[0].value, real[rows].value, bound.error(real[0]) + bound.error(real[rows])};
    }

    [[nodiscard]] TESSELT_FN Estimate load(const Tensor& tensor, Place at) const {
        return arithmetic.converted({tensor.value(at), parts_of(tensor.type) == 2 ? tensor.value(at, 1) : 0, 0});
    }

    [[nodiscard]] TESSELT_FN Estimate scaled(Estimate x, const Tensor& scale, Place at) const {
        return scale.present() ? arithmetic.times(x, load(scale, at)) : x;
    }
};

/// A bias gradient: one index for each sampled line of each batch. It sums `unrounded` if that is set, else `panel`.
struct ExpectLineSums {
    static constexpr const char* kernel = "tools_expect_line_sums";

    Panel panel;
    const Estimate* unrounded;
    i64 lines;
    i64 length;
    bool sums_rows; ///< Whether a line of `unrounded` is a row.
    SumBound bound;
    Arithmetic arithmetic;
    Type type;
    Interval* gradient;

    TESSELT_FN void operator()(i64 index) const {
        Sum sum{};
        double inherited = 0;
        SumBound allowed = bound;
        for (i64 position = 0; position < length; ++position) {
            const Estimate x = term(index % lines, position, index / lines);
            sum = {sum.value + x.re, sum.squares + x.re * x.re};
            inherited += x.error;
            if (x.error > 0 || nearest_integer(x.re) != x.re) {
                allowed.exact_below = 0;
            }
        }
        gradient[index] = arithmetic.converted({sum.value, 0, inherited + allowed.error(sum)}).stored_as(type);
    }

private:
    [[nodiscard]] TESSELT_FN Estimate term(i64 line, i64 position, i64 batch) const {
        if (unrounded == nullptr) {
            return {panel.group(batch, line / 4)[position].at[line % 4], 0, 0};
        }
        return unrounded[batch * lines * length + (sums_rows ? position * lines + line : line * length + position)];
    }
};

} // namespace tesselt::tools
