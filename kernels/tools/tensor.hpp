// How the checking tasks address memory.
//
// A task is a struct whose `operator()(i64 index)` does one independent piece of work. The host calls it in a loop
// and a GPU with one thread for each index, so one plain reference serves every device.
#pragma once

#include "kernels/tools/formats.hpp"

namespace tesselt::tools {

struct Place {
    i64 row;
    i64 col;
    i64 batch;
};

/// The place at `index` when rows change fastest and batches slowest.
TESSELT_FN Place place_at(i64 index, i64 rows, i64 cols) {
    const i64 line = index / rows;
    const i64 batch = line / cols;
    return {index - line * rows, line - batch * cols, batch};
}

/// A batch of matrices, vectors or scalars. Steps are in elements, and 0 repeats one along that axis.
struct Tensor {
    char* data; ///< Null if the problem has no such operand.
    Type type;
    Place size;
    Place step;
    i64 first = 0; ///< Elements from `data` to this tensor, if it is part of a larger one.

    [[nodiscard]] TESSELT_FN bool present() const { return data != nullptr; }
    [[nodiscard]] TESSELT_FN i64 elements() const { return size.row * size.col * size.batch; }
    [[nodiscard]] TESSELT_FN i64 offset(Place at) const {
        return first + at.row * step.row + at.col * step.col + at.batch * step.batch;
    }

    /// Visits every element as `index` counts up, neighbours in memory first.
    [[nodiscard]] TESSELT_FN Place place(i64 index) const {
        if (step.row == 1) {
            return place_at(index, size.row, size.col);
        }
        const Place flipped = place_at(index, size.col, size.row);
        return {flipped.col, flipped.row, flipped.batch};
    }

    [[nodiscard]] TESSELT_FN Tensor transposed() const {
        return {data, type, {size.col, size.row, size.batch}, {step.col, step.row, step.batch}, first};
    }

    /// At most `extent` from `origin` on. Along an axis where it repeats, it stays as it is.
    [[nodiscard]] TESSELT_FN Tensor window(Place origin, Place extent) const {
        return {data,
                type,
                {lesser(size.row, extent.row), lesser(size.col, extent.col), lesser(size.batch, extent.batch)},
                step,
                offset(origin)};
    }

    /// Part 1 is the imaginary one.
    [[nodiscard]] TESSELT_FN u64 bits(Place at, int part = 0) const {
        const i64 index = offset(at) * parts_of(type) + part;
        switch (width_of(part_type(type))) {
        case 64: return reinterpret_cast<const u64*>(data)[index];
        case 32: return reinterpret_cast<const u32*>(data)[index];
        case 16: return reinterpret_cast<const u16*>(data)[index];
        case 8: return reinterpret_cast<const u8*>(data)[index];
        default: return narrow_bits(index);
        }
    }

    /// Elements of fewer than 8 bits share bytes, so one thread must set all of a run of 32.
    TESSELT_FN void set_bits(Place at, int part, u64 value) const {
        const i64 index = offset(at) * parts_of(type) + part;
        switch (width_of(part_type(type))) {
        case 64: reinterpret_cast<u64*>(data)[index] = value; break;
        case 32: reinterpret_cast<u32*>(data)[index] = static_cast<u32>(value); break;
        case 16: reinterpret_cast<u16*>(data)[index] = static_cast<u16>(value); break;
        case 8: reinterpret_cast<u8*>(data)[index] = static_cast<u8>(value); break;
        default: set_narrow_bits(index, value); break;
        }
    }

    [[nodiscard]] TESSELT_FN double value(Place at, int part = 0) const {
        return decoded(bits(at, part), part_type(type));
    }

private:
    /// Element 8j + 2q + r of a run of `u4` lies at position 8q + 4r + j.
    [[nodiscard]] TESSELT_FN i64 first_bit(i64 index) const {
        const i64 in_run = index & 31;
        return width_of(type) * (type == Type::u4 ? index - in_run + 4 * (in_run & 7) + (in_run >> 3) : index);
    }

