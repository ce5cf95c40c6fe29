// A build step: `tesselt_estimate_grids OUTPUT` writes the source file that defines select/estimates.hpp. No AMD card
// has been measured, so each gets what the cost model likes best, with that card's limits.
#include "core/fail.hpp"
#include "core/normal_form.hpp"
#include "gpu/backend.hpp"
#include "select/estimates.hpp"

#include <cstdio>
#include <exception>
#include <fstream>
#include <limits>
#include <utility>

namespace tesselt {
namespace {

std::vector<Kind> estimated_kinds() {
    using enum Type;
    std::vector<Kind> kinds;
    for (const Type type : {f64, f32, f16, bf16, e4m3, e5m2, e4m3_fnuz, e5m2_fnuz, i8, c32, c64}) {
        for (int transposes = 0; transposes < 4; ++transposes) {
            kinds.push_back({.a = type,
                             .b = type,
                             .d = type == i8     ? i32
                                  : is_fp8(type) ? bf16
                                                 : type,
                             .trans_a = transposes / 2 == 1,
                             .trans_b = transposes % 2 == 1});
            if (type == f32) {
                kinds.push_back(kinds.back());
                kinds.back().precision = Precision::pedantic;
            }
        }
    }
    return kinds;
}

std::int32_t favourite(const Backend& backend, const Kind& kind, const Size& size) {
    const Gemm gemm = NormalForm(problem_of(kind, size), backend.info()).gemm();
    std::pair<double, std::string_view> best{std::numeric_limits<double>::infinity(), ""};
    for (std::uint32_t id = 0; id < backend.solutions().size(); ++id) {
        if (const Fit fit = backend.fit({id}, gemm, EstimatedGrid::workspace_bytes)) {
            best = std::min(best, {fit.us, backend.solutions()[id].name});
        }
    }
    if (best.second.empty()) {
        fail(Status::not_supported, "{} has no solution for {} {}", backend.info().arch, describe(kind),
             describe(size));
    }
    return index_of(best.second);
}

void write_grids(std::ostream& out, const Backend& backend) {
    out << "if (arch == \"" << backend.info().arch << "\") {\nstatic constexpr EstimatedGrid grids[] = {\n";
    for (const Kind& kind : estimated_kinds()) {
        out << '{' << initialiser_of(kind) << ", " << backend.info().units << ", {";
        for (std::size_t point = 0; point < EstimatedGrid::points; ++point) {
            out << favourite(backend, kind, EstimatedGrid::size_at(point)) << ',';
        }
        out << "}},\n";
    }
    out << "};\nreturn grids;\n}\n";
}

void write_estimates(const char* path) {
    std::ofstream out(path);
    out << "#include \"select/estimates.hpp\"\nnamespace tesselt {\n"
           "std::span<const EstimatedGrid> estimated_grids(std::string_view arch) {\n";
    for (const std::string_view arch : gpu::described_archs()) {
        if (arch.starts_with("gfx")) {
            write_grids(out, gpu::described_backend(arch));
        }
    }
    if (!(out << "return {};\n}\n}\n").flush()) {
        fail(Status::invalid_value, "{} could not be written", path);
    }
}

} // namespace
} // namespace tesselt

int main(int count, char** arguments) {
    try {
        if (count != 2) {
            tesselt::fail(tesselt::Status::invalid_value, "usage: tesselt_estimate_grids OUTPUT");
        }
        tesselt::write_estimates(arguments[1]);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
