#include "tools/row_groups.hpp"

#include "core/fail.hpp"
#include "core/validate.hpp"
#include "tools/case_parts.hpp"
#include "tools/text.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace tesselt::tools {
namespace {

// In the order of `Spread`.
const std::initializer_list<std::string_view> spread_names{"even", "skewed", "ragged"};

constexpr auto member_keys =
    std::to_array<std::string_view>({"M", "N", "K", "batch_count", "lda", "stride_a", "ldb", "stride_b", "ldc",
                                     "stride_c", "ldd", "stride_d", "lde", "stride_e"});

/// None if the row names a spread instead.
std::vector<std::int64_t> listed_sizes(const Row& row) {
    std::vector<std::int64_t> sizes;
    if (row.text("group_sizes").find_first_of("0123456789") != std::string::npos) {
        for (const std::string& size : row.list("group_sizes")) {
            sizes.push_back(parse_integer("group_sizes", size, 0, INT32_MAX));
        }
    }
    return sizes;
}

MemberShape shape_of(const Problem& given) {
    const Problem problem = validated(given);
    const auto steps = [](const Matrix& matrix) { return MemberShape::Steps{matrix.ld, matrix.stride}; };
    return {
        problem.m,
        problem.n,
        problem.k,
        problem.batch,
        {steps(problem.a), steps(problem.b), steps(*problem.c), steps(problem.d), steps(*problem.epilogue.aux_matrix)}};
}

void append(std::string& list, const std::string& value) { list.append(list.empty() ? "" : ",").append(value); }

void write_members(const Case& source, Settings& settings) {
    Settings lists;
    for (const Case& member : member_cases(source)) {
        for (const auto& [key, value] : tesselt::settings_of(member.problem)) {
            if (std::ranges::count(member_keys, key) > 0) {
                const auto list = std::ranges::find(lists, key, &Setting::key);
                append((list == lists.end() ? lists.emplace_back(Setting{key, {}}) : *list).value, value);
            }
        }
    }
    for (Setting& list : lists) {
        *std::ranges::find(settings, list.key, &Setting::key) = std::move(list);
    }
    *std::ranges::find(settings, "batch_mode", &Setting::key) = {"grouped_gemm", "true"};
}

} // namespace

Row with_group_defaults(const Row& row) {
    const std::vector<std::int64_t> sizes = listed_sizes(row);
    const std::string mode = lower_case(row.text("batch_mode"));
    if (sizes.empty() || !mode.starts_with("groups_of_")) {
        return row;
    }
    Row filled;
    filled.set("batch_count", std::to_string(sizes.size()));
    filled.set(mode.ends_with('m')   ? "M"
               : mode.ends_with('n') ? "N"
                                     : "K",
               std::to_string(std::reduce(sizes.begin(), sizes.end()) + row.integer("group_rest", 0, 0, INT32_MAX)));
    filled.override_with(row);
    return filled;
}

void read_groups(const Row& row, Case& source) {
    if (!has_groups(source.problem) && (row.has("group_sizes") || row.has("group_rest"))) {
        fail(Status::invalid_value, "group_sizes and group_rest need a batch_mode such as groups_of_n");
    }
    Groups& groups = source.groups;
    groups.sizes = listed_sizes(row);
    if (groups.sizes.empty()) {
        groups.spread = static_cast<Spread>(row.one_of("group_sizes", spread_names));
        groups.rest = row.integer("group_rest", 0, 0);
    }
}

Case case_of_members(const Row& row) {
    (void)row.one_of("batch_mode", {"0"});
    std::array<std::vector<std::string>, member_keys.size()> lists;
    std::ranges::transform(member_keys, lists.begin(), [&](std::string_view key) { return row.list(key); });
    const std::size_t count = std::ranges::max_element(lists, {}, &std::vector<std::string>::size)->size();
    Row single = row;
    single.set("grouped_gemm", "false");
    Case source;
    std::vector<MemberShape> shapes;
    for (std::size_t member = 0; member < std::max<std::size_t>(count, 1); ++member) {
        for (std::size_t key = 0; key < lists.size(); ++key) {
            if (member < lists[key].size()) {
                single.set(member_keys[key], lists[key][member]);
            }
        }
        source = case_of(single);
        shapes.push_back(shape_of(source.problem));
    }
    set_members(source, std::move(shapes));
    (void)member_cases(source);
    return source;
}

void write_groups(const Case& source, Settings& settings) {
    const Groups& groups = source.groups;
    if (source.problem.batching == Batching::members && !source.members.empty()) {
        write_members(source, settings);
    }
    if (!has_groups(source.problem)) {
        return;
    }
    std::string sizes(groups.sizes.empty() ? spread_names.begin()[static_cast<int>(groups.spread)] : "");
    for (const std::int64_t size : groups.sizes) {
        append(sizes, std::to_string(size));
    }
    settings.push_back({"group_sizes", sizes});
    if (groups.sizes.empty() && groups.rest != 0) {
        settings.push_back({"group_rest", std::to_string(groups.rest)});
    }
}

std::string batch_summary(const Case& source) {
    const Problem& problem = source.problem;
    if (problem.batching == Batching::members) {
        return fmt::format(" {} members", problem.batch);
    }
    if (!has_groups(problem)) {
        return problem.batch == 1 ? "" : fmt::format(" b{}", problem.batch);
    }
    const char axis = cuts(problem, Axis::m) ? 'm' : cuts(problem, Axis::n) ? 'n' : 'k';
    const std::string_view spread =
        source.groups.sizes.empty() ? spread_names.begin()[static_cast<int>(source.groups.spread)] : "listed";
    return fmt::format(" {}/{} {}", axis, problem.batch, spread);
}

} // namespace tesselt::tools
