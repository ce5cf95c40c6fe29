/* The hipBLASLt C API, as Tesselt implements it: D = epilogue(alpha * op(A) * op(B) + beta * C).
 *
 * Memory and streams are those of the handle's device: HIP's, CUDA's or the host's. When a call fails,
 * HIPBLASLT_LOG_LEVEL=1 prints the reason. */
#pragma once

#include "hipblaslt-enums.h"
#include "hipblaslt-export.h"
#include "hipblaslt-types.h"
#include "hipblaslt-version.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define HIPBLASLT_DEFAULT(...) = __VA_ARGS__
extern "C" {
#else
#define HIPBLASLT_DEFAULT(...)
#endif

/* A handle holds no device memory, so any number of threads and streams may share one. */
typedef void* hipblasLtHandle_t;

/* Only the library creates these four. The real objects are larger. */
typedef struct {
    uint64_t data[4];
} hipblasLtMatmulDescOpaque_t;
typedef struct {
    uint64_t data[4];
} hipblasLtMatrixLayoutOpaque_t;
typedef struct {
    uint64_t data[5];
} hipblasLtMatmulPreferenceOpaque_t;
typedef struct {
    uint64_t data[8];
} hipblasLtMatrixTransformDescOpaque_t;

typedef hipblasLtMatmulDescOpaque_t* hipblasLtMatmulDesc_t;
typedef hipblasLtMatrixLayoutOpaque_t* hipblasLtMatrixLayout_t;
typedef hipblasLtMatmulPreferenceOpaque_t* hipblasLtMatmulPreference_t;
typedef hipblasLtMatrixTransformDescOpaque_t* hipblasLtMatrixTransformDesc_t;

/* A solution. Its bytes may be stored, and used by another process or release. */
typedef struct _hipblasLtMatmulAlgo_t {
    uint8_t data[16] HIPBLASLT_DEFAULT({0}); /* The first four are the solution's index. */
    size_t max_workspace_bytes HIPBLASLT_DEFAULT(0);
} hipblasLtMatmulAlgo_t;

typedef struct _hipblasLtMatmulHeuristicResult_t {
    hipblasLtMatmulAlgo_t algo;
    size_t workspaceSize HIPBLASLT_DEFAULT(0);
    hipblasStatus_t state HIPBLASLT_DEFAULT(HIPBLAS_STATUS_SUCCESS);
    float wavesCount HIPBLASLT_DEFAULT(1.0F);
    int reserved[4] HIPBLASLT_DEFAULT({0});
} hipblasLtMatmulHeuristicResult_t;

#undef HIPBLASLT_DEFAULT

/* Binds the handle to the device that TESSELT_DEVICE names, else to the current GPU, else to the CPU. */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtCreate(hipblasLtHandle_t* handle);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtDestroy(hipblasLtHandle_t handle);

/* major * 100000 + minor * 100 + patch */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtGetVersion(hipblasLtHandle_t handle, int* version);
/* Writes Tesselt's release, in at most 32 bytes. */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtGetGitRevision(hipblasLtHandle_t handle, char* rev);
/* The caller frees the name with free(). */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtGetArchName(char** archName);

/* The most SMs, compute units or threads to occupy; 0 means all. That of a descriptor or a preference comes first. */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtSetSmCountTarget(hipblasLtHandle_t handle, int32_t smCountTarget);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtGetSmCountTarget(hipblasLtHandle_t handle, int32_t* smCountTarget);

/* With 1, the bits of an element of D depend neither on the sizes of D nor on its position in it. */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtSetUniformSummationOrder(hipblasLtHandle_t handle, int32_t uniform);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtGetUniformSummationOrder(hipblasLtHandle_t handle, int32_t* uniform);

/* Results are never scanned: this gives 0, or NOT_SUPPORTED if HIPBLASLT_CHECK_NUMERICS asks for scans. */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtCheckNumericsDrain(hipblasLtHandle_t handle, uint32_t* firstNanCall);

/* Every GetAttribute gives the attribute's size in *sizeWritten, even when the buffer is too small. */

HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatrixLayoutCreate(hipblasLtMatrixLayout_t* layout, hipDataType type,
                                                             uint64_t rows, uint64_t cols, int64_t ld);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatrixLayoutDestroy(hipblasLtMatrixLayout_t layout);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatrixLayoutSetAttribute(hipblasLtMatrixLayout_t layout,
                                                                   hipblasLtMatrixLayoutAttribute_t attr,
                                                                   const void* buf, size_t sizeInBytes);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatrixLayoutGetAttribute(hipblasLtMatrixLayout_t layout,
                                                                   hipblasLtMatrixLayoutAttribute_t attr, void* buf,
                                                                   size_t sizeInBytes, size_t* sizeWritten);

/* scaleType is the type of alpha, beta and the scales. */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatmulDescCreate(hipblasLtMatmulDesc_t* desc,
                                                           hipblasComputeType_t computeType, hipDataType scaleType);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatmulDescDestroy(hipblasLtMatmulDesc_t desc);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatmulDescSetAttribute(hipblasLtMatmulDesc_t desc,
                                                                 hipblasLtMatmulDescAttributes_t attr, const void* buf,
                                                                 size_t sizeInBytes);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatmulDescGetAttribute(hipblasLtMatmulDesc_t desc,
                                                                 hipblasLtMatmulDescAttributes_t attr, void* buf,
                                                                 size_t sizeInBytes, size_t* sizeWritten);

HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatmulPreferenceCreate(hipblasLtMatmulPreference_t* pref);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatmulPreferenceDestroy(hipblasLtMatmulPreference_t pref);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatmulPreferenceSetAttribute(hipblasLtMatmulPreference_t pref,
                                                                       hipblasLtMatmulPreferenceAttributes_t attr,
                                                                       const void* buf, size_t sizeInBytes);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatmulPreferenceGetAttribute(hipblasLtMatmulPreference_t pref,
                                                                       hipblasLtMatmulPreferenceAttributes_t attr,
                                                                       void* buf, size_t sizeInBytes,
                                                                       size_t* sizeWritten);

/* Best first. A valid problem has at least one result, whatever the workspace. */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatmulAlgoGetHeuristic(
    hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc, hipblasLtMatrixLayout_t Adesc, hipblasLtMatrixLayout_t Bdesc,
    hipblasLtMatrixLayout_t Cdesc, hipblasLtMatrixLayout_t Ddesc, hipblasLtMatmulPreference_t pref,
    int requestedAlgoCount, hipblasLtMatmulHeuristicResult_t results[], int* returnAlgoCount);

/* Only enqueues, so it is safe under graph capture. A null algo runs the best solution for the workspace. */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatmul(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc,
                                                 const void* alpha, const void* A, hipblasLtMatrixLayout_t Adesc,
                                                 const void* B, hipblasLtMatrixLayout_t Bdesc, const void* beta,
                                                 const void* C, hipblasLtMatrixLayout_t Cdesc, void* D,
                                                 hipblasLtMatrixLayout_t Ddesc, const hipblasLtMatmulAlgo_t* algo,
                                                 void* workspace, size_t workspaceSizeInBytes, hipStream_t stream);

HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatrixTransformDescCreate(hipblasLtMatrixTransformDesc_t* desc,
                                                                    hipDataType scaleType);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatrixTransformDescDestroy(hipblasLtMatrixTransformDesc_t desc);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatrixTransformDescSetAttribute(hipblasLtMatrixTransformDesc_t desc,
                                                                          hipblasLtMatrixTransformDescAttributes_t attr,
                                                                          const void* buf, size_t sizeInBytes);
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatrixTransformDescGetAttribute(hipblasLtMatrixTransformDesc_t desc,
                                                                          hipblasLtMatrixTransformDescAttributes_t attr,
                                                                          void* buf, size_t sizeInBytes,
                                                                          size_t* sizeWritten);

/* C = alpha * op(A) + beta * op(B). Either A or B may be null. */
HIPBLASLT_EXPORT hipblasStatus_t hipblasLtMatrixTransform(hipblasLtHandle_t handle, hipblasLtMatrixTransformDesc_t desc,
                                                          const void* alpha, const void* A,
                                                          hipblasLtMatrixLayout_t Adesc, const void* beta,
                                                          const void* B, hipblasLtMatrixLayout_t Bdesc, void* C,
                                                          hipblasLtMatrixLayout_t Cdesc, hipStream_t stream);

#ifdef __cplusplus
}
#endif
