#include "compat/hipblaslt/ext_product.hpp"

#include "tesselt/matmul.hpp"

#include <limits>

namespace tesselt::lt {
namespace {

Layout packed_layout(hipDataType type, std::int64_t rows, std::int64_t cols, std::int64_t batch,
                     hipblasOperation_t op = HIPBLAS_OP_N, hipblasLtOrder_t order = HIPBLASLT_ORDER_COL) {
    Layout layout{type, op == HIPBLAS_OP_N ? rows : cols, op == HIPBLAS_OP_N ? cols : rows};
    layout.ld = order == HIPBLASLT_ORDER_ROW ? layout.cols : layout.rows;
    if (__builtin_mul_overflow(rows, cols, &layout.stride)) {
        refuse(invalid, {"a matrix of ", rows, " x ", cols, " overflows the address space"});
    }
    if (batch < 1 || batch > std::numeric_limits<std::int32_t>::max()) {
        refuse(invalid, {"batch_count is ", batch, ", but must be from 1 to 2^31 - 1"});
    }
    layout.batch_count = static_cast<std::int32_t>(batch);
    layout.order = order;
    return layout;
}

} // namespace

ExtProduct::ExtProduct(const hipblaslt_ext::GemmProblemType& type, std::int64_t m, std::int64_t n, std::int64_t k,
                       std::int64_t batch)
    : desc{type.getTypeCompute(), default_scale_type(type.getTypeCompute(), type.getTypeA()), type.getOpA(),
           type.getOpB()},
      layouts{packed_layout(type.getTypeA(), m, k, batch, type.getOpA(), type.getOrderA()),
              packed_layout(type.getTypeB(), k, n, batch, type.getOpB(), type.getOrderB()),
              packed_layout(type.getTypeC(), m, n, batch), packed_layout(type.getTypeD(), m, n, batch)} {}

void ExtProduct::space(const std::array<std::int64_t, 4>& lds, const std::array<std::int64_t, 4>& strides) {
    for (std::size_t i = 0; i < layouts.size(); ++i) {
        layouts[i].ld = lds[i];
        layouts[i].stride = strides[i];
    }
}

hipblaslt_ext::GemmProblemType problem_type_of(const Product& product) {
    hipblaslt_ext::GemmProblemType type(product.desc.op_a, product.desc.op_b, product.a.type, product.b.type,
                                        product.c.type, product.d.type, product.desc.compute_type);
    type.setOrderA(product.a.order);
    type.setOrderB(product.b.order);
    return type;
}

Job job_of(const Product& product, const Pointers& pointers, const void* alpha_vector) {
    Job job{problem_of(product), {}};
    job.operands = operands_of(product.desc, job.problem, pointers);
    if (alpha_vector != nullptr) {
        job.problem.epilogue.alpha_vector = true;
        job.operands.alpha_vector = alpha_vector;
    }
    const Plan validated(job.problem, {.device = product.handle.device});
    return job;
}

Job job_of(hipblasLtHandle_t handle, ExtProduct product, const hipblaslt_ext::GemmEpilogue& epilogue,
           const hipblaslt_ext::GemmInputs& inputs) {
    MatmulDesc& desc = product.desc;
    desc.epilogue = epilogue.getMode();
    desc.bias_type = epilogue.getBiasDataType();
    desc.aux_type = epilogue.getAuxDataType();
    desc.aux_ld = epilogue.getAuxLeadingDimension();
    desc.aux_stride = epilogue.getAuxBatchStride();
    desc.scale_mode_a = epilogue.getScalingAType();
    desc.scale_mode_b = epilogue.getScalingBType();
    desc.clamp_low = epilogue.getAct0();
    desc.clamp_high = epilogue.getAct1();
    desc.scale_a = inputs.getScaleA();
    desc.scale_b = inputs.getScaleB();
    desc.scale_c = inputs.getScaleC();
    desc.scale_d = inputs.getScaleD();
    desc.scale_aux = inputs.getScaleAux();
    // GemmInputs declares even its outputs const.
    desc.bias = const_cast<void*>(inputs.getBias());
    desc.aux = const_cast<void*>(inputs.getAux());
    desc.amax = const_cast<void*>(inputs.getAmaxD());
    void* d = const_cast<void*>(inputs.getD());
    return job_of(product.on(handle),
                  {inputs.getAlpha(), inputs.getA(), inputs.getB(), inputs.getBeta(), inputs.getC(), d},
                  inputs.getScaleAlphaVec());
}

} // namespace tesselt::lt
