// Splitting K within a cluster. Chunks are dealt to its blocks in turn; each block sends every chunk to its owner,
// and the owner adds them in the order of their ranks. A cluster is resident as a whole, so these waits cannot stall,
// and it computes a single tile, so each barrier is used once.
#pragma once

#include "kernels/common/epilogue.hpp"
#include "kernels/hopper/chunk.hpp"

namespace tesselt::hopper {

class Exchange {
public:
    TESSELT_FN Exchange(const Block& block, u32 warpgroup)
        : block_(block), parts_(block.args.cluster_k),
          inbox_(block.shared + block.args.inbox_offset + warpgroup * chunk_bytes + 16 * thread_in_group()) {}

    /// Called by one thread, before the cluster first synchronises.
    static TESSELT_FN void prepare(const Block& block) {
        const u32 parts = block.args.cluster_k;
        u32 owned = 0;
        TESSELT_ROLLED
        for (u32 chunk = block.seat.k; chunk < chunks; chunk += parts) {
            ++owned;
        }
        ptx::init_barrier(block.inboxes_free(), parts * groups * 4);
        ptx::init_barrier(block.inbox_full(), 1);
        ptx::arrive_expecting(block.inbox_full(), owned * (parts - 1) * entry_bytes);
    }

    /// Returns once this block has every part of the chunks that it owns.
    TESSELT_FN void run(const Sums& sums) const {
        if (block_.args.inbox_offset == stages_offset) {
            ptx::arrive_remotely_if(lane_index() < parts_,
                                    ptx::in_block(block_.inboxes_free(), rank_of(lesser(lane_index(), parts_ - 1))));
            ptx::wait(block_.inboxes_free(), 0);
        }
        u32 owner = ptx::opaque(0U);
        u32 to = ptx::opaque(inbox_) + block_.seat.k * entry_bytes;
        TESSELT_UNROLL
        for (int index = 0; index < chunks; ++index) {
            Chunk chunk;
            copy_chunk(sums, index, chunk);
            u32 words[chunk_values];
            for_each_element<chunk_values>([&](int v) { words[v] = bits_as<u32>(chunk[v]); });
            if (owner == block_.seat.k) { // Only this thread reads it back.
                for_each_element<chunk_values / 4>(
                    [&](int i) { ptx::store_4_words(to + 16 * i * group_threads, words + 4 * i); });
            } else {
                const u32 remote = ptx::in_block(to, rank_of(owner));
                const u32 barrier = ptx::in_block(block_.inbox_full(), rank_of(owner));
                for_each_element<chunk_values / 4>(
                    [&](int i) { ptx::send_4_words(remote + 16 * i * group_threads, words + 4 * i, barrier); });
            }
            if (++owner == parts_) {
                owner = 0;
                to += parts_ * entry_bytes;
            }
        }
        ptx::wait<ptx::Scope::cluster>(block_.inbox_full(), 0);
    }

    /// The total of a chunk that this block owns.
    TESSELT_FN void total(u32 index, Chunk& chunk) const {
        const u32 from = inbox_ + (index - block_.seat.k) * entry_bytes;
        for_each_element<chunk_values>([&](int v) { chunk[v] = 0; });
        TESSELT_ROLLED
        for (u32 part = 0; part < parts_; ++part) {
            u32 words[chunk_values];
            TESSELT_UNROLL
            for (int v = 0; v < chunk_values; v += 4) {
                ptx::load_words<4>(from + part * entry_bytes + v * 4 * group_threads, words + v);
            }
            for_each_element<chunk_values>([&](int v) { chunk[v] = plus(chunk[v], bits_as<Sum>(words[v])); });
        }
    }

private:
    /// One block's part of one chunk of every warpgroup.
    static constexpr u32 entry_bytes = groups * chunk_bytes;

    [[nodiscard]] TESSELT_FN u32 rank_of(u32 part) const {
        return part * block_.peers() + block_.rank - block_.seat.first_peer;
    }

    const Block& block_;
    u32 parts_;
    u32 inbox_;
};

/// Adds the sums of a relay's other warpgroups to the first one's. They may start the next tile meanwhile.
TESSELT_FN void end_relay(const Block& block, u32 runner, Sums& sums, bool first, bool follows) {
    constexpr u32 written = first_turn_barrier;
    constexpr u32 read = first_turn_barrier + 1;
    constexpr int count = row_blocks * tile_n / 2;
    const auto place = [&](u32 from, int i) {
        return block.shared + block.args.relay_offset +
               4 * (((from - 1) * count + i) * group_threads + thread_in_group());
    };
    const auto sum = [&](int i) -> Sum& { return sums[i / (tile_n / 2)][i % (tile_n / 2)]; };
    if (runner > 0) {
        if (!first) {
            ptx::sync_threads(read, relay * group_threads);
        }
        for_each_element<count>([&](int i) { ptx::store_word(place(runner, i), bits_as<u32>(sum(i))); });
        ptx::fence_block();
        return ptx::arrive_threads(written, relay * group_threads);
    }
    ptx::sync_threads(written, relay * group_threads);
    for_each_element<(relay - 1) * count>([&](int i) {
        u32 word;
        ptx::load_words<1>(place(1, i), &word);
        sum(i % count) += bits_as<Sum>(word);
    });
    if (follows) {
        ptx::fence_block();
        ptx::arrive_threads(read, relay * group_threads);
    }
}

} // namespace tesselt::hopper
