#include "core/backend.hpp"

#include "core/fail.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <atomic>

namespace tesselt {
namespace {

/// What an earlier release called this solution, as users' tuning files and stored indices still do. Else empty.
std::string former_name(const std::string& name) {
    constexpr std::string_view now = "16_64x64x64_convert";
    const std::size_t at = name.find(now);
    return at == std::string::npos ? "" : std::string(name).replace(at, now.size(), "16_64x64x32_convert");
}

} // namespace

std::int32_t index_of(std::string_view name) {
    constexpr std::uint32_t marker = 1U << 30;
    const char* text = name.data();
    return static_cast<std::int32_t>(XXH32(text != nullptr ? text : "", name.size(), 0) % marker + marker);
}

std::optional<std::uint32_t> Backend::find(std::int32_t index) const {
    const auto found = ids_.find(index);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::uint32_t> Backend::find(std::string_view name) const {
    const auto id = find(index_of(name));
    return id && (solutions()[*id].name == name || former_name(solutions()[*id].name) == name) ? id : std::nullopt;
}

std::uint64_t Backend::next_serial() {
    static std::atomic<std::uint64_t> last;
    return ++last;
}

void Backend::index_solutions() {
    const auto all = solutions();
    ids_.reserve(all.size());
    for (std::uint32_t id = 0; id < all.size(); ++id) {
        const auto [other, fresh] = ids_.emplace(index_of(all[id].name), id);
        if (!fresh) {
            fail(Status::no_device, "solutions {} and {} have one index", all[id].name, all[other->second].name);
        }
        if (const std::string former = former_name(all[id].name); !former.empty()) {
            ids_.emplace(index_of(former), id);
        }
    }
}

} // namespace tesselt
