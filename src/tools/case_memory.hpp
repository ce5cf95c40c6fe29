#pragma once

#include "kernels/tools/tensor.hpp"
#include "tools/case_parts.hpp"
#include "tools/piece.hpp"
#include "tools/testbed.hpp"

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tesselt::tools {

/// One operand, in an allocation that is poison wherever it has no elements.
struct Block {
    Buffer buffer;
    std::size_t bytes = 0;
    Tensor tensor{};       ///< The first copy, indexed like D. Those of A and B have k as their columns.
    std::size_t pitch = 0; ///< Bytes from one copy to the next.
    Buffer pointers;       ///< With pointer-array batches: one table for each copy.
};

/// The operands of a case, allocated and filled on a testbed.
class CaseMemory {
public:
    /// The matrices are repeated until they hold `rotating_bytes` or there are `most_copies`, to defeat caches.
    CaseMemory(Testbed& testbed, Case source, std::size_t rotating_bytes = 0, int most_copies = 1024);

    /// Its problem has every default filled in.
    [[nodiscard]] const Case& source() const { return source_; }
    [[nodiscard]] int copies() const { return copies_; }
    /// What one call must read and write.
    [[nodiscard]] std::size_t traffic_bytes() const { return traffic_bytes_; }
    /// What was asked for. Tiny problems reach `most_copies` first.
    [[nodiscard]] std::size_t rotating_bytes() const { return rotating_bytes_; }
    /// Any `copy` is valid: they wrap around.
    [[nodiscard]] Operands operands(std::int64_t copy = 0) const;

    /// All of the first copy, as if there were no groups.
    [[nodiscard]] Piece whole() const;
    /// The groups that have elements, or else the whole. Each member has its own.
    [[nodiscard]] std::vector<Piece> pieces() const;
    /// The columns or rows of D past the last group of n or m. It is empty for other problems.
    [[nodiscard]] Piece rest() const;

    /// Fills C again, which a call overwrites when it is also D.
    void fill_c() const;
    /// With `c_equal_d` this is D.
    [[nodiscard]] const Block& c_block() const { return source_.c_equal_d ? d : c; }

    Block a, b, c, d, aux;
    Block bias, amax, alpha_vector, scale_a, scale_b, scale_c, scale_d, scale_aux, device_alpha, device_beta;
    Block a_scales, b_scales, a_zeros, b_zeros; ///< One element for each block.
    Block workspace;                            ///< Of `i8`.
    std::vector<CaseMemory> members; ///< If there are any, they have all the operands but amax and the workspace.

private:
    void allocate_matrices();
    void allocate_vectors();
    void allocate_blocks(Axis axis, Block& scales, Block& zeros) const;
    void allocate_members();
    void upload_group_ends();
    [[nodiscard]] Block allocate(Tensor shape, int offset, int copies = 1) const;
    [[nodiscard]] Block allocate_matrix(Tensor shape, int offset, bool used = true) const;
    void replicate(const Block& block) const;

    Testbed* testbed_;
    Case source_;
    std::size_t traffic_bytes_ = 0;
    std::size_t rotating_bytes_;
    int copies_ = 1;
    std::vector<std::int32_t> group_ends_;
    Buffer groups_; // Those ends, or a table of members for each copy.
};

/// The bytes of a scalar of this type, followed by zeros.
std::array<u64, 2> stored_scalar(std::complex<double> value, Type type);

} // namespace tesselt::tools
