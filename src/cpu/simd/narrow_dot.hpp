// The inner-product kernel for a few tokens and weights that are narrower than the multiply-add takes. They go from
// their codes to the multiply-add without leaving the registers, and a block's scale is applied once, to its sums.
#pragma once

#include "cpu/simd/codes.hpp"

namespace tesselt::cpu {

template <class Math, class Reader, int tokens> class NarrowDotTile {
public:
    static void run(const NarrowDotCall& given) {
        const NarrowDotCall call = given;
        const char* table = Reader::table_for(call.type);
        for (i64 line = 0; line < call.lines; line += lines) {
            NarrowDotTile tile(call, line);
            for (i64 k = 0; k < call.depth;) {
                k = tile.add_block(call, table, k);
            }
            tile.add_to(call, line);
        }
    }

private:
    using Simd = typename Math::Simd;
    using Sums = typename Math::Sums;
    using Words = typename Math::Words;
    static constexpr int lines = tokens == 1 || (Simd::bytes == 64 && tokens * Reader::vectors <= 4) ? 4
                                 : Simd::bytes == 64                                                 ? 3
                                                                                                     : 2;
    static constexpr i64 element_bytes = sizeof(typename Math::Element);
    // Shorter units are prefetched a block at a time.
    static constexpr bool fills_cache_line = Reader::bytes == cache_line;
    static constexpr i64 longest_block = fills_cache_line ? 4096 : 128;
    using Tile = Sums[lines * tokens];

    TESSELT_FN NarrowDotTile(const NarrowDotCall& call, i64 first) {
        TESSELT_UNROLLED
        for (int i = 0; i < lines; ++i) {
            const i64 line = lesser(first + i, call.lines - 1); // Missing lines repeat the last one.
            const BlockAxis& axis = call.scales.lines;
            weights_[i] = call.weights.data + line * call.weights.ld;
            scales_[i] = call.scales.values + axis.block_of(line) * axis.scale_step;
            zeros_[i] = call.scales.zeros + axis.block_of(line) * axis.zero_step;
        }
        clear(sums_);
    }

    static TESSELT_FN void clear(Tile& tile) {
        TESSELT_UNROLLED
        for (Sums& sum : tile) {
            sum = Sums{};
        }
    }

    template <int bytes> TESSELT_FN void prefetch(i64 at) const {
        TESSELT_UNROLLED
        for (int i = 0; i < lines * bytes / cache_line; ++i) {
            __builtin_prefetch(weights_[i % lines] + at + i / lines * cache_line);
        }
    }

    /// Returns where the next one begins.
    TESSELT_FN i64 add_block(const NarrowDotCall& call, const char* table, i64 k) {
        const BlockAxis& axis = call.scales.k;
        const i64 block = axis.block_of(k);
        const i64 end = lesser(lesser(axis.end_of_block(k), k + longest_block), call.depth);
        i64 at = static_cast<i64>(static_cast<u64>(k) / Reader::unit) * Reader::bytes;
        Reader readers[lines];
        TESSELT_UNROLLED
        for (int i = 0; i < lines; ++i) {
            readers[i].use(table, zeros_[i][block * axis.zero_step]);
        }
        prefetch<fills_cache_line ? 0 : longest_block / Reader::unit * Reader::bytes>(at + call.ahead);
        Tile parts;
        clear(parts);
        for (; k + Reader::unit <= end; k += Reader::unit, at += Reader::bytes) {
            prefetch<fills_cache_line ? cache_line : 0>(at + call.ahead);
            add_unit(call, readers, weights_, at, k, parts);
        }
        if (k < end) [[unlikely]] {
            alignas(cache_line) char last[lines][cache_line];
            const char* from[lines];
            TESSELT_UNROLLED
            for (int i = 0; i < lines; ++i) {
                copy_last_unit<Simd, Reader>(weights_[i] + at, stored_bytes(call.type, end - k), last[i]);
                from[i] = last[i];
            }
            add_unit(call, readers, from, 0, k, parts);
        }
        TESSELT_UNROLLED
        for (int i = 0; i < lines * tokens; ++i) {
            sums_[i] = Simd::fused(parts[i], splat<Sums>(scales_[i / tokens][block * axis.scale_step]), sums_[i]);
        }
        return end;
    }

    static TESSELT_FN void add_unit(const NarrowDotCall& call, const Reader (&readers)[lines],
                                    const char* const (&from)[lines], i64 at, i64 k, Tile& parts) {
        constexpr int vectors = Reader::vectors;
        Words held[tokens * vectors];
        TESSELT_UNROLLED
        for (int j = 0; j < tokens * vectors; ++j) {
            const char* token = call.tokens.data + j % tokens * call.tokens.ld + k * element_bytes;
            held[j] = Simd::in_register(load<Words>(token + j / tokens * Simd::bytes));
        }
        TESSELT_UNROLLED
        for (int i = 0; i < lines; ++i) {
            Words words[vectors];
            readers[i].read(from[i] + at, words);
            TESSELT_UNROLLED
            for (int j = 0; j < tokens * vectors; ++j) {
                Sums& part = parts[i * tokens + j % tokens];
                part = Math::multiply_add(part, held[j], words[j / tokens]);
            }
        }
    }

    TESSELT_FN void add_to(const NarrowDotCall& call, i64 first) {
        sum_vectors<float>(sums_);
        TESSELT_UNROLLED
        for (int i = 0; i < lines * tokens; ++i) {
            auto* to = reinterpret_cast<float*>(call.sums.data + i % tokens * call.sums.ld) + first + i / tokens;
            if (first + i / tokens < call.lines) {
                *to += sums_[i / Math::lanes][i % Math::lanes];
            }
        }
    }

    const char* weights_[lines];
    const float* scales_[lines];
    const u8* zeros_[lines];
    Tile sums_;
};

} // namespace tesselt::cpu
