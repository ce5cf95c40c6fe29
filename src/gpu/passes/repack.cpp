#include "gpu/passes/repack.hpp"

#include "kernels/passes/repack_arguments.hpp"

#include <algorithm>
#include <cstdint>

namespace tesselt::gpu {
namespace {

using passes::RepackArguments;
using passes::RepackJob;

constexpr i64 chunk_bytes = 16;
constexpr i64 cache_line = 128;
constexpr i64 granule = 256; ///< Of a panel's rows, and of a plan's bytes.
constexpr i64 most_panels = 256;
constexpr std::size_t most_bytes = std::size_t{1} << 32; ///< The kernel counts in 32 bits.

// Estimates for an H100.
constexpr double launch_us = 0.237;
constexpr double bytes_per_us = 1.57e6; ///< Each byte is both read and written.
constexpr double blocks_per_us = 99.7;  ///< However little each has to do.
constexpr double widened_bytes_per_us = 1e6;
constexpr double product_restart_us = 6.0;

i64 padded(i64 line_bytes) {
    const i64 whole_lines = round_up(line_bytes, cache_line);
    return whole_lines - line_bytes <= line_bytes / 8 ? whole_lines : round_up(line_bytes, chunk_bytes);
}

/// The copy of some rows of an input. More rows never take fewer bytes.
class Copy {
public:
    Copy(const Gemm& gemm, const Input& source, const Blocks& blocks, i64 rows, bool k_major, Type widened)
        : source_(source), blocks_(blocks), k_major_(k_major), widens_(must_widen(source, blocks, widened)),
          type_(widens_ ? widened : source.type), size_(size_of(type_)), lines_(k_major ? rows : gemm.k),
          length_(k_major ? gemm.k : rows), pitch_(padded(length_ * size_)),
          matrices_(source.indirect || source.stride != 0 || blocks.stride != 0 ? gemm.batch : 1) {}

    [[nodiscard]] bool widens() const { return widens_; }

    [[nodiscard]] i64 bytes() const { return round_up(matrices_ * lines_ * pitch_, cache_line); }

    [[nodiscard]] double us() const {
        if (widens_) {
            return launch_us + bytes() / widened_bytes_per_us;
        }
        return std::max(bytes() / bytes_per_us, matrices_ * matrix_blocks() / blocks_per_us);
    }

    [[nodiscard]] Input input(const void* target) const {
        Input input = source_;
        input.data = target;
        input.type = input.rounded = type_;
        input.ld = pitch_ >> size_ / 2; // The size is 1, 2 or 4.
        input.stride = matrices_ > 1 ? lines_ * input.ld : 0;
        input.k_major = k_major_;
        input.indirect = false;
        input.alignment = chunk_bytes;
        return input;
    }

    [[nodiscard]] RepackJob job(char* target) const {
        return {source_.data,
                target,
                source_.ld * size_,
                source_.stride * size_,
                static_cast<u32>(transposes() ? length_ : lines_),
                static_cast<u32>((transposes() ? lines_ : length_) * size_),
                static_cast<u32>(lines_),
                Divisor::of(pitch_ / chunk_bytes),
                Divisor::of(matrix_blocks()),
                Divisor::of(transposes() ? line_tiles() : 1),
                static_cast<u32>(matrices_ * matrix_blocks()),
                static_cast<u8>(transposes() ? size_ : 0),
                source_.indirect};
    }

    [[nodiscard]] passes::WidenArguments widening(char* target, i64 first_row) const {
        const i64 line_chunks = pitch_ / chunk_bytes;
        return {source_,
                blocks_,
                first_row,
                target,
                length_,
                Divisor::of(line_chunks),
                Divisor::of(lines_),
                static_cast<u32>(matrices_ * lines_ * line_chunks),
                type_};
    }

private:
    [[nodiscard]] bool transposes() const { return k_major_ != source_.k_major; }
    [[nodiscard]] i64 line_tiles() const {
        return ceil_div(lines_ * size_, RepackArguments::tile_chunks * chunk_bytes);
    }

    [[nodiscard]] i64 matrix_blocks() const {
        return transposes() ? line_tiles() * ceil_div(length_, RepackArguments::tile_lines)
                            : ceil_div(lines_ * pitch_, RepackArguments::block_chunks * chunk_bytes);
    }

    Input source_;
    const Blocks& blocks_;
    bool k_major_;
    bool widens_;
    Type type_;
    i64 size_;
    i64 lines_;
    i64 length_;
    i64 pitch_;
    i64 matrices_;
};

/// One input's side of the problem, as the planner sees it. An input that stays where it is takes no room.
struct Axis {
    const Gemm& gemm;
    const Input& input;
    const Blocks& blocks;
    i64 rows;
    bool k_major;
    Type widened;
    bool copied;

