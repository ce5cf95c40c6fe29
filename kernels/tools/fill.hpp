// Test data. An element depends only on the seed and its offset, so inputs whose batches overlap are well defined.
#pragma once

#include "kernels/tools/tensor.hpp"

namespace tesselt::tools {

enum class Values : u8 {
    constant,     ///< 1
    integers,     ///< -3 to 3, which every type holds.
    normal,       ///< A sum of eight uniform numbers, with mean 0 and variance 1.
    centred,      ///< Uniform from -1/2 to 1/2.
    positive,     ///< Uniform from 0 to 1.
    sines,        ///< Of the offset.
    cosines,      ///< Of the offset.
    exact_scales, ///< Short binary fractions other than 1, or small integers if the type has no fractions.
    scales,       ///< Uniform from 1/2 to 3/2.
    powers,       ///< 1/4, 1/2, 1 or 2.
};

/// One index for each element, or for each run of 32 columns if elements share bytes.
struct Fill {
    static constexpr const char* kernel = "tools_fill";

    Tensor tensor;
    Values values;
    double factor;
    u64 seed;

    [[nodiscard]] TESSELT_FN i64 count() const { return tensor.size.row * runs() * tensor.size.batch; }

    TESSELT_FN void operator()(i64 index) const {
        if (!shares_bytes()) {
            set(tensor.place(index));
            return;
        }
        const Place run = place_at(index, runs(), tensor.size.row);
        TESSELT_ROLLED
        for (i64 col = 32 * run.row; col < lesser(32 * run.row + 32, tensor.size.col); ++col) {
            set({run.col, col, run.batch});
        }
    }

private:
    [[nodiscard]] TESSELT_FN bool shares_bytes() const { return width_of(tensor.type) < 8; }
    [[nodiscard]] TESSELT_FN i64 runs() const {
        return shares_bytes() ? ceil_div(tensor.size.col, 32) : tensor.size.col;
    }

    TESSELT_FN void set(Place at) const {
        const int parts = parts_of(tensor.type);
        for (int part = 0; part < parts; ++part) {
            const double value = factor * draw(tensor.offset(at) * parts + part);
            tensor.set_bits(at, part, encoded(value, part_type(tensor.type)));
        }
    }

    [[nodiscard]] TESSELT_FN double draw(i64 offset) const {
        const u64 bits = scramble(seed + static_cast<u64>(offset));
        switch (values) {
        case Values::constant: return 1;
        case Values::integers: return static_cast<int>((bits >> 32) * 7 >> 32) - 3;
        case Values::normal: return (byte_sum(bits) + fraction(scramble(bits)) - 1020.5) * (1 / 209.02);
        case Values::centred: return fraction(bits) - 0.5;
        case Values::positive: return fraction(bits);
        case Values::sines: return sine(static_cast<double>(offset));
        case Values::cosines: return sine(static_cast<double>(offset) + 1.5707963267948966);
        case Values::exact_scales: return exact_scale(static_cast<int>(bits >> 62));
        case Values::powers: return two_to(static_cast<int>(bits >> 62) - 2);
        default: return fraction(bits) + 0.5;
        }
    }

    [[nodiscard]] TESSELT_FN double exact_scale(int which) const {
        if (is_whole(tensor.type)) {
            return which < 2 ? which - 2 : which;
        }
        return which < 2 ? 0.25 * (which + 1) : 0.5 * (which + 1);
    }

    static TESSELT_FN double fraction(u64 bits) { return static_cast<double>(static_cast<i64>(bits >> 11)) * 0x1p-53; }

    static TESSELT_FN int byte_sum(u64 bits) {
        constexpr u64 low_bytes = 0x00ff00ff00ff00ff;
        return static_cast<int>(((bits & low_bytes) + (bits >> 8 & low_bytes)) * 0x0001000100010001 >> 48);
    }
};

} // namespace tesselt::tools
