// The epilogue of a narrow tile with at most alpha and a bias, as in decoding. Such a call takes a few microseconds, so
// all that does not need the sums is worked out before they arrive.
#pragma once

#include "kernels/hopper/chunk_io.hpp"

namespace tesselt::hopper {

class NarrowExit {
public:
    TESSELT_FN void prepare(const Gemm& gemm, const ChunkPlace& place, const Vectors& vectors) {
        const i32 size = gemm.d.type == gemm.sum_type ? 4 : 2;
        column_bytes_ = ptx::opaque(gemm.d.col * size);
        first_ = ptx::opaque(static_cast<char*>(gemm.d.data) +
                             (place.batch * gemm.d.stride + place.row + fragment_row(0)) * size +
                             (place.column + fragment_column(0)) * column_bytes_);
        rows_ = ptx::opaque(place.rows - static_cast<i32>(fragment_row(0)));
        columns_ = ptx::opaque(place.columns - static_cast<i32>(fragment_column(0)));
        for_each_element<2>([&](int half) { // Adding -0 changes nothing, not even a zero's sign.
            shifts_[half] = gemm.bias_use == Bias::add
                                ? vectors.of_row<Sum>(static_cast<int>(Operand::bias), fragment_row(2 * half))
                                : static_cast<Sum>(-0.0F);
        });
    }

    TESSELT_FN void store(Type type, Sum factor, const Chunk& sums) const {
        const auto store_all = [&]<class Word>(Word, auto&& word_of) {
            for_each_element<chunk_values>([&](int v) {
                ptx::store_if(row_offset(v) < rows_ && column_offset(v) < columns_,
                              reinterpret_cast<Word*>(first_ + column_offset(v) * column_bytes_) + row_offset(v),
                              word_of(times_plus(sums[v], factor, shifts_[v / 2 % 2])));
            });
        };
        if (math != Math::i8 && (type == Type::f16 || type == Type::bf16)) {
            store_all(u16{}, [&](Sum value) {
                return type == Type::f16 ? to_word<Type::f16>(value) : to_word<Type::bf16>(value);
            });
        } else {
            store_all(u32{}, [](Sum value) { return bits_as<u32>(value); });
        }
    }

private:
    char* first_ = nullptr;
    i64 column_bytes_ = 0;
    i32 rows_ = 0; ///< From this thread's first element to the edges.
    i32 columns_ = 0;
    Sum shifts_[2] = {};
};

} // namespace tesselt::hopper
