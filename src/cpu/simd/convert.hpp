// Runs of elements, between any type and stride in memory and a type that arithmetic uses.
#pragma once

#include "cpu/simd/codes.hpp"

#include <type_traits>

namespace tesselt::cpu {

/// Loops over a run have a fixed length and no branches, so the compiler vectorises them, and an element's value
/// does not depend on its position.
template <class Simd, class T> struct Runs {
    static constexpr int length = run_length * 4 / static_cast<int>(sizeof(T));

    /// Fills up with zeros, except that a stride of 0 repeats its one value.
    __attribute__((noinline, flatten)) static void read(Type type, const char* from, i64 stride, i64 count, T* to) {
        alignas(cache_line) char dense[length * widest];
        if (stride != 1 || count < length) {
            gather(size_of(type), from, stride, count, dense);
            from = dense;
        }
        read_dense(type, from, 1, to);
    }

    __attribute__((noinline, flatten)) static void write(Type type, char* to, i64 stride, i64 count, const T* from) {
        alignas(cache_line) char dense[length * widest];
        const bool whole = stride == 1 && count >= length;
        visit_type<T>(type, [&](auto tag) { encode_all<decltype(tag)::type>(from, whole ? to : dense); });
        if (!whole) {
            scatter(size_of(type), dense, count, to, stride);
        }
    }

    /// The same as `read` on each of `runs` whole and dense runs.
    __attribute__((noinline, flatten)) static void read_dense(Type type, const char* from, i64 runs, T* to) {
        const auto decode_runs = [&](auto tag) {
            constexpr Type type = decltype(tag)::type;
            for (i64 at = 0; at < runs * length; at += length) {
                decode_all<type>(from + at * size_of(type), to + at);
            }
        };
        if constexpr (same_type<T, float>) {
            if (type == Type::ue8m0) {
                return decode_runs(TypeTag<Type::ue8m0>{});
            }
        }
        visit_type<T>(type, decode_runs);
    }

    template <Type type> static TESSELT_FN void decode_all(const char* __restrict from, T* __restrict to) {
        if constexpr (same_type<T, float> && Simd::has_f16 &&
                      (type == Type::f16 || type == Type::e4m3 || type == Type::e5m2)) {
            TESSELT_UNROLLED
            for (int i = 0; i < length; i += Simd::bytes / 4) {
                store(to + i, load_widened<Simd, type>(from + i * size_of(type)));
            }
        } else if constexpr (type == Type::ue8m0) {
            for (int i = 0; i < length; ++i) {
                to[i] = ue8m0_value(static_cast<u8>(from[i]));
            }
        } else {
            const auto* stored = reinterpret_cast<const Stored<type>*>(from);
            for (int i = 0; i < length; ++i) {
                to[i] = decode<T, type>(stored[i]);
            }
        }
    }

    template <Type type> static TESSELT_FN void encode_all(const T* __restrict from, char* __restrict to) {
        if constexpr (same_type<T, float> && Simd::has_f16 && type == Type::f16) {
            TESSELT_UNROLLED
            for (int i = 0; i < length; i += Simd::bytes / 4) {
                store(to + 2 * i, Simd::to_f16(load<Vector<float, Simd::bytes>>(from + i)));
            }
        } else {
            auto* stored = reinterpret_cast<Stored<type>*>(to);
            for (int i = 0; i < length; ++i) {
                stored[i] = encode<type>(from[i]);
            }
        }
    }

private:
    using Bytes = Vector<u8, Simd::bytes>;
    static constexpr int widest = complex_type<T> ? 16 : 8;

    /// Calls `visit` with a value as large as an element.
    template <class Visitor> static TESSELT_FN void visit_size(int size, Visitor visit) {
        switch (size) {
        case 1: return visit(u8{});
        case 2: return visit(u16{});
        case 4: return visit(u32{});
        case 8: return visit(u64{});
        default: return visit(AnyValue{});
        }
    }

    static TESSELT_FN void gather(int size, const char* from, i64 stride, i64 count, char* dense) {
        const i64 bytes = stride == 1 ? count * size : 0;
        for (i64 at = 0; at < length * widest; at += Simd::bytes) {
            store(dense + at, at < bytes ? load_first<Simd, Bytes>(from + at, bytes - at) : Bytes{});
        }
        visit_size(size, [&]<class Bits>(Bits) {
            if constexpr (sizeof(Bits) <= widest) {
                if (stride == 0) {
                    const auto value = load<Bits>(from);
                    for (int i = 0; i < length; ++i) {
                        store(dense + i * sizeof(Bits), value);
                    }
                }
                for (i64 i = 0; stride > 1 && i < lesser<i64>(count, length); ++i) {
                    store(dense + i * sizeof(Bits), load<Bits>(from + i * stride * sizeof(Bits)));
                }
            }
        });
    }

    static TESSELT_FN void scatter(int size, const char* dense, i64 count, char* to, i64 stride) {
        count = lesser<i64>(count, length);
        if (stride == 1) {
            for (i64 at = 0; at < count * size; at += Simd::bytes) {
                store_first<Simd>(to + at, load<Bytes>(dense + at), count * size - at);
            }
            return;
        }
        visit_size(size, [&]<class Bits>(Bits) {
            for (i64 i = 0; i < count; ++i) {
                store(to + i * stride * sizeof(Bits), load<Bits>(dense + i * sizeof(Bits)));
            }
        });
    }
};

template <class Math> class Converter {
public:
    static void run(const ConvertCall& given) {
        const ConvertCall call = given;
        if constexpr (same_type<T, float>) {
            switch (call.type) {
            case Type::u4: return read_codes<Math, NibbleReader<Math, Type::u4>>(call);
            case Type::e2m1: return read_codes<Math, NibbleReader<Math, Type::e2m1>>(call);
            case Type::e2m3: return read_codes<Math, SixBitReader<Math, Type::e2m3>>(call);
            case Type::e3m2: return read_codes<Math, SixBitReader<Math, Type::e3m2>>(call);
            default: break;
            }
        }
        if constexpr (Math::element == Type::bf16) {
            if (size_of(call.type) == 1 && call.rounded == call.type) {
                return read_codes<Math, ByteReader<Math>>(call);
            }
        }
        const bool as_read = same_type<T, Element> && call.stride == 1 && call.rounded == call.type;
        const i64 whole_runs = as_read ? call.count / length : 0;
        for (i64 i = 0; i < call.runs; ++i) {
            const char* from = call.from.data + i * call.from.ld;
            char* to = call.to.data + i * call.to.ld;
            Reader::read_dense(call.type, from, whole_runs, reinterpret_cast<T*>(to));
            for (i64 at = whole_runs * length; at < call.count; at += length) {
                convert_run(call, from + at * call.stride * size_of(call.type), call.count - at,
                            reinterpret_cast<Element*>(to) + at);
            }
        }
    }

private:
    using Simd = typename Math::Simd;
    using Element = typename Math::Element;
    using T = std::conditional_t<same_type<typename Math::Sum, u32>, i32, typename Math::Sum>;
    using Reader = Runs<Simd, T>;
    static constexpr int length = Reader::length;

    static TESSELT_FN void convert_run(const ConvertCall& call, const char* from, i64 count, Element* __restrict to) {
        alignas(cache_line) T values[length];
        Reader::read(call.type, from, call.stride, count, values);
        if (call.rounded != call.type) {
            alignas(cache_line) char narrow[length * 2];
            Reader::write(call.rounded, narrow, 1, length, values);
            Reader::read_dense(call.rounded, narrow, 1, values);
        }
        for (int i = 0; i < length; ++i) {
            if constexpr (Math::element == Type::bf16) {
                to[i] = static_cast<u16>(bits_as<u32>(values[i]) >> 16); // Only types that bf16 holds come here.
            } else {
                to[i] = static_cast<Element>(values[i]);
            }
        }
    }
};

} // namespace tesselt::cpu
