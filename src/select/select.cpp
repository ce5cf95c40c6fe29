#include "select/select.hpp"

#include "select/packed_bytes.hpp"
#include "select/selector.hpp"

#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>

namespace tesselt {
namespace {

static_assert(sizeof(Gemm) == 608, "A new field of Gemm belongs in `fingerprint` or in `unbound`.");

/// All that a choice may depend on.
using Fingerprint = std::array<std::uint64_t, 32>;

std::uint64_t traits(const Input& in) {
    return packed_bytes(in.type, in.rounded, in.k_major | in.conjugate << 1 | in.indirect << 2, in.alignment);
}

/// A vector's strides are 0 or 1, so they fit in with its type.
int traits(const View& view) {
    return static_cast<int>(view.type) | view.indirect << 5 | (view.row != 0) << 6 | (view.col != 0) << 7;
}

std::uint64_t traits(const Blocks& blocks) {
    return packed_bytes(blocks.type, blocks.row_shift, blocks.k_shift, blocks.zero_points);
}

Fingerprint fingerprint(const Backend& backend, const Gemm& g, std::size_t workspace_bytes) {
    const auto words = [](auto... values) { return Fingerprint{static_cast<std::uint64_t>(values)...}; };
    return words(
        g.m, g.n, g.k, g.batch, traits(g.a) << 32 | traits(g.b),
        packed_bytes(traits(g.d), traits(g.c), traits(g.aux), traits(g.bias), traits(g.alpha_vector), traits(g.scale_a),
                     traits(g.scale_b)),
        packed_bytes(g.sum_type, g.epilogue_type, g.scale_type, g.precision, g.activation, g.aux_use, g.bias_use),
        g.unit_limit, backend.serial(), workspace_bytes, g.a.ld, g.a.stride, g.b.ld, g.b.stride, g.d.row, g.d.col,
        g.d.stride, g.c.row, g.c.col, g.c.stride, g.aux.row, g.aux.col, g.aux.stride, g.bias.stride,
        packed_bytes(g.grouping, g.gated, g.invariant, g.zero_rest, g.member_scalars),
        traits(g.a_blocks) << 32 | traits(g.b_blocks), g.a_blocks.row_stride, g.a_blocks.k_stride, g.a_blocks.stride,
        g.b_blocks.row_stride, g.b_blocks.k_stride, g.b_blocks.stride);
}

/// Hides what the fingerprint leaves out, so that no cost model can make a choice depend on which call came first.
Gemm unbound(Gemm gemm) {
    gemm.a.data = gemm.b.data = gemm.amax = nullptr;
    for (View* view : {&gemm.d, &gemm.c, &gemm.aux, &gemm.bias, &gemm.alpha_vector, &gemm.scale_a, &gemm.scale_b}) {
        view->data = nullptr;
    }
    for (const void*& scalar : gemm.scalars) {
        scalar = nullptr;
    }
    gemm.groups = gemm.a_blocks.scales = gemm.b_blocks.scales = gemm.a_blocks.zeros = gemm.b_blocks.zeros = nullptr;
    gemm.device_scalars = gemm.transposed = false;
    gemm.alpha = gemm.beta = {};
    gemm.clamp_low = gemm.clamp_high = 0;
    return gemm;
}

/// A thread's latest choices. It starts as zeros, and no back end has the serial number 0.
class RecentChoices {
public:
    template <class Choose> Selection get(const Fingerprint& key, Choose choose) {
        std::uint64_t hash = 0;
        for (std::size_t i = 0; i < hashed_words; ++i) {
            hash = (hash + key[i]) * 0x9E3779B97F4A7C15;
        }
        Set& set = sets_[hash >> 60];
        for (const Way& way : set.ways) {
            if (way.hash == hash && way.key == key) {
                return {way.choice, {nullptr, way.us, way.workspace_bytes}, way.origin};
            }
        }
        const Selection chosen = choose();
        set.ways[set.oldest++ % set.ways.size()] = {
            hash, key, chosen.choice, chosen.fit.us, chosen.fit.workspace_bytes, chosen.origin};
        return chosen;
    }

private:
    static constexpr std::size_t hashed_words = 7;

    struct Way {
        std::uint64_t hash;
        Fingerprint key;
        Choice choice;
        double us;
        std::size_t workspace_bytes;
        Origin origin;
    };
    struct Set {
        std::array<Way, 4> ways;
        unsigned oldest;
    };

    std::array<Set, 16> sets_{};
};

/// A list that only grows, so that readers need no lock. It is never freed: threads may still multiply during exit.
struct Registered {
    std::uint64_t serial;
    Selector selector;
    const Registered* next;
};

const Selector* find_selector(const Registered* list, std::uint64_t serial) {
    while (list != nullptr && list->serial != serial) {
        list = list->next;
    }
    return list == nullptr ? nullptr : &list->selector;
}

} // namespace

const Selector& selector_of(const Backend& backend) {
    static std::atomic<const Registered*> list;
    static std::mutex adding;
    if (const Selector* known = find_selector(list.load(), backend.serial())) {
        return *known;
    }
    const std::lock_guard lock(adding);
    if (const Selector* known = find_selector(list.load(), backend.serial())) {
        return *known;
    }
    const auto* added =
        new Registered{backend.serial(), {backend, load_sources(backend, UserFiles::from_environment())}, list.load()};
    list.store(added);
    for (const std::string& warning : added->selector.sources().warnings) {
        std::fprintf(stderr, "tesselt: %s\n", warning.c_str());
    }
    return added->selector;
}

Selection select(const Backend& backend, const Gemm& gemm, std::size_t workspace_bytes) {
    constinit thread_local RecentChoices recent;
    return recent.get(fingerprint(backend, gemm, workspace_bytes),
                      [&] { return selector_of(backend).select(unbound(gemm), workspace_bytes); });
}

std::vector<Selection> rank(const Backend& backend, const Gemm& gemm, std::size_t workspace_bytes, std::size_t count) {
    if (count == 1) {
        return {select(backend, gemm, workspace_bytes)};
    }
    return selector_of(backend).rank(unbound(gemm), workspace_bytes, count);
}

} // namespace tesselt
