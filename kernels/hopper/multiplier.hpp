// The main loop: one warpgroup multiplies its rows of a tile, stage by stage.
//
// Types and layouts are immediates of wgmma, so the loop is compiled for each and chosen once a tile. Every copy waits
// for its last wgmma before it rejoins the others; otherwise ptxas would serialise them all.
#pragma once

#include "kernels/hopper/block.hpp"
#include "kernels/hopper/promotion.hpp"
#include "kernels/hopper/split_f32.hpp"
#include "kernels/hopper/weights.hpp"
#include "kernels/ptx/hopper_wgmma.hpp"

namespace tesselt::hopper {

class Multiplier {
public:
    TESSELT_FN Multiplier(const Block& block, u32 warpgroup)
        : block_(block), args_(block.args), team_(warpgroup / groups), first_row_(warpgroup % groups * group_rows),
          peer_empty_(ptx::opaque(
              ptx::in_block(block.empty(0), block.seat.first_peer + lesser(lane_index(), block.peers() - 1)))),
          releases_(ptx::opaque<u32>(lane_index() < block.peers())) {}

    /// With two teams, the other's tile of `steps` steps comes before every tile but the block's first.
    TESSELT_FN void wait_for_turn(u32 steps) {
        at_.skip(steps + (block_.reads_matrix() ? matrix_steps : 0), args_.stages);
        ptx::sync_threads(first_turn_barrier + team_, multipliers * group_threads);
    }

    /// Sums one or more steps. If another team's tile `follows`, that team's turn comes once the last step is queued.
    TESSELT_FN void run(Sums& sums, u32 steps, bool follows) {
        follows_ = follows;
        const Gemm& gemm = args_.gemm;
        if constexpr (math == Math::b16) {
            gemm.a.type == Type::f16 ? run_16_bit<Type::f16>(sums, steps) : run_16_bit<Type::bf16>(sums, steps);
        } else if constexpr (math == Math::weights) {
            gemm.b.type == Type::f16 ? run_weights<Type::f16>(sums, steps) : run_weights<Type::bf16>(sums, steps);
        } else if constexpr (config.promotes_fp8() || math == Math::f8_fast) {
            gemm.a.type == Type::e4m3 ? run_fp8<Type::e4m3>(sums, steps) : run_fp8<Type::e5m2>(sums, steps);
        } else if constexpr (math == Math::f32) {
            sum_parts(sums, steps);
        } else if (math == Math::tf32 && !gemm.a.k_major) {
            if constexpr (math == Math::tf32) {
                accumulate_from_registers(sums, steps);
            }
        } else {
            constexpr Type type = math == Math::i8 ? Type::i8 : Type::f32;
            accumulate<type, type, true, true>(sums, steps);
        }
    }

    /// Waits for the matrix that follows the tile, and says where this warpgroup's blocks of it are.
    TESSELT_FN void await_matrix(u32 (&blocks)[row_blocks]) const {
        Cursor at = at_;
        for_each_element<matrix_steps>([&](int step) {
            ptx::wait(block_.full(at.stage), at.phase);
            for_each_element<row_blocks>([&](int block) {
                const u32 index = first_row_ / wgmma_rows + block - step * matrix_blocks;
                blocks[block] =
                    step == 0 || index < matrix_blocks ? block_.stage(at) + index * matrix_block_bytes : blocks[block];
            });
            at.advance(args_.stages);
        });
    }

    TESSELT_FN void release_matrix() {
        ptx::fence_async_proxy();
        ptx::sync_warp();
        for_each_element<matrix_steps>([&](int) {
            release(at_.stage);
            at_.advance(args_.stages);
        });
    }

private:
    static_assert(teams == 1 || matrix_steps <= 1);
    static constexpr u32 block_bytes = wgmma_rows * line_bytes;

    template <Type type, class S> TESSELT_FN void run_16_bit(S& sums, u32 steps) {
        const bool a_k_major = args_.gemm.a.k_major;
        if (gated || args_.gemm.b.k_major) {
            a_k_major ? accumulate<type, type, true, true>(sums, steps)
                      : accumulate<type, type, false, true>(sums, steps);
        } else if (a_k_major && !grouped) {
            accumulate<type, type, true, false>(sums, steps);
        } else {
            accumulate<type, type, false, false>(sums, steps);
        }
    }

