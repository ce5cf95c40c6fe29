#include "cpu/code_tables.hpp"

#include "kernels/common/quantised.hpp"

#include <array>

namespace tesselt::cpu {
namespace {

constexpr int most_zero_point = 255;

template <Type element> const char* nibbles_as(Type type) {
    struct Tables {
        std::array<Stored<element>, 16> e2m1;
        std::array<Stored<element>, most_zero_point + 16> integers;
    };
    alignas(64) static const Tables tables = [] {
        Tables made{};
        for (u32 code = 0; code < made.e2m1.size(); ++code) {
            made.e2m1[code] = encode<element>(packed_value(Type::e2m1, code));
        }
        for (std::size_t i = 0; i < made.integers.size(); ++i) {
            made.integers[i] = encode<element>(static_cast<float>(i) - most_zero_point);
        }
        return made;
    }();
    return reinterpret_cast<const char*>(type == Type::u4 ? &tables.integers[most_zero_point - usual_zero_point]
                                                          : tables.e2m1.data());
}

template <Type type> const char* bytes_of_codes() {
    alignas(64) static const auto table = [] {
        std::array<char, 512> made{};
        for (std::size_t code = 0; code < 256; ++code) {
            const u16 value = encode<Type::bf16>(decode<float, type>(static_cast<Stored<type>>(code)));
            made[code] = static_cast<char>(value);
            made[256 + code] = static_cast<char>(value >> 8);
        }
        return made;
    }();
    return table.data();
}

} // namespace

const char* nibble_table(Type type, Type element) {
    return element == Type::bf16 ? nibbles_as<Type::bf16>(type) : nibbles_as<Type::f32>(type);
}

const char* byte_table(Type type) {
    switch (type) {
    case Type::e4m3: return bytes_of_codes<Type::e4m3>();
    case Type::e5m2: return bytes_of_codes<Type::e5m2>();
    case Type::e4m3_fnuz: return bytes_of_codes<Type::e4m3_fnuz>();
    case Type::e5m2_fnuz: return bytes_of_codes<Type::e5m2_fnuz>();
    default: return bytes_of_codes<Type::i8>();
    }
}

} // namespace tesselt::cpu
