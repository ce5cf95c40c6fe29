#include "gpu/hopper/layout.hpp"

#include <algorithm>
#include <array>

namespace tesselt::gpu {
namespace {

using hopper::Config;
using hopper::line_bytes;
using hopper::Math;

/// The swizzle repeats every 8 lines, and each area that uses it must begin on that period.
constexpr u32 swizzle_period = 8 * line_bytes;

/// The system keeps this much shared memory for each resident block.
constexpr u32 reserved_bytes = 1024;

hopper::OperandStage place_operand(const Config& config, const Input& input, u32 rows, u32& end) {
    hopper::OperandStage place{};
    const auto tile_k = static_cast<u32>(config.tile_k());
    place.offset = end;
    const auto line_bits = static_cast<u32>(8 * line_bytes);
    place.slabs = !input.k_major                 ? ceil_div(rows, tile_k)
                  : config.math == Math::weights ? ceil_div(tile_k * bits_of(input.type), line_bits)
                                                 : 1;
    place.lines = input.k_major ? rows : tile_k;
    place.gathered = !is_mappable(input);
    end += round_up(place.slabs * place.lines, config.converts ? 32U : 8U) * line_bytes;
    return place;
}

void lay_out_stage(const Config& config, const Gemm& gemm, HopperMemory& memory) {
    u32 end = 0;
    memory.a = place_operand(config, gemm.a, config.a_rows(), end);
    memory.b = place_operand(config, gemm.b, config.tile_n, end);
    if (config.math == Math::f32) {
        memory.low_parts_offset = end;
        end += (end - memory.b.offset) / 2;
    }
    for (hopper::OperandStage* place : {&memory.a, &memory.b}) {
        place->spill_offset = end;
        end += place->gathered ? round_up(place->slabs * place->lines, 32U) * 16 : 0;
    }
    if (config.has_scales()) {
        hopper::ScaleFeed feeds[2];
        place_scales(config, gemm, end, feeds);
        memory.scales_offset = end;
        end += feeds[0].bytes + feeds[1].bytes;
    }
    memory.stage_bytes = round_up(end, swizzle_period);
}

void lay_out_vectors(const Config& config, const Gemm& gemm, HopperMemory& memory) {
    for (int which = 0; which < hopper::vector_count; ++which) {
        if (hopper::reads_vector(gemm, which)) {
            const bool by_row = hopper::epilogue_vector(gemm, which).row != 0;
            memory.vector_offsets[which] = memory.vectors_bytes;
            memory.vectors_bytes +=
                4 * (by_row ? config.a_rows() / config.groups : config.chunks_across() * config.chunk_columns());
        }
    }
}

/// The unrolled epilogue multiplies its scales together first, and fuses them with the bias.
bool rounds_alike_in_place(const Gemm& gemm) {
    const float alpha = bits_as<std::array<float, 4>>(gemm.alpha)[0];
    return !gemm.scale_a.present() && !gemm.scale_b.present() &&
           (gemm.bias_use != Bias::add || (alpha == 1 && !gemm.device_scalars));
}

} // namespace

void place_scales(const Config& config, const Gemm& gemm, u32 offset, hopper::ScaleFeed (&feeds)[2]) {
    const bool weights = config.math == Math::weights;
    const bool long_blocks = gemm.a.type == Type::u4 && !has_short_blocks(gemm);
    const auto tile_k = static_cast<u32>(config.tile_k());
    const u32 line_k = weights && !long_blocks ? hopper::run_k : lesser<u32>(tile_k, hopper::long_block_k);
    const auto place = [&](hopper::ScaleFeed& feed, int rows, u8 word_shift) {
        feed.offset = offset;
        feed.word_shift = word_shift;
        feed.line_k = line_k;
        feed.line_pitch = 4 * rows >> word_shift;
        feed.bytes = tile_k / line_k * feed.line_pitch;
        offset += feed.bytes;
    };
    place(feeds[0], config.a_rows(), !weights ? 0 : gemm.a.type == Type::e2m1 ? 2 : 1);
    place(feeds[1],
          config.turned             ? 32
          : !weights                ? config.tile_n
          : gemm.a.type == Type::u4 ? config.a_rows()
                                    : 0,
          weights ? 2 : 0);
}

u8 choose_recipe(const Config& config, const Gemm& gemm) {
    const bool reads_c = gemm.c.data != nullptr;
    const bool scales = gemm.alpha_vector.present() || gemm.scale_a.present() || gemm.scale_b.present();
    const bool gradient = gemm.aux_use == Aux::gradient;
    const bool rare =
        gemm.amax != nullptr || gemm.scalars[d_scalar] != nullptr || (gemm.bias_use == Bias::gradient_d && !gradient);
    const int steps = (scales ? hopper::vector_scales : 0) | (reads_c ? hopper::addend : 0) |
                      (gradient                              ? hopper::gradients
                       : gemm.activation != Activation::none ? hopper::activation
                                                             : 0) |
                      (gemm.aux_use == Aux::output ? hopper::aux_output : 0);
    const auto width_of = [&](Type type) {
        return type == gemm.epilogue_type ? 4 : (type == Type::f16 || type == Type::bf16) ? 2 : 0;
    };
    const int width = width_of(gemm.d.type);
    const bool one_width =
        (!reads_c || width_of(gemm.c.type) == width) && (!gemm.aux.present() || width_of(gemm.aux.type) == width);
    for (u8 index = 0; one_width && !rare && index < hopper::recipe_count; ++index) {
        const hopper::Recipe recipe = hopper::recipe(index);
        if (recipe.width == width && recipe.built_for(config) && (steps & ~recipe.steps) == 0 &&
            (gradient || recipe.steps != hopper::gradients)) {
            return index;
        }
    }
    return hopper::recipe_count - 1;
}

bool finishes_in_place(const Config& config, const Gemm& gemm) {
    const bool gradient = gemm.aux_use == Aux::gradient;
    const bool bias_fits =
        gemm.bias_use == Bias::add ? gemm.bias.row != 0 : gemm.bias_use != Bias::gradient_d || gradient;
    const bool scales_fit = !gemm.alpha_vector.present() && gemm.scalars[aux_scalar] == nullptr &&
                            (!gemm.scale_b.present() || (config.narrows_in_place() && config.element_bytes() == 1));
    if ((!config.stages_results() && !config.exits_narrowly()) || !bias_fits || !scales_fit ||
        gemm.epilogue_type != gemm.sum_type || (gemm.invariant && !rounds_alike_in_place(gemm))) {
        return false;
    }
    const bool quantises = gemm.amax != nullptr || gemm.scalars[d_scalar] != nullptr || size_of(gemm.d.type) == 1;
    if (config.exits_narrowly()) {
        const bool d_fits = gemm.d.type == gemm.sum_type || (size_of(gemm.d.type) == 2 && config.math != Math::i8);
        return d_fits && !gemm.d.indirect && !quantises && !gemm.scale_a.present() &&
               gemm.activation == Activation::none && gemm.aux_use == Aux::none;
    }
    if (gemm.d.type == gemm.sum_type) {
        return !quantises &&
               (gemm.gated || gemm.activation <= (config.math == Math::i8 ? Activation::none : Activation::gelu)) &&
               gemm.aux_use == Aux::none;
    }
    const bool d_fits = is_staged(config, gemm.d.type) || (is_fp8(gemm.d.type) && is_mappable(gemm, gemm.d));
    const bool aux_fits =
        gemm.aux_use == Aux::none ||
        (is_staged(config, gemm.aux.type) &&
         (!gradient || (config.differentiates_in_place() && gemm.activation == Activation::gelu &&
                        is_mappable(gemm, gemm.aux) && (gemm.aux.stride != 0) == (gemm.d.stride != 0))));
    return (quantises ? config.quantises_in_place() : config.narrows_in_place()) && d_fits && aux_fits &&
           (gemm.gated || gemm.activation <= Activation::gelu);
}

bool adds_in_place(const Config& config, const Gemm& gemm) {
    if (gemm.invariant || gemm.aux_use == Aux::gradient || config.exits_narrowly()) {
        return false;
    }
    if (gemm.d.type == gemm.sum_type) {
        return config.reads_in_place() && gemm.c.type == gemm.d.type;
    }
    // The loader reads C unasked, so the host must know that beta is not 0.
    const bool known = gemm.scalars[beta_scalar] == nullptr && gemm.scalars[c_scalar] == nullptr &&
                       bits_as<std::array<float, 4>>(gemm.beta)[0] != 0;
    return known && config.matrix_steps() > 0 && is_staged(config, gemm.c.type) && is_mappable(gemm, gemm.c) &&
           (gemm.c.stride != 0) == (gemm.d.stride != 0);
}

HopperMemory lay_out_memory(const Config& config, const HopperLaunch& launch, const Gemm& gemm, const HopperGrid& grid,
                            const Hardware& hardware) {
    HopperMemory memory{};
    lay_out_stage(config, gemm, memory);
    const bool finishes = grid.splits == 1; // Otherwise the epilogue runs in another kernel.
    if (finishes) {
        lay_out_vectors(config, gemm, memory);
    }
    const auto multipliers = static_cast<u32>(config.multipliers());
    const u32 per_slot = multipliers * hopper::slot_bytes;
    const u32 share = (hardware.shared_bytes_per_block + reserved_bytes) / launch.resident - reserved_bytes;
    const u32 routing_bytes =
        gemm.grouping == Grouping::columns ? static_cast<u32>(gemm.batch) * hopper::route_bytes : 0;
    const u32 relay_bytes = (config.relay - 1) * config.a_rows() * config.tile_n * sizeof(float);
    u32 room = share - hopper::stages_offset - multipliers * memory.vectors_bytes - routing_bytes - relay_bytes;
    if (finishes && (is_staged(config, gemm.d.type) || stages_bytes(config, gemm) ||
                     (gemm.aux_use == Aux::output && is_staged(config, gemm.aux.type)))) {
        // Slots come before stages only while the pipeline stays deep.
        memory.slots = room >= 4 * per_slot + 5 * memory.stage_bytes ? 4 : 2;
    }
    room -= memory.slots * per_slot;

    // A small inbox has its own place, so that a block can send its sums without asking whether the others are done.
    const u32 inbox = inbox_bytes(config, launch);
    const u64 block_steps =
        gemm.grouping != Grouping::none
            ? hopper::most_stages
            : u64{grid.unit_steps + (gemm.c.data != nullptr || gemm.aux_use == Aux::gradient ? 1U : 0U)} *
                  (launch.cluster_k > 1 ? 1 : grid.waves);
    const u32 useful_stages = round_up(std::clamp<u64>(block_steps, 2, hopper::most_stages), config.relay);
    const bool own_inbox = inbox <= room / 8 || inbox + useful_stages * memory.stage_bytes <= room;
    if (inbox > room) {
        return memory;
    }
    room -= own_inbox ? inbox : 0;
    const u32 stages = std::min(room / memory.stage_bytes / config.relay * config.relay, useful_stages);
    if (stages < std::min(useful_stages, 3U)) {
        return memory;
    }
    u32 end = std::max(stages * memory.stage_bytes, own_inbox ? 0 : inbox);
    if (memory.slots == 2 && room - end >= 2 * per_slot) {
        memory.slots = 4;
    }
    end += hopper::stages_offset;
    const auto take = [&](u32 bytes) { return (end += bytes) - bytes; };
    memory.stages = stages;
    memory.slots_offset = take(memory.slots * per_slot);
    memory.inbox_offset = own_inbox ? take(inbox) : hopper::stages_offset;
    memory.vectors_offset = take(multipliers * memory.vectors_bytes);
    memory.routing_offset = take(routing_bytes);
    memory.relay_offset = take(relay_bytes);
    memory.bytes = end;
    return memory;
}

} // namespace tesselt::gpu
