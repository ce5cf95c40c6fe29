// CUDA's driver or HIP's runtime, opened at run time. The two agree on these calls in everything but their names.
#pragma once

#include "gpu/pack.hpp"
#include "gpu/runtime.hpp"
#include "gpu/shared_library.hpp"
#include "tesselt/device.hpp"

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace tesselt::gpu {

/// Handles and device addresses are `void*` here, and enumerations and devices are `int`.
class Vendor {
    DeviceKind kind_;
    SharedLibrary library_;

public:
    struct Symbol {
        const Vendor* vendor;
        const char* name;
        void* address;
    };

    /// A function that returns 0 for success.
    template <class... Parameters> class Call {
    public:
        Call(Symbol symbol) : symbol_(symbol) {}

        [[nodiscard]] int attempt(Parameters... parameters) const {
            return reinterpret_cast<int (*)(Parameters...)>(symbol_.address)(parameters...);
        }
        void operator()(Parameters... parameters) const {
            if (const int error = attempt(parameters...); error != 0) {
                symbol_.vendor->report(symbol_.name, error);
            }
        }

    private:
        Symbol symbol_;
    };

    Vendor(const Vendor&) = delete;
    Vendor& operator=(const Vendor&) = delete;
    virtual ~Vendor() = default;

    [[nodiscard]] DeviceKind kind() const { return kind_; }
    [[nodiscard]] int device_count() const { return device_count_; }
    /// The calling thread's, or -1 if it has none.
    [[nodiscard]] int current_device() const;

    /// Such as "CUDA 13.0".
    [[nodiscard]] virtual std::string version() const = 0;
    /// "sm_90" or "gfx942".
    [[nodiscard]] virtual std::string arch(int ordinal) const = 0;
    /// The pack's targets that the device runs. Empty if there are none.
    [[nodiscard]] virtual std::vector<std::string> targets(int ordinal, const Pack& pack) const = 0;
    /// For the calling thread. This creates the device's context if need be.
    virtual void make_current(int ordinal) const = 0;
    /// The pack and this object must outlive the result.
    [[nodiscard]] virtual std::unique_ptr<Runtime> open(int ordinal, const Pack& pack) const = 0;

    [[nodiscard]] std::string name(int ordinal) const;
    [[nodiscard]] int attribute(int attribute, int ordinal) const;

    [[nodiscard]] std::string error_text(int error) const;
    [[noreturn]] void report(std::string_view call, int error) const;

    const Call<std::size_t*, std::size_t*> memory_info = find("cuMemGetInfo_v2", "hipMemGetInfo");
    const Call<void**, std::size_t> allocate = find("cuMemAlloc_v2", "hipMalloc");
    const Call<void*> free = find("cuMemFree_v2", "hipFree");

    using Copy = Call<void*, const void*, std::size_t, void*>;
    const Copy upload = find("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync");
    const Copy download = find("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync");
    const Copy copy = find("cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync");
    const Call<void*, unsigned char, std::size_t, void*> fill = find("cuMemsetD8Async", "hipMemsetD8Async");

    const Call<void**, unsigned> create_stream = find("cuStreamCreate", "hipStreamCreateWithFlags");
    const Call<void*> destroy_stream = find("cuStreamDestroy_v2", "hipStreamDestroy");
    const Call<void*> synchronize_stream = find("cuStreamSynchronize", "hipStreamSynchronize");
    const Call<> synchronize = find("cuCtxSynchronize", "hipDeviceSynchronize");

    const Call<void**, unsigned> create_event = find("cuEventCreate", "hipEventCreateWithFlags");
    const Call<void*> destroy_event = find("cuEventDestroy_v2", "hipEventDestroy");
    const Call<void*, void*> record_event = find("cuEventRecord", "hipEventRecord");
    const Call<void*> synchronize_event = find("cuEventSynchronize", "hipEventSynchronize");
    const Call<float*, void*, void*> elapsed_ms = find("cuEventElapsedTime", "hipEventElapsedTime");

    const Call<int*> exchange_capture_mode =
        find("cuThreadExchangeStreamCaptureMode", "hipThreadExchangeStreamCaptureMode");
    const Call<void*, int> begin_capture = find("cuStreamBeginCapture_v2", "hipStreamBeginCapture");
    const Call<void*, void**> end_capture = find("cuStreamEndCapture", "hipStreamEndCapture");
    const Call<void**, void*, unsigned long long> instantiate_graph =
        find("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags");
    const Call<void*> destroy_graph = find("cuGraphDestroy", "hipGraphDestroy");
    const Call<void*, void*> launch_instance = find("cuGraphLaunch", "hipGraphLaunch");
    const Call<void*> destroy_instance = find("cuGraphExecDestroy", "hipGraphExecDestroy");

protected:
    /// Throws `Status::no_device` if the library is missing or too old, or finds no GPU.
    Vendor(DeviceKind kind, const std::vector<std::string>& files);

    [[nodiscard]] Symbol find(const char* name) const { return {this, name, library_.symbol(name)}; }

private:
    [[nodiscard]] Symbol find(const char* cuda_name, const char* hip_name) const {
        return find(kind_ == DeviceKind::cuda ? cuda_name : hip_name);
    }

    [[nodiscard]] virtual bool has_context() const { return true; }

    const Call<int*> get_device_ = find("cuCtxGetDevice", "hipGetDevice");
    const Call<int, const char**> get_error_text_ = find("cuGetErrorString", "hipDrvGetErrorString");
    const Call<char*, int, int> get_name_ = find("cuDeviceGetName", "hipDeviceGetName");
    const Call<int*, int, int> get_attribute_ = find("cuDeviceGetAttribute", "hipDeviceGetAttribute");
    int device_count_ = 0;
};

/// Lets this thread load kernels and query devices while any stream is being captured.
class RelaxedCapture {
public:
    explicit RelaxedCapture(const Vendor& vendor) : vendor_(vendor) { vendor_.exchange_capture_mode(&mode_); }
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;
    ~RelaxedCapture() { static_cast<void>(vendor_.exchange_capture_mode.attempt(&mode_)); }

private:
    const Vendor& vendor_;
    int mode_ = 2; // Relaxed, in CUDA and in HIP.
};

/// The names under which a vendor's library is sought.
std::vector<std::string> driver_files(DeviceKind kind);

/// Even a driver that is too old to open can tell.
bool driver_finds_a_gpu(DeviceKind kind);

std::unique_ptr<Vendor> open_cuda(const std::vector<std::string>& files = driver_files(DeviceKind::cuda));
std::unique_ptr<Vendor> open_hip(const std::vector<std::string>& files = driver_files(DeviceKind::hip));

} // namespace tesselt::gpu
