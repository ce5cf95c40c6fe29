// The loops for problems with few rows or few columns. The operand with more lines is the weights, which are read
// once; the other is the tokens, which are packed and stay in cache.
#include "cpu/job.hpp"

#include <cstring>

namespace tesselt::cpu {
namespace {

/// Prefetches run this far ahead, over all the lines or columns that a kernel reads at once. That covers the latency
/// of memory; twice as much evicts lines before their use when the leading dimension is a power of two.
constexpr i64 bytes_in_flight = 12 * kib;

/// Weights are converted this many at a time, so that they stay in L1 and arithmetic overlaps the prefetching.
constexpr i64 converted_at_once = 3072;

/// Where a kernel that reads `runs` runs of `bytes` each should prefetch. Short runs look several calls ahead.
Lead lead_for(i64 runs, i64 bytes, i64 ld) {
    const i64 along = bytes_in_flight / runs;
    return {lesser(along, bytes), greater<i64>(along / bytes, 1) * runs * ld};
}

/// How a kernel leaves its sums: in groups of lines of weights, `bytes` apart.
struct SumLayout {
    i64 lines;
    i64 bytes;
    i64 line_step; ///< In sums.
    i64 token_step;
};

/// A block's operands in their roles, and what both kernels do before and after the multiplying.
struct Stream {
    Stream(const Job& job, const Block& block, Worker& worker)
        : job(job), math(job.arithmetic), block(block), worker(worker), scratch(worker.scratch),
          weights(job.m >= job.n ? job.a : job.b), tokens(job.m >= job.n ? job.b : job.a) {}

    /// Calls `multiply(weights, tokens)` on each stretch of K.
    template <class Multiply> void run(i64 words, const SumLayout& layout, Multiply multiply) {
        Patch a{block.batch, block.row, block.rows, block.k, 0};
        Patch b{block.batch, block.col, block.cols, block.k, 0};
        const Patch& weight_patch = job.m >= job.n ? a : b;
        const Patch& token_patch = job.m >= job.n ? b : a;
        std::memset(scratch.sums, 0, ceil_div(weight_patch.lines, layout.lines) * layout.bytes);
        std::memset(scratch.starts, 0, token_patch.lines * math.word_bytes);
        const i64 stretch = job.stretch(block.depth, words);
        for (; a.k < block.k + block.depth; b.k = a.k += stretch) {
            a.depth = b.depth = lesser(stretch, block.k + block.depth - a.k);
            multiply(weight_patch, token_patch);
        }
        const bool needs_epilogue = block.part.data == nullptr && !job.copies_sums();
        const Target to = needs_epilogue               ? Target{scratch.lines, math.column_bytes(block.rows)}
                          : block.part.data != nullptr ? block.part
                                                       : job.corner(job.gemm.d, block.batch, block.row, block.col);
        math.word_bytes == 4 ? gather<u32>(layout, weight_patch.lines, token_patch.lines, to)
                             : gather<u64>(layout, weight_patch.lines, token_patch.lines, to);
        if (needs_epilogue) {
            job.finish(block, 0, block.rows, 0, block.cols, {to.data, to.ld}, worker);
        }
    }

    /// Returns whether the fastest kernel could flush any of these tokens.
    [[nodiscard]] bool survey(Source lines, const Patch& patch) const {
        const i64 bytes = patch.depth * math.element_bytes;
        if (math.add_line_starts != nullptr) {
            math.add_line_starts(lines, patch.lines, bytes, scratch.starts);
        }
        return math.has_tiny != nullptr && math.has_tiny(lines, patch.lines, bytes);
    }

    /// Packs tokens into lines that are followed by `padding` bytes of zeros.
    [[nodiscard]] Source pack_padded(const Patch& patch, i64 padding) const {
        const Source lines = tokens.pack_lines(patch, scratch.lines, scratch);
        for (i64 line = 0; line < patch.lines; ++line) {
            std::memset(scratch.lines + line * lines.ld + patch.depth * math.element_bytes, 0, padding);
        }
        return lines;
    }

