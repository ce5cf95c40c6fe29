// The epilogue's loads and stores for one chunk.
#pragma once

#include "kernels/common/epilogue.hpp"
#include "kernels/hopper/chunk.hpp"
#include "kernels/hopper/outbox.hpp"

namespace tesselt::hopper {

template <Type type, Type... others, class Visitor> TESSELT_FN void visit_among(Type actual, Visitor&& visit) {
    if constexpr (sizeof...(others) > 0) {
        if (actual != type) {
            return visit_among<others...>(actual, visit);
        }
    }
    visit(TypeTag<type>{});
}

/// Like `visit_type`, among the types of a `Recipe::width`. No path skips the visitor, or whatever it sets would occupy
/// registers from the kernel's start.
template <class T, int width = 0, class Visitor> TESSELT_FN void visit_word_type(Type type, Visitor&& visit) {
    if constexpr (width == 2) {
        visit_among<Type::f16, Type::bf16>(type, visit);
    } else if constexpr (width == 4) {
        visit(TypeTag<same_type<T, i32> ? Type::i32 : Type::f32>{});
    } else if constexpr (same_type<T, i32>) {
        visit_among<Type::i32, Type::i8>(type, visit);
    } else {
        visit_among<Type::f32, Type::bf16, Type::f16, Type::e4m3, Type::e5m2, Type::i8, Type::i32>(type, visit);
    }
}

template <class T, Type type> TESSELT_FN T from_word(u32 word) {
    if constexpr (size_of(type) == 4) {
        return decode<T, type>(bits_as<Stored<type>>(word));
    } else {
        return decode<T, type>(static_cast<Stored<type>>(word));
    }
}

template <Type type, class T> TESSELT_FN u32 to_word(T value) {
    if constexpr (size_of(type) == 4) {
        return bits_as<u32>(encode<type>(value));
    } else {
        return static_cast<u32>(encode<type>(value));
    }
}

/// Calls `visit` with a zero of the unsigned type as wide as `type`. Accesses depend on nothing else, so they are
/// compiled three times and not once a type.
template <int width, class Visitor> TESSELT_FN void visit_width(Type type, Visitor&& visit) {
    if (width == 2 || (width == 0 && (type == Type::f16 || type == Type::bf16))) {
        visit(u16{});
    } else if (width == 4 || type == Type::f32 || type == Type::i32) {
        visit(u32{});
    } else {
        visit(u8{});
    }
}

/// Calls `visit(v, address, valid)` for each element of a chunk. The matrix is column-major unless `turned`.
template <int width, class Visitor>
TESSELT_FN void for_each_address(const View& view, const ChunkPlace& place, Visitor&& visit) {
    visit_width<width>(view.type, [&]<class Word>(Word) {
        const i64 row_step = turned ? view.row : 1;
        Word* first = matrix_origin<Word>(view, place.batch) + (place.row + i64{fragment_row(0)}) * row_step +
                      (place.column + fragment_column(0)) * view.col;
        const i64 column_bytes = ptx::opaque(view.col * static_cast<i64>(sizeof(Word)));
        auto* column = reinterpret_cast<char*>(first);
        for_each_element<chunk_values / 2>([&](int i) {
            const int v = i / 2 * 4 + i % 2;
            visit(v, reinterpret_cast<Word*>(column), place.contains(v));
            visit(v + 2, reinterpret_cast<Word*>(column) + row_offset(2) * row_step, place.contains(v + 2));
            column += (i % 2 == 0 ? 1 : 7) * column_bytes;
        });
    });
}

/// A warpgroup's copy, in shared memory and in the type T, of the parts of the epilogue's vectors that its tile needs.
class Vectors {
public:
    TESSELT_FN Vectors(const Block& block, u32 warpgroup)
        : args_(block.args), table_(block.shared + args_.vectors_offset + warpgroup * args_.vectors_bytes),
          barrier_(first_group_barrier + warpgroup) {}

    template <class T> TESSELT_FN void fetch(i32 row, i32 column, u32 batch) const {
        ptx::sync_threads(barrier_, group_threads);
        TESSELT_ROLLED
        for (int which = 0; which < vector_count; ++which) {
            const View& view = epilogue_vector(args_.gemm, which);
            if (!reads_vector(args_.gemm, which)) {
                continue;
            }
            const i64 first = view.row != 0 ? row : column;
            const i64 length = view.row != 0 ? args_.gemm.m : args_.gemm.n;
            TESSELT_ROLLED
            for (u32 i = thread_in_group(); i < (view.row != 0 ? a_rows / groups : chunks_across * chunk_columns);
                 i += group_threads) {
                const bool up = gated && view.row != 0 && i >= wgmma_rows;
                const i64 index = lesser(first + i - (up ? wgmma_rows : 0), length - 1) + (up ? length : 0);
                T value{};
                visit_word_type<T>(view.type, [&](auto tag) {
                    constexpr Type type = decltype(tag)::type;
                    value = decode<T, type>(static_cast<const Stored<type>*>(view.data)[batch * view.stride + index]);
                });
                ptx::store_word(table_ + args_.vector_offsets[which] + 4 * i, bits_as<u32>(value));
            }
        }
        ptx::sync_threads(barrier_, group_threads);
    }

