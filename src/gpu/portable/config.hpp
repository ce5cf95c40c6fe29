// The portable kernels of each target. These lists give the catalogue, the solutions and the simulator's kernels.
#pragma once

#include "kernels/common/gemm.hpp"
#include "kernels/portable/config.hpp"

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace tesselt::portable {

template <class Config, std::size_t capacity> struct ConfigList {
    std::array<Config, capacity> items{};
    std::size_t size = 0;

    constexpr void add(const Config& config) { items.at(size++) = config; }
    [[nodiscard]] constexpr const Config* begin() const { return items.data(); }
    [[nodiscard]] constexpr const Config* end() const { return items.data() + size; }
};

using TileConfigs = ConfigList<TileConfig, 64>;

// Each line below is: math, tile m, n and k, waves along m, n and k, stages, resident blocks.

/// sm_80's kernels also serve cards that give a block only 99 KB of shared memory.
constexpr void add_nvidia_tiles(Target target, TileConfigs& list) {
    const bool hopper = target == Target::sm_90;
    for (const Format format : {Format::f16, Format::bf16}) {
        const Math math{target, format};
        list.add(hopper ? TileConfig{math, 256, 128, 64, 4, 2, 1, 4, 1}
                        : TileConfig{math, 128, 128, 32, 2, 2, 1, 4, 2});
        list.add({math, 64, 64, 64, 2, 2, 1, 3, hopper ? 4 : 3});
        list.add({math, 32, 32, 128, 1, 1, 4, hopper ? 6 : 4, 3});
        if (hopper) {
            list.add({math, 128, 128, 64, 2, 2, 1, 3, 2});
            list.add({math, 64, 16, 128, 2, 1, 2, 4, 3});
            list.add({math, 16, 64, 128, 1, 2, 2, 4, 3});
            list.add({math, 16, 16, 256, 1, 1, 4, 4, 3});
        }
    }
    for (const Format format : {Format::i8, Format::fp8}) {
        list.add({{target, format}, 128, 128, 64, 2, 4, 1, 4, 1});
        list.add({{target, format}, 32, 32, 256, 1, 1, 4, hopper ? 4 : 3, 3});
    }
    const Math tf32{target, Format::tf32};
    list.add(hopper ? TileConfig{tf32, 64, 64, 32, 2, 2, 1, 4, 3} : TileConfig{tf32, 128, 128, 16, 2, 2, 1, 4, 2});
    list.add({tf32, 32, 32, 64, 1, 1, 8, 5, 2});
    const Math f32{target, Format::f32, true};
    list.add({f32, 128, 128, 16, 4, 4, 1, 3, 1});
    list.add({f32, 64, 64, 32, 2, 2, 4, 4, 1});
    list.add({f32, 64, 64, 16, 2, 4, 1, 4, 4});
    if (hopper) {
        list.add({f32, 64, 32, 16, 2, 2, 1, 4, 8});
        list.add({f32, 32, 64, 16, 2, 2, 1, 4, 8});
        list.add({f32, 32, 32, 16, 2, 2, 1, 3, 10});
    }
    list.add({f32, 32, 32, 64, 1, 2, 8, 5, 2});
    list.add({f32, 16, 16, 128, 1, 1, 16, 5, 2});
    const Math f64{target, Format::f64};
    if (hopper) {
        list.add({f64, 128, 128, 16, 2, 4, 1, 5, 1});
        list.add({f64, 128, 64, 16, 2, 2, 1, 4, 2});
        list.add({f64, 64, 128, 16, 2, 4, 1, 4, 1});
    }
    list.add({f64, 64, 64, 16, 2, 2, 1, 4, 2});
    list.add({f64, 32, 32, 32, 1, 1, 4, 4, 3});
}

/// All of these fit in 64 KB of LDS.
constexpr void add_amd_tiles(Target target, TileConfigs& list) {
    const bool cdna = target != Target::rdna4;
    const int waves_n = cdna ? 2 : 4; // So that 2 x waves_n waves are 256 threads.
    for (const Format format : {Format::f16, Format::bf16}) {
        const Math math{target, format};
        if (cdna) {
            list.add({math, 256, 128, 32, 2, 4, 1, 2, 1});
        }
        list.add({math, 128, 128, 32, 2, waves_n, 1, 2, 1});
        list.add({math, 64, 64, 64, 2, 2, 1, 2, 2});
        list.add({math, 32, 16, 256, 1, 1, 2 * waves_n, 2, 2});
    }
    for (const Format format : {Format::i8, Format::fp8}) {
        list.add({{target, format}, 128, cdna || format == Format::i8 ? 128 : 64, 64, 2, waves_n, 1, 2, 1});
        list.add({{target, format}, 32, 32, 256, 1, 1, 4, 2, 2});
    }
    const Math f32{target, Format::f32, true};
    const Math f64{target, Format::f64, !cdna};
    if (cdna) {
        list.add({{target, Format::f32}, 128, 128, 16, 2, 2, 1, 2, 1});
        list.add({{target, Format::f32}, 32, 32, 64, 1, 1, 4, 2, 2});
        list.add({f64, 64, 64, 16, 2, 2, 1, 2, 2});
        list.add({f64, 32, 32, 32, 1, 1, 4, 2, 2});
    } else {
        list.add({f32, 128, 128, 16, 4, 4, 1, 2, 1});
        list.add({f32, 32, 32, 64, 1, 2, 8, 2, 2});
        list.add({f64, 32, 32, 16, 2, 2, 4, 2, 2});
    }
    list.add({f32, 64, 64, 16, 4, 4, 1, 2, 2});
}

/// Groups and gates get a large and a small tile in 16 bits, and one in each type that is never converted.
constexpr void add_group_tiles(Target target, TileConfigs& list) {
    const Math any{target, Format::f16};
    const int stages = any.nvidia() ? 4 : 2;
    const bool rdna = target == Target::rdna4;
    for (const Format format : {Format::f16, Format::bf16}) {
        const Math math{target, format};
        list.add({math, 128, 128, 32, 2, rdna ? 4 : 2, 1, stages, any.nvidia() ? 2 : 1, Scope::groups});
        list.add({math, 64, 64, 64, 2, 2, 1, lesser(stages, 3), any.nvidia() ? 3 : 1, Scope::groups});
    }
    list.add({{target, Format::i8}, 64, 64, 64, 2, 2, 1, stages, 2, Scope::groups});
    list.add(rdna ? TileConfig{{target, Format::f64, true}, 32, 32, 16, 2, 2, 4, stages, 2, Scope::groups}
                  : TileConfig{{target, Format::f64}, 64, 64, 16, 2, 2, 1, stages, 2, Scope::groups});
}

constexpr TileConfigs tile_configs(Target target) {
    TileConfigs list;
    const Math any{target, Format::f16};
    any.nvidia() ? add_nvidia_tiles(target, list) : add_amd_tiles(target, list);
    add_group_tiles(target, list);
    for (const Format format : {Format::f16, Format::bf16}) {
        list.add({{target, format}, 64, 64, 64, 2, 128 / any.lanes(), 1, 2, 2, Scope::convert});
    }
    list.add({{target, Format::f32, true}, 64, 64, 16, 2, 4, 1, 2, 3, Scope::convert});
    list.add({{target, Format::c32, true}, 64, 64, 16, 4, 4, 1, 2, 1, Scope::convert});
    list.add({{target, Format::c64, true}, 32, 32, 16, 2, 2, 2, 2, 2, Scope::convert});
    return list;
}

constexpr std::array<TinyConfig, 4> tiny_configs(Target target) {
    return {{{{target, Format::f16}},
             {{target, Format::bf16}},
             {{target, Format::f32, true}},
             {{target, Format::f64, true}}}};
}

/// Throws `Status::no_device` for an architecture that has no portable kernels.
Target target_of(std::string_view arch);

std::string_view name_of(Format format);
std::string name_of(const TileConfig& config);
std::string name_of(const TinyConfig& config);

/// Which kernels can multiply a problem's inputs: a set of `kind_of` bits. The kernels of one kind share their
/// instructions, and a batch-invariant problem gets only one kind.
u32 kinds_for(Target target, const Gemm& gemm);

constexpr u32 kind_of(const Math& math, bool converts) {
    constexpr int formats = static_cast<int>(Format::c64) + 1;
    const int series = converts ? 2 : math.format == Format::f32 && !math.fma ? 1 : 0;
    return 1U << (series * formats + static_cast<int>(math.format));
}

/// Whether it is among the tiles of its kind that add each element's products in one agreed order.
bool keeps_the_common_order(const TileConfig& config);

} // namespace tesselt::portable