    /// Converts one piece of weights, and prefetches another.
    [[nodiscard]] Source convert(const Patch& piece, const Patch& later) const {
        const i64 run = round_up(weights.k_major() ? piece.depth : piece.lines, run_length);
        const Target to{scratch.panels, run * math.element_bytes};
        weights.convert(piece, to, scratch);
        Lookahead ahead;
        ahead.aim(weights.region(later), 1);
        ahead.take_turn();
        return {to.data, to.ld};
    }

    /// From the kernel's order to the columns of D. Starts are 0 unless the sums are integers.
    template <class Bits> void gather(const SumLayout layout, i64 lines, i64 count, Target to) const {
        const i64 line_step = job.m >= job.n ? i64{sizeof(Bits)} : to.ld;
        const i64 token_step = job.m >= job.n ? to.ld : i64{sizeof(Bits)};
        const char* group = scratch.sums;
        for (i64 first = 0; first < lines; first += layout.lines, group += layout.bytes) {
            const i64 present = lesser(layout.lines, lines - first);
            for (i64 token = 0; token < count; ++token) {
                const Bits start = reinterpret_cast<const Bits*>(scratch.starts)[token];
                const Bits* from = reinterpret_cast<const Bits*>(group) + token * layout.token_step;
                char* out = to.data + first * line_step + token * token_step;
                for (i64 i = 0; i < present; ++i) {
                    const Bits sum = from[i * layout.line_step] + start;
                    std::memcpy(out + i * line_step, &sum, sizeof sum);
                }
            }
        }
    }

    const Job& job;
    const Arithmetic& math;
    const Block& block;
    Worker& worker;
    Scratch& scratch;
    const Factor& weights;
    const Factor& tokens;
};

/// For k-major weights.
class Dots : Stream {
public:
    using Stream::Stream;

    void multiply_block() {
        const i64 count = math.dot[shape_].tokens;
        const i64 words = i64{job.config.depth} * 128 / (round_up(count, 8) * math.word_bytes) / 64 * 64;
        run(words, {math.dot_lines, group_bytes_, count, 1}, [&](const Patch& patch, const Patch& token_patch) {
            pack_tokens(token_patch);
            weights.native() ? multiply_in_place(patch) : multiply_converted(patch);
        });
    }

private:
    void pack_tokens(const Patch& patch) {
        const Source lines = tokens.native() && tokens.k_major()
                                 ? tokens.locate(patch)
                                 : tokens.pack_lines(patch, scratch.lines + sizeof scratch.lines / 2, scratch);
        math.dot[shape_].pack_tokens({lines, patch.lines, patch.depth, {scratch.lines, 0}});
        tiny_tokens_ = survey(lines, patch);
    }

    void multiply_in_place(const Patch& patch) const {
        const Source from = weights.locate(patch);
        const i64 bytes = patch.depth * math.element_bytes;
        DotCall arguments{from, 0, bytes, scratch.lines, scratch.sums, lead_for(math.dot_lines, bytes, from.ld)};
        for (i64 line = 0; line < patch.lines; line += math.dot_lines, arguments.sums += group_bytes_) {
            arguments.weights.data = from.data + line * from.ld;
            arguments.lines = lesser<i64>(math.dot_lines, patch.lines - line);
            call(arguments);
        }
    }

    void multiply_converted(const Patch& patch) const {
        const i64 most = converted_at_once / math.dot_lines;
        char* sums = scratch.sums;
        for (i64 line = 0; line < patch.lines; line += math.dot_lines, sums += group_bytes_) {
            const i64 lines = lesser<i64>(math.dot_lines, patch.lines - line);
            for (i64 k = 0; k < patch.depth; k += most) {
                const Patch piece = patch.piece(line, lines, k, most);
                const Patch later{piece.batch, piece.line + math.dot_lines, lines, piece.k, piece.depth};
                const char* packed = scratch.lines + k * math.element_bytes * math.dot[shape_].tokens;
                call({convert(piece, later), lines, piece.depth * math.element_bytes, packed, sums, {}});
            }
        }
    }

