// One wave's part of a tile: its sums, and how it reads a step's operands from shared memory in either major.
#pragma once

#include "kernels/portable/atoms.hpp"
#include "kernels/ptx/matrix_load.hpp"

namespace tesselt::portable {

/// A wave's rows of one operand. They are dealt to its groups of lanes in runs, so that a lane can read vectors both
/// along k and across rows; the second kind is then transposed in registers.
template <TileConfig config, class Atom, Side side> struct WaveRows {
    using Word = typename Atom::Word;
    using Fragment = typename Atom::Fragment;
    static constexpr int atoms = config.wave_rows(side) / atom_side;
    static constexpr int atom_rows = config.math.rows();
    static constexpr int lane_rows = atoms * atom_rows;
    static constexpr int row_run = config.math.row_run(config.wave_rows(side));
    static constexpr int groups = config.math.groups();
    static constexpr int k_run = config.math.run();
    static constexpr int element_bytes = Atom::element_bytes;

    /// Where a group's `index`-th row lies in the wave's rows.
    static TESSELT_FN u32 row(u32 group, u32 index) {
        return (index / row_run * groups + group) * row_run + index % row_run;
    }

    /// The bytes from the start of the operand to row `i` and column `k` of the step.
    template <bool k_major> static TESSELT_FN u32 offset(u32 i, u32 k) {
        constexpr Lines lines = config.lines(side, k_major);
        return k_major ? lines.offset(i, k * element_bytes) : lines.offset(k, i * element_bytes);
    }

    /// The first address that a lane uses, if its wave begins at row `i` and column `k`.
    template <bool k_major> static TESSELT_FN u32 lane_offset(u32 lane, u32 i, u32 k) {
        if constexpr (config.math.loads_matrices()) {
            const Quarter quarter = Quarter::of(side, lane / 8);
            return offset<k_major>(i + quarter.row * 8 + (k_major ? lane % 8 : 0),
                                   k + quarter.word * 8 + (k_major ? 0 : lane % 8));
        } else {
            return offset<k_major>(i + row(Atom::group(side, lane), 0), k + Atom::share(lane) * k_run);
        }
    }

    /// Reads the fragments that lie `k` past the lane's offset.
    template <bool k_major>
    static TESSELT_FN void read(const char* operand, u32 own, u32 k, Fragment (&fragments)[atoms]) {
        if constexpr (config.math.loads_matrices()) {
            constexpr Lines lines = config.lines(side, k_major);
            for_each_element<atoms>([&](int atom) {
                const u32 byte = (k_major ? k : atom * atom_side) * element_bytes;
                const auto words =
                    ptx::load_matrices<!k_major>(operand + (own ^ byte) + lines.offset(k_major ? atom * atom_side : k));
                for_each_element<4>([&](int i) {
                    fragments[atom].rows[Quarter::of(side, i).row].at[Quarter::of(side, i).word] = words.at[i];
                });
            });
        } else {
            read_runs<k_major>(operand + own + offset<k_major>(0, k), fragments);
        }
    }

private:
    /// `first` is the address of the lane's first row and first k.
    template <bool k_major> static TESSELT_FN void read_runs(const char* first, Fragment (&fragments)[atoms]) {
        const auto run_of = [&](int index) -> auto& { return fragments[index / atom_rows].rows[index % atom_rows]; };
        if constexpr (k_major) {
            for_each_element<lane_rows>([&](int index) {
                run_of(index) = object_at<typename Atom::Run>(first + offset<true>(row(0, index), 0));
            });
        } else {
            for_each_element<lane_rows / row_run>([&](int part) {
                Across lines[k_run];
                for_each_element<k_run>(
                    [&](int k) { lines[k] = object_at<Across>(first + offset<false>(row(0, part * row_run), k)); });
                for_each_element<row_run * Atom::run_words>([&](int i) {
                    run_of(part * row_run + i % row_run).at[i / row_run] = gather(lines, i % row_run, i / row_run);
                });
            });
        }
    }

    static constexpr int across_bytes = row_run * element_bytes;
    using Across = Either<(across_bytes >= 4), Packed<Word, ceil_div(across_bytes, sizeof(Word))>,
                          Packed<Either<across_bytes == 2, u16, u8>, 1>>;

    /// Word `word` of the run of k of row `i`.
    static TESSELT_FN Word gather(const Across (&lines)[k_run], int i, int word) {
        const auto halves = [&](u32 low, u32 high) {
            return i % 2 == 0 ? pick_bytes<0x5410>(low, high) : pick_bytes<0x7632>(low, high);
        };
        if constexpr (element_bytes >= 4) {
            return lines[word].at[i];
        } else if constexpr (element_bytes == 2) {
            return halves(lines[2 * word].at[i / 2], lines[2 * word + 1].at[i / 2]);
        } else {
            const auto interleave = [&](int k) {
                const u32 low = lines[k].at[i / 4];
                const u32 high = lines[k + 1].at[i / 4];
                return i % 4 < 2 ? pick_bytes<0x5140>(low, high) : pick_bytes<0x7362>(low, high);
            };
            return halves(interleave(4 * word), interleave(4 * word + 2));
        }
    }
};

/// What a kernel finds out at run time, and has a copy of its main loop for. A branch inside it would cost too much.
struct Variant {
    bool a_k_major;
    bool b_k_major;
    bool aligned;
    bool e5m2_a;
    bool e5m2_b;
};

template <TileConfig config, class Atom> class WaveTile {
    struct Place;

public:
    using Sum = typename Atom::Sum;

    using A = WaveRows<config, Atom, Side::a>;
    using B = WaveRows<config, Atom, Side::b>;

    /// A wave takes its share of a step in this many turns of one atom's depth.
    static constexpr int turns = config.k / config.math.depth() / config.waves_k;

    struct Fragments {
        typename Atom::Fragment a[A::atoms];
        typename Atom::Fragment b[B::atoms];
    };

    /// Reads one lane's fragments.
    template <Variant variant> class Reader {
    public:
        TESSELT_FN void read(const char* stage, int turn, Fragments& fragments) const {
            A::template read<a_k_major>(stage, a_, turn * depth, fragments.a);
            B::template read<b_k_major>(stage + a_bytes, b_, turn * depth, fragments.b);
        }

    private:
        static constexpr bool a_k_major = variant.a_k_major;
        static constexpr bool b_k_major = variant.b_k_major;
        static constexpr u32 a_bytes = config.operand_bytes(Side::a);

        const Place place_{};
        const u32 a_ = place_.template first_offset<A, Side::a, a_k_major>();
        const u32 b_ = place_.template first_offset<B, Side::b, b_k_major>();
    };

    template <Variant variant> TESSELT_FN void multiply(Fragments fragments, const Gemm& gemm) {
        constexpr Type e5m2 = config.math.e5m2_type();
        if constexpr (variant.a_k_major && Atom::interleaves_a) {
            move_once(fragments.a, gemm);
        }
        decltype(Atom::prepare(fragments.a[0], false)) left[A::atoms];
        for_each_element<A::atoms>([&](int i) { left[i] = Atom::prepare(fragments.a[i], gemm.a.type == e5m2); });
        for_each_element<B::atoms>([&](int j) {
            const auto right = Atom::prepare(fragments.b[j], gemm.b.type == e5m2);
            for_each_element<A::atoms>([&](int i) {
                Atom::template multiply<variant.e5m2_a, variant.e5m2_b>(left[i], right, sums_[j * A::atoms + i]);
            });
        });
    }

    /// Writes the sums to `slab`, if they are among its columns. Waves that split k write one below the other.
    TESSELT_FN void store(char* slab, u32 first_column) const {
        constexpr Lines lines = config.sum_lines();
        constexpr u32 columns = config.slab_columns();
        const Place place;
        const u32 column = place.template first_row<Side::b>() - first_column;
        if (column >= columns) {
            return;
        }
        char* corner =
            slab + lines.offset(place.wave_k * columns + column) + place.template first_row<Side::a>() * sizeof(Sum);
        constexpr int width = lesser<int>(A::row_run, chunk_bytes / sizeof(Sum));
        for_each_element<B::atoms * A::atoms * Atom::sum_count>([&](int s) {
            const int atom = s / Atom::sum_count;
            const int i = s % Atom::sum_count;
            const Slot a = Atom::sum_slot(Side::a, place.lane, i);
            const Slot b = Atom::sum_slot(Side::b, place.lane, i);
            const u32 index = atom % A::atoms * A::atom_rows + a.row;
            if (index % width != 0) {
                return;
            }
            Packed<Sum, width> rows;
            for_each_element<width>([&](int w) {
                const int row = a.row + w;
                rows.at[w] = sums_[atom + row / A::atom_rows][i + (row % A::atom_rows - a.row) * Atom::next_row];
            });
            const u32 column_offset =
                lines.offset(B::row(b.group, 0)) + lines.offset(B::row(0, atom / A::atoms * B::atom_rows + b.row));
            object_at<Packed<Sum, width>>(corner + column_offset + A::row(a.group, index) * sizeof(Sum)) = rows;
        });
    }

private:
    static constexpr u32 lanes = config.math.lanes();
    static constexpr u32 depth = config.math.depth();

    static_assert(turns * depth * config.waves_k == config.k);

    /// Where a thread is in the tile.
    struct Place {
        u32 thread = fresh_thread_index();
        u32 lane = thread % lanes;
        u32 wave = thread / lanes;
        u32 wave_k = wave / (config.waves_m * config.waves_n) % config.waves_k;

        template <Side side> [[nodiscard]] TESSELT_FN u32 first_row() const {
            constexpr u32 rows = config.wave_rows(side);
            return (side == Side::a ? wave % config.waves_m : wave / config.waves_m % config.waves_n) * rows;
        }

        template <class Rows, Side side, bool k_major> [[nodiscard]] TESSELT_FN u32 first_offset() const {
            return Rows::template lane_offset<k_major>(lane, first_row<side>(), wave_k * turns * depth);
        }
    };

    /// Words that were read in another order than the instruction's must move. ptxas would move them again for every
    /// instruction, unless they pass through an operation that it cannot see to be idle: k is never negative.
    static TESSELT_FN void move_once(typename Atom::Fragment (&a)[A::atoms], const Gemm& gemm) {
        for_each_element<A::lane_rows * Atom::run_words>([&](int i) {
            const int row = i / Atom::run_words;
            a[row / A::atom_rows].rows[row % A::atom_rows].at[i % Atom::run_words] ^= static_cast<u32>(gemm.k >> 63);
        });
    }

    Sum sums_[B::atoms * A::atoms][Atom::sum_count]{};
};

} // namespace tesselt::portable
