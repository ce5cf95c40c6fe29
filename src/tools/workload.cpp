#include "tools/workload.hpp"

#include "core/fail.hpp"
#include "tools/text.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <sstream>

namespace tesselt::tools {
namespace {

constexpr Status invalid = Status::invalid_value;
constexpr std::size_t most_bytes = std::size_t{16} << 20;
constexpr std::string_view bench_command = "hipblaslt-bench";

/// Keys by any spelling of them or of their flags, in lower case and without dashes.
const std::map<std::string, std::string_view>& known_keys() {
    static const auto keys = [] {
        std::map<std::string, std::string_view> found{{"sizem", "M"},
                                                      {"sizen", "N"},
                                                      {"sizek", "K"},
                                                      {"r", "precision"},
                                                      {"f", "function"},
                                                      {"i", "iters"},
                                                      {"j", "cold_iters"},
                                                      {"batch", "batch_count"},
                                                      {"batch_invariant", "uniform_summation_order"},
                                                      {"v", "verify"},
                                                      {"requested_solution_num", "requested_solution"}};
        for (const Key& key : case_keys()) {
            found.emplace(lower_case(key.name), key.name);
        }
        // How to run a case, and what logs add.
        for (const char* name : {"algo_method",
                                 "solution_index",
                                 "requested_solution",
                                 "splitk",
                                 "wgm",
                                 "api_method",
                                 "iters",
                                 "cold_iters",
                                 "rotating",
                                 "flush",
                                 "use_gpu_timer",
                                 "print_kernel_info",
                                 "verify",
                                 "norm_check",
                                 "unit_check",
                                 "allclose_check",
                                 "skip_slow_solution_ratio",
                                 "call_count",
                                 "solution_name",
                                 "kernel_name",
                                 "category",
                                 "solution",
                                 "estimate_within",
                                 "compare",
                                 "use_user_args"}) {
            found.emplace(name, name);
        }
        return found;
    }();
    return keys;
}

std::string read_file(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::string text(most_bytes + 1, '\0');
    file.read(text.data(), static_cast<std::streamsize>(text.size()));
    if (!file.is_open() || file.bad()) {
        fail(invalid, "cannot read {}: {}", path, std::strerror(errno));
    }
    text.resize(static_cast<std::size_t>(file.gcount()));
    if (text.size() > most_bytes) {
        fail(invalid, "{} is larger than {} MiB, the limit for a workload", path, most_bytes >> 20);
    }
    return text;
}

/// The arguments of the bench command on a line, if it has one.
std::vector<std::string> command_arguments(const std::string& line) {
    std::istringstream code(line.substr(0, line.find('#')));
    std::vector<std::string> words{std::istream_iterator<std::string>(code), {}};
    const auto command = std::ranges::find_if(words, [](const auto& word) { return word.ends_with(bench_command); });
    words.erase(words.begin(), command == words.end() ? command : command + 1);
    return !words.empty() && words.front().starts_with('-') ? words : std::vector<std::string>{};
}

bool is_flag(const std::string& word) {
    return word.starts_with("--") || (word.size() == 2 && word[0] == '-' && word[1] > '9');
}

/// A list becomes its values with commas between.
std::string text_of(const std::string& name, const YAML::Node& node, bool may_be_list) {
    if (node.IsScalar() || node.IsNull()) {
        return node.Scalar();
    }
    if (!node.IsSequence() || !may_be_list) {
        fail(invalid, "{} must be a single value", name);
    }
    std::string text;
    for (const YAML::Node& value : node) {
        text.append(text.empty() ? "" : ",").append(text_of(name, value, false));
    }
    return text;
}

class Reader {
public:
    Reader(const std::string& path, const Row& defaults, const Row& overrides)
        : path_(path), defaults_(defaults), overrides_(overrides) {}

