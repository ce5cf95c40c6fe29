// The loader for inputs that are not what the atom multiplies: of another type, rounded, conjugated or quantised. A
// thread takes one run of k of one row, which needs a single block scale, and stores it with k as the major.
#pragma once

#include "kernels/passes/rounding.hpp"
#include "kernels/portable/panel.hpp"

namespace tesselt::portable {

template <TileConfig config, Side side> class ConvertingLoader {
public:
    TESSELT_FN ConvertingLoader(const Gemm& gemm, const Panel& panel)
        : input_(input_of<side>(gemm)), blocks_(side == Side::a ? gemm.a_blocks : gemm.b_blocks),
          line_(panel.k_major ? thread_index() / runs : thread_index() % rows),
          offset_((panel.k_major ? thread_index() % runs : thread_index() / rows) * run), present_(line_ < panel.rows),
          row_(input_.origin(panel.batch) +
               bytes_of(input_.type, (panel.row + line_) * (panel.k_major ? input_.ld : 1))),
          first_block_(block_index(blocks_, panel.batch, panel.row + line_, -blocks_.first_k)), k_(panel.k + offset_) {}

    TESSELT_FN void start(char* /*step*/, int depth, int part, int /*parts*/) {
        if (part != 0 || !present_) {
            return;
        }
        const int count = depth - offset_;
        if constexpr (complex) {
            load_elements<Raw>(count);
        } else {
            packed_ = input_.k_major && count >= run && load_packed();
            if (!packed_) {
                const int bits = bits_of(input_.type);
                bits == 32   ? load_elements<u32>(count)
                : bits == 16 ? load_elements<u16>(count)
                : bits == 8  ? load_elements<u8>(count)
                             : load_codes(count);
            }
        }
    }

    TESSELT_FN void land(char* step, int depth) {
        if (depth <= 0 || !present_) {
            return;
        }
        const auto chunks = converted(depth - offset_);
        constexpr Lines lines = config.lines(side, true);
        for_each_element<run_chunks>([&](int i) {
            object_at<Chunk>(step + lines.offset(line_, offset_ * sizeof(Element) + i * chunk_bytes)) = chunks.at[i];
        });
        k_ += config.k;
    }

    TESSELT_FN void settle(char* /*step*/) const {}

private:
    static constexpr Type type = config.math.element_type();
    using Element = Stored<type>;
    static constexpr bool complex = is_complex(type);
    static constexpr u32 rows = config.rows(side);
    static constexpr u32 runs = config.threads() / rows; ///< In a line.
    static constexpr int run = config.k / runs;
    static constexpr int run_chunks = run * sizeof(Element) / chunk_bytes;
    static_assert(run * config.threads() == rows * config.k && (complex || (run % 8 == 0 && run <= 32)));
    using Raw = Either<complex, Element, u32>;
    using Chunks = Packed<Chunk, run_chunks>;

    template <class Bits> TESSELT_FN void load_elements(int count) {
        const i64 gap = input_.k_major ? 1 : input_.ld;
        const Bits* next = reinterpret_cast<const Bits*>(row_) + k_ * gap;
        for_each_element<run>([&](int i) {
            raw_[i] = i < count ? *next : Bits{};
            next = pinned(next + gap);
        });
    }

    /// The array rotates so that it can stay in registers.
    TESSELT_FN void load_codes(int count) {
        TESSELT_ROLLED
        for (int i = 0; i < run; ++i) {
            for_each_element<run - 1>([&](int j) { raw_[j] = raw_[j + 1]; });
            raw_[run - 1] = i < count ? packed_code(input_.type, reinterpret_cast<const u8*>(row_), k_ + i) : 0;
        }
    }

    /// Loads the run as vectors, if it is aligned.
    TESSELT_FN bool load_packed() {
        if (input_.type == Type::u4) { // Its run is spread over all the words of 32 elements.
            return load_words<4>(row_ + k_ / 32 * chunk_bytes);
        }
        const int bits = bits_of(input_.type);
        const char* first = row_ + (k_ >> 3) * bits;
        return bits == 32   ? load_words<run>(first)
               : bits == 16 ? load_words<run / 2>(first)
               : bits == 8  ? load_words<run / 4>(first)
                            : bits == 4 && load_words<run / 8>(first);
    }

    template <int count> TESSELT_FN bool load_words(const char* first) {
        using Words = Packed<u32, count>;
        if (reinterpret_cast<u64>(first) % alignof(Words) != 0) {
            return false;
        }
        const Words words = object_at<Words>(first);
        for_each_element<run>([&](int i) { raw_[i] = i < count ? words.at[i % count] : 0; });
        return true;
    }

    /// Gives each element of `bits` a register. Going backwards, it overwrites no word that it still needs.
    template <int bits> TESSELT_FN void spread() {
        for_each_element<run>([&](int j) {
            const int i = run - 1 - j;
            raw_[i] = raw_[i * bits / 32] >> i * bits % 32 & ((1U << bits) - 1);
        });
    }

    TESSELT_FN void unpack() {
        if (input_.type == Type::u4) {
            const auto shift = static_cast<u32>(u4_position(k_ & 31)) * 4;
            const u32 words[]{raw_[0] >> shift, raw_[1] >> shift, raw_[2] >> shift, raw_[3] >> shift};
            for_each_element<run>([&](int i) { raw_[i] = words[u4_position(i) / 8] >> u4_position(i) % 8 * 4 & 15; });
        } else if (const int bits = bits_of(input_.type); bits < 32) {
            bits == 16 ? spread<16>() : bits == 8 ? spread<8>() : spread<4>();
        }
    }

    /// A group of k may begin anywhere, so that a run reaches into a second block.
    TESSELT_FN void scale(float (&values)[run], int count) const {
        const i64 block = first_block_ + block_index(blocks_, 0, 0, k_);
        const float zero = block_zero(blocks_, input_.type, block);
        const float first = block_scale(blocks_, block);
        for_each_element<run>([&](int i) { values[i] -= zero; });
        const i64 mask = (i64{1} << blocks_.k_shift) - 1;
        const int in_block = blocks_.present() ? lesser<i64>((~(k_ + blocks_.first_k) & mask) + 1, run) : run;
        if (lesser(in_block, count) == run) {
            for_each_element<run>([&](int i) { values[i] *= first; });
            return;
        }
        const float second = in_block < lesser(count, run) ? block_scale(blocks_, block + blocks_.k_stride) : 0;
        for_each_element<run>([&](int i) { values[i] = i < count ? values[i] * (i < in_block ? first : second) : 0; });
    }

    TESSELT_FN Chunks converted(int count) {
        Packed<Element, run> elements{};
        if constexpr (complex) {
            for_each_element<run>(
                [&](int i) { elements.at[i] = {raw_[i].re, input_.conjugate ? -raw_[i].im : raw_[i].im}; });
        } else if (packed_ && input_.type == type && input_.rounded == type && !blocks_.present()) {
            Chunks chunks;
            for_each_element<run_chunks * 4>([&](int i) { chunks.at[i / 4].at[i % 4] = raw_[i]; });
            return chunks;
        } else if (count > 0) {
            if (packed_) {
                unpack();
            }
            float values[run];
            passes::decode_and_round(input_, raw_, values);
            if (blocks_.present() || input_.type == Type::u4) {
                scale(values, count);
            }
            for_each_element<run>([&](int i) { elements.at[i] = encode<type>(values[i]); });
        }
        return bits_as<Chunks>(elements);
    }

    const Input& input_;
    const Blocks& blocks_;
    const int line_;
    const int offset_; ///< Of the run in a step.
    const bool present_;
    const char* const row_;
    const i64 first_block_;
    i64 k_;
    bool packed_ = false; ///< Whether `raw_` holds words as they lie in memory, or else an element in each.
    Raw raw_[run]{};
};

} // namespace tesselt::portable
