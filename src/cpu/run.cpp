// Cuts a problem into blocks and hands them to threads. Only rows, columns and batches are cut to suit the number
// of threads, and no sum depends on where.
#include "cpu/run.hpp"

#include "cpu/job.hpp"
#include "cpu/model.hpp"
#include "cpu/threads.hpp"

#include <cstring>
#include <mutex>

namespace tesselt::cpu {
namespace {

/// One axis of D, in equal blocks.
struct Cut {
    i64 length;
    i64 unit; ///< Blocks are multiples of this.
    i64 size = length;
    i64 count = 1;

    Cut(i64 length, Limits limits) : length(length), unit(limits.unit) {
        if (length > limits.most) {
            into(ceil_div(length, limits.most));
        }
    }

    void into(i64 blocks) {
        size = round_up(ceil_div(length, blocks), unit);
        count = ceil_div(length, size);
    }

    [[nodiscard]] bool divisible() const { return size > unit; }
    [[nodiscard]] bool lopsided() const { return count > 1 && length * 100 < size * count * 94; }
    void refine() {
        size = lesser(round_up(ceil_div(length, count + 1), unit), round_up(size, unit) - unit);
        count = ceil_div(length, size);
    }
};

/// Tasks are numbered by row, then column, part and batch. A task is one block, except that it runs along whole rows
/// where they have to be summed in order.
class Tasks {
public:
    Tasks(const Job& job, i64 parts, int threads)
        : Tasks(job, parts, job.config.family == Family::streamed ? streamed_blocking(job) : tiled_blocking(job)) {
        // Smaller blocks pack more, so stop once the threads are evenly loaded. Long blocks can afford a few for each
        // thread, which lets the others make up for one that is slow.
        const auto uneven = [&] { return count() * 10 < round_up(count(), threads) * 9; };
        const bool sweeps = job.config.family == Family::streamed && !weights_of(job).k_major(); // They need long runs.
        const auto coarse = [&] {
            return count() < 4 * threads && greater(rows_.size, whole_rows_ ? 0 : cols_.size) > (sweeps ? 2048 : 512);
        };
        // With one block each, whoever has the short last one would wait. Columns can be cut more evenly than rows.
        const auto waits = [&] { return count() <= threads && rows_.lopsided(); };
        while (threads > 1 && (uneven() || coarse() || waits())) {
            const bool by_cols =
                !whole_rows_ && cols_.divisible() && (cols_.size > rows_.size || !rows_.divisible() || waits());
            if (!by_cols && !rows_.divisible()) {
                break;
            }
            (by_cols ? cols_ : rows_).refine();
        }
    }

    [[nodiscard]] i64 count() const { return rows_.count * col_tasks() * parts_ * job_.gemm.batch; }

    /// Calls `step` on each block of some tasks.
    template <class Step> void for_each_block(i64 begin, i64 end, Worker& worker, Step step) const {
        const bool whole_batches = count() == job_.gemm.batch;
        for (i64 task = begin; task < end; ++task) {
            i64 rest = task;
            const i64 row = peel(rest, rows_.count) * rows_.size;
            const i64 first_col = peel(rest, col_tasks()) * cols_.size;
            const i64 part = peel(rest, parts_);
            Block block{.batch = rest, .row = row, .rows = lesser(rows_.size, job_.m - row), .k = part * part_depth_};
            block.depth = lesser(part_depth_, job_.k - block.k);
            block.next_batch = whole_batches && task + 1 < end;
            if (whole_rows_) {
                std::memset(worker.scratch.row_sums, 0, round_up(block.rows, run_length) * job_.arithmetic.word_bytes);
            }
            for (block.col = first_col; block.col < (whole_rows_ ? job_.n : first_col + 1); block.col += cols_.size) {
                block.cols = lesser(cols_.size, job_.n - block.col);
                step(block, part, worker);
            }
        }
    }

    [[nodiscard]] i64 parts() const { return parts_; }

private:
    Tasks(const Job& job, i64 parts, Blocking blocking)
        : job_(job), rows_(job.m, blocking.rows), cols_(job.n, blocking.cols),
          part_depth_(parts > 1 ? round_up(ceil_div(job.k, parts), run_length) : job.k),
          parts_(parts > 1 ? ceil_div(job.k, part_depth_) : 1),
          whole_rows_(job.gemm.bias_use == Bias::gradient_d && parts_ == 1) {}

    static i64 peel(i64& number, i64 radix) {
        if (radix == 1) {
            return 0;
        }
        const i64 digit = number % radix;
        number /= radix;
        return digit;
    }

    [[nodiscard]] i64 col_tasks() const { return whole_rows_ ? 1 : cols_.count; }

