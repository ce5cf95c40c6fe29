#include "tools/verify/trial_book.hpp"

#include "core/normal_form.hpp"
#include "kernels/tools/maths.hpp"

#include <array>

namespace tesselt::tools {

Gemm as_bound(const Case& source, const DeviceInfo& device) {
    alignas(256) static std::array<char, 1024> nowhere; // Never read or written.
    const auto at = [](int offset, Type type) { return &nowhere.at(static_cast<std::size_t>(offset) * size_of(type)); };
    const Problem& problem = source.problem;
    const bool indirect = problem.batching == Batching::pointer_array;
    Operands operands{at(indirect ? 0 : source.offsets.a, problem.a.type),
                      at(indirect ? 0 : source.offsets.b, problem.b.type),
                      &nowhere[256],
                      &nowhere[512],
                      source.alpha,
                      source.beta};
    char* any = nowhere.data();
    operands.device_alpha = source.device_alpha ? any : nullptr;
    operands.device_beta = source.device_beta ? any : nullptr;
    operands.alpha_vector = operands.scale_a = operands.scale_b = operands.scale_c = operands.scale_d = any;
    operands.scale_aux = operands.bias = operands.bias_gradient = operands.aux = operands.amax = any;
    operands.a_block_scales = at(source.offsets.vectors, problem.a_blocks.type);
    operands.b_block_scales = at(source.offsets.vectors, problem.b_blocks.type);
    operands.a_zero_points = operands.b_zero_points = reinterpret_cast<const u8*>(at(source.offsets.vectors, Type::i8));
    operands.group_ends = reinterpret_cast<const i32*>(any);
    operands.members = reinterpret_cast<const Member*>(any);
    return NormalForm(problem, device).bind(operands);
}

int TrialBook::draw(std::size_t bound) {
    return static_cast<int>(scramble(draws_++) % std::max<std::size_t>(bound, 1));
}

Fit TrialBook::fit(std::uint32_t id, const Shape& shape, const Variant& variant) const {
    const Case source = case_of(shape, variant);
    return backend_->fit(choice_of(id, variant), as_bound(source, backend_->info()), source.workspace_bytes);
}

bool TrialBook::add_if_it_fits(std::uint32_t id, const Shape& shape, const Variant& variant) {
    const Fit fitted = fit(id, shape, variant);
    if (fitted) {
        const auto [place, fresh] = trials_.try_emplace({shape, variant}, Trial{case_of(shape, variant), {}});
        std::size_t& workspace = place->second.source.workspace_bytes;
        workspace = std::max(fresh ? 0 : workspace, fitted.workspace_bytes);
        place->second.choices.push_back(choice_of(id, variant));
        tried_.insert(id);
    }
    return static_cast<bool>(fitted);
}

std::vector<Trial> TrialBook::take() && {
    std::vector<Trial> all;
    all.reserve(trials_.size());
    for (auto& [key, trial] : trials_) {
        all.push_back(std::move(trial));
    }
    return all;
}

} // namespace tesselt::tools
