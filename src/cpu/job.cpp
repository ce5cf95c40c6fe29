#include "cpu/job.hpp"

#include "kernels/common/epilogue.hpp"

#include <cstring>
#include <new>

namespace tesselt::cpu {
namespace {

template <class T> void raise_to(AnyValue& value, const AnyValue& other) {
    T mine;
    T theirs;
    std::memcpy(&mine, &value, sizeof mine);
    std::memcpy(&theirs, &other, sizeof theirs);
    value = theirs > mine ? other : value;
}

} // namespace

Job::Job(const InstructionSet& set, const Config& config, const Gemm& gemm)
    : gemm(gemm), config(config), arithmetic(arithmetic_for(set, gemm)), a(gemm.a, gemm.a_blocks, arithmetic),
      b(gemm.b, gemm.b_blocks, arithmetic), doubling(is_complex(gemm.sum_type) ? 1 : 0), m(gemm.m << doubling),
      n(gemm.n << doubling) {
    const Finishers& finishers = *set.finishers;
    switch (gemm.epilogue_type) {
    case Type::f64: read_factors<double>(finishers.f64); break;
    case Type::i32: read_factors<i32>(finishers.i32); break;
    case Type::c32: read_factors<Complex<float>>(finishers.c32); break;
    case Type::c64: read_factors<Complex<double>>(finishers.c64); break;
    default: read_factors<float>(gemm.sum_type == Type::i32 ? finishers.i32_in_f32 : finishers.f32); break;
    }
    if (gemm.gated) {
        finisher_ = finishers.gated[gemm.sum_type == Type::i32];
    }
    // The short epilogues need strides that a matrix may have at one size alone, and they fuse other operations.
    const bool only_alpha = beta == nullptr && gemm.bias_use != Bias::add && gemm.activation == Activation::none;
    const bool layer = k > 0 && is_layer(gemm, beta != nullptr) && (!gemm.invariant || only_alpha);
    plain = layer && only_scales(gemm, beta != nullptr);
    narrows = layer && only_narrows(arithmetic, gemm, beta != nullptr);
    const Type d = gemm.d.type;
    if (layer && gemm.epilogue_type == Type::f32 && (d == Type::f32 || d == Type::f16 || d == Type::bf16)) {
        finisher_ = finishers.layer[gemm.sum_type == Type::i32][d == Type::f32 ? 0 : d == Type::f16 ? 1 : 2];
    }
}

template <class T> void Job::read_factors(FinishKernel finisher) {
    static_assert(sizeof(Factors<T>) <= sizeof factors_);
    const auto& factors = *new (factors_) Factors<T>(Factors<T>::read(gemm));
    finisher_ = finisher;
    k = factors.product == T{} ? 0 : gemm.k;
    alpha = factors.product == Factors<T>::one() ? nullptr : &factors.product;
    beta = factors.addend == T{} ? nullptr : &factors.addend;
}

void Job::finish(const Block& block, i64 row, i64 rows, i64 col, i64 cols, Source sums, Worker& worker,
                 const char* up) const {
    finisher_({&gemm, factors_, sums, block.batch, (block.row + row) >> doubling, (block.col + col) >> doubling,
               rows >> doubling, cols >> doubling, worker.scratch.row_sums + row * arithmetic.word_bytes, &worker.amax,
               up});
}

void merge_amax(Type type, AnyValue& amax, const AnyValue& other) {
    switch (type) {
    case Type::f64: return raise_to<double>(amax, other);
    case Type::i32: return raise_to<i32>(amax, other);
    default: return raise_to<float>(amax, other);
    }
}

} // namespace tesselt::cpu
