// An array of any framework, as an address, a shape and strides.
#pragma once

#include "tesselt/device.hpp"
#include "tesselt/types.hpp"

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tesselt::python {

/// One number for each axis. Negative positions count from the end, as in Python.
class Axes {
public:
    static constexpr int capacity = 12;

    Axes() = default;
    explicit Axes(std::span<const std::int64_t> values);

    [[nodiscard]] int size() const { return size_; }
    std::int64_t& operator[](int axis) { return values_[axis < 0 ? size_ + axis : axis]; }
    std::int64_t operator[](int axis) const { return values_[axis < 0 ? size_ + axis : axis]; }
    void insert(int before, std::int64_t value);
    void append(std::int64_t value) {
        if (size_ == capacity) {
            return insert(size_, value); // Which refuses.
        }
        values_[size_++] = value;
    }

    [[nodiscard]] std::int64_t product() const;
    /// As Python prints a tuple.
    [[nodiscard]] std::string text() const;

    bool operator==(const Axes&) const = default;

private:
    std::array<std::int64_t, capacity> values_{};
    int size_ = 0;
};

struct Place {
    DeviceKind kind = DeviceKind::cpu;
    int ordinal = 0;

    [[nodiscard]] std::string text() const;
    bool operator==(const Place&) const = default;
};

struct Array {
    std::string_view name{}; ///< Of the argument, for messages.
    char* data = nullptr;
    Type type = Type::none; ///< `none` for an argument that was not given.
    Place place{};
    Axes shape{};
    Axes strides{}; ///< In elements.

    explicit operator bool() const { return type != Type::none; }
    [[nodiscard]] int rank() const { return shape.size(); }

    /// Inserts an axis of length 1.
    void add_axis(int before);
    /// Repeats the array, by NumPy's rules, until it has this shape.
    void broadcast_to(const Axes& wanted);
    /// Swaps the last two axes, if there are two.
    void transpose();
};

/// Throws if the array is present and has another shape.
void check_shape(const Array& array, const Axes& wanted);

/// An argument that was not given. Copying it is quicker than zeroing an array, for which GCC uses a string
/// instruction.
extern const Array absent;

/// False only if the two certainly have no byte in common.
bool may_overlap(const Array& one, const Array& other);

/// The name that NumPy, ml_dtypes, CuPy and PyTorch all use, such as "bfloat16".
std::string_view dtype_name(Type type);
/// `Type::none` if Tesselt has no such type.
Type dtype_named(std::string_view name);
Type dlpack_type(std::uint8_t code, int bits);

/// Whether this stands for a dtype that only the parts of a `Quantised` may have. uint8 travels as `Type::u4`.
constexpr bool is_code(Type type) { return type > Type::c64; }

} // namespace tesselt::python
