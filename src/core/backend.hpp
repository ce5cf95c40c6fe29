// The one interface between selection and a device.
#pragma once

#include "kernels/common/gemm.hpp"
#include "tesselt/device.hpp"
#include "tesselt/problem.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tesselt {

/// What tools need to know about a solution without knowing its family.
struct SolutionInfo {
    std::string name;   ///< Begins with the family and an underscore.
    std::string kernel; ///< The compiled kernel, which solutions that differ only in launch settings share.
    int tile_m = 0;     ///< What one block, or one cluster of blocks, computes.
    int tile_n = 0;
    int tile_k = 0;
    int stages = 1;  ///< Steps of `tile_k` in flight.
    int k_parts = 1; ///< Parts into which it cuts K; 0 if that depends on the problem.
};

/// A position in `Backend::solutions()`, valid in this process only, with the caller's overrides (0 for none).
struct Choice {
    std::uint32_t id = 0;
    std::uint16_t split_k = 0;
    std::uint16_t tile_band = 0;

    bool operator==(const Choice&) const = default;
};

/// How a solution would run a problem, or why it cannot.
struct Fit {
    const char* misfit = nullptr; ///< A string literal, or null if it fits.
    double us = 0;                ///< The cost model's estimate.
    std::size_t workspace_bytes = 0;

    explicit operator bool() const { return misfit == nullptr; }
};

/// The few solutions that a model thinks worth ranking. Filling it allocates nothing.
class Shortlist {
public:
    static constexpr std::size_t capacity = 64;

    void add(std::uint32_t id) { ids_.at(size_++) = id; }
    [[nodiscard]] std::span<const std::uint32_t> ids() const { return {ids_.data(), size_}; }

private:
    std::array<std::uint32_t, capacity> ids_{};
    std::size_t size_ = 0;
};

/// A list of solutions with a cost model and a way to launch them: a whole back end, or one family within it.
/// Everything is const and safe to call from any thread. Only `launch` may look at a problem's pointers.
class Solver {
public:
    Solver() = default;
    Solver(const Solver&) = delete;
    Solver& operator=(const Solver&) = delete;
    virtual ~Solver() = default;

    [[nodiscard]] virtual std::span<const SolutionInfo> solutions() const = 0;

    /// Takes tens of nanoseconds. Asking again with the `workspace_bytes` that it returned gives the same answer.
    [[nodiscard]] virtual Fit fit(Choice choice, const Gemm& gemm, std::size_t workspace_bytes) const = 0;

    /// Adds likely winners. A back end always adds one that fits, whatever the problem and the workspace.
    virtual void propose(const Gemm& gemm, std::size_t workspace_bytes, Shortlist& shortlist) const = 0;

    /// Enqueues a problem that fits. The workspace is aligned to `workspace_alignment` and has exactly the size that
    /// `fit` returned. Operands of the epilogue may have any alignment.
    virtual void launch(Choice choice, const Gemm& gemm, Workspace workspace, Stream stream) const = 0;
};

inline constexpr std::size_t workspace_alignment = 16;

class Shortcut;

class Backend : public Solver {
public:
    [[nodiscard]] virtual const DeviceInfo& info() const = 0;

    /// Sets a few bytes of the device's memory to zero, in stream order.
    virtual void zero(void* data, std::size_t bytes, Stream stream) const = 0;

    /// Null, unless the back end can gain from preparing this solution. Call it through `Shortcut::make`.
    [[nodiscard]] virtual std::unique_ptr<const Shortcut> shortcut(Choice choice, const Gemm& gemm) const;

    [[nodiscard]] std::optional<std::uint32_t> find(std::int32_t index) const;
    [[nodiscard]] std::optional<std::uint32_t> find(std::string_view name) const;

    /// Tells back ends apart, even when one takes the address of another that is gone. Never 0.
    [[nodiscard]] std::uint64_t serial() const { return serial_; }

protected:
    /// Call once `solutions()` is complete.
    void index_solutions();

private:
    static std::uint64_t next_serial();

    std::uint64_t serial_ = next_serial();
    std::unordered_map<std::int32_t, std::uint32_t> ids_;
};

/// A hash of the name. Bit 30 is always set, so the small indices of other libraries never select a kernel.
std::int32_t index_of(std::string_view name);

} // namespace tesselt
