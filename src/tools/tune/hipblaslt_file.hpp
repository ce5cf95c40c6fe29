#pragma once

#include "core/backend.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace tesselt::tools {

/// Its columns cannot tell groups, gates, quantised inputs or batch invariance from a plain problem.
bool hipblaslt_file_can_hold(const Backend& backend, const Problem& problem);

/// Adds a problem's winner to a tuning file in hipBLASLt's format, for `HIPBLASLT_TUNING_OVERRIDE_FILE` to read.
/// `names` and `values` are the two comma-separated lines that hipblaslt-bench prints for it.
void append_hipblaslt_winner(const std::string& path, const Backend& backend, std::uint32_t id, std::string_view names,
                             std::string_view values);

} // namespace tesselt::tools
