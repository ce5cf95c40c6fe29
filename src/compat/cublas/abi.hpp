// The part of the binary interface of cuBLAS and cuBLASLt that the preload library touches, so that it builds without
// their headers. The tests call it through the real ones.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tesselt::cublas {

/// The release that a caller was linked against. One process may hold both.
enum class Version : std::uint8_t { v12, v13 };

enum class Result : std::int32_t {
    success = 0,
    not_initialized = 1,
    invalid_value = 7,
    execution_failed = 13,
    not_supported = 15,
};

enum class Operation : std::int32_t { none, transpose, conjugate_transpose };

enum class DataType : std::int32_t {
    unset = -1,
    f32 = 0,
    f64 = 1,
    f16 = 2,
    i8 = 3,
    i32 = 10,
    bf16 = 14,
    e4m3 = 28,
    e5m2 = 29,
};

enum class Compute : std::int32_t {
    f16 = 64,
    f16_pedantic = 65,
    f32 = 68,
    f32_pedantic = 69,
    f64 = 70,
    f64_pedantic = 71,
    i32 = 72,
    i32_pedantic = 73,
    f32_fast_f16 = 74,
    f32_fast_bf16 = 75,
    f32_fast_tf32 = 77,
};

/// The low four bits of a handle's math mode. The next bit forbids reducing in a narrow type, which we never do.
enum class MathMode : std::int32_t { standard, tensor_op, pedantic, tf32 };
inline constexpr std::int32_t math_mode_mask = 0xf;

enum class PointerMode : std::int32_t { host, device };

enum class ScaleMode : std::int32_t { scalar = 0, vector = 3, blocks_1x128 = 4, blocks_128x128 = 5 };

enum class LtEpilogue : std::uint32_t { none = 1, relu = 2, bias = 4, relu_bias = 6, gelu = 32, gelu_bias = 36 };

inline constexpr std::int32_t fill_full = 2;

enum class MatmulAttribute : std::int32_t {
    compute_type = 0,
    scale_type = 1,
    pointer_mode = 2,
    trans_a = 3,
    trans_b = 4,
    trans_c = 5,
    fill_mode = 6,
    epilogue = 7,
    bias = 8,
    bias_stride = 10,
    sm_count_target = 15,
    a_scale = 17,
    b_scale = 18,
    c_scale = 19,
    d_scale = 20,
    amax = 21,
    fast_accumulate = 25,
    bias_type = 26,
    counters_in = 29, // These two exist in version 12 only.
    counters_out = 30,
    a_scale_mode = 31,
    b_scale_mode = 32,
    d_out_scale = 36,
    emulation = 38,
};

enum class LayoutAttribute : std::int32_t { type, order, rows, cols, ld, batch, stride, plane_offset, batch_mode };

enum class PreferenceAttribute : std::int32_t {
    search_mode = 0,
    workspace_bytes = 1,
    reduction_mask = 3,
    alignment_a = 5,
    alignment_b = 6,
    alignment_c = 7,
    alignment_d = 8,
    implementation_mask = 12,
};

// These four belong to the real library, and only it looks inside them.
struct Handle;
struct MatmulDesc;
struct Layout;
struct Preference;

struct Algo {
    std::array<std::uint64_t, 8> data{};
};

struct HeuristicResult {
    Algo algo{};
    std::size_t workspace_bytes = 0;
    Result state = Result::success;
    float waves = 1;
    std::array<std::int32_t, 4> reserved{};
};

using LtHeuristic = Result(Handle*, MatmulDesc*, Layout* a, Layout* b, Layout* c, Layout* d, Preference*, int wanted,
                           HeuristicResult* results, int* found);
using LtMatmul = Result(Handle*, MatmulDesc*, const void* alpha, const void* a, Layout*, const void* b, Layout*,
                        const void* beta, const void* c, Layout*, void* d, Layout*, const Algo*, void* workspace,
                        std::size_t workspace_bytes, void* stream);

} // namespace tesselt::cublas
