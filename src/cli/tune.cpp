#include "cli/support/command.hpp"
#include "cli/support/problem_flags.hpp"
#include "core/fail.hpp"
#include "gpu/devices.hpp"
#include "select/tables/table_file.hpp"
#include "tools/logic/store.hpp"
#include "tools/progress.hpp"
#include "tools/tune/further.hpp"
#include "tools/tune/shapes.hpp"
#include "tools/tune/tuner.hpp"

#include <algorithm>
#include <optional>

namespace tesselt::cli {
namespace {

constexpr std::size_t grid_finalists = 20;

class Tune : public Command {
public:
    void declare(Flags& flags) override {
        flags.add("FILE", files_,
                  "Workloads: hipBLASLt YAML or logs, TunableOp CSV, a model's config.json, Tensile logic");
        flags.add("-o,--output", options_.output,
                  "The tuning file, which is added to (TESSELT_TUNING_FILE, else tesselt-tuning.jsonl)");
        flags.add("--grid", grid_,
                  "Measure GridBased tables: for the types of the problems given, else the standard ones");
        flags.add("--budget", options_.budget_seconds, "Seconds for the whole run");
        flags.add("--finalists", finalists_, "Solutions to try on each problem (32, or 20 with --grid)", 1);
        flags.add({"--shard", Flag::value, "I/N: do part I, from 0 to N-1, of N",
                   [this](const std::string& text) { set_shard(text); }});
        flags.add("--force", options_.force, "Measure again what the file already has");
        flags.add("--compile", compile_, "On Hopper, also compile and try tiles that the library lacks. Needs NVRTC");
        flags.add("--rebuild", rebuild_, "After an upgrade, compile again the kernels that the tuning file FILE names");
        device_.declare(flags);
        problems_.declare(flags);
    }

    int run() override {
        if (!(options_.budget_seconds >= 0)) {
            fail(Status::invalid_value, "--budget is {}, but must be a number of seconds", options_.budget_seconds);
        }
        if (options_.output.empty()) {
            options_.output = user_files_.tuning.empty() ? "tesselt-tuning.jsonl" : user_files_.tuning;
        }
        if (rebuild_) {
            return rebuild(files_.empty() ? std::vector{options_.output} : files_);
        }
        options_.table = grid_ ? Table::grid : Table::equality;
        options_.rules.finalists = finalists_ > 0 ? finalists_ : grid_ ? grid_finalists : options_.rules.finalists;
        options_.rules.playoff = !grid_;

        const std::vector<tools::Case> wanted = cases(selector_for(device_.device().backend()));
        open(options_.output);
        if (compile_) {
            compile_for(wanted);
        }
        if (gpu_ && !gpu_->complaint().empty()) {
            tools::print_line(gpu_->complaint());
        }
        const Selector selector = selector_for(backend());
        std::ranges::for_each(selector.sources().warnings, tools::print_line);
        tools::Testbed testbed(backend());
        tools::Contest contest(selector, testbed);
        tools::TuneSummary summary = tools::tune(contest, wanted, options_, tools::print_line);
        summary.wrong_kernels.merge(wrong_);
        return report(summary);
    }

private:
    /// A winner must be in the library or beside this very file.
    void open(const std::string& tuning_file) {
        if (const DeviceInfo& info = device_.device().info(); info.arch == "sm_90") {
            gpu_.emplace(gpu::Devices::of(info.kind).vendor(), info.ordinal, gpu::Pack::embedded(), tuning_file);
        }
    }

    [[nodiscard]] const Backend& backend() const { return gpu_ ? gpu_->backend() : device_.device().backend(); }

    /// The default to beat is the library's own, so of the user's files only the quarantine list counts.
    [[nodiscard]] Selector selector_for(const Backend& backend) const {
        return {backend, load_sources(backend, {.quarantine = user_files_.quarantine})};
    }

    void compile_named_in(const std::vector<Entry>& entries) {
        if (gpu_) {
            wrong_.merge(gpu_->add(tools::kernels_named_in(backend(), entries), tools::print_line));
        }
    }

