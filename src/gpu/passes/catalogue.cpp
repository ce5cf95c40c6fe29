#include "gpu/passes/entry_point.hpp"
#include "gpu/passes/passes.hpp"
#include "gpu/passes/repack.hpp"
#include "kernels/passes/arguments.hpp"
#include "kernels/passes/repack_arguments.hpp"

namespace tesselt::gpu {

std::vector<KernelSource> pass_kernels() {
    using namespace passes;
    std::vector<KernelSource> kernels;
    const auto sum_of = [](std::string_view type) { return fmt::format("Stored<Type::{}>", type); };
    for (const std::string_view type : {"f32", "f64", "i32", "c32", "c64"}) {
        kernels.push_back(EntryPoint{fmt::format("pass_reduce_splits_{}", type), "passes/reduce_splits.hpp",
                                     fmt::format("passes::reduce_splits<{}>", sum_of(type)), "passes::ReduceArguments",
                                     sizeof(ReduceArguments), ReduceArguments::threads}
                              .source());
    }
    for (const std::string_view type : {"f32", "f64", "i32"}) {
        kernels.push_back(EntryPoint{fmt::format("pass_sum_rows_{}", type), "passes/sum_rows.hpp",
                                     fmt::format("passes::sum_rows<{}>", sum_of(type)), "passes::SumRowsArguments",
                                     sizeof(SumRowsArguments), SumRowsArguments::threads}
                              .source());
    }
    kernels.push_back(EntryPoint{"pass_zero_bytes", "passes/zero_bytes.hpp", "passes::zero_bytes",
                                 "passes::ZeroArguments", sizeof(ZeroArguments), ZeroArguments::threads}
                          .source());
    kernels.push_back(EntryPoint{"pass_zero_rest", "passes/zero_rest.hpp", "passes::zero_rest",
                                 "passes::ZeroRestArguments", sizeof(ZeroRestArguments), ZeroRestArguments::threads}
                          .source());
    return kernels;
}

std::vector<KernelSource> repack_kernels() {
    using passes::RepackArguments;
    using passes::WidenArguments;
    return {EntryPoint{"pass_repack", "passes/repack.hpp", "passes::repack", "passes::RepackArguments",
                       sizeof(RepackArguments), RepackArguments::threads, RepackArguments::resident}
                .source(),
            EntryPoint{"pass_widen", "passes/widen.hpp", "passes::widen", "passes::WidenArguments",
                       sizeof(WidenArguments), WidenArguments::threads, 4}
                .source()};
}

} // namespace tesselt::gpu
