// The loop over k. Steps go round a ring of stages, and are loaded `stages - 1` steps before they are multiplied. One
// barrier a step both publishes the next and frees the last one's stage.
#pragma once

#include "kernels/portable/loaders.hpp"
#include "kernels/portable/wave_tile.hpp"

namespace tesselt::portable {

template <TileConfig config, class Atom, Variant variant> class MainLoop {
public:
    using Wave = WaveTile<config, Atom>;

    TESSELT_FN MainLoop(const Gemm& gemm, const Panel& a, const Panel& b)
        : gemm_(gemm), a_(gemm, a), b_(gemm, b), unloaded_(a.depth) {}

    /// The panels have some k.
    TESSELT_FN void run(Wave& wave) {
        TESSELT_ROLLED
        for (int stage = 0; stage < lead; ++stage) {
            start(0, 1);
            close();
        }
        publish();
        Fragments fragments[2];
        if constexpr (reads_ahead) {
            read(0, fragments[0]);
        }
        TESSELT_ROLLED
        do {
            if constexpr (config.math.fma && Wave::A::atoms * Wave::B::atoms * turns > 2) {
                take_rolled_step(fragments[0], wave);
            } else {
                for_each_element<turns>([&](int turn) {
                    reads_ahead ? take_turn_ahead(turn, fragments, wave) : take_turn(turn, fragments[0], wave);
                });
            }
        } while (has_step());
    }

private:
    using Fragments = typename Wave::Fragments;
    static constexpr int lead = config.stages - 1;
    static constexpr int turns = Wave::turns;
    static constexpr u32 a_bytes = config.operand_bytes(Side::a);
    static constexpr u32 stage_bytes = config.stage_bytes();
    static constexpr bool asynchronous = config.math.nvidia() && !config.converts();
    /// Matrix instructions leave a unit few waves with which to hide the reads. The others have no registers to spare.
    static constexpr bool reads_ahead = asynchronous && !config.math.fma && turns % 2 == 0 &&
                                        (!config.shifts() || (variant.aligned && config.math.element_bytes() == 2));
    static_assert(asynchronous || config.stages == 2);

    /// A turn of fused multiply-adds is long enough alone, and several at once would spill.
    TESSELT_FN void take_rolled_step(Fragments& fragments, Wave& wave) {
        start(0, 1);
        TESSELT_ROLLED
        for (int turn = 0; turn < turns; ++turn) {
            read(turn, fragments);
            wave.template multiply<variant>(fragments, gemm_);
        }
        next_step();
    }

    TESSELT_FN void take_turn(int turn, Fragments& fragments, Wave& wave) {
        read(turn, fragments);
        start(turn, turns);
        wave.template multiply<variant>(fragments, gemm_);
        if (turn == turns - 1) {
            next_step();
        }
    }

    /// The last turn's products then hide the barrier and the next step's first reads.
    TESSELT_FN void take_turn_ahead(int turn, Fragments (&fragments)[2], Wave& wave) {
        if (turn == turns - 1) {
            next_step();
        }
        read((turn + 1) % turns, fragments[(turn + 1) % 2]);
        if (turn < turns - 1) {
            start(turn, turns - 1);
        }
        wave.template multiply<variant>(fragments[turn % 2], gemm_);
    }

    static TESSELT_FN u32 after(u32 stage) { return stage == lead * stage_bytes ? 0 : stage + stage_bytes; }
    [[nodiscard]] TESSELT_FN bool has_step() const { return unloaded_ > -lead * config.k; }
    [[nodiscard]] TESSELT_FN int depth() const {
        return static_cast<int>(lesser<i64>(unloaded_, config.k + chunk_bytes));
    }

    TESSELT_FN void read(int turn, Fragments& fragments) const { reader_.read(shared_ + ready_, turn, fragments); }

    TESSELT_FN void start(int part, int parts) {
        a_.start(shared_ + loading_, depth(), part, parts);
        b_.start(shared_ + loading_ + a_bytes, depth(), part, parts);
    }

    /// Ends the loads of one step.
    TESSELT_FN void close() {
        a_.land(shared_ + loading_, depth());
        b_.land(shared_ + loading_ + a_bytes, depth());
        if constexpr (asynchronous) {
            ptx::commit_copies();
        }
        loading_ = after(loading_);
        unloaded_ -= config.k;
    }

    TESSELT_FN void publish() const {
        if constexpr (asynchronous) {
            ptx::wait_for_copies<lead - 1>();
        }
        if (has_step()) {
            a_.settle(shared_ + ready_);
            b_.settle(shared_ + ready_ + a_bytes);
        }
        sync_block();
    }

    /// After the last step it stays where it is, because a short K is not given all the stages.
    TESSELT_FN void next_step() {
        close();
        ready_ = has_step() ? after(ready_) : ready_;
        publish();
    }

    const Gemm& gemm_;
    LoaderOf<config, Side::a, variant.a_k_major, variant.aligned> a_;
    LoaderOf<config, Side::b, variant.b_k_major, variant.aligned> b_;
    typename Wave::template Reader<variant> reader_;
    char* const shared_ = pinned_shared(shared_memory());
    i64 unloaded_; ///< The k that no load has asked for yet. It goes on below 0.
    u32 loading_ = 0;
    u32 ready_ = 0;
};

/// Adds the product of two panels to the wave's sums, after deciding the fields of the `Variant` one by one.
template <TileConfig config, class Atom, bool... decided>
TESSELT_FN void accumulate(const Gemm& gemm, const Panel& a, const Panel& b, WaveTile<config, Atom>& wave) {
    constexpr int field = sizeof...(decided);
    constexpr bool matters = field < 2    ? !config.converts()
                             : field == 2 ? config.math.nvidia() && !config.converts()
                                          : Atom::needs_pairing;
    constexpr Type e5m2 = config.math.e5m2_type();
    if constexpr (field == 5) {
        MainLoop<config, Atom, Variant{decided...}>(gemm, a, b).run(wave);
    } else if constexpr (!matters) {
        accumulate<config, Atom, decided..., (field < 3)>(gemm, a, b, wave);
    } else {
        const bool facts[]{a.k_major, b.k_major, a.is_aligned(Atom::element_bytes) && b.is_aligned(Atom::element_bytes),
                           gemm.a.type == e5m2, gemm.b.type == e5m2};
        facts[field] ? accumulate<config, Atom, decided..., true>(gemm, a, b, wave)
                     : accumulate<config, Atom, decided..., false>(gemm, a, b, wave);
    }
}

} // namespace tesselt::portable
