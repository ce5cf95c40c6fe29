// Copies up to two inputs to aligned lines, transposing those that ask for it.
#pragma once

#include "kernels/common/device.hpp"
#include "kernels/passes/repack_arguments.hpp"
#include "kernels/portable/bytes.hpp"

namespace tesselt::passes {

using portable::Chunk;

/// An aligned chunk if it is wanted, and anything otherwise. The caches evict it first, which leaves L2 to the copy.
/// With a branch in place of the predicate, the compiler would not start all of a thread's loads together.
TESSELT_FN Chunk stream_if(bool wanted, const char* source) {
#if defined(__CUDA_ARCH__)
    Chunk chunk;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4]; }"
                 : "=r"(chunk.at[0]), "=r"(chunk.at[1]), "=r"(chunk.at[2]), "=r"(chunk.at[3])
                 : "l"(source), "r"(u32{wanted})
                 : "memory");
    return chunk;
#else
    return wanted ? portable::object_at<Chunk>(source) : Chunk{};
#endif
}

TESSELT_FN void prefetch_if([[maybe_unused]] bool wanted, [[maybe_unused]] const char* source) {
#if defined(__CUDA_ARCH__)
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p prefetch.global.L2 [%0]; }" ::"l"(source), "r"(u32{wanted}));
#endif
}

/// Up to 16 bytes at any address, on their way from the two aligned chunks that hold them.
class Window {
public:
    TESSELT_FN void open(const char* source, u32 bytes, const char* end) {
        const u32 shift = portable::shift_of(source);
        const char* aligned = source - shift;
        const bool straddles = shift + bytes > 16;
        const bool inside = aligned + (straddles ? 32 : 16) <= end;
        low_ = stream_if(inside && bytes > 0, aligned);
        high_ = stream_if(inside && straddles, aligned + 16);
        source_ = source;
        single_bytes_ = inside ? 0 : bytes;
    }

    [[nodiscard]] TESSELT_FN Chunk chunk() const {
        if (single_bytes_ == 0) {
            return portable::shifted_chunk(low_, high_, portable::shift_of(source_));
        }
        Chunk chunk{};
        TESSELT_UNROLL
        for (u32 i = 0; i < 16; ++i) {
            const u32 byte = static_cast<u8>(source_[lesser(i, single_bytes_ - 1)]); // No branch, so no waiting.
            chunk.at[i / 4] |= byte << i % 4 * 8;
        }
        return chunk;
    }

private:
    Chunk low_;
    Chunk high_;
    const char* source_;
    u32 single_bytes_; ///< To be read one by one, because their chunk reaches past the end of the matrix.
};

class Repacker {
public:
    TESSELT_FN Repacker(const RepackJob& job, u32 block) : job_(job), batch_(block) {
        piece_ = job.matrix_blocks.peel(batch_);
        tile_down_ = piece_;
        tile_across_ = job.line_tiles.peel(tile_down_);
        matrix_chunks_ = job.target_lines * job.target_line_chunks.value;
        target_ = reinterpret_cast<Chunk*>(job.target) + batch_ * matrix_chunks_;
    }

    TESSELT_FN void run() const {
        Chunk chunks[count];
        load(chunks);
        switch (job_.transposed_size) {
        case 0: store(chunks); break;
        case 1: transpose<1>(chunks); break;
        case 2: transpose<2>(chunks); break;
        default: transpose<4>(chunks); break;
        }
    }

private:
    static constexpr u32 threads = RepackArguments::threads;
    static constexpr u32 count = RepackArguments::thread_chunks;
    static constexpr u32 tile_chunks = RepackArguments::tile_chunks;
    static constexpr u32 tile_lines = RepackArguments::tile_lines;

    struct Place {
        u32 line;
        u32 chunk;
    };

    /// Where a thread's i-th chunk goes if the major is kept.
    [[nodiscard]] TESSELT_FN u32 flat_index(u32 i) const {
        return piece_ * RepackArguments::block_chunks + i * threads + thread_index();
    }

    /// To transpose, a thread takes the same chunk of consecutive lines.
    [[nodiscard]] TESSELT_FN Place source_place(u32 i) const {
        u32 line = flat_index(i);
        const u32 chunk = job_.target_line_chunks.peel(line);
        const bool tiled = job_.transposed_size != 0;
        return {tiled ? tile_down_ * tile_lines + thread_index() / tile_chunks * count + i : line,
                tiled ? tile_across_ * tile_chunks + thread_index() % tile_chunks : chunk};
    }

