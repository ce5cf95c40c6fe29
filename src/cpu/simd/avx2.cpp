// AVX2 with FMA and F16C.
#include "cpu/simd/tables.hpp"

#include <immintrin.h>

namespace tesselt::cpu {
namespace {

struct Avx2 {
    static constexpr int bytes = 32;
    static constexpr int tile_vectors = 2;
    static constexpr int dot_lines = 4;
    static constexpr int dot_vectors = 3;
    static constexpr bool has_masks = false;
    static constexpr bool has_f16 = true;

    static TESSELT_FN __m256 fused(__m256 a, __m256 b, __m256 c) { return _mm256_fmadd_ps(a, b, c); }
    static TESSELT_FN __m256d fused(__m256d a, __m256d b, __m256d c) { return _mm256_fmadd_pd(a, b, c); }
    template <class V> static TESSELT_FN V dot_shorts(V a, V b) {
        return bits_as<V>(_mm256_madd_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
    }

    static TESSELT_FN __m256i repeat(__m128i piece) { return _mm256_broadcastsi128_si256(piece); }

    template <class V> static TESSELT_FN __m256 pick(const u32* table, V codes) {
        const auto indices = bits_as<__m256i>(codes);
        return _mm256_blendv_ps(_mm256_permutevar8x32_ps(load<__m256>(table), indices),
                                _mm256_permutevar8x32_ps(load<__m256>(table + 8), indices),
                                bits_as<__m256>(codes << 28));
    }

    template <class V> static TESSELT_FN V in_register(V value) {
        asm("" : "+x"(value));
        return value;
    }

    template <class V> static TESSELT_FN __m256 from_f16(V halves) { return _mm256_cvtph_ps(bits_as<__m128i>(halves)); }
    static TESSELT_FN __m128i extend(const i8* from, short /*to*/) { return _mm_cvtepi8_epi16(_mm_loadu_si64(from)); }
    static TESSELT_FN __m256i extend(const i8* from, i32 /*to*/) { return _mm256_cvtepi8_epi32(_mm_loadu_si64(from)); }
    static TESSELT_FN __m256i extend(const u16* from, i32 /*to*/) { return _mm256_cvtepu16_epi32(load<__m128i>(from)); }
    static TESSELT_FN __m128i to_f16(__m256 values) { return _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT); }
};

} // namespace

constexpr InstructionSet avx2_kernels = instruction_set<Avx2>("avx2", "avx2");

} // namespace tesselt::cpu