    template <class T> [[nodiscard]] TESSELT_FN T of_row(int which, u32 row) const {
        u32 word;
        ptx::load_words<1>(table_ + args_.vector_offsets[which] + 4 * row, &word);
        return bits_as<T>(word);
    }

    /// The values for the elements of the chunk at this offset within the warpgroup's part of the tile.
    template <class T>
    TESSELT_FN void load(int which, bool by_row, u32 row, u32 column, T (&values)[chunk_values]) const {
        if (by_row) {
            const T halves[] = {of_row<T>(which, row + fragment_row(0)), of_row<T>(which, row + fragment_row(2))};
            for_each_element<chunk_values>([&](int v) { values[v] = halves[v / 2 % 2]; });
        } else {
            const u32 vector = table_ + args_.vector_offsets[which];
            u32 words[chunk_values];
            for_each_element<chunk_values / 4>(
                [&](int i) { ptx::load_words<2>(vector + 4 * (column + fragment_column(4 * i)), words + 4 * i); });
            for_each_element<chunk_values>([&](int v) { values[v] = bits_as<T>(words[v & ~2]); });
        }
    }

private:
    const Arguments& args_;
    u32 table_;
    u32 barrier_;
};

/// The `Io` of `apply_epilogue`.
template <class T, int width> struct ChunkIo {
    using Values = T[chunk_values];

    const Arguments& args;
    const Vectors& vectors;
    Outbox& outbox;
    const ChunkPlace& place;
    u32 first_row; ///< Within the warpgroup's part of the tile.
    u32 first_column;
    float (&row_sums)[2];

    [[nodiscard]] TESSELT_FN bool inside(int v) const { return place.contains(v); }

    template <Operand operand> TESSELT_FN void load(const View& view, Values& values) const {
        if constexpr (static_cast<int>(operand) < vector_count) {
            vectors.load(static_cast<int>(operand), view.row != 0, first_row, first_column, values);
        } else {
            u32 words[chunk_values];
            for_each_address<width>(view, place,
                                    [&](int v, auto* address, bool valid) { words[v] = ptx::load_if(valid, address); });
            visit_word_type<T, width>(view.type, [&](auto tag) {
                for_each_element<chunk_values>([&](int v) { values[v] = from_word<T, decltype(tag)::type>(words[v]); });
            });
        }
    }

    template <Operand operand> TESSELT_FN void store(const View& view, const Values& values) const {
        if constexpr (config_stages_results && same_type<T, float> && width != 4) {
            const Exit exit = operand == Operand::d ? args.d_exit : args.aux_exit;
            if (width == 2 || (exit != Exit::direct && exit != Exit::bytes)) {
                PackedChunk chunk;
                chunk.pack(view.type, values);
                return !turned && exit == Exit::staged
                           ? outbox.store_unaligned(view, place, chunk)
                           : outbox.store_mapped(operand == Operand::d ? args.d_map : args.aux_map, view, place, chunk);
            }
        }
        u32 words[chunk_values];
        visit_word_type<T, width>(view.type, [&](auto tag) {
            for_each_element<chunk_values>([&](int v) { words[v] = to_word<decltype(tag)::type>(values[v]); });
        });
        if constexpr (config_stages_results && !turned && width == 0 && operand == Operand::d) {
            if (args.d_exit == Exit::bytes) {
                ByteChunk chunk;
                chunk.gather(words);
                return outbox.store_bytes(view, place, chunk);
            }
        }
        for_each_address<width>(view, place,
                                [&](int v, auto* address, bool valid) { ptx::store_if(valid, address, words[v]); });
    }

    TESSELT_FN void sum_rows(const Values& values) const {
        for_each_element<chunk_values>(
            [&](int v) { row_sums[v / 2 % 2] += inside(v) ? static_cast<float>(values[v]) : 0; });
    }

private:
    static constexpr bool config_stages_results = config.stages_results();
};

} // namespace tesselt::hopper
