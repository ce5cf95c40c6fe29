// The operations that surround a product. Like `matmul`, each only enqueues and needs no workspace, its pointers are
// the device's and need only the alignment of their elements, and it gives the same bits every time.
#pragma once

#include "tesselt/device.hpp"
#include "tesselt/problem.hpp"

#include <cstddef>
#include <cstdint>

namespace tesselt {

/// factor * op(matrix). It is left out, and not read, if `data` is null or the factor is 0.
struct Term {
    const void* data = nullptr;
    Matrix matrix{};
    Op op = Op::none;
    double factor = 1;
    const void* device_factor = nullptr; ///< When set, it replaces `factor` and is read on the device.
};

/// D = a + b, which scales, adds, transposes, reorders and converts matrices of any real types. It computes in f32,
/// or in f64 if any type is f64 or i32. A term may be D itself if it is stored alike.
struct Transform {
    std::int64_t m = 0;
    std::int64_t n = 0;
    std::int64_t batch = 1;
    Term a{};
    Term b{};
    Matrix d{};
    void* output = nullptr;
    Type scale_type = Type::f32; ///< Of factors on the device: f16, f32 or f64.
};

TESSELT_API void transform(const Transform& job, Stream stream = nullptr, const Device& device = {});

/// `count` packed rows of `length` values. The output may be the input.
struct Rows {
    std::int64_t count = 0;
    std::int64_t length = 0;
    const float* input = nullptr;
    float* output = nullptr;
};

TESSELT_API void softmax(const Rows& rows, Stream stream = nullptr, const Device& device = {});

/// output = (input - mean) * inverse_deviation * gamma + beta. Each pointer may be null.
struct LayerNorm {
    float epsilon = 1e-5F;
    const float* gamma = nullptr; ///< These two have `length` values.
    const float* beta = nullptr;
    float* mean = nullptr;              ///< These two receive `count` values.
    float* inverse_deviation = nullptr; ///< 1 / sqrt(population variance + epsilon)
};

TESSELT_API void layer_norm(const Rows& rows, const LayerNorm& norm, Stream stream = nullptr,
                            const Device& device = {});

/// The largest magnitude of `count` values, ignoring NaN; 0 if there are none. The types are f32, f16 or bf16.
struct Amax {
    std::int64_t count = 0;
    const void* input = nullptr;
    Type input_type = Type::f32;
    void* output = nullptr;
    Type output_type = Type::f32;
};

TESSELT_API void amax(const Amax& job, Stream stream = nullptr, const Device& device = {});

/// Copies a few bytes from the host, such as a table of `Member`s. They are read during the call, and a graph that
/// captures it keeps its own copy. It costs a launch for every 3.5 KiB.
TESSELT_API void upload(void* target, const void* source, std::size_t bytes, Stream stream = nullptr,
                        const Device& device = {});

/// Records a `cudaEvent_t` or `hipEvent_t`, for a front end that links neither runtime. It does nothing for a null
/// event, or on the CPU.
TESSELT_API void record_event(void* event, Stream stream, const Device& device = {});

} // namespace tesselt
