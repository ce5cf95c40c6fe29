#pragma once

#include "core/shortcut.hpp"
#include "cpu/config.hpp"
#include "cpu/kernels.hpp"

#include <memory>

namespace tesselt::cpu {

/// Whether each batch is so small that cutting it into blocks would cost about as much as multiplying it.
bool is_small(const Arithmetic& math, const Config& config, const Gemm& gemm);

/// Runs a small problem with no epilogue but alpha and beta, or returns false.
bool multiply_if_small(const InstructionSet& set, const Config& config, const Gemm& gemm);

/// The same with its steps worked out beforehand, or null.
std::unique_ptr<const Shortcut> small_shortcut(const InstructionSet& set, const Config& config, const Gemm& gemm);

} // namespace tesselt::cpu
