// What tables record of a problem, and which problems an entry may speak for.
#include "fixtures.hpp"

#include "core/normal_form.hpp"
#include "gpu/backend.hpp"
#include "select/tables/table_file.hpp"
#include "tools/logic/check.hpp"
#include "tools/logic/explain.hpp"
#include "tools/logic/store.hpp"

#include <gmock/gmock.h>

namespace tesselt::test {
namespace {

using testing::HasSubstr;

constexpr Size size{1024, 256, 2048, 1};

/// Each differs from bf16 TN in one respect, and has the words that name it.
std::vector<std::pair<Problem, std::string>> special_problems() {
    std::vector<std::pair<Problem, std::string>> all;
    const auto add = [&](const char* words) -> Problem& {
        Problem& problem = all.emplace_back(problem_of(plain_kind(), size), words).first;
        problem.a.ld = packed;
        return problem;
    };
    add("groups of n").batching = Batching::groups_of_n;
    add("groups of k").batching = Batching::groups_of_k;
    add("members").batching = Batching::members;
    add("gated").epilogue.gated = true;
    add("batch-invariant").batch_invariant = true;
    add("128x128 f32 scales on A").a_blocks = {Type::f32, 128, 128};
    add("1xk f16 scales on B").b_blocks = {Type::f16, 1, 5000};
    add("i8 x bf16").a.type = Type::i8;
    add("e2m3 x bf16 -> bf16 TN, unaligned").a = {Type::e2m3, Order::column_major, 2052};
    Problem& weights = add("1x64 bf16 scales with zero points on A");
    weights.a.type = Type::u4;
    weights.a_blocks = {.type = Type::bf16, .k = 64, .row_stride = 1, .zero_points = true};
    return all;
}

TEST(Kinds, EachReadsBackAsItselfAndIsExplainedByName) {
    const FakeGpu gpu;
    const Scratch scratch;
    for (const auto& [problem, words] : special_problems()) {
        Entry entry = entry_for(Table::equality, size, {{"fake_64x16", 1}});
        entry.key.kind = kind_of(NormalForm(problem, gpu.info()).gemm());
        SCOPED_TRACE(entry_line(entry));
        const auto read = tools::existing_entries(scratch.write("t.jsonl", table_text({entry})));
        EXPECT_TRUE(read.at(0).key == entry.key);
        EXPECT_TRUE(kind_of(gemm_of(entry.key, gpu)) == entry.key.kind);
        const Selector selector(gpu, {{}, pack(read)});
        EXPECT_THAT(tools::explain(selector, {.problem = problem}, {}),
                    testing::AllOf(HasSubstr(words), HasSubstr("the tuning file's entry for this very size")));
    }
}

TEST(Kinds, NoEntryAdvisesAnotherKindOfProblem) {
    const FakeGpu gpu;
    std::vector<Gemm> gemms{gemm_for(gpu, size)};
    for (const auto& [problem, words] : special_problems()) {
        gemms.push_back(NormalForm(problem, gpu.info()).gemm());
    }
    for (const Gemm& measured : gemms) {
        std::vector<Entry> entries;
        for (const Table table : {Table::equality, Table::grid, Table::override}) {
            entries.push_back(entry_for(table, size, {{"fake_64x16", 1}}));
            entries.back().key.kind = kind_of(measured);
        }
        const Selector selector(gpu, {{}, pack(entries)});
        for (const Gemm& asked : gemms) {
            const Advice advice = selector.advice(asked, workspace);
            const bool advises = advice.exact || advice.grid != nullptr || !advice.neighbours.all().empty();
            EXPECT_EQ(advises, &asked == &measured)
                << describe(kind_of(measured)) << " for " << describe(kind_of(asked));
        }
    }
}

TEST(Kinds, AnEntryCannotGiveAnInvariantProblemASolutionThatDoesNotFit) {
    const FakeGpu gpu;
    Entry entry = entry_for(Table::equality, size, {{"fake_64x16_k4", 1}});
    entry.key.kind.invariant = true;
    const Scratch scratch;
    EXPECT_THAT(load_sources(gpu, {scratch.write("t.jsonl", table_text({entry}))}).warnings,
                testing::ElementsAre(HasSubstr("does not fit the entry")));
    for (const Selection& one : Selector(gpu, {{}, pack({entry})}).rank(gemm_of(entry.key, gpu), workspace, 1000)) {
        EXPECT_EQ(gpu.solutions()[one.choice.id].k_parts, 1);
    }
}

TEST(TuningFile, ARenamedSolutionAnswersToItsFormerNameAndIndex) {
    const Backend& backend = gpu::described_backend("sm_80");
    const auto id = backend.find("portable_bf16_64x64x64_convert_sk");
    ASSERT_TRUE(id);
    EXPECT_EQ(backend.find("portable_bf16_64x64x32_convert_sk"), id);
    EXPECT_EQ(backend.find(index_of("portable_bf16_64x64x32_convert_sk")), id);
}

TEST(TuningFile, OneFromTheFirstReleaseOpensWhole) {
    const std::vector<Entry> entries = tools::existing_entries("tests/tuning/data/version_1.jsonl");
    const tools::BackendFor backend_for = tools::backends_with(tools::compilable_kernels());
    std::vector<std::string> read;
    for (const Entry& entry : entries) {
        read.push_back(entry.arch + ' ' + describe(entry.key.kind) + ' ' + describe(entry.key.size) + ' ' +
                       std::to_string(entry.timings.size()));
        EXPECT_THAT(contents("tests/tuning/data/version_1.jsonl"), HasSubstr(header_line(entry)));
        if (entry.arch == "sm_90") {
            EXPECT_EQ(fault_in(entry, backend_for(entry.arch)), "");
        }
    }
    EXPECT_THAT(read, testing::ElementsAre(
                          "sm_90 f16 NN 22304x6403x128 32", "sm_90 e4m3 -> bf16 TN 992x6738x14512 32",
                          "sm_90 i8 -> i32 TN 6064x216x432 32", "sm_90 f32 TN, tf32 2336x7x3584 32",
                          "sm_90 bf16 TN 3968x2304x3840 24", "sm_90 bf16 TN 40x8x320, batch 5000 24",
                          "avx512 f32 NN, pedantic 40x24x72 2", "avx512 f32 NT, rounded, light epilogue 40x24x72 2",
                          "avx512 e4m3 x e5m2 -> bf16 TN, fast_accumulate, unaligned, activation epilogue 40x24x72 2",
                          "avx512 f16 NN, unaligned, aux epilogue 40x24x72, batch 3 2",
                          "avx512 f64 TT, bias_gradient epilogue 40x24x72 2", "avx512 c32 NN 40x24x72 2"));
}

} // namespace
} // namespace tesselt::test
