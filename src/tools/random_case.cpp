#include "tools/random_case.hpp"

#include "core/validate.hpp"
#include "kernels/tools/formats.hpp"
#include "tools/case_parts.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

namespace tesselt::tools {
namespace {

// Each draw is a statement of its own or an element of a braced list, so that compilers agree on their order.
class Generator {
public:
    Generator(u64 seed, RandomLimits limits) : state_(scramble(seed)), limits_(limits) { result_.seed = seed; }

    Case generate() && {
        tidy_ = chance(40);
        draw_sizes();
        draw_types();
        special_ = limits_.special > 0 && chance(limits_.special);
        if (special_) {
            draw_kind();
        }
        draw_layouts();
        if (chance(70)) {
            draw_scales();
            draw_bias();
            draw_nonlinear();
        }
        if (special_) {
            drop_what_the_kind_rules_out();
        }
        draw_call();
        if (special_) {
            draw_parts();
        }
        return result_;
    }

private:
    i64 below(i64 bound) { return static_cast<i64>(scramble(state_++) % static_cast<u64>(bound)); }
    bool chance(int percent) { return below(100) < percent; }
    template <class T> T one_of(std::initializer_list<T> values) {
        return values.begin()[below(static_cast<i64>(values.size()))];
    }
    [[nodiscard]] bool complex() const { return parts_of(problem_.a.type) == 2; }

    i64 size(i64 most) {
        if (chance(2)) {
            return 0;
        }
        if (chance(15)) {
            return 1 + below(std::min<i64>(most, 4));
        }
        const i64 any = 1 + below(most);
        if (any < 16) {
            return any;
        }
        return tidy_ && chance(80) ? any / 16 * 16 : chance(25) ? std::min(any / 16 * 16 + below(3) - 1, most) : any;
    }

    void draw_sizes() {
        problem_.m = size(limits_.size);
        problem_.n = size(limits_.size);
        problem_.k = size(chance(25) ? 4 * limits_.size : limits_.size);
        problem_.batch = chance(55) ? 1 : size(limits_.batch);
    }

    Type fp8_type() { return one_of({Type::e4m3, Type::e4m3, Type::e5m2, Type::e4m3_fnuz, Type::e5m2_fnuz}); }
    Type float_input() { return chance(35) ? fp8_type() : one_of({Type::f32, Type::f16, Type::bf16}); }
    Type any_type() {
        if (complex()) {
            return one_of({Type::c32, Type::c64});
        }
        return chance(80) ? float_input() : one_of({Type::f64, Type::i8, Type::i32});
    }
    Type usually(Type type) { return chance(70) ? type : any_type(); }

    void draw_types() {
        Type& a = problem_.a.type;
        Type& b = problem_.b.type;
        a = chance(70) ? float_input()
                       : one_of({Type::f64, Type::f64, Type::i8, Type::i8, Type::i8, Type::c32, Type::c64});
        const bool floats = sum_type(problem_) == Type::f32;
        const bool fp8 = floats && bytes_of(a) == 1;
        b = floats && chance(12) ? float_input() : fp8 && chance(40) ? fp8_type() : a;
        problem_.d.type = usually(chance(25) || a == Type::i8 ? sum_type(problem_) : fp8 ? Type::bf16 : a);
        if (floats && chance(8)) {
            problem_.round_a = one_of({Type::f16, Type::bf16, fp8_type()});
            problem_.round_b = chance(70) ? problem_.round_a : Type::none;
        }
        if (!complex() && chance(15)) {
            problem_.scale_type = chance(70) ? Type::f32 : sum_type(problem_);
        }
        if (chance(40)) {
            problem_.precision = one_of({Precision::pedantic, Precision::tf32, Precision::fast_accumulate});
        }
    }

    BlockScales blocks(Type type, i64 rows, i64 k, Type element) {
        return {type, rows, k, chance(tidy_ ? 85 : 50) ? 1 : packed, packed, packed, element == Type::u4 && chance(50)};
    }

    BlockScales any_blocks(Type element) {
        const Type type = one_of({Type::f32, Type::f16, Type::bf16, Type::ue8m0});
        const i64 rows = one_of({1, 1, 2, 32, 128});
        const i64 k = one_of<i64>({32, 64, 128, 256, problem_.k + 3});
        return chance(20) ? BlockScales{} : blocks(type, rows, k, element);
    }

