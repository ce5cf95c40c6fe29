// The order of operations after the sum, written once for every back end.
//
// It works on a batch of V elements with every switch outside the loops over them. A kernel calls it from a rolled
// loop and supplies an `Io` that knows where those elements lie:
//
//     template <Operand> void load(const View&, T (&)[V]);
//     template <Operand> void store(const View&, const T (&)[V]);
//     bool inside(int v);              // Whether element v is part of D.
//     void sum_rows(const T (&)[V]);   // Called for `Bias::gradient_d`, with the unrounded D.
#pragma once

#include "kernels/common/activation.hpp"
#include "kernels/common/gemm.hpp"

namespace tesselt {

enum class Operand : u8 { alpha_vector, scale_a, scale_b, bias, c, aux, d };

/// Integer arithmetic wraps, as it does on the GPU.
template <class T> TESSELT_FN T times(T a, T b) {
    if constexpr (same_type<T, i32>) {
        return static_cast<i32>(static_cast<u32>(a) * static_cast<u32>(b));
#if defined(__CUDA_ARCH__)
    } else if constexpr (same_type<T, float>) {
        return __fmul_rn(a,
                         b); // Never fused with an addition, or bits would depend on which steps a kernel leaves out.
#endif
    } else {
        return a * b;
    }
}

template <class T> TESSELT_FN T plus(T a, T b) {
    if constexpr (same_type<T, i32>) {
        return static_cast<i32>(static_cast<u32>(a) + static_cast<u32>(b));
    } else {
        return a + b;
    }
}

/// For short paths, which a GPU's compiler may turn into one fused instruction.
template <class T> TESSELT_FN T times_plus(T a, T b, T c) {
    if constexpr (same_type<T, i32>) {
        return plus(times(a, b), c);
    } else {
        return a * b + c;
    }
}

/// The scalars of a call, multiplied together. Read them after any wait for the previous kernel.
template <class T> struct Factors {
    T product; ///< alpha and the scalar scales of A and B.
    T addend;  ///< beta and the scale of C.
    T output;
    T aux;

    static TESSELT_FN Factors read(const Gemm& gemm) {
        Factors factors{host_value(gemm.alpha), host_value(gemm.beta), one(), one()};
        if (!gemm.device_scalars) {
            return factors;
        }
        visit_type<T>(gemm.scale_type, [&](auto tag) {
            constexpr Type type = decltype(tag)::type;
            if constexpr (size_of(type) >= 4 && size_of(type) <= static_cast<int>(sizeof(T))) {
                const auto value = [&](Scalar which, T otherwise) {
                    const auto* stored = static_cast<const Stored<type>*>(gemm.scalars[which]);
                    return stored == nullptr ? otherwise : decode<T, type>(*stored);
                };
                const T alpha = value(alpha_scalar, factors.product);
                const T beta = value(beta_scalar, factors.addend);
                const T scales = times(value(a_scalar, one()), value(b_scalar, one()));
                factors = {alpha == T{} ? alpha : times(alpha, scales),
                           beta == T{} ? beta : times(beta, value(c_scalar, one())), value(d_scalar, one()),
                           value(aux_scalar, one())};
            }
        });
        return factors;
    }

    static TESSELT_FN T one() {
        if constexpr (complex_type<T>) {
            return {1, 0};
        } else {
            return 1;
        }
    }

private:
    static TESSELT_FN T host_value(const HostScalar& scalar) {
        struct Padded {
            T values[sizeof(HostScalar) / sizeof(T)];
        };
        return bits_as<Padded>(scalar).values[0];
    }
};

template <int V, class Step> TESSELT_FN void for_each_element(Step&& step) {
    TESSELT_UNROLL
    for (int v = 0; v < V; ++v) {
        step(v);
    }
}

/// NaN passes through ReLU and clamp.
template <class T, int V> TESSELT_FN void activate(const Gemm& gemm, T (&t)[V]) {
    if (gemm.activation == Activation::relu) {
        for_each_element<V>([&](int v) { t[v] = greater(t[v], T{}); });
    } else if (gemm.activation == Activation::clamp) {
        constexpr Type type = same_type<T, i32> ? Type::i32 : Type::f32;
        const auto low = static_cast<T>(encode<type>(gemm.clamp_low));
        const auto high = static_cast<T>(encode<type>(gemm.clamp_high));
        for_each_element<V>([&](int v) { t[v] = greater(lesser(t[v], high), low); });
    } else if constexpr (!same_type<T, i32>) {
        if (gemm.activation == Activation::gelu) {
            for_each_element<V>([&](int v) { t[v] = Smooth<T>::gelu(t[v]); });
        } else if (gemm.activation == Activation::silu) {
            for_each_element<V>([&](int v) { t[v] = Smooth<T>::silu(t[v]); });
        } else {
            for_each_element<V>([&](int v) { t[v] = Smooth<T>::sigmoid(t[v]); });
        }
    }
}

template <class T, int V> TESSELT_FN void multiply_by_slope(const Gemm& gemm, T (&t)[V], const T (&x)[V]) {
    if (gemm.activation == Activation::relu) {
        for_each_element<V>([&](int v) { t[v] = x[v] > 0 ? t[v] : T{}; });
    } else if constexpr (!same_type<T, i32>) {
        if (gemm.activation == Activation::gelu) {
            for_each_element<V>([&](int v) { t[v] *= Smooth<T>::gelu_slope(x[v]); });
        } else if (gemm.activation == Activation::silu) {
            for_each_element<V>([&](int v) { t[v] *= Smooth<T>::silu_slope(x[v]); });
        } else if (gemm.activation == Activation::sigmoid) {
            for_each_element<V>([&](int v) { t[v] *= Smooth<T>::sigmoid_slope(x[v]); });
        } else {
            const T low = gemm.clamp_low;
            const T high = gemm.clamp_high;
            for_each_element<V>([&](int v) { t[v] = x[v] > low && x[v] < high ? t[v] : T{}; });
        }
    }
}

template <class T> TESSELT_FN auto bits_like(T value) {
    if constexpr (sizeof(T) == 8) {
        return bits_as<i64>(value);
    } else {
        return bits_as<i32>(value);
    }
}

/// The steps from the sums to what enters the activation.
template <class T, int V, class Io>
TESSELT_FN void apply_linear(const Gemm& gemm, const Factors<T>& factors, Io& io, T (&t)[V]) {
    T x[V];
    const auto scale_by_x = [&](int v) { t[v] = times(t[v], x[v]); };
    if (factors.product == T{}) { // A and B may then be full of NaN.
        for_each_element<V>([&](int v) { t[v] = T{}; });
    } else {
        for_each_element<V>([&](int v) { t[v] = times(t[v], factors.product); });
        if (gemm.alpha_vector.present()) {
            io.template load<Operand::alpha_vector>(gemm.alpha_vector, x);
            for_each_element<V>(scale_by_x);
        }
        if (gemm.scale_a.present()) {
            io.template load<Operand::scale_a>(gemm.scale_a, x);
            for_each_element<V>(scale_by_x);
        }
        if (gemm.scale_b.present()) {
            io.template load<Operand::scale_b>(gemm.scale_b, x);
            for_each_element<V>(scale_by_x);
        }
    }
    if (!(factors.addend == T{})) {
        io.template load<Operand::c>(gemm.c, x);
        for_each_element<V>([&](int v) { t[v] = plus(t[v], times(x[v], factors.addend)); });
    }
    if (gemm.bias_use == Bias::add) {
        io.template load<Operand::bias>(gemm.bias, x);
        for_each_element<V>([&](int v) { t[v] = plus(t[v], x[v]); });
    }
}

/// The auxiliary matrix and the activation, which exist for real types alone.
template <class T, int V, class Io>
TESSELT_FN void apply_nonlinear(const Gemm& gemm, const Factors<T>& factors, Io& io, T (&t)[V]) {
    T x[V];
    if (gemm.aux_use == Aux::gradient) {
        io.template load<Operand::aux>(gemm.aux, x);
        multiply_by_slope(gemm, t, x);
    } else {
        if (gemm.aux_use == Aux::output) {
            for_each_element<V>([&](int v) { x[v] = times(t[v], factors.aux); });
            io.template store<Operand::aux>(gemm.aux, x);
        }
        if (gemm.activation != Activation::none) {
            activate(gemm, t);
        }
    }
}

template <class T, int V> TESSELT_FN void apply_gate(const Gemm& gemm, T (&gate)[V], const T (&up)[V]) {
    if (gemm.activation != Activation::none) {
        activate(gemm, gate);
    }
    for_each_element<V>([&](int v) { gate[v] = times(gate[v], up[v]); });
}

/// The steps from amax to the store. `amax` is the caller's running maximum, 0 at first.
template <class T, int V, class Io>
TESSELT_FN void apply_output(const Gemm& gemm, const Factors<T>& factors, Io& io, T (&t)[V], T& amax) {
    if constexpr (!complex_type<T>) {
        if (gemm.amax != nullptr) {
            // Magnitudes are ordered as their bits are, and a maximum of integers vectorises.
            auto most = bits_like(amax);
            for_each_element<V>([&](int v) {
                const T magnitude = greater(T{}, t[v] < 0 ? times(t[v], T{-1}) : t[v]); // 0 for NaN.
                most = greater(most, bits_like(io.inside(v) ? magnitude : T{}));
            });
            amax = bits_as<T>(most);
        }
    }
    if (gemm.scalars[d_scalar] != nullptr) {
        for_each_element<V>([&](int v) { t[v] = times(t[v], factors.output); });
    }
    if (gemm.bias_use == Bias::gradient_d) {
        io.sum_rows(t);
    }
    io.template store<Operand::d>(gemm.d, t);
}

/// Turns the sums `t` into D and stores them.
template <class T, int V, class Io>
TESSELT_FN void apply_epilogue(const Gemm& gemm, const Factors<T>& factors, Io& io, T (&t)[V], T& amax) {
    apply_linear(gemm, factors, io, t);
    if constexpr (!complex_type<T>) {
        apply_nonlinear(gemm, factors, io, t);
    }
    apply_output(gemm, factors, io, t, amax);
}

/// The same for a gated problem, whose epilogue computes in f32. `up` has the sums that lie m rows below the gate's,
/// and `up_io` loads the vectors there.
template <int V, class Io>
TESSELT_FN void apply_gated(const Gemm& gemm, const Factors<float>& factors, Io& io, Io& up_io, float (&gate)[V],
                            float (&up)[V], float& amax) {
    apply_linear(gemm, factors, io, gate);
    apply_linear(gemm, factors, up_io, up);
    apply_gate(gemm, gate, up);
    apply_output(gemm, factors, io, gate, amax);
}

} // namespace tesselt
