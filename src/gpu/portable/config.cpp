#include "gpu/portable/config.hpp"

#include "core/fail.hpp"
#include "kernels/portable/arguments.hpp"

#include <algorithm>
#include <bit>

namespace tesselt::portable {
namespace {

constexpr bool all_fit(Target target, u32 kibibytes) {
    return std::ranges::all_of(tile_configs(target), [&](const TileConfig& config) {
        return config.work_bytes() + GeneralArguments::place_bytes <= kibibytes << 10;
    });
}
static_assert(all_fit(Target::sm_80, 99) && all_fit(Target::sm_90, 227));
static_assert(all_fit(Target::cdna3, 64) && all_fit(Target::cdna4, 64) && all_fit(Target::rdna4, 64));

bool is_as_stored(const Input& input) { return input.rounded == input.type; }

/// Kernels that read the inputs as they are in memory.
u32 direct_kinds(Target target, const Gemm& gemm) {
    // No such kernel for FP8 or f32 takes groups or gates.
    const bool converted_for_groups = !gemm.plain() && (is_fp8(gemm.a.type) || gemm.a.type == Type::f32);
    if (!is_as_stored(gemm.a) || !is_as_stored(gemm.b) || gemm.quantised() || converted_for_groups) {
        return 0;
    }
    const auto kind = [&](Format format, bool fma = false) { return kind_of({target, format, fma}, false); };
    const Math fp8{target, Format::fp8};
    const auto is_native_fp8 = [&](Type type) { return type == fp8.element_type() || type == fp8.e5m2_type(); };
    if (is_native_fp8(gemm.a.type) && is_native_fp8(gemm.b.type)) {
        return kind(Format::fp8);
    }
    switch (gemm.a.type == gemm.b.type ? gemm.a.type : Type::none) {
    case Type::f16: return kind(Format::f16);
    case Type::bf16: return kind(Format::bf16);
    case Type::f64: return kind(Format::f64);
    case Type::i8: return kind(Format::i8);
    case Type::f32:
        return kind(Format::f32, true) | (gemm.precision == Precision::pedantic ? 0 : kind(Format::f32)) |
               (gemm.precision == Precision::tf32 ? kind(Format::tf32) : 0);
    default: return 0;
    }
}

/// Kernels whose format holds every value of both inputs exactly.
u32 converting_kinds(Target target, const Gemm& gemm) {
    const auto kind = [&](Format format) { return kind_of({target, format}, true); };
    const auto both_fit = [&](Type type) {
        return (gemm.a.rounded == type || is_fp8(gemm.a.rounded)) && (gemm.b.rounded == type || is_fp8(gemm.b.rounded));
    };
    switch (gemm.sum_type) {
    case Type::c32: return kind(Format::c32);
    case Type::c64: return kind(Format::c64);
    case Type::f32:
        return kind(Format::f32) | (both_fit(Type::f16) ? kind(Format::f16) : 0) |
               (both_fit(Type::bf16) ? kind(Format::bf16) : 0);
    default: return 0;
    }
}

} // namespace

Target target_of(std::string_view arch) {
    if (arch.starts_with("sm_")) {
        return arch == "sm_90" ? Target::sm_90 : Target::sm_80;
    }
    if (arch == "gfx942" || arch == "gfx950") {
        return arch == "gfx942" ? Target::cdna3 : Target::cdna4;
    }
    if (arch != "gfx1200" && arch != "gfx1201") {
        fail(Status::no_device, "there are no kernels for the architecture {}", arch);
    }
    return Target::rdna4;
}

std::string_view name_of(Format format) {
    constexpr std::array names{"f16", "bf16", "tf32", "f32", "f64", "i8", "fp8", "c32", "c64"};
    return names.at(static_cast<std::size_t>(format));
}

std::string name_of(const TileConfig& config) {
    const bool mfma = config.math.format == Format::f32 && !config.math.fma;
    return fmt::format("portable_{}_{}x{}x{}{}", name_of(config.math.format), config.m, config.n, config.k,
                       config.converts()               ? "_convert"
                       : config.scope == Scope::groups ? "_groups"
                       : mfma                          ? "_mfma"
                                                       : "");
}

std::string name_of(const TinyConfig& config) { return fmt::format("portable_{}_tiny", name_of(config.math.format)); }

u32 kinds_for(Target target, const Gemm& gemm) {
    const u32 direct = direct_kinds(target, gemm);
    const u32 kinds = direct != 0 ? direct : converting_kinds(target, gemm);
    return gemm.invariant ? 1U << std::countr_zero(kinds) : kinds;
}

bool keeps_the_common_order(const TileConfig& config) {
    TileConfig common = config;
    for (const TileConfig& other : tile_configs(config.math.target)) {
        const bool simpler = other.waves_k != common.waves_k ? other.waves_k < common.waves_k : other.k < common.k;
        if (simpler && kind_of(other.math, other.converts()) == kind_of(config.math, config.converts())) {
            common = other;
        }
    }
    return config.waves_k == common.waves_k && (config.waves_k == 1 || config.k == common.k);
}

} // namespace tesselt::portable
