#include "tools/logic/explain.hpp"
#include "cli/support/command.hpp"
#include "cli/support/problem_flags.hpp"
#include "tools/logic/check.hpp"
#include "tools/progress.hpp"
#include "tools/tensile/matching.hpp"

#include <algorithm>
#include <cstdio>

namespace tesselt::cli {
namespace {

class Explain : public Command {
public:
    void declare(Flags& flags) override {
        device_.declare(flags);
        flags.add("--arch", arch_, "Explain for a GPU that need not be present, such as sm_90 or gfx1201");
        flags.add("--tensile", tensile_, "Say what hipBLASLt would pick from this Tensile logic file or tree instead");
        flags.add("--runners-up", options_.runners_up, "How many other solutions to list");
        flags.add("--solution", options_.solutions, "Say where this solution ranks, or why it cannot run");
        problems_.declare(flags);
    }

    int run() override {
        tools::Findings unusable;
        const std::string tuning_file = UserFiles::from_environment().tuning;
        const tools::BackendFor described = tools::backends_with(
            tuning_file.empty() ? std::vector<std::string>{} : tools::kernels_beside({tuning_file}, unusable));
        const char* separator = "";
        for (const tools::Case& source : problems_.cases()) {
            std::fputs(separator, stdout);
            separator = "\n\n";
            if (tensile_.empty()) {
                const Backend& backend = arch_.empty() ? device_.device().backend() : described(arch_);
                std::fputs(tools::explain(selector_of(backend), source, options_).c_str(), stdout);
            } else {
                const auto files = tools::files_at(tensile_, {".yaml", ".yml"});
                std::ranges::for_each(tools::explain_tensile(files, source.problem, arch_), tools::print_line);
            }
        }
        return 0;
    }

private:
    DeviceFlag device_;
    ProblemFlags problems_;
    std::string arch_;
    std::string tensile_;
    tools::ExplainOptions options_;
};

const Registration<Explain> registration("explain", "Say which solution a problem gets, and why");

} // namespace
} // namespace tesselt::cli
