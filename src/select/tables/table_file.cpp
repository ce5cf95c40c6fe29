#include "select/tables/table_file.hpp"

#include "core/fail.hpp"
#include "core/names.hpp"
#include "core/validate.hpp"
#include "select/tables/words.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>
#include <tuple>

namespace tesselt {
namespace {

using Json = nlohmann::json;

constexpr Status invalid = Status::invalid_value;
constexpr std::string_view format_name = "tesselt-logic";
constexpr std::int64_t largest = std::int64_t{1} << 48;
constexpr Words<4> size_fields{"m", "n", "k", "batch"};
constexpr Words<3> alignment_fields{"align_a", "align_b", "align_d"};
constexpr std::int64_t largest_side = std::int64_t{1} << 56;

struct BlockFields {
    std::string_view type;
    std::string_view rows;
    std::string_view k;
    std::string_view rows_adjacent;
    std::string_view zero_points;
};
constexpr std::array<BlockFields, 2> block_fields{{{"scales_a", "block_rows_a", "block_k_a", "by_row_a", "zeros_a"},
                                                   {"scales_b", "block_rows_b", "block_k_b", "by_row_b", "zeros_b"}}};

/// Names reach messages and generated code, so they keep to a plain alphabet.
std::string checked_name(std::string_view field, const std::string& name) {
    const auto plain = [](char c) {
        return c == '_' || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
    };
    if (name.empty() || !std::ranges::all_of(name, [&](char c) { return plain(c) || c == '.' || c == '-'; })) {
        fail(invalid, "{} is \"{}\", which is not a name", field, name);
    }
    return name;
}

double checked_time(std::string_view field, const Json& value) {
    if (!value.is_number() || !(value.get<double>() >= 1e-3 && value.get<double>() <= 1e12)) {
        fail(invalid, "the time of {} must be a positive number of microseconds", field);
    }
    return value.get<double>();
}

/// The fields of one line. Each may be taken once, so what is left at the end is misspelt or from a later version.
class Fields {
public:
    explicit Fields(std::string_view text) : object_(Json::parse(text, nullptr, false)) {
        if (!object_.is_object()) {
            fail(invalid, "the line is {}", text.starts_with('{') ? "cut short or not valid JSON" : "not an entry");
        }
    }

    [[nodiscard]] bool has(std::string_view field) const { return object_.contains(field); }

    Json take(std::string_view field) {
        const auto found = object_.find(field);
        if (found == object_.end()) {
            fail(invalid, "\"{}\" is missing", field);
        }
        Json value = std::move(*found);
        object_.erase(found);
        return value;
    }

    std::int64_t integer(std::string_view field, std::int64_t least, std::int64_t most) {
        const Json value = take(field);
        if (!value.is_number_integer() || value.get<std::int64_t>() < least || value.get<std::int64_t>() > most) {
            fail(invalid, "\"{}\" must be a whole number from {} to {}", field, least, most);
        }
        return value.get<std::int64_t>();
    }

    /// Returns the logarithm.
    u8 power_of_two(std::string_view field, std::int64_t least, std::int64_t most) {
        const auto value = static_cast<std::uint64_t>(integer(field, least, most));
        if (!std::has_single_bit(value)) {
            fail(invalid, "\"{}\" must be a power of two", field);
        }
        return static_cast<u8>(std::countr_zero(value));
    }

    /// False if it is missing.
    bool flag(std::string_view field) {
        const Json value = has(field) ? take(field) : Json(false);
        if (!value.is_boolean()) {
            fail(invalid, "\"{}\" must be true or false", field);
        }
        return value.get<bool>();
    }

    std::string text(std::string_view field) {
        const Json value = take(field);
        if (!value.is_string()) {
            fail(invalid, "\"{}\" must be a string", field);
        }
        return value.get<std::string>();
    }

    Type type(std::string_view field) {
        const std::string name = text(field);
        const auto type = type_named(name);
        if (!type) {
            fail(invalid, "\"{}\" is \"{}\", which is not a type", field, name);
        }
        return *type;
    }

    template <class Enum, std::size_t size> Enum word(std::string_view field, const Words<size>& words) {
        const std::string name = text(field);
        const auto* found = std::ranges::find(words, name);
        if (found == words.end()) {
            fail(invalid, "\"{}\" is \"{}\", but must be a word such as \"{}\"", field, name, words.back());
        }
        return static_cast<Enum>(found - words.begin());
    }

