// What fit_model.py calls: the timings of Hopper solutions in some tables, and what the cost model says of each.
#include "gpu/backend.hpp"
#include "gpu/hopper/correction.hpp"
#include "select/point.hpp"
#include "select/tables/table_file.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <utility>
#include <vector>

namespace tesselt {
namespace {

struct Sample {
    std::size_t problem;
    Choice choice;
    double us;
};

std::vector<std::pair<Gemm, std::size_t>> problems; ///< Each with its workspace.
std::vector<Sample> samples;
gpu::Symptoms last_symptoms;
float imposed_correction = 1;

const Backend& h100() { return gpu::described_backend("sm_90"); }

double estimate(const Sample& sample) {
    const auto& [gemm, workspace_bytes] = problems[sample.problem];
    const Fit fit = h100().fit(sample.choice, gemm, workspace_bytes);
    return fit ? fit.us : 0;
}

void add(const Entry& entry) {
    problems.emplace_back(gemm_of(entry.key, h100()), entry.key.workspace_bytes);
    for (const auto& [name, us] : entry.timings) {
        const auto id = h100().find(name);
        if (id && name.starts_with("hopper_") && estimate({problems.size() - 1, {*id}, us}) > 0) {
            samples.push_back({problems.size() - 1, {*id}, us});
        }
    }
}

} // namespace

/// Takes the place of the library's, so that the formulas are seen alone.
float gpu::correction(const Symptoms& symptoms) {
    last_symptoms = symptoms;
    return imposed_correction;
}

/// Returns the number of samples so far, or -1 after saying what is wrong with the file.
extern "C" long add_file(const char* path) {
    try {
        for (const Entry& entry : read_table_file(path, refuse(path))) {
            add(entry);
        }
        return std::ssize(samples);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return -1;
    }
}

/// Fills a row for each sample: its problem's number, its time and its estimate.
extern "C" void evaluate(double* row) {
    for (const Sample& sample : samples) {
        *row++ = static_cast<double>(sample.problem);
        *row++ = sample.us;
        *row++ = estimate(sample);
    }
}

/// Fills a row for each sample: the part of its estimate that the correction multiplies, and its symptoms.
extern "C" void describe_samples(double* row) {
    for (const Sample& sample : samples) {
        imposed_correction = 2;
        const double doubled = estimate(sample);
        imposed_correction = 1;
        *row++ = doubled - estimate(sample);
        row = std::ranges::copy(last_symptoms, row).out;
    }
}

} // namespace tesselt
