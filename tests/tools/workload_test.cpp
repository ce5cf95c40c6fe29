#include "core/validate.hpp"
#include "support/programs.hpp"
#include "tesselt/error.hpp"
#include "tools/random_case.hpp"
#include "tools/text.hpp"
#include "tools/workload.hpp"

#include <gmock/gmock.h>

namespace tesselt::tools {
namespace {

using testing::HasSubstr;

std::vector<Case> cases_in(std::string_view text) {
    std::vector<Case> cases;
    for (const WorkloadEntry& entry : read_workload(test::ScratchFile(text).path()).entries) {
        cases.push_back(entry.source);
    }
    return cases;
}

std::string complaint_about(std::string_view text) {
    try {
        cases_in(text);
    } catch (const Error& error) {
        return error.what();
    }
    return "accepted";
}

TEST(Workload, TheShippedOneIsReadWhole) {
    const Workload workload = read_workload("workloads/h100.yaml");
    ASSERT_EQ(workload.entries.size(), 104);
    EXPECT_THAT(workload.unknown_keys, testing::IsEmpty());
    EXPECT_EQ(summary_of(workload.entries[0].source), "NN 4096x2048x4096 f16 +bias");
    EXPECT_EQ(summary_of(workload.entries[101].source), "NN 3072x8192x768 bf16 +bgrad+dgelu");
    EXPECT_EQ(summary_of(workload.entries[102].source), "NT 768x3072x8192 bf16 +bgradb");
}

TEST(Workload, TheLanguageModelOneIsReadWhole) {
    const Workload workload = read_workload("workloads/llm.yaml");
    EXPECT_THAT(workload.unknown_keys, testing::IsEmpty());
    EXPECT_EQ(summary_of(workload.entries.front().source), "TN 14336x4096x4096 n/8 even bf16");
    EXPECT_EQ(workload.entries.back().row.text("compare"), "default");
}

TEST(Workload, ReadsHipblasltsGroupedCallsAndScaleModes) {
    const std::vector<Case> cases =
        cases_in("hipblaslt-bench -m 3 -n 5 -k 7 --lda 9 -m 41 -n 6 -k 7 --lda 0 --grouped_gemm\n"
                 "hipblaslt-bench -r f8_r --scaleA 3 --scaleB 1 --uniform_summation_order\n");
    ASSERT_EQ(summary_of(cases.at(0)), "NN 22x6x7 2 members f16");
    EXPECT_EQ(cases[0].members[0].steps[0].ld, 9);
    EXPECT_EQ(cases[0].members[1].steps[0].ld, 41);
    EXPECT_EQ(summary_of(cases.at(1)), "NN 128x128x128 e4m3 [1x32 -] +scale invariant");
    EXPECT_EQ(cases[1].problem.a_blocks.type, Type::ue8m0);
}

TEST(Workload, ReadsFilesAsPeopleSaveThem) {
    const std::vector<Case> clean = cases_in("- { M: 5, N: 6, K: 7, transA: T, bias_vector: true }\n");
    ASSERT_EQ(summary_of(clean.at(0)), "TN 5x6x7 f16 +bias");
    std::string utf16 = "\xff\xfe";
    for (const char letter : std::string("- { M: 5, N: 6, K: 7, transA: T, bias_vector: true }\r\n")) {
        utf16.append({letter, '\0'});
    }
    for (const std::string& text : std::initializer_list<std::string>{
             "\xef\xbb\xbf- { M: 5, N: 6, K: 7, transA: T, bias_vector: true }\r\n",
             "# For hipblaslt-bench --yaml\n\n---\n- { M: 5, N: 6, K: 7, transA: T, bias_vector: true } # one\n\n...\n",
             "- M: 5\r\n  N: 6\r\n  K: 7\r\n  transA: t\r\n  bias_vector: True",
             R"([{"m": 5, "n": "6", "k": 7, "transA": "T", "bias_vector": 1, "a_comment": [1, 2]}])",
             "\xef\xbb\xbfhipblaslt-bench -m 5 -n 6 -k 7 --bias_vector --transA T\r\nother output\r\n",
             "$ ./hipblaslt-bench --sizem=5 -n 6 -k 7 \\\n    --transA T --bias_vector\n", utf16}) {
        EXPECT_TRUE(cases_in(text) == clean) << text;
    }
}

TEST(Workload, NamesTheLineAndTheCause) {
    const std::pair<const char*, const char*> faults[] = {
        {"- { M: 1,024 }", ":2: '024' follows a comma"},
        {"- { M: 1e3 }", ":2: M is '1e3'"},
        {"- { M: -1 }", ":2: M is -1"},
        {"- { M: }", ":2: M is ''"},
        {"- { M: [1, 2] }", ":2: M must be a single value"},
        {"- { M: 1, m: 2 }", ":2: m is given twice"},
        {"- { M:1, N: 2 }", ":2: 'M:1' is not a key"},
        {"- { rows: 1 }", ":2: this row has none of the keys"},
        {"- { a_type: half }", ":2: a_type is 'half'"},
        {"- { a_type: f64_r }", ":2: b.type is f16"},
        {"- { compute_type: c_f64_r }", ":2: compute_type"},
        {"- { scaleA: 4 }", ":2: scaleA is '4'"},
        {"- { swizzleA: true }", ":2: swizzleA is not supported"},
        {"- { block_k_a: 64 }", ":2: block_k_a needs block_type_a"},
        {"- { group_sizes: even }", ":2: group_sizes and group_rest need a batch_mode"},
        {"- { batch_mode: groups_of_n, N: 5, group_sizes: [3, 3] }", ":2: group sizes must not"},
        {"- { batch_mode: groups_of_n, batch_count: 3, group_sizes: [3, 3] }", ":2: there are 2 group sizes"},
        {"- { batch_mode: groups_of_k, group_rest: 129 }", ":2: group_rest is 129"},
        {"- 5", ":2: expected a problem"},
        {"- { M: 1", "end of map"}};
    for (const auto& [row, cause] : faults) {
        EXPECT_THAT(complaint_about(std::string("- { M: 1 }\n") + row), HasSubstr(cause));
    }
    EXPECT_THAT(complaint_about("# nothing\n"), HasSubstr("holds no problems"));
    EXPECT_THAT(complaint_about("M,N,K\n1,2,3\n"), HasSubstr("expected a list of problems"));
    EXPECT_THAT(complaint_about(std::string((16 << 20) + 1, '#')), HasSubstr("larger than 16 MiB"));
}

TEST(Workload, FollowsHipblasltConventions) {
    const std::vector<Case> cases =
        cases_in("- { M: 8, N: 4, K: 2, lda: 3, batch_count: 2, stride_b: 0, alpha: .NaN }\n"
                 "- { M: 8, batch_count: 2, stride_b: 0, any_stride: true }\n");
    const Problem raised = validated(cases[0].problem);
    EXPECT_EQ(raised.a.ld, 8);
    EXPECT_EQ(raised.b.stride, 8);
    EXPECT_EQ(cases[0].alpha, 0.0);
    EXPECT_EQ(cases[1].problem.b.stride, 0);
}

TEST(Workload, ReplayFlagsGiveTheSameCase) {
    std::string commands;
    std::string rows;
    std::vector<std::string> expected;
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
        const Case source = random_case(seed, {.special = 50});
        expected.push_back(flags_of(source));
        commands += "hipblaslt-bench " + expected.back() + '\n';
        rows += as_yaml(settings_of(source)) + '\n';
    }
    for (const std::string& text : {commands, rows}) {
        const std::vector<Case> cases = cases_in(text);
        ASSERT_EQ(cases.size(), expected.size());
        for (std::size_t index = 0; index < cases.size(); ++index) {
            ASSERT_EQ(flags_of(cases[index]), expected[index]);
        }
    }
}

TEST(Csv, UsersTextStaysText) {
    EXPECT_EQ(csv_field("decode"), "decode");
    EXPECT_EQ(csv_field("a,\"b\""), "\"a,\"\"b\"\"\"");
    EXPECT_EQ(csv_field("=1+1"), "\"'=1+1\"");
}

} // namespace
} // namespace tesselt::tools
