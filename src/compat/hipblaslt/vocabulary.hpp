// What hipBLASLt's enumerators mean in Tesselt's terms.
#pragma once

#include "hipblaslt/hipblaslt.h"
#include "tesselt/types.hpp"

namespace tesselt::lt {

struct TypeRow {
    hipDataType key;
    Type type;
};

inline constexpr TypeRow type_table[] = {
    {HIP_R_16BF, Type::bf16},
    {HIP_R_16F, Type::f16},
    {HIP_R_32F, Type::f32},
    {HIP_R_8F_E4M3, Type::e4m3},
    {HIP_R_8F_E5M2, Type::e5m2},
    {HIP_R_8F_E4M3_FNUZ, Type::e4m3_fnuz},
    {HIP_R_8F_E5M2_FNUZ, Type::e5m2_fnuz},
    {HIP_R_8I, Type::i8},
    {HIP_R_32I, Type::i32},
    {HIP_R_64F, Type::f64},
    {HIP_C_32F, Type::c32},
    {HIP_C_64F, Type::c64},
    {HIP_R_4F_E2M1, Type::e2m1},
    {HIP_R_6F_E2M3, Type::e2m3},
    {HIP_R_6F_E3M2, Type::e3m2},
};

struct OpRow {
    hipblasOperation_t key;
    Op op;
};

inline constexpr OpRow op_table[] = {
    {HIPBLAS_OP_N, Op::none},
    {HIPBLAS_OP_T, Op::transpose},
    {HIPBLAS_OP_C, Op::conjugate_transpose},
};

struct ComputeRow {
    hipblasComputeType_t key;
    Type sums; ///< For complex inputs, the type of each part.
    Precision precision = Precision::standard;
    Type rounded = Type::none; ///< What inputs of 16 bits or more are rounded to.
};

inline constexpr ComputeRow compute_table[] = {
    {HIPBLAS_COMPUTE_32F, Type::f32},
    {HIPBLAS_COMPUTE_32F_PEDANTIC, Type::f32, Precision::pedantic},
    {HIPBLAS_COMPUTE_32F_FAST_TF32, Type::f32, Precision::tf32},
    {HIPBLAS_COMPUTE_32F_FAST_16F, Type::f32, Precision::standard, Type::f16},
    {HIPBLAS_COMPUTE_32F_FAST_16BF, Type::f32, Precision::standard, Type::bf16},
    {HIPBLAS_COMPUTE_16F, Type::f32},
    {HIPBLAS_COMPUTE_16F_PEDANTIC, Type::f32, Precision::pedantic},
    {HIPBLAS_COMPUTE_64F, Type::f64},
    {HIPBLAS_COMPUTE_64F_PEDANTIC, Type::f64, Precision::pedantic},
    {HIPBLAS_COMPUTE_32I, Type::i32},
    {HIPBLAS_COMPUTE_32I_PEDANTIC, Type::i32, Precision::pedantic},
};

struct EpilogueRow {
    hipblasLtEpilogue_t key;
    Activation activation = Activation::none;
    Bias bias = Bias::none;
    Aux aux = Aux::none;
};

inline constexpr EpilogueRow epilogue_table[] = {
    {HIPBLASLT_EPILOGUE_DEFAULT},
    {HIPBLASLT_EPILOGUE_BIAS, Activation::none, Bias::add},
    {HIPBLASLT_EPILOGUE_BGRADA, Activation::none, Bias::gradient_a},
    {HIPBLASLT_EPILOGUE_BGRADB, Activation::none, Bias::gradient_b},
    {HIPBLASLT_EPILOGUE_RELU, Activation::relu},
    {HIPBLASLT_EPILOGUE_RELU_BIAS, Activation::relu, Bias::add},
    {HIPBLASLT_EPILOGUE_RELU_AUX, Activation::relu, Bias::none, Aux::output},
    {HIPBLASLT_EPILOGUE_RELU_AUX_BIAS, Activation::relu, Bias::add, Aux::output},
    {HIPBLASLT_EPILOGUE_DRELU, Activation::relu, Bias::none, Aux::gradient},
    {HIPBLASLT_EPILOGUE_DRELU_BGRAD, Activation::relu, Bias::gradient_d, Aux::gradient},
    {HIPBLASLT_EPILOGUE_GELU, Activation::gelu},
    {HIPBLASLT_EPILOGUE_GELU_BIAS, Activation::gelu, Bias::add},
    {HIPBLASLT_EPILOGUE_GELU_AUX, Activation::gelu, Bias::none, Aux::output},
    {HIPBLASLT_EPILOGUE_GELU_AUX_BIAS, Activation::gelu, Bias::add, Aux::output},
    {HIPBLASLT_EPILOGUE_DGELU, Activation::gelu, Bias::none, Aux::gradient},
    {HIPBLASLT_EPILOGUE_DGELU_BGRAD, Activation::gelu, Bias::gradient_d, Aux::gradient},
    {HIPBLASLT_EPILOGUE_SIGMOID, Activation::sigmoid},
    {HIPBLASLT_EPILOGUE_SWISH_EXT, Activation::silu},
    {HIPBLASLT_EPILOGUE_SWISH_BIAS_EXT, Activation::silu, Bias::add},
    {HIPBLASLT_EPILOGUE_CLAMP_EXT, Activation::clamp},
    {HIPBLASLT_EPILOGUE_CLAMP_BIAS_EXT, Activation::clamp, Bias::add},
    {HIPBLASLT_EPILOGUE_CLAMP_AUX_EXT, Activation::clamp, Bias::none, Aux::output},
    {HIPBLASLT_EPILOGUE_CLAMP_AUX_BIAS_EXT, Activation::clamp, Bias::add, Aux::output},
};

} // namespace tesselt::lt
