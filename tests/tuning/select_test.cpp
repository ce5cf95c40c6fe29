// Selection, the files that steer it, and the checks on those files.
#include "fixtures.hpp"

#include "core/normal_form.hpp"
#include "cpu/backend.hpp"
#include "gpu/backend.hpp"
#include "select/tables/table_file.hpp"
#include "support/needs.hpp"
#include "tools/checker.hpp"
#include "tools/logic/check.hpp"
#include "tools/logic/explain.hpp"
#include "tools/logic/store.hpp"
#include "tools/random_case.hpp"
#include "tools/tune/hipblaslt_file.hpp"
#include "tools/tune/shapes.hpp"
#include "tools/workload.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <optional>

namespace tesselt::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Size big{4096, 2048, 4096, 1};

Selector shipped(const Backend& backend, const std::vector<Entry>& entries) { return {backend, {pack(entries)}}; }
Selector tuned(const Backend& backend, const std::vector<Entry>& entries) { return {backend, {{}, pack(entries)}}; }

struct Regret {
    double mean = 0;
    double worst = 0;
};

/// How much longer than the truly best solution the chosen one takes, on sizes that are in no table.
Regret regret_of(const FakeGpu& gpu, const Selector& selector) {
    Regret regret;
    for (const tools::Case& shape : tools::random_shapes(selector, 200, 1, workspace)) {
        const Gemm gemm = gemm_for(gpu, {shape.problem.m, shape.problem.n, shape.problem.k, 1});
        const double chosen = gpu.true_us(selector.select(gemm, workspace).choice.id, gemm);
        double best = chosen;
        for (std::uint32_t id = 0; id < gpu.solutions().size(); ++id) {
            best = gpu.fit({id}, gemm, workspace) ? std::min(best, gpu.true_us(id, gemm)) : best;
        }
        regret = {regret.mean + (chosen / best - 1) / 200, std::max(regret.worst, chosen / best - 1)};
    }
    return regret;
}

TEST(Selection, AGridCorrectsAModelThatIsOff) {
    const FakeGpu gpu;
    const auto grid = measured_grid(gpu);
    EXPECT_GT(regret_of(gpu, Selector(gpu, {})).mean, 0.05);
    const Regret full = regret_of(gpu, shipped(gpu, grid));
    EXPECT_LT(full.mean, 0.02);
    EXPECT_LT(full.worst, 0.2);
    const Regret cut_short = regret_of(gpu, shipped(gpu, {grid.begin(), grid.begin() + std::ssize(grid) / 4}));
    EXPECT_LT(cut_short.mean, 0.03);
}

TEST(Selection, TablesFromAnotherNumberOfUnitsDoNoHarm) {
    const auto grid = measured_grid(FakeGpu());
    for (const int units : {114, 144}) {
        const FakeGpu gpu({.units = units});
        EXPECT_LE(regret_of(gpu, shipped(gpu, grid)).mean, regret_of(gpu, Selector(gpu, {})).mean + 1e-9) << units;
    }
}

TEST(Selection, WithAllTablesDeletedEveryProblemRuns) {
    const Selector bare(cpu::backend(), {});
    tools::Testbed testbed(cpu::backend());
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        const tools::Case source = tools::random_case(seed, {.size = 40});
        if (NormalForm(source.problem, cpu::backend().info()).empty()) {
            continue;
        }
        const Selection chosen = bare.select(tools::selected_form(cpu::backend(), source), source.workspace_bytes);
        EXPECT_EQ(tools::Checker(testbed, source).check(chosen.choice), "") << seed;
        for (const std::string_view arch : gpu::described_archs()) {
            const Backend& backend = gpu::described_backend(arch);
            EXPECT_TRUE(Selector(backend, {}).select(tools::selected_form(backend, source), 0).fit) << seed << arch;
        }
    }
}

