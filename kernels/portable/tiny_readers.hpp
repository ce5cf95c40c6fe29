// How a wave of the kernel for small matrices reads its 16-bit fragments, from matrices that lie in shared memory as
// they did in global memory. Rows past the edge repeat earlier ones, and their sums are dropped. k past it is 0.
#pragma once

#include "kernels/portable/arguments.hpp"
#include "kernels/portable/atoms.hpp"
#include "kernels/ptx/matrix_load.hpp"

namespace tesselt::portable {

/// One operand of a wave's square.
struct SquareInput {
    const char* matrix;
    const GroupLayout& layout;
    u32 first_row;
    u32 rows; ///< Of the matrix.
    u32 k;
    bool k_major;
};

/// The bits of a word whose halves hold these two k, if they are below `end`.
TESSELT_FN u32 valid_halves(u32 low, u32 high, u32 end) { return high < end ? ~0U : low < end ? 0xffff : 0; }

/// Reads elements one by one. A lane's k lie `shares` apart, which suits either major. It may read a few k past the
/// end.
template <Math math, Side side, int atoms> class ElementReader {
public:
    using Atom = AtomOf<math>;

    TESSELT_FN ElementReader(const SquareInput& input, u32 lane)
        : k_pitch_(input.layout.k_pitch), share_(Atom::share(lane)), end_(input.k) {
        for_each_element<atoms * math.rows()>([&](int r) {
            const u32 row = input.first_row + r * groups + Atom::group(side, lane);
            rows_[r] = input.matrix + share_ * k_pitch_ + lesser(row, input.rows - 1) * input.layout.row_pitch;
        });
    }

    [[nodiscard]] TESSELT_FN typename Atom::Fragment read(int atom, u32 done) const {
        typename Atom::Fragment fragment;
        for_each_element<Atom::run_words>([&](int word) {
            const u32 low = done + word * 2 * shares;
            const u32 high = low + shares;
            for_each_element<atom_rows>([&](int r) {
                const auto element = [&](u32 k) {
                    return object_at<u16>(rows_[atom * atom_rows + r] + lesser(k, end_ - 1) * k_pitch_);
                };
                fragment.rows[r].at[word] =
                    pick_bytes<0x5410>(element(low), element(high)) & valid_halves(low + share_, high + share_, end_);
            });
        });
        return fragment;
    }

private:
    static constexpr int atom_rows = math.rows();
    static constexpr int groups = math.groups();
    static constexpr int shares = math.shares();

    const char* rows_[atoms * atom_rows];
    u32 k_pitch_;
    u32 share_;
    u32 end_;
};

/// Reads a fragment with one instruction, where every line begins on a chunk's boundary.
template <Math math, Side side, int atoms> class MatrixReader {
public:
    using Atom = AtomOf<math>;

    TESSELT_FN MatrixReader(const SquareInput& input, u32 lane)
        : k_major_(input.k_major), k_pitch_(input.layout.k_pitch),
          k_(Quarter::of(side, lane / 8).word * 8 + (k_major_ ? 0 : lane % 8)),
          last_k_(k_major_ ? (input.k - 1) & ~7U : input.k - 1), share_(Atom::share(lane)), end_(input.k) {
        const u32 row = input.first_row + Quarter::of(side, lane / 8).row * 8 + (k_major_ ? lane % 8 : 0);
        const u32 last_row = k_major_ ? input.rows - 1 : (input.rows - 1) & ~7U;
        for_each_element<atoms>([&](int atom) {
            rows_[atom] = input.matrix + lesser(row + atom * atom_side, last_row) * input.layout.row_pitch;
        });
    }

    [[nodiscard]] TESSELT_FN typename Atom::Fragment read(int atom, u32 done) const {
        const char* line = rows_[atom] + lesser(done + k_, last_k_) * k_pitch_;
        const auto words = k_major_ ? ptx::load_matrices<false>(line) : ptx::load_matrices<true>(line);
        typename Atom::Fragment fragment;
        for_each_element<4>([&](int i) {
            const Quarter quarter = Quarter::of(side, i);
            const u32 low = done + quarter.word * 8 + share_ * 2;
            fragment.rows[quarter.row].at[quarter.word] = words.at[i] & valid_halves(low, low + 1, end_);
        });
        return fragment;
    }

private:
    bool k_major_;
    u32 k_pitch_;
    u32 k_; ///< Where the chunk that this lane names begins, in a fragment.
    u32 last_k_;
    u32 share_;
    u32 end_;
    const char* rows_[atoms];
};

} // namespace tesselt::portable
