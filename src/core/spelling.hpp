// A problem in the vocabulary of hipblaslt-bench, which logs, workload files and reports share.
#pragma once

#include "tesselt/problem.hpp"

#include <complex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tesselt {

/// Such as "bf16_r", "f8_fnuz_r" or "f32_c".
std::string_view bench_name(Type type);
/// Also reads the one-letter BLAS names.
std::optional<Type> bench_type(std::string_view name);

std::string_view bench_name(Activation activation);
std::optional<Activation> bench_activation(std::string_view name);

/// The keys of the fields of `BlockScales`.
struct BlockKeys {
    std::string_view type, rows, k, row_stride, k_stride, stride, zero_points;
};
inline constexpr BlockKeys a_block_keys{"block_type_a",     "block_rows_a",   "block_k_a",    "block_row_stride_a",
                                        "block_k_stride_a", "block_stride_a", "zero_points_a"};
inline constexpr BlockKeys b_block_keys{"block_type_b",     "block_rows_b",   "block_k_b",    "block_row_stride_b",
                                        "block_k_stride_b", "block_stride_b", "zero_points_b"};

/// A key of a workload file. Its value is a number, a word, `true`, `false`, or numbers with commas between.
struct Setting {
    std::string_view key;
    std::string value;
};
using Settings = std::vector<Setting>;

/// Everything that is needed to build the problem again. Throws `Status::invalid_value` if it is invalid.
Settings settings_of(const Problem& problem, std::complex<double> alpha = 1, std::complex<double> beta = 0);

/// One line of a workload file, "- { function: matmul, M: 640, ... }", with no newline.
std::string as_yaml(const Settings& settings);

/// The arguments of hipblaslt-bench, "-m 640 ...".
std::string as_flags(const Settings& settings);

} // namespace tesselt
