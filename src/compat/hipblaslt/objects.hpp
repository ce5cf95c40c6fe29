// What the API's opaque pointers point to. Attributes are kept as the caller set them and judged when they are used,
// so that a refusal cannot go unnoticed and leave a call to run with some earlier value.
#pragma once

#include "compat/hipblaslt/guard.hpp"
#include "hipblaslt/hipblaslt.h"
#include "tesselt/device.hpp"

#include <atomic>
#include <cstdint>

namespace tesselt::lt {

struct Handle {
    Device device{};
    hipblasComputeType_t tf32_becomes = HIPBLAS_COMPUTE_32F_FAST_TF32;
    std::atomic<std::int32_t> sm_count_target = 0;
    std::atomic<bool> uniform_summation = false;
};

struct Layout {
    hipDataType type = HIPBLASLT_DATATYPE_INVALID;
    std::int64_t rows = 0;
    std::int64_t cols = 0;
    std::int64_t ld = 0;
    std::int64_t stride = 0;
    std::int32_t batch_count = 1;
    hipblasLtOrder_t order = HIPBLASLT_ORDER_COL;
    hipblasLtBatchMode_t batch_mode = HIPBLASLT_BATCH_MODE_STRIDED;
};

struct MatmulDesc {
    hipblasComputeType_t compute_type = HIPBLAS_COMPUTE_32F;
    hipDataType scale_type = HIP_R_32F;
    hipblasOperation_t op_a = HIPBLAS_OP_N;
    hipblasOperation_t op_b = HIPBLAS_OP_N;
    hipblasLtEpilogue_t epilogue = HIPBLASLT_EPILOGUE_DEFAULT;
    hipblasLtPointerMode_t pointer_mode = HIPBLASLT_POINTER_MODE_HOST;
    void* bias = nullptr;
    hipDataType bias_type = HIPBLASLT_DATATYPE_INVALID;
    std::int32_t bias_stride = 0;
    const void* scale_a = nullptr;
    const void* scale_b = nullptr;
    const void* scale_c = nullptr;
    const void* scale_d = nullptr;
    const void* scale_aux = nullptr;
    hipblasLtMatmulMatrixScale_t scale_mode_a = HIPBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
    hipblasLtMatmulMatrixScale_t scale_mode_b = HIPBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F;
    void* aux = nullptr;
    std::int64_t aux_ld = 0;
    std::int64_t aux_stride = 0;
    hipDataType aux_type = HIPBLASLT_DATATYPE_INVALID;
    void* amax = nullptr;
    hipDataType round_a = HIPBLASLT_DATATYPE_INVALID;
    hipDataType round_b = HIPBLASLT_DATATYPE_INVALID;
    float clamp_low = 0;
    float clamp_high = 0;
    std::int32_t sm_count_target = 0;
    hipblasLtStreamKTileSchedulingMode_t stream_k = HIPBLASLT_STREAMK_TILE_SCHEDULING_OFF;
    std::int32_t uniform_summation = 0;
};

struct Preference {
    std::uint32_t search_mode = 0;
    std::uint64_t workspace_bytes = 0;
    std::int32_t sm_count_target = 0;
};

struct TransformDesc {
    hipDataType scale_type = HIP_R_32F;
    hipblasLtPointerMode_t pointer_mode = HIPBLASLT_POINTER_MODE_HOST;
    hipblasOperation_t op_a = HIPBLAS_OP_N;
    hipblasOperation_t op_b = HIPBLAS_OP_N;
};

template <class Object> Object& object(void* opaque, const char* name, hipblasStatus_t if_null = uninitialized) {
    return *static_cast<Object*>(required(opaque, name, if_null));
}

} // namespace tesselt::lt
