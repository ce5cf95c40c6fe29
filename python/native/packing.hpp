#pragma once

#include <nanobind/nanobind.h>

namespace tesselt::python {

/// Defines `pack_weights`, on which `tesselt.pack_gptq` and `tesselt.pack_awq` are built.
void define_packing(nanobind::module_& module);

} // namespace tesselt::python
