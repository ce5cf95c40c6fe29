// Prints the source of each Hopper kernel.
#include "gpu/catalogue.hpp"

#include "gpu/hopper/config.hpp"
#include "kernels/hopper/arguments.hpp"

#include <fmt/core.h>

namespace tesselt::gpu {
namespace {

/// See kernels/ptx/hopper_wgmma.hpp.
std::string wgmma_macros(int width) {
    const int count = width / 2;
    std::string numbers;
    std::string operands;
    for (int i = 0; i < count; ++i) {
        numbers += fmt::format("{}%{}", i > 0 ? ", " : "", i);
        operands += fmt::format("{}C(d[{}])", i > 0 ? ", " : "", i);
    }
    std::string text =
        fmt::format("#define WGMMA_N \"{}\"\n#define WGMMA_SUMS \"{{{}}}\"\n#define WGMMA_OPERANDS(C, d) {}\n", width,
                    numbers, operands);
    for (int i = 0; i < 6; ++i) {
        text += fmt::format("#define WGMMA_{} \"%{}\"\n", i, count + i);
    }
    return text;
}

#if defined(TESSELT_BOUNDED_WAITS)
constexpr const char* waits = "#define TESSELT_BOUNDED_WAITS\n";
#else
constexpr const char* waits = "";
#endif

constexpr const char* entry_point = R"(#include "kernels/hopper/config.hpp"
namespace tesselt::hopper {{
constexpr Config config{{Math{{{}}}, {}, {}, {}, {}, {}, {}, {}, {}, {}}};
}}
#include "kernels/hopper/kernel.hpp"
using namespace tesselt::hopper;
TESSELT_KERNEL({}, block_threads, most_resident_blocks, Arguments) {{ run(arguments); }}
)";

std::vector<KernelSource> sources_of(std::span<const hopper::Config> configs) {
    std::vector<KernelSource> sources;
    for (const hopper::Config& config : configs) {
        const std::string name = kernel_name(config);
        const std::string text =
            fmt::format(entry_point, static_cast<int>(config.math), config.tile_m, config.tile_n, config.groups,
                        config.teams, config.converts, config.grouped, config.gated, config.turned, config.relay, name);
        sources.push_back({name, waits + wgmma_macros(config.tile_n) + text, sizeof(hopper::Arguments), true});
    }
    return sources;
}

} // namespace

std::vector<KernelSource> hopper_kernels() { return sources_of(hopper_configs()); }

std::vector<KernelSource> further_hopper_kernels() { return sources_of(further_hopper_configs()); }

} // namespace tesselt::gpu
