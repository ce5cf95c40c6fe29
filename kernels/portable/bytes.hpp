// Rearranging the bytes of registers, and moving chunks that no aligned instruction can.
#pragma once

#include "kernels/common/element_io.hpp"
#include "kernels/portable/config.hpp"
#include "kernels/ptx/async_copy.hpp"

namespace tesselt::portable {

using Chunk = Packed<u32, 4>;

template <class T> TESSELT_FN T& object_at(char* address) { return *reinterpret_cast<T*>(address); }
template <class T> TESSELT_FN const T& object_at(const char* address) { return *reinterpret_cast<const T*>(address); }

/// A value that the compiler must keep in a register, because it no longer knows how to work it out again.
template <class T> TESSELT_FN T pinned(T value) {
#if defined(__CUDA_ARCH__)
    if constexpr (sizeof(T) == 8) {
        asm volatile("" : "+l"(value));
    } else {
        asm volatile("" : "+r"(value));
    }
#elif defined(__HIP_DEVICE_COMPILE__)
    asm volatile("" : "+v"(value));
#endif
    return value;
}

/// What follows from this is worked out here. Otherwise that of every main loop would be, at the kernel's start.
TESSELT_FN u32 fresh_thread_index() { return pinned(thread_index()); }

/// A kernel's arguments, to be read again from here on. AMD's scalar registers cannot hold them all through a loop.
template <class Arguments> TESSELT_FN const Arguments& fresh_arguments(const Arguments& arguments) {
#if defined(__HIP_DEVICE_COMPILE__)
    auto* constant = (const __attribute__((address_space(4))) Arguments*)&arguments;
    asm volatile("" : "+s"(constant));
    return *(const Arguments*)constant;
#else
    return arguments; // NOLINT(bugprone-return-const-ref-from-parameter): they outlive the kernel.
#endif
}

/// `pinned`, for an address in shared memory. On sm_90 that memory's own address takes three slow instructions.
TESSELT_FN char* pinned_shared(char* address) {
#if defined(__CUDA_ARCH__)
    return static_cast<char*>(__cvta_shared_to_generic(pinned(static_cast<u32>(__cvta_generic_to_shared(address)))));
#else
    return address;
#endif
}

/// A conditional store to shared memory. With a branch, the compiler would not share address arithmetic among stores.
template <class T> TESSELT_FN void store_if(bool wanted, char* target, T value) {
#if defined(__CUDA_ARCH__)
    const auto address = static_cast<u32>(__cvta_generic_to_shared(target));
    if constexpr (sizeof(T) == 8) {
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.f64 [%1], %2; }" ::"r"(u32{wanted}),
                     "r"(address), "d"(value));
    } else {
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.f32 [%1], %2; }" ::"r"(u32{wanted}),
                     "r"(address), "f"(value));
    }
#else
    if (wanted) {
        object_at<T>(target) = value;
    }
#endif
}

/// How far an address is past a chunk's boundary.
TESSELT_FN u32 shift_of(const char* address) { return reinterpret_cast<u64>(address) % chunk_bytes; }

/// Each hexadecimal digit of `selector` picks one of the eight bytes of `low` and `high`.
template <u32 selector> TESSELT_FN u32 pick_bytes(u32 low, u32 high) {
#if defined(__CUDA_ARCH__)
    return __byte_perm(low, high, selector);
#elif defined(__HIP_DEVICE_COMPILE__)
    constexpr u32 spread =
        (selector & 0xf) | (selector & 0xf0) << 4 | (selector & 0xf00) << 8 | (selector & 0xf000) << 12;
    return __builtin_amdgcn_perm(high, low, spread);
#else
    const u64 both = u64{high} << 32 | low;
    const auto byte = [&](int i) { return static_cast<u32>(both >> (selector >> 4 * i & 7) * 8 & 0xff) << 8 * i; };
    return byte(0) | byte(1) | byte(2) | byte(3);
#endif
}

/// The 16 bytes that begin `shift` bytes into `low` and continue in `high`.
TESSELT_FN Chunk shifted_chunk(const Chunk& low, const Chunk& high, u32 shift) {
    u32 words[8];
    for_each_element<8>([&](int i) { words[i] = i < 4 ? low.at[i % 4] : high.at[i % 4]; });
    for_each_element<6>([&](int i) { words[i] = (shift & 8) != 0 ? words[i + 2] : words[i]; });
    for_each_element<5>([&](int i) { words[i] = (shift & 4) != 0 ? words[i + 1] : words[i]; });
    Chunk chunk;
    for_each_element<4>([&](int i) {
#if defined(__CUDA_ARCH__)
        chunk.at[i] = __funnelshift_r(words[i], words[i + 1], shift * 8);
#else
        chunk.at[i] = static_cast<u32>((u64{words[i + 1]} << 32 | words[i]) >> shift % 4 * 8);
#endif
    });
    return chunk;
}

/// AMD's loads take any address.
TESSELT_FN Chunk load_unaligned(const char* source) {
    struct Bytes {
        char at[chunk_bytes];
    };
#if defined(__HIP_DEVICE_COMPILE__) // A load that might be from LDS would be waited for with every read of LDS.
    Chunk chunk;
    __builtin_memcpy(&chunk, (const __attribute__((address_space(1))) Bytes*)source, sizeof chunk);
    return chunk;
#else
    return bits_as<Chunk>(object_at<Bytes>(source));
#endif
}

TESSELT_FN void copy_bytes(char* target, const char* source, int count) {
    TESSELT_ROLLED
    for (int i = 0; i < count; ++i) {
        target[i] = source[i];
    }
}

/// How many bytes of a chunk are valid, if `left` remain from its start.
TESSELT_FN u32 valid_bytes(int left) { return lesser(greater(left, 0), chunk_bytes); }

/// The low bits of the address of the chunk in which an operand ends. Another chunk that shares them is only slower.
struct LastChunk {
    u32 bits = 1; ///< No chunk has this address.

    static TESSELT_FN LastChunk of(const char* end) {
        return {static_cast<u32>(reinterpret_cast<u64>(end)) & ~u32{chunk_bytes - 1}};
    }

    [[nodiscard]] TESSELT_FN bool exists() const { return bits != 1; }

    /// Fills a chunk with the source's first `valid` bytes and then zeros. An asynchronous copy reads no more either,
    /// but compute-sanitizer takes it to read the whole chunk, and would report this one in every program.
    TESSELT_FN void copy(char* target, const char* source, u32 valid) const {
        const bool bytewise = static_cast<u32>(reinterpret_cast<u64>(source)) == bits;
        ptx::copy_part_async(!bytewise, target, source, valid);
        if (bytewise) {
            object_at<Chunk>(target) = {};
            copy_bytes(target, source, valid);
        }
    }
};

} // namespace tesselt::portable
