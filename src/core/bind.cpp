// NormalForm::bind: from a call's operands to the struct that a kernel receives.
#include "core/fail.hpp"
#include "core/names.hpp"
#include "core/normal_form.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tesselt {
namespace {

__attribute__((noinline)) void check_closely(std::string_view field, const void* pointer, Type type, bool indirect) {
    if (pointer == nullptr) {
        fail(Status::invalid_value, "operands.{} is null", field);
    }
    const auto alignment =
        indirect ? sizeof(void*) : static_cast<std::size_t>(size_of(type) / (is_complex(type) ? 2 : 1));
    if ((reinterpret_cast<std::uintptr_t>(pointer) & (alignment - 1)) != 0) {
        fail(Status::invalid_value, "operands.{} is {}, which is not aligned to {} bytes", field, pointer, alignment);
    }
}

// The helpers are inlined because a small product on the CPU takes less time than twenty calls do. The pointers that
// a problem does not use stay null.

TESSELT_FN void* checked(std::string_view field, const void* pointer, Type type, bool indirect = false) {
    constexpr std::uintptr_t enough_for_any_type = 8;
    if (pointer == nullptr || reinterpret_cast<std::uintptr_t>(pointer) % enough_for_any_type != 0) [[unlikely]] {
        check_closely(field, pointer, type, indirect);
    }
    return const_cast<void*>(pointer); // One View type serves inputs and outputs.
}

TESSELT_FN void bind_view(std::string_view field, View& view, const void* pointer, bool used = true) {
    if (used && view.present()) {
        view.data = checked(field, pointer, view.type, view.indirect);
    }
}

TESSELT_FN void bind_input(std::string_view field, Input& input, const void* pointer, bool used) {
    input.data = used ? checked(field, pointer, input.type, input.indirect) : nullptr;
    if (!input.indirect) {
        const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(input.data) | input.alignment;
        input.alignment = static_cast<u8>(bits & -bits);
    }
}

TESSELT_FN void bind_host_scalar(std::string_view field, HostScalar& scalar, const std::complex<double>& value,
                                 Type type) {
    if (value.imag() != 0 && !is_complex(type)) {
        fail(Status::invalid_value, "operands.{} has the imaginary part {}, but the problem is real", field,
             value.imag());
    }
    const auto put = [&](auto typed) { std::memcpy(scalar.bytes, &typed, sizeof typed); };
    if (type == Type::i32) {
        const i32 whole = round_to_i32(value.real());
        if (whole != value.real()) {
            fail(Status::invalid_value, "operands.{} is {}, but scale_type is i32", field, value.real());
        }
        put(whole);
    } else if (type == Type::f32 || type == Type::c32) {
        put(Complex<float>{static_cast<float>(value.real()), static_cast<float>(value.imag())});
    } else {
        put(value);
    }
}

void bind_blocks(std::string_view field, std::string_view zeros_field, Blocks& blocks, const void* scales,
                 const u8* zeros) {
    if (blocks.present()) {
        blocks.scales = checked(field, scales, blocks.type);
        blocks.zeros = blocks.zero_points ? static_cast<const u8*>(checked(zeros_field, zeros, Type::i8)) : nullptr;
    }
}

} // namespace

/// What a problem that is not plain has besides.
void NormalForm::bind_extras(const Operands& operands, Gemm& gemm) const {
    if (gemm.grouping != Grouping::none) {
        gemm.groups = checked("group_ends", operands.group_ends, Type::i32);
    }
    if (gemm.k > 0) {
        bind_blocks("a_block_scales", "a_zero_points", gemm.transposed ? gemm.b_blocks : gemm.a_blocks,
                    operands.a_block_scales, operands.a_zero_points);
        bind_blocks("b_block_scales", "b_zero_points", gemm.transposed ? gemm.a_blocks : gemm.b_blocks,
                    operands.b_block_scales, operands.b_zero_points);
        // Kernels that need narrow weights aligned also copy their scales in whole words.
        const auto addresses = reinterpret_cast<std::uintptr_t>(gemm.a_blocks.scales) |
                               reinterpret_cast<std::uintptr_t>(gemm.a_blocks.zeros);
        if (addresses % 4 != 0 && size_of(gemm.a.type) == 1) {
            gemm.a.alignment = 1;
        }
    }
    if (epilogue_.gated && (operands.beta != 0.0 || operands.device_beta != nullptr)) {
        fail(Status::invalid_value, "operands.beta is {}, but a gated problem has no C",
             operands.device_beta != nullptr ? "on the device" : "not 0");
    }
}

