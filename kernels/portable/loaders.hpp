// Loaders bring one operand's steps into shared memory, with zeros beyond the end of k. Rows beyond its edge may
// hold anything, as their sums are dropped. A step takes these calls. `depth` is how many k are left from its
// start, perhaps none, and counts no further than a chunk's worth past its end.
//
//     start(step, depth, part, parts);   // Issues its loads, a part at a time between the products of another step.
//     land(step, depth);                 // Stores what came through registers.
//     settle(step);                      // Once this thread's asynchronous copies have arrived, before the barrier.
#pragma once

#include "kernels/portable/converting_loader.hpp"
#include "kernels/portable/panel.hpp"

namespace tesselt::portable {

/// A thread's walk over its pieces of `size` bytes. A block's threads lie side by side along a line, and cover a step
/// in passes down the lines.
template <TileConfig config, Side side, bool k_major, int size> class Cursor {
public:
    static constexpr int element_bytes = config.math.element_bytes();
    static constexpr int line_bytes = (k_major ? config.k : config.rows(side)) * element_bytes;
    static constexpr int line_count = k_major ? config.rows(side) : config.k;
    static constexpr u32 across = line_bytes / size;
    static constexpr int down = config.threads() / across;
    static constexpr int passes = line_count / down;
    static_assert(passes > 0 && down * across == config.threads());

    const u32 thread = fresh_thread_index();
    const int line = thread / across;
    const int byte = thread % across * size;
    const int rows;
    const i64 pass_gap;
    const char* source;

    TESSELT_FN explicit Cursor(const Panel& panel)
        : rows(panel.rows), pass_gap(down * panel.pitch), source(panel.corner + (line * panel.pitch + byte)) {}

    static TESSELT_FN u32 line_offset(u32 index) {
        constexpr Lines lines = config.lines(side, k_major);
        return lines.offset(index);
    }

    /// Where the piece of a pass goes that lies `further` bytes past this thread's.
    [[nodiscard]] TESSELT_FN u32 offset(int pass, int further = 0) const {
        constexpr Lines lines = config.lines(side, k_major);
        return (lines.offset(line, byte + further) ^ lines.twist(pass * down)) + lines.offset(pass * down);
    }

    /// Which of this thread's pieces of a step exist.
    struct Bounds {
        int lines; ///< From its first line to the last.
        int bytes; ///< From its piece to the end of a line.

        [[nodiscard]] TESSELT_FN bool in_rows(int pass) const { return k_major ? pass * down < lines : bytes > 0; }
        [[nodiscard]] TESSELT_FN bool in_k(int pass) const { return k_major ? bytes > 0 : pass * down < lines; }

        /// A line that is not there ends well before the piece.
        [[nodiscard]] TESSELT_FN int left(int pass) const { return k_major || in_k(pass) ? bytes : -2 * chunk_bytes; }
    };

    /// A step with no k has no rows either, so nothing is written for it.
    [[nodiscard]] TESSELT_FN Bounds bounds(int depth) const {
        const int valid_rows = depth > 0 ? rows : 0;
        return {pinned((k_major ? valid_rows : depth) - line),
                pinned((k_major ? depth : valid_rows) * element_bytes - byte)};
    }

    /// Calls `visit(pass, target)` for one part of the passes, with `source` at each in turn. After the last part it
    /// is at the next step.
    template <class Visitor> TESSELT_FN void walk(char* step, int part, int parts, Visitor&& visit) {
        char* target = pinned_shared(step + offset(0));
        for_each_element<passes>([&](int pass) {
            if (pass * parts / passes == part) {
                visit(pass, target + static_cast<int>(offset(pass) - offset(0)));
                source = pinned(source + (k_major && pass == passes - 1 ? line_bytes - pass * pass_gap : pass_gap));
            }
        });
    }
};

/// NVIDIA's, for pieces that are aligned: whole chunks, or single elements of 4 bytes or more.
template <TileConfig config, Side side, bool k_major, int size> class AsyncLoader {
public:
    TESSELT_FN AsyncLoader(const Gemm& /*gemm*/, const Panel& panel) : cursor_(panel) {}

    TESSELT_FN void start(char* step, int depth, int part, int parts) {
        const auto bounds = cursor_.bounds(depth);
        cursor_.walk(step, part, parts, [&](int pass, char* target) {
            ptx::copy_async<size>(bounds.in_rows(pass), target, cursor_.source, bounds.in_k(pass));
        });
    }

    TESSELT_FN void land(char* /*step*/, int /*depth*/) {}
    TESSELT_FN void settle(char* /*step*/) const {}

private:
    Cursor<config, side, k_major, size> cursor_;
};

/// NVIDIA's, for narrow elements with any alignment. It copies the chunks around each line and shifts them into place.
template <TileConfig config, Side side, bool k_major> class ShiftingLoader {
public:
    TESSELT_FN ShiftingLoader(const Gemm& gemm, const Panel& panel)
        : cursor_(panel), last_chunk_(last_chunk_in(gemm, panel)),
          shifted_((shift_of(panel.corner) | panel.pitch) % chunk_bytes != 0) {}

    TESSELT_FN void start(char* step, int depth, int part, int parts) {
        depth = nears_the_end(depth) ? 0 : lesser(depth, config.k);
        const auto bounds = cursor_.bounds(depth);
        const auto wanted = [&](int pass) { return k_major ? bounds.in_rows(pass) : depth > 0; };
        if (part == 0) { // The threads of a line share out the extra chunks of their passes.
            for_each_element<ceil_div(passes, across)>([&](int round) {
                const int pass = round * across + cursor_.byte / chunk_bytes;
                const int beyond = Walk::line_bytes - cursor_.byte;
                copy(pass < passes && wanted(pass), extra_chunk(step, pass),
                     cursor_.source + pass * cursor_.pass_gap + beyond, bounds.left(pass) - beyond);
            });
        }
        cursor_.walk(step, part, parts,
                     [&](int pass, char* target) { copy(wanted(pass), target, cursor_.source, bounds.left(pass)); });
    }

    /// Copies the steps that `start` passed over, with a look at each address.
    TESSELT_FN void land(char* step, int depth) {
        if (depth <= 0 || !nears_the_end(depth)) {
            return;
        }
        const auto bounds = cursor_.bounds(lesser(depth, config.k));
        const char* source = cursor_.source - (k_major ? Walk::line_bytes : passes * cursor_.pass_gap);
        TESSELT_ROLLED
        for (int pass = 0; pass < passes && (!k_major || bounds.in_rows(pass)); ++pass, source += cursor_.pass_gap) {
            const int shift = shift_of(source);
            const int left = bounds.left(pass) + shift;
            last_chunk_.copy(step + cursor_.offset(pass), source - shift, valid_bytes(left));
            if (ends_line()) {
                last_chunk_.copy(extra_chunk(step, pass), source - shift + chunk_bytes,
                                 valid_bytes(left - chunk_bytes));
            }
        }
    }

    /// Steps lie a whole number of chunks apart, so a line's shift is the same in all of them.
    TESSELT_FN void settle(char* step) const {
        static_assert(across <= 32 && config.k % chunk_bytes == 0, "a line must belong to one warp");
        if (!shifted_) {
            return;
        }
        constexpr int at_once = lesser(passes, 4); // More would take too many registers.
        ptx::sync_warp();
        for_each_element<passes / at_once>([&](int round) {
            Chunk chunks[at_once];
            for_each_element<at_once>([&](int i) { chunks[i] = shifted(step, round * at_once + i); });
            ptx::sync_warp();
            for_each_element<at_once>(
                [&](int i) { object_at<Chunk>(step + cursor_.offset(round * at_once + i)) = chunks[i]; });
        });
    }

private:
    using Walk = Cursor<config, side, k_major, chunk_bytes>;
    static constexpr int passes = Walk::passes;
    static constexpr int across = Walk::across;

    /// The operand's, if the panel reaches into it.
    static TESSELT_FN LastChunk last_chunk_in(const Gemm& gemm, const Panel& panel) {
        constexpr int size = Walk::element_bytes;
        const Input& input = input_of<side>(gemm);
        const char* end = input.origin(input.indirect ? panel.batch : gemm.batch - 1) +
                          panel.extent(side == Side::a ? gemm.a_rows() : gemm.n, gemm.k, size);
        const bool reaches = panel.corner + panel.extent(panel.rows, panel.depth, size) > end - shift_of(end);
        return {pinned((reaches ? LastChunk::of(end) : LastChunk{}).bits)};
    }

    [[nodiscard]] TESSELT_FN bool nears_the_end(int depth) const {
        return last_chunk_.exists() && depth < config.k + chunk_bytes;
    }

    [[nodiscard]] TESSELT_FN bool ends_line() const { return cursor_.byte + chunk_bytes == Walk::line_bytes; }

    [[nodiscard]] TESSELT_FN Chunk shifted(char* step, int pass) const {
        const Chunk low = object_at<Chunk>(step + cursor_.offset(pass));
        const Chunk high =
            object_at<Chunk>(ends_line() ? extra_chunk(step, pass) : step + cursor_.offset(pass, chunk_bytes));
        return shifted_chunk(low, high, shift_of(cursor_.source + pass * cursor_.pass_gap));
    }

    static TESSELT_FN void copy(bool wanted, char* target, const char* source, int left) {
        const int shift = shift_of(source);
        ptx::copy_part_async(wanted, target, source - shift, valid_bytes(left + shift));
    }

    [[nodiscard]] TESSELT_FN char* extra_chunk(char* step, int pass) const {
        return step + Walk::line_offset(Walk::line_count) + (pass * Walk::down + cursor_.line) * chunk_bytes;
    }

    Walk cursor_;
    LastChunk last_chunk_;
    bool shifted_;
};

/// AMD's. Whole chunks wait in registers while the previous step is multiplied.
template <TileConfig config, Side side, bool k_major> class RegisterLoader {
public:
    TESSELT_FN RegisterLoader(const Gemm& /*gemm*/, const Panel& panel) : cursor_(panel) {}

    TESSELT_FN void start(char* /*step*/, int depth, int part, int /*parts*/) {
        if (part != 0) {
            return;
        }
        const auto bounds = cursor_.bounds(depth);
        for_each_element<Walk::passes>([&](int pass) {
            const bool whole = bounds.in_rows(pass) && bounds.left(pass) >= chunk_bytes;
            chunks_[pass] = whole ? load_unaligned(cursor_.source + pass * cursor_.pass_gap) : Chunk{};
        });
    }

    /// A chunk that its line does not fill comes straight from memory instead, byte by byte.
    TESSELT_FN void land(char* step, int depth) {
        const auto bounds = cursor_.bounds(depth);
        cursor_.walk(step, 0, 1, [&](int pass, char* target) {
            if (bounds.in_rows(pass)) {
                const int left = bounds.left(pass);
                object_at<Chunk>(target) = chunks_[pass];
                copy_bytes(target, cursor_.source, left < chunk_bytes ? left : 0);
            }
        });
    }

    TESSELT_FN void settle(char* /*step*/) const {}

private:
    using Walk = Cursor<config, side, k_major, chunk_bytes>;

    Walk cursor_;
    Chunk chunks_[Walk::passes]{};
};

template <TileConfig config, Side side, bool k_major, bool aligned>
using NvidiaLoader = Either<config.shifts() && !aligned, ShiftingLoader<config, side, k_major>,
                            AsyncLoader<config, side, k_major, aligned ? chunk_bytes : config.math.element_bytes()>>;

template <TileConfig config, Side side, bool k_major, bool aligned>
using LoaderOf = Either<
    config.converts(), ConvertingLoader<config, side>,
    Either<config.math.nvidia(), NvidiaLoader<config, side, k_major, aligned>, RegisterLoader<config, side, k_major>>>;

} // namespace tesselt::portable
