#pragma once

#include "cpu/block_scales.hpp"
#include "cpu/lookahead.hpp"

namespace tesselt::cpu {

struct Panels {
    const char* data;
    i64 step;  ///< From one to the next.
    bool tiny; ///< Whether `Arithmetic::has_tiny` would hold.
};

/// A or B as the real matrix that the kernels multiply. Each line of a complex operand counts as two, its real parts
/// and then its imaginary parts; the epilogue combines the four products.
class Factor {
public:
    Factor(const Input& input, const Blocks& blocks, const Arithmetic& arithmetic)
        : input_(input), blocks_(blocks), arithmetic_(arithmetic), type_(real_type(input.type)),
          native_(type_ == arithmetic.element && input.rounded == input.type && !(complex() && input.k_major) &&
                  !blocks.present()) {}

    [[nodiscard]] const Input& input() const { return input_; }
    [[nodiscard]] const Blocks& blocks() const { return blocks_; }
    [[nodiscard]] bool k_major() const { return input_.k_major; }

    /// Whether the caller asked for the elements to be rounded. A quantised input's `rounded` is for its scaled values.
    [[nodiscard]] bool rounds() const {
        return input_.rounded != input_.type && !blocks_.present() && !is_sub_byte(type_) && type_ != Type::i8;
    }

    /// Whether the elements need no converting.
    [[nodiscard]] bool native() const { return native_; }

    /// Whether the tile kernel can read it in place with its words, of `depth` elements in all, along k or across.
    [[nodiscard]] bool has_words(i64 depth) const {
        const int group_mask = arithmetic_.group - 1;
        return native_ && (group_mask == 0 || (input_.k_major && (depth & group_mask) == 0));
    }

    /// Where a patch begins in the caller's memory. With fewer than 8 bits, it must begin at a whole run.
    [[nodiscard]] Source locate(const Patch& patch) const {
        const i64 ld = bytes_of(input_.type, input_.ld);
        const i64 offset = input_.k_major ? (patch.line >> (complex() ? 1 : 0)) * ld + bytes_of(input_.type, patch.k)
                                          : patch.k * ld + patch.line * size_of(type_);
        return {input_.origin(patch.batch) + offset, ld};
    }

    [[nodiscard]] Region region(const Patch& patch) const {
        const Source corner = locate(patch);
        return input_.k_major ? Region{corner.data, corner.ld, patch.lines >> (complex() ? 1 : 0),
                                       bytes_of(input_.type, patch.depth)}
                              : Region{corner.data, corner.ld, patch.depth, patch.lines * size_of(type_)};
    }

    /// From one packed line to the next. There is room to pad each by a cache line.
    [[nodiscard]] i64 line_bytes(i64 depth) const {
        const i64 bytes = round_up(depth, native_ ? 1 : run_length) * arithmetic_.element_bytes;
        return (round_up(bytes, cache_line) + cache_line) | cache_line;
    }

    /// From one packed panel to the next.
    [[nodiscard]] i64 panel_bytes(i64 depth) const {
        return round_up(arithmetic_.words(depth), most_lanes) * arithmetic_.panel_bytes();
    }

    /// Keeps the contiguous axis, and applies block scales.
    void convert(const Patch& patch, Target to, Scratch& scratch) const;

    /// These write up to `run_length` lines past the patch's last.
    Source pack_lines(const Patch& patch, char* to, Scratch& scratch) const;
    Panels pack_panels(const Patch& patch, char* to, Scratch& scratch) const;

    static Type real_type(Type type) { return type == Type::c32 ? Type::f32 : type == Type::c64 ? Type::f64 : type; }

private:
    [[nodiscard]] bool complex() const { return type_ != input_.type; }
    void convert_elements(const Patch& patch, Target to) const;
    template <class Place> bool pack(const Patch& patch, PackKernel kernel, Place place, Scratch& scratch) const;

    const Input& input_;
    const Blocks& blocks_;
    const Arithmetic& arithmetic_;
    Type type_;
    bool native_;
};

} // namespace tesselt::cpu