TESSELT_FN void NormalForm::bind_scalars(const Operands& operands, Gemm& gemm) const {
    const auto bind = [&](Scalar which, std::string_view field, const void* pointer, bool used)
                          __attribute__((always_inline)) {
                              if (used) [[unlikely]] {
                                  gemm.scalars[which] = checked(field, pointer, gemm.scale_type);
                                  gemm.device_scalars = true;
                              }
                          };
    bind(alpha_scalar, "device_alpha", operands.device_alpha, operands.device_alpha != nullptr);
    bind(beta_scalar, "device_beta", operands.device_beta, operands.device_beta != nullptr);
    bind(a_scalar, "scale_a", operands.scale_a, epilogue_.scale_a == Scale::scalar);
    bind(b_scalar, "scale_b", operands.scale_b, epilogue_.scale_b == Scale::scalar);
    bind(c_scalar, "scale_c", operands.scale_c, epilogue_.scale_c);
    bind(d_scalar, "scale_d", operands.scale_d, epilogue_.scale_d);
    bind(aux_scalar, "scale_aux", operands.scale_aux, epilogue_.scale_aux);
    bind_host_scalar("alpha", gemm.alpha, operands.alpha, gemm.epilogue_type);
    bind_host_scalar("beta", gemm.beta, operands.beta, gemm.epilogue_type);
}

Gemm NormalForm::bind(const Operands& operands) const {
    Gemm gemm; // In pieces, because GCC copies more than 256 bytes with a string instruction that is slow to start.
    constexpr std::size_t piece = 256;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < sizeof gemm; at += piece) {
        std::memcpy(reinterpret_cast<char*>(&gemm) + at, reinterpret_cast<const char*>(&gemm_) + at,
                    std::min(piece, sizeof gemm - at));
    }
    if (epilogue_.amax) {
        gemm.amax = checked("amax", operands.amax, gemm.epilogue_type);
    }
    if (empty()) {
        return gemm;
    }
    if (operands.workspace.data == nullptr && operands.workspace.bytes > 0) {
        fail(Status::invalid_value, "operands.workspace.data is null, but its bytes are {}", operands.workspace.bytes);
    }
    if (gemm.grouping == Grouping::members) {
        gemm.groups = checked("members", operands.members, Type::i32);
        return gemm;
    }
    const bool sums_an_input = gemm.bias_use == Bias::gradient_a || gemm.bias_use == Bias::gradient_b;
    if (operands.device_alpha == nullptr && operands.alpha == 0.0 && !sums_an_input) {
        gemm.k = 0;
    }
    if (!plain_) {
        bind_extras(operands, gemm);
    }
    bind_input("a", gemm.transposed ? gemm.b : gemm.a, operands.a, gemm.k > 0);
    bind_input("b", gemm.transposed ? gemm.a : gemm.b, operands.b, gemm.k > 0);
    bind_view("c", gemm.c, operands.c, operands.device_beta != nullptr || operands.beta != 0.0);
    bind_view("d", gemm.d, operands.d);
    bind_view("aux", gemm.aux, operands.aux);
    if (gemm.bias_use == Bias::add) {
        bind_view("bias", gemm.bias, operands.bias);
    } else {
        bind_view("bias_gradient", gemm.bias, operands.bias_gradient);
    }
    bind_view("alpha_vector", gemm.alpha_vector, operands.alpha_vector);
    bind_view("scale_a", gemm.transposed ? gemm.scale_b : gemm.scale_a, operands.scale_a);
    bind_view("scale_b", gemm.transposed ? gemm.scale_a : gemm.scale_b, operands.scale_b);
    bind_scalars(operands, gemm);

    const View& c = gemm.c;
    const View& d = gemm.d;
    if (c.data == d.data && (size_of(c.type) != size_of(d.type) || (gemm.m > 1 && c.row != d.row) ||
                             (gemm.n > 1 && c.col != d.col) || c.stride != d.stride)) {
        fail(Status::invalid_value, "operands.c is operands.d ({}), but c and d are not stored alike", operands.c);
    }
    return gemm;
}

} // namespace tesselt
