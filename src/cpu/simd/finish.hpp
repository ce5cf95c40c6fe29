// Feeds the shared epilogue with runs down the columns of D.
#pragma once

#include "cpu/simd/convert.hpp"
#include "kernels/common/epilogue.hpp"

namespace tesselt::cpu {

/// The epilogue's `Io` for `count` consecutive rows of one column.
template <class Simd, class T> struct ColumnIo {
    using Converter = Runs<Simd, T>;
    using Run = T[Converter::length];

    i64 batch;
    i64 row;
    i64 col;
    i64 count;
    T* row_sums;

    template <Operand> TESSELT_FN void load(const View& view, Run& values) const {
        Converter::read(view.type, address(view), view.row, count, values);
    }
    template <Operand> TESSELT_FN void store(const View& view, const Run& values) const {
        Converter::write(view.type, address(view), view.row, count, values);
    }
    [[nodiscard]] TESSELT_FN bool inside(int v) const { return v < static_cast<int>(count); }
    TESSELT_FN void sum_rows(const Run& values) const {
        Run sums;
        __builtin_memcpy(sums, row_sums, sizeof sums);
        for_each_element<Converter::length>([&](int v) { sums[v] = inside(v) ? plus(sums[v], values[v]) : sums[v]; });
        __builtin_memcpy(row_sums, sums, sizeof sums);
    }

private:
    [[nodiscard]] TESSELT_FN char* address(const View& view) const {
        return view.origin(batch) + (row * view.row + col * view.col) * size_of(view.type);
    }
};

template <class Sum, class T, int length>
TESSELT_FN void read_sums(const FinishCall& call, i64 row, i64 col, T (&values)[length]) {
    if constexpr (complex_type<T>) {
        // Even lines of each operand hold real parts, and odd lines imaginary ones.
        const auto* by_re = reinterpret_cast<const Sum*>(call.sums.data + 2 * col * call.sums.ld) + 2 * row;
        const auto* by_im = reinterpret_cast<const Sum*>(call.sums.data + (2 * col + 1) * call.sums.ld) + 2 * row;
        const Sum a_sign = call.gemm->a.conjugate ? -1 : 1;
        const Sum b_sign = call.gemm->b.conjugate ? -1 : 1;
        for (int v = 0; v < length; ++v) {
            values[v] = {by_re[2 * v] - a_sign * b_sign * by_im[2 * v + 1],
                         a_sign * by_re[2 * v + 1] + b_sign * by_im[2 * v]};
        }
    } else {
        const auto* sums = reinterpret_cast<const Sum*>(call.sums.data + col * call.sums.ld) + row;
        for (int v = 0; v < length; ++v) {
            values[v] = static_cast<T>(sums[v]);
        }
    }
}

template <class Simd, class Sum, class T> __attribute__((flatten)) void finish(const FinishCall& call) {
    using Io = ColumnIo<Simd, T>;
    constexpr int length = Io::Converter::length;
    const Gemm& gemm = *call.gemm;
    const auto factors = load<Factors<T>>(call.factors);
    auto amax = load<T>(call.amax);
    for (i64 col = 0; col < call.cols; ++col) {
        for (i64 row = 0; row < call.rows; row += length) {
            Io io{call.batch, call.row + row, call.col + col, lesser<i64>(length, call.rows - row),
                  reinterpret_cast<T*>(call.row_sums) + row};
            alignas(cache_line) T values[length];
            read_sums<Sum>(call, row, col, values);
            apply_epilogue(gemm, factors, io, values, amax);
            if (gemm.bias_use == Bias::gradient_d && io.col + 1 == gemm.n) {
                __builtin_memcpy(values, io.row_sums, sizeof values);
                io.template store<Operand::bias>(gemm.bias, values);
            }
        }
    }
    store(call.amax, amax);
}

template <class Simd, class Sum> __attribute__((flatten)) void finish_gated(const FinishCall& call) {
    using Io = ColumnIo<Simd, float>;
    constexpr int length = Io::Converter::length;
    const auto factors = load<Factors<float>>(call.factors);
    auto amax = load<float>(call.amax);
    FinishCall other_half = call;
    other_half.sums.data = call.up;
    for (i64 col = 0; col < call.cols; ++col) {
        for (i64 row = 0; row < call.rows; row += length) {
            Io io{call.batch, call.row + row, call.col + col, lesser<i64>(length, call.rows - row), nullptr};
            Io up_io = io;
            up_io.row += call.gemm->m;
            alignas(cache_line) float gate[length];
            alignas(cache_line) float up[length];
            read_sums<Sum>(call, row, col, gate);
            read_sums<Sum>(other_half, row, col, up);
            apply_gated(*call.gemm, factors, io, up_io, gate, up, amax);
        }
    }
    store(call.amax, amax);
}

/// The epilogue of most layers: alpha, beta, a bias for each row and an activation, into a D of one known type. With
/// no other steps to allow for, a run stays in registers.
template <class Simd, class Sum, Type type> __attribute__((flatten)) void finish_layer(const FinishCall& given) {
    using Converter = Runs<Simd, float>;
    constexpr int length = Converter::length;
    const FinishCall call = given;
    const Gemm& gemm = *call.gemm;
    const auto factors = load<Factors<float>>(call.factors);
    using Floats = Vector<float, Simd::bytes>;
    const auto alpha = splat<Floats>(factors.product);
    const auto beta = splat<Floats>(factors.addend);
    const auto corner = [&](const View& view) {
        const i64 size = size_of(view.type);
        return Target{view.origin(call.batch) + (call.row + call.col * view.col) * size, view.col * size};
    };
    const Target d = corner(gemm.d);
    const Target c = factors.addend != 0 ? corner(gemm.c) : Target{};
    const bool activated = gemm.activation != Activation::none;

    for (i64 row = 0; row < call.rows; row += length) {
        const i64 rows = call.rows - row;
        alignas(cache_line) float bias[length];
        if (gemm.bias_use == Bias::add) {
            Converter::read(gemm.bias.type, corner(gemm.bias).data + row * size_of(gemm.bias.type), 1, rows, bias);
        } else {
            for_each_element<length>([&](int v) { bias[v] = -0.0F; }); // Adding it changes nothing, not even -0.
        }
        for (i64 col = 0; col < call.cols; ++col) {
            const auto* sums = reinterpret_cast<const Sum*>(call.sums.data + col * call.sums.ld) + row;
            char* to = d.data + col * d.ld + row * size_of(type);
            alignas(cache_line) float addend[length];
            if (c.data != nullptr) {
                Converter::read(gemm.c.type, c.data + col * c.ld + row * size_of(gemm.c.type), 1, rows, addend);
            }
            alignas(cache_line) float t[length];
            TESSELT_UNROLLED
            for (int v = 0; v < length; v += lanes_of<Floats>) {
                auto value = Simd::in_register(
                    alpha * __builtin_convertvector(load<Vector<Sum, Simd::bytes>>(sums + v), Floats));
                value = c.data != nullptr ? Simd::fused(load<Floats>(addend + v), beta, value) : value;
                store(t + v, value + load<Floats>(bias + v));
            }
            if (activated) {
                activate(gemm, t);
            }
            if (rows >= length) {
                Converter::template encode_all<type>(t, to);
            } else {
                Converter::write(type, to, 1, rows, t);
            }
        }
    }
}

} // namespace tesselt::cpu
