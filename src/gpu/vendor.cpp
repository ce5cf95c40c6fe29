#include "gpu/vendor.hpp"

#include "core/fail.hpp"

#include <array>

namespace tesselt::gpu {

std::vector<std::string> driver_files(DeviceKind kind) {
    if (kind == DeviceKind::cuda) {
        return {"libcuda.so.1"};
    }
    return {"libamdhip64.so.7", "libamdhip64.so.6", "/opt/rocm/lib/libamdhip64.so", "libamdhip64.so"};
}

bool driver_finds_a_gpu(DeviceKind kind) {
    const bool cuda = kind == DeviceKind::cuda;
    try {
        const SharedLibrary library(driver_files(kind));
        int count = 0;
        return library.function<int(unsigned)>(cuda ? "cuInit" : "hipInit")(0) == 0 &&
               library.function<int(int*)>(cuda ? "cuDeviceGetCount" : "hipGetDeviceCount")(&count) == 0 && count > 0;
    } catch (const Error&) {
        return false;
    }
}

Vendor::Vendor(DeviceKind kind, const std::vector<std::string>& files) : kind_(kind), library_(files) {
    int error = Call<unsigned>(find("cuInit", "hipInit")).attempt(0);
    if (error == 0) {
        error = Call<int*>(find("cuDeviceGetCount", "hipGetDeviceCount")).attempt(&device_count_);
    }
    if (error != 0 || device_count_ == 0) {
        fail(Status::no_device, "the driver finds no GPU{}", error == 0 ? "" : ": " + error_text(error));
    }
}

int Vendor::current_device() const {
    int ordinal = 0;
    return has_context() && get_device_.attempt(&ordinal) == 0 ? ordinal : -1;
}

std::string Vendor::name(int ordinal) const {
    std::array<char, 256> text{};
    get_name_(text.data(), text.size() - 1, ordinal);
    return text.data();
}

int Vendor::attribute(int attribute, int ordinal) const {
    int value = 0;
    get_attribute_(&value, attribute, ordinal);
    return value;
}

std::string Vendor::error_text(int error) const {
    const char* text = nullptr;
    const bool known = get_error_text_.attempt(error, &text) == 0 && text != nullptr;
    return std::string(known ? text : "unknown error") + " (" + std::to_string(error) + ")";
}

void Vendor::report(std::string_view call, int error) const {
    fail(Status::device_error, "{} failed: {}", call, error_text(error));
}

} // namespace tesselt::gpu