TEST(Selection, APlantedTinyTileIsNotChosenNearby) {
    const FakeGpu gpu;
    for (const Table table : {Table::grid, Table::equality}) {
        auto entries = measured_grid(gpu);
        entries.push_back(entry_for(table, big, {{"fake_16x16", 1}, {"fake_128x256", 100}, {"fake_128x128", 100}}));
        const Selector selector = shipped(gpu, entries);
        for (const Size& size : {Size{4096, 2047, 4096, 1}, Size{4000, 2048, 4096, 1}, Size{4096, 2048, 14336, 1}}) {
            const Selection chosen = selector.select(gemm_for(gpu, size), workspace);
            EXPECT_GE(gpu.solutions()[chosen.choice.id].tile_m, 64) << gpu.name(chosen);
        }
    }
}

TEST(Selection, AnEqualityEntryWinsOnlyUnderItsOwnConditions) {
    const FakeGpu gpu;
    constexpr Size size{256, 64, 8192, 1};
    const Selector selector = tuned(gpu, {entry_for(Table::equality, size, {{"fake_192x256_k2", 7}})});
    const auto wins = [&](const Gemm& gemm, std::size_t bytes) {
        return gpu.name(selector.select(gemm, bytes)) == "fake_192x256_k2";
    };
    Gemm gemm = gemm_for(gpu, size);
    EXPECT_TRUE(wins(gemm, workspace));
    EXPECT_EQ(selector.select(gemm, workspace).origin, Origin::tuning_file);
    EXPECT_TRUE(wins(gemm, 1 << 20));
    EXPECT_TRUE(wins(gemm, 4 * workspace));
    EXPECT_FALSE(wins(gemm, 0));
    Kind other = plain_kind();
    other.alignment[1] = 2;
    EXPECT_FALSE(wins(gemm_for(gpu, size, other), workspace));
    other = plain_kind();
    other.epilogue = Weight::aux;
    EXPECT_FALSE(wins(gemm_for(gpu, size, other), workspace));
    gemm.unit_limit = 66;
    EXPECT_FALSE(wins(gemm, workspace));
}

TEST(Selection, AnEntryTunedWithoutWorkspaceYieldsToASolutionThatUsesIt) {
    const FakeGpu gpu;
    Entry entry = entry_for(Table::equality, {64, 64, 65536, 1}, {{"fake_16x32", 50}});
    entry.key.workspace_bytes = 0;
    const Gemm gemm = gemm_for(gpu, entry.key.size);
    EXPECT_EQ(gpu.name(tuned(gpu, {entry}).select(gemm, 0)), "fake_16x32");
    EXPECT_GT(tuned(gpu, {entry}).select(gemm, workspace).fit.workspace_bytes, 0U);
}

TEST(Selection, TuningAppliesToNearbyTokenCounts) {
    const FakeGpu gpu;
    const Selector model(gpu, {});
    Entry entry = entry_for(Table::equality, {8192, 1034, 5120, 1}, {{"fake_64x128", 200}});
    for (const Selection& other : model.rank(gemm_for(gpu, entry.key.size), workspace, 24)) {
        if (gpu.name(other) != "fake_64x128") {
            entry.timings.push_back({gpu.name(other), 3 * other.fit.us});
        }
    }
    const Selector selector = tuned(gpu, {entry});
    const auto choice = [&](const Selector& by, i64 n) {
        return gpu.name(by.select(gemm_for(gpu, {8192, n, 5120, 1}), workspace));
    };
    EXPECT_NE(choice(model, 1419), "fake_64x128");
    EXPECT_EQ(choice(selector, 1419), "fake_64x128");
    EXPECT_EQ(choice(selector, 4096), choice(model, 4096));
}

TEST(Selection, RankBeginsWithTheChoiceAndListsEachSolutionOnce) {
    const FakeGpu gpu;
    const Selector selector = shipped(gpu, measured_grid(gpu));
    const Gemm gemm = gemm_for(gpu, {300, 40, 1000, 1});
    const auto ranked = selector.rank(gemm, workspace, 1000);
    EXPECT_EQ(ranked.front().choice, selector.select(gemm, workspace).choice);
    EXPECT_EQ(ranked.size(), gpu.solutions().size());
    EXPECT_TRUE(std::ranges::is_sorted(ranked.begin() + 1, ranked.end(), {}, [](auto& one) { return one.fit.us; }));
    EXPECT_EQ(selector.rank(gemm, workspace, 3).size(), 3U);
}

