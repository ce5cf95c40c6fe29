#include "core/shortcut.hpp"

namespace tesselt {

std::unique_ptr<const Shortcut> Backend::shortcut(Choice /*choice*/, const Gemm& /*gemm*/) const { return nullptr; }

std::unique_ptr<const Shortcut> Shortcut::make(const Backend& backend, Choice choice, const Problem& problem,
                                               const Gemm& gemm) {
    const Epilogue& asked = problem.epilogue;
    const Epilogue none{.axis = asked.axis, .bias_type = asked.bias_type, .aux_matrix = asked.aux_matrix};
    const bool single = gemm.m > 0 && gemm.n > 0 && gemm.batch == 1 && problem.batching == Batching::strided;
    const bool c_is_like_d = gemm.c.type == gemm.d.type && gemm.c.row == gemm.d.row && gemm.c.col == gemm.d.col;
    return asked == none && single && c_is_like_d && gemm.plain() ? backend.shortcut(choice, gemm) : nullptr;
}

} // namespace tesselt
