// The inner-product kernel, for a few tokens. It reads a few lines of weights once, where they lie.
//
// A vector of tokens holds `width` words along k for each of `lanes / width` tokens, and meets the same `width` words
// of a line of weights, repeated. The fewer the tokens, the greater the width, so that the registers stay full.
#pragma once

#include "cpu/simd/math.hpp"

namespace tesselt::cpu {

template <class Math, int width, int vectors> class DotTile {
public:
    static bool run(const DotCall& call) {
        DotTile tile;
        Source weights = call.weights;
        i64 lines_present = call.lines;
        const i64 whole = call.bytes / Simd::bytes * Simd::bytes;
        Words tail[lines];
        // One loop serves the whole vectors and then a padded copy of the rest, to keep the code small.
        for (i64 done = 0, bytes = whole; done < call.bytes; done += bytes, bytes = Simd::bytes) {
            if (done == whole) {
                for (i64 i = 0; i < call.lines; ++i) {
                    tail[i] = load_first<Simd, Words>(weights.data + i * weights.ld + whole, call.bytes - whole);
                }
                weights = {reinterpret_cast<const char*>(tail), Simd::bytes};
                bytes = Simd::bytes;
            }
            tile.multiply(call, weights, lines_present, call.tokens + done * steps * vectors, bytes);
        }
        if constexpr (Math::flushes) {
            if (tile.watch_.found()) {
                return false;
            }
        }
        tile.add_to(call);
        return true;
    }

    /// Lays out `lanes / width` tokens for each vector, from lines that are padded to whole vectors.
    static void pack_tokens(const PackCall& given) {
        const PackCall call = given;
        const i64 bytes = call.depth * i64{sizeof(typename Math::Element)};
        for (int vector = 0; vector < vectors; ++vector) {
            for (i64 at = 0; at < bytes; at += Simd::bytes) {
                Words square[steps];
                TESSELT_UNROLLED
                for (int i = 0; i < steps; ++i) {
                    const i64 line = lesser<i64>(vector * steps + i, call.lines - 1);
                    square[i] = load_first<Simd, Words>(call.from.data + line * call.from.ld + at, bytes - at);
                }
                transpose<typename Math::Word, width>(square);
                TESSELT_UNROLLED
                for (int i = 0; i < steps; ++i) {
                    store(call.to.data + at * steps * vectors + (i * vectors + vector) * Simd::bytes, square[i]);
                }
            }
        }
    }

private:
    using Simd = typename Math::Simd;
    using Sum = typename Math::Sum;
    using Sums = typename Math::Sums;
    using Words = typename Math::Words;
    static constexpr int lines = Simd::dot_lines;
    static constexpr int steps = Math::lanes / width; // For each vector of weights; also the tokens in a vector.
    static constexpr int piece_bytes = Simd::bytes / steps;
    // With this little arithmetic the loads run far enough ahead by themselves, and prefetches only get in their way.
    static constexpr bool prefetches = steps * vectors > 1 || Math::flushes;
    static_assert(lines % 2 == 0, "The two halves of a complex line stay together.");

    TESSELT_FN void multiply(const DotCall& call, Source weights, i64 present, const char* tokens, i64 bytes) {
        i64 offsets[lines]; // Missing lines repeat the last one.
        TESSELT_UNROLLED
        for (int i = 0; i < lines; ++i) {
            offsets[i] = lesser<i64>(i, present - 1) * weights.ld;
        }
        const char* from = weights.data;
        const char* const end = from + bytes;
        while (from < end) {
            const char* ahead = from + call.lead.from(end - from, bytes);
            TESSELT_UNROLLED
            for (const i64 offset : offsets) {
                if constexpr (prefetches) {
                    __builtin_prefetch(ahead + offset);
                }
                if constexpr (Math::flushes) {
                    watch_.see(load<Words>(from + offset));
                }
            }
#pragma GCC unroll 2
            for (int step = 0; step < steps; ++step, from += piece_bytes, tokens += vectors * Simd::bytes) {
                multiply_piece(from, offsets, tokens);
            }
        }
    }

    TESSELT_FN void multiply_piece(const char* from, const i64 (&offsets)[lines], const char* tokens) {
        Words token[vectors];
        TESSELT_UNROLLED
        for (int j = 0; j < vectors; ++j) {
            token[j] = load<Words>(tokens + j * Simd::bytes);
        }
        TESSELT_UNROLLED
        for (int i = 0; i < lines; ++i) {
            const auto piece = Simd::in_register(Math::prepare(repeat<Simd, Words, piece_bytes>(from + offsets[i])));
            TESSELT_UNROLLED
            for (int j = 0; j < vectors; ++j) {
                sums_[i * vectors + j] = Math::multiply_add(sums_[i * vectors + j], token[j], piece);
            }
        }
    }

    TESSELT_FN void add_to(const DotCall& call) {
        constexpr int tokens = vectors * steps;
        sum_lanes<Sum, width>(sums_);
        TESSELT_UNROLLED
        for (int i = 0; i * Math::lanes < lines * tokens; ++i) {
            char* to = call.sums + i * Simd::bytes;
            store(to, load<Sums>(to) + sums_[i]);
        }
    }

    Sums sums_[lines * vectors] = {};
    TinyWatch<Simd> watch_;
};

} // namespace tesselt::cpu