    static Axis of(const Gemm& gemm, const Input& input, const Blocks& blocks, i64 rows, bool k_major_only,
                   Type widened) {
        const bool k_major = input.k_major || k_major_only;
        const bool unfit =
            input.alignment < chunk_bytes || k_major != input.k_major || must_widen(input, blocks, widened);
        return {gemm, input, blocks, rows, k_major, widened, gemm.k > 0 && unfit};
    }

    /// Whether the kernel takes its type, and no count of its bytes can overflow.
    [[nodiscard]] bool possible() const {
        const double elements = (static_cast<double>(rows) + granule) * gemm.k * gemm.batch;
        return !copied || (size_of(input.type) <= 4 && elements < 0x1p54);
    }

    [[nodiscard]] Copy copy(i64 panel_rows) const { return {gemm, input, blocks, panel_rows, k_major, widened}; }
    [[nodiscard]] i64 bytes(i64 panel_rows) const { return copied ? copy(panel_rows).bytes() : 0; }
    [[nodiscard]] double us() const { return copied ? copy(rows).us() : 0; }
    [[nodiscard]] i64 panel_rows(i64 panels) const { return std::min(rows, round_up(ceil_div(rows, panels), granule)); }

    /// 0 if not even the smallest panel fits.
    [[nodiscard]] i64 fewest_panels(i64 room) const {
        if (room < 0 || bytes(rows) <= room) {
            return room < 0 ? 0 : 1;
        }
        const i64 fitting_rows = room / bytes(granule) * granule;
        return fitting_rows == 0 ? 0 : ceil_div(rows, fitting_rows);
    }
};

struct Cut {
    i64 panels_m;
    i64 panels_n;
    bool m_outermost;
    double us;

    /// The outer input is copied once. The inner one is copied on every pass, but for the panel at each turn.
    static Cut of(i64 panels_m, i64 panels_n, double a_us, double b_us) {
        const auto passes = [](double outer, double inner) { return outer - (outer - 1) / inner; };
        const double m_outside = a_us + b_us * passes(panels_m, panels_n);
        const double n_outside = b_us + a_us * passes(panels_n, panels_m);
        return {panels_m, panels_n, m_outside <= n_outside,
                std::min(m_outside, n_outside) + launch_us * panels_m * panels_n};
    }

