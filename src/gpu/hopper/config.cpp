#include "gpu/hopper/config.hpp"

#include <array>
#include <initializer_list>

namespace tesselt::gpu {
namespace {

using hopper::Config;
using hopper::Math;

constexpr int most_inbox_bytes = 192 * 1024;

class ConfigList {
public:
    /// The design has all but the tile and the warpgroups.
    ConfigList(std::vector<Config>& configs, const Config& design) : configs_(configs), design_(design) {}

    /// Tiles that all the multiplying warpgroups share.
    const ConfigList& shared(int tile_m, std::initializer_list<int> widths) const {
        return add(tile_m, widths, tile_m == 256 ? 2 : tile_m / hopper::wgmma_rows, 1);
    }

    /// Tiles of one warpgroup each, two of which take turns.
    const ConfigList& alternating(int tile_m, std::initializer_list<int> widths) const {
        return add(tile_m, widths, 1, 2);
    }

private:
    const ConfigList& add(int tile_m, std::initializer_list<int> widths, int groups, int teams) const {
        for (const int tile_n : widths) {
            Config& config = configs_.emplace_back(design_);
            config.tile_m = tile_m;
            config.tile_n = tile_n;
            config.groups = groups;
            config.teams = teams;
        }
        return *this;
    }

    std::vector<Config>& configs_;
    Config design_;
};

std::vector<Config> list_configs() {
    std::vector<Config> all;
    const auto direct = [&](Math math) { return ConfigList(all, {.math = math}); };
    const auto converting = [&](Math math) { return ConfigList(all, {.math = math, .converts = true}); };
    const auto grouped = [&](Math math, int relay = 1) {
        return ConfigList(all, {.math = math, .grouped = true, .relay = relay});
    };
    const auto gated = [&](Math math, int relay = 1) {
        return ConfigList(all, {.math = math, .grouped = true, .gated = true, .relay = relay});
    };
    direct(Math::b16)
        .shared(64, {8, 16, 32, 48, 64, 96, 128})
        .shared(128, {32, 64, 88, 112, 128, 144, 160, 176, 192, 200, 224, 256})
        .shared(192, {128, 152, 192})
        .shared(256, {128, 144})
        .alternating(64, {64, 128})
        .alternating(128, {128});
    converting(Math::b16).shared(64, {16, 64}).shared(128, {64, 128}).shared(256, {128});
    direct(Math::f8)
        .shared(64, {8, 16, 32, 64})
        .shared(128, {64, 96, 112, 128, 160, 176})
        .shared(192, {96, 128})
        .shared(256, {128});
    converting(Math::f8).shared(64, {32}).shared(128, {128});
    direct(Math::f8_fast).shared(128, {256}).alternating(128, {128});
    direct(Math::i8).shared(64, {8, 32, 64}).shared(128, {64, 128, 192, 256}).alternating(128, {128});
    converting(Math::i8).shared(64, {32}).shared(128, {128, 192});
    direct(Math::tf32).shared(64, {16, 64}).shared(128, {64, 128, 192, 256}).alternating(128, {128});
    converting(Math::tf32).shared(64, {32}).shared(128, {128}).shared(256, {128});
    converting(Math::f32).shared(64, {32, 64}).shared(128, {64, 96, 128});
    grouped(Math::b16).shared(128, {16, 64, 128, 256}).shared(256, {128});
    grouped(Math::f8_scaled).shared(64, {8, 16, 32, 64}).shared(128, {32, 64, 160});
    ConfigList(all, {.math = Math::f8_scaled, .grouped = true, .turned = true})
        .shared(128, {128})
        .shared(192, {128})
        .shared(256, {128});
    grouped(Math::weights).shared(64, {16}).shared(128, {16, 32, 64, 128, 256});
    grouped(Math::weights, 2).shared(64, {8, 16});
    gated(Math::b16).shared(64, {8, 32, 64}).shared(128, {64, 128});
    gated(Math::f8_scaled).shared(64, {16}).shared(128, {64, 96});
    gated(Math::weights).shared(64, {16}).shared(128, {64, 128});
    gated(Math::weights, 2).shared(64, {16});
    return all;
}

/// The widths of one design ascend in the catalogue, so the gaps lie between neighbours.
std::vector<Config> list_further_configs() {
    std::vector<Config> further;
    Config previous{};
    for (const Config& config : hopper_configs()) {
        Config narrower = config;
        narrower.tile_n = previous.tile_n;
        const int from = kernel_name(narrower) == kernel_name(previous) ? previous.tile_n : 0;
        const int step = config.math == Math::i8 ? 16 : 8; // What wgmma allows.
        narrower.tile_n = greater(from + step, hopper::most_chunk_columns);
        for (; !config.converts && !config.grouped && narrower.tile_n < config.tile_n; narrower.tile_n += step) {
            further.push_back(narrower);
        }
        previous = config;
    }
    return further;
}

} // namespace

std::span<const Config> further_hopper_configs() {
    static const std::vector<Config> configs = list_further_configs();
    return configs;
}

std::span<const Config> hopper_configs() {
    static const std::vector<Config> configs = list_configs();
    return configs;
}

std::vector<HopperLaunch> hopper_launches(const Config& config) {
    constexpr int spread = 0;
    std::vector<HopperLaunch> launches;
    const auto add = [&](HopperLaunch launch, std::initializer_list<int> k_parts) {
        for (const int parts : k_parts) {
            launch.cluster_k = greater(parts, 1);
            launch.spreads = parts == spread;

            const bool splits = config.splits_k() && inbox_bytes(config, launch) <= most_inbox_bytes;
            if (parts == 1 || (splits && !(config.turned && launch.spreads))) {
                launches.push_back(launch);
            }
        }
    };
    add({}, {1, 2, 3, 4, 6, 8, spread});
    if (config.most_resident_blocks() > 1) {
        add({.resident = config.most_resident_blocks()}, {1});
    }
    if (config.math == Math::weights && config.most_resident_blocks() > 1) {
        add({.resident = config.most_resident_blocks()}, {2, 3, 4});
    }
    if (config.math == Math::f32) { // Its loads are a sixth of the others' for each wgmma, and need no sharing.
        add({.repacks = true}, {1, 2, 4, spread});
    } else if (config.tile_n >= 32) {
        add({2, 1}, {1, 2, 4, spread});
        add({1, 2}, {1, spread});
    }
    if (config.tile_n >= 32 && !config.converts) {
        add({2, 2}, {1, 2});
        if (config.tile_m * config.tile_n <= 128 * 128 && !config.grouped) {
            add({1, 3}, {1});
            add({1, 4}, {1});
            add({4, 1}, {1});

            add({2, 4}, {1});
        }
    }
    return launches;
}

std::string kernel_name(const Config& config) {
    constexpr std::array maths{"b16", "f8", "f8fast", "i8", "tf32", "f32", "f8s", "wq"};
    using std::to_string;
    return std::string("hopper_") + maths.at(static_cast<std::size_t>(config.math)) + '_' + to_string(config.tile_m) +
           'x' + to_string(config.tile_n) + 'x' + to_string(config.tile_k()) + (config.teams > 1 ? "_pp" : "") +
           (config.converts && config.math != Math::f32 ? "_cv" : "") +
           (config.gated                             ? "_gate"
            : config.grouped && !config.has_scales() ? "_g"
                                                     : "") +
           (config.turned ? "_t" : "") + (config.relay > 1 ? "_w" + to_string(config.relay) : "");
}

std::string solution_name(const std::string& kernel, const HopperLaunch& launch) {
    using std::to_string;
    std::string name = kernel;
    if (launch.cluster_m * launch.cluster_n > 1) {
        name += "_c" + to_string(launch.cluster_m) + 'x' + to_string(launch.cluster_n);
    }
    if (launch.cluster_k > 1) {
        name += "_k" + to_string(launch.cluster_k);
    }
    if (launch.spreads) {
        name += "_sk";
    }
    if (launch.repacks) {
        name += "_rp";
    }
    if (launch.resident > 1) {
        name += "_r" + to_string(launch.resident);
    }
    return name;
}

} // namespace tesselt::gpu
