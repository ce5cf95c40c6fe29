// The kernel for batches of small matrices. A block copies a group of them to shared memory as they lie, in whole
// chunks that ignore the matrices' edges, multiplies them there, and writes the results out in the same way. A unit
// holds several blocks, so some load while others multiply. That is faster than a pipeline within a block.
#pragma once

#include "kernels/portable/arguments.hpp"
#include "kernels/portable/atoms.hpp"
#include "kernels/portable/slab.hpp"
#include "kernels/portable/tiny_readers.hpp"

namespace tesselt::portable {

/// The batches of one block.
struct Group {
    char* shared;
    i64 first;
    u32 count;
    u32 lead; ///< Unused sums before the first, which align the vectors of a flat D.
};

/// The whole of a plain epilogue with a flat D, whose first batch is aligned: a few instructions for each vector.
template <Type type, class Sum>
TESSELT_FN void store_flat(const TinyArguments& arguments, const Group& group, Sum alpha) {
    const u32 end = group.lead + group.count * arguments.columns.value * arguments.rows.value;
    const auto* sums = reinterpret_cast<const Sum*>(group.shared + arguments.sums_offset);
    auto* d = static_cast<Stored<type>*>(arguments.gemm.d.data) + (group.first * arguments.gemm.d.stride - group.lead);
    const u32 begin = group.lead == 0 ? 0 : vector_length;
    const u32 whole_end = end / vector_length * vector_length;
    TESSELT_ROLLED
    for (u32 i = begin + thread_index() * vector_length; i < whole_end; i += arguments.threads * vector_length) {
        const auto vector =
            *reinterpret_cast<const Vector<Sum>*>(sums + i + arguments.rows.divide(i) * arguments.column_pad);
        Vector<Stored<type>> stored;
        for_each_element<vector_length>([&](int v) { stored.at[v] = encode<type>(vector.at[v] * alpha); });
        *reinterpret_cast<decltype(stored)*>(d + i) = stored;
    }
    const u32 thread = thread_index();
    const u32 edge = thread < vector_length ? thread : greater(whole_end, begin) + thread - vector_length;
    if (edge >= group.lead && edge < end && (edge < begin || thread >= vector_length)) {
        d[edge] = encode<type>(sums[edge] * alpha);
    }
}

/// Takes the sums from shared memory through the epilogue.
template <class Sum> TESSELT_PHASE void finish_group(const TinyArguments& arguments, const Group& group) {
    const Gemm& gemm = arguments.gemm;
    if (arguments.flat && arguments.plain) {
        const Sum alpha = Factors<Sum>::read(gemm).product;
        const auto store = [&](auto tag) { store_flat<decltype(tag)::type>(arguments, group, alpha); };
        if (alpha != 0 && shift_of(static_cast<char*>(gemm.d.data)) == 0 &&
            passes::VectorIo<Sum>::template visit_common<false>(gemm.d.type, store)) {
            return;
        }
    }
    const u32 m = arguments.rows.value;
    const u32 columns = group.count * arguments.columns.value;
    const u32 end = group.lead + columns * m;
    const u32 vectors = arguments.flat ? ceil_div(end, vector_length) : columns * arguments.column_vectors.value;
    const i64 flat_first = group.first * gemm.m * gemm.n - group.lead;
    const auto* sums = reinterpret_cast<const Sum*>(group.shared + arguments.sums_offset);

    passes::VectorIo<Sum> io;
    const auto finish_from = [&](auto finish, u32 index) {
        Vector<Sum> vector;
        if (index % vector_length == 0) {
            vector = *reinterpret_cast<const Vector<Sum>*>(sums + index);
        } else {
            for_each_element<vector_length>([&](int v) { vector.at[v] = sums[index + v]; });
        }
        finish(vector);
    };
    passes::finish_with(gemm, arguments.plain, io, [&](auto finish) {
        TESSELT_ROLLED
        for (u32 i = thread_index(); i < vectors; i += arguments.threads) {
            u32 index = 0;
            if (arguments.flat) {
                index = greater(i * vector_length, group.lead);
                io.batch = io.column = 0;
                io.row = flat_first + index;
                io.count = lesser((i + 1) * vector_length, end) - index;
                index += arguments.rows.divide(index) * arguments.column_pad;
            } else {
                u32 column = i;
                const u32 row = arguments.column_vectors.peel(column) * vector_length;
                index = column * (m + arguments.column_pad) + row;
                io.column = arguments.columns.peel(column);
                io.batch = group.first + column;
                io.row = row;
                io.count = m - row;
            }
            finish_from(finish, index);
        }
    });
}

template <TinyConfig config> class TinyKernel {
public:
    static TESSELT_FN void run(const TinyArguments& arguments) {
        Group group = group_at(arguments, i64{block_index()} * arguments.group);
        if (block_index() < arguments.early_blocks) {
            prefetch(arguments, group);
        }
        wait_for_previous_kernel();
        allow_next_kernel();
        // A group's copies may overtake the last one's stores, which read other memory.
        TESSELT_ROLLED
        do {
            load(fresh_arguments(arguments), group);
            sync_block();
            multiply(fresh_arguments(arguments), group);
            sync_block();
            finish_group<Sum>(fresh_arguments(arguments), group);
            group = group_at(arguments, group.first + i64{arguments.blocks} * arguments.group);
        } while (group.count > 0);
    }

private:
    using Atom = AtomOf<config.math>;
    using Element = typename Atom::Element;
    using Sum = typename Atom::Sum;
    static constexpr Type type = config.math.element_type();
    static constexpr bool asynchronous = config.math.nvidia();

    static TESSELT_FN Group group_at(const TinyArguments& arguments, i64 first) {
        const u32 lead = static_cast<u32>(first) * arguments.rows.value * arguments.columns.value % vector_length;
        const i64 count = greater<i64>(lesser<i64>(arguments.gemm.batch - first, arguments.group), 0);
        return {pinned_shared(shared_memory()), first, static_cast<u32>(count), arguments.flat ? lead : 0};
    }

    /// For inputs whose batches are dense.
    static TESSELT_FN void prefetch(const TinyArguments& arguments, const Group& group) {
        if constexpr (config.math.target == Target::sm_90) {
            for_each_element<2>([&](int side) {
                const Input& input = side == 0 ? arguments.gemm.a : arguments.gemm.b;
                const u32 matrix_bytes = input.stride * sizeof(Element);
                const char* first = static_cast<const char*>(input.data) + group.first * matrix_bytes;
                TESSELT_ROLLED
                for (u32 byte = thread_index() * ptx::prefetch_bytes; byte < group.count * matrix_bytes;
                     byte += arguments.threads * ptx::prefetch_bytes) {
                    ptx::prefetch(first + byte);
                }
            });
        }
    }

    static TESSELT_FN const char* origin(const Input& input, i64 batch) {
        return input.indirect ? input.origin(batch)
                              : static_cast<const char*>(input.data) + batch * input.stride * sizeof(Element);
    }

    static TESSELT_FN u32 bank_shift_of(const char* address) { return reinterpret_cast<u64>(address) % flat_alignment; }

    /// Copies the chunk that is `byte` bytes into those around a line of `bytes`.
    static TESSELT_FN void copy_chunk(char* target, const char* line, u32 bytes, u32 byte, LastChunk last) {
        const u32 shift = shift_of(line);
        const u32 valid = valid_bytes(static_cast<int>(shift + bytes - byte));
        const char* source = line - shift + byte;
        if constexpr (asynchronous) {
            last.copy(target + byte, source, valid);
        } else if (valid == chunk_bytes) {
            object_at<Chunk>(target + byte) = object_at<Chunk>(source);
        } else {
            copy_bytes(target + byte, source, valid);
        }
    }

    static TESSELT_FN void copy(const Input& input, const GroupLayout& layout, const Group& group, i64 batches,
                                u32 threads) {
        char* target = group.shared + layout.offset;
        const char* last_matrix = static_cast<const char*>(input.data) + (batches - 1) * input.stride * sizeof(Element);
        if (layout.flat) {
            const char* first = origin(input, group.first);
            target += bank_shift_of(first) - shift_of(first);
            const u32 bytes = (group.count - 1) * layout.matrix_pitch + layout.line_bytes;
            const u32 whole = (shift_of(first) + bytes) / chunk_bytes * chunk_bytes;
            u32 byte = thread_index() * chunk_bytes;
            if constexpr (asynchronous) {
                TESSELT_ROLLED
                for (const char* source = first - shift_of(first); byte < whole; byte += threads * chunk_bytes) {
                    ptx::copy_async<chunk_bytes>(true, target + byte, source + byte, true);
                }
            }
            TESSELT_ROLLED
            for (; byte < shift_of(first) + bytes; byte += threads * chunk_bytes) {
                copy_chunk(target, first, bytes, byte, LastChunk::of(last_matrix + layout.extent));
            }
            return;
        }
        if constexpr (asynchronous) {
            if (layout.aligned && layout.line_bytes % chunk_bytes == 0) {
                const char* first = origin(input, group.first);
                const i64 stride = input.stride * sizeof(Element);
                for_each_chunk(layout, group, threads, [&](char* to, u32 matrix, i64 line, u32 byte) {
                    ptx::copy_async<chunk_bytes>(true, to + byte, first + matrix * stride + line + byte, true);
                });
                return;
            }
        }
        for_each_chunk(layout, group, threads, [&](char* to, u32 matrix, i64 line, u32 byte) {
            const char* source = origin(input, group.first + matrix);
            const char* end = (input.indirect ? source : last_matrix) + layout.extent;
            copy_chunk(to, source + line, layout.line_bytes, byte, LastChunk::of(end));
        });
    }

    /// Calls `visit(the line in shared memory, matrix, the line's offset in global memory, byte of the line)`.
    template <class Visitor>
    static TESSELT_FN void for_each_chunk(const GroupLayout& layout, const Group& group, u32 threads, Visitor&& visit) {
        const u32 matrices = layout.matrix_pitch == 0 ? 1 : group.count;
        TESSELT_ROLLED
        for (u32 i = thread_index(); i < matrices * layout.lines.value * layout.line_chunks.value; i += threads) {
            u32 matrix = i;
            const u32 chunk = layout.line_chunks.peel(matrix);
            const u32 line = layout.lines.peel(matrix);
            visit(group.shared + (layout.offset + matrix * layout.matrix_pitch + line * layout.line_pitch), matrix,
                  line * layout.source_gap, chunk * chunk_bytes);
        }
    }

    static TESSELT_FN void load(const TinyArguments& arguments, const Group& group) {
        if (arguments.gemm.k > 0) {
            copy(arguments.gemm.a, arguments.a, group, arguments.gemm.batch, arguments.threads);
            copy(arguments.gemm.b, arguments.b, group, arguments.gemm.batch, arguments.threads);
        }
        if constexpr (asynchronous) {
            ptx::commit_copies();
            ptx::wait_for_copies<0>();
        }
    }

    static TESSELT_FN void multiply(const TinyArguments& arguments, const Group& group) {
        if constexpr (config.math.loads_matrices()) {
            if (is_wave_square(arguments.side) && arguments.a.aligned && arguments.b.aligned) {
                multiply_by_waves<MatrixReader>(arguments, group);
                return;
            }
        }
        if constexpr (!config.math.fma) {
            if (is_wave_square(arguments.side)) {
                multiply_by_waves<ElementReader>(arguments, group);
                return;
            }
        }
        switch (arguments.side) {
        case 1: return multiply_by_threads<1>(arguments, group);
        case 2: return multiply_by_threads<2>(arguments, group);
        case 3: return multiply_by_threads<3>(arguments, group);
        default: return multiply_by_threads<4>(arguments, group);
        }
    }

    /// One square of one matrix.
    struct Square {
        u32 i;
        u32 j;
        const char* a;
        const char* b;
        char* sums;
    };

    static TESSELT_FN u32 square_count(const TinyArguments& arguments, const Group& group) {
        return group.count * arguments.squares_m.value * arguments.squares_n.value;
    }

    static TESSELT_FN u32 column_bytes(const TinyArguments& arguments) {
        return (arguments.rows.value + arguments.column_pad) * sizeof(Sum);
    }

    static TESSELT_FN Square square_at(const TinyArguments& arguments, const Group& group, u32 matrix) {
        const u32 i = arguments.squares_m.peel(matrix);
        const u32 j = arguments.squares_n.peel(matrix);
        const auto place = [&](const Input& input, const GroupLayout& layout) {
            const u32 shift = layout.flat      ? bank_shift_of(origin(input, group.first))
                              : layout.shifted ? shift_of(origin(input, group.first + matrix))
                                               : 0;
            return group.shared + (layout.offset + matrix * layout.matrix_pitch + shift);
        };
        const u32 sums = arguments.sums_offset + group.lead * sizeof(Sum);
        return {i, j, place(arguments.gemm.a, arguments.a), place(arguments.gemm.b, arguments.b),
                group.shared + (sums + matrix * arguments.columns.value * column_bytes(arguments))};
    }

    /// Where a thread's first sum goes, and how far the matrix reaches from there.
    struct Corner {
        char* address;
        u32 column_bytes;
        int rows;
        int columns;

        TESSELT_FN void put(int row, int column, Sum sum) const {
            store_if(row < rows && column < columns, address + column * column_bytes + row * sizeof(Sum), sum);
        }
    };

    static TESSELT_FN Corner corner_at(const TinyArguments& arguments, const Square& square, u32 row, u32 column) {
        const u32 pitch = column_bytes(arguments);
        return {square.sums + (column * pitch + row * sizeof(Sum)), pitch, static_cast<int>(arguments.rows.value - row),
                static_cast<int>(arguments.columns.value - column)};
    }

    /// Rows past the edge repeat the last one, and their sums are dropped.
    static TESSELT_FN u32 row_offset(const GroupLayout& layout, u32 row, const Divisor& rows) {
        return lesser(row, rows.value - 1) * layout.row_pitch;
    }

    /// A thread's rows are spread over the matrix, so that neighbouring threads use neighbouring ones.
    template <int side> static TESSELT_FN void multiply_by_threads(const TinyArguments& arguments, const Group& group) {
        TESSELT_ROLLED
        for (u32 index = thread_index(); index < square_count(arguments, group); index += arguments.threads) {
            const Square square = square_at(arguments, group, index);
            const auto row = [&](int r) { return square.i + r * arguments.squares_m.value; };
            const auto column = [&](int c) { return square.j + c * arguments.squares_n.value; };
            const char* a[side];
            const char* b[side];
            for_each_element<side>([&](int r) {
                a[r] = square.a + row_offset(arguments.a, row(r), arguments.rows);
                b[r] = square.b + row_offset(arguments.b, column(r), arguments.columns);
            });
            Sum sums[side * side]{};

            const auto add_products = [&](int /*turn*/) {
                Sum x[side];
                Sum y[side];
                for_each_element<side>([&](int r) {
                    x[r] = decode<Sum, type>(object_at<Element>(a[r]));
                    y[r] = decode<Sum, type>(object_at<Element>(b[r]));
                    a[r] += arguments.a.k_pitch;
                    b[r] += arguments.b.k_pitch;
                });
                for_each_element<side * side>(
                    [&](int s) { sums[s] = multiply_add(x[s % side], y[s / side], sums[s]); });
            };
            constexpr int turns = side <= 2 ? 4 : sizeof(Sum) == 4 ? 2 : 1; // Enough reads in flight to hide them.
            int left = static_cast<int>(arguments.gemm.k);
            TESSELT_ROLLED
            for (; left >= turns; left -= turns) {
                for_each_element<turns>(add_products);
            }
            TESSELT_ROLLED
            for (; left > 0; --left) {
                add_products(0);
            }
            const Corner corner = corner_at(arguments, square, square.i, square.j);
            for_each_element<side * side>([&](int s) {
                corner.put(s % side * arguments.squares_m.value, s / side * arguments.squares_n.value, sums[s]);
            });
        }
    }

    template <template <Math, Side, int> class Reader>
    static TESSELT_FN void multiply_by_waves(const TinyArguments& arguments, const Group& group) {
        arguments.side == atom_side ? multiply_by_waves<Reader, 1>(arguments, group)
                                    : multiply_by_waves<Reader, 2>(arguments, group);
    }

    template <template <Math, Side, int> class Reader, int atoms>
    static TESSELT_FN void multiply_by_waves(const TinyArguments& arguments, const Group& group) {
        constexpr u32 lanes = config.math.lanes();
        constexpr int groups = config.math.groups();
        constexpr u32 depth = config.math.depth();
        const u32 lane = thread_index() % lanes;
        const u32 k = arguments.gemm.k;
        TESSELT_ROLLED
        for (u32 index = thread_index() / lanes; index < square_count(arguments, group);
             index += arguments.threads / lanes) {
            const Square square = square_at(arguments, group, index);
            const auto row = [](u32 position, int atom, Slot slot) {
                return (position * atoms + atom) * atom_side + slot.row * groups + slot.group;
            };
            const Reader<config.math, Side::a, atoms> a(
                {square.a, arguments.a, row(square.i, 0, {}), arguments.rows.value, k, arguments.gemm.a.k_major}, lane);
            const Reader<config.math, Side::b, atoms> b(
                {square.b, arguments.b, row(square.j, 0, {}), arguments.columns.value, k, arguments.gemm.b.k_major},
                lane);
            Sum sums[atoms * atoms][Atom::sum_count]{};
            TESSELT_ROLLED
            for (u32 done = 0; done < k; done += depth) {
                decltype(Atom::prepare(a.read(0, 0), false)) left[atoms];
                for_each_element<atoms>([&](int i) { left[i] = Atom::prepare(a.read(i, done), false); });
                for_each_element<atoms>([&](int j) {
                    const auto right = Atom::prepare(b.read(j, done), false);
                    for_each_element<atoms>(
                        [&](int i) { Atom::template multiply<false, false>(left[i], right, sums[j * atoms + i]); });
                });
            }
            const Corner corner = corner_at(arguments, square, row(square.i, 0, Atom::sum_slot(Side::a, lane, 0)),
                                            row(square.j, 0, Atom::sum_slot(Side::b, lane, 0)));
            for_each_element<atoms * atoms * Atom::sum_count>([&](int s) {
                const int atom = s / Atom::sum_count;
                const int i = s % Atom::sum_count;
                corner.put(row(0, atom % atoms, Atom::sum_slot(Side::a, 0, i)),
                           row(0, atom / atoms, Atom::sum_slot(Side::b, 0, i)), sums[atom][i]);
            });
        }
    }
};

} // namespace tesselt::portable
