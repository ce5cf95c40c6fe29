// What the kernel builder compiles. Each family lists its own kernels, from the configs that also give its solutions.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tesselt::gpu {

/// An empty kernel, about which the CUDA driver is asked how many clusters a GPU holds.
inline constexpr const char* probe_kernel = "probe_clusters";

struct KernelSource {
    std::string name;               ///< Also the name of its `extern "C"` entry point.
    std::string text;               ///< A few lines that include headers from kernels/ and instantiate one config.
    std::size_t argument_bytes = 0; ///< The host's size of the one argument, which the compiled kernel must share.
    bool uses_matrix_instructions = false;
};

/// For "sm_90a" alone.
std::vector<KernelSource> hopper_kernels();
/// Those that the library leaves out, and that `tesselt tune` can compile.
std::vector<KernelSource> further_hopper_kernels();

/// The portable family and the passes that all families share, for a target such as "sm_80" or "gfx942".
std::vector<KernelSource> portable_kernels(std::string_view arch);

} // namespace tesselt::gpu
