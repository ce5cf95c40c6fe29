#include "gpu/hopper/scope.hpp"

#include "gpu/families.hpp"
#include "kernels/hopper/arguments.hpp"

namespace tesselt::gpu {
namespace {

using hopper::Config;
using hopper::Math;

/// TMA's coordinates are signed 32-bit numbers, and a cluster's tiles may reach past the edge.
constexpr i64 most_extent = (i64{1} << 31) - 4096;

/// TMA's strides are below 2^40 bytes.
constexpr int stride_bits = 38;

/// Below this K, a loop of FMAs rounds so few times that the split into bf16 parts is no more accurate.
constexpr i64 least_split_k = 128;

constexpr u32 type_bit(Type type) { return 1U << static_cast<u32>(type); }

constexpr u32 refused_types = [] {
    u32 bits = 0;
    for (u8 type = 0; type <= static_cast<u8>(Type::c64); ++type) {
        bits |= hopper::epilogue_takes(Type{type}) ? 0 : type_bit(Type{type});
    }
    return bits;
}();

bool is_ocp_fp8(Type type) { return type == Type::e4m3 || type == Type::e5m2; }

/// With any other, a step would need several scales for a row.
bool suits_promotion(const Blocks& blocks) {
    return !blocks.present() || (blocks.type == Type::f32 && blocks.k_shift >= 7);
}

/// Scales and zero points are copied in words, each of which holds several rows.
bool suits_expansion(const Gemm& gemm) {
    const Blocks& blocks = gemm.a_blocks;
    const i64 k_stride = gemm.k >> blocks.k_shift == 0 ? 0 : blocks.k_stride;
    return !blocks.present() ||
           (blocks.type == (gemm.a.type == Type::e2m1 ? Type::ue8m0 : gemm.b.type) && blocks.row_shift == 0 &&
            blocks.row_stride == 1 && (gemm.m | k_stride | blocks.stride) % 4 == 0);
}

/// A batch's scales are found by 32-bit offsets.
bool is_compact(const Blocks& blocks, i64 rows, i64 k) {
    return greater(((rows - 1) >> blocks.row_shift) * blocks.row_stride,
                   ((k - 1) >> blocks.k_shift) * blocks.k_stride) < i64{1} << 30;
}

const char* grouped_kernel_misfit(const Gemm& gemm, Math math) {
    if (gemm.grouping == Grouping::members || (math != Math::b16 && math <= Math::f32)) {
        return "it takes no members, and groups and gates only in 16-bit and FP8 types";
    }
    if (rewrites_inputs({math}, gemm)) {
        return "groups, gates and quantised inputs must be aligned to 16 bytes, and K-major if narrower than 16 bits";
    }
    if (gemm.grouping == Grouping::depth) {
        return math != Math::b16 || gemm.a.k_major || gemm.b.k_major || gemm.invariant
                   ? "groups of k must be in a 16-bit type, not K-major and not batch-invariant"
                   : nullptr;
    }
    if (!gemm.b.k_major || (gemm.gated && !gemm.a.k_major && gemm.m % 8 != 0)) {
        return "B must be K-major, and both halves of a gated A aligned";
    }
    if (gemm.grouping == Grouping::columns && gemm.batch > hopper::most_routed_groups) {
        return "there are too many groups";
    }
    const bool scales_fit = math == Math::weights ? suits_expansion(gemm)
                                                  : suits_promotion(gemm.a_blocks) && suits_promotion(gemm.b_blocks);
    return scales_fit && is_compact(gemm.a_blocks, gemm.a_rows(), gemm.k) && is_compact(gemm.b_blocks, gemm.n, gemm.k)
               ? nullptr
               : "it takes block scales of another type, size or layout";
}

} // namespace

std::optional<Math> hopper_math(const Gemm& gemm) {
    const Type a = gemm.a.type;
    const Type b = gemm.b.type;
    const bool quantised = gemm.quantised();
    if (!quantised && (a != gemm.a.rounded || b != gemm.b.rounded)) {
        return std::nullopt;
    }
    if (is_ocp_fp8(a) && is_ocp_fp8(b)) {
        return !gemm.plain()                                  ? Math::f8_scaled
               : gemm.precision == Precision::fast_accumulate ? Math::f8_fast
                                                              : Math::f8;
    }
    if (a != b || quantised) {
        const bool weights = is_ocp_fp8(a) || a == Type::i8 || a == Type::u4 || a == Type::e2m1;
        return weights && size_of(b) == 2 && !gemm.b_blocks.present() ? std::optional(Math::weights) : std::nullopt;
    }
    if (a == Type::f16 || a == Type::bf16) {
        return Math::b16;
    }
    if (a == Type::i8) {
        return Math::i8;
    }
    if (a == Type::f32 && gemm.precision == Precision::tf32) {
        return Math::tf32;
    }
    if (a == Type::f32 && gemm.precision == Precision::standard && gemm.k >= least_split_k) {
        return Math::f32;
    }
    return std::nullopt;
}

const char* problem_misfit(const Gemm& gemm, Math math) {
    if (gemm.k == 0) {
        return "there is nothing to multiply";
    }
    const i64 strides = gemm.a.ld | gemm.a.stride | gemm.b.ld | gemm.b.stride | gemm.d.col | gemm.d.stride |
                        gemm.aux.col | gemm.aux.stride;
    if (greater(greater(gemm.a_rows(), gemm.n), greater(gemm.k, gemm.batch)) > most_extent ||
        strides >> stride_bits != 0) {
        return "a size or a stride is beyond TMA's range";
    }
    // With one token, a row-major matrix of an invariant problem must still count as that.
    const auto by_row = [&](const View& view) {
        return view.present() &&
               (gemm.invariant ? view.row != 1 || (view.col == 1 && gemm.m > 1) : view.row != 1 && gemm.m > 1);
    };
    if (by_row(gemm.d) || by_row(gemm.c) || by_row(gemm.aux)) {
        return "C, D and the auxiliary matrix are not all in the order that it needs";
    }
    if (((type_bit(gemm.d.type) | type_bit(gemm.c.type) | type_bit(gemm.aux.type) | type_bit(gemm.bias.type)) &
         refused_types) != 0) {
        return "its epilogue takes neither f64 nor FNUZ types";
    }
    if (gemm.bias_use == Bias::gradient_d && (gemm.epilogue_type != Type::f32 || gemm.invariant)) {
        return "it sums bias gradients in f32 only, and in an order that depends on the tile";
    }
    return needs_grouped_kernel(gemm, math) ? grouped_kernel_misfit(gemm, math) : nullptr;
}

const char* solution_misfit(const Config& config, const HopperLaunch& launch, const Gemm& gemm) {
    const auto math = hopper_math(gemm);
    if (!math || !serves(config.math, *math)) {
        return "it multiplies other types, or to another precision";
    }
    if (config.gated != gemm.gated || config.grouped != needs_grouped_kernel(gemm, *math)) {
        return "it is for another kind of problem: plain, grouped or gated";
    }
    const bool whole_blocks = !gemm.a_blocks.present() || i64{1} << gemm.a_blocks.row_shift >= config.tile_n;
    if (config.turned && (gemm.grouping != Grouping::none || gemm.bias_use == Bias::gradient_d || !whole_blocks)) {
        return "it takes neither groups nor a bias gradient of D, and needs one scale for each tile of A";
    }
    if (config.relay > 1 && gemm.invariant) {
        return "its warpgroups split K, which batch invariance forbids";
    }
    if (config.converts && config.math != Math::f32 && !rewrites_inputs(config, gemm)) {
        return "the inputs need no converting";
    }
    if (launch.repacks && is_mappable(gemm.a) && is_mappable(gemm.b)) {
        return "the inputs need no repacking";
    }
    // With few blocks, the GPU spreads them unevenly.
    if (launch.resident > 1 && gemm.batch == 1 && config.math != Math::weights) {
        return "blocks share an SM only in a batch";
    }
    return problem_misfit(gemm, *math);
}

bool hopper_takes(const Gemm& gemm) {
    const auto math = hopper_math(gemm);
    return math && problem_misfit(gemm, *math) == nullptr;
}

Type widened_type(const Gemm& gemm) {
    const bool as_stored = gemm.a.type == gemm.b.type && gemm.a.type == gemm.a.rounded && gemm.b.type == gemm.b.rounded;
    if ((as_stored && size_of(gemm.a.type) > 1) || gemm.sum_type != Type::f32 || gemm.grouping != Grouping::none ||
        gemm.gated || gemm.invariant || hopper_takes(gemm)) {
        return Type::none;
    }
    const auto fits = [](const Input& input, const Blocks& blocks, Type type) {
        const bool narrow =
            size_of(input.type) == 1 && (!blocks.present() || (blocks.type == Type::ue8m0 && type == Type::bf16));
        return input.rounded == type || is_fp8(input.rounded) || narrow;
    };
    for (const Type type : {Type::bf16, Type::f16}) {
        if (fits(gemm.a, gemm.a_blocks, type) && fits(gemm.b, gemm.b_blocks, type)) {
            return type;
        }
    }
    return Type::none;
}

bool is_hopper_territory(const Gemm& gemm) {
    const int size = size_of(gemm.a.type);
    return (size == 2 || (size == 1 && gemm.a.k_major && gemm.b.k_major)) && hopper_takes(gemm) &&
           is_mappable(gemm.a) && is_mappable(gemm.b) && (gemm.batch == 1 || !gemm.plain()) &&
           gemm.bias_use != Bias::gradient_d;
}

} // namespace tesselt::gpu