    Workload read() && {
        const std::string text = read_file(path_);
        try {
            read_commands(text);
            if (entries_.empty()) {
                read_yaml(text);
            }
        } catch (const YAML::Exception& error) {
            fail(invalid, "{}:{}: {}", path_, error.mark.line + 1, error.msg);
        } catch (const Error& error) {
            fail(invalid, "{}:{}: {}", path_, line_, error.what());
        }
        if (entries_.empty()) {
            fail(invalid, "{} holds no problems", path_);
        }
        return {std::move(entries_), {unknown_.begin(), unknown_.end()}};
    }

private:
    /// Empty if it is unknown.
    std::string_view key_named(const std::string& name, bool may_repeat = false) {
        const auto found = known_keys().find(lower_case(name));
        if (found == known_keys().end()) {
            unknown_.insert(name);
            return {};
        }
        if (row_.has(found->second) && !may_repeat) {
            fail(invalid, "{} is given twice", name);
        }
        return found->second;
    }

    void finish_row() {
        if (row_.empty()) {
            fail(invalid, "this row has none of the keys of a problem, such as M, N and K");
        }
        Row row = defaults_;
        row.override_with(row_);
        row.override_with(overrides_);
        entries_.push_back({case_of(row), row});
        row_ = {};
    }

    void read_commands(const std::string& text) {
        std::istringstream lines(text);
        line_ = 1;
        for (std::string line; std::getline(lines, line); ++line_) {
            if (line.find(bench_command) == std::string::npos) {
                continue;
            }
            const auto last = [&] { return line.find_last_not_of(" \t\r"); };
            for (std::string more; line[last()] == '\\' && std::getline(lines, more); ++line_) {
                line.replace(last(), std::string::npos, ' ' + more);
            }
            read_command(command_arguments(line));
        }
    }

    void read_command(const std::vector<std::string>& words) {
        const bool grouped = std::ranges::count(words, "--grouped_gemm") > 0; // Its sizes are given for each member.
        for (auto word = words.begin(); word != words.end(); ++word) {
            if (!is_flag(*word)) {
                fail(invalid, "'{}' follows no flag", *word);
            }
            const std::string flag = word->substr(word->starts_with("--") ? 2 : 1);
            const std::size_t equals = flag.find('=');
            std::string value = "true";
            if (equals != std::string::npos) {
                value = flag.substr(equals + 1);
            } else if (word + 1 != words.end() && !is_flag(word[1])) {
                value = *++word;
            }
            if (const std::string_view key = key_named(flag.substr(0, equals), grouped); !key.empty()) {
                row_.set(key, row_.has(key) ? row_.text(key) + ',' + value : value);
            }
        }
        if (!words.empty()) {
            finish_row();
        }
    }

    void read_yaml(const std::string& text) {
        for (const YAML::Node& document : YAML::LoadAll(text)) {
            line_ = document.Mark().line + 1;
            if (!document.IsNull() && !document.IsSequence()) {
                fail(invalid, "expected a list of problems, such as - {{ M: 64, N: 64, K: 64 }}");
            }
            for (const YAML::Node& item : document) {
                read_mapping(item);
            }
        }
    }

    void read_mapping(const YAML::Node& item) {
        line_ = item.Mark().line + 1;
        if (!item.IsMap()) {
            fail(invalid, "expected a problem, such as {{ M: 64, N: 64, K: 64 }}");
        }
        for (const auto& pair : item) {
            const std::string& name = pair.first.Scalar();
            if (name == "<<" || name.find(':') != std::string::npos) {
                fail(invalid, "'{}' is not a key: write each as `key: value`, with the space, and without merges",
                     name);
            }
            if (pair.second.IsNull() && name.find_first_not_of("0123456789") == std::string::npos) {
                fail(invalid, "'{}' follows a comma: write numbers without separators, as in M: 1024", name);
            }
            const std::string_view key = key_named(name);
            if (key.empty()) {
                continue;
            }
            row_.set(key, text_of(name, pair.second, key == "group_sizes" || item["grouped_gemm"]));
        }
        finish_row();
    }

    const std::string& path_;
    const Row& defaults_;
    const Row& overrides_;
    int line_ = 0;
    Row row_;
    std::vector<WorkloadEntry> entries_;
    std::set<std::string> unknown_;
};

} // namespace

Workload read_workload(const std::string& path, const Row& defaults, const Row& overrides) {
    return Reader(path, defaults, overrides).read();
}

} // namespace tesselt::tools
