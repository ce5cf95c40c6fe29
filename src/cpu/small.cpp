// Products whose operands stay close to the core. They take tens of nanoseconds, so all that the batches have in common
// is worked out once, and nothing stands between the loop over batches and the register tiles.
#include "cpu/small.hpp"

#include "cpu/job.hpp"
#include "cpu/model.hpp"
#include "cpu/small_product.hpp"
#include "cpu/threads.hpp"

#include <cstring>

namespace tesselt::cpu {
namespace {

constexpr i64 longest_side = SmallProduct::longest_side;
constexpr i64 most_words = 128;

template <class T> TESSELT_FN T value_of(const HostScalar& scalar) {
    T value;
    std::memcpy(&value, scalar.bytes, sizeof value);
    return value;
}

TESSELT_FN double number_in(const HostScalar& scalar, Type type) {
    return type == Type::f32   ? value_of<float>(scalar)
           : type == Type::f64 ? value_of<double>(scalar)
                               : static_cast<double>(value_of<i32>(scalar));
}

TESSELT_FN bool is_native(const Arithmetic& math, const Input& input) {
    return input.type == math.element && input.rounded == math.element;
}

/// Many batches come from memory, and unless each is tiny it pays to prefetch the next, as `multiply_tiled` does.
TESSELT_FN bool needs_prefetching(const Arithmetic& math, const Gemm& gemm) {
    const i64 bytes = (gemm.m + gemm.n) * gemm.k * math.element_bytes;
    return bytes > 8 * kib && gemm.batch > 4 * mib / bytes;
}

TESSELT_FN bool has_small_shape(const Arithmetic& math, const Config& config, const Gemm& gemm) {
    if (config.family == Family::streamed || config.parts != 0 || gemm.m > longest_side || gemm.n > longest_side ||
        gemm.invariant || !gemm.plain()) {
        return false;
    }
    const i64 words = math.words(gemm.k);
    const i64 lines = math.small != nullptr ? gemm.m + gemm.n : 2 * longest_side;
    return words > 0 && words <= config.depth && words * lines <= most_words * 2 * longest_side &&
           is_native(math, gemm.a) && is_native(math, gemm.b) && (gemm.batch == 1 || !needs_prefetching(math, gemm));
}

TESSELT_FN bool has_plain_epilogue(const Arithmetic& math, const Gemm& gemm, bool reads_c) {
    return !gemm.device_scalars && gemm.bias_use == Bias::none && is_layer(gemm, reads_c) &&
           (only_scales(gemm, reads_c) || only_narrows(math, gemm, reads_c));
}

/// The register tiles of one batch after another, for words of several elements.
class Tiles {
public:
    // NOLINTBEGIN(clang-analyzer-optin.cplusplus.UninitializedObject): zeroing `call_` is slow.
    TESSELT_FN Tiles(const Arithmetic& math, const Gemm& gemm, bool reads_c)
        : math_(math), gemm_(gemm), reads_c_(reads_c) {
        call_.steps = math.words(gemm.k);
        call_.partial.data = nullptr;
        call_.alpha = number_in(gemm.alpha, gemm.sum_type) == 1 ? nullptr : gemm.alpha.bytes;
        call_.beta = gemm.beta.bytes;
        call_.c = {nullptr, gemm.c.col * math.word_bytes};
        call_.narrow = gemm.d.type == Type::bf16;
        call_.out.ld = gemm.d.col * (call_.narrow ? 2 : math.word_bytes);
        call_.a.ld = math.panel_bytes();
        call_.b.ld = gemm.b.k_major ? gemm.b.ld * math.element_bytes : math.word_bytes;
        call_.b_step = math.word_bytes;
    }
    // NOLINTEND(clang-analyzer-optin.cplusplus.UninitializedObject)

    void pack_and_multiply(i64 begin, i64 end) {
        Scratch& scratch = Scratch::mine();
        bool tiny = false;
        PackCall a{
            {nullptr, gemm_.a.ld * math_.element_bytes}, gemm_.m, gemm_.k, {scratch.panels, panel_step()}, &tiny};
        PackCall b{{nullptr, gemm_.b.ld * math_.element_bytes}, gemm_.n, gemm_.k, {scratch.lines, 0}, &tiny};
        const PackKernel pack_b = plan_b(b);
        for (i64 batch = begin; batch < end; ++batch) {
            tiny = false;
            a.from.data = gemm_.a.origin(batch);
            b.from.data = gemm_.b.origin(batch);
            math_.pack_panels[gemm_.a.k_major](a);
            start_panels(scratch);
            if (pack_b != nullptr) {
                pack_b(b);
            }
            const char* words = pack_b != nullptr ? b.to.data : b.from.data;
            if (math_.has_tiny != nullptr && call_.b_step == math_.word_bytes) {
                tiny = tiny || math_.has_tiny({words, call_.b.ld}, gemm_.n, call_.steps * math_.word_bytes);
            }
            multiply(tiny ? *math_.unflushed : math_, {a.to.data, a.to.ld}, words, c_of(batch), gemm_.d.origin(batch),
                     scratch.starts);
        }
    }

private:
    [[nodiscard]] i64 panel_step() const { return round_up(call_.steps, most_lanes) * math_.panel_bytes(); }