    // Both go two bits at a time, since no such pair straddles a byte.
    [[nodiscard]] TESSELT_FN u64 narrow_bits(i64 index) const {
        u64 value = 0;
        for (int pair = 0; pair < width_of(type); pair += 2) {
            const i64 bit = first_bit(index) + pair;
            value |= static_cast<u64>(static_cast<u8>(data[bit >> 3]) >> (bit & 7) & 3) << pair;
        }
        return value;
    }

    TESSELT_FN void set_narrow_bits(i64 index, u64 value) const {
        for (int pair = 0; pair < width_of(type); pair += 2) {
            const i64 bit = first_bit(index) + pair;
            const u64 others = static_cast<u8>(data[bit >> 3]) & ~(3U << (bit & 7));
            data[bit >> 3] = static_cast<char>(others | (value >> pair & 3) << (bit & 7));
        }
    }
};

/// The block scales of an input whose columns are k.
struct Scaling {
    Tensor scales; ///< One element for each block. Absent if the input has none.
    Tensor zeros;
    i64 rows; ///< Of a block.
    i64 depth;
    Place origin; ///< Of the input, if it is part of the one that the blocks cover.

    [[nodiscard]] TESSELT_FN Place block_of(Place at) const {
        return {(origin.row + at.row) / rows, (origin.col + at.col) / depth, origin.batch + at.batch};
    }

    [[nodiscard]] TESSELT_FN double applied(double element, Place at) const {
        if (!scales.present()) {
            return element;
        }
        const Place block = block_of(at);
        return (zeros.present() ? element + 8 - zeros.value(block) : element) * scales.value(block);
    }
};

/// `count` of an axis's `total` positions: both ends, and one at random from each of the equal runs between.
struct Pick {
    i64 count;
    i64 total;

    TESSELT_FN i64 operator[](i64 index) const {
        if (count == total || index == 0) {
            return index;
        }
        const i64 first = index * total / count;
        const auto length = static_cast<u64>((index + 1) * total / count - first);
        return index == count - 1 ? total - 1 : first + static_cast<i64>(scramble(index) % length);
    }
};

/// The elements of a result that are compared with the reference: all, unless that would take too long.
struct Sample {
    Pick rows;
    Pick cols;
    Pick batches;

    [[nodiscard]] TESSELT_FN i64 elements() const { return rows.count * cols.count * batches.count; }
    [[nodiscard]] TESSELT_FN Place place(i64 index) const {
        const Place at = place_at(index, rows.count, cols.count);
        return {rows[at.row], cols[at.col], batches[at.batch]};
    }
};

#if defined(__CUDA_ARCH__)
TESSELT_FN void add_to(u64* target, u64 value) { atomicAdd(reinterpret_cast<unsigned long long*>(target), value); }
TESSELT_FN void raise_to(u64* target, u64 value) {
    if (*static_cast<volatile u64*>(target) < value) {
        atomicMax(reinterpret_cast<unsigned long long*>(target), value);
    }
}
#else
TESSELT_FN void add_to(u64* target, u64 value) { __atomic_fetch_add(target, value, __ATOMIC_RELAXED); }
TESSELT_FN void raise_to(u64* target, u64 value) {
    u64 seen = __atomic_load_n(target, __ATOMIC_RELAXED);
    while (seen < value &&
           !__atomic_compare_exchange_n(target, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}
#endif

/// The one argument of a task's kernel.
template <class Task> struct Job {
    static constexpr u32 block_threads = 128;

    Task task;
    i64 count;
    i64 threads; ///< In the whole grid.

    TESSELT_FN void run_thread(u32 block, u32 thread) const {
        TESSELT_ROLLED
        for (i64 index = i64{block} * block_threads + thread; index < count; index += threads) {
            task(index);
        }
    }
};

} // namespace tesselt::tools
