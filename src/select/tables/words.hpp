// How table files spell enumerations. Each list is in the order of the enumerators.
#pragma once

#include "select/tables/entry.hpp"

#include <array>
#include <cstddef>
#include <string_view>

namespace tesselt {

template <std::size_t size> using Words = std::array<std::string_view, size>;

inline constexpr Words<2> table_words{"equality", "grid"};
inline constexpr Words<4> precision_words{"standard", "pedantic", "tf32", "fast_accumulate"};
inline constexpr Words<5> weight_words{"plain", "light", "activation", "aux", "bias_gradient"};
inline constexpr Words<4> grouping_words{"none", "n", "k", "members"};
inline constexpr Words<4> transpose_words{"NN", "NT", "TN", "TT"};

template <class Enum, std::size_t size> std::string_view word_for(Enum value, const Words<size>& words) {
    return words.at(static_cast<std::size_t>(value));
}

inline std::string_view transposes_of(const Kind& kind) {
    return word_for(2 * static_cast<int>(kind.trans_a) + static_cast<int>(kind.trans_b), transpose_words);
}

} // namespace tesselt
