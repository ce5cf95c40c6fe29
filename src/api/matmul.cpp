#include "tesselt/matmul.hpp"

#include "api/call_log.hpp"
#include "core/fail.hpp"
#include "core/normal_form.hpp"
#include "core/shortcut.hpp"
#include "select/select.hpp"
#include "select/selector.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <memory>

namespace tesselt {
namespace {

/// What selection sees. An empty problem launches nothing, but still has a solution to name.
Gemm selectable(Gemm gemm) {
    gemm.m = greater<i64>(gemm.m, 1);
    gemm.n = greater<i64>(gemm.n, 1);
    gemm.batch = greater<i64>(gemm.batch, 1);
    return gemm;
}

std::uint16_t override_value(std::string_view field, int value) {
    if (value < 0 || value > std::numeric_limits<std::uint16_t>::max()) {
        fail(Status::invalid_value, "options.{} is {}, but must be from 0 to 65535", field, value);
    }
    return static_cast<std::uint16_t>(value);
}

Selection choose(const Backend& backend, const Gemm& gemm, const Options& options) {
    Choice choice{0, override_value("split_k", options.split_k), override_value("tile_band", options.tile_band)};
    if (options.solution == 0) {
        if (choice != Choice{}) {
            fail(Status::invalid_value, "options.solution is 0, but split_k and tile_band need one");
        }
        return select(backend, gemm, options.workspace_bytes);
    }
    const auto id = backend.find(options.solution);
    if (!id) {
        fail(Status::not_supported, "options.solution is {}, which {} does not have", options.solution,
             backend.info().name);
    }
    choice.id = *id;
    if (const std::string* why = selector_of(backend).withdrawn(*id)) {
        fail(Status::not_supported, "{} is withdrawn: {}", backend.solutions()[*id].name, *why);
    }
    const Fit fit = backend.fit(choice, gemm, options.workspace_bytes);
    if (!fit) {
        fail(Status::not_supported, "{} does not fit: {}", backend.solutions()[*id].name, fit.misfit);
    }
    return {choice, fit, Origin::caller};
}

Solution describe(const Backend& backend, const Selection& selection) {
    const SolutionInfo& info = backend.solutions()[selection.choice.id];
    const Fit& fit = selection.fit;
    return {info.name, index_of(info.name), fit.workspace_bytes, fit.us, selection.origin, info.kernel};
}

Workspace aligned(Workspace workspace) {
    return std::align(workspace_alignment, 1, workspace.data, workspace.bytes) != nullptr ? workspace : Workspace{};
}

bool is_as_planned(const Gemm& gemm, const Gemm& expected) {
    return gemm.k == expected.k && gemm.a.alignment == expected.a.alignment && gemm.b.alignment == expected.b.alignment;
}

/// Runs the planned selection if there is one and the call's pointers allow it.
void enqueue(const Backend& backend, const Problem& problem, const NormalForm& form, const Selection* planned,
             const Operands& operands, const Gemm& gemm, Stream stream) {
    if (form.empty()) {
        if (gemm.amax != nullptr) {
            backend.zero(gemm.amax, static_cast<std::size_t>(size_of(gemm.epilogue_type)), stream);
        }
        return;
    }
    const Workspace workspace = aligned(operands.workspace);
    Selection selection;
    if (planned == nullptr) {
        selection = select(backend, gemm, workspace.bytes);
    } else {
        selection = *planned;
        if (!is_as_planned(gemm, form.gemm()) || workspace.bytes < planned->fit.workspace_bytes) {
            selection.fit = backend.fit(planned->choice, gemm, workspace.bytes);
            if (planned->origin != Origin::caller || !selection.fit) {
                selection = select(backend, gemm, workspace.bytes);
            }
        }
    }
    if (logging_calls()) {
        log_call(problem, operands, &backend.solutions()[selection.choice.id], selection.choice);
    }
    backend.launch(selection.choice, gemm, {workspace.data, selection.fit.workspace_bytes}, stream);
}

} // namespace

struct Plan::State {
    const Backend* backend;
    Problem problem;
    NormalForm form;
    Selection selection;
    bool direct; ///< Whether a call has nothing to do but launch, which the smallest products feel.
    std::unique_ptr<const Shortcut> shortcut;

