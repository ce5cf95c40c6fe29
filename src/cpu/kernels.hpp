// The contract between the loops, which are compiled once, and the kernels of each instruction set.
//
// Kernels see an operand as lines of words. A line is a row of A or a column of B. A word is what one lane of a
// multiply-add takes: one f32 or f64, two bf16, or two or four integers that follow each other along k. Distances
// between lines are in bytes.
#pragma once

#include "kernels/common/gemm.hpp"

namespace tesselt::cpu {

inline constexpr int cache_line = 64;
inline constexpr int most_lanes = 16;
inline constexpr int most_tile_vectors = 4;
inline constexpr int tile_cols = 6;
inline constexpr int sweep_steps = 6;
inline constexpr int most_dot_shapes = 12;
inline constexpr int most_narrow_tokens = 4;

/// Packing and converting write whole runs of this many elements, filling the last with zeros.
inline constexpr int run_length = 64;

/// A strided matrix in memory.
template <class Byte> struct Strided {
    Byte* data;
    i64 ld;
};
using Source = Strided<const char>;
using Target = Strided<char>;

/// One register tile: out = alpha * (start + A * B + partial) + beta * c. Null pointers drop their terms.
struct TileCall {
    Source a;   ///< Contiguous along m; `ld` leads to the next word along k.
    Source b;   ///< `ld` leads to the next column.
    i64 b_step; ///< To B's next word along k.
    i64 steps;
    i64 rows;
    const char* start; ///< One value for each row.
    Source partial;
    Source c;
    Target out;
    const void* alpha;
    const void* beta;
    const char* ahead; ///< Columns that lie like B's, to prefetch meanwhile.
    bool narrow;       ///< Whether to round `out` to bf16. Only the kernels that multiply bf16 can.
};

/// Streaming kernels prefetch `bytes` ahead in each run of weights, and past its end carry on `next` from its start.
struct Lead {
    i64 bytes;
    i64 next;

    /// From a position that is `left` bytes short of the end of a run of `length`.
    [[nodiscard]] TESSELT_FN i64 from(i64 left, i64 length) const {
        return left > bytes ? bytes : bytes + next - length;
    }
};

/// Adds the dot products of a few lines of weights with a few tokens to `sums`.
struct DotCall {
    Source weights; ///< Read no further than `bytes`.
    i64 lines;
    i64 bytes;
    const char* tokens; ///< As `DotShape::pack_tokens` left them.
    char* sums;         ///< Line after line, with room for all of the kernel's lines and tokens, in whole vectors.
    Lead lead;
};

/// Adds the products of up to `sweep_steps` words of each line of weights with those of some tokens to `sums`.
struct SweepCall {
    Source weights; ///< Contiguous across lines; `ld` leads to the next element along k.
    i64 lines;
    i64 depth;
    Source tokens; ///< Lines that are padded with zeros to `sweep_steps` words.
    i64 token_count;
    char* sums; ///< For each panel's worth of lines, token after token.
    Lead lead;
};

/// Copies `lines` by `depth` elements. In panels, a register tile's rows lie together, word after word along k, and
/// `to.ld` leads to the next panel; otherwise it leads to the next line.
struct PackCall {
    Source from;
    i64 lines;
    i64 depth;
    Target to;
    bool* tiny = nullptr; ///< Packing panels sets it if `has_tiny` would hold.
};

/// `runs` times `count` elements, `stride` elements apart, to be rounded to `rounded` and laid side by side.
struct ConvertCall {
    Source from;
    i64 runs;
    i64 count;
    i64 stride;
    Type type;
    Type rounded;
    Target to;
};

/// How the elements of a patch, along one axis, fall into the blocks that share a scale.
struct BlockAxis {
    i64 first; ///< The patch's place in its first block.
    int shift;
    i64 scale_step; ///< To the next block's, in elements.
    i64 zero_step;

