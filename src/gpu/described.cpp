// GPUs that are not present, from their makers' specifications. The H100's clusters are those of one real card.
#include "core/fail.hpp"
#include "gpu/backend.hpp"
#include "gpu/hopper/config.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <set>
#include <utility>

namespace tesselt::gpu {
namespace {

constexpr std::array<std::string_view, 6> archs{"sm_80", "sm_90", "gfx942", "gfx950", "gfx1200", "gfx1201"};

std::size_t position_of(std::string_view arch) {
    const auto* found = std::find(archs.begin(), archs.end(), arch);
    if (found == archs.end()) {
        fail(Status::invalid_value,
             "the architecture is {}, but must be sm_80, sm_90, gfx942, gfx950, gfx1200 or gfx1201", arch);
    }
    return static_cast<std::size_t>(found - archs.begin());
}

class DescribedDriver final : public Driver {
public:
    DescribedDriver(Hardware hardware, std::span<const std::string> further_kernels) : hardware_(std::move(hardware)) {
        for (const hopper::Config& config : further_hopper_configs()) {
            absent_.insert(kernel_name(config));
        }
        for (const std::string& name : further_kernels) {
            absent_.erase(name);
        }
    }

    [[nodiscard]] const Hardware& hardware() const override { return hardware_; }
    [[nodiscard]] KernelId kernel(std::string_view /*name*/) const override { return {}; }
    [[nodiscard]] bool has_kernel(std::string_view name) const override { return !absent_.contains(name); }
    void launch_bytes(const Launch&, const void*, std::size_t, Stream) const override { refuse(); }
    void encode_tensor_map(void*, const TensorTiling&) const override { refuse(); }

private:
    [[noreturn]] void refuse() const {
        fail(Status::no_device, "this {} is only described, so nothing can run on it", hardware_.arch);
    }

    Hardware hardware_;
    std::set<std::string, std::less<>> absent_;
};

} // namespace

std::span<const std::string_view> described_archs() { return archs; }

Hardware described_hardware(std::string_view arch) {
    constexpr int kib = 1 << 10;
    constexpr int mib = 1 << 20;
    const std::array<Hardware, archs.size()> cards{{
        // Units, wave size, shared bytes, GHz, GB/s, L2 (of all dies together), resident clusters.
        {"sm_80", 108, 32, 163 * kib, 1.41, 2039, 40 * mib},
        {"sm_90", 132, 32, 227 * kib, 1.98, 3352.32, 50 * mib, {0, 132, 66, 39, 30, 22, 17, 15, 15}},
        {"gfx942", 304, 64, 64 * kib, 2.1, 5300, 32 * mib},
        {"gfx950", 256, 64, 160 * kib, 2.4, 8000, 32 * mib},
        {"gfx1200", 32, 32, 64 * kib, 3.13, 320, 4 * mib},
        {"gfx1201", 64, 32, 64 * kib, 2.97, 640, 8 * mib},
    }};
    return cards[position_of(arch)];
}

std::unique_ptr<Backend> describe_backend(Hardware hardware, std::span<const std::string> further_kernels) {
    DeviceInfo info{.kind = hardware.arch.starts_with("gfx") ? DeviceKind::hip : DeviceKind::cuda,
                    .name = hardware.arch + " (described)"};
    return make_backend(std::move(info), std::make_unique<DescribedDriver>(std::move(hardware), further_kernels));
}

const Backend& described_backend(std::string_view arch) {
    static std::mutex mutex;
    static std::array<const Backend*, archs.size()> backends{};
    const std::lock_guard lock(mutex);
    const Backend*& backend = backends[position_of(arch)];
    if (backend == nullptr) {
        backend = describe_backend(described_hardware(arch)).release();
    }
    return *backend;
}

} // namespace tesselt::gpu
