#include "cpu/factor.hpp"

namespace tesselt::cpu {

void Factor::convert_elements(const Patch& patch, Target to) const {
    const Region from = region(patch);
    const i64 stride = complex() && k_major() ? 2 : 1;
    for (i64 part = 0; part < stride; ++part) {
        arithmetic_.convert({{from.data + part * size_of(type_), from.ld},
                             from.runs,
                             k_major() ? patch.depth : patch.lines,
                             stride,
                             type_,
                             rounds() ? input_.rounded : type_,
                             {to.data + part * to.ld, stride * to.ld}});
    }
}

void Factor::convert(const Patch& patch, Target to, Scratch& scratch) const {
    if (!blocks_.present()) {
        return convert_elements(patch, to);
    }
    for (i64 line = 0; line < patch.lines; line += most_scaled_lines) {
        for (i64 k = 0; k < patch.depth; k += most_scaled_depth) {
            const Patch piece = patch.piece(line, most_scaled_lines, k, most_scaled_depth);
            const i64 offset = (k_major() ? line : k) * to.ld + (k_major() ? k : line) * arithmetic_.element_bytes;
            const Target place{to.data + offset, to.ld};
            convert_elements(piece, place);
            arithmetic_.scale({place, k_major() ? piece.lines : piece.depth, k_major() ? piece.depth : piece.lines,
                               k_major(), stage_scales(arithmetic_, blocks_, piece, scratch)});
        }
    }
}

/// `place(line, k)` says where that part of the patch goes. Other types pass through L1 a piece at a time.
/// Returns what the kernel says of tiny values.
template <class Place> bool Factor::pack(const Patch& patch, PackKernel kernel, Place place, Scratch& scratch) const {
    bool tiny = false;
    if (native_) {
        kernel({locate(patch), patch.lines, patch.depth, place(0, 0), &tiny});
        return tiny;
    }
    const i64 across = k_major() ? most_lanes : most_lanes * arithmetic_.group;
    const i64 along = i64{sizeof scratch.staged} / 2 / across / arithmetic_.element_bytes;
    const i64 most_lines = k_major() ? across : along;
    const i64 most_depth = k_major() ? along : across;
    const Target staged{scratch.staged, along * arithmetic_.element_bytes};
    for (i64 line = 0; line < patch.lines; line += most_lines) {
        for (i64 k = 0; k < patch.depth; k += most_depth) {
            const Patch piece = patch.piece(line, most_lines, k, most_depth);
            convert(piece, staged, scratch);
            kernel({{staged.data, staged.ld}, piece.lines, piece.depth, place(line, k), &tiny});
        }
    }
    return tiny;
}

Source Factor::pack_lines(const Patch& patch, char* to, Scratch& scratch) const {
    const i64 ld = line_bytes(patch.depth);
    if (k_major() && !native_) {
        convert(patch, {to, ld}, scratch);
    } else {
        const auto place = [&](i64 line, i64 k) { return Target{to + line * ld + k * arithmetic_.element_bytes, ld}; };
        pack(patch, arithmetic_.pack_lines[k_major()], place, scratch);
    }
    return {to, ld};
}

Panels Factor::pack_panels(const Patch& patch, char* to, Scratch& scratch) const {
    const i64 ld = panel_bytes(patch.depth);
    const auto place = [&](i64 line, i64 k) {
        const i64 width = arithmetic_.panel_bytes();
        const i64 across = line * arithmetic_.word_bytes;
        return Target{to + across / width * ld + arithmetic_.words(k) * width + across % width, ld};
    };
    return {to, ld, pack(patch, arithmetic_.pack_panels[k_major()], place, scratch)};
}

} // namespace tesselt::cpu
