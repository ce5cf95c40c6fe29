#include "tools/case_parts.hpp"

#include "core/fail.hpp"
#include "core/validate.hpp"
#include "kernels/tools/formats.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace tesselt::tools {
namespace {

constexpr Status invalid = Status::invalid_value;

i64 Problem::* cut_size(const Problem& problem) {
    return cuts(problem, Axis::m) ? &Problem::m : cuts(problem, Axis::n) ? &Problem::n : &Problem::k;
}

/// Each has memory and checks of its own.
void check_count(const Problem& problem) {
    constexpr i64 most_parts = 1 << 20;
    if (problem.batch > most_parts) {
        fail(Status::not_supported, "batch_count is {}, but the tools take at most {} groups or members", problem.batch,
             most_parts);
    }
}

std::vector<double> shares(Spread spread, i64 count, u64 seed) {
    std::vector<double> found(count, 1);
    const auto draw = [&](i64 index) { return scramble(scramble(seed) + index); };
    for (i64 group = 0; group < count && spread == Spread::skewed; ++group) {
        found[group] = 1.0 / static_cast<double>(group + 1);
        std::swap(found[group], found[draw(group) % (group + 1)]);
    }
    for (i64 group = 0; group < count && spread == Spread::ragged; ++group) {
        const bool empty = draw(group) >> 62 == 0 && group != count / 2;
        found[group] = empty ? 0 : std::pow(static_cast<double>(1 + draw(group) % 1000), 2);
    }
    return found;
}

void check_sizes(const std::vector<i64>& sizes, const Problem& problem) {
    if (std::ssize(sizes) != problem.batch) {
        fail(invalid, "there are {} group sizes, but batch_count is {}", sizes.size(), problem.batch);
    }
    i64 left = cut_length(problem);
    for (const i64 size : sizes) {
        if (size < 0 || size > left) {
            fail(invalid, "group sizes must not be negative, nor add up to more than {}", cut_length(problem));
        }
        left -= size;
    }
}

void reshape(Problem& problem, const MemberShape& shape) {
    problem.m = shape.m;
    problem.n = shape.n;
    problem.k = shape.k;
    problem.batch = shape.batch;
    const std::array matrices{&problem.a, &problem.b, &*problem.c, &problem.d, &*problem.epilogue.aux_matrix};
    for (std::size_t index = 0; index < matrices.size(); ++index) {
        matrices[index]->ld = shape.steps[index].ld;
        matrices[index]->stride = shape.steps[index].stride;
    }
}

/// Of a validated problem, with only the lines that belong to a group.
double input_bytes(const Problem& problem, Axis axis, i64 matrices) {
    const Matrix& matrix = axis == Axis::m ? problem.a : problem.b;
    const BlockScales& blocks = axis == Axis::m ? problem.a_blocks : problem.b_blocks;
    const i64 rows = input_rows(problem, axis);
    const auto copies = [&](i64 stride) {
        return static_cast<double>(stride == 0 && problem.batching != Batching::pointer_array ? 1 : matrices);
    };
    const double bytes = static_cast<double>(rows * problem.k) * width_of(matrix.type) / 8 * copies(matrix.stride);
    if (blocks.type == Type::none) {
        return bytes;
    }
    const auto count = static_cast<double>(ceil_div(rows, blocks.rows) * ceil_div(problem.k, blocks.k));
    return bytes + count * (bytes_of(blocks.type) + (blocks.zero_points ? 1 : 0)) * copies(blocks.stride);
}

double output_bytes(const Problem& problem, const Matrix& matrix) {
    const bool single = matrix.stride == 0 && problem.batching != Batching::pointer_array;
    return static_cast<double>(problem.m * problem.n * (single ? 1 : problem.batch)) * bytes_of(matrix.type);
}

Problem without_rest(const Case& source) {
    Problem problem = validated(source.problem);
    if (has_groups(problem)) {
        const std::vector<i64> sizes = group_sizes(source);
        problem.*cut_size(problem) = std::reduce(sizes.begin(), sizes.end());
    }
    return problem;
}

} // namespace

std::int64_t cut_length(const Problem& problem) { return problem.*cut_size(problem); }

std::vector<std::int64_t> group_sizes(const Case& source) {
    const Groups& groups = source.groups;
    check_count(source.problem);
    if (!groups.sizes.empty()) {
        check_sizes(groups.sizes, source.problem);
        return groups.sizes;
    }
    const i64 total = cut_length(source.problem) - groups.rest;
    if (groups.rest < 0 || total < 0) {
        fail(invalid, "group_rest is {}, but must be from 0 to {}", groups.rest, cut_length(source.problem));
    }
    std::vector<double> ends = shares(groups.spread, source.problem.batch, source.seed);
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<i64> sizes(ends.size());
    std::ranges::transform(ends, sizes.begin(),
                           [&](double end) { return std::llround(end / ends.back() * static_cast<double>(total)); });
    std::adjacent_difference(sizes.begin(), sizes.end(), sizes.begin());
    return sizes;
}

