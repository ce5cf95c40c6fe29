// Kernels outside the catalogue: which are worth having, and how they come to lie beside a tuning file.
#pragma once

#include "gpu/pack.hpp"
#include "gpu/vendor.hpp"
#include "tools/tune/tuner.hpp"

#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace tesselt::tools {

using KernelNames = std::set<std::string>;

/// For each case, the few that the cost model puts ahead of the whole catalogue.
KernelNames promising_kernels(const Backend& backend, std::span<const Case* const> cases);

/// Those that these entries need.
KernelNames kernels_named_in(const Backend& backend, const std::vector<Entry>& entries);

/// With NVRTC. One that spills, or fails another of the build's checks, is said and left out.
std::vector<gpu::PackedKernel> compile_kernels(const KernelNames& names, int cuda_version, const Say& say);

/// Those that `tesselt verify` would fail.
KernelNames wrong_kernels(const Backend& backend, const KernelNames& names, const Say& say);

/// A GPU with a pack's kernels and those of one tuning file, whatever the environment names.
class TunedGpu {
public:
    using Verify = std::function<KernelNames(const Backend&, const KernelNames&, const Say&)>;

    TunedGpu(const gpu::Vendor& vendor, int ordinal, gpu::Pack pack, std::string tuning_file);

    /// It lasts until the next `add`.
    [[nodiscard]] const Backend& backend() const { return *backend_; }
    /// Why the kernels beside the file could not be used, if so.
    [[nodiscard]] const std::string& complaint() const { return complaint_; }

    /// Compiles and verifies those that it lacks, and stores the sound ones beside the file. Returns the wrong ones.
    KernelNames add(KernelNames names, const Say& say, const Verify& verify = wrong_kernels);

private:
    void open(std::vector<gpu::PackedKernel> further);

    const gpu::Vendor& vendor_;
    int ordinal_;
    gpu::Pack library_;
    std::string tuning_file_;
    std::string complaint_;
    std::vector<gpu::PackedKernel> further_;
    gpu::Pack pack_;
    std::unique_ptr<Backend> backend_;
};

} // namespace tesselt::tools
