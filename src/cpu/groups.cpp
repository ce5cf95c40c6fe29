#include "cpu/groups.hpp"

#include "cpu/job.hpp"
#include "cpu/model.hpp"
#include "cpu/threads.hpp"
#include "kernels/common/groups.hpp"

#include <cstring>
#include <mutex>

namespace tesselt::cpu {
namespace {

bool is_empty(const Gemm& group) { return group.m == 0 || group.n == 0 || group.batch == 0; }

void zero_rest(const Gemm& gemm, const View& view) {
    const i64 first = group_range(gemm, gemm.batch - 1).end;
    const i64 size = size_of(view.type);
    const bool by_column = view.row == 1;
    const i64 lines = by_column ? gemm.n - first : gemm.m;
    for (i64 line = 0; line < lines; ++line) {
        char* to = view.origin(0) + (first * view.col + line * (by_column ? view.col : view.row)) * size;
        std::memset(to, 0, (by_column ? gemm.m : gemm.n - first) * size);
    }
}

} // namespace

Gemm typical_group(const Gemm& gemm) {
    Gemm typical = gemm;
    typical.n = gemm.grouping == Grouping::columns ? ceil_div(gemm.n, gemm.batch) : gemm.n;
    typical.k = gemm.grouping == Grouping::depth ? ceil_div(gemm.k, gemm.batch) : gemm.k;
    return typical;
}

void for_each_group(const Gemm& gemm, const std::function<void(const Gemm&)>& multiply) {
    double all_work = 0;
    for (i64 index = 0; index < gemm.batch; ++index) {
        const Gemm group = group_of(gemm, index);
        all_work += is_empty(group) ? 0 : work_of(group);
    }
    const int threads = threads_for(all_work, gemm.unit_limit);

    AnyValue amax{};
    std::mutex amax_mutex;
    // A group that would keep one thread busy for long after the others is shared by all. The rest get one each.
    const auto run_those = [&](bool shared, i64 begin, i64 end) {
        for (i64 index = begin; index < end; ++index) {
            Gemm group = group_of(gemm, index);
            if (is_empty(group) || shared != (worth_threads(group) && work_of(group) * 8 * threads > all_work)) {
                continue;
            }
            AnyValue own{};
            group.amax = gemm.amax != nullptr ? &own : nullptr;
            multiply(group);
            if (gemm.amax != nullptr) {
                const std::lock_guard lock(amax_mutex);
                merge_amax(gemm.epilogue_type, amax, own);
            }
        }
    };
    run_those(true, 0, gemm.batch);
    const auto run_alone = [&](i64 begin, i64 end) { run_those(false, begin, end); };
    threads > 1 ? share_out(gemm.batch, threads, run_alone) : run_alone(0, gemm.batch);

    if (gemm.amax != nullptr) {
        std::memcpy(gemm.amax, &amax, size_of(gemm.epilogue_type));
    }
    if (gemm.zero_rest) {
        zero_rest(gemm, gemm.d);
        if (gemm.aux_use == Aux::output) {
            zero_rest(gemm, gemm.aux);
        }
    }
}

} // namespace tesselt::cpu
