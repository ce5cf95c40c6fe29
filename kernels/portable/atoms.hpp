// Atoms: the 16 x 16 products from which every portable kernel is built. See `Math` for their common shape.
//
// An atom says which rows and k a lane supplies and which sums it receives, and multiplies:
//
//     u32 group(Side, lane), share(lane);   // The lane's rows of an operand, and its run of k.
//     Slot sum_slot(Side, lane, i);         // Which supplied row of that operand sum i belongs to.
//     auto prepare(fragment, e5m2);         // Work that is done once for a fragment, not once for each product.
//     void multiply<e5m2_a, e5m2_b>(a, b, sums);
//
// A and B agree on the order of k, so an instruction's own order does not matter, and neither does which rows of the
// tile a group stands for.
#pragma once

#include "kernels/portable/bytes.hpp"
#include "kernels/portable/instruction.hpp"

namespace tesselt::portable {

/// Row `row` of those that the lanes of `group` hold.
struct Slot {
    u32 group;
    u32 row;
};

/// One of the four 8 x 8 matrices of an NVIDIA fragment in 16 bits.
struct Quarter {
    u32 row;
    u32 word;

    /// In the order in which the matrix instruction wants its registers.
    static TESSELT_FN Quarter of(Side side, u32 i) {
        return side == Side::a ? Quarter{i % 2, i / 2} : Quarter{i / 2, i % 2};
    }
};

template <Math math> struct AtomBase {
    static constexpr int element_bytes = math.element_bytes();
    static constexpr int sum_count = atom_side * atom_side / math.lanes();
    static constexpr bool needs_pairing = false; ///< Whether `multiply` looks at its template arguments.

    static constexpr bool interleaves_a = false; ///< Whether the instruction wants the words of A's rows mixed.
    static constexpr int next_row = 1;           ///< From a sum to the one for the lane's next row of A.

    using Element = Stored<math.element_type()>;
    using Sum = Stored<math.sum_type()>;
    using Word = Either<(element_bytes < 4), u32, Element>; ///< Narrow elements stay packed.
    static constexpr int run_words = math.run() * element_bytes / sizeof(Word);
    using Run = Packed<Word, run_words>;
    struct Fragment {
        Run rows[math.rows()];
    };

    static TESSELT_FN Fragment prepare(const Fragment& fragment, bool /*e5m2*/) { return fragment; }
};

template <class T> TESSELT_FN T multiply_add(T a, T b, T sum) {
    if constexpr (complex_type<T>) {
        return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
    } else {
        return sum + a * b; // Both GPU compilers fuse this.
    }
}

/// 4 x 4 lanes with 4 x 4 sums each. Lanes exchange nothing, so any wave holds several of these.
template <Math math> struct FmaAtom : AtomBase<math> {
    using Base = AtomBase<math>;

    /// NVIDIA serves a 16-byte read twice as fast if lanes 1 apart, or lanes 2 apart, all share their addresses.
    static TESSELT_FN u32 group(Side side, u32 lane) {
        return side == Side::a ? lane / 2 % 4 : lane % 2 + lane / 8 * 2;
    }
    static TESSELT_FN u32 share(u32 /*lane*/) { return 0; }
    static TESSELT_FN Slot sum_slot(Side side, u32 lane, u32 i) {
        return {group(side, lane), side == Side::a ? i % 4 : i / 4};
    }

    template <bool, bool>
    static TESSELT_FN void multiply(const typename Base::Fragment& a, const typename Base::Fragment& b,
                                    typename Base::Sum* sums) {
        for_each_element<Base::run_words>([&](int k) {
            for_each_element<Base::sum_count>(
                [&](int i) { sums[i] = multiply_add(a.rows[i % 4].at[k], b.rows[i / 4].at[k], sums[i]); });
        });
    }
};

/// Two FP8 values, in the low half of `pair`, as two f16 values. The conversion is exact.
TESSELT_FN u32 widen_fp8(u32 pair, bool e5m2) {
    const u32 high_bytes = pick_bytes<0x1404>(pair, 0);
    u32 e4m3 = 0;
#if __CUDA_ARCH__ >= 890
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(e4m3) : "h"(static_cast<u16>(pair)));
#else
    // Moved down one bit, the value is 2^-8 of what it should be. Only NaN's magnitude carries into the top bit.
    const u32 magnitudes = (high_bytes & 0x7f007f00) >> 1;
    const u32 small = magnitudes | ((magnitudes + 0x00800080) & 0x40004000) | (high_bytes & 0x80008000);
#if defined(__CUDA_ARCH__)
    asm("mul.f16x2 %0, %1, %2;" : "=r"(e4m3) : "r"(small), "r"(0x5c005c00));
#else
    const auto scaled = [](u32 half) -> u32 { return encode<Type::f16>(decode<float, Type::f16>(half) * 256); };
    e4m3 = scaled(small & 0xffff) | scaled(small >> 16) << 16;
#endif
#endif
    return e5m2 ? high_bytes : e4m3;
}

/// The bits of a value that the tensor cores will read as its nearest TF32 value.
TESSELT_FN u32 nearest_tf32(float value) {
    u32 bits = bits_as<u32>(round_to_tf32(value));
#if __CUDA_ARCH__ >= 900
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#elif defined(__CUDA_ARCH__)
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#endif
    return bits;
}

