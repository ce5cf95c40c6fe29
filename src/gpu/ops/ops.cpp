#include "gpu/ops/ops.hpp"

#include "gpu/passes/entry_point.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

namespace tesselt::gpu {
namespace {

using namespace ops;

// Kernels stride over whatever lies beyond this, which keeps a grid within AMD's limit of 2^32 threads.
constexpr i64 most_blocks = i64{1} << 22;

u32 blocks_for(i64 work, i64 most = most_blocks) { return static_cast<u32>(std::min(work, most)); }

struct TransformKernel {
    const char* name;
    const char* function;
    int resident;
};

constexpr TransformKernel transform_kernels[] = {
    {"op_transform_f32_v4", "ops::transform<float, 4>", 4},
    {"op_transform_f32_v1", "ops::transform<float, 1>", 4},
    {"op_transform_f64_v1", "ops::transform<double, 1>", 1},
};

const char* rows_name(bool layer_norm, bool vectors) {
    if (layer_norm) {
        return vectors ? "op_layer_norm_v4" : "op_layer_norm_v1";
    }
    return vectors ? "op_softmax_v4" : "op_softmax_v1";
}

constexpr const char* amax_name = "op_amax";
constexpr const char* upload_name = "op_upload";

} // namespace

void launch(const Driver& driver, TransformArguments arguments, Stream stream) {
    constexpr int tile = TransformArguments::tile;
    arguments.blocks = blocks_for(ceil_div(arguments.m, tile) * ceil_div(arguments.n, tile) * arguments.batch);
    const u32 shared_bytes = tile * TransformArguments::pitch * (arguments.wide ? sizeof(double) : sizeof(float));
    const TransformKernel& kernel = transform_kernels[arguments.wide ? 2 : arguments.vectors ? 0 : 1];
    driver.launch({driver.kernel(kernel.name), arguments.blocks, threads, shared_bytes}, arguments, stream);
}

void launch(const Driver& driver, RowsArguments arguments, Stream stream) {
    auto address_bits = static_cast<std::uintptr_t>(arguments.length) * sizeof(float);
    for (const float* line :
         {arguments.input, static_cast<const float*>(arguments.output), arguments.gamma, arguments.beta}) {
        address_bits |= reinterpret_cast<std::uintptr_t>(line);
    }
    const bool vectors = address_bits % 16 == 0;
    // As few lanes as hold the row, but enough that each of their loads covers a whole sector or more.
    const i64 least = std::min<i64>(ceil_div(arguments.length, vectors ? 4 : 1), vectors ? 2 : 8);
    const int values = vectors ? RowsArguments::values<4> : RowsArguments::values<1>;
    const i64 lanes = std::clamp<i64>(ceil_div(arguments.length, values), least, threads);
    arguments.lanes = std::bit_ceil(static_cast<u32>(lanes));
    arguments.blocks = blocks_for(ceil_div(arguments.count, threads / arguments.lanes));
    const KernelId kernel = driver.kernel(rows_name(arguments.layer_norm, vectors));
    driver.launch({kernel, arguments.blocks, threads, reduce_shared_bytes}, arguments, stream);
}

void launch(const Driver& driver, AmaxArguments arguments, Stream stream) {
    const i64 bytes = arguments.count * size_of(arguments.input_type);
    arguments.blocks = blocks_for(ceil_div(bytes, 16 * AmaxArguments::unroll * threads), 4 * driver.hardware().units);
    driver.launch({driver.kernel(amax_name), arguments.blocks, threads, reduce_shared_bytes}, arguments, stream);
}

void upload(const Driver& driver, void* target, const void* source, std::size_t bytes, Stream stream) {
    for (std::size_t done = 0; done < bytes; done += UploadArguments::capacity) {
        const auto count = static_cast<u32>(std::min<std::size_t>(bytes - done, UploadArguments::capacity));
        UploadArguments arguments{static_cast<u8*>(target) + done, count, {}};
        std::memcpy(arguments.bytes, static_cast<const u8*>(source) + done, count);
        driver.launch({driver.kernel(upload_name), 1, threads}, arguments, stream);
    }
}

std::vector<KernelSource> ops_kernels() {
    std::vector<KernelSource> kernels;
    for (const TransformKernel& kernel : transform_kernels) {
        kernels.push_back(EntryPoint{kernel.name, "ops/transform.hpp", kernel.function, "ops::TransformArguments",
                                     sizeof(TransformArguments), threads, kernel.resident}
                              .source());
    }
    for (const bool layer_norm : {false, true}) {
        for (const int width : {1, 4}) {
            kernels.push_back(EntryPoint{rows_name(layer_norm, width == 4), "ops/rows.hpp",
                                         fmt::format("ops::normalise_rows<{}, {}>", layer_norm, width),
                                         "ops::RowsArguments", sizeof(RowsArguments), threads, width == 4 ? 2 : 4}
                                  .source());
        }
    }
    kernels.push_back(
        EntryPoint{amax_name, "ops/amax.hpp", "ops::amax", "ops::AmaxArguments", sizeof(AmaxArguments), threads, 4}
            .source());
    kernels.push_back(EntryPoint{upload_name, "ops/upload.hpp", "ops::upload", "ops::UploadArguments",
                                 sizeof(UploadArguments), threads}
                          .source());
    return kernels;
}

} // namespace tesselt::gpu
