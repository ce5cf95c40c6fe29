// A block that gives a bias gradient of D goes through whole rows, so a short D occupies few units. With a workspace,
// each strip of columns runs as a batch of its own, and a pass adds up the strips' sums.
#include "gpu/portable/method.hpp"
#include "kernels/common/groups.hpp"

#include <utility>

namespace tesselt::portable {
namespace {

class StripMethod final : public Method {
public:
    StripMethod(std::unique_ptr<Method> tiles, const gpu::SumRows& sum_rows, int width)
        : tiles_(std::move(tiles)), sum_rows_(sum_rows), width_(width) {}

    [[nodiscard]] SolutionInfo info() const override { return tiles_->info(); }
    [[nodiscard]] bool may_win(const Gemm& gemm) const override { return tiles_->may_win(gemm); }

    [[nodiscard]] Fit fit(Choice choice, const Gemm& gemm, std::size_t workspace_bytes) const override {
        const Fit whole_rows = tiles_->fit(choice, gemm, workspace_bytes);
        if (!whole_rows || !may_cut(gemm)) {
            return whole_rows;
        }
        const i64 count = ceil_div(gemm.n, width_);
        Fit cut{nullptr, sum_rows_.us(sums_of(gemm, nullptr), gemm.m, count, 1),
                static_cast<std::size_t>(count * sum_pitch(gemm) * size_of(gemm.epilogue_type))};
        for_each_run(gemm, nullptr, [&](const Gemm& strips) { cut.us += tiles_->fit(choice, strips, 0).us; });
        return cut.workspace_bytes <= workspace_bytes && cut.us < whole_rows.us ? cut : whole_rows;
    }

    void launch(Choice choice, const Gemm& gemm, Workspace workspace, Stream stream) const override {
        if (!may_cut(gemm) || workspace.bytes == 0) {
            tiles_->launch(choice, gemm, workspace, stream);
            return;
        }
        for_each_run(gemm, workspace.data, [&](const Gemm& strips) { tiles_->launch(choice, strips, {}, stream); });
        sum_rows_.launch(sums_of(gemm, workspace.data), gemm.m, ceil_div(gemm.n, width_), 1, gemm.bias, stream);
    }

private:
    /// The pass sums no 32-bit integers.
    [[nodiscard]] bool may_cut(const Gemm& gemm) const {
        return gemm.bias_use == Bias::gradient_d && gemm.batch == 1 && gemm.n > width_ && gemm.plain() &&
               !gemm.invariant && !gemm.d.indirect && gemm.epilogue_type != Type::i32;
    }

    static i64 sum_pitch(const Gemm& gemm) { return round_up(gemm.m, 4); }

    /// The strips' sums, as an input whose k counts the strips.
    static Input sums_of(const Gemm& gemm, const void* workspace) {
        const Type type = gemm.epilogue_type;
        return {workspace, sum_pitch(gemm), 0, type, type, false, false, false, workspace_alignment};
    }

    /// Visits the whole strips as one batch, and then what is left.
    template <class Visitor> void for_each_run(const Gemm& gemm, void* workspace, const Visitor& visit) const {
        const i64 whole = gemm.n / width_;
        visit(strips_of(gemm, workspace, 0, whole, width_));
        if (gemm.n % width_ != 0) {
            visit(strips_of(gemm, workspace, whole, 1, gemm.n % width_));
        }
    }

    [[nodiscard]] Gemm strips_of(Gemm gemm, void* workspace, i64 first, i64 count, i64 columns) const {
        gemm.n = columns;
        gemm.batch = count;
        if (gemm.b.data != nullptr) {
            grouping::move(gemm.b, 0, first * width_, 0);
        }
        gemm.b.stride = width_ * (gemm.b.k_major ? gemm.b.ld : 1);
        for (View* view : {&gemm.d, &gemm.c, &gemm.aux, &gemm.alpha_vector, &gemm.scale_a, &gemm.scale_b}) {
            grouping::move(*view, 0, first * width_);
            view->stride = width_ * view->col;
        }
        gemm.bias = {workspace, 1, 0, sum_pitch(gemm), gemm.epilogue_type, false};
        gemm.bias.data = workspace == nullptr ? nullptr : gemm.bias.origin(first);
        return gemm;
    }

    std::unique_ptr<Method> tiles_;
    const gpu::SumRows& sum_rows_;
    i64 width_;
};

} // namespace

std::unique_ptr<Method> with_strips(std::unique_ptr<Method> tiles, const gpu::SumRows& sum_rows, int width) {
    return std::make_unique<StripMethod>(std::move(tiles), sum_rows, width);
}

} // namespace tesselt::portable