TEST(Selection, TheCacheIgnoresPointersAndNeverChangesAChoice) {
    std::optional<FakeGpu> gpu; // Each takes the address of the one before.
    for (const int units : {132, 20}) {
        gpu.emplace(FakeOptions{.units = units, .without = units == 20 ? "fake_16x16" : ""});
        for (i64 step = 0; step < 600; ++step) {
            Gemm gemm = gemm_for(*gpu, {64 + step % 7 * 500, 1 + step % 11 * 40, 512, 1});
            gemm.unit_limit = 20;
            gemm.a.alignment = step % 2 == 0 ? 16 : 2;
            const std::size_t bytes = step % 3 == 0 ? 0 : workspace;
            const Choice first = select(*gpu, gemm, bytes).choice;
            ASSERT_EQ(first, Selector(*gpu, {}).select(gemm, bytes).choice);
            const std::size_t before = gpu->proposals;
            gemm.a.data = gemm.d.data = &gemm;
            gemm.beta.bytes[0] = 1;
            ASSERT_EQ(select(*gpu, gemm, bytes).choice, first);
            ASSERT_EQ(gpu->proposals, before);
        }
    }
}

TEST(Selection, AmdCardsGetAnEstimatedGridForEveryType) {
    for (const char* arch : {"gfx942", "gfx950", "gfx1200", "gfx1201"}) {
        const Selector selector(gpu::described_backend(arch), {});
        for (const Type type : {Type::f16, Type::f32, Type::e4m3, Type::i8, Type::f64}) {
            const Kind kind{.a = type, .b = type, .d = type, .trans_b = type == Type::f32};
            const Grid* grid = selector.advice(gemm_for(selector.backend(), big, kind), workspace).grid;
            ASSERT_NE(grid, nullptr);
            EXPECT_EQ(grid->rows(), 216U);
            EXPECT_THAT(tools::explain(selector, {.problem = problem_of(kind, big)}, {}), HasSubstr("estimated grid"));
        }
    }
}

void expect_a_solution_at_every_size_of(const std::string& workload) {
    using enum Type;
    const auto rows = tools::read_workload(workload).entries;
    for (const char* arch : {"gfx942", "gfx950", "gfx1200", "gfx1201"}) {
        const Backend& backend = gpu::described_backend(arch);
        for (const Type type : {f64, f32, f16, bf16, e4m3, e5m2, e4m3_fnuz, e5m2_fnuz, i8, c32, c64}) {
            for (int transposes = 0; transposes < 4; ++transposes) {
                const Kind kind{
                    .a = type, .b = type, .d = type, .trans_a = transposes > 1, .trans_b = transposes % 2 == 1};
                for (const tools::WorkloadEntry& row : rows) {
                    const Problem& p = row.source.problem;
                    const Gemm gemm = gemm_for(backend, {p.m, p.n, p.k, p.batch}, kind);
                    ASSERT_TRUE(backend.fit(select(backend, gemm, 0).choice, gemm, 0)) << arch << describe(kind);
                    ASSERT_NE(selector_of(backend).advice(gemm, 0).grid, nullptr) << arch << describe(kind);
                }
            }
        }
    }
}

TEST(Selection, AmdCardsHaveASolutionForEveryTypeAndTransposeAtTheBenchmarksSizes) {
    expect_a_solution_at_every_size_of("workloads/h100.yaml");
    TESSELT_NEED_SHARED();
    expect_a_solution_at_every_size_of(shared_file("workloads/amd-tuned.yaml"));
}

TEST(Selection, APrefillShapeGetsALargeTileOnEveryGpu) {
    const Kind kind{.a = Type::f16, .b = Type::f16, .d = Type::f16, .epilogue = Weight::light};
    for (const std::string_view arch : gpu::described_archs()) {
        const Backend& backend = gpu::described_backend(arch);
        for (const i64 k : {4096, 14336}) {
            const Selection chosen = select(backend, gemm_for(backend, {4096, 2048, k, 1}, kind), workspace);
            const SolutionInfo& solution = backend.solutions()[chosen.choice.id];
            EXPECT_GE(std::min(solution.tile_m, solution.tile_n), 128) << solution.name;
        }
    }
}

