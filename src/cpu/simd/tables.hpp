// Instantiates the kernels of an instruction set. Its `Simd` traits give:
//
//     bytes, tile_vectors, dot_lines, dot_vectors    the vector's size, and register tiles that fit
//     fused(a, b, c), dot_shorts(a, b)               multiply-adds
//     in_register(v)                                 keeps the compiler from loading v once for each use
//     repeat(piece)                                  fills a vector with a piece of 16 or 32 bytes
//     pick(table, codes)                             indexes 16 values with the low four bits of each lane
//     has_masks: load_masked, store_masked
//     has_f16: from_f16, to_f16, extend
//     for ByteMath: dot_bytes
//     for PairMath: dot_pairs, any_below, look_up
#pragma once

#include "cpu/simd/block_scales.hpp"
#include "cpu/simd/dot.hpp"
#include "cpu/simd/finish.hpp"
#include "cpu/simd/narrow_dot.hpp"
#include "cpu/simd/pack.hpp"
#include "cpu/simd/small.hpp"
#include "cpu/simd/sweep.hpp"
#include "cpu/simd/tile.hpp"

namespace tesselt::cpu {

template <class Math> consteval Arithmetic make_arithmetic();
template <class Math> constexpr Arithmetic arithmetic = make_arithmetic<Math>();

template <class Math, int tokens> constexpr void add_narrow_dots(Arithmetic& table) {
    const auto add = [&]<class Reader>(Type type, Reader) {
        table.narrow_dot[static_cast<int>(type)][tokens - 1] = NarrowDotTile<Math, Reader, tokens>::run;
    };
    add(Type::u4, NibbleReader<Math, Type::u4>{});
    add(Type::e2m1, NibbleReader<Math, Type::e2m1>{});
    if constexpr (Math::element == Type::bf16) {
        for (const Type type : {Type::i8, Type::e4m3, Type::e5m2, Type::e4m3_fnuz, Type::e5m2_fnuz}) {
            add(type, ByteReader<Math>{});
        }
    } else if constexpr (Math::Simd::has_f16) {
        add(Type::f16, WideningReader<Math, Type::f16>{});
        add(Type::bf16, WideningReader<Math, Type::bf16>{});
        add(Type::e4m3, WideningReader<Math, Type::e4m3>{});
        add(Type::i8, WideningReader<Math, Type::i8>{});
    }
}

template <class Math, int narrow_tokens> consteval Arithmetic multiplying_kernels() {
    using Simd = typename Math::Simd;
    Arithmetic table{};
    for_each_index<Simd::tile_vectors * tile_cols>([&](auto i) {
        table.tile[i / tile_cols][i % tile_cols] = RegisterTile<Math, i / tile_cols + 1, i % tile_cols + 1>::run;
    });
    for_each_index<Simd::dot_vectors*(__builtin_ctz(Math::lanes) + 1)>([&](auto i) {
        constexpr int spread = 1 << i / Simd::dot_vectors;
        constexpr int vectors = i % Simd::dot_vectors + 1;
        if constexpr (spread == 1 || 2 * vectors > Simd::dot_vectors) {
            using Tile = DotTile<Math, Math::lanes / spread, vectors>;
            table.dot[table.dot_shapes++] = {spread * vectors, Tile::pack_tokens, Tile::run};
        }
    });
    table.wide_tile = RegisterTile<Math, 1, 2 * tile_cols>::run;
    table.sweep = Sweep<Math>::run;
    if constexpr (same_type<typename Math::Sum, float>) {
        for_each_index<narrow_tokens>([&](auto i) { add_narrow_dots<Math, i + 1>(table); });
    }
    return table;
}

template <class Math> constexpr Arithmetic unflushed_arithmetic = multiplying_kernels<typename Math::Unflushed, 1>();

template <class Math> consteval Arithmetic make_arithmetic() {
    using Simd = typename Math::Simd;
    Arithmetic table = multiplying_kernels<Math, most_narrow_tokens>();
    table.element = Math::element;
    table.element_bytes = sizeof(typename Math::Element);
    table.group = Math::group;
    table.word_bytes = sizeof(typename Math::Word);
    table.vector_bytes = Simd::bytes;
    table.tile_vectors = Simd::tile_vectors;
    table.dot_lines = Simd::dot_lines;
    table.masked_loads = Simd::has_masks;
    table.pack_panels[0] = Packer<Math>::panels_from_columns;
    table.pack_panels[1] = Packer<Math>::panels_from_lines;
    table.pack_lines[0] = Packer<Math>::lines_from_columns;
    table.pack_lines[1] = Packer<Math>::lines_from_lines;
    table.convert = Converter<Math>::run;
    table.add_parts = add_parts<Math>;
    if constexpr (same_type<typename Math::Sum, float>) {
        table.widen = Converter<RealMath<Simd, Type::f32>>::run;
        table.scale = BlockScaler<Math>::run;
    }
    if constexpr (Math::group == 1) {
        table.small = &small_kernels<Math>;
    }
    if constexpr (Math::offsets) {
        table.panel_start = panel_start<Math>;
        table.add_line_starts = add_line_starts<Math>;
    }
    if constexpr (Math::flushes) {
        table.unflushed = &unflushed_arithmetic<Math>;
        table.has_tiny = has_tiny<Simd>;
    }
    return table;
}

template <class Simd>
constexpr Finishers finishers = {
    finish<Simd, float, float>,
    finish<Simd, double, double>,
    finish<Simd, i32, i32>,
    finish<Simd, i32, float>,
    finish<Simd, float, Complex<float>>,
    finish<Simd, double, Complex<double>>,
    {finish_gated<Simd, float>, finish_gated<Simd, i32>},
    {{finish_layer<Simd, float, Type::f32>, finish_layer<Simd, float, Type::f16>,
      finish_layer<Simd, float, Type::bf16>},
     {finish_layer<Simd, i32, Type::f32>, finish_layer<Simd, i32, Type::f16>, finish_layer<Simd, i32, Type::bf16>}}};

template <class Simd, class IntegerMath = ShortMath<Simd>>
consteval InstructionSet instruction_set(const char* name, const char* arch, const Arithmetic* bf16 = nullptr) {
    return {name,
            arch,
            &arithmetic<RealMath<Simd, Type::f32>>,
            &arithmetic<RealMath<Simd, Type::f64>>,
            &arithmetic<IntegerMath>,
            bf16,
            &finishers<Simd>};
}

} // namespace tesselt::cpu
