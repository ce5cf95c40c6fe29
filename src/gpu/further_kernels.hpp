// Kernels outside the catalogue, which `tesselt tune` compiles into a pack beside the tuning file.
#pragma once

#include "gpu/pack.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace tesselt::gpu {

/// Of everything from which this build's kernels are compiled.
std::uint64_t kernel_sources_hash();

/// The tuning file's name with ".kernels" added.
std::string further_pack_path(const std::string& tuning_file);

/// None if there is no such pack. Throws `Status::no_device` if it is damaged or from another release.
std::vector<PackedKernel> read_further_kernels(const std::string& tuning_file);

/// The contents of such a pack.
std::string further_pack(std::vector<PackedKernel> kernels);

/// The embedded pack, with the kernels of TESSELT_TUNING_FILE. If those cannot be used, the first call says so on
/// stderr.
const Pack& pack_in_use();

} // namespace tesselt::gpu