    void call(const DotCall& arguments) const {
        if (tiny_tokens_ || !math.dot[shape_].run(arguments)) {
            math.unflushed->dot[shape_].run(arguments);
        }
    }

    int shape_ = dot_shape_for(math, lesser(job.m, job.n));
    i64 group_bytes_ = round_up(math.dot_lines * math.dot[shape_].tokens * math.word_bytes, cache_line);
    bool tiny_tokens_ = false;
};

/// For k-major weights that `narrow_dots_for` has kernels for.
class NarrowDots : Stream {
public:
    using Stream::Stream;

    void multiply_block(const NarrowDotKernel* kernels) {
        const i64 count = lesser(job.m, job.n);
        const i64 words = count <= 2 ? 2048 : 1024; // A kernel's tokens stay in L1.
        const SumLayout layout{most_scaled_lines, count * token_bytes, 1, most_scaled_lines};
        run(words, layout, [&](const Patch& patch, const Patch& token_patch) {
            const i64 padding = (-patch.depth * math.element_bytes & (cache_line - 1)) + cache_line;
            const Source packed = pack_padded(token_patch, padding);
            const bool tiny = survey(packed, token_patch);
            const NarrowDotKernel* usable =
                tiny ? math.unflushed->narrow_dot[static_cast<int>(weights.input().type)] : kernels;
            char* sums = scratch.sums;
            for (i64 line = 0; line < patch.lines; line += most_scaled_lines, sums += layout.bytes) {
                multiply_piece(patch.piece(line, most_scaled_lines, 0, patch.depth), packed, sums, usable,
                               tiny ? 1 : most_narrow_tokens);
            }
        });
    }

private:
    static constexpr i64 token_bytes = most_scaled_lines * sizeof(float);

    /// The piece stays in L2 while the tokens pass, a few at a time.
    void multiply_piece(const Patch& piece, Source packed, char* sums, const NarrowDotKernel* kernels, i64 most) const {
        const Region from = weights.region(piece);
        NarrowDotCall call{{from.data, from.ld},
                           weights.input().type,
                           piece.lines,
                           piece.depth,
                           stage_scales(math, weights.blocks(), piece, scratch),
                           packed,
                           {sums, token_bytes},
                           lead_for(4, from.bytes, from.ld).next};
        for (i64 left = lesser(job.m, job.n); left > 0;) {
            const i64 count = ceil_div(left, ceil_div(left, most));
            kernels[count - 1](call);
            call.tokens.data += count * packed.ld;
            call.sums.data += count * token_bytes;
            left -= count;
        }
    }
};

/// For the other weights.
class Sweeps : Stream {
public:
    using Stream::Stream;

    void multiply_block() {
        const SumLayout layout{math.panel_rows(), count_ * math.panel_bytes(), 1, math.panel_rows()};
        run(job.config.depth, layout, [&](const Patch& patch, const Patch& token_patch) {
            const Source packed = pack_padded(token_patch, sweep_steps * math.word_bytes);
            tiny_tokens_ = survey(packed, token_patch);
            weights.native() ? multiply_in_place(patch, packed) : multiply_converted(patch, packed);
        });
    }

private:
    void multiply_in_place(const Patch& patch, Source packed) const {
        const Source from = weights.locate(patch);
        const Lead lead = lead_for(columns_, patch.lines * math.element_bytes, from.ld);
        for (i64 k = 0; k < patch.depth; k += columns_) {
            call({{from.data + k * from.ld, from.ld},
                  patch.lines,
                  lesser(columns_, patch.depth - k),
                  {packed.data + k * math.element_bytes, packed.ld},
                  count_,
                  scratch.sums,
                  lead});
        }
    }

