#include "tests/hipblaslt/cases.hpp"

#include "tesselt/matmul.hpp"

#include <fstream>
#include <map>
#include <sstream>

namespace tesselt::test {

using tools::Case;
using tools::Checker;
using tools::Row;
namespace ext = hipblaslt_ext;

std::string check(Checker& checker, const Call& call, const hipblasLtMatmulAlgo_t* algo, int repeats) {
    return checker.check([&](const Operands&, Stream stream) { ok(call.matmul(algo, stream)); }, repeats);
}

std::string check_best(Checker& checker, const Call& call) {
    Results results;
    ok(call.heuristic(results, 1));
    return check(checker, call, &results.at(0).algo);
}

Case plain_case(Type type, std::int64_t m, std::int64_t n, std::int64_t k) {
    return {.problem = {.m = m, .n = n, .k = k, .op_a = Op::transpose, .a = {type}, .b = {type}, .d = {type}},
            .workspace_bytes = 4 << 20};
}

std::vector<Row> shared_rows() {
    std::ifstream file(shared_file("cases/hipblaslt-tests.csv"));
    std::vector<std::string> keys;
    std::vector<Row> rows;
    for (std::string line; std::getline(file >> std::ws, line);) {
        std::vector<std::string> fields;
        std::istringstream split(line.substr(0, line.find('\r')));
        for (std::string field; std::getline(split, field, ',');) {
            fields.push_back(field);
        }
        if (keys.empty()) {
            keys = fields;
            continue;
        }
        Row& row = rows.emplace_back();
        for (std::size_t i = 0; i < keys.size(); ++i) {
            row.set(keys[i], fields.at(i));
        }
    }
    return rows;
}

Case shared_case(Row row) {
    for (const auto& [key, column] : {std::pair{"batch_count", "batch"},
                                      {"compute_input_typeA", "compute_input_a"},
                                      {"compute_input_typeB", "compute_input_b"},
                                      {"scaleAlpha_vector", "scaleAlphaVec"}}) {
        row.set(key, row.text(column));
    }
    const auto has = [&](const char* part) { return row.text("epilogue").find(part) != std::string::npos; };
    row.set("activation_type", has("RELU") ? "relu" : has("GELU") ? "gelu" : "none");
    row.set("bias_vector", has("BIAS") || has("BGRAD") ? "1" : "0");
    row.set("bias_source", has("BGRADA") ? "a" : has("BGRADB") ? "b" : "d");
    row.set("gradient", has("DGELU") || has("BGRAD") ? "1" : "0");
    row.set("use_e", has("DGELU") || has("AUX") ? "1" : "0");
    row.set("initialization", "rand_int");
    if (row.is_on("scaleAlpha_vector")) {
        row.set("alpha", "1"); // In the C API the vector takes alpha's place.
    }
    return case_of(row);
}

std::string check(Checker& checker, ext::GemmInstance& gemm) {
    return checker.check([&](const Operands&, Stream stream) { ok(gemm.run(static_cast<hipStream_t>(stream))); });
}

std::string check_best(Checker& checker, ext::GemmInstance& gemm) {
    const Workspace workspace = checker.operands().workspace;
    ext::GemmPreference preference;
    preference.setMaxWorkspaceBytes(workspace.bytes);
    Results results;
    ok(gemm.algoGetHeuristic(2, preference, results));
    ok(gemm.initialize(results.at(0).algo, workspace.data));
    EXPECT_EQ(solution_index(gemm.getSolutionName()), ext::getIndexFromAlgo(results[0].algo));
    return check(checker, gemm);
}

ext::GemmInputs inputs_of(const Operands& at, const float& alpha, const float& beta) {
    ext::GemmInputs inputs;
    inputs.setA(at.a);
    inputs.setB(at.b);
    inputs.setC(at.c != nullptr ? at.c : at.d);
    inputs.setD(at.d);
    inputs.setAlpha(&alpha);
    inputs.setBeta(&beta);
    inputs.setBias(at.bias);
    inputs.setScaleA(at.scale_a);
    inputs.setScaleB(at.scale_b);
    inputs.setScaleC(at.scale_c);
    inputs.setScaleD(at.scale_d);
    inputs.setScaleAux(at.scale_aux);
    inputs.setScaleAlphaVec(at.alpha_vector);
    inputs.setAux(at.aux);
    inputs.setAmaxD(at.amax);
    return inputs;
}

std::optional<int> shared_compute_type(const Row& row) {
    const std::map<std::string, int> compute_types{{"c_f32_r", 2},  {"c_f32_fast_f16_r", 4}, {"c_f32_fast_bf16_r", 5},
                                                   {"c_xf32_r", 6}, {"c_f64_r", 7},          {"c_i32_r", 9}};
    const bool rounds = !row.text("compute_input_a").empty();
    return rounds ? std::nullopt : std::optional(compute_types.at(row.text("compute_type")));
}

} // namespace tesselt::test
