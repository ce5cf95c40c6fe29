#include "compat/cublas/serve.hpp"

#include "tesselt/log.hpp"
#include "tesselt/matmul.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <string>

namespace tesselt::cublas {
namespace {

Tally* map_tally() {
    const char* path = std::getenv(tally_variable);
    const int file = path == nullptr ? -1 : open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) {
        return nullptr;
    }
    const bool is_tally = lseek(file, 0, SEEK_END) == sizeof(Tally);
    void* memory = is_tally ? mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    close(file);
    return memory == MAP_FAILED ? nullptr : static_cast<Tally*>(memory);
}

void count(Verdict verdict) {
    static Tally* const tally = map_tally();
    if (tally != nullptr) {
        std::atomic_ref(tally->at(static_cast<std::size_t>(verdict))).fetch_add(1, std::memory_order_relaxed);
    }
}

constexpr int cuda_not_initialized = 3;

/// cuCtxGetDevice, if the program has loaded the driver. It has by the time that it holds a real handle.
int cuda_device(int* ordinal) {
    static void* const driver = dlopen("libcuda.so.1", RTLD_NOLOAD | RTLD_LAZY);
    static void* const function = driver == nullptr ? nullptr : dlsym(driver, "cuCtxGetDevice");
    return function == nullptr ? cuda_not_initialized : reinterpret_cast<int (*)(int*)>(function)(ordinal);
}

std::optional<Device> open_device(DeviceKind kind, int ordinal) {
    try {
        return Device(kind, ordinal);
    } catch (const std::exception& error) {
        log(Log::error, "preload", error.what());
        return {};
    }
}

/// The memory of a call is on the GPU of the current context, whatever TESSELT_DEVICE says. Only where CUDA is not in
/// use at all, as under a stand-in for cuBLAS, may that variable choose the CPU.
std::optional<Device> current_device() {
    int ordinal = 0;
    const int status = cuda_device(&ordinal);
    if (status == cuda_not_initialized) {
        static const auto cpu = variable_is("TESSELT_DEVICE", "cpu") ? open_device(DeviceKind::cpu, 0) : std::nullopt;
        return cpu;
    }
    if (status != 0) {
        return {};
    }
    thread_local int last_ordinal = -1;
    thread_local std::optional<Device> last_device;
    if (ordinal != last_ordinal) {
        last_device = open_device(DeviceKind::cuda, ordinal);
        last_ordinal = ordinal;
    }
    return last_device;
}

Objection objection_on(const std::optional<Device>& device, const Request& request) {
    if (!device) {
        return Verdict::no_device;
    }
    if (request.problem.batch_invariant) { // cuBLAS would not keep the promise.
        return {};
    }
    static const bool serve_all = variable_is(serve_all_variable, "1");
    for (std::size_t index = 0; !serve_all && index < slower_classes.size(); ++index) {
        if (slower_classes.at(index).contains(request.problem, device->info())) {
            // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the classes follow `slower`.
            return static_cast<Verdict>(first_slower + index);
        }
    }
    return request.foreign_algorithm ? Verdict::foreign_algorithm : Objection();
}

} // namespace

Objection objection_to(const Request& request) { return objection_on(current_device(), request); }

Answer serve(const char* function, const Request& request) {
    const std::optional<Device> device = current_device();
    if (const Objection reason = objection_on(device, request)) {
        log_matmul(request.problem, request.operands);
        return decline(function, *reason);
    }
    try {
        matmul(request.problem, request.operands, request.stream, *device);
        count(Verdict::served);
        return Result::success;
    } catch (const std::exception& error) {
        log(Log::error, function, error.what());
        const auto* ours = dynamic_cast<const Error*>(&error);
        if (ours != nullptr && ours->status() == Status::invalid_value) {
            return decline(function, Verdict::invalid); // Nothing was written, and cuBLAS has its own answer.
        }
        // Part of the work may be enqueued, and D may be C, so a second attempt could give a wrong result.
        count(Verdict::failed);
        return Result::execution_failed;
    }
}

Answer decline(const char* function, Verdict reason) {
    count(reason);
    if (logging(Log::hints)) {
        log(Log::hints, function, "forwarded to cuBLAS: " + std::string(describe(reason)));
    }
    return {};
}

} // namespace tesselt::cublas