    void compile_for(const std::vector<tools::Case>& cases) {
        if (!gpu_) {
            return tools::print_line("There is nothing to compile: the library has every kernel for this device.");
        }
        compile_named_in(tools::existing_entries(options_.output));
        const tools::Agenda agenda = tools::still_to_do(selector_for(backend()), cases, options_);
        wrong_.merge(gpu_->add(tools::promising_kernels(backend(), agenda.wanted), tools::print_line));
    }

    int rebuild(const std::vector<std::string>& tuning_files) {
        std::size_t lost = 0;
        for (const std::string& file : tuning_files) {
            const std::vector<Entry> entries = read_table_file(file, refuse(file));
            if (const std::string& arch = device_.device().info().arch;
                !entries.empty() && std::ranges::count(entries, arch, &Entry::arch) == 0) {
                fail(Status::no_device, "{} is for {}, but the device is {}: kernels are verified where they run", file,
                     entries.front().arch, arch);
            }
            open(file);
            compile_named_in(entries);
            std::size_t usable = 0;
            for (const Entry& entry : entries) {
                if (const std::string fault = fault_in(entry, backend()); fault.empty()) {
                    ++usable;
                } else if (entry.arch == backend().info().arch) {
                    ++lost;
                    tools::print_line(fmt::format("{}:{}: {}", file, entry.line, fault));
                }
            }
            tools::print_line(
                fmt::format("{}: {} of {} rows apply to {}", file, usable, entries.size(), backend().info().name));
        }
        if (lost > 0 || !wrong_.empty()) {
            fail(Status::device_error, "{} kernels were wrong, and {} rows must be tuned again", wrong_.size(), lost);
        }
        return 0;
    }

    void set_shard(const std::string& text) {
        const std::size_t slash = text.find('/');
        if (slash == std::string::npos) {
            fail(Status::invalid_value, "--shard is '{}', but must be like 0/8", text);
        }
        const auto shards = tools::parse_integer("N in --shard I/N", text.substr(slash + 1), 1);
        options_.shard =
            static_cast<std::size_t>(tools::parse_integer("I in --shard I/N", text.substr(0, slash), 0, shards - 1));
        options_.shards = static_cast<std::size_t>(shards);
    }

    std::vector<tools::Case> cases(const Selector& selector) {
        std::ranges::for_each(files_, [&](const std::string& file) { problems_.add_file(file); });
        const tools::Row& given = problems_.given();
        const auto any_of = [&](std::initializer_list<const char*> keys) {
            return problems_.has_file() || std::ranges::any_of(keys, [&](const char* key) { return given.has(key); });
        };
        if (!grid_ && !any_of({"M", "N", "K"})) {
            fail(Status::invalid_value, "give a workload file, a problem's -m, -n and -k, or --grid");
        }
        std::vector<tools::Case> workload = problems_.cases();
        if (!grid_) {
            return workload;
        }
        const std::size_t workspace_bytes = workload.front().workspace_bytes;
        if (!any_of({"precision", "a_type", "transA", "transB"})) {
            workload.clear();
        }
        return tools::grid_cases(selector, workload, workspace_bytes);
    }

    [[nodiscard]] int report(const tools::TuneSummary& summary) const {
        tools::print_line(fmt::format(
            "Measured {} problems; {} were already in the file. The default lost on {}; the mean speed-up is {:.3f}x.",
            summary.measured, summary.known, summary.improved, summary.mean_speedup));
        if (summary.left > 0) {
            tools::print_line(
                fmt::format("The budget ran out with {} left. The same command goes on from here.", summary.left));
        }
        tools::print_line(fmt::format("To use the result, set TESSELT_TUNING_FILE to {}", options_.output));
        if (summary.failed > 0 || !summary.wrong_kernels.empty()) {
            fail(Status::device_error, "{} kernels were wrong, and {} problems are not recorded",
                 summary.wrong_kernels.size(), summary.failed);
        }
        return 0;
    }

    DeviceFlag device_;
    ProblemFlags problems_;
    std::vector<std::string> files_;
    tools::TuneOptions options_;
    std::size_t finalists_ = 0;
    bool grid_ = false;
    bool compile_ = false;
    bool rebuild_ = false;
    UserFiles user_files_ = UserFiles::from_environment();
    std::optional<tools::TunedGpu> gpu_;
    tools::KernelNames wrong_;
};

const Registration<Tune> registration("tune", "Find the fastest solutions for a workload, and write a tuning file");

} // namespace
} // namespace tesselt::cli
