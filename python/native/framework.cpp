#include "framework.hpp"

#include "kernels/common/numbers.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>

#include <deque>

namespace tesselt::python {

/// The table of C functions that DLPack 1.3 lets an array type publish. They return 0, or set a Python exception.
struct Framework::Exchange {
    std::uint32_t major;
    std::uint32_t minor;
    const Exchange* older;
    std::array<void*, 3> unused;
    int (*view)(void* array, nb::dlpack::dltensor* out);
    int (*current_stream)(std::int32_t device_type, std::int32_t device_id, Stream* out);
};

namespace {

[[noreturn]] void type_error(std::string_view name, const std::string& complaint) {
    throw nb::type_error((std::string(name) + " " + complaint).c_str());
}

std::string repr_of(nb::handle object) { return nb::repr(object).c_str(); }

Place place_of(std::string_view name, nb::dlpack::device device) {
    switch (device.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
    case nb::device::rocm_host::value: return {};
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return {DeviceKind::cuda, device.device_id};
    case nb::device::rocm::value: return {DeviceKind::hip, device.device_id};
    default: type_error(name, "is on a kind of device that Tesselt does not run on");
    }
}

[[noreturn]] void unsupported_dtype(std::string_view name, nb::handle array) {
    type_error(name, "has the dtype " + repr_of(array.attr("dtype")) + ", which Tesselt does not support");
}

/// Only FP4 comes several to an element.
Type type_of(nb::dlpack::dtype dtype) {
    return dtype.lanes == (dtype.bits == 4 ? 2 : 1) ? dlpack_type(dtype.code, dtype.bits * dtype.lanes) : Type::none;
}

Array array_of(std::string_view name, const nb::ndarray<nb::ro>& imported) {
    return {name,
            const_cast<char*>(static_cast<const char*>(imported.data())),
            type_of(imported.dtype()),
            place_of(name, {imported.device_type(), imported.device_id()}),
            Axes({imported.shape_ptr(), imported.ndim()}),
            Axes({imported.stride_ptr(), imported.ndim()})};
}

} // namespace

Framework::Framework(nb::handle type)
    : type_(nb::borrow(type)), adapter_(nb::module_::import_("tesselt._frameworks").attr("adapter_for")(type)) {
    const nb::object capsule = adapter_.is_none() ? nb::none() : adapter_.attr("exchange_api")(type);
    if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") != 0) {
        const auto* table = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
        exchange_ = table->major == 1 && table->view != nullptr ? table : nullptr;
    }
    if (const nb::object numpy = adapter_.is_none() ? nb::none() : adapter_.attr("plain_numpy")(type);
        !numpy.is_none()) {
        numpy_.emplace(numpy);
    }
}

const Framework& Framework::of(std::string_view name, nb::handle array) {
    // The GIL guards it. It is never destroyed, since Python is gone by the time that static destructors run.
    static auto* const known = new std::deque<Framework>;
    for (const Framework& framework : *known) {
        if (framework.type_.is(array.type())) {
            return framework;
        }
    }
    Framework framework(array.type());
    if (framework.adapter_.is_none()) {
        type_error(name, "must be a NumPy, PyTorch or CuPy array, not " + repr_of(array.type()));
    }
    return known->emplace_back(std::move(framework));
}

Array Framework::view(std::string_view name, nb::handle array, Access access) const {
    Array viewed = absent;
    if (array.is_none()) {
        return viewed;
    }
    viewed.name = name;
    if (numpy_ && type_.is(array.type())) {
        numpy_->view(array, access == Access::write, viewed);
    }
    if (!viewed) {
        viewed = view_generally(name, array, access);
    }
    return viewed;
}

