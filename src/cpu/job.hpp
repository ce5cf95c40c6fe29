// A call as the loops see it, and the blocks into which it is cut.
#pragma once

#include "cpu/config.hpp"
#include "cpu/factor.hpp"

namespace tesselt::cpu {

TESSELT_FN bool fits_in_bf16(const Input& input) { return input.rounded == Type::bf16 || is_fp8(input.rounded); }

/// Whether the epilogue is at most alpha, beta, a bias for each row and an activation, on dense columns.
TESSELT_FN bool is_layer(const Gemm& gemm, bool reads_c) {
    const bool bias_fits = gemm.bias_use == Bias::add ? gemm.bias.row == 1 : gemm.bias_use != Bias::gradient_d;
    return gemm.d.row == 1 && (!reads_c || gemm.c.row == 1) && bias_fits && gemm.aux_use == Aux::none &&
           !gemm.alpha_vector.present() && !gemm.scale_a.present() && !gemm.scale_b.present() && gemm.amax == nullptr &&
           gemm.scalars[d_scalar] == nullptr && !gemm.gated;
}

/// Whether a layer's epilogue is only alpha and a rounding that the tile kernel can do.
TESSELT_FN bool only_narrows(const Arithmetic& math, const Gemm& gemm, bool reads_c) {
    return math.element == Type::bf16 && gemm.d.type == Type::bf16 && !reads_c && gemm.activation == Activation::none &&
           gemm.bias_use != Bias::add;
}

TESSELT_FN bool only_scales(const Gemm& gemm, bool reads_c) {
    const Type type = gemm.sum_type;
    return gemm.activation == Activation::none && gemm.bias_use != Bias::add && gemm.epilogue_type == type &&
           gemm.d.type == type && (!reads_c || gemm.c.type == type) && !is_complex(type);
}

/// The kernels that multiply a problem's operands.
TESSELT_FN const Arithmetic& arithmetic_for(const InstructionSet& set, const Gemm& gemm) {
    switch (Factor::real_type(gemm.sum_type)) {
    case Type::f64: return *set.f64;
    case Type::i32: return *set.i8;
    default: return set.bf16 != nullptr && fits_in_bf16(gemm.a) && fits_in_bf16(gemm.b) ? *set.bf16 : *set.f32;
    }
}

/// What one thread multiplies at a time, in lines of the `Factor`s.
struct Block {
    i64 batch = 0;
    i64 row = 0;
    i64 rows = 0;
    i64 col = 0;
    i64 cols = 0;
    i64 k = 0;
    i64 depth = 0;
    Target part{};           ///< If set, the sums go here and skip the epilogue.
    bool next_batch = false; ///< Whether this thread goes on to the same block of the next batch.
};

/// Raises `amax` to `other`.
void merge_amax(Type type, AnyValue& amax, const AnyValue& other);

/// A thread's share of the state of a call.
struct Worker {
    Scratch& scratch = Scratch::mine();
    AnyValue amax{};
};

struct Job {
    Job(const InstructionSet& set, const Config& config, const Gemm& gemm);

    /// Runs the epilogue on some rows and columns of a block, counted from its corner. `up` is for a gate.
    void finish(const Block& block, i64 row, i64 rows, i64 col, i64 cols, Source sums, Worker& worker,
                const char* up = nullptr) const;

    /// Where a block begins in a C or D whose rows are next to each other.
    [[nodiscard]] Target corner(const View& view, i64 batch, i64 row, i64 col) const {
        const i64 size = size_of(view.type);
        return {view.origin(batch) + (col * view.col + row) * size, view.col * size};
    }

    [[nodiscard]] bool copies_sums() const { return plain && alpha == nullptr && beta == nullptr; }

    /// Elements of K to sum at a stretch: at most `words`, and about equal.
    [[nodiscard]] i64 stretch(i64 depth, i64 words) const {
        const i64 most = words * arithmetic.group;
        return depth <= most ? depth : lesser(round_up(ceil_div(depth, ceil_div(depth, most)), run_length), most);
    }

    const Gemm& gemm;
    const Config& config;
    const Arithmetic& arithmetic;
    Factor a;
    Factor b;
    int doubling; ///< 1 if each of the problem's lines is two lines of a `Factor`, as a shift.
    i64 m;
    i64 n;
    i64 k; ///< 0 if alpha is.

    /// Whether the epilogue is no more than alpha and beta, which the tile kernel applies in its registers.
    bool plain;
    bool narrows;      ///< See `only_narrows`.
    const void* alpha; ///< Null if it is 1.
    const void* beta;  ///< Null if it is 0.

private:
    template <class T> void read_factors(FinishKernel finisher);

    FinishKernel finisher_;
    AnyValue factors_[4];
};

/// Along one axis, blocks are multiples of `unit` lines, and no longer than `most`.
struct Limits {
    i64 unit;
    i64 most;
};

struct Blocking {
    Limits rows;
    Limits cols;
};

Blocking tiled_blocking(const Job& job);
void multiply_tiled(const Job& job, const Block& block, Worker& worker);

inline const Factor& weights_of(const Job& job) { return job.m >= job.n ? job.a : job.b; }

/// The smallest of `Arithmetic::dot` that takes this many tokens in the fewest passes.
int dot_shape_for(const Arithmetic& math, i64 tokens);

/// The kernels that take these weights as they are, or null if they are better converted first.
const NarrowDotKernel* narrow_dots_for(const Arithmetic& math, const Factor& weights, i64 tokens);

Blocking streamed_blocking(const Job& job);
void multiply_streamed(const Job& job, const Block& block, Worker& worker);

} // namespace tesselt::cpu
