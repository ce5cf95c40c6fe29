// The hipBLASLt C++ API: a product as an object, and solutions by index.
#pragma once

#include "hipblaslt.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace hipblaslt_ext {

// NOLINTBEGIN(bugprone-macro-parentheses)

// A copyable value behind one pointer.
#define HIPBLASLT_VALUE(Name)                                                                                          \
    struct Fields;                                                                                                     \
    std::unique_ptr<Fields> fields_;                                                                                   \
                                                                                                                       \
public:                                                                                                                \
    Name();                                                                                                            \
    Name(const Name& other);                                                                                           \
    Name(Name&& other) noexcept;                                                                                       \
    Name& operator=(const Name& other);                                                                                \
    Name& operator=(Name&& other) noexcept;                                                                            \
    ~Name()

// setName and getName.
#define HIPBLASLT_PROPERTY(Type, Name)                                                                                 \
    void set##Name(Type value);                                                                                        \
    Type get##Name() const

// NOLINTEND(bugprone-macro-parentheses)

enum class GemmType { HIPBLASLT_GEMM = 1, HIPBLASLT_GROUPED_GEMM = 2 };

class HIPBLASLT_EXPORT GemmPreference {
    HIPBLASLT_VALUE(GemmPreference);
    HIPBLASLT_PROPERTY(size_t, MaxWorkspaceBytes);
    HIPBLASLT_PROPERTY(hipblasLtStreamKTileSchedulingMode_t, StreamKTileSchedulingMode);
    HIPBLASLT_PROPERTY(bool, UniformSummationOrder);
};

class HIPBLASLT_EXPORT GemmProblemType {
    HIPBLASLT_VALUE(GemmProblemType);
    GemmProblemType(hipblasOperation_t opA, hipblasOperation_t opB, hipDataType typeA, hipDataType typeB,
                    hipDataType typeC, hipDataType typeD, hipblasComputeType_t typeCompute);
    HIPBLASLT_PROPERTY(hipblasOperation_t, OpA);
    HIPBLASLT_PROPERTY(hipblasOperation_t, OpB);
    HIPBLASLT_PROPERTY(hipDataType, TypeA);
    HIPBLASLT_PROPERTY(hipDataType, TypeB);
    HIPBLASLT_PROPERTY(hipDataType, TypeC);
    HIPBLASLT_PROPERTY(hipDataType, TypeD);
    HIPBLASLT_PROPERTY(hipblasComputeType_t, TypeCompute);
    HIPBLASLT_PROPERTY(hipblasLtOrder_t, OrderA);
    HIPBLASLT_PROPERTY(hipblasLtOrder_t, OrderB);
};

class HIPBLASLT_EXPORT GemmEpilogue {
    HIPBLASLT_VALUE(GemmEpilogue);
    HIPBLASLT_PROPERTY(hipblasLtEpilogue_t, Mode);
    HIPBLASLT_PROPERTY(hipDataType, BiasDataType);
    HIPBLASLT_PROPERTY(hipDataType, AuxDataType);
    HIPBLASLT_PROPERTY(int, AuxLeadingDimension);
    HIPBLASLT_PROPERTY(int, AuxBatchStride);
    HIPBLASLT_PROPERTY(hipblasLtMatmulMatrixScale_t, ScalingAType);
    HIPBLASLT_PROPERTY(hipblasLtMatmulMatrixScale_t, ScalingBType);
    HIPBLASLT_PROPERTY(float, Act0); ///< The lower bound of CLAMP.
    HIPBLASLT_PROPERTY(float, Act1); ///< Its upper bound.
};

/// Overrides for a solution. 0 keeps its own value.
class HIPBLASLT_EXPORT GemmTuning {
    HIPBLASLT_VALUE(GemmTuning);
    HIPBLASLT_PROPERTY(uint16_t, SplitK); ///< Cut K into this many parts.
    HIPBLASLT_PROPERTY(int16_t, Wgm);     ///< Visit tiles in bands this wide.
};