Array Framework::view_generally(std::string_view name, nb::handle array, Access access) const {
    const Framework& own = type_.is(array.type()) ? *this : of(name, array);
    if (!own.adapter_.is(adapter_)) {
        type_error(name, "is a " + repr_of(own.type_) + ", which cannot be mixed with a " + repr_of(type_));
    }
    const Array viewed =
        own.exchange_ != nullptr ? own.view_directly(name, array, access) : own.view_exported(name, array, access);
    if (!viewed || (is_code(viewed.type) && access != Access::read_codes)) {
        unsupported_dtype(name, array);
    }
    return viewed;
}

Array Framework::view_directly(std::string_view name, nb::handle array, Access access) const {
    nb::dlpack::dltensor tensor;
    if (exchange_->view(array.ptr(), &tensor) != 0) {
        throw nb::python_error();
    }
    const auto rank = static_cast<std::size_t>(tensor.ndim);
    const Array viewed{name,
                       static_cast<char*>(tensor.data) + tensor.byte_offset,
                       python::type_of(tensor.dtype),
                       place_of(name, tensor.device),
                       Axes({tensor.shape, rank}),
                       Axes({tensor.strides, rank})};
    if (access != Access::own && (is_complex(viewed.type) || nb::cast<bool>(array.attr(requires_grad_)) ||
                                  nb::cast<bool>(array.attr(is_neg_)()))) {
        adapter_.attr("check")(name, array);
    }
    return viewed;
}

Array Framework::view_exported(std::string_view name, nb::handle array, Access access) const {
    const nb::object exported = adapter_.attr("export")(name, array, access == Access::write);
    nb::ndarray<nb::ro> imported;
    if (!nb::try_cast(exported[0], imported, false)) {
        unsupported_dtype(name, array);
    }
    Array viewed = array_of(name, imported);
    if (const nb::object true_type = exported[1]; !true_type.is_none()) {
        viewed.type = dtype_named(nb::cast<std::string_view>(true_type));
    }
    return viewed;
}

nb::object Framework::empty(nb::handle like, Type like_type, Type type, const Axes& shape) const {
    const nb::object lengths = nb::steal(PyTuple_New(shape.size()));
    for (int axis = 0; axis < shape.size(); ++axis) {
        PyTuple_SetItem(lengths.ptr(), axis, nb::int_(shape[axis]).release().ptr());
    }
    // Separate lengths and no keywords are the quickest way through PyTorch's argument parser.
    if (exchange_ != nullptr && type == like_type && shape.size() > 0) {
        return like.attr(new_empty_)(*lengths);
    }
    if (nb::object made = numpy_ ? numpy_->empty(type, lengths) : nb::object(); made.is_valid()) {
        return made;
    }
    return adapter_.attr("empty")(like, lengths, dtype_name(type));
}

nb::object Framework::reordered(nb::handle array, nb::handle order) const {
    const Array viewed = view("x", array);
    const std::int64_t k = viewed.rank() == 0 ? 0 : viewed.shape[-1];
    check_shape(view("order", order), Axes({&k, 1}));
    return adapter_.attr("reordered")(array, order);
}

Stream Framework::current_stream(Place place) const {
    if (place.kind == DeviceKind::cpu) {
        return nullptr;
    }
    if (exchange_ == nullptr) {
        return reinterpret_cast<Stream>(nb::cast<std::uintptr_t>(adapter_.attr("current_stream")(place.ordinal)));
    }
    Stream stream = nullptr;
    const int device_type = place.kind == DeviceKind::cuda ? nb::device::cuda::value : nb::device::rocm::value;
    if (exchange_->current_stream(device_type, place.ordinal, &stream) != 0) {
        throw nb::python_error();
    }
    return stream;
}

Type Framework::type_of(nb::handle dtype) const {
    const nb::object name = adapter_.attr("dtype_name")(dtype);
    const Type type = dtype_named(nb::cast<std::string_view>(name));
    if (type == Type::none || is_code(type)) {
        type_error("out_dtype", "is " + repr_of(dtype) + ", which Tesselt does not support");
    }
    return type;
}

void Framework::written(nb::handle array) const {
    if (!numpy_ && !array.is_none()) {
        adapter_.attr("written")(array);
    }
}

} // namespace tesselt::python
