#include "core/fail.hpp"
#include "gpu/catalogue.hpp"
#include "gpu/cuda_abi.hpp"
#include "gpu/vendor_runtime.hpp"

#include <array>
#include <atomic>
#include <cstdint>

namespace tesselt::gpu {
namespace {

constexpr double host_memory_gb_per_s = 200;

class Cuda final : public Vendor {
public:
    explicit Cuda(const std::vector<std::string>& files)
        : Vendor(DeviceKind::cuda, files), primary_contexts_(static_cast<std::size_t>(device_count())) {
        Call<int*>(find("cuDriverGetVersion"))(&version_);
    }

    [[nodiscard]] std::string version() const override {
        return "CUDA " + std::to_string(version_ / 1000) + "." + std::to_string(version_ % 1000 / 10);
    }

    [[nodiscard]] std::string arch(int ordinal) const override { return "sm_" + std::to_string(capability(ordinal)); }

    [[nodiscard]] std::vector<std::string> targets(int ordinal, const Pack& pack) const override {
        const int own = capability(ordinal);
        if (own == 90) {
            // It has catalogues of its own, so nothing built for another card will do.
            return pack.has_target("sm_90") ? std::vector<std::string>{"sm_90", "sm_90a"} : std::vector<std::string>{};
        }
        for (int older = own; older >= own / 10 * 10; --older) {
            if (std::string target = "sm_" + std::to_string(older); pack.has_target(target)) {
                return {target};
            }
        }
        if (own >= 80 && pack.has_target("compute_80")) {
            return {"compute_80"};
        }
        return {};
    }

    void make_current(int ordinal) const override { set_context(primary_context(ordinal)); }

    [[nodiscard]] std::unique_ptr<Runtime> open(int ordinal, const Pack& pack) const override;

    /// Retained only when needed: a program with a context of its own should not pay for a second one.
    [[nodiscard]] void* primary_context(int ordinal) const {
        std::atomic<void*>& slot = primary_contexts_[static_cast<std::size_t>(ordinal)];
        void* context = slot.load(std::memory_order_acquire);
        if (context == nullptr) {
            const RelaxedCapture relaxed(*this);
            retain_primary_context(&context, ordinal);
            slot.store(context, std::memory_order_release);
        }
        return context;
    }

    [[nodiscard]] int capability(int ordinal) const {
        return 10 * attribute(cuda::capability_major, ordinal) + attribute(cuda::capability_minor, ordinal);
    }

    /// Asking for the device of no context is an error, which compute-sanitizer would report.
    [[nodiscard]] bool has_context() const override {
        void* context = nullptr;
        return get_context.attempt(&context) == 0 && context != nullptr;
    }

    const Call<void**> get_context = find("cuCtxGetCurrent");
    const Call<void**, int> retain_primary_context = find("cuDevicePrimaryCtxRetain");
    const Call<void*> set_context = find("cuCtxSetCurrent");
    const Call<void*> push_context = find("cuCtxPushCurrent_v2");
    const Call<void**> pop_context = find("cuCtxPopCurrent_v2");

    const Call<void**, const void*, int*, void**, unsigned, int*, void**, unsigned> load_library =
        find("cuLibraryLoadData");
    const Call<void**, void*, const char*> get_kernel = find("cuLibraryGetKernel");
    const Call<void**, void*> get_function = find("cuKernelGetFunction");
    const Call<int*, int, void*, int> get_kernel_attribute = find("cuKernelGetAttribute");
    const Call<int, int, void*, int> set_kernel_attribute = find("cuKernelSetAttribute");
    const Call<const cuda::LaunchConfig*, void*, void**, void**> launch = find("cuLaunchKernelEx");
    const Call<int*, void*, const cuda::LaunchConfig*> active_clusters = find("cuOccupancyMaxActiveClusters");
    const Call<void*, int, std::uint32_t, const void*, const std::uint64_t*, const std::uint64_t*, const std::uint32_t*,
               const std::uint32_t*, int, int, int, int>
        encode_tiled = find("cuTensorMapEncodeTiled");

private:
    int version_ = 0;
    mutable std::vector<std::atomic<void*>> primary_contexts_;
};

class CudaRuntime final : public VendorRuntime {
public:
    CudaRuntime(const Cuda& cuda, int ordinal, const Pack& pack)
        : VendorRuntime(cuda, ordinal, pack), cuda_(cuda),
          // Code for older targets cannot wait for its predecessor, whatever card it runs on.
          overlaps_(cuda.capability(ordinal) >= 90 && targets().front().starts_with("sm_")) {
        const RelaxedCapture relaxed(cuda);
        const auto ask = [&](cuda::DeviceAttribute attribute) { return cuda.attribute(attribute, ordinal); };
        hardware_.arch = cuda.arch(ordinal);
        hardware_.units = ask(cuda::multiprocessors);
        hardware_.shared_bytes_per_block = ask(cuda::most_shared_bytes);
        hardware_.clock_ghz = ask(cuda::clock_khz) / 1e6;
        hardware_.memory_gb_per_s = 2 * (ask(cuda::memory_clock_khz) / 1e6) * (ask(cuda::memory_bus_bits) / 8.0);
        if (hardware_.memory_gb_per_s <=
            0) { // Cards that share the host's memory may report none, and models divide by it.
            hardware_.memory_gb_per_s = host_memory_gb_per_s;
        }
        hardware_.l2_bytes = ask(cuda::l2_bytes);
        if (overlaps_) {
            count_resident_clusters();
        }
    }

