#include "select/tables/entry.hpp"

#include "core/fail.hpp"
#include "core/names.hpp"
#include "select/tables/words.hpp"

namespace tesselt {
namespace {

Weight weight_of(const Gemm& gemm) {
    if (gemm.bias_use > Bias::add) {
        return Weight::bias_gradient;
    }
    if (gemm.aux_use != Aux::none) {
        return Weight::aux;
    }
    if (gemm.activation == Activation::gelu || gemm.activation == Activation::silu ||
        gemm.activation == Activation::sigmoid) {
        return Weight::activation;
    }
    const bool vectors =
        gemm.bias.present() || gemm.alpha_vector.present() || gemm.scale_a.present() || gemm.scale_b.present();
    return vectors || gemm.activation != Activation::none ? Weight::light : Weight::plain;
}

Epilogue epilogue_of(Weight weight) {
    Epilogue epilogue;
    epilogue.bias = weight == Weight::plain ? Bias::none : Bias::add;
    if (weight == Weight::bias_gradient) {
        epilogue.bias = Bias::gradient_b;
        epilogue.bias_stride = packed;
    }
    epilogue.activation = weight == Weight::activation || weight == Weight::aux ? Activation::gelu : Activation::none;
    epilogue.aux = weight == Weight::aux ? Aux::output : Aux::none;
    return epilogue;
}

u8 alignment_of(i64 elements, Type type) {
    const i64 bytes = bytes_of(type, elements) | 16;
    return static_cast<u8>(bytes & -bytes);
}

/// Packed if that gives the alignment. A leading dimension of 1 is avoided, as the normal form would turn it around.
Matrix matrix_of(Type type, i64 line, u8 alignment) {
    if (type == Type::u4) { // It is stored in runs of 16 bytes, so only a pointer can lower its alignment.
        alignment = 16;
    }
    i64 ld = greater<i64>(line, 2);
    const auto serves = [&] { return ld * bits_of(type) % 8 == 0 && alignment_of(ld, type) == alignment; };
    for (int padding = 0; padding < 64 && !serves(); ++padding) {
        ++ld;
    }
    return {type, Order::column_major, ld};
}

/// What a quantised input is rounded to follows from the types.
Type rounding_of(const Input& input, const Gemm& gemm) {
    return input.rounded == input.type || gemm.quantised() ? Type::none : input.rounded;
}

BlockKind block_kind_of(const Blocks& blocks, i64 k) {
    const u8 k_shift = i64{1} << blocks.k_shift < k ? blocks.k_shift : 0;
    return blocks.present()
               ? BlockKind{blocks.type, blocks.row_shift, k_shift, blocks.row_stride == 1, blocks.zero_points}
               : BlockKind{};
}

BlockScales block_scales_of(const BlockKind& kind, i64 k) {
    if (!kind.present()) {
        return {};
    }
    const i64 depth = kind.k_shift == 0 ? k : i64{1} << kind.k_shift;
    return {.type = kind.type,
            .rows = i64{1} << kind.row_shift,
            .k = depth,
            .row_stride = kind.rows_adjacent ? 1 : greater<i64>(ceil_div(k, depth), 2),
            .zero_points = kind.zero_points};
}

std::string describe(const BlockKind& blocks) {
    return fmt::format("{}x{} {} scales{}", i64{1} << blocks.row_shift,
                       blocks.k_shift == 0 ? "k" : std::to_string(i64{1} << blocks.k_shift), name_of(blocks.type),
                       blocks.zero_points ? " with zero points" : "");
}

} // namespace

Kind kind_of(const Gemm& gemm) {
    const i64 d_lines = (gemm.n > 1 ? gemm.d.col : 0) | gemm.d.stride;
    return {gemm.a.type,
            gemm.b.type,
            gemm.d.type,
            rounding_of(gemm.a, gemm),
            rounding_of(gemm.b, gemm),
            gemm.precision,
            gemm.a.k_major,
            !gemm.b.k_major,
            {gemm.a.alignment, gemm.b.alignment, alignment_of(d_lines, gemm.d.type)},
            weight_of(gemm),
            gemm.grouping,
            gemm.gated,
            gemm.invariant,
            {block_kind_of(gemm.a_blocks, gemm.k), block_kind_of(gemm.b_blocks, gemm.k)}};
}

Kind basic(Kind kind) {
    kind.alignment = Kind{}.alignment;
    kind.epilogue = Weight::plain;
    return kind;
}

Problem problem_of(const Kind& kind, const Size& size) {
    const auto [m, n, k, batch] = size;
    Problem problem{m, n, k, batch};
    problem.op_a = kind.trans_a ? Op::transpose : Op::none;
    problem.op_b = kind.trans_b ? Op::transpose : Op::none;
    problem.a = matrix_of(kind.a, kind.trans_a ? k : kind.gated ? 2 * m : m, kind.alignment[0]);
    problem.b = matrix_of(kind.b, kind.trans_b ? n : k, kind.alignment[1]);
    problem.d = matrix_of(kind.d, m, kind.alignment[2]);
    problem.epilogue = epilogue_of(kind.epilogue);
    problem.precision = kind.precision;
    problem.round_a = kind.round_a;
    problem.round_b = kind.round_b;
    constexpr std::array batchings{Batching::strided, Batching::groups_of_n, Batching::groups_of_k, Batching::members};
    problem.batching = batchings.at(static_cast<std::size_t>(kind.grouping));
    problem.epilogue.gated = kind.gated;
    problem.batch_invariant = kind.invariant;
    problem.a_blocks = block_scales_of(kind.blocks[0], k);
    problem.b_blocks = block_scales_of(kind.blocks[1], k);
    return problem;
}

std::string describe(const Kind& kind) {
    std::string text(name_of(kind.a));
    if (kind.b != kind.a) {
        text.append(" x ").append(name_of(kind.b));
    }
    if (kind.d != kind.a) {
        text.append(" -> ").append(name_of(kind.d));
    }
    text.append(" ").append(transposes_of(kind));
    if (kind.precision != Precision::standard) {
        text.append(", ").append(word_for(kind.precision, precision_words));
    }
    if (kind.round_a != Type::none || kind.round_b != Type::none) {
        text.append(", rounded");
    }
    if (kind.alignment != Kind{}.alignment) {
        text.append(", unaligned");
    }
    if (kind.epilogue != Weight::plain) {
        text.append(", ").append(word_for(kind.epilogue, weight_words)).append(" epilogue");
    }
    if (kind.grouping != Grouping::none) {
        text.append(kind.grouping == Grouping::members ? ", " : ", groups of ")
            .append(word_for(kind.grouping, grouping_words));
    }
    for (const auto& [blocks, input] : {std::pair(kind.blocks[0], " on A"), std::pair(kind.blocks[1], " on B")}) {
        text += blocks.present() ? ", " + describe(blocks) + input : "";
    }
    return text + (kind.gated ? ", gated" : "") + (kind.invariant ? ", batch-invariant" : "");
}

std::string initialiser_of(const Kind& kind) {
    const auto n = [](auto value) { return static_cast<int>(value); };
    const auto blocks = [&](const BlockKind& one) {
        return fmt::format("{{Type({}), {}, {}, {}, {}}}", n(one.type), one.row_shift, one.k_shift, one.rows_adjacent,
                           one.zero_points);
    };
    return fmt::format("{{Type({}), Type({}), Type({}), Type({}), Type({}), Precision({}), {}, {}, {{{}, {}, {}}}, "
                       "Weight({}), Grouping({}), {}, {}, {{{{{}, {}}}}}}}",
                       n(kind.a), n(kind.b), n(kind.d), n(kind.round_a), n(kind.round_b), n(kind.precision),
                       kind.trans_a, kind.trans_b, kind.alignment[0], kind.alignment[1], kind.alignment[2],
                       n(kind.epilogue), n(kind.grouping), kind.gated, kind.invariant, blocks(kind.blocks[0]),
                       blocks(kind.blocks[1]));
}

std::string describe(const Size& size) {
    const std::string text = std::to_string(size[0]) + 'x' + std::to_string(size[1]) + 'x' + std::to_string(size[2]);
    return size[3] == 1 ? text : text + ", batch " + std::to_string(size[3]);
}

} // namespace tesselt
