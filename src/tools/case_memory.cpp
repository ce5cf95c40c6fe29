#include "tools/case_memory.hpp"

#include "core/fail.hpp"
#include "core/validate.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <tuple>
#include <utility>
#include <vector>

namespace tesselt::tools {
namespace {

constexpr i64 alignment = 256;

/// A matrix that is `rows` by `cols` once `op` is applied.
Tensor matrix_shape(const Problem& problem, const Matrix& matrix, i64 rows, i64 cols, Op op = Op::none) {
    const bool rows_are_dense = (matrix.order == Order::column_major) == (op == Op::none);
    const Place step = rows_are_dense ? Place{1, matrix.ld, matrix.stride} : Place{matrix.ld, 1, matrix.stride};
    return {nullptr, matrix.type, {rows, cols, problem.batch}, step};
}

Tensor vector_shape(const Problem& problem, Type type, Axis axis, i64 stride = 0) {
    const i64 length = input_rows(problem, axis);
    return axis == Axis::m ? Tensor{nullptr, type, {length, 1, problem.batch}, {1, 0, stride}}
                           : Tensor{nullptr, type, {1, length, problem.batch}, {0, 1, stride}};
}

Tensor scalar_shape(Type type) { return {nullptr, type, {1, 1, 1}, {}}; }

/// From the first element in memory to the last.
i64 span_bytes(const Tensor& tensor) {
    const Place size = tensor.size;
    const Place step = tensor.step;
    const i64 last = (size.row - 1) * step.row + (size.col - 1) * step.col + (size.batch - 1) * std::abs(step.batch);
    const i64 elements = tensor.type == Type::u4 ? round_up(last + 1, 32) : last + 1;
    return tensor.elements() == 0 ? 0 : ceil_div(elements * width_of(tensor.type), 8);
}

template <class T> Buffer uploaded(Testbed& testbed, const std::vector<T>& values) {
    Buffer buffer = testbed.allocate(values.size() * sizeof(T));
    testbed.upload(buffer.get(), values.data(), values.size() * sizeof(T));
    return buffer;
}

Member member_of(const Problem& problem, const Operands& operands) {
    const auto steps = [](const Matrix& matrix) {
        if (std::max(matrix.ld, matrix.stride) > UINT32_MAX) {
            fail(Status::invalid_value, "a member's matrix has {} elements, which is more than 32 bits can count",
                 std::max(matrix.ld, matrix.stride));
        }
        return Member::Steps{static_cast<u32>(matrix.ld), static_cast<u32>(matrix.stride)};
    };
    Member member{};
    member.m = static_cast<u32>(problem.m);
    member.n = static_cast<u32>(problem.n);
    member.k = static_cast<u32>(problem.k);
    member.batch = static_cast<u32>(problem.batch);
    member.a = operands.a;
    member.b = operands.b;
    member.c = operands.c;
    member.d = operands.d;
    member.aux = operands.aux;
    member.a_steps = steps(problem.a);
    member.b_steps = steps(problem.b);
    member.c_steps = steps(*problem.c);
    member.d_steps = steps(problem.d);
    member.aux_steps = steps(*problem.epilogue.aux_matrix);
    std::memcpy(member.alpha, stored_scalar(operands.alpha, problem.scale_type).data(), sizeof member.alpha);
    std::memcpy(member.beta, stored_scalar(operands.beta, problem.scale_type).data(), sizeof member.beta);
    member.scale_a = operands.scale_a;
    member.scale_b = operands.scale_b;
    member.scale_c = operands.scale_c;
    member.scale_d = operands.scale_d;
    member.alpha_vector = operands.alpha_vector;
    member.bias = operands.bias;
    member.clamp_low = problem.epilogue.clamp_low;
    member.clamp_high = problem.epilogue.clamp_high;
    return member;
}

void upload_scalar(const Testbed& testbed, const Tensor& target, std::complex<double> value) {
    if (target.present()) {
        testbed.upload(target.data, stored_scalar(value, target.type).data(), bytes_of(target.type));
    }
}

Case completed(Case source) {
    Problem& problem = source.problem;
    problem = validated(problem);
    const auto layout = [&](const Matrix& matrix) {
        return std::tuple(matrix.type, matrix.order, matrix.ld, problem.batch > 1 ? matrix.stride : 0);
    };
    if (source.c_equal_d && layout(*problem.c) != layout(problem.d)) {
        fail(Status::invalid_value, "c_equal_d is set, but C and D differ in type or layout");
    }
    if (source.c_equal_d) {
        problem.c = problem.d;
    }
    const Offsets& offsets = source.offsets;
    if (std::min({offsets.a, offsets.b, offsets.c, offsets.d, offsets.aux, offsets.vectors}) < 0) {
        fail(Status::invalid_value, "an offset is negative");
    }
    return source;
}

} // namespace

std::array<u64, 2> stored_scalar(std::complex<double> value, Type type) {
    std::array<u64, 2> stored{};
    const Tensor tensor{reinterpret_cast<char*>(stored.data()), type, {}, {}};
    for (int part = 0; part < parts_of(type); ++part) {
        tensor.set_bits({}, part, encoded(part == 0 ? value.real() : value.imag(), part_type(type)));
    }
    return stored;
}

CaseMemory::CaseMemory(Testbed& testbed, Case source, std::size_t rotating_bytes, int most_copies)
    : testbed_(&testbed), source_(completed(std::move(source))), traffic_bytes_(tools::traffic_bytes(source_)),
      rotating_bytes_(rotating_bytes) {
    const std::size_t wanted = ceil_div(rotating_bytes, std::max<std::size_t>(traffic_bytes_, 1));
    copies_ = static_cast<int>(std::clamp<std::size_t>(wanted, 1, most_copies));
    const Problem& problem = source_.problem;
    const bool cut = cuts(problem, Axis::m) || cuts(problem, Axis::n);
    const i64 unread_c =
        source_.beta == 0.0 && !source_.c_equal_d ? problem.m * problem.n * (cut ? 1 : problem.batch) : 0;
    testbed.require_room(traffic_bytes_ * copies_ + unread_c * bytes_of(problem.c->type) + source_.workspace_bytes);
    if (source_.workspace_bytes > 0) {
        workspace = allocate({nullptr, Type::i8, {static_cast<i64>(source_.workspace_bytes), 1, 1}, {1, 0, 0}}, 0);
    }
    if (problem.epilogue.amax) {
        amax = allocate(scalar_shape(epilogue_type(problem)), source_.offsets.vectors);
    }
    if (problem.batching == Batching::members) {
        allocate_members();
        return;
    }
    upload_group_ends();
    allocate_matrices();
    allocate_vectors();
    for (const Piece& piece : pieces()) {
        fill_inputs(testbed, piece);
    }
    upload_scalar(testbed, device_alpha.tensor, source_.alpha);
    upload_scalar(testbed, device_beta.tensor, source_.beta);
    for (const Block* block : {&a, &b, &c, &d, &aux, &a_scales, &b_scales, &a_zeros, &b_zeros}) {
        replicate(*block);
    }
}

void CaseMemory::allocate_members() {
    for (const Case& member : member_cases(source_)) {
        members.emplace_back(*testbed_, member, (tools::traffic_bytes(member) + 1) * copies_, copies_);
    }
    std::vector<Member> tables;
    for (int copy = 0; copy < copies_; ++copy) {
        for (const CaseMemory& member : members) {
            tables.push_back(member_of(member.source().problem, member.operands(copy)));
        }
    }
    groups_ = uploaded(*testbed_, tables);
}

void CaseMemory::upload_group_ends() {
    if (has_groups(source_.problem)) {
        i64 end = 0;
        for (const i64 size : group_sizes(source_)) {
            group_ends_.push_back(static_cast<i32>(end += size));
        }
        groups_ = uploaded(*testbed_, group_ends_);
    }
}

Block CaseMemory::allocate(Tensor shape, int offset, int copies) const {
    const i64 element = bytes_of(shape.type);
    const i64 span = span_bytes(shape);
    // A store to the line after the last one must still land in the guard.
    const i64 line = std::min<i64>(std::max(shape.step.row, shape.step.col) * element, 1 << 20);
    const i64 guard = testbed_->allocation() == Allocation::exact ? 0 : round_up(4096 + line, alignment);
    const i64 lead = guard + offset * element;

    Block block;
    block.pitch = copies > 1 ? round_up(span, alignment) : 0;
    block.bytes = lead + (copies - 1) * block.pitch + span + guard;
    block.buffer = testbed_->allocate(block.bytes);
    testbed_->set(block.buffer.get(), poison_of(shape.type), block.bytes);
    block.tensor = shape;
    block.tensor.data = block.buffer.get() + lead;
    return block;
}

Block CaseMemory::allocate_matrix(Tensor shape, int offset, bool used) const {
    const int copies = used ? copies_ : 1;
    if (source_.problem.batching != Batching::pointer_array || shape.size.batch == 0) {
        return allocate(shape, offset, copies);
    }
    // Batches lie in reverse order, so that no kernel can take them for strided ones.
    const i64 dense = std::max(shape.size.row * shape.step.row, shape.size.col * shape.step.col);
    shape.step.batch = -round_up(std::max(shape.step.batch, dense), width_of(shape.type) < 8 ? 32 : 1);
    Block block = allocate(shape, offset, copies);
    const i64 step = shape.elements() == 0 ? 0 : shape.step.batch * width_of(shape.type) / 8;
    block.tensor.data -= (shape.size.batch - 1) * step;
    std::vector<char*> pointers;
    for (int copy = 0; copy < copies_; ++copy) {
        for (i64 batch = 0; batch < shape.size.batch; ++batch) {
            pointers.push_back(block.tensor.data + copy * block.pitch + batch * step);
        }
    }
    block.pointers = uploaded(*testbed_, pointers);
    return block;
}

void CaseMemory::allocate_matrices() {
    const Problem& problem = source_.problem;
    const Offsets& offsets = source_.offsets;
    const i64 a_rows = input_rows(problem, Axis::m);
    const i64 b_rows = input_rows(problem, Axis::n);
    a = allocate_matrix(matrix_shape(problem, problem.a, a_rows, problem.k, problem.op_a), offsets.a);
    b = allocate_matrix(matrix_shape(problem, problem.b, problem.k, b_rows, problem.op_b).transposed(), offsets.b);
    d = allocate_matrix(matrix_shape(problem, problem.d, problem.m, problem.n), offsets.d);
    if (!source_.c_equal_d) {
        c = allocate_matrix(matrix_shape(problem, *problem.c, problem.m, problem.n), offsets.c, source_.beta != 0.0);
    }
    if (problem.epilogue.aux != Aux::none) {
        aux = allocate(matrix_shape(problem, *problem.epilogue.aux_matrix, problem.m, problem.n), offsets.aux, copies_);
    }
    allocate_blocks(Axis::m, a_scales, a_zeros);
    allocate_blocks(Axis::n, b_scales, b_zeros);
}

void CaseMemory::allocate_blocks(Axis axis, Block& scales, Block& zeros) const {
    const Problem& problem = source_.problem;
    const BlockScales& blocks = axis == Axis::m ? problem.a_blocks : problem.b_blocks;
    if (blocks.type == Type::none) {
        return;
    }
    const Place size{ceil_div(input_rows(problem, axis), blocks.rows), ceil_div(problem.k, blocks.k), problem.batch};
    const Place step{blocks.row_stride, blocks.k_stride, blocks.stride};
    scales = allocate({nullptr, blocks.type, size, step}, source_.offsets.vectors, copies_);
    if (blocks.zero_points) {
        zeros = allocate({nullptr, Type::i8, size, step}, source_.offsets.vectors, copies_);
    }
}

void CaseMemory::allocate_vectors() {
    const Problem& problem = source_.problem;
    const Epilogue& epilogue = problem.epilogue;
    const auto optional = [&](bool used, const Tensor& shape) {
        return used ? allocate(shape, source_.offsets.vectors) : Block{};
    };
    const Tensor scalar = scalar_shape(problem.scale_type);
    const auto scale = [&](Scale kind, Axis axis) {
        const i64 stride = has_groups(problem) && !cuts(problem, axis) ? input_rows(problem, axis) : 0;
        return optional(kind != Scale::none,
                        kind == Scale::vector ? vector_shape(problem, scalar.type, axis, stride) : scalar);
    };
    const Axis bias_axis = epilogue.bias == Bias::gradient_a   ? Axis::m
                           : epilogue.bias == Bias::gradient_b ? Axis::n
                                                               : epilogue.axis;
    bias = optional(epilogue.bias != Bias::none,
                    vector_shape(problem, epilogue.bias_type, bias_axis, epilogue.bias_stride));
    alpha_vector = optional(epilogue.alpha_vector, vector_shape(problem, scalar.type, epilogue.axis));
    scale_a = scale(epilogue.scale_a, Axis::m);
    scale_b = scale(epilogue.scale_b, Axis::n);
    scale_c = optional(epilogue.scale_c, scalar);
    scale_d = optional(epilogue.scale_d, scalar);
    scale_aux = optional(epilogue.scale_aux, scalar);
    device_alpha = optional(source_.device_alpha, scalar);
    device_beta = optional(source_.device_beta, scalar);
}

Piece CaseMemory::whole() const {
    const Problem& problem = source_.problem;
    return {&source_,
            {},
            {problem.m, problem.n, problem.batch},
            problem.k,
            a.tensor,
            b.tensor,
            {a_scales.tensor, a_zeros.tensor, problem.a_blocks.rows, problem.a_blocks.k, {}},
            {b_scales.tensor, b_zeros.tensor, problem.b_blocks.rows, problem.b_blocks.k, {}},
            c_block().tensor,
            d.tensor,
            aux.tensor,
            bias.tensor,
            alpha_vector.tensor,
            scale_a.tensor,
            scale_b.tensor,
            scale_c.tensor,
            scale_d.tensor,
            scale_aux.tensor};
}

std::vector<Piece> CaseMemory::pieces() const {
    const Problem& problem = source_.problem;
    if (!has_groups(problem)) {
        return problem.batching == Batching::members ? std::vector<Piece>{} : std::vector{whole()};
    }
    std::vector<Piece> found;
    for (i64 group = 0; group < problem.batch; ++group) {
        const i64 begin = group == 0 ? 0 : group_ends_[group - 1];
        const i64 length = group_ends_[group] - begin;
        const Piece all = whole().batch(group);
        Piece piece = problem.batching == Batching::groups_of_k
                          ? all.along_k(begin, length)
                          : all.along(cuts(problem, Axis::m) ? Axis::m : Axis::n, begin, length);
        if (!piece.empty()) {
            piece.label = "group " + std::to_string(group);
            found.push_back(std::move(piece));
        }
    }
    return found;
}

Piece CaseMemory::rest() const {
    const Problem& problem = source_.problem;
    const Axis axis = cuts(problem, Axis::m) ? Axis::m : Axis::n;
    const i64 end = cuts(problem, axis) ? group_ends_.back() : 0;
    Piece piece = whole().batch(0).along(axis, end, cuts(problem, axis) ? cut_length(problem) - end : 0);
    piece.label = "the part past the last group";
    return piece;
}

void CaseMemory::fill_c() const {
    for (const Piece& piece : pieces()) {
        tools::fill_c(*testbed_, piece);
    }
    std::ranges::for_each(members, &CaseMemory::fill_c);
}

void CaseMemory::replicate(const Block& block) const {
    if (block.pitch == 0) {
        return;
    }
    const Tensor& tensor = block.tensor;
    char* first =
        tensor.data + std::min<i64>(tensor.offset({0, 0, tensor.size.batch - 1}), 0) * width_of(tensor.type) / 8;
    for (int made = 1; made < copies_; made *= 2) {
        const int more = std::min(made, copies_ - made);
        testbed_->copy(first + made * block.pitch, first, (more - 1) * block.pitch + span_bytes(tensor));
    }
}

Operands CaseMemory::operands(std::int64_t copy) const {
    copy %= copies_;
    const auto matrix = [&](const Block& block) -> void* {
        return block.pointers ? block.pointers.get() + copy * block.tensor.size.batch * sizeof(char*)
                              : block.tensor.data + copy * block.pitch;
    };
    const bool adds_bias = source_.problem.epilogue.bias == Bias::add;
    Operands operands{matrix(a), matrix(b), matrix(c_block()), matrix(d)};
    // A value on the device replaces the host's, which is therefore wrong on purpose.
    operands.alpha = source_.device_alpha ? 77 : source_.alpha;
    operands.beta = source_.device_beta ? 77 : source_.beta;
    operands.device_alpha = device_alpha.tensor.data;
    operands.device_beta = device_beta.tensor.data;
    operands.alpha_vector = alpha_vector.tensor.data;
    operands.scale_a = scale_a.tensor.data;
    operands.scale_b = scale_b.tensor.data;
    operands.scale_c = scale_c.tensor.data;
    operands.scale_d = scale_d.tensor.data;
    operands.scale_aux = scale_aux.tensor.data;
    operands.bias = adds_bias ? bias.tensor.data : nullptr;
    operands.bias_gradient = adds_bias ? nullptr : bias.tensor.data;
    operands.aux = matrix(aux);
    operands.amax = amax.tensor.data;
    operands.workspace = {workspace.tensor.data, source_.workspace_bytes};
    operands.a_block_scales = matrix(a_scales);
    operands.b_block_scales = matrix(b_scales);
    operands.a_zero_points = static_cast<const u8*>(matrix(a_zeros));
    operands.b_zero_points = static_cast<const u8*>(matrix(b_zeros));
    if (source_.problem.batching == Batching::members) {
        operands.members = reinterpret_cast<const Member*>(groups_.get()) + copy * std::ssize(members);
    } else {
        operands.group_ends = reinterpret_cast<const i32*>(groups_.get());
    }
    return operands;
}

} // namespace tesselt::tools
