// Zeroes the columns past the last group, in D and in an auxiliary output. Zero has no bits set in any type.
#pragma once

#include "kernels/common/device.hpp"
#include "kernels/common/element_io.hpp"
#include "kernels/common/groups.hpp"
#include "kernels/passes/arguments.hpp"

namespace tesselt::passes {

/// A thread takes the part of one line that lies in one aligned chunk.
TESSELT_FN void zero_columns(const ZeroRestArguments& arguments, const View& view, i64 first_column) {
    using Chunk = Packed<u32, 4>;
    constexpr i64 chunk = sizeof(Chunk);
    const i64 size = size_of(view.type);
    const i64 columns = arguments.gemm.n - first_column;
    const bool by_column = view.row == 1;
    const i64 lines = by_column ? columns : arguments.gemm.m;
    const i64 line_bytes = (by_column ? arguments.gemm.m : columns) * size;
    const i64 line_chunks = ceil_div(line_bytes, chunk) + 1;
    char* first = static_cast<char*>(view.data) + first_column * view.col * size;
    TESSELT_ROLLED
    for (i64 i = i64{block_index()} * ZeroRestArguments::threads + thread_index(); i < lines * line_chunks;
         i += i64{arguments.blocks} * ZeroRestArguments::threads) {
        char* line = first + i / line_chunks * (by_column ? view.col : view.row) * size;
        const i64 begin = i % line_chunks * chunk - static_cast<i64>(reinterpret_cast<u64>(line) % chunk);
        if (begin >= 0 && begin + chunk <= line_bytes) {
            *reinterpret_cast<Chunk*>(line + begin) = {};
            continue;
        }
        TESSELT_ROLLED
        for (i64 byte = greater<i64>(begin, 0); byte < lesser(begin + chunk, line_bytes); ++byte) {
            line[byte] = 0;
        }
    }
}

TESSELT_FN void zero_rest(const ZeroRestArguments& arguments) {
    const Gemm& gemm = arguments.gemm;
    allow_next_kernel();
    wait_for_previous_kernel();
    const i64 end = group_range(gemm, gemm.batch - 1).end;
    if (end < gemm.n) {
        zero_columns(arguments, gemm.d, end);
        if (gemm.aux_use == Aux::output) {
            zero_columns(arguments, gemm.aux, end);
        }
    }
}

} // namespace tesselt::passes
