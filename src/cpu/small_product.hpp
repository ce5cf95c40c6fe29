#pragma once

#include "cpu/scratch.hpp"

#include <array>

namespace tesselt::cpu {

/// One batch of a small f32 or f64 product, as a short list of kernel calls that is worked out once.
class SmallProduct {
public:
    static constexpr i64 longest_side = 80;

    /// `math` must have small kernels, and C and D dense columns of its type.
    SmallProduct(const Arithmetic& math, const Gemm& gemm);

    /// C is null if beta is 0.
    TESSELT_FN void run(const char* a, const char* b, const char* c, char* d, const Scalars& scalars) const {
        char* const spare = uses_spare_ ? Scratch::mine().panels : nullptr;
        const std::array<const char*, 3> inputs{a, b, spare};
        for (const Call* call = calls_.data(); call != calls_.data() + count_; ++call) {
            const char* x = inputs[call->x.matrix] + call->x.offset;
            const char* y = inputs[call->y.matrix] + call->y.offset;
            if (call->step.padded) {
                call->kernel(call->step, x, y, nullptr, spare + call->out_offset, unscaled);
            } else {
                call->kernel(call->step, x, y, c != nullptr ? c + call->c_offset : nullptr, d + call->out_offset,
                             scalars);
            }
        }
    }

private:
    class Planner;

    static constexpr Scalars unscaled{1, 0};

    enum Matrix : u8 { in_a, in_b, in_spare };

    struct Place {
        Matrix matrix;
        i64 offset;
    };

    /// Padded steps write to the spare memory, and the others to D.
    struct Call {
        SmallKernel kernel;
        SmallStep step;
        Place x;
        Place y;
        i64 c_offset;
        i64 out_offset;
    };

    /// D's rows are in two parts at most. Each has one step that rearranges, and two widths of tile in each panel.
    static constexpr i64 least_panel_rows = 4;
    static constexpr std::size_t most_calls = 2 * (1 + 2 * longest_side / least_panel_rows);

    std::size_t count_ = 0;
    bool uses_spare_ = false;
    std::array<Call, most_calls> calls_;
};

} // namespace tesselt::cpu
