#include "simulator/gpu.hpp"

#include "gpu/backend.hpp"
#include "kernels/passes/reduce_splits.hpp"
#include "kernels/passes/sum_rows.hpp"
#include "kernels/passes/zero_bytes.hpp"
#include "kernels/passes/zero_rest.hpp"
#include "simulator/block.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace tesselt::simulator {
namespace {

std::vector<Kernel> pass_kernels() {
    using namespace passes;
    return {kernel_of<ReduceArguments, reduce_splits<float>>("pass_reduce_splits_f32"),
            kernel_of<ReduceArguments, reduce_splits<double>>("pass_reduce_splits_f64"),
            kernel_of<ReduceArguments, reduce_splits<i32>>("pass_reduce_splits_i32"),
            kernel_of<ReduceArguments, reduce_splits<Complex<float>>>("pass_reduce_splits_c32"),
            kernel_of<ReduceArguments, reduce_splits<Complex<double>>>("pass_reduce_splits_c64"),
            kernel_of<SumRowsArguments, sum_rows<float>>("pass_sum_rows_f32"),
            kernel_of<SumRowsArguments, sum_rows<double>>("pass_sum_rows_f64"),
            kernel_of<SumRowsArguments, sum_rows<i32>>("pass_sum_rows_i32"),
            kernel_of<ZeroArguments, zero_bytes>("pass_zero_bytes"),
            kernel_of<ZeroRestArguments, zero_rest>("pass_zero_rest")};
}

class SimulatedDriver final : public gpu::Driver {
public:
    SimulatedDriver(std::string_view arch, std::vector<Kernel> kernels)
        : hardware_(gpu::described_hardware(arch)), kernels_(std::move(kernels)) {
        hardware_.units = 3; // Small problems then have more blocks than units.
        if (arch == "sm_80") {
            hardware_.shared_bytes_per_block = 99 << 10; // The least of the cards that run its kernels.
        }
        for (Kernel& kernel : pass_kernels()) {
            kernels_.push_back(std::move(kernel));
        }
    }

    [[nodiscard]] const gpu::Hardware& hardware() const override { return hardware_; }

    [[nodiscard]] gpu::KernelId kernel(std::string_view name) const override {
        return static_cast<gpu::KernelId>(std::ranges::find(kernels_, name, &Kernel::name) - kernels_.begin());
    }

    [[nodiscard]] bool has_kernel(std::string_view name) const override {
        return static_cast<std::size_t>(kernel(name)) < kernels_.size();
    }

    void launch_bytes(const gpu::Launch& shape, const void* arguments, std::size_t bytes, Stream) const override {
        const Kernel& kernel = kernels_.at(static_cast<std::size_t>(shape.kernel));
        if (bytes != kernel.argument_bytes || std::cmp_greater(shape.shared_bytes, hardware_.shared_bytes_per_block)) {
            throw std::runtime_error(kernel.name + " got the wrong arguments or too much shared memory");
        }
        run_grid(shape, [&] { kernel.run(arguments); });
    }

    void encode_tensor_map(void*, const gpu::TensorTiling&) const override {
        throw std::runtime_error("the simulator has no tensor maps");
    }

private:
    gpu::Hardware hardware_;
    std::vector<Kernel> kernels_;
};

} // namespace

std::unique_ptr<Backend> make_gpu(std::string_view arch, std::vector<Kernel> kernels) {
    return gpu::make_backend(
        {.kind = arch.starts_with("gfx") ? DeviceKind::hip : DeviceKind::cuda, .name = "simulated"},
        std::make_unique<SimulatedDriver>(arch, std::move(kernels)));
}

std::unique_ptr<Backend> make_gpu(std::string_view arch) { return make_gpu(arch, portable_kernels(arch)); }

} // namespace tesselt::simulator
