// tesselt._native. `matmul` and `linear` are exported as they are: a Python wrapper would show in their host time.
#include "core/fail.hpp"
#include "framework.hpp"
#include "packing.hpp"
#include "product.hpp"
#include "tesselt/matmul.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include <string>
#include <unordered_map>

namespace tesselt::python {
namespace {

constexpr std::size_t most_workspace_bytes = std::size_t{32} << 20;
constexpr std::size_t most_cached_plans = 4096;

struct Planned {
    Plan plan;
    std::size_t workspace_bytes;
};

/// A plan says how much workspace it needs, so that the many calls that need none allocate none. The GIL guards the
/// cache.
Planned planned(const Problem& problem, Place place) {
    using Key = std::pair<Problem, Place>;
    const auto hash = [](const Key& key) {
        std::size_t sum = 0;
        for (const std::int64_t size : {key.first.m, key.first.n, key.first.k, key.first.batch, key.first.a.ld,
                                        key.first.b.ld, key.first.a.stride, key.first.b.stride}) {
            sum = sum * 1000003 + static_cast<std::size_t>(size);
        }
        return sum;
    };
    static auto* const cache = new std::unordered_map<Key, Planned, decltype(hash)>;
    const Key key(problem, place);
    if (const auto found = cache->find(key); found != cache->end()) {
        return found->second;
    }
    if (cache->size() >= most_cached_plans) {
        cache->clear();
    }
    const Plan plan(problem, {Device(place.kind, place.ordinal), most_workspace_bytes});
    return cache->emplace(key, Planned{plan, plan.solution().workspace_bytes}).first->second;
}

void run(Product& product, const Framework& framework, nb::handle like, Type like_type) {
    Problem problem;
    Operands operands;
    const Batches batches = describe(product, problem, operands);
    const Planned chosen = planned(problem, product.a.place);
    // The framework's allocator reuses memory in stream order, so the workspace may be freed once the work is enqueued.
    nb::object workspace;
    if (const auto bytes = static_cast<std::int64_t>(chosen.workspace_bytes); bytes > 0) {
        workspace = framework.empty(like, like_type, Type::i8, Axes({&bytes, 1}));
        operands.workspace = {framework.view("workspace", workspace, Access::own).data, chosen.workspace_bytes};
    }
    Stream stream = framework.current_stream(product.a.place);
    const nb::gil_scoped_release released;
    batches.run(chosen.plan, operands, stream);
}

Activation activation_named(std::optional<std::string_view> name) {
    using enum Activation;
    if (!name) {
        return none;
    }
    for (const auto& [known, activation] :
         {std::pair("relu", relu), {"gelu", gelu}, {"silu", silu}, {"sigmoid", sigmoid}}) {
        if (*name == known) {
            return activation;
        }
    }
    fail(Status::invalid_value, "activation is '{}', but must be 'relu', 'gelu', 'silu', 'sigmoid' or None", *name);
}

Precision precision_named(std::string_view name) {
    using enum Precision;
    for (const auto& [known, precision] : {std::pair("standard", standard),
                                           {"pedantic", pedantic},
                                           {"tf32", tf32},
                                           {"fast_accumulate", fast_accumulate}}) {
        if (name == known) {
            return precision;
        }
    }
    fail(Status::invalid_value, "precision is '{}', but must be 'standard', 'pedantic', 'tf32' or 'fast_accumulate'",
         name);
}

/// An operand, which may be a `tesselt.Quantised`: the tuple (data, scales, block, element, zero_points, order).
struct Operand {
    nb::object data;
    nb::handle parts{}; ///< Null for a plain array.

    explicit Operand(nb::handle given) : data(nb::borrow(given)) {
        if (PyTuple_Check(given.ptr()) && nb::hasattr(given, "zero_points")) {
            parts = given;
            data = given.attr("data");
        }
    }

    [[nodiscard]] Array view(const Framework& framework, std::string_view name) const {
        return framework.view(name, data, parts ? Access::read_codes : Access::read);
    }

