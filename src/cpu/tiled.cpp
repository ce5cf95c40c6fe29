// The loops around the outer-product kernel: K in stretches, rows in bands, columns in strips, and last the panels
// of a band.
#include "cpu/job.hpp"

#include <unistd.h>

namespace tesselt::cpu {
namespace {

/// A band of packed A takes half of L2.
const i64 half_of_l2 = lesser(greater(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 * kib), 1 * mib) / 2;

bool reads_a_in_place(const Job& job, i64 rows) {
    return job.config.family != Family::packed && job.a.native() && job.arithmetic.reads_in_place(job.gemm.a, rows);
}

bool reads_b_in_place(const Job& job, i64 depth) {
    return job.b.has_words(depth) && (job.b.k_major() || job.config.family != Family::packed);
}

/// Sets how the kernel steps through B where it lies, and returns its columns.
Source b_in_place(const Job& job, const Patch& patch, TileCall& call) {
    const Source b = job.b.locate(patch);
    call.b_step = job.b.k_major() ? job.arithmetic.word_bytes : b.ld;
    return {b.data, job.b.k_major() ? b.ld : job.arithmetic.word_bytes};
}

/// Makes the kernel apply a plain epilogue and write to D.
void aim_at_d(const Job& job, i64 batch, i64 row, i64 col, TileCall& call) {
    call.out = job.corner(job.gemm.d, batch, row, col);
    call.alpha = job.alpha;
    call.narrow = job.narrows;
    call.beta = job.beta;
    if (job.beta != nullptr) {
        const Target c = job.corner(job.gemm.c, batch, row, col);
        call.c = {c.data, c.ld};
    }
}

class TiledBlock {
public:
    // NOLINTBEGIN(clang-analyzer-optin.cplusplus.UninitializedObject): zeroing `call_` is slow for small problems.
    TiledBlock(const Job& job, const Block& block, Worker& worker)
        : job_(job), math_(job.arithmetic), block_(block), worker_(worker), scratch_(worker.scratch),
          panel_rows_(math_.panel_rows()), stretch_(job.stretch(block.depth, job.config.depth)), band_(band_rows()),
          sums_(block.part.data != nullptr ? block.part : Target{scratch_.sums, math_.column_bytes(block.rows)}) {}
    // NOLINTEND(clang-analyzer-optin.cplusplus.UninitializedObject)

    void run() {
        for (k_ = 0; k_ < block_.depth; k_ += stretch_) {
            prepare_b(b_patch(block_.batch, k_));
            for (i64 row = 0; row < block_.rows; row += band_) {
                const Patch a = a_patch(block_.batch, row, k_);
                prepare_a(a);
                look_ahead(row, a.lines);
                multiply_band(row, a.lines);
            }
        }
    }

private:
    [[nodiscard]] i64 band_rows() const {
        if (block_.rows <= panel_rows_) {
            return panel_rows_;
        }
        const i64 room = job_.config.family == Family::packed ? half_of_l2 : 32 * kib;
        return greater<i64>(room / job_.a.panel_bytes(stretch_), 1) * panel_rows_;
    }

    [[nodiscard]] Patch a_patch(i64 batch, i64 row, i64 k) const {
        return {batch, block_.row + row, lesser(band_, block_.rows - row), block_.k + k,
                lesser(stretch_, block_.depth - k)};
    }
    [[nodiscard]] Patch b_patch(i64 batch, i64 k) const {
        return {batch, block_.col, block_.cols, block_.k + k, lesser(stretch_, block_.depth - k)};
    }
    [[nodiscard]] bool last_stretch() const { return k_ + stretch_ >= block_.depth; }

    void prepare_b(const Patch& patch) {
        call_.steps = math_.words(patch.depth);
        call_.b_step = math_.word_bytes;
        b_in_place_ = reads_b_in_place(job_, patch.depth);
        b_ = b_in_place_ ? b_in_place(job_, patch, call_) : job_.b.pack_lines(patch, scratch_.lines, scratch_);
        tiny_b_ = false;
    }

    void prepare_a(const Patch& patch) {
        if (reads_a_in_place(job_, patch.lines)) {
            const Source a = job_.a.locate(patch);
            a_ = {a.data, math_.panel_bytes(), false};
            call_.a.ld = a.ld;
            return;
        }
        a_ = job_.a.pack_panels(patch, scratch_.panels, scratch_);
        call_.a.ld = math_.panel_bytes();
        for (i64 panel = 0; math_.panel_start != nullptr && panel * panel_rows_ < patch.lines; ++panel) {
            math_.panel_start(a_.data + panel * a_.step, call_.steps, scratch_.starts + panel * math_.panel_bytes());
        }
    }