/// Alpha and beta are on the host and have the compute type; setProblem reads them. The rest are on the device.
class HIPBLASLT_EXPORT GemmInputs {
    HIPBLASLT_VALUE(GemmInputs);
    HIPBLASLT_PROPERTY(const void*, A);
    HIPBLASLT_PROPERTY(const void*, B);
    HIPBLASLT_PROPERTY(const void*, C);
    HIPBLASLT_PROPERTY(const void*, D);
    HIPBLASLT_PROPERTY(const void*, Alpha);
    HIPBLASLT_PROPERTY(const void*, Beta);
    HIPBLASLT_PROPERTY(const void*, Bias);
    HIPBLASLT_PROPERTY(const void*, ScaleA);
    HIPBLASLT_PROPERTY(const void*, ScaleB);
    HIPBLASLT_PROPERTY(const void*, ScaleC);
    HIPBLASLT_PROPERTY(const void*, ScaleD);
    HIPBLASLT_PROPERTY(const void*, ScaleAux);
    HIPBLASLT_PROPERTY(const void*, ScaleAlphaVec);
    HIPBLASLT_PROPERTY(const void*, Aux);
    HIPBLASLT_PROPERTY(const void*, AmaxD);
};

#undef HIPBLASLT_VALUE
#undef HIPBLASLT_PROPERTY

using GemmPreferenceV2 = GemmPreference;
using GemmProblemTypeV2 = GemmProblemType;
using GemmEpilogueV2 = GemmEpilogue;
using GemmTuningV2 = GemmTuning;
using GemmInputsV2 = GemmInputs;

/// Set a problem, pick an algorithm, initialize, and then run any number of times.
class HIPBLASLT_EXPORT GemmInstance {
public:
    GemmInstance(GemmInstance&& other) noexcept;
    GemmInstance& operator=(GemmInstance&& other) noexcept;
    virtual ~GemmInstance() = default;

    hipblasStatus_t algoGetHeuristic(int requestedAlgoCount, const GemmPreference& pref,
                                     std::vector<hipblasLtMatmulHeuristicResult_t>& results);

    /// INVALID_VALUE if it does not fit. Otherwise gives the workspace that it needs, and lets `algo` use that much.
    hipblasStatus_t isAlgoSupported(hipblasLtMatmulAlgo_t& algo, size_t& workspaceBytes);
    hipblasStatus_t isAlgoSupported(hipblasLtMatmulAlgo_t& algo, GemmTuning& tuning, size_t& workspaceBytes);

    /// The size of the workspace that `initialize` gets. Without it, that must be the size that the algorithm needs.
    void setMaxWorkspaceBytes(size_t workspaceBytes);
    size_t getMaxWorkspaceBytes() const;

    /// Touches no device memory, so the last two arguments change nothing.
    hipblasStatus_t initialize(const hipblasLtMatmulAlgo_t& algo, void* workspace, bool useUserArgs = true,
                               hipStream_t stream = nullptr);
    hipblasStatus_t initialize(const hipblasLtMatmulAlgo_t& algo, GemmTuning& tuning, void* workspace,
                               bool useUserArgs = true, hipStream_t stream = nullptr);

    hipblasStatus_t run(hipStream_t stream, hipEvent_t start = nullptr, hipEvent_t stop = nullptr);

    GemmType getGemmType();
    size_t getGemmCount();
    /// Empty before `initialize`.
    std::string getSolutionName();
    std::string getKernelName();

protected:
    GemmInstance(hipblasLtHandle_t handle, GemmType type);

    GemmType m_gemm_type;
    size_t m_gemm_count = 0;
    std::vector<GemmProblemType> m_problem_types;
    hipblasLtHandle_t m_handle;
    std::shared_ptr<void> m_data;
};

