#include "tesselt/ops.hpp"

#include "core/fail.hpp"
#include "core/op_arguments.hpp"
#include "cpu/ops.hpp"
#include "gpu/ops/ops.hpp"
#include "gpu/runtime.hpp"

#include <cstdint>
#include <cstring>

namespace tesselt {
namespace {

template <class Arguments>
void enqueue(const std::optional<Arguments>& arguments, Stream stream, const Device& device) {
    if (!arguments) {
        return;
    }
    if (const gpu::Runtime* runtime = gpu::runtime_of(device.backend())) {
        gpu::launch(*runtime, *arguments, stream);
    } else {
        cpu::run(*arguments);
    }
}

} // namespace

void transform(const Transform& job, Stream stream, const Device& device) {
    enqueue(ops::arguments_of(job), stream, device);
}

void softmax(const Rows& rows, Stream stream, const Device& device) {
    enqueue(ops::arguments_of(rows, nullptr), stream, device);
}

void layer_norm(const Rows& rows, const LayerNorm& norm, Stream stream, const Device& device) {
    enqueue(ops::arguments_of(rows, &norm), stream, device);
}

void amax(const Amax& job, Stream stream, const Device& device) {
    const auto arguments = ops::arguments_of(job);
    device.backend().zero(job.output, static_cast<std::size_t>(size_of(job.output_type)), stream);
    enqueue(arguments, stream, device);
}

void upload(void* target, const void* source, std::size_t bytes, Stream stream, const Device& device) {
    if (bytes > 0 && (target == nullptr || source == nullptr)) {
        fail(Status::invalid_value, "{} is null", target == nullptr ? "target" : "source");
    }
    if (const gpu::Runtime* runtime = gpu::runtime_of(device.backend())) {
        gpu::upload(*runtime, target, source, bytes, stream);
    } else if (bytes > 0) {
        std::memmove(target, source, bytes);
    }
}

void record_event(void* event, Stream stream, const Device& device) {
    const gpu::Runtime* runtime = event == nullptr ? nullptr : gpu::runtime_of(device.backend());
    if (runtime != nullptr) {
        runtime->record(gpu::Event{reinterpret_cast<std::uintptr_t>(event)}, stream);
    }
}

} // namespace tesselt
