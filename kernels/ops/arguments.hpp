// The checked form of each operation in tesselt/ops.hpp, which both the CPU and the kernels receive. None is empty.
#pragma once

#include "kernels/common/gemm.hpp"

namespace tesselt::ops {

inline constexpr u32 threads = 256;
inline constexpr u32 reduce_shared_bytes = threads / 32 * sizeof(float); ///< For softmax, layer norm and amax.

TESSELT_FN constexpr bool needs_f64(Type type) { return type == Type::f64 || type == Type::i32; }

struct TermArguments {
    View view; ///< One of `row` and `col` is 1.
    double factor;
    const void* device_factor;
};

struct TransformArguments {
    static constexpr int tile = 64;
    static constexpr int pitch = tile + 1; ///< Of a tile in shared memory. It is odd so that columns span all banks.

    i64 m;
    i64 n;
    i64 batch;
    TermArguments terms[2];
    View d; ///< `row` is 1.
    Type scale_type;
    bool wide;    ///< Arithmetic is in f64.
    bool vectors; ///< Every line of every matrix begins on a boundary of four elements.
    u32 blocks;

    /// 0 for a term that is left out.
    template <class T> [[nodiscard]] TESSELT_FN T factor(const TermArguments& term) const {
        if (term.device_factor == nullptr) {
            return static_cast<T>(term.factor);
        }
        return scale_type == Type::f32   ? static_cast<T>(*static_cast<const float*>(term.device_factor))
               : scale_type == Type::f64 ? static_cast<T>(*static_cast<const double*>(term.device_factor))
                                         : decode<T, Type::f16>(*static_cast<const u16*>(term.device_factor));
    }
};

struct RowsArguments {
    /// How many values a thread holds at once, if it moves them in vectors of `width`.
    template <int width> static constexpr int values = width == 1 ? 16 : 32;

    i64 count;
    i64 length;
    const float* input;
    float* output;
    bool layer_norm; ///< Or else softmax, which uses nothing from here to `epsilon`.
    const float* gamma;
    const float* beta;
    float* mean;
    float* inverse_deviation;
    float epsilon;
    u32 lanes; ///< The threads that share a row: a power of two.
    u32 blocks;
};

struct AmaxArguments {
    static constexpr int unroll = 4; ///< The 16-byte loads that a thread has in flight.

    i64 count;
    const void* input;
    void* output; ///< Already 0.
    Type input_type;
    Type output_type;
    u32 blocks;
};

struct UploadArguments {
    static constexpr u32 capacity = 3584; ///< A kernel's arguments have 4 KiB, of which HIP takes some for itself.

    u8* target;
    u32 count;
    u8 bytes[capacity];
};

} // namespace tesselt::ops
