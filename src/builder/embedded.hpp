// Compiling away from the source tree, from the copy of kernels/ that the program carries.
#pragma once

#include "builder/build.hpp"

#include <string_view>
#include <vector>

namespace tesselt::builder {

struct SourceFile {
    std::string_view path; ///< From the root of the tree.
    std::string_view text;
};

std::vector<SourceFile> embedded_sources();

/// Tries every job, in a temporary folder.
Built build_from_embedded_sources(const std::vector<Job>& jobs, const ShowProgress& progress);

} // namespace tesselt::builder