    [[nodiscard]] TESSELT_FN i64 block_of(i64 at) const { return (first + at) >> shift; }
    [[nodiscard]] TESSELT_FN i64 end_of_block(i64 at) const { return ((block_of(at) + 1) << shift) - first; }
};

struct PatchScales {
    const float* values; ///< Readable in whole runs along the axis whose step is 1.
    const u8* zeros;     ///< The usual zero point, with steps of 0, if the input has none.
    BlockAxis lines;
    BlockAxis k;
};

/// Scales what a `ConvertCall` wrote.
struct ScaleCall {
    Target to;
    i64 runs;
    i64 count;
    bool k_major;
    PatchScales scales;
};

/// Adds the dot products of narrow k-major weights with a few tokens to `sums`.
struct NarrowDotCall {
    Source weights;
    Type type;
    i64 lines;
    i64 depth;
    PatchScales scales; ///< Along k, blocks must begin where the reader's units do.
    Source tokens;      ///< Lines that are padded with zeros to whole units.
    Target sums;        ///< Token after token.
    i64 ahead;          ///< From the weights that are read to those that are prefetched.
};

/// One step of a small product: out = alpha * f(x, y) + beta * c, for `rows` by `cols` elements.
struct SmallStep {
    i64 rows;
    i64 cols;
    i64 depth;
    i64 x_ld;
    i64 y_ld;   ///< To the next column.
    i64 y_step; ///< To the next element along k.
    i64 c_ld;
    i64 out_ld;
    bool padded; ///< Whether `out` has room for whole vectors. A load cannot take its data from a partial store.
};

struct Scalars {
    double alpha;
    double beta;
};

/// C is null if beta is 0.
using SmallKernel = void (*)(const SmallStep&, const char* x, const char* y, const char* c, char* out, const Scalars&);

struct SmallKernels {
    static constexpr int most_cols = 8;
    static constexpr int most_dot_rows = 4;

    /// Register tiles, by vectors and by columns, less one. x is contiguous along the rows, and the tile's columns
    /// divide `cols`.
    SmallKernel outer[most_tile_vectors][most_cols];
    SmallKernel dots[3];      ///< Of k-major x and y, 1, 2 or 4 rows at a time.
    SmallKernel turn[5];      ///< The transpose of x, 1, 2, 4, 8 or 16 rows at a time.
    SmallKernel thin_turn[2]; ///< The same for many rows, and columns that fill a quarter or half of a vector.
    SmallKernel pad;          ///< Copies x into whole vectors, for tiles that cannot mask their loads.

    /// The most columns whose sums fit in the registers.
    static TESSELT_FN constexpr int cols_for(i64 vectors, int tile_vectors) {
        return vectors < tile_vectors ? most_cols : tile_cols;
    }
};

using TileKernel = void (*)(const TileCall&);
using NarrowDotKernel = void (*)(const NarrowDotCall&);
using PackKernel = void (*)(const PackCall&);

struct DotShape {
    int tokens;
    PackKernel pack_tokens;      ///< From k-major lines.
    bool (*run)(const DotCall&); ///< Writes nothing and returns false if `has_tiny` would hold for the weights.
};

/// Everything that depends on the multiply-add instruction.
struct Arithmetic {
    Type element; ///< The type that needs no converting, or `none`.
    int element_bytes;
    int group;      ///< Elements in a word.
    int word_bytes; ///< Also the size of a sum.
    int vector_bytes;
    int tile_vectors;
    int dot_lines;
    int dot_shapes;
    bool masked_loads; ///< Whether tile kernels can read a ragged A in place.

    TileKernel tile[most_tile_vectors][tile_cols]; ///< By vectors and by columns, less one.
    TileKernel wide_tile;           ///< One vector by twice `tile_cols`: enough sums to hide the latency.
    DotShape dot[most_dot_shapes];  ///< For ever more tokens.
    i64 (*sweep)(const SweepCall&); ///< Returns the lines done: all, or those before `has_tiny` would hold.
    PackKernel pack_panels[2];      ///< By whether the source is k-major.
    PackKernel pack_lines[2];
    void (*convert)(const ConvertCall&);
    void (*add_parts)(Target parts, i64 count, i64 rows); ///< Adds the others to the first, in order and whole vectors.

    /// Set where sums are f32. `widen` converts to f32, whatever the element is.
    void (*widen)(const ConvertCall&);
    void (*scale)(const ScaleCall&);

    /// By the weights' type, and by tokens less one. Many are null, and `unflushed` has them for one token only.
    NarrowDotKernel narrow_dot[static_cast<int>(Type::u4) + 1][most_narrow_tokens];

    const SmallKernels* small; ///< Set where a word is one element.

