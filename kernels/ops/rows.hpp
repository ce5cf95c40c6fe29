// Softmax and layer normalisation. Both pass over a row three times. A row that fits the registers of its lanes is
// read from memory once; a longer one is read again in each pass, chunk by chunk.
#pragma once

#include "kernels/common/element_io.hpp"
#include "kernels/ops/reduce.hpp"
#include "kernels/portable/bytes.hpp"

namespace tesselt::ops {

/// A thread's share of one row, which it moves in vectors of V values.
template <int V> struct RowShare {
    static constexpr int values = RowsArguments::values<V>;
    using Vector = Packed<float, V>;

    const RowsArguments& arguments;
    i64 row;
    i64 begin = 0; ///< Where in the row the thread's first value of this chunk is.
    int left = 0;  ///< How far the chunk reaches from there. Never positive past the last row.
    float x[values]{};

    [[nodiscard]] TESSELT_FN int lane() const { return static_cast<int>(thread_index() & (arguments.lanes - 1)); }
    [[nodiscard]] TESSELT_FN int chunk() const { return static_cast<int>(arguments.lanes) * values; }
    [[nodiscard]] TESSELT_FN bool resident() const { return arguments.length <= chunk(); }

    /// Calls `step` for each chunk. Values outside the row are `padding`, as of the first pass.
    template <class Step> TESSELT_FN void pass(bool first, float padding, const Step& step) {
        TESSELT_ROLLED
        for (i64 start = 0; start < arguments.length; start += chunk()) {
            begin = start + lane() * V;
            left = row < arguments.count ? static_cast<int>(lesser<i64>(arguments.length - begin, chunk())) : 0;
            if (first || !resident()) {
                for_each_element<values>([&](int v) { x[v] = padding; });
                read(arguments.input + row * arguments.length, [&](int v, float value) { x[v] = value; });
            }
            step();
        }
    }

    /// Calls `visit(v, address)` for each vector of `line` that lies under the thread's values, from value v on.
    template <class Float, class Visit> TESSELT_FN void walk(Float* line, const Visit& visit) const {
        const int gap = V * static_cast<int>(arguments.lanes);
        Float* next = line + begin;
        int rest = left;
        for_each_element<values / V>([&](int i) {
            next = portable::pinned(next);
            rest = portable::pinned(rest);
            if (rest > 0) {
                visit(i * V, next);
            }
            next += gap;
            rest -= gap;
        });
    }

    /// Calls `take(v, value)` with those elements.
    template <class Take> TESSELT_FN void read(const float* line, const Take& take) const {
        walk(line, [&](int first, const float* address) {
            const Vector vector = *reinterpret_cast<const Vector*>(address);
            for_each_element<V>([&](int v) { take(first + v, vector.at[v]); });
        });
    }

    TESSELT_FN void store() const {
        walk(arguments.output + row * arguments.length, [&](int first, float* address) {
            Vector vector;
            for_each_element<V>([&](int v) { vector.at[v] = x[first + v]; });
            *reinterpret_cast<Vector*>(address) = vector;
        });
    }

    template <class Term> [[nodiscard]] TESSELT_FN float sum(const Term& term) const {
        float total = 0;
        for_each_element<values>([&](int v) { total += term(v); });
        return total;
    }
};

template <int V> TESSELT_FN void softmax_row(RowShare<V>& share) {
    constexpr int values = RowShare<V>::values;
    const float lowest = bits_as<float>(0xff800000U);
    auto& x = share.x;
    float most = lowest;
    share.pass(true, lowest, [&] { for_each_element<values>([&](int v) { most = greater(most, x[v]); }); });
    most = largest_of_lanes(most, share.arguments.lanes);

    const auto exponentiate = [&] {
        for_each_element<values>([&](int v) {
            const float power = (x[v] - most) * Smooth<float>::log2_e;
            x[v] = power < -126 ? 0 : power_of_two(power);
        });
    };
    float total = 0;
    share.pass(false, lowest, [&] {
        exponentiate();
        total += share.sum([&](int v) { return x[v]; });
    });
    const float scale = 1 / sum_of_lanes(total, share.arguments.lanes);

    share.pass(false, lowest, [&] {
        if (!share.resident()) {
            exponentiate();
        }
        for_each_element<values>([&](int v) { x[v] *= scale; });
        share.store();
    });
}

TESSELT_FN float square_root(float value) {
#if defined(__CUDA_ARCH__)
    return sqrtf(value);
#else
    return __builtin_sqrtf(value);
#endif
}

template <int V> TESSELT_FN void layer_norm_row(RowShare<V>& share) {
    const RowsArguments& arguments = share.arguments;
    const auto length = static_cast<float>(arguments.length);
    auto& x = share.x;
    float total = 0;
    share.pass(true, 0, [&] { total += share.sum([&](int v) { return x[v]; }); });
    const float mean = sum_of_lanes(total, arguments.lanes) / length;

    total = 0;
    share.pass(false, 0, [&] {
        float squares = 0;
        share.walk(arguments.input, [&](int first, const float* /*address*/) {
            for_each_element<V>([&](int v) { squares += (x[first + v] - mean) * (x[first + v] - mean); });
        });
        total += squares;
    });
    const float scale = 1 / square_root(sum_of_lanes(total, arguments.lanes) / length + arguments.epsilon);

    share.pass(false, 0, [&] {
        for_each_element<RowShare<V>::values>([&](int v) { x[v] = (x[v] - mean) * scale; });
        if (arguments.gamma != nullptr) {
            share.read(arguments.gamma, [&](int v, float gamma) { x[v] *= gamma; });
        }
        if (arguments.beta != nullptr) {
            share.read(arguments.beta, [&](int v, float beta) { x[v] += beta; });
        }
        share.store();
    });
    const bool reports = share.lane() == 0 && share.row < arguments.count;
    if (reports && arguments.mean != nullptr) {
        arguments.mean[share.row] = mean;
    }
    if (reports && arguments.inverse_deviation != nullptr) {
        arguments.inverse_deviation[share.row] = scale;
    }
}

template <bool layer_norm, int V> TESSELT_FN void normalise_rows(const RowsArguments& arguments) {
    allow_next_kernel();
    wait_for_previous_kernel();
    const i64 per_block = threads / arguments.lanes;
    TESSELT_ROLLED
    for (i64 first = block_index() * per_block; first < arguments.count; first += arguments.blocks * per_block) {
        RowShare<V> share{arguments, first + thread_index() / arguments.lanes};
        if constexpr (layer_norm) {
            layer_norm_row(share);
        } else {
            softmax_row(share);
        }
    }
}

} // namespace tesselt::ops