class HIPBLASLT_EXPORT Gemm : public GemmInstance {
public:
    Gemm(hipblasLtHandle_t handle, hipblasOperation_t opA, hipblasOperation_t opB, hipDataType typeA, hipDataType typeB,
         hipDataType typeC, hipDataType typeD, hipblasComputeType_t typeCompute);
    /// If the problem is refused, the object has none, and later calls give INVALID_VALUE.
    Gemm(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc, const void* alpha, const void* A,
         hipblasLtMatrixLayout_t Adesc, const void* B, hipblasLtMatrixLayout_t Bdesc, const void* beta, const void* C,
         hipblasLtMatrixLayout_t Cdesc, void* D, hipblasLtMatrixLayout_t Ddesc);
    Gemm(Gemm&& other) noexcept;
    Gemm& operator=(Gemm&& other) noexcept;

    /// With packed matrices. After any setProblem, initialize again.
    hipblasStatus_t setProblem(int64_t m, int64_t n, int64_t k, int64_t batch_count, GemmEpilogue& epilogue,
                               GemmInputs& inputs);
    hipblasStatus_t setProblem(int64_t m, int64_t n, int64_t k, int64_t batch_count, int64_t lda, int64_t ldb,
                               int64_t ldc, int64_t ldd, int64_t strideA, int64_t strideB, int64_t strideC,
                               int64_t strideD, GemmEpilogue& epilogue, GemmInputs& inputs, GemmProblemType& type);
    hipblasStatus_t setProblem(hipblasLtMatmulDesc_t desc, const void* alpha, const void* A,
                               hipblasLtMatrixLayout_t Adesc, const void* B, hipblasLtMatrixLayout_t Bdesc,
                               const void* beta, const void* C, hipblasLtMatrixLayout_t Cdesc, void* D,
                               hipblasLtMatrixLayout_t Ddesc);

    GemmProblemType getProblemTypes();
};

/// One problem of a GroupedGemm. A stride 1 is a leading dimension, and a stride 2 a batch stride.
struct __attribute__((packed)) UserArguments {
    uint32_t m;
    uint32_t n;
    uint32_t batch;
    uint32_t k;
    void* d;
    void* c;
    void* a;
    void* b;
    uint32_t strideD1;
    uint32_t strideD2;
    uint32_t strideC1;
    uint32_t strideC2;
    uint32_t strideA1;
    uint32_t strideA2;
    uint32_t strideB1;
    uint32_t strideB2;
    int8_t alpha[16]; ///< Begins with a value of the compute type.
    int8_t beta[16];
    void* scaleA;
    void* scaleB;
    void* scaleC;
    void* scaleD;
    void* scaleAlphaVec;
    void* bias;
    int biasType; ///< This and `activationType` report what setProblem fixed. Changing them has no effect.
    uint32_t reserved;
    void* e;
    uint32_t strideE1;
    uint32_t strideE2;
    float act0;
    float act1;
    int activationType;
};

/// Problems of any sizes in one launch. They share their types, transposes and kind of epilogue.
class HIPBLASLT_EXPORT GroupedGemm : public GemmInstance {
    using Sizes = std::vector<int64_t>;
    using Layouts = std::vector<hipblasLtMatrixLayout_t>;
    using Addresses = std::vector<void*>;

public:
    GroupedGemm(hipblasLtHandle_t handle, hipblasOperation_t opA, hipblasOperation_t opB, hipDataType typeA,
                hipDataType typeB, hipDataType typeC, hipDataType typeD, hipblasComputeType_t typeCompute);
    /// If the problems are refused, the object has none, and later calls give INVALID_VALUE.
    GroupedGemm(hipblasLtHandle_t handle, std::vector<hipblasLtMatmulDesc_t>& desc, Addresses& alpha, Addresses& A,
                Layouts& Adesc, Addresses& B, Layouts& Bdesc, Addresses& beta, Addresses& C, Layouts& Cdesc,
                Addresses& D, Layouts& Ddesc);
    GroupedGemm(GroupedGemm&& other) noexcept;
    GroupedGemm& operator=(GroupedGemm&& other) noexcept;