    [[nodiscard]] nb::object order() const { return parts ? parts.attr("order") : nb::none(); }
};

Quantisation quantisation_of(const Framework& framework, nb::handle parts) {
    const auto get = [&]<class T>(const char* field, const char* kind, T value) {
        if (!nb::try_cast(parts.attr(field), value)) {
            throw nb::type_error((std::string(field) + " must be " + kind).c_str());
        }
        return value;
    };
    const auto [rows, cols] = get("block", "two integers", std::pair<std::int64_t, std::int64_t>());
    return {framework.view("scales", parts.attr("scales"), Access::read_codes),
            framework.view("zero_points", parts.attr("zero_points"), Access::read_codes),
            {rows, cols},
            get("element", "a string or None", std::optional<std::string_view>())};
}

/// Weights that were sorted along k need their inputs in the same order.
void follow_order(const Framework& framework, Operand& a, const Operand& b) {
    const nb::object order = b.order();
    if (!a.order().is_none() || (a.parts && !order.is_none())) {
        fail(Status::invalid_value,
             "only the second operand may have an order, and the first must then be a plain array");
    }
    if (!order.is_none()) {
        a.data = framework.reordered(a.data, order);
    }
}

void transpose_weight(Product& product) {
    product.b.name = product.b.rank() > 1 ? "weight.T" : "weight";
    product.b.transpose();
    if (product.of_b) {
        product.of_b->transpose();
    }
}

template <bool linear>
nb::object multiply(nb::handle first, nb::handle second, nb::handle bias, std::optional<std::string_view> activation,
                    nb::handle out, nb::handle out_dtype, std::complex<double> alpha, nb::handle c,
                    std::optional<std::complex<double>> beta, nb::handle scale_a, nb::handle scale_b,
                    nb::handle scale_out, std::optional<std::pair<float, float>> clamp, nb::handle preactivation,
                    nb::handle gradient_at, nb::handle bias_gradient, nb::handle amax, std::string_view precision,
                    bool gated, nb::handle offsets, bool zero_rest, bool batch_invariant) {
    const std::string_view a_name = linear ? "x" : "a";
    Operand a(first);
    const Operand b(second);
    const Framework& framework = Framework::of(a_name, a.data);
    if (a.parts || b.parts) {
        follow_order(framework, a, b);
    }
    Product product{.a = a.view(framework, a_name),
                    .b = b.view(framework, linear ? "weight" : "b"),
                    .bias = framework.view("bias", bias),
                    .c = framework.view("c", c),
                    .scale_a = framework.view("scale_a", scale_a),
                    .scale_b = framework.view("scale_b", scale_b),
                    .scale_out = framework.view("scale_out", scale_out),
                    .gradient_at = framework.view("gradient_at", gradient_at),
                    .offsets = framework.view("offsets", offsets),
                    .out = framework.view("out", out, Access::write),
                    .preactivation = framework.view("preactivation", preactivation, Access::write),
                    .bias_gradient = framework.view("bias_gradient", bias_gradient, Access::write),
                    .amax = framework.view("amax", amax, Access::write),
                    .alpha = alpha,
                    .beta = beta,
                    .activation = activation_named(activation),
                    .clamp = clamp,
                    .precision = precision_named(precision),
                    .gated = gated,
                    .zero_rest = zero_rest,
                    .batch_invariant = batch_invariant,
                    .of_a = a.parts ? std::optional(quantisation_of(framework, a.parts)) : std::nullopt,
                    .of_b = b.parts ? std::optional(quantisation_of(framework, b.parts)) : std::nullopt};
    if (linear) {
        transpose_weight(product);
    }
    check_overlaps(product);
    const Type stored = product.a.type;
    count_elements(product);

    const Type asked = out_dtype.is_none() ? Type::none : framework.type_of(out_dtype);
    nb::object result = nb::borrow(out);
    if (!product.out) {
        const Type type = asked == Type::none ? default_result_type(product) : asked;
        result = framework.empty(a.data, stored, type, result_shape(product));
        product.out = framework.view("out", result, Access::own);
    } else if (asked != Type::none && asked != product.out.type) {
        fail(Status::invalid_value, "out_dtype is {}, but out is {}", dtype_name(asked), dtype_name(product.out.type));
    }
    run(product, framework, a.data, stored);
    for (const nb::handle array : {out, preactivation, bias_gradient, amax}) {
        framework.written(array);
    }
    return result;
}

template <bool linear> void define(nb::module_& module, const char* name, const char* doc) {
    const auto optional = [](const char* keyword) { return nb::arg(keyword) = nb::none(); };
    module.def(name, &multiply<linear>, nb::arg(linear ? "x" : "a"), nb::arg(linear ? "weight" : "b"), optional("bias"),
               nb::kw_only(), optional("activation"), optional("out"), optional("out_dtype"),
               nb::arg("alpha") = std::complex<double>(1), optional("c"), optional("beta"), optional("scale_a"),
               optional("scale_b"), optional("scale_out"), optional("clamp"), optional("preactivation"),
               optional("gradient_at"), optional("bias_gradient"), optional("amax"), nb::arg("precision") = "standard",
               nb::arg("gated") = false, optional("offsets"), nb::arg("zero_rest") = true,
               nb::arg("batch_invariant") = false, doc);
}

constexpr const char* matmul_doc =
    R"(Return activation(alpha * scale_a * scale_b * a @ b + beta * c + bias) * scale_out.

Shapes broadcast as in numpy.matmul. The arrays are all NumPy's, all PyTorch's or all CuPy's, and are never copied.
On a GPU the work is enqueued on the framework's current stream. For autograd, use tesselt.torch.

With offsets, one dimension is cut into groups as in torch._grouped_mm. With gated, the activation of the first half of
the columns multiplies the second half. Either operand may be a tesselt.Quantised.)";

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        PyErr_SetString(error.status() == Status::invalid_value ? PyExc_ValueError : PyExc_RuntimeError, error.what());
    }
}

} // namespace
} // namespace tesselt::python

NB_MODULE(_native, module) { // NOLINT(performance-unnecessary-value-param)
    using namespace tesselt::python;
    nb::register_exception_translator(raise_in_python);
    module.attr("__version__") = TESSELT_VERSION;
    define<false>(module, "matmul", matmul_doc);
    define<true>(module, "linear", "Return matmul(x, weight.T, bias, ...), as torch.nn.functional.linear does.");
    define_packing(module);
}
