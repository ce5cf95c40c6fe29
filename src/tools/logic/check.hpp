// The checks on Tesselt's own tables. They use cost models only, so they need no GPU.
#pragma once

#include "core/backend.hpp"
#include "tools/logic/finding.hpp"

#include <functional>
#include <string>
#include <vector>

namespace tesselt::tools {

/// The back end for an architecture. Throws `Error` if there is none.
using BackendFor = std::function<const Backend&(const std::string& arch)>;

/// The host's processor if it has this architecture, and otherwise a GPU that need not be present.
const Backend& backend_for_arch(const std::string& arch);

/// The names of all kernels that `tune` can compile.
std::vector<std::string> compilable_kernels();

/// Those that lie beside these tuning files. A pack that cannot be used is a finding.
std::vector<std::string> kernels_beside(const std::vector<std::string>& files, Findings& findings);

/// Like `backend_for_arch`, with kernels outside the catalogue. The back ends last as long as the result.
BackendFor backends_with(std::vector<std::string> further_kernels);

/// `complete` says that the files are all the tables there are, so that exact entries need a grid among them.
Findings check_tables(const std::vector<std::string>& files, bool complete, const BackendFor& backend_for);

/// A misspelt name withdraws nothing, so it is an error.
Findings check_quarantine(const std::string& path, const BackendFor& backend_for);

} // namespace tesselt::tools