    /// Finds the operands of the band after this one, which may belong to the next stretch or the next batch.
    void look_ahead(i64 row, i64 rows) {
        const bool last_band = row + band_ >= block_.rows;
        const bool new_batch = last_band && last_stretch();
        next_b_ = b_.data;
        a_ahead_.stop();
        b_ahead_.stop();
        if (new_batch && !block_.next_batch) {
            return;
        }
        const i64 batch = block_.batch + (new_batch ? 1 : 0);
        const i64 k = new_batch ? 0 : last_band ? k_ + stretch_ : k_;
        const i64 turns = ceil_div(block_.cols, math_.strip_cols(rows, block_.cols)) * ceil_div(rows, panel_rows_);
        const Patch a = a_patch(batch, last_band ? 0 : row + band_, k);
        if (const Region next = job_.a.region(a);
            next.runs * next.bytes <= half_of_l2 / 2 && (new_batch || next.ld != next.bytes)) {
            a_ahead_.aim(next, turns);
        }
        const Patch b = b_patch(batch, k);
        if (last_band && b_in_place_ && job_.b.k_major()) {
            next_b_ = job_.b.locate(b).data;
        } else if (last_band && b.lines * b.depth * math_.element_bytes <= half_of_l2 / 2) {
            b_ahead_.aim(job_.b.region(b), turns);
        }
    }

    void multiply_band(i64 row, i64 rows) {
        const bool needs_epilogue = aim(row, rows);
        char* const out = call_.out.data;
        const char* const partial = call_.partial.data;
        const char* const c = call_.c.data;
        const i64 out_ld = needs_epilogue ? 0 : call_.out.ld;
        call_.b.ld = b_.ld;
        for (i64 col = 0, cols = 0; col < block_.cols; col += cols) {
            cols = math_.strip_cols(rows, block_.cols - col);
            const i64 ahead = col + 2 * cols;
            call_.b.data = b_.data + col * b_.ld;
            call_.ahead =
                ahead < block_.cols ? b_.data + ahead * b_.ld : next_b_ + lesser(ahead - block_.cols, col) * b_.ld;
            if (math_.has_tiny != nullptr && row == 0) {
                tiny_b_ = tiny_b_ || math_.has_tiny({call_.b.data, b_.ld}, cols, call_.steps * math_.word_bytes);
            }
            const Arithmetic& kernels = a_.tiny || tiny_b_ ? *math_.unflushed : math_;
            call_.a.data = a_.data;
            for (i64 done = 0; done < rows; done += panel_rows_, call_.a.data += a_.step) {
                const i64 down = done * math_.word_bytes;
                call_.rows = lesser(rows - done, panel_rows_);
                call_.start = scratch_.starts + down;
                call_.out.data = out + col * out_ld + (call_.narrow ? down >> 1 : down);
                call_.partial.data = partial != nullptr ? partial + col * call_.partial.ld + down : nullptr;
                call_.c.data = c != nullptr ? c + col * call_.c.ld + down : nullptr;
                a_ahead_.take_turn();
                b_ahead_.take_turn();
                kernels.tile_for(math_.vectors(call_.rows), cols)(call_);
            }
            if (needs_epilogue) {
                job_.finish(block_, row, rows, col, cols, {out, call_.out.ld}, worker_);
            }
        }
    }

    /// Says where the sums of a band's first tile come from and go. Returns whether the epilogue has yet to run on
    /// them, a strip at a time.
    bool aim(i64 row, i64 rows) {
        char* sums = sums_.data + row * math_.word_bytes;
        call_.partial = {k_ == 0 ? nullptr : sums, sums_.ld};
        call_.out = {sums, sums_.ld};
        call_.c.data = nullptr;
        call_.alpha = nullptr;
        call_.narrow = false;
        if (!last_stretch() || block_.part.data != nullptr) {
            return false;
        }
        const bool in_registers = job_.plain || job_.narrows;
        if (in_registers) {
            aim_at_d(job_, block_.batch, block_.row + row, block_.col, call_);
        } else {
            call_.out = {scratch_.strip, math_.column_bytes(rows)};
        }
        return !in_registers;
    }

    const Job& job_;
    const Arithmetic& math_;
    const Block& block_;
    Worker& worker_;
    Scratch& scratch_;
    const i64 panel_rows_;
    const i64 stretch_;
    const i64 band_;
    const Target sums_;

    i64 k_ = 0;
    TileCall call_;
    Panels a_{};
    Source b_{};
    bool b_in_place_ = false;
    bool tiny_b_ = false;
    const char* next_b_ = nullptr; // What the kernel prefetches once it nears the last strip.
    Lookahead a_ahead_;
    Lookahead b_ahead_;
};

} // namespace

Blocking tiled_blocking(const Job& job) {
    const bool wide = job.arithmetic.word_bytes == 8;
    const auto blocking = [&](i64 rows, i64 cols) {
        return Blocking{{job.arithmetic.panel_rows(), wide ? rows / 2 : rows}, {tile_cols, cols}};
    };
    if (job.gemm.gated) {
        return blocking(512, 1026); // The sums of both halves are kept.
    }
    // Packing A is repeated for each block along n, and packing B for each block along m.
    return reads_b_in_place(job, job.k) ? blocking(512, 2052) : blocking(1024, wide ? 516 : 1026);
}

void multiply_tiled(const Job& job, const Block& block, Worker& worker) { TiledBlock(job, block, worker).run(); }

} // namespace tesselt::cpu