TEST(Quarantine, OneLineWithdrawsAKernelFromEverySource) {
    const FakeGpu gpu;
    const Scratch scratch;
    const Gemm gemm = gemm_for(gpu, big);
    const std::uint32_t best = Selector(gpu, {}).select(gemm, workspace).choice.id;
    const std::string& kernel = gpu.solutions()[best].kernel;
    const UserFiles files{scratch.write("t.jsonl", table_text({entry_for(Table::equality, big, {{kernel, 1}})})), "",
                          scratch.write("q.txt", quarantine_line(gpu, best, "wrong\npast 256 batches"))};
    const Selector selector(gpu, load_sources(gpu, files));
    for (const Selection& one : selector.rank(gemm, workspace, 1000)) {
        EXPECT_NE(gpu.solutions()[one.choice.id].kernel, kernel);
    }
    EXPECT_THAT(tools::explain(selector, {.problem = problem_of(plain_kind(), big)}, {}),
                HasSubstr("in quarantine: wrong past 256"));
}

TEST(Quarantine, SelectionLooksBeyondItsProposalsAndNeverRunsAWithdrawnKernel) {
    const FakeGpu gpu;
    Sources sources;
    for (const SolutionInfo& solution : gpu.solutions().subspan(1)) {
        sources.quarantine.push_back({"*", solution.name, "bad"});
    }
    EXPECT_EQ(Selector(gpu, sources).select(gemm_for(gpu, big), 0).choice.id, 0U);
    sources.quarantine.push_back({"fake", "fake_16x16", "bad"});
    EXPECT_THAT(error_of([&] { (void)Selector(gpu, sources).select(gemm_for(gpu, big), 0); }), HasSubstr("quarantine"));
}

TEST(TuningFile, SurvivesTheRemovalOfAKernel) {
    const FakeGpu before;
    const FakeGpu after({.without = "fake_16x32"});
    for (const SolutionInfo& solution : after.solutions()) {
        const std::int32_t index = index_of(solution.name);
        EXPECT_EQ(before.solutions()[*before.find(index)].name, after.solutions()[*after.find(index)].name);
    }
    const Scratch scratch;
    const std::string path =
        scratch.write("t.jsonl", table_text({entry_for(Table::equality, {64, 64, 64, 1}, {{"fake_16x32", 1}}),
                                             entry_for(Table::equality, big, {{"fake_64x16", 1}})}));
    const Selector selector(after, load_sources(after, {path}));
    EXPECT_THAT(selector.sources().warnings,
                ElementsAre(HasSubstr("t.jsonl:2: this build has no solution fake_16x32")));
    EXPECT_EQ(after.name(selector.select(gemm_for(after, big), workspace)), "fake_64x16");
}

TEST(TuningFile, BadRowsAreReportedAndTheRestApply) {
    const FakeGpu gpu;
    const Scratch scratch;
    const Entry good = entry_for(Table::equality, big, {{"fake_64x16", 1}});
    const std::string header = header_line(good);
    const std::string line = entry_line(good);
    const std::string text = "\xEF\xBB\xBF# mine\r\n\r\n" + replaced(header + line, "\n", "\r\n") + line.substr(0, 50) +
                             '\n' + replaced(line, "\"m\":4096", "\"m\":-1") +
                             replaced(line, "\"us\"", "\"batchs\":2,\"us\"") + std::string(20000, '[') + '\n' +
                             replaced(header, "fake", "gfx942") + line +
                             replaced(header, "\"version\":1", "\"version\":2") + line;
    const Selector selector(gpu, load_sources(gpu, {scratch.write("t.jsonl", text)}));
    EXPECT_THAT(selector.sources().warnings,
                ElementsAre(HasSubstr(":5: the line is cut short"), HasSubstr(":6: \"m\" must be"),
                            HasSubstr(":7: \"batchs\""), HasSubstr(":8: the line is longer"),
                            HasSubstr(":11: the table has version 2"), HasSubstr(":12: no valid header"),
                            HasSubstr(":10: the entry is for gfx942")));
    EXPECT_EQ(gpu.name(selector.select(gemm_for(gpu, big), workspace)), "fake_64x16");
    EXPECT_THAT(load_sources(gpu, {scratch.path("absent")}).warnings, ElementsAre(HasSubstr("No such file")));
    EXPECT_THAT(load_sources(gpu, {scratch.write("wide", std::string("{\0\"\0", 4))}).warnings,
                ElementsAre(HasSubstr("UTF-16")));
}

