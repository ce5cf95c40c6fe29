// Writing tables. A file is replaced in one step, so neither a reader nor a kill ever finds half of one.
#pragma once

#include "gpu/pack.hpp"
#include "select/tables/entry.hpp"
#include "tools/logic/check.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace tesselt::tools {

void replace_file(const std::string& path, std::string_view text);

/// None if there is no such file. A bad line is an error, since the file is about to be written again.
std::vector<Entry> existing_entries(const std::string& path);

/// Appends entries, and drops the lines that they supersede. Processes that share the file take turns.
void add_entries(const std::string& path, const std::vector<Entry>& entries);

/// Adds to the pack beside a tuning file, or replaces one that this release cannot use.
void add_further_kernels(const std::string& tuning_file, std::vector<gpu::PackedKernel> kernels);

bool is_folder(const std::string& output);

/// Adds the entries of `inputs` to `output` and sorts it; of duplicates, the last counts. A folder gets a file for each
/// architecture and kind. With `prune`, solutions that its back ends lack are dropped. A file also gets the kernels
/// that lie beside the inputs. Returns the tables written.
std::vector<std::string> merge_tables(const std::vector<std::string>& inputs, const std::string& output,
                                      const BackendFor& prune = {});

} // namespace tesselt::tools