    void draw_weights() {
        const Type activations = one_of({Type::bf16, Type::f16});
        const Type weights = one_of({Type::u4, Type::u4, Type::u4, Type::e2m1, Type::i8, Type::e4m3, Type::e5m2});
        const Type scales = weights == Type::e2m1 ? Type::ue8m0 : activations;
        problem_.a.type = weights;
        problem_.b.type = activations;
        problem_.d.type = usually(activations);
        problem_.a_blocks =
            tidy_ && chance(70) ? blocks(scales, 1, one_of({32, 64, 128, 128}), weights) : any_blocks(weights);
        if (!tidy_ && chance(30)) {
            std::swap(problem_.a.type, problem_.b.type);
            std::swap(problem_.a_blocks, problem_.b_blocks);
        }
    }

    void draw_block_scaled() {
        for (const auto& [matrix, scales] :
             {std::pair{&problem_.a, &problem_.a_blocks}, {&problem_.b, &problem_.b_blocks}}) {
            if (tidy_) {
                matrix->type = one_of({Type::e4m3, Type::e4m3, Type::e4m3, Type::e5m2});
                *scales = blocks(Type::f32, one_of({1, 128}), 128, matrix->type);
            } else {
                matrix->type = chance(50) ? float_input() : one_of({Type::e2m1, Type::e2m3, Type::e3m2});
                *scales = chance(40) ? blocks(Type::ue8m0, 1, 32, matrix->type) : any_blocks(matrix->type);
            }
        }
        problem_.d.type = usually(Type::bf16);
    }

    /// Tidy cases lean towards what the fastest kernels take.
    void draw_kind() {
        if (tidy_ && chance(70)) {
            problem_.a.type = problem_.b.type = one_of({Type::bf16, Type::f16, Type::e4m3});
            problem_.d.type = usually(Type::bf16);
            problem_.round_a = problem_.round_b = problem_.scale_type = Type::none;
        }
        const bool quantised = chance(50);
        if (quantised) {
            problem_.round_a = problem_.round_b = problem_.scale_type = Type::none;
            chance(55) ? draw_weights() : draw_block_scaled();
        }
        if (chance(quantised ? 35 : 70)) {
            const bool narrow = width_of(problem_.a.type) < 8 || width_of(problem_.b.type) < 8;
            problem_.batching = one_of({Batching::groups_of_n, Batching::groups_of_n, Batching::groups_of_m,
                                        narrow ? Batching::groups_of_n : Batching::groups_of_k,
                                        quantised ? Batching::groups_of_n : Batching::members});
            problem_.batch = 1 + below(2 * limits_.batch);
            problem_.zero_rest = chance(70);
        }
        epilogue_.gated = sum_type(problem_) == Type::f32 && problem_.batching <= Batching::groups_of_n && chance(40);
        epilogue_.axis = cuts(problem_, Axis::m) || (!has_groups(problem_) && !tidy_ && chance(30)) ? Axis::n : Axis::m;
        problem_.batch_invariant = chance(25);
    }

    /// Gives block scales padding, and leaves out the strides of what groups cut.
    void finish_storage(Axis axis, Matrix& matrix, BlockScales& scales) {
        scales.rows = cuts(problem_, axis) ? 1 : scales.rows;
        if (scales.type != Type::none && chance(50)) {
            const i64 rows = ceil_div(input_rows(problem_, axis), scales.rows);
            const i64 count = scales.row_stride == 1 ? rows : ceil_div(problem_.k, scales.k);
            (scales.row_stride == 1 ? scales.k_stride : scales.row_stride) = round_up(count, tidy_ ? 4 : 1) + padding();
        }
        if (cuts(problem_, axis) || problem_.batching == Batching::groups_of_k) {
            matrix.stride = packed;
        }
    }

