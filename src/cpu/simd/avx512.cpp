// AVX-512 F, BW, DQ and VL, and on top of those VNNI, and BF16 with VBMI.
#include "cpu/simd/tables.hpp"

#include <immintrin.h>

namespace tesselt::cpu {
namespace {

struct Avx512 {
    static constexpr int bytes = 64;
    static constexpr int tile_vectors = 4;
    static constexpr int dot_lines = 6;
    static constexpr int dot_vectors = 4;
    static constexpr bool has_masks = true;
    static constexpr bool has_f16 = true;

    static TESSELT_FN __m512 fused(__m512 a, __m512 b, __m512 c) { return _mm512_fmadd_ps(a, b, c); }
    static TESSELT_FN __m512d fused(__m512d a, __m512d b, __m512d c) { return _mm512_fmadd_pd(a, b, c); }
    template <class V> static TESSELT_FN V dot_shorts(V a, V b) {
        return bits_as<V>(_mm512_madd_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
    }

    // VNNI, BF16 and VBMI are in assembly so that the compiler, which is not told of them, cannot use them elsewhere.
    // GCC also spills the sums around the intrinsics' casts.
    template <class V> static TESSELT_FN V dot_bytes(V sums, V unsigned_bytes, V signed_bytes) {
        asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_bytes), "v"(signed_bytes));
        return sums;
    }
    template <class Sums, class Words> static TESSELT_FN Sums dot_pairs(Sums sums, Words a, Words b) {
        asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
        return sums;
    }

    template <class V> static TESSELT_FN V in_register(V value) {
        asm("" : "+v"(value));
        return value;
    }

    template <class V> static TESSELT_FN bool any_below(V halves, short limit) {
        return _mm512_cmplt_epu16_mask(bits_as<__m512i>(halves), _mm512_set1_epi16(limit)) != 0;
    }

    static TESSELT_FN __mmask64 first(i64 count) { return _bzhi_u64(~u64{0}, lesser<i64>(count, bytes)); }
    static TESSELT_FN __m512i load_masked(const void* from, i64 count) {
        return _mm512_maskz_loadu_epi8(first(count), from);
    }
    template <class V> static TESSELT_FN void store_masked(void* to, V value, i64 count) {
        _mm512_mask_storeu_epi8(to, first(count), bits_as<__m512i>(value));
    }

    /// A masked store that spans two cache lines is slow even if it leaves one of them alone.
    template <int most, class V> static TESSELT_FN void store_masked_piece(void* to, V value, i64 count) {
        const auto all = bits_as<__m512i>(value);
        if constexpr (most <= 16) {
            _mm_mask_storeu_epi8(to, first(count), __builtin_shufflevector(all, all, 0, 1));
        } else {
            _mm256_mask_storeu_epi8(to, first(count), __builtin_shufflevector(all, all, 0, 1, 2, 3));
        }
    }

    template <class V> static TESSELT_FN __m512i pick(const u32* table, V codes) {
        return _mm512_maskz_permutexvar_epi32(0xffff, bits_as<__m512i>(codes), load<__m512i>(table));
    }
    template <class V> static TESSELT_FN __m512i pick(const u16* table, V codes) {
        return _mm512_permutexvar_epi16(bits_as<__m512i>(codes), repeat(load<__m256i>(table)));
    }

    /// Indexes 256 bytes with each byte. An instruction takes half of them, and leaves the other indices in place.
    template <class V> static TESSELT_FN V look_up(const char* table, V indices) {
        const auto half = [&](const char* part, __mmask64 which) __attribute__((always_inline)) {
            asm("vpermi2b %3, %2, %0%{%1%}" : "+v"(indices) : "Yk"(which), "v"(load<V>(part)), "v"(load<V>(part + 64)));
        };
        const __mmask64 upper = _mm512_movepi8_mask(bits_as<__m512i>(indices));
        half(table, _knot_mask64(upper));
        half(table + 128, upper);
        return indices;
    }

    // The unmasked forms set off a false warning in GCC 12's own header.
    static TESSELT_FN __m512i repeat(__m128i piece) { return _mm512_maskz_broadcast_i32x4(0xffff, piece); }
    static TESSELT_FN __m512i repeat(__m256i piece) { return _mm512_maskz_broadcast_i64x4(0xff, piece); }
    template <class V> static TESSELT_FN __m512 from_f16(V halves) {
        return _mm512_maskz_cvtph_ps(0xffff, bits_as<__m256i>(halves));
    }
    static TESSELT_FN __m256i extend(const i8* from, short /*to*/) { return _mm256_cvtepi8_epi16(load<__m128i>(from)); }
    static TESSELT_FN __m512i extend(const i8* from, i32 /*to*/) {
        return _mm512_maskz_cvtepi8_epi32(0xffff, load<__m128i>(from));
    }
    static TESSELT_FN __m512i extend(const u16* from, i32 /*to*/) {
        return _mm512_maskz_cvtepu16_epi32(0xffff, load<__m256i>(from));
    }
    static TESSELT_FN __m256i to_f16(__m512 values) {
        return _mm512_maskz_cvtps_ph(0xffff, values, _MM_FROUND_TO_NEAREST_INT);
    }
};

} // namespace

constexpr InstructionSet avx512_kernels = instruction_set<Avx512>("avx512", "avx512");
constexpr InstructionSet avx512_vnni_kernels = instruction_set<Avx512, ByteMath<Avx512>>("avx512_vnni", "avx512");
constexpr InstructionSet avx512_bf16_kernels =
    instruction_set<Avx512, ByteMath<Avx512>>("avx512_bf16", "avx512", &arithmetic<PairMath<Avx512>>);

} // namespace tesselt::cpu
