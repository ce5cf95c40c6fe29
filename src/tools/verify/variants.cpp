#include "tools/verify/variants.hpp"

#include "core/validate.hpp"
#include "kernels/tools/formats.hpp"
#include "tesselt/error.hpp"
#include "tools/case_parts.hpp"
#include "tools/verify/inputs.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

namespace tesselt::tools {
namespace {

struct Form {
    Batching batching;
    bool gated;
};

// Groups of m and gates along n become these by a transposition.
constexpr auto forms = std::to_array<Form>({{Batching::strided, false},
                                            {Batching::strided, true},
                                            {Batching::groups_of_n, false},
                                            {Batching::groups_of_n, true},
                                            {Batching::groups_of_k, false},
                                            {Batching::members, false}});

enum Storage : int { aligned, dense, unaligned, storage_count };

/// What a recipe may set: the case, and what is worked out from it afterwards.
struct Draft : Case {
    bool unaligned_outputs = false;
    bool shared_b = false;
    Choice overrides{};

    Epilogue& epilogue() { return problem.epilogue; }
    [[nodiscard]] bool real() const { return parts_of(problem.a.type) == 1; }

    void wide_output() { problem.d.type = sum_type(problem); }
    void output(Type type) { problem.d.type = real() ? type : problem.d.type; }
    /// Keeps the sums in the range where activations bend and 8-bit outputs do not saturate.
    void shrink() {
        alpha = 1.0 / 64;
        problem.scale_type = problem.a.type == Type::i8 ? Type::f32 : Type::none;
    }
    void fuse(Bias bias, Activation activation = Activation::none, Aux aux = Aux::none) {
        epilogue().bias = bias;
        epilogue().bias_stride = bias > Bias::add ? packed : 0;
        epilogue().activation = activation;
        epilogue().aux = aux;
        epilogue().clamp_low = -20;
        epilogue().clamp_high = 30;
        if (activation != Activation::none && activation != Activation::relu && activation != Activation::clamp) {
            shrink();
        }
    }
};

using Recipe = void (*)(Draft&);

// clang-format off
constexpr auto recipes = std::to_array<Recipe>({
    [](Draft&) {},
    [](Draft& x) { x.fuse(Bias::add); x.alpha = 2; x.beta = -1; x.unaligned_outputs = true; x.problem.zero_rest = false; },
    [](Draft& x) { x.fuse(Bias::add, Activation::gelu, Aux::output); },
    [](Draft& x) { x.fuse(Bias::gradient_d, Activation::gelu, Aux::gradient); },

    [](Draft& x) { x.wide_output(); },
    [](Draft& x) { x.wide_output(); x.data = Data::normal; },
    [](Draft& x) { x.wide_output(); x.fuse(Bias::add, Activation::relu); x.beta = 2; x.c_equal_d = true; },
    [](Draft& x) { x.wide_output(); x.unaligned_outputs = true; x.shared_b = true; },
    [](Draft& x) { x.unaligned_outputs = true; x.data = Data::normal; },
    [](Draft& x) { x.fuse(Bias::add); x.overrides.tile_band = 3; },
    [](Draft& x) { x.alpha = -1; x.beta = 3; x.device_alpha = x.device_beta = true; x.problem.unit_limit = 5; },
    [](Draft& x) { x.fuse(Bias::add, Activation::relu); x.epilogue().axis = Axis::n; x.epilogue().bias_type = sum_type(x.problem); },
    [](Draft& x) { x.fuse(Bias::add, Activation::silu); x.problem.d.order = Order::row_major; },
    [](Draft& x) { x.fuse(Bias::gradient_d, Activation::relu, Aux::gradient); x.workspace_bytes = 0; },
    [](Draft& x) { x.fuse(Bias::gradient_a); x.output(x.problem.d.type == Type::f16 ? Type::bf16 : Type::f16); },
    [](Draft& x) { x.fuse(Bias::gradient_b); x.beta = 1; x.c_equal_d = true; x.overrides.split_k = 3; },
    [](Draft& x) { x.epilogue().scale_a = x.epilogue().scale_b = Scale::vector; x.fuse(Bias::add); },
    [](Draft& x) { x.epilogue().scale_a = x.epilogue().scale_b = Scale::scalar; x.device_beta = true; },
    [](Draft& x) { x.output(x.problem.a.type == Type::i8 ? Type::i8 : Type::e4m3); x.shrink(); x.epilogue().scale_d = x.epilogue().amax = true; },
    [](Draft& x) { x.fuse(Bias::none, Activation::clamp, Aux::output); x.epilogue().alpha_vector = x.epilogue().scale_c = x.epilogue().scale_aux = true; x.beta = 1; x.unaligned_outputs = true; },
    [](Draft& x) { x.alpha = 0; x.device_alpha = true; x.beta = 1; },
    [](Draft& x) { x.problem.batching = Batching::pointer_array; x.beta = 1; },
    [](Draft& x) { x.problem.batch_invariant = true; x.data = Data::normal; },
});
// clang-format on

/// Complex problems have no activations, aux, amax or gradients.
void keep_linear(Epilogue& epilogue) {
    epilogue.activation = Activation::none;
    epilogue.aux = Aux::none;
    epilogue.scale_aux = epilogue.amax = false;
    epilogue.bias = epilogue.bias == Bias::none ? Bias::none : Bias::add;
}

/// Drops or replaces what a gate rules out.
void add_gate(Draft& draft, bool grouped) {
    Epilogue& epilogue = draft.epilogue();
    epilogue.gated = true;
    epilogue.axis = grouped ? Axis::m : epilogue.axis;
    epilogue.aux = Aux::none;
    epilogue.scale_aux = draft.device_beta = draft.c_equal_d = false;
    draft.beta = 0;
    draft.problem.scale_type = Type::f32;
    if (epilogue.activation == Activation::none && bytes_of(draft.problem.d.type) < 4) { // Wide results stay exact.
        epilogue.activation = Activation::silu;
        draft.alpha /= 64;
    }
}

void apply(const Form& form, Draft& draft) {
    Epilogue& epilogue = draft.epilogue();
    if (epilogue.bias > Bias::add) { // Its stride gives each batch or group a bias of its own.
        epilogue.bias = Bias::add;
    }
    if (form.gated) {
        add_gate(draft, form.batching != Batching::strided);
    }
    if (form.batching != Batching::strided) {
        draft.problem.batching = form.batching;
    }
    if (form.batching == Batching::members) {
        epilogue.bias_stride = 0;
        epilogue.scale_aux = draft.device_alpha = draft.device_beta = false;
    }
}

/// Aligned and unaligned matrices both have padding after each line and each batch.
void store(Matrix& matrix, int& offset, int storage, std::int64_t rows, std::int64_t cols, Op op = Op::none) {
    if (storage == dense) {
        return;
    }
    const bool rows_are_dense = (matrix.order == Order::column_major) == (op == Op::none);
    const std::int64_t length = rows_are_dense ? rows : cols;
    const std::int64_t unit = width_of(matrix.type) >= 8 ? 1 : matrix.type == Type::u4 ? 32 : 4;
    const std::int64_t boundary = unit == 1 ? 16 : 64;
    matrix.ld = storage == aligned ? round_up(length + 1, boundary) : (ceil_div(length + 1, unit) | 1) * unit;
    matrix.stride = matrix.ld * (rows_are_dense ? cols : rows) + (storage == aligned ? boundary : 3 * unit);
    offset = storage == aligned ? 0 : 1;
}

void store(BlockScales& blocks, int storage, std::int64_t rows, std::int64_t k) {
    if (storage == dense || blocks.type == Type::none) {
        return;
    }
    const auto padded = [&](std::int64_t count) {
        return storage == aligned ? round_up(count + 1, 8) : (count + 1) | 1;
    };
    if (blocks.row_stride == 1) {
        blocks.k_stride = padded(ceil_div(rows, blocks.rows));
        blocks.stride = padded(blocks.k_stride * ceil_div(k, blocks.k));
    } else {
        blocks.row_stride = padded(ceil_div(k, blocks.k));
    }
}

/// Gives a draft its sizes, and the storage that goes with them.
void lay_out(Draft& draft, const Shape& shape, int storage) {
    Problem& problem = draft.problem;
    problem.m = shape.m;
    problem.n = shape.n;
    problem.k = shape.k;
    problem.batch = shape.batch;
    Offsets& offsets = draft.offsets;
    store(problem.a, offsets.a, storage, input_rows(problem, Axis::m), shape.k, problem.op_a);
    store(problem.b, offsets.b, storage, shape.k, input_rows(problem, Axis::n), problem.op_b);
    store(problem.a_blocks, storage, input_rows(problem, Axis::m), shape.k);
    store(problem.b_blocks, storage, input_rows(problem, Axis::n), shape.k);
    const int outputs = draft.unaligned_outputs ? unaligned : storage == dense ? dense : aligned;
    store(problem.d, offsets.d, outputs, shape.m, shape.n);
    offsets.c = offsets.aux = offsets.vectors = offsets.d;
    if (draft.shared_b || has_groups(problem)) {
        problem.b.stride = problem.b_blocks.stride = 0;
    }
    if (problem.batching == Batching::groups_of_k) {
        problem.a.stride = problem.a_blocks.stride = 0;
    }
    if (problem.batching == Batching::groups_of_n) {
        problem.d.stride = 0;
        problem.epilogue.bias_stride = problem.epilogue.axis == Axis::n ? 0 : problem.epilogue.bias_stride;
    }
}

/// The shape's own length, an empty group, a shorter one, and one more for each further batch. Some cases also begin
/// or end with an empty group, or have a rest.
void cut_into_groups(Draft& draft, Shape shape, int storage) {
    std::int64_t& length = draft.problem.batching == Batching::groups_of_k ? shape.k : shape.n;
    const u64 luck = scramble(shape.m + 3 * shape.n + 5 * shape.k);
    std::vector<std::int64_t>& sizes = draft.groups.sizes;
    sizes.assign(luck % 3 == 0 ? 1 : 0, 0);
    sizes.insert(sizes.end(), {length, 0, length / 3 + 1});
    for (std::int64_t batch = 1; batch < shape.batch; ++batch) {
        sizes.push_back(static_cast<std::int64_t>(scramble(luck + batch) % (length + 2)));
    }
    sizes.resize(sizes.size() + (luck % 5 == 0 ? 1 : 0));
    length = std::reduce(sizes.begin(), sizes.end()) + (luck % 4 == 0 ? 0 : length / 2 + 3);
    shape.batch = std::ssize(sizes);
    if (draft.problem.batching == Batching::groups_of_n) {
        draft.problem.b_blocks.rows = 1;
    }
    lay_out(draft, shape, storage);
}

void split_into_members(Draft& draft, const Shape& shape, int storage) {
    std::vector<Shape> shapes{{shape.m, shape.n, shape.k},
                              {shape.m / 2 + 1, shape.n / 3 + 5, shape.k / 2 + 1, 2},
                              {shape.m, 0, shape.k},
                              {shape.m / 3 + 1, shape.n / 2 + 1, 0}};
    for (std::int64_t batch = 2; batch < shape.batch; ++batch) {
        shapes.push_back({shape.m - batch % shape.m, shape.n, shape.k + batch % 7});
    }
    std::vector<MemberShape> members;
    for (const Shape& one : shapes) {
        lay_out(draft, one, storage);
        const Problem& problem = draft.problem;
        const MemberShape::Steps d{problem.d.ld, problem.d.stride};
        members.push_back({one.m,
                           one.n,
                           one.k,
                           one.batch,
                           {{{problem.a.ld, problem.a.stride}, {problem.b.ld, problem.b.stride}, d, d, d}}});
    }
    set_members(draft, std::move(members));
}

Draft draft_of(const Variant& variant) {
    const Inputs& inputs = all_inputs()[variant.inputs];
    Draft draft;
    Problem& problem = draft.problem;
    problem.a.type = inputs.a;
    problem.b.type = inputs.b;
    problem.d.type = inputs.usual_output;
    problem.precision = inputs.precision;
    problem.round_a = problem.round_b = inputs.round_to;
    problem.a_blocks = inputs.a_blocks;
    problem.b_blocks = inputs.b_blocks;
    problem.op_a = variant.transposes / 2 == 1 ? Op::none : draft.real() ? Op::transpose : Op::conjugate_transpose;
    problem.op_b = variant.transposes % 2 == 0 ? Op::none : Op::transpose;
    draft.workspace_bytes = ample_workspace;
    recipes.at(variant.recipe)(draft);
    if (!draft.real()) {
        keep_linear(problem.epilogue);
    }
    if (variant.form > 0) {
        apply(forms.at(variant.form), draft);
    }
    return draft;
}

} // namespace

Variant variant_counts() {
    return {static_cast<int>(all_inputs().size()), 4, storage_count, recipes.size(), forms.size()};
}

int family_of(int inputs) {
    const Problem problem = draft_of({inputs, 0, 0, 0, 0}).problem;
    return weights_axis(problem) == Axis::m ? width_of(problem.a.type) : -static_cast<int>(problem.a_blocks.type);
}

bool is_possible(const Variant& variant) {
    try {
        (void)validated(case_of({16, 16, 256}, variant).problem);
        return true;
    } catch (const Error&) {
        return false;
    }
}

Case case_of(const Shape& shape, const Variant& variant) {
    Draft draft = draft_of(variant);
    if (has_groups(draft.problem)) {
        cut_into_groups(draft, shape, variant.storage);
    } else if (draft.problem.batching == Batching::members) {
        split_into_members(draft, shape, variant.storage);
    } else {
        lay_out(draft, shape, variant.storage);
    }
    return {std::move(static_cast<Case&>(draft))};
}

Choice choice_of(std::uint32_t id, const Variant& variant) {
    Choice choice = draft_of(variant).overrides;
    choice.id = id;
    return choice;
}

} // namespace tesselt::tools
