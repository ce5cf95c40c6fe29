// D = a + b, a square tile at a time. Every matrix is read along its dense axis; one that is dense the other way than
// D is turned in shared memory.
#pragma once

#include "kernels/common/device.hpp"
#include "kernels/common/element_io.hpp"
#include "kernels/ops/arguments.hpp"
#include "kernels/portable/bytes.hpp"

namespace tesselt::ops {

/// A tile of some matrix, as `lines` runs of `length` consecutive elements, which threads move in vectors of V.
template <int V> struct Tile {
    static constexpr int size = TransformArguments::tile;
    static constexpr int values = size * size / threads;
    static constexpr int across = size / V;            ///< Threads on one line.
    static constexpr int line_step = threads / across; ///< From one of a thread's vectors to the next.

    char* origin;
    i64 ld;
    int length;
    int lines;

    [[nodiscard]] static TESSELT_FN int line(int v) {
        return static_cast<int>(thread_index() / across) + v / V * line_step;
    }
    [[nodiscard]] static TESSELT_FN int along(int v) { return static_cast<int>(thread_index() % across) * V + v % V; }
    [[nodiscard]] TESSELT_FN bool whole() const { return V > 1 && length == size && lines == size; }

    /// Calls `visit(v, address, count)` for each of the thread's vectors, of which `count` elements are in the tile.
    template <Type type, class Visitor> TESSELT_FN void walk(const Visitor& visit) const {
        auto* next = reinterpret_cast<Stored<type>*>(origin) + line(0) * ld + along(0);
        const int count = length - along(0);
        const int below = lines - line(0);
        for_each_element<values / V>([&](int i) {
            next = portable::pinned(next);
            visit(i * V, next, i * line_step < below ? count : 0);
            next += line_step * ld;
        });
    }

    template <Type type, class T> TESSELT_FN void load(T (&x)[values]) const {
        using Vector = Packed<Stored<type>, V>;
        if (whole()) {
            Vector stored[values / V];
            walk<type>([&](int v, const auto* at, int) { stored[v / V] = *reinterpret_cast<const Vector*>(at); });
            for_each_element<values>([&](int v) { x[v] = decode<T, type>(stored[v / V].at[v % V]); });
        } else {
            Stored<type> stored[values];
            walk<type>([&](int first, const auto* at, int count) {
                for_each_element<V>([&](int v) { stored[first + v] = v < count ? at[v] : Stored<type>{}; });
            });
            for_each_element<values>([&](int v) { x[v] = decode<T, type>(stored[v]); });
        }
    }

    template <Type type, class T> TESSELT_FN void store(const T (&x)[values]) const {
        using Vector = Packed<Stored<type>, V>;
        walk<type>([&](int first, auto* at, int count) {
            Vector stored;
            for_each_element<V>([&](int v) { stored.at[v] = encode<type>(x[first + v]); });
            if (whole()) {
                *reinterpret_cast<Vector*>(at) = stored;
                return;
            }
            for_each_element<V>([&](int v) {
                if (v < count) {
                    at[v] = stored.at[v];
                }
            });
        });
    }

    template <class T> TESSELT_FN void turn(T (&x)[values]) const {
        constexpr int pitch = TransformArguments::pitch;
        T* shared = reinterpret_cast<T*>(shared_memory());
        sync_block(); // An earlier call may still be reading.
        for_each_element<values>([&](int v) { shared[line(v) * pitch + along(v)] = x[v]; });
        sync_block();
        for_each_element<values>([&](int v) { x[v] = shared[along(v) * pitch + line(v)]; });
    }
};

/// `visit_type` without the types that f32 arithmetic never meets here, which would cost it registers.
template <class T, class Visitor> TESSELT_FN void visit_element(Type type, const Visitor& visit) {
    visit_type<T>(type, [&](auto tag) {
        if constexpr (same_type<T, double> || !needs_f64(decltype(tag)::type)) {
            visit(tag);
        }
    });
}

template <class T, int V> TESSELT_FN void transform_tile(const TransformArguments& arguments, i64 batch, i64 i, i64 j) {
    using Tile = ops::Tile<V>;
    const auto rows = static_cast<int>(lesser<i64>(arguments.m - i, Tile::size));
    const auto cols = static_cast<int>(lesser<i64>(arguments.n - j, Tile::size));
    const auto tile_of = [&](const View& view) {
        char* origin = view.origin(batch) + (i * view.row + j * view.col) * size_of(view.type);
        return view.row == 1 ? Tile{origin, view.col, rows, cols} : Tile{origin, view.row, cols, rows};
    };
    T sum[Tile::values]{};
    bool first = true; // The first term replaces the zeros, so that a copy keeps the sign of -0.
    TESSELT_ROLLED
    for (const TermArguments& term : arguments.terms) {
        const T factor = arguments.factor<T>(term);
        if (factor == 0) {
            continue;
        }
        const Tile tile = tile_of(term.view);
        T x[Tile::values];
        visit_element<T>(term.view.type, [&](auto tag) { tile.template load<decltype(tag)::type>(x); });
        if (term.view.row != 1) {
            tile.turn(x);
        }
        for_each_element<Tile::values>([&](int v) { sum[v] = factor * x[v] + (first ? -T{} : sum[v]); });
        first = false;
    }
    const Tile tile = tile_of(arguments.d);
    visit_element<T>(arguments.d.type, [&](auto tag) { tile.template store<decltype(tag)::type>(sum); });
}

template <class T, int V> TESSELT_FN void transform(const TransformArguments& arguments) {
    constexpr int size = TransformArguments::tile;
    allow_next_kernel();
    wait_for_previous_kernel();
    const i64 down = ceil_div(arguments.m, size);
    const i64 tiles = down * ceil_div(arguments.n, size);
    TESSELT_ROLLED
    for (i64 work = block_index(); work < tiles * arguments.batch; work += arguments.blocks) {
        const i64 tile = work % tiles;
        transform_tile<T, V>(arguments, work / tiles, tile % down * size, tile / down * size);
    }
}

} // namespace tesselt::ops
