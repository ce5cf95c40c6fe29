// The kernel that follows a peer's product, since no other library has a gated epilogue. It checks nothing, so it may
// use the arithmetic of Tesselt's kernels.
#pragma once

#include "kernels/common/activation.hpp"
#include "kernels/common/numbers.hpp"
#include "kernels/tools/tensor.hpp"

namespace tesselt::tools {

/// One index for each piece of the output.
struct Gate {
    static constexpr const char* kernel = "tools_gate";

    struct alignas(16) Piece {
        static constexpr int elements = 8;
        u32 pairs[elements / 2];
    };

    const Piece* halves; ///< Each column is the gate's half and then the other.
    Piece* output;
    u32 column_pieces; ///< In a column of the output.
    Type type;         ///< f16 or bf16.
    bool gelu;         ///< Else SiLU.

    TESSELT_FN void operator()(i64 index) const {
        const i64 first = index + static_cast<i64>(static_cast<u32>(index) / column_pieces) * column_pieces;
        const Piece gate = halves[first];
        const Piece up = halves[first + column_pieces];
        output[index] = type == Type::f16 ? apply<Type::f16>(gate, up) : apply<Type::bf16>(gate, up);
    }

private:
    template <Type stored> [[nodiscard]] TESSELT_FN Piece apply(const Piece& gate, const Piece& up) const {
        Piece result{};
        TESSELT_UNROLL
        for (int e = 0; e < Piece::elements; ++e) {
            const int shift = e % 2 * 16;
            const float x = decode<float, stored>(static_cast<u16>(gate.pairs[e / 2] >> shift));
            const float y = decode<float, stored>(static_cast<u16>(up.pairs[e / 2] >> shift));
            const float activated = gelu ? Smooth<float>::gelu(x) : Smooth<float>::silu(x);
            result.pairs[e / 2] |= static_cast<u32>(encode<stored>(activated * y)) << shift;
        }
        return result;
    }
};

} // namespace tesselt::tools
