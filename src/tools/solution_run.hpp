// Running one solution directly on a back end. A plan may replace a solution that does not fit; this never does.
#pragma once

#include "core/backend.hpp"
#include "core/normal_form.hpp"
#include "tools/case.hpp"

#include <cstddef>
#include <string>

namespace tesselt::tools {

/// A problem with the alignments and the workspace of some operands.
class BoundProblem {
public:
    BoundProblem(const Backend& backend, const Problem& problem, const Operands& operands);

    [[nodiscard]] const Gemm& gemm() const { return gemm_; }
    [[nodiscard]] Fit fit(Choice choice) const { return backend_->fit(choice, gemm_, workspace_bytes_); }
    [[nodiscard]] Choice default_choice() const;

    /// For operands that are aligned like the first. Throws if the solution does not fit.
    [[nodiscard]] Run run(Choice choice) const;

private:
    const Backend* backend_;
    Problem problem_;
    NormalForm form_;
    Gemm gemm_;
    std::size_t workspace_bytes_;
};

/// The solution's name, and any overrides.
std::string choice_name(const Backend& backend, Choice choice);

/// Flags that run exactly this solution on this case.
std::string replay_flags(const Backend& backend, Choice choice, const Case& source);

} // namespace tesselt::tools