    void drop_what_the_kind_rules_out() {
        finish_storage(Axis::m, problem_.a, problem_.a_blocks);
        finish_storage(Axis::n, problem_.b, problem_.b_blocks);
        if (epilogue_.bias > Bias::add &&
            (epilogue_.gated || problem_.batching > Batching::pointer_array || is_quantised(problem_))) {
            epilogue_.bias = Bias::add;
        }
        if (epilogue_.gated) {
            epilogue_.aux = Aux::none;
            epilogue_.scale_aux = result_.c_equal_d = false;
        }
        if (cuts(problem_, Axis::m) || cuts(problem_, Axis::n)) {
            for (Matrix* matrix : {&problem_.d, problem_.c ? &*problem_.c : &problem_.d,
                                   epilogue_.aux_matrix ? &*epilogue_.aux_matrix : &problem_.d}) {
                matrix->stride = packed;
            }
        }
        if (cuts(problem_, epilogue_.axis) || problem_.batching == Batching::members) {
            epilogue_.bias_stride = 0;
        }
        if (problem_.batching == Batching::members) {
            epilogue_.scale_aux = false;
            problem_.scale_type = sum_type(problem_) == Type::i32 ? Type::f32 : Type::none;
        }
    }

    void draw_parts() {
        if (epilogue_.gated) {
            result_.beta = 0;
            result_.device_beta = false;
        }
        if (has_groups(problem_)) {
            result_.groups.spread = one_of({Spread::even, Spread::skewed, Spread::ragged, Spread::ragged});
            result_.groups.rest = chance(60) ? 0 : below(cut_length(problem_) + 1);
        }
        if (problem_.batching == Batching::members) {
            result_.device_alpha = result_.device_beta = false;
            std::vector<MemberShape> members(problem_.batch);
            for (MemberShape& member : members) {
                member = {size(limits_.size), size(limits_.size), size(limits_.size), chance(75) ? 1 : size(2)};
            }
            set_members(result_, std::move(members));
        }
    }

    i64 padding() { return chance(50) ? 0 : tidy_ ? 16 * below(3) : 1 + below(9); }

    Matrix layout(Type type, i64 rows, i64 cols, bool input) {
        return layout({type, chance(special_ && tidy_ ? 3 : 20) ? Order::row_major : Order::column_major}, rows, cols,
                      input);
    }

    /// Lines of fewer than 8 bits an element run along k, which `k_is_rows` places.
    Matrix input_layout(Type type, i64 rows, i64 k, bool k_is_rows) {
        if (width_of(type) >= 8) {
            return k_is_rows ? layout(type, k, rows, true) : layout(type, rows, k, true);
        }
        const i64 unit = tidy_ ? 64 : type == Type::u4 ? 32 : 4;
        Matrix matrix{type, k_is_rows ? Order::column_major : Order::row_major};
        matrix.ld = chance(40) ? packed : round_up(k + padding(), unit);
        matrix.stride = chance(15) ? 0 : packed;
        return matrix;
    }

    Matrix layout(Matrix matrix, i64 rows, i64 cols, bool input) {
        const i64 length = matrix.order == Order::column_major ? rows : cols;
        const i64 lines = matrix.order == Order::column_major ? cols : rows;
        const i64 line = round_up(length, tidy_ ? 16 : 1) + padding();
        if (chance(10)) { // Batches interleave, as attention heads do.
            matrix.ld = line * std::max<i64>(problem_.batch, 1);
            matrix.stride = line;
        } else if (line > length || chance(50)) {
            matrix.ld = line;
            matrix.stride = input && chance(15) ? 0 : line * lines + padding();
        }
        return matrix;
    }

    void draw_layouts() {
        problem_.op_a = one_of({Op::none, Op::none, Op::transpose, Op::conjugate_transpose});
        problem_.op_b = one_of({Op::none, Op::none, Op::transpose, Op::conjugate_transpose});
        if (special_ && tidy_ && chance(80)) {
            const bool gradient = problem_.batching == Batching::groups_of_k;
            problem_.op_a = gradient ? Op::none : Op::transpose;
            problem_.op_b = gradient ? Op::transpose : Op::none;
        }
        const i64 m = problem_.m;
        const i64 n = problem_.n;
        problem_.a =
            input_layout(problem_.a.type, input_rows(problem_, Axis::m), problem_.k, problem_.op_a != Op::none);
        problem_.b =
            input_layout(problem_.b.type, input_rows(problem_, Axis::n), problem_.k, problem_.op_b == Op::none);
        problem_.d = layout(problem_.d.type, m, n, false);
        result_.c_equal_d = chance(25);
        if (!result_.c_equal_d && chance(50)) {
            problem_.c = layout(usually(problem_.d.type), m, n, true);
        }
        if (chance(10) && problem_.batching == Batching::strided) {
            problem_.batching = Batching::pointer_array;
        }
    }

