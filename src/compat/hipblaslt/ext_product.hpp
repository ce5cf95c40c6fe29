// The value classes of hipblaslt_ext as the descriptors of the C API, so that one translation serves both.
#pragma once

#include "compat/hipblaslt/translate.hpp"
#include "hipblaslt/hipblaslt-ext.hpp"

#include <array>
#include <cstdint>

namespace tesselt::lt {

/// The descriptors of a product of packed matrices with no epilogue, for the caller to adjust.
struct ExtProduct {
    ExtProduct(const hipblaslt_ext::GemmProblemType& type, std::int64_t m, std::int64_t n, std::int64_t k,
               std::int64_t batch);

    /// Gives A, B, C and D these leading dimensions and strides.
    void space(const std::array<std::int64_t, 4>& lds, const std::array<std::int64_t, 4>& strides);

    [[nodiscard]] Product on(hipblasLtHandle_t handle) const {
        return {object<Handle>(handle, "handle"), desc, layouts[0], layouts[1], layouts[2], layouts[3]};
    }

    MatmulDesc desc;
    std::array<Layout, 4> layouts; ///< A, B, C and D.
};

hipblaslt_ext::GemmProblemType problem_type_of(const Product& product);

/// A valid problem and its memory.
struct Job {
    Problem problem;
    Operands operands;
};

Job job_of(const Product& product, const Pointers& pointers, const void* alpha_vector = nullptr);
Job job_of(hipblasLtHandle_t handle, ExtProduct product, const hipblaslt_ext::GemmEpilogue& epilogue,
           const hipblaslt_ext::GemmInputs& inputs);

} // namespace tesselt::lt
