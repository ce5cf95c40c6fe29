// One solution of the portable family.
#pragma once

#include "core/backend.hpp"
#include "gpu/driver.hpp"
#include "gpu/passes/passes.hpp"
#include "kernels/portable/config.hpp"

#include <memory>

namespace tesselt::portable {

/// The most blocks in one launch. With their threads they stay below HIP's limit of 2^32.
inline constexpr i64 most_blocks = i64{1} << 22;

/// Blocks spread over all units before any unit takes a second, so a limit on units is a limit on blocks.
inline u32 blocks_for(i64 work, const Gemm& gemm, const gpu::Hardware& hardware) {
    return static_cast<u32>(lesser<i64>(work, gemm.unit_limit < hardware.units ? gemm.unit_limit : most_blocks));
}

/// `Solver`'s `fit` and `launch`, for problems whose inputs the solution's kernel can multiply.
class Method {
public:
    Method() = default;
    Method(const Method&) = delete;
    Method& operator=(const Method&) = delete;
    virtual ~Method() = default;

    [[nodiscard]] virtual SolutionInfo info() const = 0;
    /// Whether its estimate is worth working out. It always is for some tile that does not split K.
    [[nodiscard]] virtual bool may_win(const Gemm& gemm) const = 0;
    [[nodiscard]] virtual Fit fit(Choice choice, const Gemm& gemm, std::size_t workspace_bytes) const = 0;
    virtual void launch(Choice choice, const Gemm& gemm, Workspace workspace, Stream stream) const = 0;
};

/// With `splits`, blocks share the K of each tile, and `reduce` sums their results.
std::unique_ptr<Method> make_tile_method(const gpu::Driver& driver, const gpu::ReduceSplits& reduce,
                                         const TileConfig& config, bool splits);

/// `tiles`, which must not split K, but with a faster bias gradient of D where there is a workspace. `width` is theirs.
std::unique_ptr<Method> with_strips(std::unique_ptr<Method> tiles, const gpu::SumRows& sum_rows, int width);

/// `side` is that of the squares into which it cuts a matrix.
std::unique_ptr<Method> make_tiny_method(const gpu::Driver& driver, const TinyConfig& config, u32 side);

} // namespace tesselt::portable
