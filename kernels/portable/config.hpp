// What describes a portable kernel, and the geometry that follows from it. Host and device share this arithmetic.
#pragma once

#include "kernels/common/numbers.hpp"

namespace tesselt::portable {

enum class Target : u8 { sm_80, sm_90, cdna3, cdna4, rdna4 };

/// What the operands are in shared memory. `fp8` is any pairing of the target's two FP8 types.
enum class Format : u8 { f16, bf16, tf32, f32, f64, i8, fp8, c32, c64 };

/// The most bytes that one instruction moves for a thread.
inline constexpr int chunk_bytes = 16;

/// The side of an atom's result.
inline constexpr int atom_side = 16;

/// Names an atom: a few lanes that together multiply 16 rows of A by 16 rows of B transposed, over `depth()` of k.
/// Each lane holds `rows()` rows of either operand, and of each row `run()` consecutive k.
struct Math {
    Target target;
    Format format;
    bool fma = false; ///< Fused multiply-adds, not matrix instructions.

    [[nodiscard]] TESSELT_FN constexpr bool nvidia() const { return target <= Target::sm_90; }

    /// For `fp8`, the type with four exponent bits.
    [[nodiscard]] TESSELT_FN constexpr Type element_type() const {
        switch (format) {
        case Format::f16: return Type::f16;
        case Format::bf16: return Type::bf16;
        case Format::f64: return Type::f64;
        case Format::i8: return Type::i8;
        case Format::fp8: return target == Target::cdna3 ? Type::e4m3_fnuz : Type::e4m3;
        case Format::c32: return Type::c32;
        case Format::c64: return Type::c64;
        default: return Type::f32;
        }
    }

    [[nodiscard]] TESSELT_FN constexpr Type e5m2_type() const {
        return target == Target::cdna3 ? Type::e5m2_fnuz : Type::e5m2;
    }

    [[nodiscard]] TESSELT_FN constexpr Type sum_type() const {
        return format == Format::i8 ? Type::i32 : element_bytes() > 4 ? element_type() : Type::f32;
    }

    [[nodiscard]] TESSELT_FN constexpr int element_bytes() const { return greater(size_of(element_type()), 1); }
    [[nodiscard]] TESSELT_FN constexpr int lanes() const {
        return fma ? 16 : nvidia() || target == Target::rdna4 ? 32 : 64;
    }
    [[nodiscard]] TESSELT_FN constexpr int rows() const { return fma ? 4 : nvidia() ? 2 : 1; }
    [[nodiscard]] TESSELT_FN constexpr int run() const {
        return (nvidia() && !fma ? 8 : chunk_bytes) / element_bytes();
    }

    /// Lanes fall into groups, which hold different rows, and within a group into shares, which hold different k.
    [[nodiscard]] TESSELT_FN constexpr int groups() const { return atom_side / rows(); }
    [[nodiscard]] TESSELT_FN constexpr int shares() const { return fma ? 1 : lanes() / groups(); }
    [[nodiscard]] TESSELT_FN constexpr int depth() const { return shares() * run(); }

    /// Whether one instruction reads a wave's 16 x 16 elements from shared memory, in either major.
    [[nodiscard]] TESSELT_FN constexpr bool loads_matrices() const { return nvidia() && element_bytes() == 2; }

    /// How many consecutive rows a lane holds, when its wave spans `wave_rows`.
    [[nodiscard]] TESSELT_FN constexpr int row_run(int wave_rows) const {
        return loads_matrices() ? 1 : lesser(lesser(wave_rows / groups(), chunk_bytes / element_bytes()), 8);
    }
};

/// Where lines lie in shared memory, in bytes. Lanes that read at the same time read lines `group` apart, so a little
/// space after each group of lines is enough to put them in different banks. Where they read neighbouring lines, each
/// line has its chunks in another order instead.
struct Lines {
    int pitch;
    int group;
    int skew;
    bool twisted = false;

    /// Successive groups begin an odd multiple of `gap` bytes apart. A gap of 0 asks for nothing.
    static TESSELT_FN constexpr Lines of(int pitch, int group, int gap) {
        return {pitch, group, gap == 0 ? 0 : (gap - group * pitch) & (2 * gap - 1)};
    }

    [[nodiscard]] TESSELT_FN constexpr u32 offset(u32 line) const { return line * pitch + line / group * skew; }

    /// The bits that are flipped in the place of each of a line's bytes.
    [[nodiscard]] TESSELT_FN constexpr u32 twist(u32 line) const {
        return twisted ? line / greater(128 / pitch, 1) % lesser(pitch / chunk_bytes, 8) * chunk_bytes : 0;
    }

