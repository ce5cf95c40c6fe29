// The GPU back end: the kernel families of one GPU, which may be real or only described.
#pragma once

#include "core/backend.hpp"
#include "gpu/driver.hpp"

#include <memory>
#include <span>
#include <string_view>

namespace tesselt::gpu {

/// `info` needs only its kind, ordinal and name: the rest comes from the driver.
std::unique_ptr<Backend> make_backend(DeviceInfo info, std::unique_ptr<Driver> driver);

/// Null for the CPU.
const Driver* driver_of(const Backend& backend);

/// The architectures whose figures are written down: those of an A100, H100, MI300X, MI355X, RX 9060 XT and RX 9070 XT.
std::span<const std::string_view> described_archs();
/// Throws `Status::invalid_value` for any other architecture.
Hardware described_hardware(std::string_view arch);

/// A back end that selects and explains with no card and no kernels. Launching fails. It has the catalogue's solutions,
/// and those of the kernels named.
std::unique_ptr<Backend> describe_backend(Hardware hardware, std::span<const std::string> further_kernels = {});
/// The same for `described_hardware(arch)`, made once and never destroyed.
const Backend& described_backend(std::string_view arch);

} // namespace tesselt::gpu