    void multiply_converted(const Patch& patch, Source packed) const {
        const i64 most = converted_at_once / columns_;
        for (i64 k = 0; k < patch.depth; k += columns_) {
            const i64 depth = lesser(columns_, patch.depth - k);
            for (i64 line = 0; line < patch.lines; line += most) {
                const Patch piece = patch.piece(line, most, k, depth);
                const Patch later{piece.batch, piece.line, piece.lines, piece.k + columns_, depth};
                call({convert(piece, later),
                      piece.lines,
                      depth,
                      {packed.data + k * math.element_bytes, packed.ld},
                      count_,
                      scratch.sums + line * count_ * math.word_bytes,
                      {}});
            }
        }
    }

    void call(const SweepCall& arguments) const {
        const i64 done = tiny_tokens_ ? 0 : math.sweep(arguments);
        if (done < arguments.lines) {
            SweepCall rest = arguments;
            rest.weights.data += done * math.element_bytes;
            rest.sums += done * count_ * math.word_bytes;
            rest.lines -= done;
            math.unflushed->sweep(rest);
        }
    }

    i64 count_ = job.m >= job.n ? block.cols : block.rows;
    i64 columns_ = i64{sweep_steps} * math.group;
    bool tiny_tokens_ = false;
};

} // namespace

int dot_shape_for(const Arithmetic& math, i64 tokens) {
    const i64 each = ceil_div(tokens, ceil_div(tokens, math.dot[math.dot_shapes - 1].tokens));
    int shape = 0;
    while (math.dot[shape].tokens < each) {
        ++shape;
    }
    return shape;
}

const NarrowDotKernel* narrow_dots_for(const Arithmetic& math, const Factor& weights, i64 tokens) {
    const Input& input = weights.input();
    const Blocks& blocks = weights.blocks();
    const NarrowDotKernel* kernels = math.narrow_dot[static_cast<int>(input.type)];
    if (weights.rounds() || !input.k_major || kernels[0] == nullptr) {
        return nullptr;
    }
    // The kernels look each weight up for every few tokens, and scale each block's sums. A unit of bytes is 64 long.
    const int k_shift = blocks.present() ? blocks.k_shift : 62;
    const bool whole_units =
        blocks.first_k % run_length == 0 && (k_shift >= 6 || is_sub_byte(input.type) || math.group == 1);
    const i64 most_tokens = !blocks.present() ? 16 / math.group : k_shift >= 7 ? 32 : 16;
    return whole_units && tokens <= most_tokens ? kernels : nullptr;
}

Blocking streamed_blocking(const Job& job) {
    const Arithmetic& math = job.arithmetic;
    const i64 count = lesser(job.m, job.n);
    Limits weights{48, 4128};
    Limits tokens{};
    if (narrow_dots_for(math, weights_of(job), count) != nullptr) {
        tokens.unit = tokens.most = count;
        weights = {most_scaled_lines, 4096};
    } else if (weights_of(job).k_major()) {
        tokens.unit = tokens.most = math.dot[dot_shape_for(math, count)].tokens;
    } else {
        // The sums are read and written all the time, so they must stay in L2.
        tokens.unit = tokens.most = lesser<i64>(count, 64);
        weights = {64, lesser<i64>(256 * kib / (tokens.most * math.word_bytes) / 64 * 64, 4096)};
    }
    return job.m >= job.n ? Blocking{weights, tokens} : Blocking{tokens, weights};
}

void multiply_streamed(const Job& job, const Block& block, Worker& worker) {
    if (const auto* kernels = narrow_dots_for(job.arithmetic, weights_of(job), lesser(job.m, job.n))) {
        NarrowDots(job, block, worker).multiply_block(kernels);
    } else if (weights_of(job).k_major()) {
        Dots(job, block, worker).multiply_block();
    } else {
        Sweeps(job, block, worker).multiply_block();
    }
}

} // namespace tesselt::cpu