    /// Returns what makes words of B, or null if it has them. A B that fills one panel at most needs no transposing.
    PackKernel plan_b(PackCall& b) {
        if (Factor(gemm_.b, gemm_.b_blocks, math_).has_words(gemm_.k)) {
            return nullptr;
        }
        if (!gemm_.b.k_major && gemm_.n <= math_.panel_rows()) {
            call_.b_step = math_.panel_bytes();
            return math_.pack_panels[0];
        }
        call_.b.ld = b.to.ld = round_up(call_.steps * math_.word_bytes, cache_line);
        return math_.pack_lines[gemm_.b.k_major];
    }

    void start_panels(Scratch& scratch) const {
        for (i64 panel = 0; math_.panel_start != nullptr && panel * math_.panel_rows() < gemm_.m; ++panel) {
            math_.panel_start(scratch.panels + panel * panel_step(), call_.steps,
                              scratch.starts + panel * math_.panel_bytes());
        }
    }

    [[nodiscard]] TESSELT_FN const char* c_of(i64 batch) const { return reads_c_ ? gemm_.c.origin(batch) : nullptr; }

    TESSELT_FN void multiply(const Arithmetic& kernels, Source panels, const char* b, const char* c, char* d,
                             const char* starts) {
        const i64 panel_rows = math_.panel_rows();
        for (i64 left = gemm_.m, panel = 0; left > 0; left -= panel_rows, ++panel) {
            const i64 rows = call_.rows = lesser(panel_rows, left);
            const i64 vectors = math_.vectors(rows);
            const i64 down = panel * math_.panel_bytes();
            char* const out = d + (call_.narrow ? down >> 1 : down);
            call_.a.data = panels.data + panel * panels.ld;
            call_.start = starts + down;
            for (i64 col = 0, cols = 0; col < gemm_.n; col += cols) {
                cols = math_.strip_cols(rows, gemm_.n - col);
                call_.ahead = call_.b.data = b + col * call_.b.ld;
                call_.out.data = out + col * call_.out.ld;
                if (c != nullptr) {
                    call_.c.data = c + col * call_.c.ld + down;
                }
                kernels.tile_for(vectors, cols)(call_);
            }
        }
    }

    const Arithmetic& math_;
    const Gemm& gemm_;
    bool reads_c_;
    TileCall call_;
};

template <class Some> TESSELT_FN void for_all_batches(const Gemm& gemm, Some some) {
    const int threads = gemm.batch > 1 ? threads_for(gemm) : 1;
    threads > 1 ? share_out(gemm.batch, threads, some) : some(0, gemm.batch);
}

template <class Real> class SmallShortcut final : public Shortcut {
public:
    SmallShortcut(const Arithmetic& math, const Gemm& gemm) : Shortcut(gemm), product_(math, gemm) {}

private:
    bool run(const void* a, const void* b, const void* c, void* d, double alpha, double beta) const override {
        if (static_cast<Real>(alpha) == 0) {
            return false;
        }
        product_.run(static_cast<const char*>(a), static_cast<const char*>(b),
                     static_cast<Real>(beta) != 0 ? static_cast<const char*>(c) : nullptr, static_cast<char*>(d),
                     {alpha, beta});
        return true;
    }

    SmallProduct product_;
};

} // namespace

bool is_small(const Arithmetic& math, const Config& config, const Gemm& gemm) {
    return has_small_shape(math, config, gemm);
}

bool multiply_if_small(const InstructionSet& set, const Config& config, const Gemm& gemm) {
    const Arithmetic& math = arithmetic_for(set, gemm);
    if (!has_small_shape(math, config, gemm)) {
        return false;
    }
    const double alpha = number_in(gemm.alpha, gemm.sum_type);
    const double beta = number_in(gemm.beta, gemm.sum_type);
    if (alpha == 0 || !has_plain_epilogue(math, gemm, beta != 0)) {
        return false;
    }
    if (math.small == nullptr) {
        for_all_batches(gemm, [&](i64 begin, i64 end) { Tiles(math, gemm, beta != 0).pack_and_multiply(begin, end); });
        return true;
    }
    const SmallProduct product(math, gemm);
    for_all_batches(gemm, [&](i64 begin, i64 end) {
        for (i64 batch = begin; batch < end; ++batch) {
            product.run(gemm.a.origin(batch), gemm.b.origin(batch), beta != 0 ? gemm.c.origin(batch) : nullptr,
                        gemm.d.origin(batch), {alpha, beta});
        }
    });
    return true;
}

std::unique_ptr<const Shortcut> small_shortcut(const InstructionSet& set, const Config& config, const Gemm& gemm) {
    const Arithmetic& math = arithmetic_for(set, gemm);
    if (math.small == nullptr || !has_small_shape(math, config, gemm) || !has_plain_epilogue(math, gemm, true)) {
        return nullptr;
    }
    if (gemm.sum_type == Type::f32) {
        return std::make_unique<SmallShortcut<float>>(math, gemm);
    }
    return std::make_unique<SmallShortcut<double>>(math, gemm);
}

} // namespace tesselt::cpu
