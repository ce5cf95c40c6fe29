// `tesselt logic check` and `tesselt logic merge`.
#include "cli/support/command.hpp"
#include "core/fail.hpp"
#include "tools/logic/check.hpp"
#include "tools/logic/store.hpp"
#include "tools/progress.hpp"
#include "tools/tensile/check.hpp"

#include <algorithm>
#include <filesystem>
#include <tuple>

namespace tesselt::cli {
namespace {

class Check : public Command {
public:
    void declare(Flags& flags) override {
        flags.add("PATH", paths_, "Tesselt's tables (.jsonl) or Tensile logic (.yaml): files, or folders of them")
            .required = true;
        flags.add({"--kernargs-version", Flag::value, "For Tensile logic: the argument layout that the host passes",
                   [this](const std::string& text) {
                       kernargs_version_ = tools::parse_integer("--kernargs-version", text, 0);
                   }});
    }

    int run() override {
        std::vector<std::string> tables;
        std::vector<std::string> tensile;
        std::vector<std::string> trees;
        std::size_t count = 0;
        for (const std::string& path : paths_) {
            const auto files = tools::files_at(path, {".jsonl", ".yaml", ".yml", "quarantine.txt"});
            if (files.empty()) {
                fail(Status::invalid_value, "{} holds no .jsonl or .yaml files", path);
            }
            for (const std::string& file : files) {
                if (file.ends_with("quarantine.txt")) {
                    add(tools::check_quarantine(file, tools::backends_with(tools::compilable_kernels())));
                } else {
                    (tools::matches("\\.ya?ml$", tools::lower_case(file)) ? tensile : tables).push_back(file);
                }
            }
            trees.insert(trees.end(), std::filesystem::is_directory(path) ? 1 : 0, path);
            count += files.size();
        }
        add(tools::check_tables(tables, !trees.empty(),
                                tools::backends_with(tools::kernels_beside(tables, findings_))));
        add(tools::check_tensile(tensile, {trees, kernargs_version_}));
        return report(count);
    }

private:
    void add(const tools::Findings& more) { findings_.insert(findings_.end(), more.begin(), more.end()); }

    int report(std::size_t files) {
        std::ranges::sort(findings_, {},
                          [](const tools::Finding& one) { return std::tie(one.path, one.line, one.message); });
        for (const tools::Finding& finding : findings_) {
            tools::print_line(finding.text());
        }
        const auto errors = std::ranges::count(findings_, tools::Severity::error, &tools::Finding::severity);
        tools::print_line(
            fmt::format("files: {}, errors: {}, warnings: {}", files, errors, std::ssize(findings_) - errors));
        return errors > 0 ? 1 : 0;
    }

    std::vector<std::string> paths_;
    std::optional<std::int64_t> kernargs_version_;
    tools::Findings findings_;
};

class Merge : public Command {
public:
    void declare(Flags& flags) override {
        flags.add("FILE", inputs_, "Tables or tuning files. Of entries for one problem, the last counts").required =
            true;
        flags.add("-o,--output", output_, "The file to add them to, or a folder, to get a file for each kind")
            .required = true;
        flags.add("--prune", prune_, "Drop the solutions that this build no longer has");
    }

    int run() override {
        // A folder's tables are for shipping, and a file's kernels can be rebuilt.
        const tools::BackendFor kept =
            tools::backends_with(tools::is_folder(output_) ? std::vector<std::string>{} : tools::compilable_kernels());
        for (const std::string& path : tools::merge_tables(inputs_, output_, prune_ ? kept : tools::BackendFor{})) {
            tools::print_line("wrote " + path);
        }
        return 0;
    }

private:
    std::vector<std::string> inputs_;
    std::string output_;
    bool prune_ = false;
};

const Registration<Check> check("logic check", "Find faults in Tesselt's tables or in hipBLASLt's logic files");
const Registration<Merge> merge("logic merge", "Join tuning files, such as the shards of one run");

} // namespace
} // namespace tesselt::cli
