// The Hopper cost model, against the H100's shipped timings.
#include "gpu/backend.hpp"
#include "select/point.hpp"
#include "select/tables/table_file.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

namespace tesselt::test {
namespace {

/// How much longer than the fastest of a row's solutions the model's favourite among them took, on average.
double mean_loss(const std::string& path) {
    const Backend& h100 = gpu::described_backend("sm_90");
    const std::vector<Entry> entries = read_table_file(path, refuse(path));
    double sum = 0;
    for (const Entry& entry : entries) {
        const Gemm gemm = gemm_of(entry.key, h100);
        const auto estimate = [&](const SolutionTime& timing) {
            return h100.fit({h100.find(timing.solution).value()}, gemm, entry.key.workspace_bytes).us;
        };
        sum += std::ranges::min(entry.timings, {}, estimate).us /
               std::ranges::min(entry.timings, {}, &SolutionTime::us).us;
    }
    return sum / static_cast<double>(entries.size()) - 1;
}

// The formulas alone lose about twice as much as with their correction, which must be trained again when they change.
TEST(CostModel, ItsCorrectionFitsItsFormulas) {
    for (const std::string table : {"bf16_tn", "bf16_nt", "e4m3_tn", "u4_tn_blocks"}) {
        EXPECT_LT(mean_loss("logic/sm_90/" + table + ".jsonl"), 0.03) << table << ": see docs/tuning.md on fitting";
    }
}

} // namespace
} // namespace tesselt::test
