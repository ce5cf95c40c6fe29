#include "tools/tune/hipblaslt_file.hpp"

#include "core/fail.hpp"
#include "core/normal_form.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>

namespace tesselt::tools {

bool hipblaslt_file_can_hold(const Backend& backend, const Problem& problem) {
    return NormalForm(problem, backend.info()).gemm().plain() && !problem.batch_invariant;
}

void append_hipblaslt_winner(const std::string& path, const Backend& backend, std::uint32_t id, std::string_view names,
                             std::string_view values) {
    char last = '\0';
    std::ifstream(path).seekg(-1, std::ios::end).get(last);
    const SolutionInfo& solution = backend.solutions()[id];
    const std::string record =
        fmt::format("{}    {},solution_index,gcnArchName,CUs,kernel_name\n    {},{},{},{},{}\n",
                    last == '\0'   ? "Git Version: tesselt\n"
                    : last == '\n' ? ""
                                   : "\n",
                    names, values, index_of(solution.name), backend.info().arch, backend.info().units, solution.kernel);
    if (!(std::ofstream(path, std::ios::app) << record << std::flush)) {
        fail(Status::invalid_value, "cannot write {}: {}", path, std::strerror(errno));
    }
}

} // namespace tesselt::tools