    /// Set where the instruction wants one side unsigned. Kernels add 128 to B or the weights, and these give the
    /// `start` that cancels it.
    void (*panel_start)(const char* panel, i64 steps, char* start);
    void (*add_line_starts)(Source lines, i64 count, i64 bytes, char* starts);

    /// Set where the instruction flushes subnormals. `unflushed` takes the same operands and does not; the two give
    /// the same bits unless `has_tiny` finds something.
    const Arithmetic* unflushed;
    bool (*has_tiny)(Source lines, i64 count, i64 bytes);

    [[nodiscard]] TESSELT_FN int panel_bytes() const { return tile_vectors * vector_bytes; }

    /// Whether tile kernels can read `rows` of an A that needs no converting where they lie.
    [[nodiscard]] TESSELT_FN bool reads_in_place(const Input& a, i64 rows) const {
        return group == 1 && !a.k_major && (masked_loads || ((rows * word_bytes) & (vector_bytes - 1)) == 0);
    }

    /// From one column of sums to the next. An odd number of cache lines keeps neighbours in different sets.
    [[nodiscard]] TESSELT_FN i64 column_bytes(i64 rows) const {
        return round_up(rows * word_bytes, cache_line) | cache_line;
    }

    /// The columns of the next tile, when `left` remain and there are `rows` in all.
    [[nodiscard]] TESSELT_FN i64 strip_cols(i64 rows, i64 left) const {
        if (left >= 2 * tile_cols) {
            return rows * word_bytes <= vector_bytes ? 2 * tile_cols : tile_cols;
        }
        // A last tile of one or two would wait for its own sums. The two halves of a complex column stay together.
        return left <= tile_cols ? left : left <= tile_cols + 2 ? tile_cols - 2 : tile_cols;
    }
    [[nodiscard]] TESSELT_FN TileKernel tile_for(i64 vectors, i64 cols) const {
        return cols > tile_cols ? wide_tile : tile[vectors - 1][cols - 1];
    }

    // The divisors are powers of two, and small problems would feel a real division.
    [[nodiscard]] TESSELT_FN i64 panel_rows() const { return panel_bytes() >> __builtin_ctz(word_bytes); }
    [[nodiscard]] TESSELT_FN i64 words(i64 elements) const { return (elements + group - 1) >> __builtin_ctz(group); }
    [[nodiscard]] TESSELT_FN i64 vectors(i64 words) const {
        return (words * word_bytes + vector_bytes - 1) >> __builtin_ctz(vector_bytes);
    }
};

/// Room for a value of any type in which the epilogue computes.
struct alignas(8) AnyValue {
    char bytes[16];
};

/// Runs the epilogue on a block of D. Complex sums are those of the real product, in which each line has become two.
struct FinishCall {
    const Gemm* gemm;
    const void* factors;
    Source sums; ///< Column-major, and readable up to a whole run past each column.
    i64 batch;
    i64 row;
    i64 col;
    i64 rows;
    i64 cols;
    char* row_sums; ///< For `Bias::gradient_d`: added to, and stored after D's last column.
    AnyValue* amax;
    const char* up; ///< With a gate: the other half's sums, which lie like `sums`.
};

using FinishKernel = void (*)(const FinishCall&);

struct Finishers {
    FinishKernel f32;
    FinishKernel f64;
    FinishKernel i32;
    FinishKernel i32_in_f32;
    FinishKernel c32;
    FinishKernel c64;
    FinishKernel gated[2];    ///< By whether the sums are integers.
    FinishKernel layer[2][3]; ///< By whether the sums are integers, and by D's type: f32, f16 or bf16.
};

/// The kernels for one level of one architecture.
struct InstructionSet {
    const char* name;
    const char* arch; ///< Names the tables, which levels with the same vectors share.
    const Arithmetic* f32;
    const Arithmetic* f64;
    const Arithmetic* i8;
    const Arithmetic* bf16; ///< Null if bf16 is widened to f32.
    const Finishers* finishers;
};

extern const InstructionSet generic_kernels;
extern const InstructionSet avx2_kernels;
extern const InstructionSet avx512_kernels;
extern const InstructionSet avx512_vnni_kernels;
extern const InstructionSet avx512_bf16_kernels;

} // namespace tesselt::cpu
