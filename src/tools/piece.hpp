#pragma once

#include "kernels/tools/tensor.hpp"
#include "tools/case.hpp"
#include "tools/testbed.hpp"

#include <string>

namespace tesselt::tools {

/// One ordinary product in a case's memory: the whole case, a group, a member, or one half of a gate.
struct Piece {
    const Case* source; ///< With its alpha, beta and clamp.
    std::string label;  ///< Such as "group 3". Empty for a whole case.
    Place size;         ///< Of D.
    i64 k;
    Tensor a, b; ///< Their columns are k.
    Scaling a_blocks, b_blocks;
    Tensor c, d, aux, bias, alpha_vector, scale_a, scale_b, scale_c, scale_d, scale_aux;

    [[nodiscard]] bool empty() const { return size.row == 0 || size.col == 0 || size.batch == 0; }

    /// Some of its rows or columns.
    [[nodiscard]] Piece along(Axis axis, i64 begin, i64 length) const;
    [[nodiscard]] Piece along_k(i64 begin, i64 length) const;
    [[nodiscard]] Piece batch(i64 index) const;

private:
    /// Limits the operands that are indexed like D.
    void crop_results(Place origin, Place extent);
};

/// Gives a piece's inputs their values, which depend only on the seed and on where each element lies.
void fill_inputs(const Testbed& testbed, const Piece& piece);
void fill_c(const Testbed& testbed, const Piece& piece);

/// Whether the result depends on A and B. If not, they hold NaN.
bool reads_inputs(const Case& source);

} // namespace tesselt::tools