    /// As Gemm's, with an entry for each problem. Sizes may be 0, and the last epilogue serves the problems after it.
    hipblasStatus_t setProblem(Sizes& m, Sizes& n, Sizes& k, Sizes& batch_count, std::vector<GemmEpilogue>& epilogue,
                               std::vector<GemmInputs>& inputs);
    hipblasStatus_t setProblem(Sizes& m, Sizes& n, Sizes& k, Sizes& batch_count, Sizes& lda, Sizes& ldb, Sizes& ldc,
                               Sizes& ldd, Sizes& strideA, Sizes& strideB, Sizes& strideC, Sizes& strideD,
                               std::vector<GemmEpilogue>& epilogue, std::vector<GemmInputs>& inputs,
                               GemmProblemType& type);
    hipblasStatus_t setProblem(std::vector<hipblasLtMatmulDesc_t>& desc, Addresses& alpha, Addresses& A, Layouts& Adesc,
                               Addresses& B, Layouts& Bdesc, Addresses& beta, Addresses& C, Layouts& Cdesc,
                               Addresses& D, Layouts& Ddesc);

    /// Has one entry, which all problems share.
    std::vector<GemmProblemType> getProblemTypes();

    /// Writes a UserArguments for each problem, on the host.
    hipblasStatus_t getDefaultValueForDeviceUserArguments(void* hostUserArgs);

    using GemmInstance::run;
    /// Runs the problems that an array of UserArguments on the device describes, which may be larger than those set.
    hipblasStatus_t run(void* deviceUserArgs, hipStream_t stream);
};

HIPBLASLT_EXPORT std::string gemmType2String(GemmType type);

/// Every solution that fits these types at some size, by strictly rising index.
HIPBLASLT_EXPORT hipblasStatus_t getAllAlgos(hipblasLtHandle_t handle, GemmType type, hipblasOperation_t opA,
                                             hipblasOperation_t opB, hipDataType typeA, hipDataType typeB,
                                             hipDataType typeC, hipDataType typeD, hipblasComputeType_t typeCompute,
                                             std::vector<hipblasLtMatmulHeuristicResult_t>& results);

/// Appends a result for each index that the device knows. INVALID_VALUE if it knows none of them.
HIPBLASLT_EXPORT hipblasStatus_t getAlgosFromIndex(hipblasLtHandle_t handle, std::vector<int>& indices,
                                                   std::vector<hipblasLtMatmulHeuristicResult_t>& results);

/// An index is derived from the solution's name, so it stays the same from one release to the next.
HIPBLASLT_EXPORT int getIndexFromAlgo(hipblasLtMatmulAlgo_t& algo);

/// Empty if the device has no such solution.
HIPBLASLT_EXPORT std::string getSolutionNameFromAlgo(hipblasLtHandle_t handle, hipblasLtMatmulAlgo_t& algo);
HIPBLASLT_EXPORT std::string getKernelNameFromAlgo(hipblasLtHandle_t handle, hipblasLtMatmulAlgo_t& algo);

/// As `GemmInstance::isAlgoSupported`.
HIPBLASLT_EXPORT hipblasStatus_t matmulIsAlgoSupported(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc,
                                                       const void* alpha, hipblasLtMatrixLayout_t Adesc,
                                                       hipblasLtMatrixLayout_t Bdesc, const void* beta,
                                                       hipblasLtMatrixLayout_t Cdesc, hipblasLtMatrixLayout_t Ddesc,
                                                       hipblasLtMatmulAlgo_t& algo, size_t& workspaceBytes);

/// 1 if an Equality entry or the tuning file decides this problem, 0 if not, and -1 if the problem is refused.
HIPBLASLT_EXPORT int matmulIsTuned(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc, hipblasLtMatrixLayout_t Adesc,
                                   hipblasLtMatrixLayout_t Bdesc, hipblasLtMatrixLayout_t Cdesc,
                                   hipblasLtMatrixLayout_t Ddesc);

HIPBLASLT_EXPORT hipblasStatus_t copyMatmul(hipblasLtMatmulDesc_t source, hipblasLtMatmulDesc_t destination);

} // namespace hipblaslt_ext
