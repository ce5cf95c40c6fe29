#pragma once

#include "tesselt/problem.hpp"

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tesselt::tools {

/// What fills A, B, C, the bias and an auxiliary input.
enum class Data : std::uint8_t {
    integers, ///< -3 to 3, or any 4-bit value, with scales that are short binary fractions. Results must be exact.
    normal,
    centred,  ///< Uniform from -1/2 to 1/2.
    positive, ///< Uniform from 0 to 1.
    trigonometric,
    extremes, ///< A is near f16's largest value, and B near its smallest normal one.
    ones,
    zeros,
};

/// How many elements past a 256-byte boundary each operand begins.
struct Offsets {
    int a = 0;
    int b = 0;
    int c = 0;
    int d = 0;
    int aux = 0;
    int vectors = 0; ///< The bias, the scales, the block scales and the other small operands.

    bool operator==(const Offsets&) const = default;
};

enum class Spread : std::uint8_t {
    even,
    skewed, ///< The nth largest group has 1/n of the largest, as popular experts do.
    ragged, ///< At random, with about a quarter of the groups empty.
};

/// How a problem with groups of m, n or k is cut. The case's seed decides which group gets which share.
struct Groups {
    Spread spread = Spread::even;
    std::int64_t rest = 0;             ///< What is left past the last group.
    std::vector<std::int64_t> sizes{}; ///< One for each group. If given, they replace the other two.

    bool operator==(const Groups&) const = default;
};

/// What one member has of its own, besides its data.
struct MemberShape {
    struct Steps {
        std::int64_t ld = packed;
        std::int64_t stride = packed;

        bool operator==(const Steps&) const = default;
    };

    std::int64_t m = 0;
    std::int64_t n = 0;
    std::int64_t k = 0;
    std::int64_t batch = 1;
    std::array<Steps, 5> steps{}; ///< Of A, B, C, D and the auxiliary matrix.

    bool operator==(const MemberShape&) const = default;
};

/// All that it takes to run a problem again. If alpha is 0, A and B are full of NaN; so is C if beta is 0, and so is
/// whatever belongs to an empty group or to none.
struct Case {
    std::string name{}; ///< Its family in a workload.
    Problem problem{};
    std::complex<double> alpha = 1;
    std::complex<double> beta = 0;
    bool device_alpha = false;
    bool device_beta = false;
    bool c_equal_d = false;
    Offsets offsets{};
    Data data = Data::integers;
    std::uint64_t seed = 0;
    std::size_t workspace_bytes = 0;
    Groups groups{};
    std::vector<MemberShape> members{}; ///< One for each of `problem.batch`. By default all have the problem's shape.

    bool operator==(const Case&) const = default;
};

/// Enqueues a case's product, by whatever route.
using Run = std::function<void(const Operands&, Stream)>;

} // namespace tesselt::tools
