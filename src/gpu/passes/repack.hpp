// Copies inputs into the workspace in the form that the fastest kernels read: aligned, and K-major or in a
// 16-bit type if they need it.
#pragma once

#include "gpu/catalogue.hpp"
#include "gpu/driver.hpp"
#include "kernels/common/gemm.hpp"

#include <cstddef>
#include <optional>
#include <vector>

namespace tesselt::gpu {

/// What a kernel asks of its inputs, besides alignment.
struct InputForm {
    bool a_k_major = false;
    bool b_k_major = false;
    Type widened =
        Type::none; ///< The 16-bit type that both must have, with no block scales. Neither is then transposed.
};

/// Whether the input's elements are not simply its values in this type.
inline bool must_widen(const Input& input, const Blocks& blocks, Type widened) {
    return widened != Type::none && (input.type != widened || input.rounded != widened || blocks.present());
}

struct RepackPlan {
    Gemm panel; ///< The first and largest sub-problem, as the product sees it. The copies' pointers are null.
    int panels_m = 1;
    int panels_n = 1;
    std::size_t bytes = 0; ///< At the start of the workspace. A multiple of 256.
    double us = 0;         ///< All the repacking together.
    bool copies_a = false;
    bool copies_b = false;
    bool m_outermost = true;
    Type widened = Type::none;
    std::size_t b_offset = 0; ///< From the copy of A to the copy of B.
};

/// For sm_90. A problem whose copies do not fit is cut along m and n into panels of a multiple of 256 rows. It is
/// never cut along k, so the result does not depend on the workspace.
class Repack {
public:
    explicit Repack(const Driver& driver);

    /// An input is copied if its alignment is below 16, or if it lacks the form. There is no plan if
    /// the workspace is too small to be of use; pointer arrays and `Bias::gradient_d` must fit whole. No pointer is
    /// looked at, and any workspace from the plan's bytes up to `workspace_bytes` gives the same plan.
    [[nodiscard]] static std::optional<RepackPlan> plan(const Gemm& gemm, InputForm form, std::size_t workspace_bytes);

    /// Calls `product(const Gemm& panel)` for each panel, after enqueueing the copies that it reads.
    template <class Product>
    void launch(const RepackPlan& plan, const Gemm& gemm, void* workspace, Stream stream, Product&& product) const {
        for (int step = 0; step < plan.panels_m * plan.panels_n; ++step) {
            const Gemm panel = prepare(plan, gemm, workspace, stream, step);
            product(panel);
        }
    }

private:
    /// Copies what the previous step has not left in place.
    Gemm prepare(const RepackPlan& plan, const Gemm& gemm, void* workspace, Stream stream, int step) const;

    const Driver& driver_;
    KernelId kernel_;
    KernelId widen_;
};

std::vector<KernelSource> repack_kernels();

} // namespace tesselt::gpu