    void finish() const {
        if (!object_.empty()) {
            fail(invalid, "\"{}\" is not a field of version {}", object_.begin().key(), table_format_version);
        }
    }

private:
    Json object_;
};

/// An entry with what the header says filled in.
Entry read_header(Fields& fields) {
    if (fields.text("format") != format_name) {
        fail(invalid, "\"format\" must be \"{}\"", format_name);
    }
    if (const auto version = fields.integer("version", 0, largest); version != table_format_version) {
        fail(invalid, "the table has version {}, but this release reads version {}", version, table_format_version);
    }
    Entry common;
    common.arch = checked_name("\"arch\"", fields.text("arch"));
    common.key.units = static_cast<int>(fields.integer("units", 1, 1 << 20));
    common.key.workspace_bytes = static_cast<std::uint64_t>(fields.integer("workspace", 0, largest));
    fields.finish();
    return common;
}

BlockKind read_blocks(Fields& fields, const BlockFields& names) {
    BlockKind blocks;
    blocks.type = fields.has(names.type) ? fields.type(names.type) : Type::none;
    if (blocks.present()) {
        blocks.row_shift = fields.has(names.rows) ? fields.power_of_two(names.rows, 1, largest_side) : 0;
        blocks.k_shift = fields.has(names.k) ? fields.power_of_two(names.k, 32, largest_side) : 0;
        blocks.rows_adjacent = fields.flag(names.rows_adjacent);
        blocks.zero_points = fields.flag(names.zero_points);
    }
    return blocks;
}

Kind read_kind(Fields& fields) {
    Kind kind;
    kind.a = fields.type("a");
    kind.b = fields.has("b") ? fields.type("b") : kind.a;
    kind.d = fields.has("d") ? fields.type("d") : kind.a;
    kind.round_a = fields.has("round_a") ? fields.type("round_a") : Type::none;
    kind.round_b = fields.has("round_b") ? fields.type("round_b") : Type::none;
    const int transposes = fields.word<int>("trans", transpose_words);
    kind.trans_a = transposes / 2 == 1;
    kind.trans_b = transposes % 2 == 1;
    if (fields.has("precision")) {
        kind.precision = fields.word<Precision>("precision", precision_words);
    }
    if (fields.has("epilogue")) {
        kind.epilogue = fields.word<Weight>("epilogue", weight_words);
    }
    for (std::size_t i = 0; i < alignment_fields.size(); ++i) {
        kind.alignment[i] = fields.has(alignment_fields[i]) ? 1 << fields.power_of_two(alignment_fields[i], 1, 16) : 16;
    }
    if (fields.has("groups")) {
        kind.grouping = fields.word<Grouping>("groups", grouping_words);
    }
    kind.gated = fields.flag("gated");
    kind.invariant = fields.flag("invariant");
    kind.blocks = {read_blocks(fields, block_fields[0]), read_blocks(fields, block_fields[1])};
    return kind;
}

std::vector<SolutionTime> read_timings(Fields& fields) {
    const std::string solution = checked_name("\"solution\"", fields.text("solution"));
    std::vector<SolutionTime> timings{{solution, checked_time(solution, fields.take("us"))}};
    const Json others = fields.has("others") ? fields.take("others") : Json::object();
    if (!others.is_object() || others.size() >= most_timings || others.contains(solution)) {
        fail(invalid, "\"others\" must map fewer than {} other solutions to their times", most_timings);
    }
    for (const auto& [name, us] : others.get_ref<const Json::object_t&>()) {
        const SolutionTime timing{checked_name("one of \"others\"", name), checked_time(name, us)};
        timings.insert(std::ranges::upper_bound(timings.begin() + 1, timings.end(), timing.us, {}, &SolutionTime::us),
                       timing);
    }
    return timings;
}

Entry read_entry(Fields& fields, Entry entry) {
    EntryKey& key = entry.key;
    key.table = fields.word<Table>("table", table_words);
    key.kind = read_kind(fields);
    for (std::size_t axis = 0; axis < size_fields.size(); ++axis) {
        const bool implied = size_fields[axis] == "batch" && !fields.has("batch");
        key.size[axis] = implied ? 1 : fields.integer(size_fields[axis], 1, largest);
    }
    entry.timings = read_timings(fields);
    fields.finish();
    validated(problem_of(key.kind, key.size));
    return entry;
}

/// Writes an object whose keys and words need no escapes.
class Line {
public:
    void raw(std::string_view field, std::string_view json) {
        text_.append(text_.empty() ? "{\"" : ",\"").append(field).append("\":").append(json);
    }
    void word(std::string_view field, std::string_view word, bool wanted = true) {
        if (wanted) {
            raw(field, std::string(1, '"').append(word) + '"');
        }
    }
    void integer(std::string_view field, std::int64_t value, bool wanted = true) {
        if (wanted) {
            raw(field, std::to_string(value));
        }
    }
    void flag(std::string_view field, bool value) {
        if (value) {
            raw(field, "true");
        }
    }
    /// No timing is good to more than four digits.
    void time(std::string_view field, double us) {
        std::array<char, 32> digits{};
        const int decimals = us < 10 ? 3 : us < 100 ? 2 : us < 1000 ? 1 : 0;
        const auto end =
            std::to_chars(digits.begin(), digits.end(), std::max(us, 1e-3), std::chars_format::fixed, decimals);
        raw(field, {digits.begin(), end.ptr});
    }

