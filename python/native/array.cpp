#include "array.hpp"

#include "core/fail.hpp"
#include "kernels/common/numbers.hpp"

#include <algorithm>
#include <numeric>

namespace tesselt::python {
namespace {

struct Dtype {
    Type type;
    std::string_view name;
    std::uint8_t dlpack_code;
};

constexpr std::array dtypes{
    Dtype{Type::f32, "float32", 2},
    Dtype{Type::bf16, "bfloat16", 4},
    Dtype{Type::f16, "float16", 2},
    Dtype{Type::f64, "float64", 2},
    Dtype{Type::e4m3, "float8_e4m3fn", 10},
    Dtype{Type::e4m3_fnuz, "float8_e4m3fnuz", 11},
    Dtype{Type::e5m2, "float8_e5m2", 12},
    Dtype{Type::e5m2_fnuz, "float8_e5m2fnuz", 13},
    Dtype{Type::i8, "int8", 0},
    Dtype{Type::i32, "int32", 0},
    Dtype{Type::c32, "complex64", 5},
    Dtype{Type::c64, "complex128", 5},
    Dtype{Type::u4, "uint8", 1},
    Dtype{Type::ue8m0, "float8_e8m0fnu", 14},
    Dtype{Type::e2m1, "float4_e2m1fn_x2", 17},
};

void check_rank(std::size_t rank) {
    if (rank > Axes::capacity) {
        fail(Status::invalid_value, "an array has {} dimensions, but may have at most {}", rank, Axes::capacity);
    }
}

/// The bytes of an array lie in [begin, end), in runs of `width` that begin a multiple of `pitch` apart.
struct Footprint {
    i64 begin;
    i64 end;
    i64 width;
    i64 pitch = 0;
};

Footprint footprint_of(const Array& array) {
    const i64 size = size_of(array.type);
    const auto address = reinterpret_cast<std::intptr_t>(array.data);
    Footprint bytes{address, address + size, size};
    for (int axis = 0; axis < array.rank(); ++axis) {
        const i64 reach = (array.shape[axis] - 1) * array.strides[axis] * size;
        (reach < 0 ? bytes.begin : bytes.end) += reach;
        if (array.strides[axis] == 1) {
            bytes.width += reach;
        } else if (reach != 0) {
            bytes.pitch = std::gcd(bytes.pitch, array.strides[axis] * size);
        }
    }
    return bytes;
}

} // namespace

constinit const Array absent{};

Axes::Axes(std::span<const std::int64_t> values) : size_(static_cast<int>(values.size())) {
    check_rank(values.size());
    std::ranges::copy(values, values_.begin());
}

void Axes::insert(int before, std::int64_t value) {
    check_rank(size_ + 1);
    for (int axis = size_++; axis > before; --axis) {
        values_[axis] = values_[axis - 1];
    }
    values_[before] = value;
}

std::int64_t Axes::product() const {
    return std::accumulate(values_.begin(), values_.begin() + size_, i64{1}, std::multiplies());
}

std::string Axes::text() const {
    std::string text = "(";
    for (int axis = 0; axis < size_; ++axis) {
        text += (axis > 0 ? ", " : "") + std::to_string(values_[axis]);
    }
    return text + (size_ == 1 ? ",)" : ")");
}

std::string Place::text() const {
    return kind == DeviceKind::cpu ? "cpu" : (kind == DeviceKind::cuda ? "cuda:" : "hip:") + std::to_string(ordinal);
}

void Array::add_axis(int before) {
    shape.insert(before, 1);
    strides.insert(before, 0);
}

void Array::broadcast_to(const Axes& wanted) {
    for (int axis = -rank(); axis < 0; ++axis) {
        if (rank() > wanted.size() || (shape[axis] != wanted[axis] && shape[axis] != 1)) {
            fail(Status::invalid_value, "{} has the shape {}, which does not broadcast to {}", name, shape.text(),
                 wanted.text());
        }
        strides[axis] = shape[axis] == 1 ? 0 : strides[axis];
    }
    while (rank() < wanted.size()) {
        add_axis(0);
    }
    shape = wanted;
}

bool may_overlap(const Array& one, const Array& other) {
    if (!one || !other || one.shape.product() == 0 || other.shape.product() == 0) {
        return false;
    }
    const Footprint first = footprint_of(one);
    const Footprint second = footprint_of(other);
    if (first.end <= second.begin || second.end <= first.begin) {
        return false;
    }
    // Different columns of one buffer interleave without touching.
    const i64 pitch = std::gcd(first.pitch, second.pitch);
    const i64 offset = pitch == 0 ? 0 : ((second.begin - first.begin) % pitch + pitch) % pitch;
    return offset < first.width || offset + second.width > pitch;
}

void Array::transpose() {
    if (rank() > 1) {
        std::swap(shape[-1], shape[-2]);
        std::swap(strides[-1], strides[-2]);
    }
}

void check_shape(const Array& array, const Axes& wanted) {
    if (array && array.shape != wanted) {
        fail(Status::invalid_value, "{} has the shape {}, but must have {}", array.name, array.shape.text(),
             wanted.text());
    }
}

std::string_view dtype_name(Type type) { return std::ranges::find(dtypes, type, &Dtype::type)->name; }

Type dtype_named(std::string_view name) {
    const auto* found = std::ranges::find(dtypes, name, &Dtype::name);
    return found == dtypes.end() ? Type::none : found->type;
}

Type dlpack_type(std::uint8_t code, int bits) {
    const auto* found = std::ranges::find_if(
        dtypes, [&](const Dtype& dtype) { return dtype.dlpack_code == code && size_of(dtype.type) * 8 == bits; });
    return found == dtypes.end() ? Type::none : found->type;
}

} // namespace tesselt::python
