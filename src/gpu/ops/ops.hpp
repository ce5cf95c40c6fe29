// The kernels of tesselt/ops.hpp, which are the same on every GPU.
#pragma once

#include "gpu/catalogue.hpp"
#include "gpu/driver.hpp"
#include "kernels/ops/arguments.hpp"

#include <vector>

namespace tesselt::gpu {

void launch(const Driver& driver, ops::TransformArguments arguments, Stream stream);
void launch(const Driver& driver, ops::RowsArguments arguments, Stream stream);
void launch(const Driver& driver, ops::AmaxArguments arguments, Stream stream);
void upload(const Driver& driver, void* target, const void* source, std::size_t bytes, Stream stream);

std::vector<KernelSource> ops_kernels();

} // namespace tesselt::gpu
