// The inner-product kernel for a few tokens and weights of 4 or 8 bits. Weights go from their codes to the multiply-add
// without leaving the registers, and a block's scale is applied once, to its sums.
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
    static constexpr int lines = tokens == 1 ? 4 : 2;
    static constexpr i64 element_bytes = sizeof(typename Math::Element);
    // Sums that begin afresh this often do not wait for each other, and 4-bit weights fill a cache line.
    static constexpr i64 longest_block = 128;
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
            TESSELT_UNROLLED
            for (i64 ahead = 0; ahead < longest_block / Reader::unit * Reader::bytes; ahead += cache_line) {
                __builtin_prefetch(weights_[i] + at + call.ahead + ahead);
            }
        }
        Tile parts;
        clear(parts);
        for (; k + Reader::unit <= end; k += Reader::unit, at += Reader::bytes) {
            TESSELT_UNROLLED
            for (int i = 0; i < lines; ++i) {
                add_unit(call, readers[i], weights_[i] + at, k, i, parts);
            }
        }
        if (k < end) [[unlikely]] {
            TESSELT_UNROLLED
            for (int i = 0; i < lines; ++i) {
                alignas(cache_line) char last[cache_line];
                copy_last_unit<Simd, Reader>(weights_[i] + at, stored_bytes(call.type, end - k), last);
                add_unit(call, readers[i], last, k, i, parts);
            }
        }
        TESSELT_UNROLLED
        for (int i = 0; i < lines * tokens; ++i) {
            sums_[i] = Simd::fused(parts[i], splat<Sums>(scales_[i / tokens][block * axis.scale_step]), sums_[i]);
        }
        return end;
    }

    static TESSELT_FN void add_unit(const NarrowDotCall& call, const Reader& reader, const char* from, i64 k, int line,
                                    Tile& parts) {
        Words words[Reader::vectors];
        reader.read(from, words);
        TESSELT_UNROLLED
        for (int v = 0; v < Reader::vectors; ++v) {
            TESSELT_UNROLLED
            for (int j = 0; j < tokens; ++j) {
                const char* token = call.tokens.data + j * call.tokens.ld + k * element_bytes + v * Simd::bytes;
                parts[line * tokens + j] = Math::multiply_add(parts[line * tokens + j], load<Words>(token), words[v]);
            }
        }
    }

    TESSELT_FN void add_to(const NarrowDotCall& call, i64 first) {
        sum_lanes<float, Math::lanes>(sums_);
        TESSELT_UNROLLED
        for (int i = 0; i < lines * tokens; ++i) {
            auto* to = reinterpret_cast<float*>(call.sums.data + i % tokens * call.sums.ld) + first + i / tokens;
            *to += sums_[i / Math::lanes][i % Math::lanes];
        }
    }

    const char* weights_[lines];
    const float* scales_[lines];
    const u8* zeros_[lines];
    Tile sums_;
};

} // namespace tesselt::cpu
