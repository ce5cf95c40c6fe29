// From sums in registers to D, for kernels whose threads hold short runs of a column.
#pragma once

#include "kernels/common/device.hpp"
#include "kernels/common/element_io.hpp"
#include "kernels/passes/arguments.hpp"

namespace tesselt::passes {

template <class T> using VectorIo = ElementIo<T, vector_length>;
template <class T> using Vector = Packed<T, vector_length>;

template <class T> TESSELT_FN void add_to(Vector<T>& total, const Vector<T>& more) {
    for_each_element<vector_length>([&](int v) { total.at[v] = plus(total.at[v], more.at[v]); });
}

/// A sum that underflows to -0 keeps its sign only if no zeros are added after it, which depends on the tile. So that
/// all tiles agree, this adds one.
template <class Sum, class T> TESSELT_FN void take_sums(const Vector<Sum>& sums, T (&t)[vector_length]) {
    for_each_element<vector_length>([&](int v) { t[v] = plus(static_cast<T>(sums.at[v]), T{}); });
}

/// Calls `step(T{})` with the type in which the epilogue finishes these sums.
template <class Sum, class Step> TESSELT_FN void with_epilogue_type(const Gemm& gemm, Step&& step) {
    if constexpr (same_type<Sum, i32>) {
        if (gemm.epilogue_type == Type::f32) {
            step(float{});
            return;
        }
    }
    step(Sum{});
}

/// Calls `loop(finish)` once, where `finish(sums)` turns a vector of sums into the elements of D at which `io` then
/// points. The loop is compiled once for each plain type and once for all other epilogues. Whole waves must call it.
/// If the loop keeps to the rows at which `io` starts, a `plain` epilogue may also add a bias that varies only with
/// them.
template <bool keeps_rows = false, class T, class Loop>
TESSELT_FN void finish_with(const Gemm& gemm, bool plain, VectorIo<T>& io, Loop&& loop) {
    const Factors<T> factors = Factors<T>::read(gemm);
    if constexpr (!complex_type<T>) {
        T bias[vector_length];
        for_each_element<vector_length>([&](int v) { bias[v] = -T{}; }); // It changes no sum, not even a zero's sign.
        if (keeps_rows && plain && gemm.bias_use == Bias::add && io.count > 0) {
            io.template load<Operand::bias>(gemm.bias, bias);
        }
        const auto store_plainly = [&](auto tag) {
            constexpr Type type = decltype(tag)::type;
            loop([&](const auto& sums) {
                T t[vector_length];
                for_each_element<vector_length>(
                    [&](int v) { t[v] = times_plus(static_cast<T>(sums.at[v]), factors.product, bias[v]); });
                const i64 offset = io.batch * gemm.d.stride + io.column * gemm.d.col + io.row;
                io.template store_as<type>(static_cast<char*>(gemm.d.data) + offset * size_of(type), io.step, t);
            });
        };
        if (plain && !(factors.product == T{}) &&
            VectorIo<T>::template visit_common<false>(gemm.d.type, store_plainly)) {
            return;
        }
    }
    T amax{};
    loop([&](const auto& sums) {
        T t[vector_length];
        take_sums(sums, t);
        apply_epilogue(gemm, factors, io, t, amax);
    });
    if constexpr (!complex_type<T>) {
        if (gemm.amax != nullptr) {
            raise_amax(gemm.amax, amax);
        }
    }
}

/// Stores one element of a bias gradient.
template <class T> TESSELT_FN void store_row_sum(const View& sums, i64 batch, i64 row, T sum) {
    using Exact = Stored<same_type<T, float> ? Type::f32 : Type::f64>; // Any real type can be had from either.
    visit_type<Exact>(sums.type, [&](auto tag) {
        constexpr Type type = decltype(tag)::type;
        reinterpret_cast<Stored<type>*>(sums.origin(batch))[row] = encode<type>(static_cast<Exact>(sum));
    });
}

} // namespace tesselt::passes
