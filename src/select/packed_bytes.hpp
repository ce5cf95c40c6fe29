// Small values side by side in one word, to be compared at once.
#pragma once

#include <cstdint>

namespace tesselt {

template <class... Small> std::uint64_t packed_bytes(Small... values) {
    static_assert(sizeof...(values) <= 8);
    std::uint64_t word = 0;
    ((word = word << 8 | static_cast<std::uint8_t>(values)), ...);
    return word;
}

} // namespace tesselt
