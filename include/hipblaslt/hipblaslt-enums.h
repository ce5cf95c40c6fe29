/* The enumerations of the hipBLASLt C API. */
#pragma once

#include "hipblaslt-hip.h"

#define HIPBLASLT_DATATYPE_INVALID ((hipDataType)255)
#define HIPBLASLT_COMPUTE_TYPE_INVALID ((hipblasComputeType_t)0)
#define HIPBLASLT_OPERATION_INVALID ((hipblasOperation_t)0)

/* AUX stores what enters the activation, and DRELU and DGELU read it back. BGRAD writes the bias's gradient. */
typedef HIPBLASLT_ENUM{HIPBLASLT_EPILOGUE_DEFAULT = 1,
                       HIPBLASLT_EPILOGUE_RELU = 2,
                       HIPBLASLT_EPILOGUE_BIAS = 4,
                       HIPBLASLT_EPILOGUE_RELU_BIAS = 6,
                       HIPBLASLT_EPILOGUE_GELU = 32,
                       HIPBLASLT_EPILOGUE_GELU_BIAS = 36,
                       HIPBLASLT_EPILOGUE_RELU_AUX = 130,
                       HIPBLASLT_EPILOGUE_RELU_AUX_BIAS = 134,
                       HIPBLASLT_EPILOGUE_DRELU = 136,
                       HIPBLASLT_EPILOGUE_DRELU_BGRAD = 152,
                       HIPBLASLT_EPILOGUE_GELU_AUX = 160,
                       HIPBLASLT_EPILOGUE_GELU_AUX_BIAS = 164,
                       HIPBLASLT_EPILOGUE_DGELU = 192,
                       HIPBLASLT_EPILOGUE_DGELU_BGRAD = 208,
                       HIPBLASLT_EPILOGUE_BGRADA = 256,
                       HIPBLASLT_EPILOGUE_BGRADB = 512,
                       HIPBLASLT_EPILOGUE_SIGMOID = 1024,
                       HIPBLASLT_EPILOGUE_SWISH_EXT = 65536,
                       HIPBLASLT_EPILOGUE_SWISH_BIAS_EXT = 65540,
                       HIPBLASLT_EPILOGUE_CLAMP_EXT = 131072,
                       HIPBLASLT_EPILOGUE_CLAMP_BIAS_EXT = 131076,
                       HIPBLASLT_EPILOGUE_CLAMP_AUX_EXT = 131200,
                       HIPBLASLT_EPILOGUE_CLAMP_AUX_BIAS_EXT = 131204} hipblasLtEpilogue_t;

/* Where alpha and beta are. */
typedef HIPBLASLT_ENUM{
    HIPBLASLT_POINTER_MODE_HOST = 0, HIPBLASLT_POINTER_MODE_DEVICE = 1,
    HIPBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST = 4 /* One alpha for each row of D. */
} hipblasLtPointerMode_t;

/* The pre-tiled COL16 orders are not supported. */
typedef HIPBLASLT_ENUM{HIPBLASLT_ORDER_COL = 0,         HIPBLASLT_ORDER_ROW = 1,
                       HIPBLASLT_ORDER_COL16_4R32 = 99, HIPBLASLT_ORDER_COL16_4R16 = 100,
                       HIPBLASLT_ORDER_COL16_4R8 = 101, HIPBLASLT_ORDER_COL16_4R4 = 102,
                       HIPBLASLT_ORDER_COL16_4R2 = 103} hipblasLtOrder_t;

/* VEC16_UE4M3 and BLK32_UE8M0_32_8_EXT are not supported. */
typedef HIPBLASLT_ENUM{HIPBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F = 0,
                       HIPBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3 = 1,
                       HIPBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0 = 2,
                       HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F = 3, /* M values for A, and N for B. */
                       HIPBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F = 4,
                       HIPBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F = 5,
                       HIPBLASLT_MATMUL_MATRIX_SCALE_BLK32_UE8M0_32_8_EXT = 1001,
                       HIPBLASLT_MATMUL_MATRIX_SCALE_END} hipblasLtMatmulMatrixScale_t;

typedef HIPBLASLT_ENUM{HIPBLASLT_BATCH_MODE_STRIDED = 0, HIPBLASLT_BATCH_MODE_POINTER_ARRAY = 1} hipblasLtBatchMode_t;

typedef HIPBLASLT_ENUM{HIPBLASLT_STREAMK_TILE_SCHEDULING_OFF = 0,
                       HIPBLASLT_STREAMK_TILE_SCHEDULING_ON = 1, /* Not supported. */
                       HIPBLASLT_STREAMK_TILE_SCHEDULING_AUTO = 2} hipblasLtStreamKTileSchedulingMode_t;

