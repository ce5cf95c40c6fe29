// The portable kernels, compiled for the host from the configs that the GPU's are built from.
#include "gpu/portable/config.hpp"
#include "kernels/portable/general_kernel.hpp"
#include "kernels/portable/tile_kernel.hpp"
#include "kernels/portable/tiny_kernel.hpp"
#include "simulator/gpu.hpp"

#include <algorithm>
#include <utility>

namespace tesselt::simulator {
namespace {

using namespace portable;

template <Target target> constexpr TileConfigs tiles = tile_configs(target);

template <TileConfig config, class Atom = AtomOf<config.math>> Kernel tile_kernel() {
    if constexpr (config.scope == Scope::plain) {
        return kernel_of<TileArguments, TileKernel<config, Atom>::run>(name_of(config));
    } else {
        return kernel_of<GeneralArguments, GeneralKernel<config, Atom>::run>(name_of(config));
    }
}

/// The target's kernels for which `wanted(config)` holds. A tiny kernel is asked about as a tile with no size.
template <Target target, auto wanted> std::vector<Kernel> kernels_of() {
    std::vector<Kernel> kernels;
    const auto add_tile = [&]<TileConfig config>() {
        if constexpr (wanted(config)) {
            kernels.push_back(tile_kernel<config>());
        }
    };
    const auto add_tiny = [&]<TinyConfig config>() {
        if constexpr (wanted(TileConfig{config.math, 0, 0, 0, 0, 0, 0, 0, 0})) {
            kernels.push_back(kernel_of<TinyArguments, TinyKernel<config>::run>(name_of(config)));
        }
    };
    [&]<std::size_t... i>(std::index_sequence<i...>) {
        (add_tile.template operator()<tiles<target>.items[i]>(), ...);
    }(std::make_index_sequence<tiles<target>.size>{});
    [&]<std::size_t... i>(std::index_sequence<i...>) {
        (add_tiny.template operator()<tiny_configs(target)[i]>(), ...);
    }(std::make_index_sequence<tiny_configs(target).size()>{});
    return kernels;
}

/// bf16's kernels differ from f16's in one instruction, so one of each kind stands for the rest.
constexpr bool all_but_twins(const TileConfig& config) {
    return config.math.format != Format::bf16 || config.m == 0 || (config.m == 64 && config.n == 64);
}

/// sm_80 has its own large tiles, its own f64 instruction and less shared memory.
constexpr bool unlike_sm_90(const TileConfig& config) {
    const Format format = config.math.format;
    return config.scope == Scope::plain &&
           ((format == Format::f64 && config.m > 0) ||
            ((format == Format::f16 || format == Format::tf32) && (config.m >= 128 || config.m == 0)));
}

/// gfx950 has longer 16-bit instructions, and other FP8 types.
constexpr bool unlike_cdna3(const TileConfig& config) {
    return config.math.element_bytes() < 4 && config.math.format != Format::i8 && config.m <= 64 &&
           config.scope == Scope::plain;
}

/// Receives its sums as though the instruction had transposed them.
template <class Atom> struct Transposing : Atom {
    static Slot sum_slot(Side side, u32 lane, u32 i) {
        return Atom::sum_slot(side == Side::a ? Side::b : Side::a, lane, i);
    }
};

template <Target target> Kernel faulty() {
    constexpr TileConfig config = *std::ranges::find(tiles<target>, 64, &TileConfig::m);
    return tile_kernel<config, Transposing<AtomOf<config.math>>>();
}

} // namespace

std::vector<Kernel> portable_kernels(std::string_view arch) {
    switch (target_of(arch)) {
    case Target::sm_80: return kernels_of<Target::sm_80, unlike_sm_90>();
    case Target::sm_90: return kernels_of<Target::sm_90, all_but_twins>();
    case Target::cdna3: return kernels_of<Target::cdna3, all_but_twins>();
    case Target::cdna4: return kernels_of<Target::cdna4, unlike_cdna3>();
    default: return kernels_of<Target::rdna4, all_but_twins>();
    }
}

Kernel faulty_kernel(std::string_view arch) {
    switch (target_of(arch)) {
    case Target::cdna3: return faulty<Target::cdna3>();
    case Target::rdna4: return faulty<Target::rdna4>();
    default: return faulty<Target::sm_90>();
    }
}

} // namespace tesselt::simulator