TEST(TuningFile, EveryKindOfProblemReadsBackAsItself) {
    const FakeGpu gpu;
    const Scratch scratch;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        const Gemm gemm = tools::selected_form(gpu, tools::random_case(seed));
        if (gemm.m * gemm.n * gemm.k * gemm.batch == 0) {
            continue;
        }
        Entry entry = entry_for(Table::equality, size_of(gemm), {{"fake_16x16", 1.5}, {"a", 2}, {"b", 3000}});
        entry.key.kind = kind_of(gemm);
        const std::string path = scratch.write("t.jsonl", table_text({entry}));
        const auto read = tools::existing_entries(path);
        ASSERT_EQ(read.size(), 1U);
        EXPECT_TRUE(read[0].key == entry.key) << entry_line(entry);
        EXPECT_EQ(entry_line(read[0]), entry_line(entry));
        EXPECT_EQ(size_of(gemm_of(entry.key, gpu)), entry.key.size) << entry_line(entry);
    }
}

TEST(HipblasltFile, OurRowsApplyAndOthersNeverSelectAKernel) {
    const FakeGpu gpu;
    const Scratch scratch;
    const std::string names = "transA,transB,batch_count,m,n,k,a_type,b_type,c_type,d_type,compute_type,us";
    const auto values = [](const char* m) {
        return std::string("T,N,1,") + m + ",2048,4096,bf16_r,bf16_r,bf16_r,bf16_r,f32_r,8";
    };
    const std::string path = scratch.write(
        "o.txt", "Git Version: 1a2b3c4d\r\n    " + names + ",solution_index,gcnArchName,CUs\r\n    " + values("512") +
                     ",3,fake,132\r\n    " + values("512") + ",3,gfx942:sramecc+:xnack-,304\r\n    T,N,1,64");
    tools::append_hipblaslt_winner(path, gpu, *gpu.find("fake_64x16"), names, values("4096"));
    const Selector selector(gpu, load_sources(gpu, {.overrides = path}));
    EXPECT_THAT(selector.sources().warnings,
                ElementsAre(HasSubstr(":3: solution_index is 3, which is from another"),
                            HasSubstr(":4: the row is for gfx942"), HasSubstr(":5: the row has 4 values")));
    Kind with_bias = plain_kind();
    with_bias.epilogue = Weight::light;
    EXPECT_EQ(gpu.name(selector.select(gemm_for(gpu, big, with_bias), 0)), "fake_64x16");
    EXPECT_EQ(selector.select(gemm_for(gpu, {512, 2048, 4096, 1}), 0).origin, Origin::model);
}

class LogicCheck : public testing::Test {
protected:
    std::string check(const std::string& text, bool complete = true) {
        return text_of(tools::check_tables({scratch.write("t.jsonl", text)}, complete, backend_for));
    }
    std::string check_with(const Entry& entry) {
        return check(table_text(grid) + header_line(entry) + entry_line(entry));
    }

    const FakeGpu gpu;
    const Scratch scratch;
    std::vector<Entry> grid = measured_grid(gpu);
    tools::BackendFor backend_for = [this](const std::string&) -> const Backend& { return gpu; };
};

