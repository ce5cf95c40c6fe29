#include "gpu/catalogue.hpp"

#include "gpu/passes/entry_point.hpp"
#include "gpu/passes/passes.hpp"
#include "gpu/passes/repack.hpp"
#include "gpu/portable/config.hpp"
#include "kernels/portable/arguments.hpp"

namespace tesselt::gpu {
namespace {

using namespace portable;

std::string text_of(const Math& math) {
    return fmt::format("{{portable::Target{{{}}}, portable::Format::{}, {}}}", static_cast<int>(math.target),
                       name_of(math.format), math.fma);
}

KernelSource source_of(const TileConfig& c) {
    const bool plain = c.scope == Scope::plain;
    const std::string function = fmt::format(
        "portable::{}<portable::TileConfig{{{}, {}, {}, {}, {}, {}, {}, {}, {}, portable::Scope{{{}}}}}>::run",
        plain ? "TileKernel" : "GeneralKernel", text_of(c.math), c.m, c.n, c.k, c.waves_m, c.waves_n, c.waves_k,
        c.stages, c.resident, static_cast<int>(c.scope));
    return EntryPoint{name_of(c),
                      plain ? "portable/tile_kernel.hpp" : "portable/general_kernel.hpp",
                      function,
                      plain ? "portable::TileArguments" : "portable::GeneralArguments",
                      plain ? sizeof(TileArguments) : sizeof(GeneralArguments),
                      static_cast<unsigned>(c.threads()),
                      c.resident,
                      !c.math.fma}
        .source();
}

KernelSource source_of(const TinyConfig& config) {
    return EntryPoint{name_of(config),
                      "portable/tiny_kernel.hpp",
                      fmt::format("portable::TinyKernel<portable::TinyConfig{{{}}}>::run", text_of(config.math)),
                      "portable::TinyArguments",
                      sizeof(TinyArguments),
                      TinyConfig::most_threads,
                      TinyConfig::resident,
                      !config.math.fma}
        .source();
}

} // namespace

std::vector<KernelSource> portable_kernels(std::string_view arch) {
    const Target target = target_of(arch);
    std::vector<KernelSource> kernels = pass_kernels();
    if (arch == "sm_90") {
        const std::vector<KernelSource> copies = repack_kernels();
        kernels.insert(kernels.end(), copies.begin(), copies.end());
    }
    for (const TileConfig& config : tile_configs(target)) {
        kernels.push_back(source_of(config));
    }
    for (const TinyConfig& config : tiny_configs(target)) {
        kernels.push_back(source_of(config));
    }
    return kernels;
}

} // namespace tesselt::gpu