    TESSELT_FN void load(Chunk (&chunks)[count]) const {
        Place places[count];
        for_each_element<count>([&](int i) { places[i] = source_place(i); });
        if (!job_.indirect) { // The previous kernel may still be writing it. That is harmless: L2 is where it does.
            for_each_element<count>([&](int i) {
                const u32 byte = places[i].chunk * 16;
                prefetch_if(places[i].line < job_.source_lines && byte < job_.source_line_bytes &&
                                thread_index() % 2 == 0,
                            static_cast<const char*>(job_.source) + batch_ * job_.source_stride +
                                places[i].line * job_.source_pitch + byte);
            });
        }
        wait_for_previous_kernel();
        const char* origin = job_.indirect ? static_cast<const char* const*>(job_.source)[batch_]
                                           : static_cast<const char*>(job_.source) + batch_ * job_.source_stride;
        const u32 line_bytes = job_.source_line_bytes;
        const char* end = origin + (job_.source_lines - 1) * job_.source_pitch + line_bytes;
        Window windows[count];
        for_each_element<count>([&](int i) {
            const u32 line = places[i].line;
            const u32 byte = places[i].chunk * 16;
            const u32 bytes = line < job_.source_lines && byte < line_bytes ? lesser(line_bytes - byte, 16U) : 0;
            windows[i].open(origin + line * job_.source_pitch + byte, bytes, end);
        });
        for_each_element<count>([&](int i) { chunks[i] = windows[i].chunk(); });
    }

    /// The padding is written too: L2 would have to fetch the rest of a sector that is only partly written.
    TESSELT_FN void store(const Chunk (&chunks)[count]) const {
        for_each_element<count>([&](int i) {
            if (flat_index(i) < matrix_chunks_) {
                target_[flat_index(i)] = chunks[i];
            }
        });
    }

    /// Element e of each of the four chunks.
    template <u32 size, u32 e> static TESSELT_FN Packed<u32, size> column_of(const Chunk (&chunks)[count]) {
        using portable::pick_bytes;
        const auto word = [&](int i) { return chunks[i].at[e * size / 4]; };
        if constexpr (size == 4) {
            return {{word(0), word(1), word(2), word(3)}};
        } else if constexpr (size == 2) {
            constexpr u32 halves = e % 2 == 0 ? 0x5410 : 0x7632;
            return {{pick_bytes<halves>(word(0), word(1)), pick_bytes<halves>(word(2), word(3))}};
        } else { // Neighbouring elements share the first step.
            constexpr u32 pairs = e % 4 < 2 ? 0x5140 : 0x7362;
            constexpr u32 halves = e % 2 == 0 ? 0x5410 : 0x7632;
            return {{pick_bytes<halves>(pick_bytes<pairs>(word(0), word(1)), pick_bytes<pairs>(word(2), word(3)))}};
        }
    }

    template <u32 size, u32 e = 0> static TESSELT_FN void put_columns(char* first, const Chunk (&chunks)[count]) {
        portable::object_at<Packed<u32, size>>(first + e * tile_lines * size) = column_of<size, e>(chunks);
        if constexpr (e + 1 < 16 / size) {
            put_columns<size, e + 1>(first, chunks);
        }
    }

    /// Shared memory holds the transposed tile. Each line's chunks are permuted by the source chunk that the line came
    /// from, so that neither the writes nor the reads meet in a bank.
    template <u32 size> TESSELT_FN void transpose(const Chunk (&chunks)[count]) const {
        constexpr u32 chunk_elements = 16 / size;
        constexpr u32 line_chunks = tile_lines / chunk_elements;
        char* tile = shared_memory();
        const u32 column = thread_index() % tile_chunks;
        const u32 byte = thread_index() / tile_chunks * count * size;
        put_columns<size>(tile + column * 16 * tile_lines + (byte ^ column * 16), chunks);
        sync_block();
        for_each_element<count>([&](int i) {
            const u32 slot = i * threads + thread_index();
            const u32 line = tile_across_ * tile_chunks * chunk_elements + slot / line_chunks;
            const u32 chunk = tile_down_ * line_chunks + slot % line_chunks;
            const Chunk value = portable::object_at<Chunk>(tile + (slot ^ slot / tile_lines) * 16);
            if (line < job_.target_lines && chunk < job_.target_line_chunks.value) {
                target_[line * job_.target_line_chunks.value + chunk] = value;
            }
        });
    }

    const RepackJob& job_;
    u32 batch_;
    u32 piece_; ///< Which block of its matrix this is.
    u32 tile_across_;
    u32 tile_down_;
    u32 matrix_chunks_;
    Chunk* target_;
};

TESSELT_FN void repack(const RepackArguments& arguments) {
    allow_next_kernel();
    const u32 first_blocks = arguments.jobs[0].blocks;
    const bool second = block_index() >= first_blocks;
    Repacker(arguments.jobs[second ? 1 : 0], block_index() - (second ? first_blocks : 0)).run();
}

} // namespace tesselt::passes
