#include "core/spelling.hpp"

#include "core/validate.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <utility>

namespace tesselt {
namespace {

using Name = std::string_view;

// In the order of the enumerators.
constexpr std::array<Name, 18> type_names{"default", "f64_r",     "f32_r",      "f16_r", "bf16_r", "f8_r",
                                          "bf8_r",   "f8_fnuz_r", "bf8_fnuz_r", "i8_r",  "i32_r",  "f32_c",
                                          "f64_c",   "f4_r",      "f6_r",       "bf6_r", "u4_r",   "e8_r"};
constexpr std::array<Name, 13> type_letters{"", "d", "s", "h", "", "", "", "", "", "", "i", "c", "z"};
constexpr std::array<Name, 6> activation_names{"none", "relu", "gelu", "swish", "sigmoid", "clamp"};
constexpr std::array<Name, 3> op_names{"N", "T", "C"};
constexpr std::array<Name, 6> batch_modes{"0", "1", "groups_of_m", "groups_of_n", "groups_of_k", "members"};

template <class Enum, std::size_t size> std::string_view spelled(const std::array<Name, size>& names, Enum value) {
    const auto index = static_cast<std::size_t>(value);
    return index < size ? names[index] : "invalid";
}

template <class Enum, std::size_t size>
std::optional<Enum> named(const std::array<Name, size>& names, std::string_view name) {
    const auto* found = std::ranges::find(names, name);
    return name.empty() || found == names.end() ? std::nullopt
                                                : std::optional(static_cast<Enum>(found - names.begin()));
}

/// The shortest text that reads back as the same number.
template <class Real> std::string number(Real value) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

class Writer {
public:
    void put(std::string_view key, std::string_view value) { settings_.push_back({key, std::string(value)}); }
    void put(std::string_view key, std::int64_t value) { put(key, std::to_string(value)); }
    void put(std::string_view key, Type type) { put(key, bench_name(type)); }

    template <class Value> void put_if(bool wanted, std::string_view key, const Value& value) {
        if (wanted) {
            put(key, value);
        }
    }
    void flag(std::string_view key, bool on) { put_if(on, key, "true"); }

