// 16-byte vectors in plain C++, for any processor.
#include "cpu/simd/tables.hpp"

namespace tesselt::cpu {
namespace {

struct Generic {
    static constexpr int bytes = 16;
    static constexpr int tile_vectors = 2;
    static constexpr int dot_lines = 4;
    static constexpr int dot_vectors = 2;
    static constexpr bool has_masks = false;
    static constexpr bool has_f16 = false;

    /// One rounding where the architecture has the instruction, as AArch64 does.
    template <class V> static TESSELT_FN V fused(V a, V b, V c) { return a * b + c; }

    /// The factors came from int8, so each product fits in 16 bits.
    template <class V> static TESSELT_FN V dot_shorts(V a, V b) {
        using Shorts = Vector<short, bytes>;
        using Ints = Vector<i32, bytes>;
        const auto products = bits_as<V>(bits_as<Shorts>(a) * bits_as<Shorts>(b));
        return bits_as<V>((bits_as<Ints>(products << 16) >> 16) + (bits_as<Ints>(products) >> 16));
    }

    template <class V> static TESSELT_FN V pick(const u32* table, V codes) {
        const auto at = [&](int lane) __attribute__((always_inline)) { return load<u32>(table + (codes[lane] & 15)); };
        return V{at(0), at(1), at(2), at(3)};
    }

    template <class V> static TESSELT_FN V in_register(V value) { return value; }
};

} // namespace

constexpr InstructionSet generic_kernels = instruction_set<Generic>("generic", "generic");

} // namespace tesselt::cpu