    template <Type type, class S> TESSELT_FN void run_weights(S& sums, u32 steps) {
        const Type weight = args_.gemm.a.type;
        if (weight == Type::u4) {
            args_.scale_feeds[0].line_k == run_k ? expand<Type::u4, type, run_k>(sums, steps)
                                                 : expand<Type::u4, type, lesser(long_block_k, tile_k)>(sums, steps);
        } else if (weight == Type::e2m1) {
            expand<Type::e2m1, type, run_k>(sums, steps);
        } else if (weight == Type::i8) {
            expand<Type::i8, type, run_k>(sums, steps);
        } else {
            weight == Type::e4m3 ? expand<Type::e4m3, type, run_k>(sums, steps)
                                 : expand<Type::e5m2, type, run_k>(sums, steps);
        }
    }

    template <Type a_type, class S> TESSELT_FN void run_fp8(S& sums, u32 steps) {
        const auto with_b = [&](auto b) {
            if constexpr (math == Math::f8_fast) {
                accumulate<a_type, decltype(b)::type, true, true>(sums, steps);
            } else {
                promote(sums, steps, [&](float* part, u32 stage, int block) {
                    ptx::wgmma_fence();
                    multiply_block<a_type, decltype(b)::type, true, true>(part, stage, block, false);
                });
            }
        };
        args_.gemm.b.type == Type::e4m3 ? with_b(TypeTag<Type::e4m3>{}) : with_b(TypeTag<Type::e5m2>{});
    }

    /// Starts one step of 64 rows.
    template <Type a_type, Type b_type, bool a_k_major, bool b_k_major, class T>
    TESSELT_FN void multiply_block(T* sums, u32 stage, int block, bool add) const {
        const ptx::Descriptor<line_bytes, block_bytes> a(stage + first_row_ * line_bytes);
        const ptx::Descriptor<line_bytes, block_bytes> b(stage + args_.b.offset);
        TESSELT_UNROLL
        for (u32 k = 0; k < 4; ++k) {
            ptx::wgmma<a_type, b_type, a_k_major, b_k_major>(
                sums, a.at(block * block_pitch * line_bytes + k * (a_k_major ? 32 : 16 * line_bytes)),
                b.at(k * (b_k_major ? 32 : 16 * line_bytes)), add || k > 0);
        }
    }

    /// The sums stay in the tensor cores, and one step is queued behind the one that runs. A converter is the slower
    /// side, though, and is better served by getting each stage back before the next one is ready.
    template <Type a_type, Type b_type, bool a_k_major, bool b_k_major, class S>
    TESSELT_FN void accumulate(S& sums, u32 steps) {
        constexpr bool queues = !converts;
        u32 previous = 0;
        u32 step = 0;
        TESSELT_ROLLED
        do {
            ptx::wait(block_.full(at_.stage), at_.phase);
            ptx::wgmma_fence();
            TESSELT_UNROLL
            for (int block = 0; block < row_blocks; ++block) {
                multiply_block<a_type, b_type, a_k_major, b_k_major>(sums[block], block_.stage(at_), block, step > 0);
            }
            ptx::wgmma_commit();
            ptx::wgmma_wait<queues ? 1 : 0>();
            queues ? release(previous, step > 0) : release(at_.stage);
            previous = at_.stage;
            at_.advance(args_.stages);
        } while (++step < steps);
        drain(sums, previous, queues);
    }

    /// wgmma cannot transpose TF32, but it takes A from registers, which can be loaded in any order. They must not
    /// change while it runs, so nothing is queued: meanwhile another warpgroup has the tensor cores.
    template <class S> TESSELT_FN void accumulate_from_registers(S& sums, u32 steps) {
        u32 step = 0;
        TESSELT_ROLLED
        do {
            ptx::wait(block_.full(at_.stage), at_.phase);
            const u32 stage = block_.stage(at_);
            const ptx::Descriptor<line_bytes> b(stage + args_.b.offset);
            TESSELT_UNROLL
            for (int block = 0; block < row_blocks; ++block) {
                // Register r of 8 k holds row `fragment_row(2 * r)` at k = lane % 4 + 4 * (r / 2).
                const u32 first =
                    transposed_word(stage, first_row_ + block * wgmma_rows + fragment_row(0), lane_index() % 4);
                u32 a[16];
                TESSELT_UNROLL
                for (u32 i = 0; i < 16; ++i) {
                    ptx::load_words<1>((first ^ i % 4 * 32) + i / 2 * 4 * line_bytes, a + i);
                }
                ptx::pin(a);
                ptx::wgmma_fence();
                TESSELT_UNROLL
                for (u32 k = 0; k < 4; ++k) {
                    ptx::wgmma_from_registers<Type::f32>(sums[block], a + 4 * k, b.at(32 * k), step > 0 || k > 0);
                }
                ptx::wgmma_commit();
            }
            ptx::wgmma_wait<0>();
            release(at_.stage);
            at_.advance(args_.stages);
        } while (++step < steps);
        drain(sums, 0, false);
    }

