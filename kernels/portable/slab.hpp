// The end of a tile: its sums lie in shared memory, and one rolled loop takes them through the epilogue.
#pragma once

#include "kernels/passes/finish.hpp"
#include "kernels/portable/panel.hpp"

namespace tesselt::portable {

using passes::Vector;
using passes::vector_length;

/// Some columns of a tile.
struct Slab {
    Lines lines;
    u32 rows;
    u32 columns;
    u32 threads;
    i64 batch; ///< Where its corner lies in D.
    i64 row;
    i64 column;
};

/// The elements at `first` and every `step` after it. Without a step, `first` is aligned to a vector.
template <class Sum> TESSELT_FN Vector<Sum> read_vector(const char* first, int step) {
    if (step == 1) {
        return object_at<Vector<Sum>>(first);
    }
    Vector<Sum> sums;
    for_each_element<vector_length>([&](int v) { sums.at[v] = object_at<Sum>(first + v * step * sizeof(Sum)); });
    return sums;
}

/// Waves that split k leave `parts` slabs, one after the other. This adds the others to the first.
template <class Sum, int parts> TESSELT_FN void fold_parts(const Slab& slab) {
    const u32 across = slab.rows / vector_length;
    TESSELT_ROLLED
    for (u32 column = thread_index() / across; column < slab.columns; column += slab.threads / across) {
        char* first = shared_memory() + slab.lines.offset(column) + thread_index() % across * sizeof(Vector<Sum>);
        auto sums = object_at<Vector<Sum>>(first);
        for_each_element<parts - 1>([&](int i) {
            passes::add_to(sums,
                           Vector<Sum>(object_at<Vector<Sum>>(first + (i + 1) * slab.lines.offset(slab.columns))));
        });
        object_at<Vector<Sum>>(first) = sums;
    }
}

/// Adds what all threads have summed of row `thread_index()` of the slab to `total`.
template <class T> TESSELT_FN void gather_row_sums(const Slab& slab, const passes::VectorIo<T>& io, T& total) {
    const u32 across = slab.rows / vector_length;
    auto* shared = reinterpret_cast<T*>(shared_memory());
    T* mine = shared + thread_index() / across * slab.rows + (io.row - slab.row);
    sync_block();
    for_each_element<vector_length>([&](int v) { mine[v * io.step] = io.row_sums[v]; });
    sync_block();
    TESSELT_ROLLED
    for (u32 i = 0; i < slab.threads / across && thread_index() < slab.rows; ++i) {
        total = plus(total, shared[i * slab.rows + thread_index()]);
    }
}

/// A thread's share of a slab: the same few rows, of every so many columns.
struct SlabShare {
    const Slab& slab;
    u32 across = slab.rows / vector_length;
    u32 thread = fresh_thread_index();
    int rows;
    u32 columns;
    int step;
    int row;
    int count;

    /// Where D has no aligned vectors, neighbouring threads take neighbouring rows, so that stores still coalesce.
    TESSELT_FN SlabShare(const Gemm& gemm, const Slab& whole)
        : slab(whole), rows(lesser<i64>(gemm.m - slab.row, slab.rows)),
          columns(lesser<i64>(gemm.n - slab.column, slab.columns)) {
        const bool vectors = (gemm.d.col | gemm.d.stride) % vector_length == 0;
        step = vectors ? 1 : across;
        row = thread % across * (vectors ? vector_length : 1);
        count = vectors ? rows - row : ceil_div(rows - row, static_cast<int>(across));
    }

    template <class T> [[nodiscard]] TESSELT_FN passes::VectorIo<T> io() const {
        return {slab.batch, slab.row + row, 0, count, step};
    }

    /// Calls `visit(column of D, byte in the slab)` for each of its vectors.
    template <class Sum, class Visitor> TESSELT_FN void for_each_vector(Visitor&& visit) const {
        TESSELT_ROLLED
        for (u32 column = thread / across; column < columns && row < rows; column += slab.threads / across) {
            visit(slab.column + column, slab.lines.offset(column) + row * static_cast<u32>(sizeof(Sum)));
        }
    }
};

/// For `Bias::gradient_d`, `row_total` runs over the slabs of a row of tiles. It holds the bits of the epilogue's type.
template <class Sum> TESSELT_PHASE void finish_slab(const Gemm& gemm, bool plain, const Slab& slab, Sum& row_total) {
    const SlabShare share(gemm, slab);
    passes::with_epilogue_type<Sum>(gemm, [&]<class T>(T) {
        auto io = share.template io<T>();
        passes::finish_with<true>(gemm, plain, io, [&](auto finish) {
            share.template for_each_vector<Sum>([&](i64 column, u32 byte) {
                io.column = column;
                finish(read_vector<Sum>(shared_memory() + byte, share.step));
            });
        });
        if constexpr (!complex_type<T>) {
            if (gemm.bias_use == Bias::gradient_d) {
                auto total = bits_as<T>(row_total);
                gather_row_sums(slab, io, total);
                row_total = bits_as<Sum>(total);
                if (slab.column + slab.columns >= gemm.n && static_cast<int>(thread_index()) < share.rows) {
                    passes::store_row_sum(gemm.bias, slab.batch, slab.row + thread_index(), total);
                }
            }
        }
    });
}

/// `gate_sums` are laid out like the slab, which has the sums of the rows m below them.
template <class Sum> TESSELT_PHASE void finish_gated_slab(const Gemm& gemm, const Slab& slab, const char* gate_sums) {
    const SlabShare share(gemm, slab);
    const auto factors = Factors<float>::read(gemm);
    auto io = share.io<float>();
    auto up_io = io;
    up_io.row += gemm.m;
    float amax = 0;
    share.for_each_vector<Sum>([&](i64 column, u32 byte) {
        float gate[vector_length];
        float up[vector_length];
        passes::take_sums(read_vector<Sum>(gate_sums + byte, share.step), gate);
        passes::take_sums(read_vector<Sum>(shared_memory() + byte, share.step), up);
        io.column = up_io.column = column;
        apply_gated(gemm, factors, io, up_io, gate, up, amax);
    });
    if (gemm.amax != nullptr) {
        raise_amax(gemm.amax, amax);
    }
}

/// Stores the sums of a tile, a slab at a time, at `target(its first column in the tile)`, and calls `finish(slab)`.
template <TileConfig config, class Wave, class Target, class Finish>
TESSELT_FN void for_each_slab(const Wave& wave, const Tile& tile, i64 d_batch, i64 n, Target&& target,
                              Finish&& finish) {
    using Sum = typename Wave::Sum;
    constexpr Lines lines = config.sum_lines();
    constexpr u32 columns = config.slab_columns();
    constexpr u32 rows = config.m;
    constexpr u32 threads = config.threads();
    static_assert(rows <= threads && threads * sizeof(Vector<Sum>) <= config.slab_bytes(), "for the row sums");
    u32 column = 0;
    TESSELT_ROLLED
    do {
        const Slab slab{lines, rows, columns, threads, d_batch, tile.row, tile.column + column};
        sync_block();
        wave.store(target(column), column);
        sync_block();
        if constexpr (config.waves_k > 1) {
            fold_parts<Sum, config.waves_k>(slab);
            sync_block();
        }
        finish(slab);
        column += columns;
    } while (column < config.n && tile.column + column < n);
}

} // namespace tesselt::portable
