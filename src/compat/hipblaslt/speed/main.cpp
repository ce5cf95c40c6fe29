// Measures what the hipBLASLt API adds to the host time of a call, and the bandwidth of the other operations.
#include "hipblaslt/hipblaslt-ext.hpp"
#include "tesselt/tesselt.hpp"
#include "tools/testbed.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using namespace tesselt;

struct Contender {
    std::string name;
    std::function<void()> call;
    double bytes = 0;
};

/// The median microseconds of each one's call, over rounds in which they take turns.
std::vector<double> time_us(tools::Testbed& testbed, const std::vector<Contender>& contenders, int rounds, int calls,
                            bool until_done) {
    std::vector<std::vector<double>> samples(contenders.size());
    for (int round = 0; round < rounds; ++round) {
        for (std::size_t i = 0; i < contenders.size(); ++i) {
            testbed.synchronize();
            const auto start = std::chrono::steady_clock::now();
            for (int call = 0; call < calls; ++call) {
                contenders[i].call();
            }
            if (until_done) {
                testbed.synchronize();
            }
            const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
            samples[i].push_back(elapsed.count() / calls);
        }
    }
    testbed.synchronize();
    std::vector<double> medians;
    for (auto& times : samples) {
        std::ranges::sort(times);
        medians.push_back(times[times.size() / 2]);
    }
    return medians;
}

void check(hipblasStatus_t status) {
    if (status != HIPBLAS_STATUS_SUCCESS) {
        throw std::runtime_error("a hipBLASLt call gave status " + std::to_string(status));
    }
}

void measure_host_time(tools::Testbed& testbed) {
    // The CPU computes before it returns, so there the product must be next to nothing.
    const std::int64_t size = testbed.runtime() != nullptr ? 128 : 1;
    const std::size_t bytes = size * size * 2;
    const tools::Buffer in = testbed.allocate(bytes);
    const tools::Buffer out = testbed.allocate(bytes);
    testbed.set(in.get(), 0, bytes);
    const Problem problem{.m = size, .n = size, .k = size, .a = {Type::bf16}, .b = {Type::bf16}, .d = {Type::bf16}};
    const Operands operands{.a = in.get(), .b = in.get(), .d = out.get()};
    const Device device;
    auto* stream = static_cast<hipStream_t>(testbed.stream());

    hipblasLtHandle_t handle = nullptr;
    hipblasLtMatmulDesc_t desc = nullptr;
    hipblasLtMatrixLayout_t layout = nullptr;
    hipblasLtMatmulPreference_t pref = nullptr;
    check(hipblasLtCreate(&handle));
    check(hipblasLtMatmulDescCreate(&desc, HIPBLAS_COMPUTE_32F, HIP_R_32F));
    check(hipblasLtMatrixLayoutCreate(&layout, HIP_R_16BF, size, size, size));
    check(hipblasLtMatmulPreferenceCreate(&pref));
    const float one = 1;
    const float zero = 0;
    std::vector<hipblasLtMatmulHeuristicResult_t> results(100);
    const hipblasLtMatmulHeuristicResult_t& best = results.front();
    const auto ask = [&](int wanted = 1) {
        int count = 0;
        check(hipblasLtMatmulAlgoGetHeuristic(handle, desc, layout, layout, layout, layout, pref, wanted,
                                              results.data(), &count));
    };
    const auto multiply = [&](const hipblasLtMatmulAlgo_t* algo) {
        check(hipblasLtMatmul(handle, desc, &one, in.get(), layout, in.get(), layout, &zero, out.get(), layout,
                              out.get(), layout, algo, nullptr, 0, stream));
    };
    ask();
    hipblaslt_ext::Gemm gemm(handle, desc, &one, in.get(), layout, in.get(), layout, &zero, out.get(), layout,
                             out.get(), layout);
    check(gemm.initialize(best.algo, nullptr));

    const std::vector<Contender> contenders{
        {"tesselt::matmul", [&] { matmul(problem, operands, stream, device); }},
        {"hipblasLtMatmul, null algo", [&] { multiply(nullptr); }},
        {"hipblasLtMatmul, with an algo", [&] { multiply(&best.algo); }},
        {"heuristic, then hipblasLtMatmul", [&] { ask(), multiply(&best.algo); }},
        {"the same with 100 results", [&] { ask(100), multiply(&best.algo); }},
        {"hipblaslt_ext::Gemm::run", [&] { check(gemm.run(stream)); }},
    };
    const auto us = time_us(testbed, contenders, 101, 100, false);
    std::printf("%-40s %8s %8s\n", "host time of a call", "us", "added");
    for (std::size_t i = 0; i < us.size(); ++i) {
        std::printf("%-40s %8.2f %+8.2f\n", contenders[i].name.c_str(), us[i], us[i] - us[0]);
    }
    check(hipblasLtMatmulPreferenceDestroy(pref));
    check(hipblasLtMatrixLayoutDestroy(layout));
    check(hipblasLtMatmulDescDestroy(desc));
    check(hipblasLtDestroy(handle));
}

void measure_bandwidth(tools::Testbed& testbed) {
    const std::int64_t side = testbed.runtime() != nullptr ? 16384 : 2048;
    const std::int64_t count = side * side;
    const tools::Buffer in = testbed.allocate(count * 4);
    const tools::Buffer out = testbed.allocate(count * 4);
    testbed.set(in.get(), 0x3c, count * 4);
    Stream stream = testbed.stream();

    std::vector<Contender> contenders{
        {"the driver's copy", [&] { testbed.copy(out.get(), in.get(), count * 4); }, 8.0 * count}};
    for (const Type type : {Type::f32, Type::f16}) {
        const std::string name = type == Type::f32 ? " f32" : " f16";
        const double bytes = (type == Type::f32 ? 4.0 : 2.0) * count;
        for (const std::int64_t n : {side, side - 1}) {
            for (const Op op : {Op::none, Op::transpose}) {
                const Transform job{.m = n, .n = n, .a = {in.get(), {type}, op}, .d = {type}, .output = out.get()};
                contenders.push_back({(op == Op::none ? "copy" : "transpose") + name + ", n = " + std::to_string(n),
                                      [=] { transform(job, stream); }, 2 * bytes});
            }
        }
        contenders.push_back(
            {"amax" + name, [=, &in, &out] { amax({count, in.get(), type, out.get(), type}, stream); }, bytes});
    }
    for (const std::int64_t length : {32, 256, 1001, 4096, 32768}) {
        const Rows rows{count / length, length, reinterpret_cast<float*>(in.get()),
                        reinterpret_cast<float*>(out.get())};
        const LayerNorm norm{.gamma = rows.input, .beta = rows.input};
        contenders.push_back({"softmax, n = " + std::to_string(length), [=] { softmax(rows, stream); }, 8.0 * count});
        contenders.push_back(
            {"layer norm, n = " + std::to_string(length), [=] { layer_norm(rows, norm, stream); }, 8.0 * count});
    }
    const auto us = time_us(testbed, contenders, 5, testbed.runtime() != nullptr ? 10 : 1, true);
    std::printf("\n%-40s %8s %8s\n", (std::to_string(count) + " elements").c_str(), "us", "GB/s");
    for (std::size_t i = 0; i < us.size(); ++i) {
        std::printf("%-40s %8.0f %8.1f\n", contenders[i].name.c_str(), us[i], contenders[i].bytes / us[i] / 1e3);
    }
}

} // namespace

int main() try {
    const Device device;
    tools::Testbed testbed(device);
    std::printf("%s\n\n", device.info().name.c_str());
    measure_host_time(testbed);
    measure_bandwidth(testbed);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
