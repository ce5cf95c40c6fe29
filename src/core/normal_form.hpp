#pragma once

#include "kernels/common/gemm.hpp"
#include "tesselt/device.hpp"
#include "tesselt/problem.hpp"

namespace tesselt {

/// Makes it the problem whose D is the transpose of this one's.
void transpose(Gemm& gemm);

/// A valid problem as back ends see it: column-major D, no transpose flags, and no defaults left.
class NormalForm {
public:
    /// Throws `Status::invalid_value` if the problem is invalid.
    NormalForm(const Problem& problem, const DeviceInfo& device);

    /// With null pointers, and assuming that A and B begin on 16-byte boundaries.
    [[nodiscard]] const Gemm& gemm() const { return gemm_; }

    /// Whether D has no elements. Such a problem writes no bias gradient either.
    [[nodiscard]] bool empty() const { return gemm_.m == 0 || gemm_.n == 0 || gemm_.batch == 0; }

    /// Checks a call's pointers and fills them in. The result may have a lower alignment, and k is 0 if alpha is.
    [[nodiscard]] Gemm bind(const Operands& operands) const;

private:
    void bind_extras(const Operands& operands, Gemm& gemm) const;
    void bind_scalars(const Operands& operands, Gemm& gemm) const;

    Gemm gemm_{};
    Epilogue epilogue_;
    bool plain_ = true;
};

} // namespace tesselt
