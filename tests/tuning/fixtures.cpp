#include "fixtures.hpp"

#include "cpu/backend.hpp"
#include "select/tables/table_file.hpp"
#include "tools/tune/contest.hpp"
#include "tools/tune/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

namespace tesselt::test {
namespace {

/// From -1 to 1, and always the same for a text.
double whim(const std::string& text) { return index_of(text) % 2001 / 1000.0 - 1; }

} // namespace

FakeGpu::FakeGpu(FakeOptions options)
    : options_(std::move(options)), info_{DeviceKind::cuda, 0, "Fake GPU", "fake", options_.units, false} {
    for (const int m : {16, 64, 128, 192}) {
        for (const int n : {16, 32, 64, 96, 128, 160, 256}) {
            const std::string kernel = "fake_" + std::to_string(m) + 'x' + std::to_string(n);
            for (const int parts : {1, 2, 4, 8}) {
                if (kernel != options_.without) {
                    solutions_.push_back(
                        {parts == 1 ? kernel : kernel + "_k" + std::to_string(parts), kernel, m, n, 64, 4, parts});
                }
            }
        }
    }
    index_solutions();
}

Fit FakeGpu::fit(Choice choice, const Gemm& gemm, std::size_t workspace_bytes) const {
    const SolutionInfo& s = solutions_[choice.id];
    const auto bytes = static_cast<std::size_t>(s.k_parts > 1 ? 4 * gemm.m * gemm.n * gemm.batch * s.k_parts : 0);
    if (bytes > workspace_bytes) {
        return {"needs more workspace"};
    }
    if (gemm.invariant && s.k_parts > 1) {
        return {"splitting K changes the bits"};
    }
    if (s.tile_m == 192 && gemm.a.alignment < 16) {
        return {"needs A aligned to 16 bytes"};
    }
    const i64 blocks = ceil_div(gemm.m, s.tile_m) * ceil_div(gemm.n, s.tile_n) * gemm.batch * s.k_parts;
    const i64 steps = ceil_div(blocks, gemm.unit_limit) * (ceil_div(gemm.k, 64 * s.k_parts) + 2);
    const double step_us = std::max(2.1e-5 * s.tile_m * s.tile_n, 1.6e-3 * (s.tile_m + s.tile_n));
    return {nullptr, 2 + static_cast<double>(steps) * step_us + (bytes > 0 ? 1 + static_cast<double>(bytes) * 1e-6 : 0),
            bytes};
}

void FakeGpu::propose(const Gemm& gemm, std::size_t workspace_bytes, Shortlist& shortlist) const {
    ++proposals;
    std::vector<std::pair<double, std::uint32_t>> fitting;
    for (std::uint32_t id = 0; id < solutions_.size(); ++id) {
        if (const Fit fitted = fit({id}, gemm, workspace_bytes)) {
            fitting.emplace_back(fitted.us, id);
        }
    }
    std::partial_sort(fitting.begin(), fitting.begin() + 8, fitting.end());
    std::for_each_n(fitting.begin(), 8, [&](const auto& one) { shortlist.add(one.second); });
}

double FakeGpu::true_us(std::uint32_t id, const Gemm& gemm) const {
    const SolutionInfo& s = solutions_[id];
    const double phase =
        std::log(static_cast<double>(gemm.m * gemm.n)) * 0.3 + std::log(static_cast<double>(gemm.k)) * 0.4;
    return fit({id}, gemm, SIZE_MAX).us *
           std::exp(0.2 * whim(s.kernel) + 0.08 * std::sin(phase + 3 * whim(s.name + '.')));
}

void FakeGpu::launch(Choice choice, const Gemm& gemm, Workspace /*workspace*/, Stream stream) const {
    last_launch_us = true_us(choice.id, gemm);
    Gemm on_cpu = gemm;
    on_cpu.unit_limit = 1;
    cpu::backend().launch(select(cpu::backend(), on_cpu, 0).choice, on_cpu, {}, stream);
    if (solutions_[choice.id].kernel == options_.wrong && (!options_.only_with_beta || gemm.c.data != nullptr)) {
        static_cast<char*>(gemm.d.data)[size_of(gemm.d.type) - 1] ^= 0x40;
    }
}

void FakeGpu::zero(void* data, std::size_t bytes, Stream stream) const { cpu::backend().zero(data, bytes, stream); }

Kind plain_kind() { return {.a = Type::bf16, .b = Type::bf16, .d = Type::bf16, .trans_a = true}; }

Gemm gemm_for(const Backend& backend, const Size& size, const Kind& kind) {
    return gemm_of({.kind = kind, .size = size}, backend);
}

Entry entry_for(Table table, const Size& size, std::vector<SolutionTime> timings) {
    return {"fake", {table, plain_kind(), 132, workspace, size}, std::move(timings)};
}

std::vector<Entry> measured_grid(const FakeGpu& gpu) {
    const Selector model(gpu, {});
    std::vector<Entry> entries;
    for (const tools::Case& point :
         tools::grid_cases(model, {{.problem = problem_of(plain_kind(), {8, 8, 8, 1})}}, workspace)) {
        Entry entry = entry_for(Table::grid, {point.problem.m, point.problem.n, point.problem.k, 1}, {});
        const Gemm gemm = gemm_for(gpu, entry.key.size);
        for (const Selection& finalist : tools::finalists(model, gemm, workspace, 20)) {
            entry.timings.push_back({gpu.name(finalist), gpu.true_us(finalist.choice.id, gemm)});
        }
        std::ranges::sort(entry.timings, {}, &SolutionTime::us);
        entries.push_back(entry);
    }
    return entries;
}

Scratch::Scratch() : folder_(std::filesystem::temp_directory_path() / "tesselt-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) {
        throw std::runtime_error("cannot make " + folder_);
    }
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << text;
    return path(name);
}

std::string contents(const std::string& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

std::string replaced(std::string text, const std::string& from, const std::string& to, const std::string& after) {
    return text.replace(text.find(from, text.find(after)), from.size(), to);
}

std::string error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

std::string text_of(const tools::Findings& findings) {
    std::string text;
    for (const tools::Finding& finding : findings) {
        text += finding.text() + '\n';
    }
    return text;
}

} // namespace tesselt::test
