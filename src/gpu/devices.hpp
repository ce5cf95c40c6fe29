// The GPUs of this machine. Drivers and back ends are opened on first use and never closed, so that they still work
// in static destructors and in threads that outlive main.
#pragma once

#include "core/backend.hpp"
#include "gpu/vendor.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace tesselt::gpu {

/// One vendor's GPUs.
class Devices {
public:
    Devices(std::unique_ptr<Vendor> vendor, const Pack& pack);

    /// CUDA's or HIP's, with the pack in use. Throws `Status::no_device` if the driver is missing or finds no GPU.
    static const Devices& of(DeviceKind kind);

    /// The vendor that has a GPU for which the embedded pack has kernels, or null.
    static const Devices* usable();

    [[nodiscard]] const Vendor& vendor() const { return *vendor_; }
    [[nodiscard]] const Backend& backend(int ordinal) const;
    /// That of the calling thread's current GPU.
    [[nodiscard]] const Backend& current() const;

private:
    std::unique_ptr<Vendor> vendor_;
    const Pack& pack_;
    mutable std::vector<std::atomic<const Backend*>> backends_;
    mutable std::mutex mutex_;
    mutable std::vector<std::unique_ptr<Backend>> owned_;
};

} // namespace tesselt::gpu