    [[nodiscard]] double cost() const { return us + product_restart_us * panels_m * panels_n; }
};

/// A cut's cost does not depend on the room and grows with either count, so the choice stands in any smaller room that
/// holds it.
std::optional<Cut> cheapest_cut(const Axis& a, const Axis& b, i64 room, i64 panel_limit) {
    const double a_us = a.us();
    const double b_us = b.us();
    const i64 last = a.copied ? std::min(panel_limit, ceil_div(a.rows, granule)) : 1;
    std::optional<Cut> best;
    for (i64 panels_m = a.fewest_panels(room); panels_m > 0 && panels_m <= last; ++panels_m) {
        if (best && Cut::of(panels_m, 1, a_us, b_us).cost() >= best->cost()) {
            break;
        }
        const i64 rows = a.panel_rows(panels_m);
        const i64 panels_n = b.fewest_panels(room - a.bytes(rows));
        if (panels_n > 0 && panels_n <= panel_limit / panels_m && ceil_div(a.rows, rows) == panels_m) {
            const Cut cut = Cut::of(panels_m, panels_n, a_us, b_us);
            best = best && best->cost() <= cut.cost() ? *best : cut;
        }
    }
    return best;
}

struct Corner {
    i64 row;
    i64 column;
};

/// Panels are walked in a snake, so each step replaces only one copy.
Corner corner_of(const RepackPlan& plan, int step) {
    const int inner_panels = plan.m_outermost ? plan.panels_n : plan.panels_m;
    const int outer = step / inner_panels;
    const int inner = outer % 2 == 0 ? step % inner_panels : inner_panels - 1 - step % inner_panels;
    return {(plan.m_outermost ? outer : inner) * plan.panel.m, (plan.m_outermost ? inner : outer) * plan.panel.n};
}

void skip_rows(Input& input, i64 rows) {
    input.data = static_cast<const char*>(input.data) + bytes_of(input.type, rows * (input.k_major ? input.ld : 1));
}

Gemm panel_at(const RepackPlan& plan, const Gemm& gemm, Corner corner) {
    Gemm panel = gemm;
    panel.m = std::min(plan.panel.m, gemm.m - corner.row);
    panel.n = std::min(plan.panel.n, gemm.n - corner.column);
    panel.a_blocks = panel.b_blocks = {};
    skip_rows(panel.a, corner.row);
    skip_rows(panel.b, corner.column);
    for (View* view :
         {&panel.d, &panel.c, &panel.aux, &panel.bias, &panel.alpha_vector, &panel.scale_a, &panel.scale_b}) {
        if (view->data != nullptr) {
            const i64 elements = corner.row * view->row + corner.column * view->col;
            view->data = static_cast<char*>(view->data) + elements * size_of(view->type);
        }
    }
    return panel;
}

} // namespace

Repack::Repack(const Driver& driver)
    : driver_(driver), kernel_(driver.kernel("pass_repack")), widen_(driver.kernel("pass_widen")) {}

std::optional<RepackPlan> Repack::plan(const Gemm& gemm, InputForm form, std::size_t workspace_bytes) {
    const Axis a = Axis::of(gemm, gemm.a, gemm.a_blocks, gemm.m, form.a_k_major, form.widened);
    const Axis b = Axis::of(gemm, gemm.b, gemm.b_blocks, gemm.n, form.b_k_major, form.widened);
    if (!a.copied && !b.copied) {
        return RepackPlan{gemm};
    }
    if (!a.possible() || !b.possible()) {
        return std::nullopt;
    }
    // One cache line goes to aligning the workspace.
    const i64 room = static_cast<i64>(std::min(workspace_bytes, most_bytes)) / granule * granule - cache_line;
    const bool whole = gemm.a.indirect || gemm.b.indirect || gemm.d.indirect || gemm.bias_use == Bias::gradient_d;
    const std::optional<Cut> cut = a.bytes(a.rows) + b.bytes(b.rows) <= room
                                       ? Cut::of(1, 1, a.us(), b.us())
                                       : cheapest_cut(a, b, room, whole ? 1 : most_panels);
    if (!cut) {
        return std::nullopt;
    }
    const i64 m = a.panel_rows(cut->panels_m);
    const i64 n = b.panel_rows(cut->panels_n);
    RepackPlan plan{gemm,
                    static_cast<int>(cut->panels_m),
                    static_cast<int>(cut->panels_n),
                    static_cast<std::size_t>(round_up(a.bytes(m) + b.bytes(n) + cache_line, granule)),
                    cut->us,
                    a.copied,
                    b.copied,
                    cut->m_outermost,
                    form.widened,
                    static_cast<std::size_t>(a.bytes(m))};
    plan.panel.a_blocks = plan.panel.b_blocks = {};
    plan.panel.m = m;
    plan.panel.n = n;
    plan.panel.a = a.copied ? a.copy(m).input(nullptr) : gemm.a;
    plan.panel.b = b.copied ? b.copy(n).input(nullptr) : gemm.b;
    return plan;
}

Gemm Repack::prepare(const RepackPlan& plan, const Gemm& gemm, void* workspace, Stream stream, int step) const {
    const Corner corner = corner_of(plan, step);
    const Corner previous = step == 0 ? Corner{-1, -1} : corner_of(plan, step - 1);
    Gemm panel = panel_at(plan, gemm, corner);
    char* start = static_cast<char*>(workspace) + -reinterpret_cast<std::uintptr_t>(workspace) % cache_line;
    RepackArguments arguments{};
    const auto replace = [&](Input& input, const Copy& copy, char* target, i64 first_row, bool stale, RepackJob& job) {
        input = copy.input(target);
        if (stale && copy.widens()) {
            const passes::WidenArguments widening = copy.widening(target, first_row);
            constexpr u32 threads = passes::WidenArguments::threads;
            driver_.launch({widen_, ceil_div(widening.chunks, threads), threads}, widening, stream);
        } else if (stale) {
            job = copy.job(target);
        }
    };
    auto& [a_job, b_job] = arguments.jobs;
    if (plan.copies_a) {
        replace(panel.a, {gemm, panel.a, gemm.a_blocks, panel.m, plan.panel.a.k_major, plan.widened}, start, corner.row,
                corner.row != previous.row, a_job);
    }
    if (plan.copies_b) {
        replace(panel.b, {gemm, panel.b, gemm.b_blocks, panel.n, plan.panel.b.k_major, plan.widened},
                start + plan.b_offset, corner.column, corner.column != previous.column, b_job);
    }
    if (const u32 blocks = a_job.blocks + b_job.blocks; blocks > 0) {
        const bool transposes = a_job.transposed_size != 0 || b_job.transposed_size != 0;
        const u32 shared_bytes = transposes ? RepackArguments::block_chunks * chunk_bytes : 0;
        driver_.launch({kernel_, blocks, RepackArguments::threads, shared_bytes}, arguments, stream);
    }
    return panel;
}

} // namespace tesselt::gpu