    [[nodiscard]] TESSELT_FN constexpr u32 offset(u32 line, u32 byte) const {
        return offset(line) + (byte ^ twist(line));
    }
};

enum class Side : u8 { a, b };

/// Which problems a tile kernel takes. Each takes those of the ones before it.
enum class Scope : u8 {
    plain,
    groups,  ///< And gates.
    convert, ///< It loads through registers from any type, rounding, conjugating and scaling.
};

/// A block computes m x n sums in steps of k. Its "waves" have `math.lanes()` lanes each.
struct TileConfig {
    Math math;
    int m;
    int n;
    int k;
    int waves_m;
    int waves_n;
    int waves_k;
    int stages;   ///< Steps in shared memory. More than 2 needs asynchronous copies.
    int resident; ///< Blocks that must fit in a unit's registers.
    Scope scope = Scope::plain;

    [[nodiscard]] TESSELT_FN constexpr bool converts() const { return scope == Scope::convert; }
    [[nodiscard]] TESSELT_FN constexpr bool takes_gates() const {
        return scope != Scope::plain && size_of(math.sum_type()) == 4 && waves_k == 1;
    }
    [[nodiscard]] TESSELT_FN constexpr int threads() const { return waves_m * waves_n * waves_k * math.lanes(); }
    [[nodiscard]] TESSELT_FN constexpr int rows(Side side) const { return side == Side::a ? m : n; }
    [[nodiscard]] TESSELT_FN constexpr int wave_rows(Side side) const {
        return side == Side::a ? m / waves_m : n / waves_n;
    }

    /// Asynchronous copies cannot move less than 4 bytes, so narrow elements may land shifted. Each line then has
    /// one more chunk, which is kept after the last line.
    [[nodiscard]] TESSELT_FN constexpr bool shifts() const {
        return math.nvidia() && math.element_bytes() < 4 && !converts();
    }

    /// An operand keeps the major that it has in global memory. On NVIDIA every line begins on a 32-byte sector, or
    /// else asynchronous copies would fetch each sector twice.
    [[nodiscard]] TESSELT_FN constexpr Lines lines(Side side, bool k_major) const {
        const int pitch = (k_major ? k : rows(side)) * math.element_bytes();
        if (math.loads_matrices()) {
            return {pitch, 1, 0, true};
        }
        if (k_major) {
            return Lines::of(pitch, math.row_run(wave_rows(side)), math.nvidia() ? 32 : chunk_bytes);
        }
        return Lines::of(pitch, math.run(), math.fma ? 0 : math.nvidia() ? 32 : 64);
    }

    [[nodiscard]] TESSELT_FN constexpr u32 operand_bytes(Side side, bool k_major) const {
        const int count = k_major ? rows(side) : k;
        return round_up(lines(side, k_major).offset(count) + (shifts() ? count * chunk_bytes : 0), 128);
    }
    [[nodiscard]] TESSELT_FN constexpr u32 operand_bytes(Side side) const {
        return greater(operand_bytes(side, true), operand_bytes(side, converts()));
    }
    [[nodiscard]] TESSELT_FN constexpr u32 stage_bytes() const {
        return operand_bytes(Side::a) + operand_bytes(Side::b);
    }

    /// After the last step the sums pass through the same memory, in columns.
    [[nodiscard]] TESSELT_FN constexpr Lines sum_lines() const {
        return Lines::of(m * size_of(math.sum_type()), math.row_run(wave_rows(Side::b)), chunk_bytes);
    }

    /// How many columns pass at a time: as many as need little more memory than the steps did.
    [[nodiscard]] TESSELT_FN constexpr int slab_columns() const {
        int columns = n;
        while (columns > wave_rows(Side::b) &&
               waves_k * sum_lines().offset(columns) > greater(stages * stage_bytes(), 36U << 10)) {
            columns /= 2;
        }
        return columns;
    }

    [[nodiscard]] TESSELT_FN constexpr u32 slab_bytes() const { return waves_k * sum_lines().offset(slab_columns()); }

    /// The shared memory for any number of steps, and then for the sums.
    [[nodiscard]] TESSELT_FN constexpr u32 work_bytes() const { return greater(stages * stage_bytes(), slab_bytes()); }
};

/// The kernel for batches of small matrices has one config for each format.
struct TinyConfig {
    static constexpr int most_threads = 256;
    static constexpr int resident = 3;

    Math math;
};

} // namespace tesselt::portable
