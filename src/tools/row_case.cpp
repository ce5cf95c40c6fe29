// Between a row and a case, in both directions.
#include "core/fail.hpp"
#include "core/names.hpp"
#include "core/validate.hpp"
#include "kernels/tools/formats.hpp"
#include "tools/case_parts.hpp"
#include "tools/row.hpp"
#include "tools/row_groups.hpp"
#include "tools/text.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <utility>

namespace tesselt::tools {
namespace {

constexpr Status invalid = Status::invalid_value;
constexpr std::size_t default_workspace = std::size_t{32} << 20;

// In the order of `Data`.
const std::initializer_list<std::string_view> data_names{"rand_int",   "norm_dist", "hpl",  "uniform_01",
                                                         "trig_float", "special",   "ones", "zero"};

constexpr std::array<std::pair<std::string_view, int Offsets::*>, 6> offset_keys{
    {{"offset_a", &Offsets::a},
     {"offset_b", &Offsets::b},
     {"offset_c", &Offsets::c},
     {"offset_d", &Offsets::d},
     {"offset_e", &Offsets::aux},
     {"offset_vectors", &Offsets::vectors}}};

Type read_type(const Row& row, std::string_view key, Type otherwise) {
    const std::string name = lower_case(row.text(key));
    if (name.empty() || name == "default" || name == "invalid" || name == "non-supported type") {
        return otherwise; // These are how hipBLASLt's logs spell a type that was never set.
    }
    const auto type = bench_type(name) ? bench_type(name) : type_named(name);
    if (!type) {
        fail(invalid, "{} is '{}', which is not a type such as f32_r, bf16_r or f8_r", key, row.text(key));
    }
    return *type;
}

void read_compute_type(const Row& row, Problem& problem) {
    const std::string given = lower_case(row.text("compute_type"));
    const std::string name = given.substr(given.starts_with("c_") ? 2 : 0);
    const Type sums = part_type(sum_type(problem));
    const auto round_to = [&](Type type) {
        problem.round_a = bytes_of(problem.a.type) > 1 ? type : Type::none;
        problem.round_b = bytes_of(problem.b.type) > 1 ? type : Type::none;
    };
    bool suits = sums == Type::f32;
    if (name == "xf32_r" || name == "x") {
        problem.precision = Precision::tf32;
    } else if (name == "f32_f16_r" || name == "f32_fast_f16_r") {
        round_to(Type::f16);
    } else if (name == "f32_bf16_r" || name == "f32_fast_bf16_r") {
        round_to(Type::bf16);
    } else if (name != "f16_r") {
        suits = name.empty() || bench_type(name) == sums;
    }
    if (!suits) {
        fail(invalid, "compute_type is '{}', which is not one for {} inputs", given, bench_name(problem.a.type));
    }
}

void read_types(const Row& row, Problem& problem) {
    const Type all = read_type(row, "precision", Type::f16);
    problem.a.type = read_type(row, "a_type", all);
    problem.b.type = read_type(row, "b_type", all);
    problem.d.type = read_type(row, "d_type", read_type(row, "c_type", all));
    problem.c = Matrix{read_type(row, "c_type", problem.d.type)};
    read_compute_type(row, problem);
    problem.round_a = read_type(row, "compute_input_typeA", problem.round_a);
    problem.round_b = read_type(row, "compute_input_typeB", problem.round_b);
    problem.scale_type = read_type(row, "scale_type", Type::none);
    if (row.is_on("pedantic")) {
        problem.precision = Precision::pedantic;
    } else if (row.is_on("fast_accum")) {
        problem.precision = Precision::fast_accumulate;
    }
}

void read_layout(const Row& row, char letter, Matrix& matrix, i64 rows, i64 cols, Op op = Op::none) {
    matrix.order = static_cast<Order>(row.one_of(std::string("order_") + letter, {"col", "row"}));
    const bool rows_are_dense = (matrix.order == Order::column_major) == (op == Op::none);
    matrix.ld = std::max(row.integer(std::string("ld") + letter, 0), rows_are_dense ? rows : cols);
    if (width_of(matrix.type) < 8 && matrix.ld > row.integer(std::string("ld") + letter, 0)) {
        matrix.ld = packed; // It is then rounded up to whole bytes.
    }
    const i64 stride = row.integer(std::string("stride_") + letter, packed);
    const bool too_small =
        stride / std::max({matrix.ld, rows_are_dense ? rows : cols, i64{1}}) < (rows_are_dense ? cols : rows);
    matrix.stride = stride < 0 || (too_small && !row.is_on("any_stride")) ? packed : stride;
}

/// hipblaslt-bench's number for block scales of the MX formats.
bool is_mx(const Row& row, std::string_view key) { return row.text(key) == "3"; }

Scale read_scale(const Row& row, std::string_view key) {
    constexpr std::array kinds{Scale::none, Scale::scalar, Scale::vector};
    return row.text(key).empty()
               ? Scale::none
               : kinds.at(row.one_of(key, {"0", "1", "2", "3", "s", "v", "none", "scalar", "vector", "false", "true"}) %
                          3);
}

BlockScales read_blocks(const Row& row, const BlockKeys& keys, bool mx) {
    const BlockScales blocks{read_type(row, keys.type, mx ? Type::ue8m0 : Type::none),
                             row.integer(keys.rows, 1),
                             row.integer(keys.k, mx ? 32 : 128),
                             row.integer(keys.row_stride, packed),
                             row.integer(keys.k_stride, packed),
                             row.integer(keys.stride, packed),
                             row.is_on(keys.zero_points)};
    if (blocks.type != Type::none) {
        return blocks;
    }
    for (const std::string_view key : {keys.rows, keys.k, keys.row_stride, keys.k_stride, keys.stride}) {
        if (row.has(key)) {
            fail(invalid, "{} needs {}", key, keys.type);
        }
    }
    return {.zero_points = blocks.zero_points};
}

/// hipBLASLt's default.
Type usual_bias_type(const Problem& problem) {
    if (problem.a.type == Type::i8 && is_whole(problem.d.type)) {
        return Type::i32;
    }
    const bool fp8 = bytes_of(problem.a.type) == 1 && bytes_of(problem.b.type) == 1 && problem.a.type != Type::i8;
    return bytes_of(problem.d.type) == 1 ? Type::f16 : fp8 && problem.d.type == Type::f32 ? Type::bf16 : problem.d.type;
}

void read_bias(const Row& row, Problem& problem) {
    Epilogue& epilogue = problem.epilogue;
    epilogue.axis = static_cast<Axis>(row.one_of("bias_axis", {"m", "n"}));
    constexpr std::array gradients{Bias::gradient_d, Bias::gradient_a, Bias::gradient_b};
    const Bias gradient = gradients.at(row.one_of("bias_source", {"d", "a", "b"}));
    if (!row.is_on("bias_vector")) {
        return;
    }
    epilogue.bias = row.is_on("bias_gradient", row.is_on("gradient")) ? gradient : Bias::add;
    epilogue.bias_type = read_type(row, "bias_type", usual_bias_type(problem));
    const i64 stride = row.integer("bias_stride", 0);
    epilogue.bias_stride = stride == 0 && epilogue.bias != Bias::add ? packed : stride;
}

void read_epilogue(const Row& row, Problem& problem) {
    Epilogue& epilogue = problem.epilogue;
    epilogue.scale_a = read_scale(row, "scaleA");
    epilogue.scale_b = read_scale(row, "scaleB");
    epilogue.scale_c = row.is_on("scaleC");
    epilogue.scale_d = row.is_on("scaleD");
    epilogue.scale_aux = row.is_on("scaleE");
    epilogue.alpha_vector = row.is_on("scaleAlpha_vector");
    epilogue.amax = row.is_on("amaxD");
    epilogue.gated = row.is_on("gated");
    read_bias(row, problem);
    const std::string name = lower_case(row.text("activation_type", "none"));
    const auto activation = name == "silu" ? Activation::silu : bench_activation(name);
    if (!activation) {
        fail(invalid, "activation_type is '{}', but must be none, relu, gelu, swish, sigmoid or clamp", name);
    }
    epilogue.activation = *activation;
    if (activation == Activation::clamp) {
        epilogue.clamp_low = static_cast<float>(row.real("activation_arg1", 0));
        epilogue.clamp_high = static_cast<float>(row.real("activation_arg2", infinity()));
    }
    if (row.is_on("use_e")) {
        epilogue.aux = row.is_on("e_gradient", row.is_on("gradient")) ? Aux::gradient : Aux::output;
        epilogue.aux_matrix = Matrix{read_type(row, "aux_type", problem.d.type)};
        read_layout(row, 'e', *epilogue.aux_matrix, problem.m, problem.n);
    }
}

Problem read_problem(const Row& row) {
    (void)row.one_of("function", {"matmul"});
    for (const char* key : {"swizzleA", "swizzleB", "amaxScaleA", "amaxScaleB", "HMM"}) {
        if (row.is_on(key)) {
            fail(invalid, "{} is not supported", key);
        }
    }
    Problem problem{row.integer("M", 128, 0, INT64_MAX / 2), row.integer("N", 128, 0, INT64_MAX / 2),
                    row.integer("K", 128, 0), row.integer("batch_count", 1, 0)};
    problem.op_a = static_cast<Op>(row.one_of("transA", {"N", "T", "C"}));
    problem.op_b = static_cast<Op>(row.one_of("transB", {"N", "T", "C"}));
    problem.batching = static_cast<Batching>(
        row.one_of("batch_mode", {"0", "1", "groups_of_m", "groups_of_n", "groups_of_k", "members"}));
    problem.zero_rest = !row.is_on("keep_rest");
    problem.batch_invariant = row.is_on("uniform_summation_order");
    problem.unit_limit = static_cast<int>(row.integer("sm_count_target", 0, 0, INT_MAX));
    read_types(row, problem);
    read_epilogue(row, problem);
    problem.a_blocks = read_blocks(row, a_block_keys, is_mx(row, "scaleA"));
    problem.b_blocks = read_blocks(row, b_block_keys, is_mx(row, "scaleB"));
    read_layout(row, 'a', problem.a, input_rows(problem, Axis::m), problem.k, problem.op_a);
    read_layout(row, 'b', problem.b, problem.k, input_rows(problem, Axis::n), problem.op_b);
    read_layout(row, 'c', *problem.c, problem.m, problem.n);
    read_layout(row, 'd', problem.d, problem.m, problem.n);
    return problem;
}

std::complex<double> read_scalar(const Row& row, const std::string& key, double otherwise) {
    const std::complex<double> value(row.real(key, otherwise), row.real(key + "i", 0));
    if (std::isinf(std::abs(value))) {
        fail(invalid, "{} is infinite", key);
    }
    return std::isnan(std::abs(value)) ? 0 : value;
}

} // namespace

Case case_of(const Row& row) {
    if (row.is_on("grouped_gemm")) {
        return case_of_members(row);
    }
    Case source{row.text("name"), read_problem(with_group_defaults(row)), read_scalar(row, "alpha", 1),
                read_scalar(row, "beta", 0)};
    source.device_alpha = row.is_on("device_scalar_alpha");
    source.device_beta = row.is_on("device_scalar_beta");
    source.c_equal_d = row.is_on("c_equal_d");
    if (source.c_equal_d) {
        source.problem.c.reset();
    }
    for (const auto& [key, member] : offset_keys) {
        source.offsets.*member = static_cast<int>(row.integer(key, 0, 0, 1 << 20));
    }
    source.data =
        row.has("initialization") ? static_cast<Data>(row.one_of("initialization", data_names)) : Data::normal;
    source.seed = static_cast<u64>(row.integer("seed", 0));
    source.workspace_bytes = static_cast<std::size_t>(row.integer("workspace", default_workspace, 0, i64{1} << 40));
    read_groups(row, source);
    (void)validated(source.problem);
    (void)operations(source); // It checks the groups.
    return source;
}

Settings settings_of(const Case& source) {
    Settings settings = tesselt::settings_of(source.problem, source.alpha, source.beta);
    const auto put_if = [&](bool wanted, std::string_view key, std::string value) {
        if (wanted) {
            settings.push_back({key, std::move(value)});
        }
    };
    put_if(source.device_alpha, "device_scalar_alpha", "true");
    put_if(source.device_beta, "device_scalar_beta", "true");
    put_if(source.c_equal_d, "c_equal_d", "true");
    for (const auto& [key, member] : offset_keys) {
        put_if(source.offsets.*member != 0, key, std::to_string(source.offsets.*member));
    }
    put_if(source.data != Data::normal, "initialization",
           std::string(data_names.begin()[static_cast<int>(source.data)]));
    put_if(source.seed != 0, "seed", std::to_string(static_cast<i64>(source.seed)));
    put_if(source.workspace_bytes != default_workspace, "workspace", std::to_string(source.workspace_bytes));
    write_groups(source, settings);
    return settings;
}

std::string flags_of(const Case& source) { return as_flags(settings_of(source)); }

std::string epilogue_name(const Epilogue& epilogue) {
    constexpr std::array<std::string_view, 5> biases{"", "bias", "bgrad", "bgrada", "bgradb"};
    std::string name;
    const auto add = [&](bool present, std::string_view part) {
        if (present) {
            name.append(name.empty() ? "" : "+").append(part);
        }
    };
    add(epilogue.scale_a != Scale::none || epilogue.scale_b != Scale::none || epilogue.scale_c || epilogue.scale_d ||
            epilogue.scale_aux || epilogue.alpha_vector,
        "scale");
    add(epilogue.bias != Bias::none, biases.at(static_cast<std::size_t>(epilogue.bias)));
    add(epilogue.activation != Activation::none,
        fmt::format("{}{}", epilogue.aux == Aux::gradient ? "d" : "", bench_name(epilogue.activation)));
    add(epilogue.gated, "gate");
    add(epilogue.aux == Aux::output, "aux");
    add(epilogue.amax, "amax");
    return name.empty() ? "none" : name;
}

std::string summary_of(const Case& source) {
    const Problem& problem = source.problem;
    const auto letter = [](Op op) { return "NTC"[static_cast<int>(op)]; };
    const auto unless_a = [&](char mark, Type type) {
        return type == problem.a.type ? std::string() : fmt::format("{}{}", mark, name_of(type));
    };
    const auto blocks = [](const BlockScales& scales) {
        return scales.type == Type::none ? "-"
                                         : fmt::format("{}x{}{}", scales.rows, scales.k, scales.zero_points ? "z" : "");
    };
    const bool scaled = problem.a_blocks.type != Type::none || problem.b_blocks.type != Type::none;
    const std::string epilogue = epilogue_name(problem.epilogue);
    return fmt::format("{}{} {}x{}x{}{} {}{}{}{}{}{}", letter(problem.op_a), letter(problem.op_b), problem.m, problem.n,
                       problem.k, batch_summary(source),
                       problem.precision == Precision::tf32 && problem.a.type == Type::f32 ? "tf32"
                                                                                           : name_of(problem.a.type),
                       unless_a('*', problem.b.type), unless_a('>', problem.d.type),
                       scaled ? fmt::format(" [{} {}]", blocks(problem.a_blocks), blocks(problem.b_blocks)) : "",
                       epilogue == "none" ? "" : " +" + epilogue, problem.batch_invariant ? " invariant" : "");
}

} // namespace tesselt::tools
