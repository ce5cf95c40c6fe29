#include "gpu/devices.hpp"

#include "core/fail.hpp"
#include "gpu/backend.hpp"
#include "gpu/further_kernels.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace tesselt::gpu {
namespace {

/// Having no GPU is normal. But a program that has one may pass its memory, which the CPU cannot read.
const Devices* if_usable(DeviceKind kind, const Pack& pack) {
    std::string obstacle;
    try {
        const Devices& devices = Devices::of(kind);
        for (int ordinal = 0; ordinal < devices.vendor().device_count(); ++ordinal) {
            if (!devices.vendor().targets(ordinal, pack).empty()) {
                return &devices;
            }
        }
        obstacle = "this build has no kernels for " + devices.vendor().arch(0);
    } catch (const Error& error) {
        obstacle = error.what();
    }
    if (driver_finds_a_gpu(kind)) {
        std::fprintf(
            stderr,
            "tesselt: cannot use this machine's %s GPU: %s. TESSELT_DEVICE chooses a device without this message.\n",
            kind == DeviceKind::cuda ? "NVIDIA" : "AMD", obstacle.c_str());
    }
    return nullptr;
}

} // namespace

Devices::Devices(std::unique_ptr<Vendor> vendor, const Pack& pack)
    : vendor_(std::move(vendor)), pack_(pack), backends_(static_cast<std::size_t>(vendor_->device_count())) {}

const Devices& Devices::of(DeviceKind kind) {
    if (kind == DeviceKind::cuda) {
        static const Devices* const cuda = new Devices(open_cuda(), pack_in_use());
        return *cuda;
    }
    static const Devices* const hip = new Devices(open_hip(), Pack::embedded());
    return *hip;
}

const Devices* Devices::usable() {
    const Pack& pack = Pack::embedded();
    const Devices* devices = nullptr;
    if (pack.cuda_version() != 0) {
        devices = if_usable(DeviceKind::cuda, pack);
    }
    if (devices == nullptr && pack.has_target_like("gfx")) {
        devices = if_usable(DeviceKind::hip, pack);
    }
    return devices;
}

const Backend& Devices::backend(int ordinal) const {
    if (ordinal < 0 || ordinal >= vendor_->device_count()) {
        fail(Status::no_device, "there is no GPU {}: the driver finds {}", ordinal, vendor_->device_count());
    }
    std::atomic<const Backend*>& slot = backends_[static_cast<std::size_t>(ordinal)];
    if (const Backend* backend = slot.load(std::memory_order_acquire)) {
        return *backend;
    }
    const std::lock_guard lock(mutex_);
    if (slot.load(std::memory_order_relaxed) == nullptr) {
        owned_.push_back(
            make_backend({vendor_->kind(), ordinal, vendor_->name(ordinal)}, vendor_->open(ordinal, pack_)));
        slot.store(owned_.back().get(), std::memory_order_release);
    }
    return *slot.load(std::memory_order_relaxed);
}

const Backend& Devices::current() const {
    return backend(backends_.size() == 1 ? 0 : std::max(vendor_->current_device(), 0));
}

} // namespace tesselt::gpu