    Settings take() { return std::move(settings_); }

private:
    Settings settings_;
};

void write_storage(Writer& out, const Problem& problem) {
    struct Keys {
        std::string_view ld, stride, order;
    };
    constexpr std::array<Keys, 5> keys{{{"lda", "stride_a", "order_a"},
                                        {"ldb", "stride_b", "order_b"},
                                        {"ldc", "stride_c", "order_c"},
                                        {"ldd", "stride_d", "order_d"},
                                        {"lde", "stride_e", "order_e"}}};
    const std::array matrices{problem.a, problem.b, *problem.c, problem.d, *problem.epilogue.aux_matrix};
    const std::size_t count = problem.epilogue.aux == Aux::none ? 4 : 5;
    for (std::size_t i = 0; i < count; ++i) {
        out.put(keys[i].ld, matrices[i].ld);
    }
    for (std::size_t i = 0; i < count; ++i) {
        out.put(keys[i].stride, problem.batch > 1 ? matrices[i].stride : 0);
    }
    for (std::size_t i = 0; i < count; ++i) {
        out.put_if(matrices[i].order == Order::row_major, keys[i].order, "row");
    }
}

void write_blocks(Writer& out, const BlockScales& blocks, const BlockKeys& keys, const Problem& problem) {
    if (blocks.type == Type::none) {
        return;
    }
    out.put(keys.type, blocks.type);
    out.put(keys.rows, blocks.rows);
    out.put(keys.k, blocks.k);
    out.put(keys.row_stride, blocks.row_stride);
    out.put(keys.k_stride, blocks.k_stride);
    out.put_if(problem.batch > 1, keys.stride, blocks.stride);
    out.flag(keys.zero_points, blocks.zero_points);
}

void write_epilogue(Writer& out, const Problem& problem) {
    const Epilogue& epilogue = problem.epilogue;
    out.put("scaleA", static_cast<std::int64_t>(epilogue.scale_a));
    out.put("scaleB", static_cast<std::int64_t>(epilogue.scale_b));
    out.flag("scaleC", epilogue.scale_c);
    out.flag("scaleD", epilogue.scale_d);
    out.flag("scaleE", epilogue.scale_aux);
    out.flag("scaleAlpha_vector", epilogue.alpha_vector);
    out.flag("amaxD", epilogue.amax);

    // hipBLASLt has one `gradient` switch for both aux and bias. Where they differ, a key of ours says so.
    const bool gradient = epilogue.aux == Aux::gradient || epilogue.bias > Bias::add;
    out.flag("gradient", gradient);
    out.put_if(gradient && epilogue.bias == Bias::add, "bias_gradient", "0");
    out.put_if(gradient && epilogue.aux == Aux::output, "e_gradient", "0");
    if (epilogue.aux != Aux::none) {
        out.flag("use_e", true);
        out.put("aux_type", epilogue.aux_matrix->type);
    }
    if (epilogue.bias != Bias::none) {
        out.flag("bias_vector", true);
        out.put("bias_source", epilogue.bias == Bias::gradient_a ? "a" : epilogue.bias == Bias::gradient_b ? "b" : "d");
        out.put("bias_type", epilogue.bias_type);
        out.put_if(problem.batch > 1 && epilogue.bias_stride != 0, "bias_stride", epilogue.bias_stride);
    }
    out.put_if(epilogue.axis == Axis::n, "bias_axis", "n");
    out.flag("gated", epilogue.gated);
    out.put("activation_type", bench_name(epilogue.activation));
    out.put_if(epilogue.activation == Activation::clamp, "activation_arg1", number(epilogue.clamp_low));
    out.put_if(epilogue.activation == Activation::clamp, "activation_arg2", number(epilogue.clamp_high));
}

std::string_view compute_name(const Problem& problem) {
    switch (sum_type(problem)) {
    case Type::i32: return "c_i32_r";
    case Type::f64:
    case Type::c64: return "c_f64_r";
    default: break;
    }
    const bool all_f32 = problem.a.type == Type::f32 && problem.b.type == Type::f32;
    return problem.precision == Precision::tf32 && all_f32 ? "c_xf32_r" : "c_f32_r";
}

void write_types(Writer& out, const Problem& problem) {
    out.put("a_type", problem.a.type);
    out.put("b_type", problem.b.type);
    out.put("c_type", problem.c->type);
    out.put("d_type", problem.d.type);
    out.put("scale_type", problem.scale_type);
    out.put("compute_type", compute_name(problem));
    out.put_if(problem.round_a != problem.a.type, "compute_input_typeA", problem.round_a);
    out.put_if(problem.round_b != problem.b.type, "compute_input_typeB", problem.round_b);
    out.flag("pedantic", problem.precision == Precision::pedantic);
    out.flag("fast_accum", problem.precision == Precision::fast_accumulate);
}

} // namespace

std::string_view bench_name(Type type) { return spelled(type_names, type); }

std::optional<Type> bench_type(std::string_view name) {
    const auto type = named<Type>(type_names, name);
    return type ? type : named<Type>(type_letters, name);
}

std::string_view bench_name(Activation activation) { return spelled(activation_names, activation); }

std::optional<Activation> bench_activation(std::string_view name) { return named<Activation>(activation_names, name); }

Settings settings_of(const Problem& problem, std::complex<double> alpha, std::complex<double> beta) {
    const Problem full = validated(problem);
    // A scalar that came in as a float is spelled as one: 0.1, not 0.10000000149011612.
    const Type arithmetic = epilogue_type(full);
    const auto scalar = [&](double value) {
        return arithmetic == Type::f32 || arithmetic == Type::c32 ? number(static_cast<float>(value)) : number(value);
    };
    Writer out;
    out.put("function", "matmul");
    out.put("M", full.m);
    out.put("N", full.n);
    out.put("K", full.k);
    write_storage(out, full);
    out.put("alpha", scalar(alpha.real()));
    out.put_if(alpha.imag() != 0, "alphai", scalar(alpha.imag()));
    out.put("beta", scalar(beta.real()));
    out.put_if(beta.imag() != 0, "betai", scalar(beta.imag()));
    out.put("transA", spelled(op_names, full.op_a));
    out.put("transB", spelled(op_names, full.op_b));
    out.put("batch_count", full.batch);
    out.put_if(full.batching != Batching::strided, "batch_mode", spelled(batch_modes, full.batching));
    out.flag("keep_rest", !full.zero_rest);
    write_epilogue(out, full);
    write_types(out, full);
    write_blocks(out, full.a_blocks, a_block_keys, full);
    write_blocks(out, full.b_blocks, b_block_keys, full);
    out.flag("uniform_summation_order", full.batch_invariant);
    out.put_if(full.unit_limit != 0, "sm_count_target", std::int64_t{full.unit_limit});
    out.flag("any_stride", true);
    return out.take();
}

std::string as_yaml(const Settings& settings) {
    std::string line = "- {";
    for (const auto& [key, value] : settings) {
        line.append(&key == &settings.front().key ? " " : ", ").append(key).append(": ");
        line.append(value.find(',') == std::string::npos ? value : '[' + value + ']');
    }
    return line + " }";
}

std::string as_flags(const Settings& settings) {
    std::string line;
    for (const auto& [key, value] : settings) {
        if (key == "function" || value == "false") {
            continue;
        }
        line.append(line.empty() ? "" : " ");
        if (key == "M" || key == "N" || key == "K") {
            line.append({'-', static_cast<char>(key.front() - 'A' + 'a')});
        } else {
            line.append("--").append(key);
        }
        if (value != "true") {
            line.append(" ").append(value, key == "compute_type" && value.starts_with("c_") ? 2 : 0);
        }
    }
    return line;
}

} // namespace tesselt
