// Rearranges operands whose elements already have the kernel's type.
#pragma once

#include "cpu/simd/math.hpp"

namespace tesselt::cpu {

/// Deals pieces of four elements to the 16-byte parts of a vector so that zips within those parts, which are the
/// cheap ones, leave the elements in order.
template <int group> struct Deal {
    static consteval int source(int lane, int lanes) {
        const int piece_words = 4 / group;
        const int piece = lane / piece_words;
        return (piece % group * (lanes / 4) + piece / group) * piece_words + lane % piece_words;
    }
};

/// Turns `group` vectors of elements, from successive k, into as many vectors of words.
template <class V, int group> TESSELT_FN void interleave(V (&rows)[group]) {
    if constexpr (group > 1) {
        TESSELT_UNROLLED
        for (V& row : rows) {
            row = shuffle<u32, Deal<group>>(row, row);
        }
    }
    if constexpr (group == 2) {
        const V first = rows[0];
        rows[0] = shuffle<u16, Zip<0, 8>>(first, rows[1]);
        rows[1] = shuffle<u16, Zip<1, 8>>(first, rows[1]);
    } else if constexpr (group == 4) {
        const V low[2] = {shuffle<u8, Zip<0, 16>>(rows[0], rows[1]), shuffle<u8, Zip<0, 16>>(rows[2], rows[3])};
        const V high[2] = {shuffle<u8, Zip<1, 16>>(rows[0], rows[1]), shuffle<u8, Zip<1, 16>>(rows[2], rows[3])};
        rows[0] = shuffle<u16, Zip<0, 8>>(low[0], low[1]);
        rows[1] = shuffle<u16, Zip<1, 8>>(low[0], low[1]);
        rows[2] = shuffle<u16, Zip<0, 8>>(high[0], high[1]);
        rows[3] = shuffle<u16, Zip<1, 8>>(high[0], high[1]);
    }
}

/// Makes words from the first `bytes` of the first `columns` columns, or from as much as fills the vectors.
template <class Simd, class V, int group>
TESSELT_FN void read_words(Source from, i64 columns, i64 bytes, V (&words)[group]) {
    TESSELT_UNROLLED
    for (int i = 0; i < group; ++i) {
        words[i] = i < columns ? load_first<Simd, V>(from.data + i * from.ld, bytes) : V{};
    }
    interleave(words);
}

template <class Math> class Packer {
public:
    static void panels_from_columns(const PackCall& given) {
        const PackCall call = given; // A copy, which the stores cannot alias.
        TinyWatch<Simd> watch;
        const i64 whole_steps = call.depth / group;
        const i64 whole_lines = call.lines / panel_lines * panel_lines;
        for (i64 step = 0; step < whole_steps; ++step) {
            const char* from = call.from.data + step * group * call.from.ld;
            char* to = call.to.data + step * panel_bytes;
            for (i64 line = 0; line < whole_lines; line += panel_lines, to += call.to.ld) {
                TESSELT_UNROLLED
                for (int vector = 0; vector < Simd::tile_vectors; vector += group, from += Simd::bytes) {
                    copy_words(watch, {from, call.from.ld}, group, Simd::bytes, to + vector * Simd::bytes);
                    prefetch_columns({from + columns_ahead * call.from.ld, call.from.ld});
                }
            }
        }
        for (i64 line = whole_lines; line < call.lines; line += lanes * group) {
            const char* from = call.from.data + line * element_bytes;
            char* to = in_panel(call, line, 0);
            for (i64 step = 0; step < whole_steps; ++step, from += group * call.from.ld, to += panel_bytes) {
                copy_words(watch, {from, call.from.ld}, group, (call.lines - line) * element_bytes, to);
            }
        }
        for (i64 line = 0; call.depth % group != 0 && line < call.lines; line += lanes * group) {
            const char* from = call.from.data + whole_steps * group * call.from.ld + line * element_bytes;
            copy_words(watch, {from, call.from.ld}, call.depth % group, (call.lines - line) * element_bytes,
                       in_panel(call, line, whole_steps));
        }
        report(watch, call);
    }

    static void panels_from_lines(const PackCall& given) {
        const PackCall call = given;
        const i64 bytes = call.depth * element_bytes;
        TinyWatch<Simd> watch;
        for (i64 line = 0; line < call.lines; line += lanes) {
            const i64 last = call.lines - line - 1;
            for (i64 at = 0; at < bytes; at += Simd::bytes) {
                Words square[lanes];
                const char* from = call.from.data + line * call.from.ld + at;
                TESSELT_UNROLLED
                for (int i = 0; i < lanes; ++i) {
                    square[i] = load_first<Simd, Words>(from, bytes - at);
                    see(watch, square[i]);
                    __builtin_prefetch(from + lanes * call.from.ld, 0, 2);
                    from += i < last ? call.from.ld : 0;
                }
                write_transposed(square, {in_panel(call, line, at / word_bytes), panel_bytes});
            }
        }
        report(watch, call);
    }

    static void lines_from_columns(const PackCall& given) {
        const PackCall call = given;
        for (i64 k = 0; k < call.depth; k += lanes * group) {
            for (i64 line = 0; line < call.lines; line += lanes * group) {
                Words squares[group][lanes];
                for (int step = 0; step < lanes; ++step) {
                    Words words[group] = {};
                    const i64 first = k + step * group;
                    const char* from = call.from.data + first * call.from.ld + line * element_bytes;
                    read_words<Simd>({from, call.from.ld}, call.depth - first, (call.lines - line) * element_bytes,
                                     words);
                    prefetch_columns({from + 4 * Simd::bytes, call.from.ld});
                    TESSELT_UNROLLED
                    for (int i = 0; i < group; ++i) {
                        squares[i][step] = words[i];
                    }
                }
                for (int i = 0; i < group && line + i * lanes < call.lines; ++i) {
                    char* to = call.to.data + (line + i * lanes) * call.to.ld + k * element_bytes;
                    write_transposed(squares[i], {to, call.to.ld});
                    for (int j = 0; j < lanes; ++j) {
                        __builtin_prefetch(to + (2 * lanes * group + j) * call.to.ld, 1);
                    }
                }
            }
        }
    }

    static void lines_from_lines(const PackCall& given) {
        const PackCall call = given;
        const i64 bytes = call.depth * element_bytes;
        for (i64 line = 0; line < call.lines; ++line) {
            for (i64 at = 0; at < bytes; at += Simd::bytes) {
                store(call.to.data + line * call.to.ld + at,
                      load_first<Simd, Words>(call.from.data + line * call.from.ld + at, bytes - at));
            }
        }
    }

private:
    using Simd = typename Math::Simd;
    using Words = typename Math::Words;
    static constexpr int lanes = Math::lanes;
    static constexpr int group = Math::group;
    static constexpr i64 element_bytes = sizeof(typename Math::Element);
    static constexpr i64 word_bytes = sizeof(typename Math::Word);
    static constexpr int columns_ahead = 8 * group;
    static constexpr i64 panel_bytes = Simd::tile_vectors * Simd::bytes;
    static constexpr i64 panel_lines = Simd::tile_vectors * lanes;

    static TESSELT_FN char* in_panel(const PackCall& call, i64 line, i64 step) {
        return call.to.data + line / panel_lines * call.to.ld + step * panel_bytes + line % panel_lines * word_bytes;
    }

    static TESSELT_FN void see(TinyWatch<Simd>& watch, Words words) {
        if constexpr (Math::flushes) {
            watch.see(words);
        }
    }

    static TESSELT_FN void report(const TinyWatch<Simd>& watch, const PackCall& call) {
        if constexpr (Math::flushes) {
            *call.tiny = *call.tiny || watch.found();
        }
    }

    static TESSELT_FN void prefetch_columns(Source from) {
        TESSELT_UNROLLED
        for (int i = 0; i < group; ++i) {
            __builtin_prefetch(from.data + i * from.ld);
        }
    }

    static TESSELT_FN void copy_words(TinyWatch<Simd>& watch, Source from, i64 columns, i64 bytes, char* to) {
        Words words[group] = {};
        read_words<Simd>(from, columns, bytes, words);
        TESSELT_UNROLLED
        for (int i = 0; i < group; ++i) {
            see(watch, words[i]);
            store(to + i * Simd::bytes, words[i]);
        }
    }

    static TESSELT_FN void write_transposed(const Words (&source)[lanes], Target to) {
        Words square[lanes];
        TESSELT_UNROLLED
        for (int i = 0; i < lanes; ++i) {
            square[i] = source[i];
        }
        transpose<typename Math::Word>(square);
        TESSELT_UNROLLED
        for (int i = 0; i < lanes; ++i) {
            store(to.data + i * to.ld, square[i]);
        }
    }
};

} // namespace tesselt::cpu
