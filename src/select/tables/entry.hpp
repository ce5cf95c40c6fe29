// What a logic table records: which solutions were timed on which problem, and under which conditions.
#pragma once

#include "kernels/common/gemm.hpp"
#include "tesselt/problem.hpp"

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tesselt {

/// Epilogues that cost about the same. Scalars and beta do not count: selection never sees them.
enum class Weight : std::uint8_t {
    plain,
    light,         ///< A bias, vector scales, ReLU or clamp.
    activation,    ///< GELU, SiLU or sigmoid.
    aux,           ///< A second matrix is written or read.
    bias_gradient, ///< Sums across D or an input.
};

/// The block scales of one input.
struct BlockKind {
    Type type = Type::none; ///< `none` if there are none.
    std::uint8_t row_shift = 0;
    std::uint8_t k_shift = 0;   ///< 0 if one block covers all of k.
    bool rows_adjacent = false; ///< Whether neighbouring rows have neighbouring scales.
    bool zero_points = false;

    [[nodiscard]] bool present() const { return type != Type::none; }
    auto operator<=>(const BlockKind&) const = default;
};

/// Everything but its size that decides how fast a problem in normal form runs.
struct Kind {
    Type a = Type::none;
    Type b = Type::none;
    Type d = Type::none;
    Type round_a = Type::none; ///< `none` unless the caller asked for less precision than `a` has.
    Type round_b = Type::none;
    Precision precision = Precision::standard;
    bool trans_a = false;
    bool trans_b = false;
    std::array<std::uint8_t, 3> alignment{16, 16, 16}; ///< Of the lines of A, B and D, in bytes.
    Weight epilogue = Weight::plain;
    Grouping grouping = Grouping::none;
    bool gated = false;
    bool invariant = false;
    std::array<BlockKind, 2> blocks{}; ///< Of A and B.

    auto operator<=>(const Kind&) const = default;
};

/// m, n, k and batch, which counts the groups if there are any.
using Size = std::array<std::int64_t, 4>;

Kind kind_of(const Gemm& gemm);
inline Size size_of(const Gemm& gemm) { return {gemm.m, gemm.n, gemm.k, gemm.batch}; }

/// The same, but aligned and with a plain epilogue.
Kind basic(Kind kind);

/// The simplest problem whose normal form has this kind and size.
Problem problem_of(const Kind& kind, const Size& size);

/// Such as "bf16 TN" or "e4m3 x e5m2 -> bf16 TN, fast_accumulate".
std::string describe(const Kind& kind);
/// As C++, for the programs that turn tables into constants.
std::string initialiser_of(const Kind& kind);
/// Such as "4096x16x4096" or "64x64x64, batch 512".
std::string describe(const Size& size);

enum class Table : std::uint8_t {
    equality, ///< Decides its own size, and advises on sizes that differ from it along one axis.
    grid,     ///< Advises on the sizes around it.
    override, ///< From hipBLASLt's format, which records no conditions: decides its own size under any.
};

/// What was measured, apart from the device. Two entries with one key are duplicates.
struct EntryKey {
    Table table = Table::equality;
    Kind kind{};
    int units = 0;
    std::uint64_t workspace_bytes = 0; ///< The most that a candidate was allowed.
    Size size{};

    auto operator<=>(const EntryKey&) const = default;
};

struct SolutionTime {
    std::string solution;
    double us = 0;
};

inline constexpr std::size_t most_timings = 32;

/// One line of a table.
struct Entry {
    std::string arch;
    EntryKey key;
    std::vector<SolutionTime> timings; ///< The entry's solution, then the other finalists from fastest to slowest.
    int line = 0;                      ///< In the file that it came from.
};

} // namespace tesselt
