// Copies an input to aligned lines of a 16-bit type that holds its values, after any rounding and block scales.
#pragma once

#include "kernels/common/device.hpp"
#include "kernels/common/element_io.hpp"
#include "kernels/passes/repack_arguments.hpp"
#include "kernels/passes/rounding.hpp"

namespace tesselt::passes {

/// The bits of `count` elements of a line, from element `first`. The rest are 0.
template <int V> TESSELT_FN void load_bits(Type type, const char* line, i64 first, int count, u32 (&bits)[V]) {
    const auto load = [&]<class Word>(Word) {
        for_each_element<V>([&](int v) { bits[v] = v < count ? reinterpret_cast<const Word*>(line)[first + v] : 0; });
    };
    if (is_sub_byte(type)) {
        for_each_element<V>(
            [&](int v) { bits[v] = v < count ? packed_code(type, reinterpret_cast<const u8*>(line), first + v) : 0; });
    } else {
        size_of(type) == 4 ? load(u32{}) : size_of(type) == 2 ? load(u16{}) : load(u8{});
    }
}

/// A thread writes one chunk.
TESSELT_FN void widen(const WidenArguments& arguments) {
    constexpr int count = 8;
    const Input& input = arguments.source;
    const Blocks& blocks = arguments.blocks;
    allow_next_kernel();
    const u32 index = block_index() * WidenArguments::threads + thread_index();
    u32 batch = index;
    const i64 first = i64{arguments.line_chunks.peel(batch)} * count;
    const i64 line = arguments.lines.peel(batch);
    wait_for_previous_kernel();
    if (index >= arguments.chunks) {
        return;
    }
    const auto inside = static_cast<int>(lesser<i64>(arguments.length - first, count));
    u32 bits[count];
    float values[count];
    load_bits(input.type, input.origin(batch) + bytes_of(input.type, line * input.ld), first, inside, bits);
    decode_and_round(input, bits, values);
    if (blocks.present() || input.type == Type::u4) {
        float zero = 0;
        float scale = 0;
        for_each_element<count>([&](int v) {
            if (v < inside && (v == 0 || !input.k_major)) { // A chunk of k lies within one block.
                const i64 block = block_index(blocks, batch, arguments.first_row + (input.k_major ? line : first + v),
                                              input.k_major ? first : line);
                zero = block_zero(blocks, input.type, block);
                scale = block_scale(blocks, block);
            }
            values[v] = (values[v] - zero) * scale;
        });
    }
    Packed<u16, count> chunk;
    for_each_element<count>([&](int v) {
        chunk.at[v] = arguments.type == Type::f16 ? encode<Type::f16>(values[v]) : encode<Type::bf16>(values[v]);
    });
    static_cast<Packed<u16, count>*>(arguments.target)[index] = chunk;
}

} // namespace tesselt::passes
