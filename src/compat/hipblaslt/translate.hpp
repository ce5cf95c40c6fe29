// From descriptors to a Problem and its Operands. Whatever the engine checks is left to it.
#pragma once

#include "compat/hipblaslt/objects.hpp"
#include "tesselt/problem.hpp"

#include <complex>

namespace tesselt::lt {

// `name` is the argument's, for messages.
Type type_of(hipDataType type, const char* name);
Op op_of(hipblasOperation_t op, const char* name);

/// Refuses a layout unless op(it) has these sizes.
Matrix matrix_of(const Layout& layout, Op op, std::int64_t rows, std::int64_t cols, const char* name);

std::complex<double> read_scalar(const void* host, Type type);

void check_arithmetic(hipblasComputeType_t compute_type, hipDataType scale_type);
void check_scheduling(hipblasLtStreamKTileSchedulingMode_t stream_k);

/// The type of alpha and beta where no descriptor gives one.
hipDataType default_scale_type(hipblasComputeType_t compute_type, hipDataType input);

/// The descriptors of one product.
struct Product {
    const Handle& handle;
    const MatmulDesc& desc;
    const Layout& a;
    const Layout& b;
    const Layout& c;
    const Layout& d;
};

Product product_of(hipblasLtHandle_t handle, hipblasLtMatmulDesc_t desc, hipblasLtMatrixLayout_t a,
                   hipblasLtMatrixLayout_t b, hipblasLtMatrixLayout_t c, hipblasLtMatrixLayout_t d);

/// `sm_count_target` is that of a preference, which ranks between the descriptor's and the handle's.
Problem problem_of(const Product& product, std::int32_t sm_count_target = 0);

/// What a call passes beside its descriptors.
struct Pointers {
    const void* alpha;
    const void* a;
    const void* b;
    const void* beta;
    const void* c;
    void* d;
};

/// Reads alpha and beta if they are on the host.
Operands operands_of(const MatmulDesc& desc, const Problem& problem, const Pointers& pointers);

} // namespace tesselt::lt