typedef HIPBLASLT_ENUM{
    HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 0,          /* int32_t */
    HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 1, /* int64_t, in elements */
    HIPBLASLT_MATRIX_LAYOUT_TYPE = 2,                 /* hipDataType */
    HIPBLASLT_MATRIX_LAYOUT_ORDER = 3,                /* hipblasLtOrder_t */
    HIPBLASLT_MATRIX_LAYOUT_ROWS = 4,                 /* uint64_t */
    HIPBLASLT_MATRIX_LAYOUT_COLS = 5,                 /* uint64_t */
    HIPBLASLT_MATRIX_LAYOUT_LD = 6,                   /* int64_t */
    HIPBLASLT_MATRIX_LAYOUT_BATCH_MODE = 7            /* hipblasLtBatchMode_t */
} hipblasLtMatrixLayoutAttribute_t;

/* A POINTER attribute is a pointer into the device's memory. Pass the address of a variable that holds it. */
typedef HIPBLASLT_ENUM{HIPBLASLT_MATMUL_DESC_TRANSA = 0,   /* hipblasOperation_t */
                       HIPBLASLT_MATMUL_DESC_TRANSB = 1,   /* hipblasOperation_t */
                       HIPBLASLT_MATMUL_DESC_EPILOGUE = 2, /* hipblasLtEpilogue_t */
                       HIPBLASLT_MATMUL_DESC_BIAS_POINTER = 3,
                       HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE = 4, /* hipDataType */
                       HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER = 5,
                       HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER = 6,
                       HIPBLASLT_MATMUL_DESC_C_SCALE_POINTER = 7,
                       HIPBLASLT_MATMUL_DESC_D_SCALE_POINTER = 8,
                       HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER = 9,
                       HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER = 10,
                       HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD = 11,           /* int64_t. 0 means packed. */
                       HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE = 12, /* int64_t. 0 means packed. */
                       HIPBLASLT_MATMUL_DESC_POINTER_MODE = 13,              /* hipblasLtPointerMode_t */
                       HIPBLASLT_MATMUL_DESC_AMAX_D_POINTER = 14,
                       HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE = 22,    /* hipDataType */
                       HIPBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE = 23,         /* int32_t. 0 shares one bias. */
                       HIPBLASLT_MATMUL_DESC_A_SCALE_MODE = 31,              /* hipblasLtMatmulMatrixScale_t */
                       HIPBLASLT_MATMUL_DESC_B_SCALE_MODE = 32,              /* hipblasLtMatmulMatrixScale_t */
                       HIPBLASLT_MATMUL_DESC_SM_COUNT_TARGET = 33,           /* int32_t. 0 sets no target. */
                       HIPBLASLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT = 100, /* hipDataType, to which A is rounded */
                       HIPBLASLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_B_EXT = 101, /* hipDataType, to which B is rounded */
                       HIPBLASLT_MATMUL_DESC_EPILOGUE_ACT_ARG0_EXT = 102,    /* float: the lower bound of CLAMP */
                       HIPBLASLT_MATMUL_DESC_EPILOGUE_ACT_ARG1_EXT = 103,    /* float: its upper bound */
                       HIPBLASLT_MATMUL_DESC_STREAMK_TILE_SCHEDULING_EXT =
                           104, /* hipblasLtStreamKTileSchedulingMode_t */
                       HIPBLASLT_MATMUL_DESC_UNIFORM_SUMMATION_ORDER_EXT = 105, /* int32_t: 0 or 1 */
                       HIPBLASLT_MATMUL_DESC_MAX} hipblasLtMatmulDescAttributes_t;

typedef HIPBLASLT_ENUM{HIPBLASLT_MATMUL_PREF_SEARCH_MODE = 0,         /* uint32_t. Only 0 is supported. */
                       HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1, /* uint64_t */
                       HIPBLASLT_MATMUL_PREF_SM_COUNT_TARGET = 2,     /* int32_t */
                       HIPBLASLT_MATMUL_PREF_MAX = 3} hipblasLtMatmulPreferenceAttributes_t;

typedef HIPBLASLT_ENUM{
    HIPBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE = 0,   /* hipDataType */
    HIPBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE = 1, /* hipblasLtPointerMode_t */
    HIPBLASLT_MATRIX_TRANSFORM_DESC_TRANSA = 2,       /* hipblasOperation_t */
    HIPBLASLT_MATRIX_TRANSFORM_DESC_TRANSB = 3        /* hipblasOperation_t */
} hipblasLtMatrixTransformDescAttributes_t;