    template <Type weight, Type type, int line_k, class S> TESSELT_FN void expand(S& sums, u32 steps) {
        const WeightStep<weight, type, line_k> multiply(args_, first_row_);
        clear(sums);
        TESSELT_ROLLED
        for (u32 step = 0; step < steps; ++step, at_.advance(args_.stages)) {
            if (relay == 1 || at_.stage % relay == team_) { // There is a multiple of `relay` stages.
                ptx::wait(block_.full(at_.stage), at_.phase);
                multiply(block_.stage(at_), sums);
                release(at_.stage);
            }
        }
        drain(sums, 0, false);
    }

    template <class S> static TESSELT_FN void clear(S& sums) {
        for_each_element<row_blocks * tile_n / 2>([&](int i) { sums[i / (tile_n / 2)][i % (tile_n / 2)] = 0; });
    }

    /// Waits for the wgmma that are queued, and gives back the stage that they read.
    template <class S> TESSELT_FN void drain(S& sums, u32 stage, bool holds_stage) {
        pass_turn();
        ptx::wgmma_wait<0>();
        TESSELT_UNROLL
        for (auto& block : sums) {
            ptx::pin(block);
        }
        release(stage, holds_stage);
    }

    /// The tensor cores truncate, so each step starts afresh in `part`, which ordinary additions then take in.
    /// Meanwhile another warpgroup has the tensor cores.
    template <class S, class Start> TESSELT_FN void promote(S& sums, u32 steps, Start&& start) {
        clear(sums);
        TESSELT_ROLLED
        for (u32 step = 0; step < steps; ++step, at_.advance(args_.stages)) {
            ptx::wait(block_.full(at_.stage), at_.phase);
            TESSELT_UNROLL
            for (int block = 0; block < row_blocks; ++block) {
                float part[tile_n / 2];

                const Promotion promotion(args_, block_.stage(at_), first_row_ + block * block_pitch);
                start(part, block_.stage(at_), block);
                ptx::wgmma_commit();

                ptx::wgmma_wait<0>();
                ptx::pin(part);
                if (block == row_blocks - 1) {
                    release(at_.stage);
                }
                promotion.add(part, sums[block]);
                ptx::pin(sums[block]);
            }
        }
        pass_turn();
    }

    template <class S> TESSELT_FN void sum_parts(S& sums, u32 steps) {
        promote(sums, steps, [&](float* part, u32 stage, int block) {
            SplitFragments a;
            a.load(stage, first_row_ + block * wgmma_rows, args_.gemm.a.k_major);
            TESSELT_UNROLL
            for (int i = 0; i < 6; ++i) {
                ptx::pin(a.parts[i / 2][i % 2]);
            }
            const ptx::Descriptor<line_bytes> upper(stage + args_.b.offset);
            const ptx::Descriptor<line_bytes / 2> low(stage + args_.low_parts_offset);
            constexpr int terms[6][2] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}}; // Parts of A and B.
            ptx::wgmma_fence();
            TESSELT_UNROLL
            for (int i = 0; i < 12; ++i) {
                const int b_part = terms[i / 2][1];
                const u64 b = b_part == 2 ? low.at(32 * (i % 2)) : upper.at(64 * b_part + 32 * (i % 2));
                ptx::wgmma_from_registers<Type::bf16>(part, a.parts[terms[i / 2][0]][i % 2], b, i > 0);
            }
        });
    }

    /// Each warp tells each peer, through one lane.
    TESSELT_FN void release(u32 stage, bool used = true) const {
        if constexpr (config.has_scales()) { // The other lanes have read the stage too.
            ptx::sync_warp();
        }
        ptx::arrive_remotely_if(used && releases_ != 0, peer_empty_ + 8 * stage);
    }

    TESSELT_FN void pass_turn() const {
        if (teams > 1 && follows_) {
            if (block_
                    .reads_matrix()) { // A barrier tells only two phases apart, so the other team must not overtake it.
                ptx::wait(block_.full(at_.stage), at_.phase);
            }
            ptx::arrive_threads(first_turn_barrier + (team_ ^ 1), multipliers * group_threads);
        }
    }

    const Block& block_;
    const Arguments& args_;
    u32 team_;
    u32 first_row_;
    u32 peer_empty_;
    u32 releases_;
    Cursor at_;

    bool follows_ = false;
};

} // namespace tesselt::hopper