/// Two 16 x 8 instructions side by side. FP8 becomes f16, so that its sums are kept in full f32.
template <Math math> struct NvidiaAtom : AtomBase<math> {
    using Base = AtomBase<math>;
    static constexpr bool fp8 = math.format == Format::fp8;
    static constexpr Type type = fp8 ? Type::f16 : math.element_type();
    static constexpr int rounds = fp8 ? 2 : 1;
    static constexpr int depth = math.depth() / rounds;
    static constexpr bool interleaves_a = type == Type::i8;
    static constexpr int next_row = 2;
    using Register = Either<type == Type::f64, double, u32>;
    struct Operand {
        Register rows[2][Base::run_words * rounds];
    };

    static TESSELT_FN u32 group(Side /*side*/, u32 lane) { return lane / 4; }
    static TESSELT_FN u32 share(u32 lane) { return lane % 4; }
    static TESSELT_FN Slot sum_slot(Side side, u32 lane, u32 i) {
        return side == Side::a ? Slot{lane / 4, i / 2 % 2} : Slot{lane % 4 * 2 + i % 2, i / 4};
    }

    static TESSELT_FN Operand prepare(const typename Base::Fragment& fragment, bool e5m2) {
        Operand operand;
        for_each_element<2 * Base::run_words * rounds>([&](int i) {
            const auto word = fragment.rows[i % 2].at[i / 2 / rounds];
            Register& prepared = operand.rows[i % 2][i / 2];
            if constexpr (fp8) {
                prepared = widen_fp8(word >> i / 2 % 2 * 16, e5m2);
            } else if constexpr (type == Type::f32) {
                prepared = nearest_tf32(word);
            } else {
                prepared = word;
            }
        });
        return operand;
    }

    template <bool, bool>
    static TESSELT_FN void multiply(const Operand& a, const Operand& b, typename Base::Sum* sums) {
        if constexpr (type == Type::f64 && math.target == Target::sm_80) {
            for_each_element<4>([&](int i) {
                execute<Instruction{Instruction::Kind::mma_8x8, type, type, depth}>(a.rows[i % 2][0], b.rows[i / 2][0],
                                                                                    sums + i * 2);
            });
        } else if constexpr (type == Type::f64) { // Of the three depths, this one needs no moves between registers.
            const Packed<double, 2> left{a.rows[0][0], a.rows[1][0]};
            for_each_element<2>([&](int i) {
                execute<Instruction{Instruction::Kind::mma_16x8, type, type, depth}>(left, b.rows[i][0], sums + i * 4);
            });
        } else {
            for_each_element<2 * rounds>([&](int i) {
                const int k = i / 2 * 2;
                const Packed<Register, 4> left{a.rows[0][k], a.rows[1][k], a.rows[0][k + 1], a.rows[1][k + 1]};
                const Packed<Register, 2> right{b.rows[i % 2][k], b.rows[i % 2][k + 1]};
                execute<Instruction{Instruction::Kind::mma_16x8, type, type, depth}>(left, right, sums + i % 2 * 4);
            });
        }
    }
};

/// As many MFMA or WMMA instructions as use up 16 bytes of each lane, which is the fastest read of LDS.
template <Math math> struct AmdAtom : AtomBase<math> {
    using Base = AtomBase<math>;
    static constexpr bool needs_pairing = math.format == Format::fp8;
    static constexpr bool wmma = math.target == Target::rdna4;
    static constexpr int instruction_k = wmma                                                       ? 16
                                         : Base::element_bytes >= 4                                 ? 4
                                         : Base::element_bytes == 2 && math.target == Target::cdna3 ? 16
                                                                                                    : 32;
    static constexpr int rounds = math.depth() / instruction_k;
    static constexpr Type type = math.element_type();
    static constexpr Type e5m2_type = math.e5m2_type();

    static TESSELT_FN u32 group(Side /*side*/, u32 lane) { return lane % 16; }
    static TESSELT_FN u32 share(u32 lane) { return lane / 16; }
    static TESSELT_FN Slot sum_slot(Side side, u32 lane, u32 i) {
        const u32 row = type == Type::f64 ? i * 4 + lane / 16 : lane / 16 * Base::sum_count + i;
        return {side == Side::a ? row : lane % 16, 0};
    }

    template <bool e5m2_a, bool e5m2_b>
    static TESSELT_FN void multiply(const typename Base::Fragment& a, const typename Base::Fragment& b,
                                    typename Base::Sum* sums) {
        constexpr Instruction instruction{wmma ? Instruction::Kind::wmma_16x16 : Instruction::Kind::mfma_16x16,
                                          e5m2_a ? e5m2_type : type, e5m2_b ? e5m2_type : type, instruction_k};
        using Rounds = Packed<Packed<typename Base::Word, Base::run_words / rounds>, rounds>;
        const auto left = bits_as<Rounds>(a);
        const auto right = bits_as<Rounds>(b);
        for_each_element<rounds>([&](int i) { execute<instruction>(left.at[i], right.at[i], sums); });
    }
};

template <Math math>
using AtomOf = Either<math.fma, FmaAtom<math>, Either<math.nvidia(), NvidiaAtom<math>, AmdAtom<math>>>;

} // namespace tesselt::portable