    const Job& job_;
    Cut rows_;
    Cut cols_;
    i64 part_depth_;
    i64 parts_;
    bool whole_rows_;
};

/// Runs `step` on every block, and stores amax.
template <class Step> void execute(const Job& job, const Tasks& tasks, int threads, Step step) {
    Worker caller;
    if (threads == 1 || tasks.count() == 1) {
        tasks.for_each_block(0, tasks.count(), caller, step);
    } else {
        std::mutex amax_mutex;
        share_out(tasks.count(), threads, [&](i64 begin, i64 end) {
            Worker worker;
            tasks.for_each_block(begin, end, worker, step);
            if (job.gemm.amax != nullptr) {
                const std::lock_guard lock(amax_mutex);
                merge_amax(job.gemm.epilogue_type, caller.amax, worker.amax);
            }
        });
    }
    if (job.gemm.amax != nullptr) {
        std::memcpy(job.gemm.amax, &caller.amax, size_of(job.gemm.epilogue_type));
    }
}

void multiply(const Job& job, const Block& block, Worker& worker) {
    if (block.depth == 0) {
        std::memset(worker.scratch.strip, 0, block.rows * job.arithmetic.word_bytes);
        job.finish(block, 0, block.rows, 0, block.cols, {worker.scratch.strip, 0}, worker, worker.scratch.strip);
    } else if (job.config.family == Family::streamed) {
        multiply_streamed(job, block, worker);
    } else {
        multiply_tiled(job, block, worker);
    }
}

/// Sums the same block of each half of A, and finishes the two together.
void multiply_gated(const Job& job, const Block& block, Worker& worker) {
    Block gate = block;
    gate.next_batch = false;
    gate.part = {worker.scratch.parts, job.arithmetic.column_bytes(block.rows)};
    Block up = gate;
    up.row += job.m;
    up.part.data += block.cols * gate.part.ld;
    multiply(job, gate, worker);
    multiply(job, up, worker);
    job.finish(block, 0, block.rows, 0, block.cols, {gate.part.data, gate.part.ld}, worker, up.part.data);
}

void multiply_in_parts(const Job& job, const Tasks& tasks, int threads) {
    char* const all_sums = Scratch::mine().parts;
    const i64 ld = part_column_bytes(job.gemm);
    const i64 step = part_bytes(job.gemm);
    const auto sums_of = [&](const Block& block, i64 part) {
        const i64 corner = block.col * ld + block.row * job.arithmetic.word_bytes;
        return all_sums + (block.batch * tasks.parts() + part) * step + corner;
    };
    execute(job, tasks, threads, [&](Block block, i64 part, Worker& worker) {
        block.part = {sums_of(block, part), ld};
        multiply(job, block, worker);
    });
    const int adders = step * tasks.parts() * job.gemm.batch > 256 * kib ? threads : 1;
    execute(job, Tasks(job, 1, adders), adders, [&](const Block& block, i64, Worker& worker) {
        char* const sums = sums_of(block, 0);
        for (i64 col = 0; col < block.cols; ++col) {
            job.arithmetic.add_parts({sums + col * ld, step}, tasks.parts(), block.rows);
        }
        job.finish(block, 0, block.rows, 0, block.cols, {sums, ld}, worker);
    });
}

/// The gradient of a bias that is summed from an input is that input times a vector of ones.
void sum_input(const InstructionSet& set, const Gemm& gemm) {
    const bool of_a = gemm.bias_use == Bias::gradient_a;
    Gemm sum{};
    sum.m = of_a ? gemm.m : gemm.n;
    sum.n = 1;
    sum.k = gemm.k;
    sum.batch = gemm.batch;
    sum.a = of_a ? gemm.a : gemm.b;
    sum.a_blocks = of_a ? gemm.a_blocks : gemm.b_blocks;
    sum.sum_type = gemm.sum_type;
    sum.epilogue_type = gemm.epilogue_type;
    sum.unit_limit = gemm.unit_limit;
    sum.d = gemm.bias;
    sum.d.row = 1;
    sum.d.col = 0;

    const auto put_one = [](Type type, void* to) {
        visit_type<double>(type, [&](auto tag) {
            const auto one = encode<decltype(tag)::type>(1.0F);
            std::memcpy(to, &one, sizeof one);
        });
    };
    AnyValue one{};
    put_one(sum.a.rounded, &one);
    put_one(sum.epilogue_type, &sum.alpha);
    sum.b.data = &one;
    sum.b.type = sum.b.rounded = sum.a.rounded;
    run(set, {Family::streamed, 1024}, 1, sum);
}

} // namespace

void run(const InstructionSet& set, const Config& config, i64 parts, const Gemm& gemm) {
    const Job job(set, config, gemm);
    if (gemm.bias_use == Bias::gradient_a || gemm.bias_use == Bias::gradient_b) {
        sum_input(set, gemm);
    }
    const int threads = threads_for(gemm);
    const Tasks tasks(job, job.k > 0 ? parts : 1, threads);
    if (tasks.parts() > 1) {
        multiply_in_parts(job, tasks, threads);
    } else {
        const auto step = gemm.gated && job.k > 0 ? multiply_gated : multiply;
        execute(job, tasks, threads, [&](const Block& block, i64, Worker& worker) { step(job, block, worker); });
    }
}

} // namespace tesselt::cpu
