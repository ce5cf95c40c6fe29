#include "tools/solution_run.hpp"

#include "core/fail.hpp"
#include "core/shortcut.hpp"
#include "select/select.hpp"
#include "tools/row.hpp"

#include <algorithm>

namespace tesselt::tools {

BoundProblem::BoundProblem(const Backend& backend, const Problem& problem, const Operands& operands)
    : backend_(&backend), problem_(problem), form_(problem, backend.info()), gemm_(form_.bind(operands)),
      workspace_bytes_(operands.workspace.bytes) {
    for (i64* size : {&gemm_.m, &gemm_.n, &gemm_.batch}) {
        *size = std::max<i64>(*size, 1); // Back ends never see an empty problem.
    }
}

Choice BoundProblem::default_choice() const { return select(*backend_, gemm_, workspace_bytes_).choice; }

Run BoundProblem::run(Choice choice) const {
    const Fit fitted = fit(choice);
    if (!fitted) {
        fail(Status::not_supported, "{} does not fit: {}", backend_->solutions()[choice.id].name, fitted.misfit);
    }
    const std::shared_ptr<const Shortcut> shortcut = Shortcut::make(*backend_, choice, problem_, form_.gemm());
    return [backend = backend_, form = form_, choice, bytes = fitted.workspace_bytes,
            shortcut](const Operands& operands, Stream stream) {
        if (shortcut != nullptr && shortcut->try_run(operands)) {
            return;
        }
        const Gemm gemm = form.bind(operands);
        if (!form.empty()) {
            backend->launch(choice, gemm, {operands.workspace.data, bytes}, stream);
        } else if (gemm.amax != nullptr) {
            backend->zero(gemm.amax, static_cast<std::size_t>(size_of(gemm.epilogue_type)), stream);
        }
    };
}

std::string choice_name(const Backend& backend, Choice choice) {
    return backend.solutions()[choice.id].name +
           (choice.split_k > 0 ? fmt::format(" --splitk {}", choice.split_k) : "") +
           (choice.tile_band > 0 ? fmt::format(" --wgm {}", choice.tile_band) : "");
}

std::string replay_flags(const Backend& backend, Choice choice, const Case& source) {
    return fmt::format("--solution {} {}", choice_name(backend, choice), flags_of(source));
}

} // namespace tesselt::tools
