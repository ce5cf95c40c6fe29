// What a matmul on a GPU costs the host.
#include "cli/support/command.hpp"
#include "core/backend.hpp"
#include "gpu/files.hpp"
#include "gpu/vendor.hpp"
#include "tesselt/matmul.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <optional>

namespace tesselt::cli {
namespace {

constexpr std::int64_t width = 4096;
constexpr std::size_t matrix_bytes = width * width * 2;

Problem layer(std::int64_t tokens, std::int64_t outputs = width) {
    return {.m = outputs,
            .n = tokens,
            .k = width,
            .op_a = Op::transpose,
            .a = {Type::bf16},
            .b = {Type::bf16},
            .d = {Type::bf16}};
}

double time_us(const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

std::unique_ptr<gpu::Vendor> any_vendor() {
    try {
        return gpu::open_cuda();
    } catch (const Error& cuda) {
        try {
            return gpu::open_hip();
        } catch (const Error& hip) {
            throw Error(Status::no_device, std::string("this needs a GPU: ") + cuda.what() + "; " + hip.what());
        }
    }
}

class Overhead : public Command {
public:
    int run() override {
        // Start-up is timed from a live context, so this part must not touch the rest of the library.
        vendor_ = any_vendor();
        vendor_->make_current(0);
        const Operands operands{.a = zeros(), .b = zeros(), .d = zeros(), .workspace = {zeros(), matrix_bytes}};
        vendor_->synchronize();
        std::printf("Host time on %s, for bf16 TN %ldxNx%ld\n", vendor_->name(0).c_str(), width, width);
        time_start_up(operands);

        const Options options{Device(vendor_->kind()), matrix_bytes};
        report("A bare launch, to compare", [&] { options.device.backend().zero(operands.d, 4, nullptr); });
        for (const std::int64_t tokens : {16, 1024}) {
            const Problem problem = layer(tokens);
            const Plan plan(problem, options);
            const std::string suffix = ", N=" + std::to_string(tokens);
            report("Plan::run" + suffix, [&] { plan.run(operands); });
            report("matmul" + suffix, [&] { matmul(problem, operands, nullptr, options.device); });
        }
        std::int64_t count = 0;
        report("Plan for a new shape", [&] {
            ++count;
            const Plan plan(layer(1 + count * 37 % 4096, 1024 + 8 * count), options);
        });
        report("Device()", [] { const Device device; });
        return 0;
    }

private:
    /// The process's end frees it.
    [[nodiscard]] void* zeros() const {
        void* data = nullptr;
        vendor_->allocate(&data, matrix_bytes);
        vendor_->fill(data, 0, matrix_bytes, nullptr);
        return data;
    }

    void time_start_up(const Operands& operands) const {
        double total = 0;
        const auto step = [&](const char* name, const std::function<void()>& work) {
            const double ms = time_us(work) / 1e3;
            total += ms;
            std::printf("  %-28s %8.2f ms\n", name, ms);
        };
        // This program has its own copy of the library, so the shared one is loaded only to be timed.
        const gpu::Path library = std::filesystem::canonical("/proc/self/exe").parent_path() / "../lib/libtesselt.so";
        if (std::filesystem::exists(library)) {
            step("load libtesselt.so", [&] { const gpu::SharedLibrary loaded({library}); });
        }
        std::optional<Options> options;
        std::optional<Plan> plan;
        step("open the device", [&] { options = Options{Device(vendor_->kind()), matrix_bytes}; });
        step("first plan", [&] { plan.emplace(layer(16), *options); });
        step("first run, to its result", [&] {
            plan->run(operands);
            vendor_->synchronize();
        });
        std::printf("  %-28s %8.2f ms\n", "start-up in all", total);
    }

    /// The median of bursts that are too short to fill the GPU's queue.
    void report(const std::string& name, const std::function<void()>& call) const {
        constexpr int calls = 100;
        std::vector<double> bursts(31);
        for (double& us : bursts) {
            us = time_us([&] {
                for (int i = 0; i < calls; ++i) {
                    call();
                }
            });
            vendor_->synchronize();
        }
        std::sort(bursts.begin(), bursts.end());
        std::printf("  %-28s %8.2f us\n", name.c_str(), bursts[bursts.size() / 2] / calls);
    }

    std::unique_ptr<gpu::Vendor> vendor_;
};

const Registration<Overhead> registration("overhead", "Time start-up, selection and enqueueing on the first GPU");

} // namespace
} // namespace tesselt::cli