    [[nodiscard]] std::string close() const { return text_ + '}'; }

private:
    std::string text_;
};

void write_blocks(Line& line, const BlockKind& blocks, const BlockFields& names) {
    line.word(names.type, name_of(blocks.type), blocks.present());
    line.integer(names.rows, std::int64_t{1} << blocks.row_shift, blocks.row_shift > 0);
    line.integer(names.k, std::int64_t{1} << blocks.k_shift, blocks.k_shift > 0);
    line.flag(names.rows_adjacent, blocks.rows_adjacent);
    line.flag(names.zero_points, blocks.zero_points);
}

void write_kind(Line& line, const Kind& kind) {
    line.word("a", name_of(kind.a));
    line.word("b", name_of(kind.b), kind.b != kind.a);
    line.word("d", name_of(kind.d), kind.d != kind.a);
    line.word("round_a", name_of(kind.round_a), kind.round_a != Type::none);
    line.word("round_b", name_of(kind.round_b), kind.round_b != Type::none);
    line.word("trans", transposes_of(kind));
    line.word("precision", word_for(kind.precision, precision_words), kind.precision != Precision::standard);
    line.word("epilogue", word_for(kind.epilogue, weight_words), kind.epilogue != Weight::plain);
    for (std::size_t i = 0; i < alignment_fields.size(); ++i) {
        line.integer(alignment_fields[i], kind.alignment[i], kind.alignment[i] != 16);
    }
    line.word("groups", word_for(kind.grouping, grouping_words), kind.grouping != Grouping::none);
    line.flag("gated", kind.gated);
    line.flag("invariant", kind.invariant);
    write_blocks(line, kind.blocks[0], block_fields[0]);
    write_blocks(line, kind.blocks[1], block_fields[1]);
}

} // namespace

std::vector<Entry> read_table_file(const std::string& path, const Complain& complain) {
    std::vector<Entry> entries;
    std::optional<Entry> common;
    read_lines(path, complain, [&](int line, std::string_view text) {
        // A header that is cut short must not leave its entries to the header before it.
        if (text.starts_with("{\"f")) {
            common.reset();
        }
        Fields fields(text);
        if (fields.has("format")) {
            common.reset();
            common = read_header(fields);
        } else if (common) {
            entries.push_back(read_entry(fields, *common));
            entries.back().line = line;
        } else {
            fail(invalid, "no valid header line comes before this entry");
        }
    });
    return entries;
}

std::string header_line(const Entry& entry) {
    Line line;
    line.word("format", format_name);
    line.integer("version", table_format_version);
    line.word("arch", entry.arch);
    line.integer("units", entry.key.units);
    line.integer("workspace", static_cast<std::int64_t>(std::min<std::uint64_t>(entry.key.workspace_bytes, largest)));
    return line.close() + '\n';
}

std::string entry_line(const Entry& entry) {
    Line line;
    line.word("table", word_for(entry.key.table, table_words));
    write_kind(line, entry.key.kind);
    for (std::size_t axis = 0; axis < size_fields.size(); ++axis) {
        line.integer(size_fields[axis], entry.key.size[axis], size_fields[axis] != "batch" || entry.key.size[axis] > 1);
    }
    line.word("solution", entry.timings.front().solution);
    line.time("us", entry.timings.front().us);
    if (entry.timings.size() > 1) {
        Line others;
        for (std::size_t i = 1; i < std::min(entry.timings.size(), most_timings); ++i) {
            others.time(entry.timings[i].solution, entry.timings[i].us);
        }
        line.raw("others", others.close());
    }
    return line.close() + '\n';
}

std::string table_text(std::vector<Entry> entries) {
    const auto order = [](const Entry& entry) {
        return std::tie(entry.arch, entry.key.units, entry.key.workspace_bytes, entry.key);
    };
    std::ranges::sort(entries, {}, order);
    std::string text;
    std::string header;
    for (const Entry& entry : entries) {
        if (header_line(entry) != header) {
            header = header_line(entry);
            text += header;
        }
        text += entry_line(entry);
    }
    return text;
}

} // namespace tesselt
