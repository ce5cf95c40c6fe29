// Small kernels that any family may enqueue before or after its own. Estimates are what a pass adds to its
// predecessor's time, in microseconds.
#pragma once

#include "core/backend.hpp"
#include "gpu/catalogue.hpp"
#include "gpu/driver.hpp"

#include <array>
#include <vector>

namespace tesselt::gpu {

/// Sums the partial results of a split K in a fixed order and applies the whole epilogue, amax included.
///
/// The partials have the type `gemm.sum_type` and the layout [batch][part][n][ld], on a 16-byte boundary. The rows
/// from m to ld may hold anything.
class ReduceSplits {
public:
    explicit ReduceSplits(const Driver& driver);

    [[nodiscard]] static i64 ld(const Gemm& gemm) { return round_up(gemm.m, 4); }

    /// The same product with no epilogue, whose batch `b * parts + p` of D is part p of batch b.
    [[nodiscard]] static Gemm into_partials(const Gemm& gemm, void* partials);

    /// Gives the partials' size as `workspace_bytes`, for the caller to compare with what it has. It refuses
    /// `Bias::gradient_d`, and partials of 2^31 elements or more.
    [[nodiscard]] Fit fit(const Gemm& gemm, int parts) const;

    void launch(const Gemm& gemm, const void* partials, int parts, Stream stream) const;

private:
    const Driver& driver_;
    std::array<KernelId, 5> kernels_{};
};

/// Sums each row of a real input over k, in a fixed order and with no workspace.
class SumRows {
public:
    explicit SumRows(const Driver& driver);

    [[nodiscard]] double us(const Input& input, i64 rows, i64 k, i64 batch) const;

    /// The sum of row i goes to element i of `sums`, a dense vector of any real type. k may be 0.
    void launch(const Input& input, i64 rows, i64 k, i64 batch, const View& sums, Stream stream) const;

    /// `Bias::gradient_a` and `gradient_b`. For any other problem these are 0 and do nothing.
    [[nodiscard]] double us(const Gemm& gemm) const;
    void launch(const Gemm& gemm, Stream stream) const;

private:
    const Driver& driver_;
    std::array<KernelId, 3> kernels_{};
};

/// Zeroes a few bytes. Unlike the driver's memset, it lets its neighbours in the stream overlap.
class ZeroBytes {
public:
    explicit ZeroBytes(const Driver& driver);

    static constexpr double us = 0.8;

    void launch(void* data, std::size_t bytes, Stream stream) const;

private:
    const Driver& driver_;
    KernelId kernel_;
};

/// Zeroes the columns of D, and of an auxiliary output, that lie past the last group.
class ZeroRest {
public:
    explicit ZeroRest(const Driver& driver);

    static constexpr double us = 1;

    void launch(const Gemm& gemm, Stream stream) const;

private:
    const Driver& driver_;
    KernelId kernel_;
};

/// The part of `portable_kernels` that these need.
std::vector<KernelSource> pass_kernels();

} // namespace tesselt::gpu
