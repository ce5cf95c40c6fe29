/* The types that hipBLASLt borrows from HIP and hipBLAS.
 *
 * A program that is compiled for HIP gets them from HIP's own headers. Any other gets stand-ins with the same names,
 * values and mangled names. Define HIPBLASLT_NO_HIP_HEADERS to have the stand-ins regardless. */
#pragma once

/* In C++, this lets an enum hold any int that a C caller may pass. */
#ifdef __cplusplus
#define HIPBLASLT_ENUM enum : int
#else
#define HIPBLASLT_ENUM enum
#endif

#if !defined(HIPBLASLT_NO_HIP_HEADERS) && __has_include(<hip/hip_runtime_api.h>) &&                                    \
    (defined(__HIP_PLATFORM_AMD__) || defined(__HIP_PLATFORM_HCC__) || defined(__HIP__))
#define HIPBLASLT_HAS_HIP 1
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <hip/library_types.h>

#if HIP_VERSION_MAJOR < 7 /* Older releases lack some of the types that the library takes. */
#define HIP_R_8I ((hipDataType)3)
#define HIP_R_32I ((hipDataType)10)
#define HIP_R_16BF ((hipDataType)14)
#define HIP_R_8F_E4M3 ((hipDataType)28)
#define HIP_R_8F_E5M2 ((hipDataType)29)
#define HIP_R_6F_E2M3 ((hipDataType)31)
#define HIP_R_6F_E3M2 ((hipDataType)32)
#define HIP_R_4F_E2M1 ((hipDataType)33)
#define HIP_R_8F_E4M3_FNUZ ((hipDataType)1000)
#define HIP_R_8F_E5M2_FNUZ ((hipDataType)1001)
#endif

#else

/* On an NVIDIA GPU, cast a cudaStream_t or a cudaEvent_t to these. */
typedef struct ihipStream_t* hipStream_t;
typedef struct ihipEvent_t* hipEvent_t;

typedef HIPBLASLT_ENUM{HIP_R_32F = 0,
                       HIP_R_64F = 1,
                       HIP_R_16F = 2,
                       HIP_R_8I = 3,
                       HIP_C_32F = 4,
                       HIP_C_64F = 5,
                       HIP_C_16F = 6,
                       HIP_C_8I = 7,
                       HIP_R_8U = 8,
                       HIP_C_8U = 9,
                       HIP_R_32I = 10,
                       HIP_C_32I = 11,
                       HIP_R_32U = 12,
                       HIP_C_32U = 13,
                       HIP_R_16BF = 14,
                       HIP_C_16BF = 15,
                       HIP_R_4I = 16,
                       HIP_C_4I = 17,
                       HIP_R_4U = 18,
                       HIP_C_4U = 19,
                       HIP_R_16I = 20,
                       HIP_C_16I = 21,
                       HIP_R_16U = 22,
                       HIP_C_16U = 23,
                       HIP_R_64I = 24,
                       HIP_C_64I = 25,
                       HIP_R_64U = 26,
                       HIP_C_64U = 27,
                       HIP_R_8F_E4M3 = 28,
                       HIP_R_8F_E5M2 = 29,
                       HIP_R_8F_UE8M0 = 30,
                       HIP_R_6F_E2M3 = 31,
                       HIP_R_6F_E3M2 = 32,
                       HIP_R_4F_E2M1 = 33,
                       HIPBLASLT_DETAIL_NO_TYPE = 255, /* Gives HIPBLASLT_DATATYPE_INVALID a place in the enum. */
                       HIP_R_8F_E4M3_FNUZ = 1000,
                       HIP_R_8F_E5M2_FNUZ = 1001} hipDataType;

#endif

#if defined(HIPBLASLT_HAS_HIP) && __has_include(<hipblas-common/hipblas-common.h>)
#include <hipblas-common/hipblas-common.h>
#elif defined(HIPBLASLT_HAS_HIP) && HIP_VERSION_MAJOR >= 6 && __has_include(<hipblas/hipblas.h>)
#include <hipblas/hipblas.h>
#else

typedef HIPBLASLT_ENUM{HIPBLAS_STATUS_SUCCESS = 0,        HIPBLAS_STATUS_NOT_INITIALIZED = 1,
                       HIPBLAS_STATUS_ALLOC_FAILED = 2,   HIPBLAS_STATUS_INVALID_VALUE = 3,
                       HIPBLAS_STATUS_MAPPING_ERROR = 4,  HIPBLAS_STATUS_EXECUTION_FAILED = 5,
                       HIPBLAS_STATUS_INTERNAL_ERROR = 6, HIPBLAS_STATUS_NOT_SUPPORTED = 7,
                       HIPBLAS_STATUS_ARCH_MISMATCH = 8,  HIPBLAS_STATUS_HANDLE_IS_NULLPTR = 9,
                       HIPBLAS_STATUS_INVALID_ENUM = 10,  HIPBLAS_STATUS_UNKNOWN = 11} hipblasStatus_t;

typedef HIPBLASLT_ENUM{HIPBLAS_OP_N = 111, HIPBLAS_OP_T = 112, HIPBLAS_OP_C = 113} hipblasOperation_t;

typedef HIPBLASLT_ENUM{
    HIPBLAS_COMPUTE_16F = 0,           HIPBLAS_COMPUTE_16F_PEDANTIC = 1, HIPBLAS_COMPUTE_32F = 2,
    HIPBLAS_COMPUTE_32F_PEDANTIC = 3,  HIPBLAS_COMPUTE_32F_FAST_16F = 4, HIPBLAS_COMPUTE_32F_FAST_16BF = 5,
    HIPBLAS_COMPUTE_32F_FAST_TF32 = 6, HIPBLAS_COMPUTE_64F = 7,          HIPBLAS_COMPUTE_64F_PEDANTIC = 8,
    HIPBLAS_COMPUTE_32I = 9,           HIPBLAS_COMPUTE_32I_PEDANTIC = 10} hipblasComputeType_t;

#endif
