#include "packing.hpp"

#include "tesselt/weights.hpp"

#include <vector>

namespace tesselt::python {
namespace {

namespace nb = nanobind;

template <class T> nb::bytearray bytes_of(const std::vector<T>& values) {
    return nb::bytearray(values.data(), values.size() * sizeof(T));
}

std::span<const std::int32_t> words_of(const nb::bytes& bytes) {
    return {static_cast<const std::int32_t*>(bytes.data()), bytes.size() / sizeof(std::int32_t)};
}

nb::tuple pack(WeightFormat format, std::int64_t inputs, std::int64_t outputs, std::int64_t group_size,
               const nb::bytes& qweight, const nb::bytes& qzeros, const nb::bytes& g_idx) {
    const StoredWeights stored{format,           inputs,         outputs, group_size, words_of(qweight),
                               words_of(qzeros), words_of(g_idx)};
    const PackedWeights weights = [&] {
        const nb::gil_scoped_release released;
        return pack_weights(stored);
    }();
    return nb::make_tuple(bytes_of(weights.codes), bytes_of(weights.zero_points), bytes_of(weights.order));
}

} // namespace

void define_packing(nb::module_& module) {
    nb::enum_<WeightFormat>(module, "WeightFormat")
        .value("gptq", WeightFormat::gptq)
        .value("gptq_v2", WeightFormat::gptq_v2)
        .value("awq", WeightFormat::awq);
    module.def("pack_weights", &pack);
}

} // namespace tesselt::python
