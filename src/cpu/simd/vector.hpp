// Compiler vector types, and what every instruction set does with them alike.
//
// The headers of this directory are compiled once for each instruction set, and the linker must never mix the
// copies. So each function is either always inlined or a template over a `Simd` traits type, which lives in an unnamed
// namespace, and none calls into the standard library.
#pragma once

// Unrolled, the loops over a run keep it in registers. The other two passes copy the code that follows a clamp, which
// then vectorises into chains of blends. These are not flags because clang-tidy would reject them.
#if !defined(__clang__)
#pragma GCC optimize("peel-loops", "no-thread-jumps", "no-tree-pre")
#endif

#include "cpu/kernels.hpp"

#include <utility>

#define TESSELT_UNROLLED _Pragma("GCC unroll 32")

namespace tesselt::cpu {

template <class T, int bytes> struct VectorOf {
    typedef T Is __attribute__((vector_size(bytes)));
};
template <class T, int bytes> using Vector = typename VectorOf<T, bytes>::Is;

template <class V> inline constexpr int lanes_of = sizeof(V) / sizeof(V{}[0]);

template <class V> TESSELT_FN V load(const void* from) {
    V value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
}

template <class V> TESSELT_FN void store(void* to, V value) { __builtin_memcpy(to, &value, sizeof value); }

/// Calls `step` with each index as a constant.
template <class Step, int... i> TESSELT_FN constexpr void for_each_of(std::integer_sequence<int, i...>, Step step) {
    (step(std::integral_constant<int, i>{}), ...);
}
template <int count, class Step> TESSELT_FN constexpr void for_each_index(Step step) {
    for_each_of(std::make_integer_sequence<int, count>{}, step);
}

/// Subtracting 0 keeps every value, -0 included, so this compiles to a bare broadcast.
template <class V, class T> TESSELT_FN V splat(T value) { return value - V{}; }

/// Fills a vector with copies of the `bytes` bytes at `from`.
template <class Simd, class V, int bytes> TESSELT_FN V repeat(const void* from) {
    if constexpr (bytes == Simd::bytes) {
        return load<V>(from);
    } else if constexpr (bytes == 4) {
        return bits_as<V>(splat<Vector<u32, Simd::bytes>>(load<u32>(from)));
    } else if constexpr (bytes == 8) {
        return bits_as<V>(splat<Vector<u64, Simd::bytes>>(load<u64>(from)));
    } else {
        return bits_as<V>(Simd::repeat(load<Vector<long long, bytes>>(from)));
    }
}

/// Loads `bytes` bytes, or a whole vector if that is less, and fills up with zeros.
template <class Simd, class V> TESSELT_FN V load_first(const void* from, i64 bytes) {
    if constexpr (Simd::has_masks) {
        if (__builtin_constant_p(bytes) && bytes >= Simd::bytes) {
            return load<V>(from);
        }
        return bits_as<V>(Simd::load_masked(from, bytes));
    } else {
        if (bytes >= Simd::bytes) {
            return load<V>(from);
        }
        char padded[Simd::bytes] = {};
        __builtin_memcpy(padded, from, bytes);
        return load<V>(padded);
    }
}

template <class Simd, class V> TESSELT_FN void store_first(void* to, V value, i64 bytes) {
    if constexpr (Simd::has_masks) {
        Simd::store_masked(to, value, bytes);
    } else if (bytes >= Simd::bytes) {
        store(to, value);
    } else {
        __builtin_memcpy(to, &value, bytes);
    }
}

template <class Pattern, class V, int... lane> TESSELT_FN V shuffle(V a, V b, std::integer_sequence<int, lane...>) {
    return __builtin_shufflevector(a, b, Pattern::source(lane, sizeof...(lane))...);
}

/// Treats a and b as one row of elements of type T, from which `Pattern::source` picks one for each lane.
template <class T, class Pattern, class V> TESSELT_FN V shuffle(V a, V b) {
    using Typed = Vector<T, sizeof(V)>;
    return bits_as<V>(
        shuffle<Pattern>(bits_as<Typed>(a), bits_as<Typed>(b), std::make_integer_sequence<int, lanes_of<Typed>>{}));
}

/// Alternates a and b, from the lower or upper `half` of each `span` of lanes.
template <int half, int span> struct Zip {
    static consteval int source(int lane, int lanes) {
        return lane / span * span + half * span / 2 + lane % span / 2 + lane % 2 * lanes;
    }
};

/// The even or the odd lanes.
template <int parity> struct Unzip {
    static consteval int source(int lane, int /*lanes*/) { return 2 * lane + parity; }
};

/// Of each two neighbouring blocks of `size` lanes, the first or the second: a's, then b's.
template <int which, int size> struct Blocks {
    static consteval int source(int lane, int lanes) {
        return lane / (2 * size) * 2 * size + which * size + lane % size + lane / size % 2 * lanes;
    }
};

/// Moves lane `first` to the front.
template <int first> struct Slide {
    static consteval int source(int lane, int lanes) { return (lane + first) % lanes; }
};

/// Transposes a square whose elements are `width` words each, by swapping ever smaller blocks across its diagonal. If
/// the vectors are longer than that, they hold several squares side by side.
template <class Word, int width = 1, class V, int lanes, int size = lanes / 2>
TESSELT_FN void transpose(V (&square)[lanes]) {
    if constexpr (size > 0) {
        constexpr int words = size * width;
        TESSELT_UNROLLED
        for (int i = 0; i < lanes; ++i) {
            if ((i & size) == 0) {
                const V upper = square[i];
                square[i] = shuffle<Word, Blocks<0, words>>(upper, square[i + size]);
                square[i + size] = shuffle<Word, Blocks<1, words>>(upper, square[i + size]);
            }
        }
        transpose<Word, width, V, lanes, size / 2>(square);
    }
}

/// Takes `values` as one long vector, and leaves in its lane i the sum of the i-th run of `width` lanes. Every sum is
/// added up in the same order.
template <class Lane, int width, class V, int size, int count = size> TESSELT_FN void sum_lanes(V (&values)[size]) {
    if constexpr (width > 1) {
        TESSELT_UNROLLED
        for (int i = 0; i < count; i += 2) {
            const V a = values[i];
            const V b = values[lesser(i + 1, count - 1)];
            values[i / 2] = shuffle<Lane, Unzip<0>>(a, b) + shuffle<Lane, Unzip<1>>(a, b);
        }
        sum_lanes<Lane, width / 2, V, size, (count + 1) / 2>(values);
    }
}

/// The even or the odd lanes of each `span`: a's, then b's.
template <int parity, int span> struct UnzipWithin {
    static consteval int source(int lane, int lanes) {
        return lane / span * span + lane % (span / 2) * 2 + parity + lane % span / (span / 2) * lanes;
    }
};

/// The even or the odd spans.
template <int parity, int span> struct UnzipSpans {
    static consteval int source(int lane, int /*lanes*/) { return (lane / span * 2 + parity) * span + lane % span; }
};

/// `sum_lanes` of whole vectors, with cheaper shuffles: first those within 16 bytes, and then those that move 16 bytes.
template <class Lane, int added = 1, class V, int size, int count = size>
TESSELT_FN void sum_vectors(V (&values)[size]) {
    if constexpr (added < lanes_of<V>) {
        constexpr int span = 16 / sizeof(Lane);
        TESSELT_UNROLLED
        for (int i = 0; i < count; i += 2) {
            const V a = values[i];
            const V b = values[lesser(i + 1, count - 1)];
            values[i / 2] = added < span
                                ? shuffle<Lane, UnzipWithin<0, span>>(a, b) + shuffle<Lane, UnzipWithin<1, span>>(a, b)
                                : shuffle<Lane, UnzipSpans<0, span>>(a, b) + shuffle<Lane, UnzipSpans<1, span>>(a, b);
        }
        sum_vectors<Lane, 2 * added, V, size, (count + 1) / 2>(values);
    }
}

} // namespace tesselt::cpu