    void encode_tensor_map(void* map, const TensorTiling& tiling) const override {
        constexpr std::array elements{cuda::uint8, cuda::uint16, cuda::uint32, cuda::tfloat32};
        constexpr std::array<std::uint32_t, 3> dense{1, 1, 1};
        const std::array<std::uint32_t, 3> box{tiling.box[0], tiling.box[1], 1};
        const int swizzle =
            tiling.swizzle_bytes == 128 ? cuda::swizzle_128 : static_cast<int>(tiling.swizzle_bytes / 32);
        const Current current(*this);
        if (const int error = cuda_.encode_tiled.attempt(map, elements[static_cast<std::size_t>(tiling.element)], 3,
                                                         tiling.data, tiling.extents.data(), tiling.stride_bytes.data(),
                                                         box.data(), dense.data(), cuda::no_interleave, swizzle,
                                                         cuda::promote_256_bytes, cuda::fill_with_zeros)) {
            fail(Status::device_error, "no tensor map for {}x{}x{} at {}, strides {} and {}, box {}x{}, swizzle {}: {}",
                 tiling.extents[0], tiling.extents[1], tiling.extents[2], tiling.data, tiling.stride_bytes[0],
                 tiling.stride_bytes[1], box[0], box[1], tiling.swizzle_bytes, cuda_.error_text(error));
        }
    }

private:
    void enter() const override { cuda_.push_context(cuda_.primary_context(ordinal_)); }

    void leave(int /*previous_ordinal*/) const noexcept override {
        void* context = nullptr;
        static_cast<void>(cuda_.pop_context.attempt(&context));
    }

    /// Returns a kernel that belongs to no context, and so serves all of the device's.
    [[nodiscard]] void* load(const std::string& image, const char* name) const override {
        void* library = nullptr;
        void* kernel = nullptr;
        int static_bytes = 0;
        cuda_.load_library(&library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
        cuda_.get_kernel(&kernel, library, name);
        static_cast<void>(
            in_this_context(kernel)); // The driver would otherwise put off the real work until the launch.
        cuda_.get_kernel_attribute(&static_bytes, cuda::static_shared_bytes, kernel, ordinal_);
        cuda_.set_kernel_attribute(cuda::most_dynamic_shared_bytes, hardware_.shared_bytes_per_block - static_bytes,
                                   kernel, ordinal_);
        return kernel;
    }

    [[nodiscard]] void* in_this_context(void* kernel) const {
        void* function = nullptr;
        cuda_.get_function(&function, kernel);
        return function;
    }

    [[nodiscard]] int enqueue(void* function, const Launch& shape, void* arguments, std::size_t /*bytes*/,
                              Stream stream) const override {
        const std::array<cuda::LaunchAttribute, 2> attributes{
            {{cuda::programmatic_stream_serialization, {1}}, {cuda::cluster_dimension, {shape.cluster, 1, 1}}}};
        const unsigned count = !overlaps_ ? 0 : shape.cluster == 1 ? 1 : 2;
        const cuda::LaunchConfig config{
            {shape.blocks, 1, 1}, {shape.threads, 1, 1}, shape.shared_bytes, stream, attributes.data(), count};
        return cuda_.launch.attempt(&config, function, &arguments, nullptr);
    }

    /// A cluster sits in one GPC, and how the SMs are spread over those differs from card to card.
    void count_resident_clusters() {
        const Current current(*this);
        void* probe = in_this_context(function(kernel(probe_kernel)));
        const auto over_half_an_sm = static_cast<unsigned>(hardware_.shared_bytes_per_block / 4 * 3);
        hardware_.resident_clusters[1] = hardware_.units;
        for (unsigned size = 2; size < hardware_.resident_clusters.size(); ++size) {
            const cuda::LaunchAttribute cluster{cuda::cluster_dimension, {size, 1, 1}};
            const cuda::LaunchConfig config{{size * static_cast<unsigned>(hardware_.units), 1, 1},
                                            {128, 1, 1},
                                            over_half_an_sm,
                                            nullptr,
                                            &cluster,
                                            1};
            // A small partition of a GPU refuses large clusters.
            int clusters = 0;
            hardware_.resident_clusters[size] =
                cuda_.active_clusters.attempt(&clusters, probe, &config) == 0 ? clusters : 0;
        }
    }

    const Cuda& cuda_;
    const bool overlaps_;
};

std::unique_ptr<Runtime> Cuda::open(int ordinal, const Pack& pack) const {
    if (version_ / 1000 < pack.cuda_version() / 1000) {
        fail(Status::no_device,
             "the NVIDIA driver supports {}, but the kernels need CUDA {}: update the driver, or "
             "build Tesselt with an older toolkit",
             version(), pack.cuda_version() / 1000);
    }
    return std::make_unique<CudaRuntime>(*this, ordinal, pack);
}

} // namespace

std::unique_ptr<Vendor> open_cuda(const std::vector<std::string>& files) { return std::make_unique<Cuda>(files); }

} // namespace tesselt::gpu