    State(const Problem& asked, const Options& options)
        : backend(&options.device.backend()), problem(asked), form(problem, backend->info()),
          selection(choose(*backend, selectable(form.gemm()), options)),
          direct(!form.empty() && selection.fit.workspace_bytes == 0 && !logging_calls()),
          shortcut(direct ? Shortcut::make(*backend, selection.choice, problem, form.gemm()) : nullptr) {}
};

Plan::Plan(const Problem& problem, const Options& options) : state_(std::make_shared<const State>(problem, options)) {}

void Plan::run(const Operands& operands, Stream stream) const {
    const State& state = *state_;
    if (state.shortcut != nullptr && state.shortcut->try_run(operands)) {
        return;
    }
    const Gemm gemm = state.form.bind(operands);
    if (state.direct && is_as_planned(gemm, state.form.gemm())) {
        state.backend->launch(state.selection.choice, gemm, {}, stream);
    } else {
        enqueue(*state.backend, state.problem, state.form, &state.selection, operands, gemm, stream);
    }
}

Solution Plan::solution() const { return describe(*state_->backend, state_->selection); }

void matmul(const Problem& problem, const Operands& operands, Stream stream, const Device& device) {
    const NormalForm form(problem, device.info());
    enqueue(device.backend(), problem, form, nullptr, operands, form.bind(operands), stream);
}

void matmul_with(const Options& options, const Problem& problem, const Operands& operands, Stream stream) {
    const Backend& backend = options.device.backend();
    const NormalForm form(problem, backend.info());
    const Selection selection = choose(backend, selectable(form.gemm()), options);
    enqueue(backend, problem, form, &selection, operands, form.bind(operands), stream);
}

std::vector<Solution> solutions(const Problem& problem, const Options& options, std::size_t count) {
    const Backend& backend = options.device.backend();
    const Gemm gemm = selectable(NormalForm(problem, backend.info()).gemm());
    std::vector<Solution> found;
    for (const Selection& selection : rank(backend, gemm, options.workspace_bytes, count)) {
        found.push_back(describe(backend, selection));
    }
    return found;
}

std::vector<Solution> solutions_of_any_size(const Problem& problem, const Device& device) {
    // Solutions limit sizes from above or below, or to multiples of a power of two, so each fits one of these.
    // A size of 1 makes an operand a vector, which suits kernels for the other transpose as well.
    constexpr std::array<i64, 4> widths{1, 16, 256, 8192};
    constexpr std::array<i64, 3> depths{1, 256, 65536};
    constexpr std::size_t ample = std::size_t{1} << 40;
    const Backend& backend = device.backend();
    std::map<std::uint32_t, Solution> found;
    Problem probe = problem;
    for (std::size_t i = 0; i < widths.size() * widths.size() * depths.size(); ++i) {
        probe.m = widths[i % widths.size()];
        probe.n = widths[i / widths.size() % widths.size()];
        probe.k = depths[i / widths.size() / widths.size()];
        const NormalForm form(probe, backend.info());
        Gemm unaligned = form.gemm(); // Some solutions are for unaligned inputs alone.
        unaligned.a.alignment = static_cast<u8>(size_of(unaligned.a.type));
        for (const Gemm& gemm : {form.gemm(), unaligned}) {
            for (const Selection& fitting : rank(backend, gemm, ample, backend.solutions().size())) {
                if (!found.contains(fitting.choice.id)) {
                    found.emplace(fitting.choice.id, describe(backend, {fitting.choice, {}, Origin::caller}));
                }
            }
        }
    }
    std::vector<Solution> all;
    all.reserve(found.size());
    for (auto& [id, solution] : found) {
        all.push_back(std::move(solution));
    }
    std::ranges::sort(all, {}, &Solution::index);
    return all;
}

std::optional<Solution> find_solution(std::int32_t index, const Device& device) {
    const auto id = device.backend().find(index);
    return id ? std::optional(describe(device.backend(), {{*id}, {}, Origin::caller})) : std::nullopt;
}

std::int32_t solution_index(std::string_view name) { return index_of(name); }

} // namespace tesselt
