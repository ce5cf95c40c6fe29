#include "core/names.hpp"

#include <algorithm>
#include <array>

namespace tesselt {
namespace {

constexpr std::array<std::string_view, 18> type_names{"none", "f64",       "f32",       "f16",  "bf16", "e4m3",
                                                      "e5m2", "e4m3_fnuz", "e5m2_fnuz", "i8",   "i32",  "c32",
                                                      "c64",  "e2m1",      "e2m3",      "e3m2", "u4",   "ue8m0"};

} // namespace

std::string_view name_of(Type type) {
    const auto index = static_cast<std::size_t>(type);
    return index < type_names.size() ? type_names[index] : "not a type";
}

std::optional<Type> type_named(std::string_view name) {
    const auto* found = std::ranges::find(type_names, name);
    return found == type_names.end() ? std::nullopt : std::optional(static_cast<Type>(found - type_names.begin()));
}

} // namespace tesselt
