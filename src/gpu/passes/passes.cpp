#include "gpu/passes/passes.hpp"

#include "core/names.hpp"
#include "kernels/passes/arguments.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

namespace tesselt::gpu {
namespace {

using passes::ReduceArguments;
using passes::SumRowsArguments;
using passes::vector_length;

constexpr std::array sum_types{Type::f32, Type::f64, Type::i32, Type::c32, Type::c64};

std::size_t position_of(Type sum_type) { return std::ranges::find(sum_types, sum_type) - sum_types.begin(); }

template <std::size_t count> std::array<KernelId, count> kernels_of(const Driver& driver, const std::string& prefix) {
    std::array<KernelId, count> kernels{};
    for (std::size_t i = 0; i < count; ++i) {
        kernels[i] = driver.kernel(prefix + std::string(name_of(sum_types[i])));
    }
    return kernels;
}

u32 bits_to_hold(i64 count) { return std::bit_width(static_cast<u64>(std::max<i64>(count, 1) - 1)); }

double memory_us(const Hardware& hardware, double bytes) { return bytes / (hardware.memory_gb_per_s * 0.9e3); }

/// Teams grow until one round of loads covers the parts, or the GPU is full without them.
u32 team_bits(const Hardware& hardware, i64 vectors, int parts) {
    constexpr int parts_in_flight = 8;
    constexpr u32 most_bits = 5; // A block then still reads whole cache lines.
    return std::min({bits_to_hold(ceil_div(parts, parts_in_flight)), bits_to_hold(i64{hardware.units} * 1024 / vectors),
                     most_bits});
}

SumRowsArguments plan_sums(const Hardware& hardware, const Input& input, i64 rows, i64 k, i64 batch) {
    constexpr u32 thread_bits = std::countr_zero(SumRowsArguments::threads);
    SumRowsArguments plan{input, {}, rows, k, batch, 0, 0, 0, false};
    const i64 line = input.k_major ? k : rows;
    plan.vectors = passes::sums_vectors_of(input.type) && input.rounded == input.type && line % vector_length == 0 &&
                   input.alignment >= vector_length * size_of(input.type);
    const i64 run = plan.vectors ? vector_length : 1;
    const i64 blocks_wanted = i64{hardware.units} * 2;
    i64 group_rows = 0;
    if (input.k_major) {
        const u32 to_fill = bits_to_hold(blocks_wanted * SumRowsArguments::threads / (rows * batch));
        plan.width_bits = std::min({std::max(to_fill, 5U), bits_to_hold(k / run / 4), thread_bits});
        group_rows = SumRowsArguments::threads >> plan.width_bits;
    } else {
        // As narrow as one burst of memory if that is what it takes to occupy every unit.
        const u32 burst = bits_to_hold(64 / (run * size_of(input.type)));
        const u32 to_fill = bits_to_hold(rows * batch / run / blocks_wanted);
        const u32 beyond_k = thread_bits - std::min(bits_to_hold(k), thread_bits);
        plan.width_bits = std::min(std::max({std::min(to_fill, 5U), burst, beyond_k}), bits_to_hold(rows / run));
        group_rows = run << plan.width_bits;
    }
    plan.groups = ceil_div(rows, group_rows);
    plan.blocks = static_cast<u32>(std::min(plan.groups * batch, blocks_wanted * 8));
    return plan;
}

const Input* summed_input(const Gemm& gemm) {
    return gemm.bias_use == Bias::gradient_a ? &gemm.a : gemm.bias_use == Bias::gradient_b ? &gemm.b : nullptr;
}

} // namespace

ReduceSplits::ReduceSplits(const Driver& driver)
    : driver_(driver), kernels_(kernels_of<5>(driver, "pass_reduce_splits_")) {}

Gemm ReduceSplits::into_partials(const Gemm& gemm, void* partials) {
    Gemm product{};
    product.m = gemm.m;
    product.n = gemm.n;
    product.k = gemm.k;
    product.batch = gemm.batch;
    product.unit_limit = gemm.unit_limit;
    product.a = gemm.a;
    product.b = gemm.b;
    product.a_blocks = gemm.a_blocks;
    product.b_blocks = gemm.b_blocks;
    product.sum_type = product.epilogue_type = product.scale_type = gemm.sum_type;
    product.d = {partials, 1, ld(gemm), ld(gemm) * gemm.n, gemm.sum_type, false};
    const auto set_alpha = [&](auto one) { std::memcpy(product.alpha.bytes, &one, sizeof one); };
    const bool wide = gemm.sum_type == Type::f64 || gemm.sum_type == Type::c64;
    gemm.sum_type == Type::i32 ? set_alpha(1) : wide ? set_alpha(1.0) : set_alpha(1.0F);
    return product;
}

Fit ReduceSplits::fit(const Gemm& gemm, int parts) const {
    if (gemm.bias_use == Bias::gradient_d) {
        return {"a split K cannot give the bias gradient of D"};
    }
    const double elements = static_cast<double>(ld(gemm)) * gemm.n * gemm.batch * parts;
    if (elements >= 0x1p31) {
        return {"the partial sums would have 2^31 elements or more"};
    }
    const Hardware& hardware = driver_.hardware();
    const double bytes = elements * size_of(gemm.sum_type);
    const double still_cached = std::min(bytes, hardware.l2_bytes * 0.4);
    const double traffic = bytes - still_cached * 0.35 + elements / parts * size_of(gemm.d.type);
    return {nullptr, 1.5 + memory_us(hardware, traffic), static_cast<std::size_t>(bytes)};
}

void ReduceSplits::launch(const Gemm& gemm, const void* partials, int parts, Stream stream) const {
    const auto column_vectors = static_cast<u32>(ld(gemm) / vector_length);
    const auto matrix_vectors = static_cast<u32>(column_vectors * gemm.n);
    const auto vectors = static_cast<u32>(matrix_vectors * gemm.batch);
    const ReduceArguments arguments{gemm,
                                    partials,
                                    static_cast<u32>(parts),
                                    vectors,
                                    team_bits(driver_.hardware(), vectors, parts),
                                    Divisor::of(matrix_vectors),
                                    Divisor::of(column_vectors),
                                    passes::is_plain(gemm)};
    constexpr u32 threads = ReduceArguments::threads;
    const u32 shared_bytes = arguments.team_bits == 0 ? 0 : threads * vector_length * size_of(gemm.sum_type);
    driver_.launch({kernels_[position_of(gemm.sum_type)], ceil_div(vectors, threads >> arguments.team_bits), threads,
                    shared_bytes},
                   arguments, stream);
}

SumRows::SumRows(const Driver& driver) : driver_(driver), kernels_(kernels_of<3>(driver, "pass_sum_rows_")) {}

double SumRows::us(const Input& input, i64 rows, i64 k, i64 batch) const {
    const Hardware& hardware = driver_.hardware();
    const SumRowsArguments plan = plan_sums(hardware, input, rows, k, batch);
    const double bytes = static_cast<double>(rows) * k * batch * size_of(input.type);
    const double busy_share =
        std::min(1.0, static_cast<double>(plan.blocks) / hardware.units * (plan.vectors ? 1.4 : 0.5));
    return 2 + memory_us(hardware, bytes) / busy_share;
}

void SumRows::launch(const Input& input, i64 rows, i64 k, i64 batch, const View& sums, Stream stream) const {
    SumRowsArguments arguments = plan_sums(driver_.hardware(), input, rows, k, batch);
    arguments.sums = sums;
    const Type sum_type = is_integer(input.type) ? Type::i32 : input.type == Type::f64 ? Type::f64 : Type::f32;
    constexpr u32 threads = SumRowsArguments::threads;
    driver_.launch(
        {kernels_[position_of(sum_type)], arguments.blocks, threads, threads * vector_length * size_of(sum_type)},
        arguments, stream);
}

double SumRows::us(const Gemm& gemm) const {
    const Input* input = summed_input(gemm);
    return input == nullptr ? 0 : us(*input, input == &gemm.a ? gemm.m : gemm.n, gemm.k, gemm.batch);
}

void SumRows::launch(const Gemm& gemm, Stream stream) const {
    if (const Input* input = summed_input(gemm)) {
        launch(*input, input == &gemm.a ? gemm.m : gemm.n, gemm.k, gemm.batch, gemm.bias, stream);
    }
}

ZeroBytes::ZeroBytes(const Driver& driver) : driver_(driver), kernel_(driver.kernel("pass_zero_bytes")) {}

void ZeroBytes::launch(void* data, std::size_t bytes, Stream stream) const {
    driver_.launch({kernel_, 1, passes::ZeroArguments::threads}, passes::ZeroArguments{static_cast<u8*>(data), bytes},
                   stream);
}

ZeroRest::ZeroRest(const Driver& driver) : driver_(driver), kernel_(driver.kernel("pass_zero_rest")) {}

void ZeroRest::launch(const Gemm& gemm, Stream stream) const {
    constexpr u32 threads = passes::ZeroRestArguments::threads;
    // Usually there is nothing to do, so the grid is small enough to leave room for the next kernel.
    const auto blocks = static_cast<u32>(std::min<i64>(ceil_div(gemm.m * gemm.n, threads * 8), gemm.unit_limit));
    driver_.launch({kernel_, blocks, threads}, passes::ZeroRestArguments{gemm, blocks}, stream);
}

} // namespace tesselt::gpu
