// NumPy, PyTorch or CuPy, as a call sees it. What is particular to each is in tesselt/_frameworks.py. This class adds
// shortcuts for PyTorch and NumPy, on which a round trip through Python would cost as much as the launch.
#pragma once

#include "array.hpp"
#include "numpy.hpp"
#include "tesselt/problem.hpp"

#include <nanobind/nanobind.h>

#include <optional>

namespace tesselt::python {

namespace nb = nanobind;

enum class Access : std::uint8_t {
    read,
    read_codes, ///< A part of a `Quantised`, which may have more dtypes.
    write,
    own, ///< An array that this call made, and need not check.
};

class Framework {
public:
    /// Raises TypeError for anything but an array of the three frameworks.
    static const Framework& of(std::string_view name, nb::handle array);

    /// Copies nothing and waits for nothing. The result is valid while the array lives. None gives an absent array.
    [[nodiscard]] Array view(std::string_view name, nb::handle array, Access access = Access::read) const;

    /// An uninitialised row-major array on the device of `like`, from the framework's own allocator.
    [[nodiscard]] nb::object empty(nb::handle like, Type like_type, Type type, const Axes& shape) const;

    /// A copy whose last axis is in this order.
    [[nodiscard]] nb::object reordered(nb::handle array, nb::handle order) const;

    [[nodiscard]] Stream current_stream(Place place) const;
    [[nodiscard]] Type type_of(nb::handle dtype) const;

    /// Tells autograd that an array changed in place.
    void written(nb::handle array) const;

private:
    struct Exchange;

    explicit Framework(nb::handle type);
    [[nodiscard]] Array view_generally(std::string_view name, nb::handle array, Access access) const;
    [[nodiscard]] Array view_directly(std::string_view name, nb::handle array, Access access) const;
    [[nodiscard]] Array view_exported(std::string_view name, nb::handle array, Access access) const;

    nb::object type_;
    nb::object adapter_;
    const Exchange* exchange_ = nullptr; // Set for PyTorch's tensors, if they offer it.
    std::optional<PlainNumPy> numpy_;    // Set for `numpy.ndarray`, but not for its subclasses.
    nb::str requires_grad_{"requires_grad"};
    nb::str is_neg_{"is_neg"};
    nb::str new_empty_{"new_empty"};
};

} // namespace tesselt::python