std::vector<Case> member_cases(const Case& source) {
    check_count(source.problem);
    if (!source.members.empty() && std::ssize(source.members) != source.problem.batch) {
        fail(invalid, "there are {} members, but batch_count is {}", source.members.size(), source.problem.batch);
    }
    if (source.device_alpha || source.device_beta) {
        fail(invalid, "members bring their own alpha and beta, so there are no device scalars");
    }
    Case typical = source;
    typical.members.clear();
    typical.workspace_bytes = 0;
    typical.problem = validated(source.problem);
    typical.problem.batching = Batching::strided;
    typical.problem.batch = 1;
    typical.problem.epilogue.amax = false;
    typical.problem.epilogue.bias_stride *= source.problem.batch > 1 ? 1 : 0;
    std::vector<Case> members(source.problem.batch, typical);
    for (std::size_t index = 0; index < members.size(); ++index) {
        Case& member = members[index];
        if (!source.members.empty()) {
            reshape(member.problem, source.members[index]);
        }
        member.seed = scramble(source.seed) + index;
        if (index % 2 == 1) {
            member.alpha = 0.0 - member.alpha; // Never -0, which a member does not count as 0.
            member.beta = index % 4 == 3 ? 0 : 0.0 - member.beta;
            member.problem.epilogue.clamp_high += 1;
        }
    }
    return members;
}

void set_members(Case& source, std::vector<MemberShape> members) {
    Problem& problem = source.problem;
    problem.batching = Batching::members;
    problem.batch = std::ssize(members);
    const auto mean = [&](i64 MemberShape::* size) {
        i64 total = 0;
        for (const MemberShape& member : members) {
            total += std::clamp<i64>(member.*size, 0, UINT32_MAX);
        }
        return ceil_div(total, std::max<i64>(problem.batch, 1));
    };
    problem.c = problem.c.value_or(problem.d);
    problem.epilogue.aux_matrix = problem.epilogue.aux_matrix.value_or(problem.d);
    reshape(problem, {mean(&MemberShape::m), mean(&MemberShape::n), mean(&MemberShape::k), problem.batch});
    source.members = std::move(members);
}

std::optional<Axis> weights_axis(const Problem& problem) {
    const auto expands = [](Type type, const BlockScales& blocks, Type other, const BlockScales& other_blocks) {
        return (bytes_of(type) == 1 || blocks.type != Type::none) && bytes_of(other) == 2 &&
               other_blocks.type == Type::none;
    };
    if (expands(problem.a.type, problem.a_blocks, problem.b.type, problem.b_blocks)) {
        return Axis::m;
    }
    return expands(problem.b.type, problem.b_blocks, problem.a.type, problem.a_blocks) ? std::optional(Axis::n)
                                                                                       : std::nullopt;
}

double operations(const Problem& problem) {
    const i64 outputs = input_rows(problem, Axis::m) * input_rows(problem, Axis::n);
    return (parts_of(problem.a.type) == 2 ? 8 : 2) * static_cast<double>(outputs) * static_cast<double>(problem.k) *
           static_cast<double>(has_groups(problem) ? 1 : problem.batch);
}

double operations(const Case& source) {
    if (source.problem.batching != Batching::members) {
        return operations(without_rest(source));
    }
    const std::vector<Case> members = member_cases(source);
    return std::accumulate(members.begin(), members.end(), 0.0,
                           [](double sum, const Case& member) { return sum + operations(member.problem); });
}

std::size_t traffic_bytes(const Case& source) {
    if (source.problem.batching == Batching::members) {
        const std::vector<Case> members = member_cases(source);
        return std::accumulate(members.begin(), members.end(), std::size_t{0},
                               [](std::size_t sum, const Case& member) { return sum + traffic_bytes(member); });
    }
    const Problem problem = without_rest(source);
    const i64 unread = has_groups(problem) ? std::ranges::count(group_sizes(source), 0) : 0;
    const double bytes = input_bytes(problem, Axis::m, problem.batch - unread) +
                         input_bytes(problem, Axis::n, problem.batch - unread) +
                         output_bytes(problem.zero_rest ? source.problem : problem, problem.d) +
                         (source.beta != 0.0 ? output_bytes(problem, *problem.c) : 0) +
                         (problem.epilogue.aux != Aux::none ? output_bytes(problem, *problem.epilogue.aux_matrix) : 0);
    return static_cast<std::size_t>(bytes);
}

} // namespace tesselt::tools
