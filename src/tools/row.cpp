#include "tools/row.hpp"

#include "core/fail.hpp"
#include "tools/text.hpp"

#include <array>

namespace tesselt::tools {

std::span<const Key> case_keys() {
    constexpr Key::Kind value = Key::value;
    constexpr Key::Kind on_off = Key::on_off;
    constexpr Key::Kind list = Key::list;
    static constexpr auto keys = std::to_array<Key>({
        {"name", value, "The family that the problem is reported under"},
        {"function", value, "Only matmul", "-f,--function"},
        {"M", list, "Rows of D (128)", "-m,--sizem"},
        {"N", list, "Columns of D (128)", "-n,--sizen"},
        {"K", list, "Length of the sums (128)", "-k,--sizek"},
        {"batch_count", list, "Matrices in the batch, or groups (1)", "--batch_count,--batch"},
        {"batch_mode", value, "0: strided, 1: arrays of pointers, groups_of_m, groups_of_n, groups_of_k or members"},
        {"group_sizes", list, "even, skewed, ragged, or the size of each group"},
        {"group_rest", value, "How much of the dimension lies past the last group (0)"},
        {"keep_rest", on_off, "Leave D past the last group as it was, instead of setting it to 0"},
        {"grouped_gemm", on_off, "Members, one for each value of the sizes, leading dimensions and strides"},
        {"transA", value, "N, T or C"},
        {"transB", value, "N, T or C"},
        {"alpha", value, "(1) With 0 or nan, A and B are full of NaN"},
        {"alphai", value, "The imaginary part of alpha"},
        {"beta", value, "(0) With 0 or nan, C is full of NaN"},
        {"betai", value, "The imaginary part of beta"},
        {"device_scalar_alpha", on_off, "Read alpha on the device"},
        {"device_scalar_beta", on_off, "Read beta on the device"},
        {"precision", value,
         "The type of all four matrices (f16_r): f64_r, f32_r, f16_r, bf16_r, f8_r, bf8_r, f8_fnuz_r, bf8_fnuz_r, "
         "i8_r, i32_r, f32_c or f64_c. A and B may also be f4_r, f6_r, bf6_r or u4_r",
         "-r,--precision"},
        {"a_type", value, "The type of A"},
        {"b_type", value, "The type of B"},
        {"c_type", value, "The type of C"},
        {"d_type", value, "The type of D"},
        {"compute_type", value, "f32_r, xf32_r, f64_r, i32_r, f32_f16_r or f32_bf16_r"},
        {"compute_input_typeA", value, "Round A to this type first"},
        {"compute_input_typeB", value, "Round B to this type first"},
        {"scale_type", value, "The type of the scales"},
        {"pedantic", on_off, "Multiply f32 with fused multiply-adds alone"},
        {"fast_accum", on_off, "Let FP8 sums stay in the tensor cores"},
        {"uniform_summation_order", on_off, "Batch invariance", "--uniform_summation_order,--batch_invariant"},
        {"block_type_a", value, "The type of A's block scales: f32_r, f16_r, bf16_r or e8_r"},
        {"block_rows_a", value, "Rows of op(A) in a block (1)"},
        {"block_k_a", value, "Values of k in a block (128)"},
        {"block_row_stride_a", value, "From one block's scale to the next along m"},
        {"block_k_stride_a", value, "Along k"},
        {"block_stride_a", value, "From one batch's block scales to the next"},
        {"zero_points_a", on_off, "Each block of u4 has a zero point"},
        {"block_type_b", value, "Likewise for B"},
        {"block_rows_b", value, "Columns of op(B) in a block (1)"},
        {"block_k_b", value, "Values of k in a block (128)"},
        {"block_row_stride_b", value, "From one block's scale to the next along n"},
        {"block_k_stride_b", value, "Along k"},
        {"block_stride_b", value, "From one batch's block scales to the next"},
        {"zero_points_b", on_off, "Each block of u4 has a zero point"},
        {"lda", list, "Leading dimension of A. One that is too small is raised"},
        {"ldb", list, "Of B"},
        {"ldc", list, "Of C"},
        {"ldd", list, "Of D"},
        {"lde", list, "Of the auxiliary matrix"},
        {"stride_a", list, "Batch stride of A. One that is too small is raised"},
        {"stride_b", list, "Of B"},
        {"stride_c", list, "Of C"},
        {"stride_d", list, "Of D"},
        {"stride_e", list, "Of the auxiliary matrix"},
        {"any_stride", on_off, "Take batch strides as they are"},
        {"order_a", value, "How A is stored: col or row"},
        {"order_b", value, "B"},
        {"order_c", value, "C"},
        {"order_d", value, "D"},
        {"order_e", value, "The auxiliary matrix"},
        {"offset_a", value, "Elements from a 256-byte boundary to A"},
        {"offset_b", value, "To B"},
        {"offset_c", value, "To C"},
        {"offset_d", value, "To D"},
        {"offset_e", value, "To the auxiliary matrix"},
        {"offset_vectors", value, "To the bias and the scales"},
        {"c_equal_d", on_off, "Work in place"},
        {"activation_type", value, "none, relu, gelu, swish, sigmoid or clamp"},
        {"activation_arg1", value, "The clamp's lower bound (0)"},
        {"activation_arg2", value, "The clamp's upper bound (inf)"},
        {"gated", on_off, "The input along --bias_axis has a gate's half and another, whose results are multiplied"},
        {"bias_vector", on_off, "Add a bias, or with --gradient write its gradient"},
        {"bias_type", value, "The type of the bias"},
        {"bias_source", value, "What a bias gradient sums: d, a or b"},
        {"bias_stride", value, "Batch stride of the bias"},
        {"bias_axis", value, "What indexes the bias, the alpha vector and a gate: m or n"},
        {"use_e", on_off, "Write the auxiliary matrix, or with --gradient read it"},
        {"aux_type", value, "The type of the auxiliary matrix"},
        {"gradient", on_off, "The backward form of --bias_vector and --use_e"},
        {"bias_gradient", on_off, "Overrides --gradient for the bias"},
        {"e_gradient", on_off, "Overrides --gradient for the auxiliary matrix"},
        {"scaleA", value, "0: none, 1 or s: scalar, 2 or v: vector, 3: MX, an e8_r for each 32 of k"},
        {"scaleB", value, "Likewise for B"},
        {"scaleC", on_off, "Scale C"},
        {"scaleD", on_off, "Scale D"},
        {"scaleE", on_off, "Scale the auxiliary output"},
        {"scaleAlpha_vector", on_off, "Multiply by a vector as well as alpha"},
        {"amaxD", on_off, "Write the largest magnitude in D"},
        {"sm_count_target", value, "Aim to occupy at most this many SMs or threads"},
        {"workspace", value, "Bytes of workspace"},
        {"initialization", value, "rand_int, norm_dist, hpl, uniform_01, trig_float, special, ones or zero"},
        {"seed", value, "Of the data"},
        {"swizzleA", on_off, "Not supported"},
        {"swizzleB", on_off, "Not supported"},
        {"amaxScaleA", on_off, "Not supported"},
        {"amaxScaleB", on_off, "Not supported"},
        {"HMM", on_off, "Not supported"},
    });
    return keys;
}

void Row::override_with(const Row& other) {
    for (const auto& [key, value] : other.values_) {
        set(key, value);
    }
}

std::string Row::text(std::string_view key, std::string_view otherwise) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::string(otherwise) : found->second;
}

