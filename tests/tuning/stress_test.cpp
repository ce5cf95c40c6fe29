// Tuning on a machine that fails it, and selection that never sees a shape twice.
#include "fixtures.hpp"

#include "gpu/backend.hpp"
#include "select/tables/table_file.hpp"
#include "support/programs.hpp"
#include "tools/logic/store.hpp"

#include <gmock/gmock.h>
#include <malloc.h>

#include <filesystem>
#include <thread>

namespace tesselt::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// A tuning file with one entry, and a workload of many small problems.
class Interrupted : public testing::Test {
protected:
    static std::string workload() {
        std::string text;
        for (int m = 1; m <= 2000; ++m) {
            text += "- {M: " + std::to_string(m) + ", N: 8, K: 16, a_type: f32_r, b_type: f32_r}\n";
        }
        return text;
    }

    Scratch scratch_;
    std::string earlier_ = table_text({entry_for(Table::equality, {64, 64, 64, 1}, {{"fake_16x16", 1}})});
    std::string path_ = scratch_.write("t.jsonl", earlier_);
    std::string tune_ = "tesselt tune --finalists 2 " + scratch_.write("w.yaml", workload()) + " -o " + path_;
};

TEST_F(Interrupted, AFullDiskIsNamedAndLeavesTheEarlierFile) {
    // The limit on a file's size fails a write part of the way through as a full disk does.
    const Outcome outcome = run_program("(trap '' XFSZ; ulimit -f 1; " + tune_ + " --shard 0/200 >/dev/null)");
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err,
                HasSubstr("cannot write " + std::filesystem::canonical(path_).string() + ": File too large"));
    EXPECT_THAT(contents(path_), StartsWith(earlier_));
    EXPECT_EQ(error_of([&] { tools::existing_entries(path_); }), "");
    EXPECT_FALSE(std::filesystem::exists(path_ + ".tmp"));
}

TEST_F(Interrupted, AKillLeavesAWholeFileFromWhichTheNextRunGoesOn) {
    const Outcome killed = run_program(tune_ + " >/dev/null & until grep -q f32 " + path_ +
                                       " || ! kill -0 $!; do sleep 0.05; done; kill -KILL $!; wait $!");
    ASSERT_EQ(killed.status, 128 + 9) << killed.err;
    EXPECT_THAT(contents(path_), StartsWith(earlier_));
    const std::size_t saved = tools::existing_entries(path_).size() - 1;
    EXPECT_GT(saved, 0U);
    EXPECT_THAT(run_program(tune_ + " --budget 0.1").out, HasSubstr("; " + std::to_string(saved) + " were already"));
}

TEST(Selection, AMillionDistinctShapesLeaveNoMemoryBehind) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer's allocator keeps no such count";
#endif
    const Backend& backend = gpu::described_backend("sm_90");
    Gemm gemm = gemm_for(backend, {4096, 4096, 4096, 1});
    const auto run = [&](i64 first, i64 end) {
        for (i64 shape = first; shape < end; ++shape) {
            gemm.m = 8 + shape % 500 * 8;
            gemm.n = 1 + shape / 500;
            ASSERT_TRUE(select(backend, gemm, workspace).fit);
        }
    };
    const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
    run(0, 1000); // The grids are built on first use.
    const std::size_t before = allocated();
    run(1000, 1'000'000);
    EXPECT_LE(allocated(), before + (1 << 20));
}

TEST(SelectionThreads, AgreeWhileTheGridsAreStillBeingBuilt) {
    const auto backend = gpu::describe_backend(gpu::described_hardware("sm_90"));
    std::array<std::vector<std::uint32_t>, 16> chosen;
    std::vector<std::jthread> threads;
    threads.reserve(chosen.size());
    for (std::vector<std::uint32_t>& own : chosen) {
        threads.emplace_back([&] {
            for (i64 step = 0; step < 100; ++step) {
                Kind kind = plain_kind();
                kind.trans_b = step % 2 == 0;
                own.push_back(
                    select(*backend, gemm_for(*backend, {4096, 8 + 40 * step, 1024, 1}, kind), workspace).choice.id);
            }
        });
    }
    threads.clear();
    EXPECT_THAT(chosen, testing::Each(chosen.front()));
}

} // namespace
} // namespace tesselt::test
