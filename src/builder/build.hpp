// Compiles kernels, checks them and packs them.
#pragma once

#include "builder/compiler.hpp"
#include "builder/process.hpp"
#include "gpu/pack.hpp"

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace tesselt::builder {

struct Job {
    const Compiler* compiler;
    std::string target; ///< "compute_80" takes the PTX that compiling for "sm_80" gives.
    gpu::KernelSource source;
};

using ShowProgress = std::function<void(std::size_t done, std::size_t total)>;

struct Settings {
    std::vector<Path> include_roots;
    /// Each kernel leaves TARGET/NAME-HASH.cu there, with its .cubin or .hsaco and its compiler's .log.
    Path cache;
    Limits limits{};
    ShowProgress progress{};
    /// After a kernel that does not compile. One mistake in a header fails hundreds alike.
    bool keeps_going = false;
};

struct Built {
    std::string pack;                       ///< Empty if there are faults.
    std::vector<gpu::PackedKernel> kernels; ///< Those without a fault.
    std::vector<std::string> faults;        ///< Each names its kernel and target.
    std::size_t compiled = 0;               ///< The rest came from the cache.
};

Built build_pack(const std::vector<Job>& jobs, const Settings& settings);

} // namespace tesselt::builder
