// Inputs whose type, and whose `Input::rounded`, are known only at run time.
#pragma once

#include "kernels/common/epilogue.hpp"
#include "kernels/common/quantised.hpp"

namespace tesselt::passes {

/// Visits the type if it is a floating-point one of 8 or 16 bits.
template <class Visitor> TESSELT_FN void visit_narrow(Type narrow, Visitor&& visit) {
    visit_type<float>(narrow, [&](auto tag) {
        if constexpr (size_of(decltype(tag)::type) < 4 && decltype(tag)::type != Type::i8) {
            visit(tag);
        }
    });
}

/// The values that enter the product, from the bits of elements whose sums are f32. They have yet to lose
/// their zero points and gain their block scales.
template <int V> TESSELT_FN void decode_and_round(const Input& input, const u32 (&bits)[V], float (&values)[V]) {
    if (input.type == Type::u4 || input.type == Type::i8) {
        for_each_element<V>([&](int v) { values[v] = static_cast<i8>(bits[v]); });
        return;
    }
    if (is_sub_byte(input.type)) {
        for_each_element<V>([&](int v) { values[v] = packed_value(input.type, bits[v]); });
        return;
    }
    for_each_element<V>([&](int v) { values[v] = bits_as<float>(bits[v]); });
    visit_narrow(input.type, [&](auto tag) {
        for_each_element<V>([&](int v) { values[v] = decode<float, decltype(tag)::type>(bits[v]); });
    });
    if (input.rounded != input.type) {
        visit_narrow(input.rounded, [&](auto tag) {
            constexpr Type rounded = decltype(tag)::type;
            for_each_element<V>([&](int v) { values[v] = decode<float, rounded>(encode<rounded>(values[v])); });
        });
    }
}

} // namespace tesselt::passes
