// The smallest products on the CPU take less time than binding a whole `Gemm` does.
#pragma once

#include "core/backend.hpp"

#include <cstdint>
#include <memory>

namespace tesselt {

/// One product with no epilogue but alpha and beta, which a back end has prepared. C is stored like D.
class Shortcut {
public:
    /// Null if the problem has more to it, or the back end has none. `gemm` is the problem's normal form.
    static std::unique_ptr<const Shortcut> make(const Backend& backend, Choice choice, const Problem& problem,
                                                const Gemm& gemm);

    Shortcut(const Shortcut&) = delete;
    Shortcut& operator=(const Shortcut&) = delete;
    virtual ~Shortcut() = default;

    /// Returns false, having done nothing, unless the operands are beyond doubt. `NormalForm::bind` then judges them.
    [[nodiscard]] bool try_run(const Operands& operands) const {
        const void* c = operands.beta.real() != 0 ? operands.c : operands.d;
        const auto bits = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
        if (operands.a == nullptr || operands.b == nullptr || c == nullptr || operands.d == nullptr ||
            ((bits(operands.a) | bits(operands.b) | bits(c) | bits(operands.d)) & (alignment_ - 1)) != 0 ||
            (bits(operands.device_alpha) | bits(operands.device_beta)) != 0 || operands.alpha.imag() != 0 ||
            operands.beta.imag() != 0 || (operands.workspace.data == nullptr && operands.workspace.bytes > 0)) {
            return false;
        }
        return run(transposed_ ? operands.b : operands.a, transposed_ ? operands.a : operands.b, c, operands.d,
                   operands.alpha.real(), operands.beta.real());
    }

protected:
    explicit Shortcut(const Gemm& gemm)
        : alignment_(static_cast<std::uintptr_t>(size_of(gemm.sum_type))), transposed_(gemm.transposed) {}

private:
    /// Gives the bits that `launch` would, or declines.
    virtual bool run(const void* a, const void* b, const void* c, void* d, double alpha, double beta) const = 0;

    std::uintptr_t alignment_; // No operand is wider than the sums.
    bool transposed_;
};

} // namespace tesselt
