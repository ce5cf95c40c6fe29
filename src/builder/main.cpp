// tesselt_build_kernels: the build runs it to make the kernel pack.
#include "builder/build.hpp"
#include "core/fail.hpp"
#include "gpu/ops/ops.hpp"
#include "tools/check/catalogue.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fnmatch.h>
#include <getopt.h>
#include <unistd.h>

namespace tesselt::builder {
namespace {

constexpr std::string_view usage =
    "usage: tesselt_build_kernels --root=DIR --cache=DIR --output=FILE [--nvrtc=LIBRARY] [--clang=PROGRAM]\n"
    "                             [--only=WILDCARD]... [--jobs=N] TARGET...\n"
    "TESSELT_KERNEL_CACHE overrides --cache, and CMAKE_BUILD_PARALLEL_LEVEL is the default for --jobs.";

struct Request {
    Settings settings;
    Path output;
    std::unique_ptr<Compiler> nvrtc;
    std::unique_ptr<Compiler> clang;
    std::vector<std::string> wildcards;
    std::vector<std::string> targets;
};

int default_jobs() {
    if (const char* level = std::getenv("CMAKE_BUILD_PARALLEL_LEVEL"); level != nullptr && std::atoi(level) > 0) {
        return std::atoi(level);
    }
    return usable_processors();
}

Request parse(int argc, char** argv) {
    const auto valued = [](const char* name, int letter) { return option{name, required_argument, nullptr, letter}; };
    const std::array options{valued("root", 'r'),  valued("cache", 'c'), valued("output", 'o'), valued("nvrtc", 'n'),
                             valued("clang", 'a'), valued("only", 'w'),  valued("jobs", 'j'),   option{}};
    Request request;
    Settings& settings = request.settings;
    settings.limits.processes = default_jobs();
    for (int letter = 0; (letter = getopt_long(argc, argv, "", options.data(), nullptr)) != -1;) {
        switch (letter) {
        case 'r': settings.include_roots = {optarg, Path(optarg) / "include"}; break;
        case 'c': settings.cache = optarg; break;
        case 'o': request.output = optarg; break;
        case 'n': request.nvrtc = open_nvrtc(optarg); break;
        case 'a': request.clang = open_amd_clang(optarg); break;
        case 'w': request.wildcards.emplace_back(optarg); break;
        case 'j': settings.limits.processes = std::max(1, std::atoi(optarg)); break;
        default: fail(Status::invalid_value, "{}", usage);
        }
    }
    request.targets.assign(argv + optind, argv + argc);
    if (const char* cache = std::getenv("TESSELT_KERNEL_CACHE"); cache != nullptr && *cache != '\0') {
        settings.cache = cache;
    }
    if (settings.include_roots.empty() || settings.cache.empty() || request.output.empty()) {
        fail(Status::invalid_value, "{}", usage);
    }
    return request;
}

gpu::KernelSource probe() {
    const std::string name = gpu::probe_kernel;
    return {name, "struct Nothing { int unused; };\nextern \"C\" __global__ void " + name + "(Nothing) {}\n",
            sizeof(int)};
}

void add_jobs(const Request& request, const std::string& target, std::vector<Job>& jobs) {
    const bool amd = target.starts_with("gfx");
    if (!amd && target != "compute_80" && !(target.starts_with("sm_") && std::atoi(&target[3]) >= 80)) {
        fail(Status::invalid_value, "the target is {}, but must be sm_80 or newer, compute_80, or AMD's gfxN", target);
    }
    const Compiler* compiler = amd ? request.clang.get() : request.nvrtc.get();
    if (compiler == nullptr) {
        fail(Status::invalid_value, "{} needs --{}", target, amd ? "clang" : "nvrtc");
    }
    const auto add = [&](const std::string& built_for, const std::vector<gpu::KernelSource>& sources) {
        for (const gpu::KernelSource& source : sources) {
            const auto matches = [&](const std::string& wildcard) {
                return fnmatch(wildcard.c_str(), source.name.c_str(), 0) == 0;
            };
            if (request.wildcards.empty() || std::ranges::any_of(request.wildcards, matches)) {
                jobs.push_back({compiler, built_for, source});
            }
        }
    };
    if (target == "sm_90") {
        add("sm_90a", gpu::hopper_kernels());
    }
    add(target, gpu::portable_kernels(target == "compute_80" ? "sm_80" : target));
    add(target, gpu::ops_kernels());
    add(target, tools::tool_kernels());
    if (target.starts_with("sm_") && std::atoi(&target[3]) >= 90) {
        jobs.push_back({compiler, target, probe()});
    }
}

void show_progress(std::size_t done, std::size_t total) {
    if (isatty(STDERR_FILENO) != 0) {
        std::fprintf(stderr, "\rCompiled %zu of %zu GPU kernels%s", done, total, done == total ? "\n" : "");
    } else if (done % 100 == 0) {
        std::fprintf(stderr, "Compiled %zu of %zu GPU kernels\n", done, total);
    }
}

int run(int argc, char** argv) {
    Request request = parse(argc, argv);
    request.settings.progress = show_progress;
    std::vector<Job> jobs;
    for (const std::string& target : request.targets) {
        add_jobs(request, target, jobs);
    }
    const Built built = build_pack(jobs, request.settings);
    for (const std::string& fault : built.faults) {
        std::fprintf(stderr, "error: %s\n", fault.c_str());
    }
    if (!built.faults.empty()) {
        std::fprintf(stderr, "Sources and logs are in %s\n", request.settings.cache.c_str());
        return EXIT_FAILURE;
    }
    // Leaving an unchanged pack alone saves relinking everything.
    if (!std::filesystem::exists(request.output) || read_file(request.output) != built.pack) {
        write_file(request.output, built.pack);
    }
    std::printf("Packed %zu GPU kernels (%zu newly compiled) in %.1f MB\n", jobs.size(), built.compiled,
                static_cast<double>(built.pack.size()) / 1e6);
    return EXIT_SUCCESS;
}

} // namespace
} // namespace tesselt::builder

int main(int argc, char** argv) {
    try {
        return tesselt::builder::run(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