std::int64_t Row::integer(std::string_view key, std::int64_t otherwise, std::int64_t least, std::int64_t most) const {
    return has(key) ? parse_integer(key, text(key), least, most) : otherwise;
}

std::vector<std::string> Row::list(std::string_view key) const {
    std::vector<std::string> values;
    const std::string all = has(key) ? text(key) + ',' : "";
    for (std::size_t begin = 0; begin < all.size(); begin = all.find(',', begin) + 1) {
        values.push_back(all.substr(begin, all.find(',', begin) - begin));
    }
    return values;
}

double Row::real(std::string_view key, double otherwise) const {
    return has(key) ? parse_real(key, text(key)) : otherwise;
}

bool Row::is_on(std::string_view key, bool otherwise) const {
    return has(key) ? parse_switch(key, text(key)) : otherwise;
}

int Row::one_of(std::string_view key, std::initializer_list<std::string_view> words) const {
    const std::string given = lower_case(text(key, *words.begin()));
    std::string listed;
    int position = 0;
    for (const std::string_view word : words) {
        if (lower_case(word) == given) {
            return position;
        }
        listed.append(position++ == 0 ? "" : ", ").append(word);
    }
    fail(Status::invalid_value, "{} is '{}', but must be one of {}", key, text(key), listed);
}

} // namespace tesselt::tools
