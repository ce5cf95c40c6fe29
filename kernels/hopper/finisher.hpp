// What a multiplying warpgroup does with its sums: the exchange if K is split, then the epilogue.
#pragma once

#include "kernels/hopper/chunk_io.hpp"
#include "kernels/hopper/exchange.hpp"
#include "kernels/hopper/in_place.hpp"
#include "kernels/hopper/incoming.hpp"
#include "kernels/hopper/multiplier.hpp"
#include "kernels/hopper/narrow_exit.hpp"
#include "kernels/hopper/split_f32.hpp"

namespace tesselt::hopper {

inline constexpr bool may_split = config.splits_k();

/// The problem with constants for the steps that a recipe leaves out, so that the compiler drops them.
TESSELT_FN Gemm restricted(Gemm gemm, u8 steps) {
    if ((steps & vector_scales) == 0) {
        gemm.alpha_vector.type = gemm.scale_a.type = gemm.scale_b.type = Type::none;
    }
    if (steps == gradients) {
        gemm.aux_use = Aux::gradient;
    } else if (steps != all_steps) {
        gemm.activation = (steps & activation) != 0 ? gemm.activation : Activation::none;
        gemm.aux_use = (steps & aux_output) != 0 && gemm.aux_use == Aux::output ? Aux::output : Aux::none;
        gemm.bias_use = gemm.bias_use == Bias::add ? Bias::add : Bias::none;
    }
    if (steps != all_steps) {
        gemm.amax = nullptr;
        gemm.scalars[d_scalar] = nullptr;
    }
    return gemm;
}

/// T is the type in which the epilogue computes.
template <class T> class Finisher {
public:
    TESSELT_FN Finisher(const Block& block, u32 warpgroup)
        : block_(block), args_(block.args), gemm_(args_.gemm), first_row_(warpgroup % groups * group_rows),
          factors_(Factors<T>::read(gemm_)), vectors_(block, warpgroup), outbox_(block, warpgroup),
          exchange_(block, warpgroup) {}

    /// Starts the reads that `finish` will need, before the main loop hides them.
    TESSELT_FN void prepare(const Tile& tile) {
        const bool prefetches = !turned && !block_.reads_matrix();
        if (prefetches && !(factors_.addend == T{})) {
            prefetch(gemm_.c, tile);
        }
        if (prefetches && gemm_.aux_use == Aux::gradient) {
            prefetch(gemm_.aux, tile);
        }
        if (args_.vectors_bytes > 0) {
            vectors_.template fetch<T>(tile.row + first_row_, tile.column, tile.batch);
        }
        if constexpr (exits_narrowly) {
            if (args_.in_place) {
                narrow_.prepare(gemm_, place_of(tile, 0), vectors_);
                takes_narrow_ = ptx::opaque<u32>(factors_.product != 0 && factors_.addend == 0) != 0;
            }
        }
    }

    /// The block's last tile is the one that none `follows`.
    TESSELT_FN void finish(const Tile& tile, Sums& sums, Multiplier& ring, bool follows) {
        if constexpr (has_in_place_path && same_type<T, Sum>) {
            // A factor of 0 must hide NaN in the sums, which only `apply_epilogue` does.
            if (args_.in_place && factors_.product != 0 && (factors_.addend == 0 || args_.adds_in_place) &&
                !has_doubts(tile, sums)) {
                return finish_in_place(tile, sums, ring, follows);
            }
        }
        if (block_.reads_matrix()) {
            u32 unused[row_blocks];
            ring.await_matrix(unused);
            ring.release_matrix();
        }
        if (may_split && args_.cluster_k > 1) {
            exchange_.run(sums);
        }
        if constexpr (exits_narrowly) {
            if (takes_narrow_) {
                if (block_.seat.k == 0) {
                    Chunk chunk;
                    take_chunk(sums, 0, chunk);
                    narrow_.store(gemm_.d.type, factors_.product, chunk);
                }
                return;
            }
        }
        finish_by_recipe<0>(tile, sums);
    }

    TESSELT_FN void close() const {
        if (gemm_.amax != nullptr) {
            raise_amax(gemm_.amax, amax_);
        }
        Outbox::drain();
    }

private:
    static constexpr bool exits_narrowly = config.exits_narrowly() && same_type<T, Sum>;

    /// Keeps the compiler from sharing bounds and addresses between passes, which would hold them in registers.
    static TESSELT_FN Tile opaque(Tile tile) {
        tile.row = ptx::opaque(tile.row);
        tile.column = ptx::opaque(tile.column);
        return tile;
    }

    static TESSELT_FN u32 row_of(u32 chunk) { return chunk / chunks_across * wgmma_rows; }
    static TESSELT_FN u32 column_of(u32 chunk) { return chunk % chunks_across * chunk_columns; }

    [[nodiscard]] TESSELT_FN ChunkPlace place_of(const Tile& tile, u32 chunk) const {
        const i32 row = tile.row + first_row_ + row_of(chunk);
        const i32 column = tile.column + column_of(chunk);
        return {row, column, block_.result_batch(tile), static_cast<i32>(gemm_.m) - row,
                lesser(grouped ? tile.columns_end : static_cast<i32>(gemm_.n), tile.column + tile_n) - column};
    }

    TESSELT_FN void prefetch(const View& view, const Tile& tile) const {
        const i32 size = size_of(view.type);
        const i64 row = tile.row + first_row_;
        const auto bytes = static_cast<i32>(lesser<i64>(gemm_.m - row, group_rows)) * size;
        const char* corner = view.origin(tile.batch) + row * size;
        TESSELT_ROLLED
        for (i64 column = tile.column + thread_in_group(); column < lesser<i64>(gemm_.n, tile.column + tile_n);
             column += group_threads) {
            TESSELT_ROLLED
            for (i32 offset = 0; offset < bytes; offset += 64) {
                ptx::prefetch_line(corner + column * view.col * size + offset);
            }
        }
    }

    /// Warps may differ in this, which is safe because nothing that is stored as wide as the sums needs a barrier.
    [[nodiscard]] TESSELT_FN bool has_doubts(const Tile& tile, const Sums& sums) const {
        bool doubts = false;
        if constexpr (math == Math::f32) {
            for_each_sum([&](int block, int v) {
                doubts |= is_doubtful(sums[block][v]) & place_of(tile, block * chunks_across).contains(v);
            });
            doubts = ptx::any_lane(doubts);
        }
        return doubts;
    }

    TESSELT_FN void finish_in_place(const Tile& tile, Sums& sums, Multiplier& ring, bool follows) {
        scale_and_shift(gemm_, vectors_, factors_.product, sums);
        if constexpr (gated) {
            apply_gate(gemm_, sums[0], sums[row_blocks - 1]);
        }
        if constexpr (narrows_in_place) {
            if (args_.d_exit != Exit::direct) {
                if constexpr (matrix_steps > 0) {
                    if (args_.reads_matrix) {
                        take_matrix(tile, sums, ring);
                    }
                }
                return narrow_in_place(tile, sums, follows);
            }
        }
        if constexpr (reads_in_place) {
            if (factors_.addend != 0) {
                combine_with_words(
                    gemm_.c, [&](int index) { return place_of(opaque(tile), index); }, sums,
                    [&](Sum& sum, Sum c) { sum = times_plus<Sum>(c, factors_.addend, sum); });
            }
        }
        if constexpr (!gated && math != Math::i8) {
            activate_in_place(gemm_.activation, sums);
        }
        float unused[2];
        for_each_chunk(sums, [&](int index, const Chunk& chunk) {
            const ChunkPlace place = place_of(tile, index);
            ChunkIo<T, 4>{args_, vectors_, outbox_, place, 0, 0, unused}.template store<Operand::d>(gemm_.d, chunk);
        });
    }

    template <class S> TESSELT_FN void take_matrix(const Tile& tile, S& sums, Multiplier& ring) const {
        if (!differentiates_in_place || gemm_.aux_use != Aux::gradient) {
            return combine_with_stages(ring, gemm_.c.type, sums, [&](Sum& sum, Sum c) { sum += c * factors_.addend; });
        }
        combine_with_stages(ring, gemm_.aux.type, sums, [](Sum& sum, Sum x) { sum *= Smooth<T>::gelu_slope(x); });
        if (gemm_.bias_use == Bias::gradient_d) {
            for_each_element<row_blocks>([&](int block) {
                const ChunkPlace place = place_of(tile, block * chunks_across);
                float row_sums[2] = {};
                for_each_element<tile_n / 2>(
                    [&](int v) { row_sums[v / 2 % 2] += place.contains(v) ? sums[block][v] : 0; });
                write_row_sums(tile, place, row_sums);
            });
        }
    }

    /// amax and the scale of D. If D is FP8, this stores it too and returns true.
    template <class S> TESSELT_FN bool quantise(const Tile& tile, S& sums) {
        if (gemm_.amax != nullptr) {
            const ChunkPlace corner = place_of(tile, 0);
            if (corner.rows < group_rows || corner.columns < tile_n) {
                for_each_result([&](int block, int v) {
                    sums[block][v] = place_of(tile, block * chunks_across).contains(v) ? sums[block][v] : 0;
                });
            }
            float most[4] = {amax_};
            for_each_result([&](int block, int v) { most[v % 4] = fmaxf(most[v % 4], fabsf(sums[block][v])); });
            amax_ = fmaxf(fmaxf(most[0], most[1]), fmaxf(most[2], most[3]));
        }
        if (gemm_.scalars[d_scalar] != nullptr) {
            for_each_result([&](int block, int v) { sums[block][v] *= factors_.output; });
        }
        if (args_.d_exit == Exit::bytes) {
            for_each_chunk(sums, [&](int index, const auto& chunk) {
                ByteChunk bytes;
                gemm_.d.type == Type::e4m3 ? bytes.template pack<Type::e4m3>(chunk)
                                           : bytes.template pack<Type::e5m2>(chunk);
                outbox_.store_bytes(gemm_.d, place_of(opaque(tile), index), bytes);
            });
        }
        return args_.d_exit == Exit::bytes;
    }

    /// One copy of the stores serves the auxiliary matrix and then D.
    template <class S> TESSELT_FN void narrow_in_place(Tile tile, S& sums, bool follows) {
        bool aux = !gated && gemm_.aux_use == Aux::output;
        if (teams == 1 && !follows && !aux) {
            outbox_.take_over_stages();
        }
        TESSELT_ROLLED
        for (;; aux = false) {
            activate_in_place(gated || aux || gemm_.aux_use == Aux::gradient ? Activation::none : gemm_.activation,
                              sums);
            if constexpr (quantises_in_place) {
                if (!aux && quantise(opaque(tile), sums)) {
                    return;
                }
            }
            const View& view = aux ? gemm_.aux : gemm_.d;
            const auto store_all = [&](auto&& store) {
                tile = opaque(tile);
                for_each_chunk(sums, [&](int index, const auto& chunk) {
                    PackedChunk packed;
                    packed.pack(view.type, chunk);
                    store(place_of(tile, index), packed);
                });
            };
            if (turned || (aux ? args_.aux_exit : args_.d_exit) == Exit::tensor_map) {
                store_all([&](const ChunkPlace& place, const PackedChunk& chunk) {
                    outbox_.store_mapped(aux ? args_.aux_map : args_.d_map, view, place, chunk);
                });
            } else {
                store_all([&](const ChunkPlace& place, const PackedChunk& chunk) {
                    if (place.rows > 0 && place.columns > 0) {
                        outbox_.store_unaligned(view, place, chunk);
                    }
                });
            }
            if (!aux) {
                return;
            }
        }
    }

    template <int index> TESSELT_FN void finish_by_recipe(const Tile& tile, const Sums& sums) {
        constexpr Recipe used = recipe(index);
        constexpr bool built = used.built_for(config) && !(used.width == 2 && same_type<T, i32>);
        if constexpr (index < recipe_count - 1) {
            if (!built || args_.recipe != index) {
                return finish_by_recipe<index + 1>(tile, sums);
            }
        }
        if constexpr (built) {
            finish_chunks<used.width, used.steps>(tile, sums);
        }
    }

    template <int width, u8 steps> TESSELT_FN void finish_chunks(const Tile& tile, const Sums& sums) {
        const Gemm gemm = restricted(gemm_, steps);
        Factors<T> factors = factors_;
        factors.addend = !gated && (steps & addend) != 0 ? factors.addend : T{};
        float row_sums[2] = {};
        TESSELT_ROLLED
        for (u32 index = block_.seat.k; index < chunks; index += args_.cluster_k) {
            const ChunkPlace place = place_of(tile, index);
            if (place.rows > 0 && place.columns > 0) {
                T values[chunk_values];
                fetch_chunk(tile, sums, index, place, values);
                ChunkIo<T, width> io{args_, vectors_, outbox_, place, row_of(index), column_of(index), row_sums};
                if constexpr (gated && same_type<T, Sum>) {
                    Chunk up;
                    select_chunk<chunks>(sums, chunks + index, up);
                    ChunkIo<T, width> up_io{args_, vectors_, outbox_, place, wgmma_rows, column_of(index), row_sums};
                    apply_gated(gemm, factors, io, up_io, values, up, amax_);
                } else {
                    apply_epilogue(gemm, factors, io, values, amax_);
                }
            }
            if (gemm.bias_use == Bias::gradient_d && index % chunks_across == chunks_across - 1) {
                write_row_sums(tile, place, row_sums);
            }
        }
    }

    TESSELT_FN void take_chunk(const Sums& sums, u32 index, Chunk& chunk) const {
        may_split&& args_.cluster_k > 1 ? exchange_.total(index, chunk) : select_chunk(sums, index, chunk);
    }

    TESSELT_FN void fetch_chunk(const Tile& tile, const Sums& sums, u32 index, const ChunkPlace& place,
                                T (&values)[chunk_values]) const {
        Chunk chunk;
        take_chunk(sums, index, chunk);
        for_each_element<chunk_values>([&](int v) { values[v] = static_cast<T>(chunk[v]); });
        if constexpr (math == Math::f32 && same_type<T, float>) {
            const u32 first_part = tile.split * args_.cluster_k;
            const Range steps{args_.k_steps.range(first_part).begin,
                              args_.k_steps.range(first_part + args_.cluster_k - 1).end};
            recompute_doubtful(gemm_, tile.batch, place.row, place.column, steps, values);
        }
    }

    /// Four neighbouring lanes hold each row.
    TESSELT_FN void write_row_sums(const Tile& tile, const ChunkPlace& place, float (&row_sums)[2]) const {
        const u32 tile_index = tile.column / tile_n;
        float* first = args_.row_sums + (i64{tile.batch} * args_.tiles_n + tile_index) * gemm_.m + place.row;
        for_each_element<2>([&](int half) {
            float sum = row_sums[half];
            sum += shuffle_xor(sum, 1);
            sum += shuffle_xor(sum, 2);
            if (lane_index() % 4 == 0 && static_cast<i32>(fragment_row(2 * half)) < place.rows &&
                tile_index < args_.tiles_n) {
                first[fragment_row(2 * half)] = sum;
            }
            row_sums[half] = 0;
        });
    }

    const Block& block_;
    const Arguments& args_;
    const Gemm& gemm_;
    u32 first_row_;
    Factors<T> factors_;
    Vectors vectors_;
    Outbox outbox_;
    Exchange exchange_;
    NarrowExit narrow_;
    bool takes_narrow_ = false;
    T amax_{};
};

} // namespace tesselt::hopper