TEST_F(LogicCheck, FindsEachPlantedFaultAndNothingElse) {
    EXPECT_EQ(check(table_text(grid)), "");
    const std::string at = "t.jsonl:" + std::to_string(grid.size() + 3) + ": error: ";
    EXPECT_THAT(check_with(entry_for(Table::grid, big, {{"fake_16x16", 90}})),
                HasSubstr(at + "by the cost model, fake_16x16 is"));
    EXPECT_THAT(check_with(entry_for(Table::grid, big, {{"fake_1x1", 90}})),
                HasSubstr(at + "this build has no solution"));
    EXPECT_THAT(check_with(entry_for(Table::grid, big, {{"fake_128x256_k8", 90}})),
                HasSubstr("does not fit the entry: needs more"));
    EXPECT_THAT(check_with(entry_for(Table::equality, big, {{"fake_128x256", 900}})), HasSubstr(at + "900 us is"));
    EXPECT_THAT(check_with(grid.front()), HasSubstr(at + "duplicate"));
    EXPECT_THAT(check_with(entry_for(Table::grid, {5376, 1000, 6144, 1}, {{"fake_128x256", 330}})),
                HasSubstr("its larger neighbour"));
    Entry exact = entry_for(Table::equality, big, {{"fake_128x256", 90}});
    exact.key.kind.a = exact.key.kind.b = exact.key.kind.d = Type::f32;
    EXPECT_THAT(check_with(exact), HasSubstr(at + "f32 TN has exact entries but no grid"));
    EXPECT_EQ(check(table_text({exact}), false), "");
    const std::string list =
        scratch.write("quarantine.txt", "fake fake_16x16 wrong\nfake fake_16x17 wrong\nfake_16x16\n");
    EXPECT_THAT(text_of(tools::check_quarantine(list, backend_for)),
                testing::AllOf(HasSubstr(":2: error: there is no kernel"), HasSubstr(":3: error"),
                               testing::Not(HasSubstr(":1:"))));
}

TEST_F(LogicCheck, MergingShardsGivesTheWholeTable) {
    const auto middle = grid.begin() + 100;
    const std::vector shards{scratch.write("0", table_text({grid.begin(), middle + 5})),
                             scratch.write("1", table_text({middle, grid.end()}))};
    EXPECT_THAT(tools::merge_tables(shards, scratch.path("logic/")),
                ElementsAre(scratch.path("logic/fake/bf16_tn.jsonl")));
    const auto whole = tools::existing_entries(scratch.write("whole", table_text(grid)));
    EXPECT_TRUE(contents(scratch.path("logic/fake/bf16_tn.jsonl")) == table_text(whole));

    const std::string precious = scratch.write("workload.yaml", "- { M: 1 }\n");
    EXPECT_THAT(error_of([&] { tools::merge_tables(shards, precious); }), HasSubstr("workload.yaml:1"));
    EXPECT_EQ(contents(precious), "- { M: 1 }\n");

    const FakeGpu later({.without = "fake_128x256"});
    tools::merge_tables(shards, scratch.path("pruned"), [&](const std::string&) -> const Backend& { return later; });
    EXPECT_THAT(contents(scratch.path("pruned")), testing::Not(HasSubstr("fake_128x256")));
}

TEST(ShippedTables, PassTheirCheckAndAreInTheLibrary) {
    EXPECT_THAT(tools::check_quarantine("logic/quarantine.txt", tools::backend_for_arch), IsEmpty());
    const auto files = tools::files_at("logic", {".jsonl"});
    EXPECT_THAT(text_of(tools::check_tables(files, true, tools::backend_for_arch)), testing::Not(HasSubstr("error")));
    for (const std::string& file : files) {
        const Entry entry = tools::existing_entries(file).back();
        const PackedTables tables = shipped_sources(tools::backend_for_arch(entry.arch)).shipped;
        const auto row = std::ranges::find(tables.rows, entry.key, &PackedRow::key);
        ASSERT_NE(row, tables.rows.end()) << file;
        EXPECT_EQ(tables.timings_of(*row).front().index, index_of(entry.timings.front().solution));
    }
}

} // namespace
} // namespace tesselt::test
