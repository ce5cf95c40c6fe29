// The worst case for k additions is k roundings of the sum of magnitudes. On random data that is thousands of times
// the real error, and would pass a kernel that keeps partial sums in 16 bits. These bounds are statistical instead,
// at ten standard deviations or more. They rest on partial sums staying within |sum| + 4 * (2-norm of the terms).
#include "tools/check/bounds.hpp"

#include "core/validate.hpp"

#include <algorithm>
#include <cmath>

namespace tesselt::tools {
namespace {

constexpr double f32_unit = 0x1p-24;

bool is_fp8_type(Type type) { return width_of(type) == 8 && !is_whole(type); }

/// What divides every scaled value of an input, if its data is integers.
double quantum(Type type, const BlockScales& blocks) {
    return (type == Type::e2m1 ? 0.5 : 1) * (blocks.type != Type::none ? 0.25 : 1);
}

/// Errors on regular data need not cancel.
bool is_regular(Data data) { return data == Data::trigonometric || data == Data::extremes || data == Data::ones; }

void allow(SumBound& bound, double per_value, double per_norm) {
    bound.per_value += per_value;
    bound.per_norm += per_norm;
}

/// Matrix instructions chop instead of rounding, so their error is biased and grows in step with the terms.
void allow_chopping(SumBound& bound, double unit, double terms, Data data) {
    allow(bound, unit * terms / 4, unit * terms * (is_regular(data) ? std::sqrt(terms) : 0.25));
}

} // namespace

SumBound addition_bound(Type type, i64 terms, Data data) {
    if (type == Type::i32) {
        return {0, 0, infinity()};
    }
    const bool single = part_type(type) == Type::f32;
    const double unit = single ? f32_unit : 0x1p-52; // In f64 the reference errs as much as the kernel.
    const auto count = static_cast<double>(terms);
    const double exact_below = single ? 0x1p24 : 0x1p53;
    if (is_regular(data)) {
        return {0, unit * (count + 1) * std::sqrt(count), exact_below};
    }
    const double walk = 3 * std::sqrt(count) * unit;
    return {walk, 4 * walk, exact_below};
}

SumBound product_bound(const Case& source, i64 k, bool device_has_tf32) {
    const Problem& problem = source.problem;
    const Type type = sum_type(problem);
    const i64 terms = k * parts_of(type);
    SumBound bound = addition_bound(type, terms, source.data);
    if (type == Type::i32) {
        return bound;
    }
    if (source.data != Data::integers && source.data != Data::ones) {
        bound.exact_below = 0;
    }
    if (type != Type::f32) {
        return bound;
    }
    const auto count = static_cast<double>(terms);
    const bool standard = is_quantised(problem) || problem.batch_invariant;
    const Precision precision = standard ? Precision::standard : problem.precision;
    bound.exact_below *= quantum(problem.a.type, problem.a_blocks) * quantum(problem.b.type, problem.b_blocks);
    if (problem.a_blocks.type != Type::none || problem.b_blocks.type != Type::none) { // Each scale costs a rounding.
        allow(bound, 0, 2 * f32_unit * std::sqrt(count));
    }
    const bool has_f32 = problem.round_a == Type::f32 || problem.round_b == Type::f32;
    const bool tf32 = has_f32 && precision == Precision::tf32 && device_has_tf32;
    if (tf32) { // Each factor is rounded to 11 bits.
        allow(bound, 0, 0x1p-11 * (is_regular(source.data) ? 2.01 * std::sqrt(count) : 5));
    }
    if (tf32 || !has_f32) {
        allow_chopping(bound, f32_unit, count, source.data);
    }
    if (is_fp8_type(problem.round_a) && is_fp8_type(problem.round_b)) { // These keep 13 fraction bits until promoted.
        const bool promoted = precision != Precision::fast_accumulate;
        const double run = promoted ? std::min(count, 128.0) : count;
        allow(bound, 0x1p-13 * run / 3,
              0x1p-13 * (is_regular(source.data) ? run * std::sqrt(count) : 5 * std::sqrt(run) + run / 32));
        bound.exact_below = promoted ? bound.exact_below : std::min(bound.exact_below, 0x1p14);
    }
    return bound;
}

} // namespace tesselt::tools