    void draw_scales() {
        for (Scale* scale : {&epilogue_.scale_a, &epilogue_.scale_b}) {
            *scale = chance(65) ? Scale::none : one_of({Scale::scalar, Scale::vector});
        }
        epilogue_.scale_c = chance(15);
        epilogue_.scale_d = chance(20);
        epilogue_.alpha_vector = chance(15);
        epilogue_.axis = epilogue_.gated ? epilogue_.axis : chance(25) ? Axis::n : Axis::m;
    }

    void draw_bias() {
        if (chance(35)) {
            return;
        }
        const bool rounds_inputs = problem_.round_a != Type::none;
        epilogue_.bias = complex() || chance(60) ? Bias::add
                         : rounds_inputs         ? Bias::gradient_d
                                                 : one_of({Bias::gradient_d, Bias::gradient_a, Bias::gradient_b});
        epilogue_.bias_type = usually(Type::none);
        if (epilogue_.bias != Bias::add || chance(25)) {
            epilogue_.bias_stride = chance(50) ? packed : std::max(problem_.m, problem_.n) + padding();
        }
    }

    void draw_nonlinear() {
        if (complex()) {
            return;
        }
        epilogue_.amax = chance(20);
        if (chance(60)) {
            epilogue_.activation =
                one_of({Activation::relu, Activation::gelu, Activation::silu, Activation::sigmoid, Activation::clamp});
        }
        if (epilogue_.activation == Activation::clamp) {
            epilogue_.clamp_low = one_of({-20.0F, -1.5F, 0.0F});
            epilogue_.clamp_high = one_of({2.0F, 6.5F, 100.0F});
        }
        if (chance(40)) {
            epilogue_.aux = epilogue_.activation != Activation::none && chance(50) ? Aux::gradient : Aux::output;
            epilogue_.scale_aux = epilogue_.aux == Aux::output && chance(25);
            if (chance(50)) {
                epilogue_.aux_matrix = layout(usually(problem_.d.type), problem_.m, problem_.n, false);
            }
        }
    }

    std::complex<double> scalar(bool whole) {
        const double real = whole ? one_of({1, 2, -1, 3}) : one_of({1.0, 2.0, -1.0, 0.5, -0.125, 0.03125});
        const bool awkward = !whole && result_.data != Data::integers && chance(50);
        return {awkward ? real * 0.7 : real, complex() ? one_of({0.0, 1.0, -0.5}) : 0};
    }

    void draw_call() {
        result_.data = chance(65) ? Data::integers : chance(75) ? Data::normal : Data::positive;
        const bool whole = validated(problem_).scale_type == Type::i32;
        result_.alpha = chance(5) ? 0 : chance(35) ? 1 : scalar(whole);
        result_.beta = chance(45) ? 0 : scalar(whole);
        result_.device_alpha = chance(15);
        result_.device_beta = chance(result_.device_alpha ? 75 : 4);
        if (!tidy_ || chance(15)) {
            Offsets& offsets = result_.offsets;
            for (int* offset : {&offsets.a, &offsets.b, &offsets.c, &offsets.d, &offsets.aux, &offsets.vectors}) {
                *offset = chance(50) ? 0 : static_cast<int>(below(9));
            }
        }
        result_.workspace_bytes = one_of({0, 0, 4096, 1 << 20});
        problem_.unit_limit = chance(10) ? static_cast<int>(1 + below(8)) : 0;
    }

    u64 state_;
    RandomLimits limits_;
    bool tidy_ = false; // Aligned throughout, as the fastest kernels need.
    bool special_ = false;
    Case result_;
    Problem& problem_ = result_.problem;
    Epilogue& epilogue_ = problem_.epilogue;
};

} // namespace

Case random_case(std::uint64_t seed, RandomLimits limits) { return Generator(seed, limits).generate(); }

} // namespace tesselt::tools
