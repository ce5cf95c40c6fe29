// Applies block scales to elements that have been converted, and are still in L1.
#pragma once

#include "cpu/simd/math.hpp"
#include "kernels/common/quantised.hpp"

namespace tesselt::cpu {

template <class Math> class BlockScaler {
public:
    __attribute__((flatten)) static void run(const ScaleCall& given) {
        const ScaleCall call = given;
        const BlockAxis& along = call.k_major ? call.scales.k : call.scales.lines;
        const BlockAxis& across = call.k_major ? call.scales.lines : call.scales.k;
        for (i64 run = 0; run < call.runs; ++run) {
            auto* elements = reinterpret_cast<Element*>(call.to.data + run * call.to.ld);
            const float* scales = call.scales.values + across.block_of(run) * across.scale_step;
            const u8* zeros = call.scales.zeros + across.block_of(run) * across.zero_step;
            if (along.shift == 0 && along.scale_step == 1 && !call.k_major) {
                scale_each(elements, call.count, scales);
                continue;
            }
            for (i64 at = 0; at < call.count; scales += along.scale_step, zeros += along.zero_step) {
                const i64 end = lesser(along.end_of_block(at), call.count);
                scale_alike(elements + at, end - at, *scales, static_cast<float>(*zeros - usual_zero_point));
                at = end;
            }
        }
    }

private:
    using Element = typename Math::Element;
    static constexpr int unit = 32;

    static TESSELT_FN Element scaled(Element element, float scale, float offset) {
        return encode<Math::element>((decode<float, Math::element>(element) - offset) * scale);
    }

    static TESSELT_FN void scale_each(Element* __restrict elements, i64 count, const float* __restrict scales) {
        for (i64 at = 0; at < count; at += unit) {
            for (int i = 0; i < unit; ++i) {
                elements[at + i] = scaled(elements[at + i], scales[at + i], 0);
            }
        }
    }

    /// What follows the elements is written back as it was.
    static TESSELT_FN void scale_alike(Element* elements, i64 count, float scale, float offset) {
        for (; count >= unit; count -= unit, elements += unit) {
            if constexpr (Math::element == Type::bf16) {
                // Each half of a word is widened where it lies, which needs no shuffles.
                const auto words = load<typename Math::Words>(elements);
                const auto even = (bits_as<typename Math::Sums>(words << 16) - offset) * scale;
                const auto odd = (bits_as<typename Math::Sums>(words & 0xffff0000) - offset) * scale;
                store(elements, round_to_bf16<Math>(even) >> 16 | (round_to_bf16<Math>(odd) & 0xffff0000));
            } else {
                for (int i = 0; i < unit; ++i) {
                    elements[i] = scaled(elements[i], scale, offset);
                }
            }
        }
        if (count > 0) {
            for (int i = 0; i < unit; ++i) {
                const Element value = scaled(elements[i], scale, offset);
                elements[i] = i < static_cast<int>(count) ? value : elements[i];
            }
        }
    }
};

} // namespace tesselt::cpu
