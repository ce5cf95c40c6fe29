// From a laid-out problem to the struct that its kernel receives.
#include "gpu/hopper/arguments.hpp"

#include "kernels/common/quantised.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tesselt::gpu {
namespace {

using hopper::Arguments;
using hopper::Config;
using hopper::Exit;

using Element = TensorTiling::Element;

/// About what memory delivers in the gap between two kernels. More would delay the first one's last loads.
constexpr u64 prefetch_bytes = 4 << 20;
constexpr u64 most_prefetch_steps = 12;

TensorTiling input_tiling(const Config& config, const Gemm& gemm, const Input& input, i64 rows) {
    const auto size = static_cast<u64>(size_of(input.type));
    const auto ld_bytes = static_cast<u64>(bytes_of(input.type, input.ld));
    TensorTiling tiling;
    tiling.data = input.data;
    tiling.element = config.math == hopper::Math::tf32 ? Element::tf32
                     : size == 4                       ? Element::bits32
                     : size == 2                       ? Element::bits16
                                                       : Element::bits8;
    const i64 depth =
        is_sub_byte(input.type) ? bytes_of(input.type, round_up(gemm.k, input.type == Type::u4 ? 32 : 1)) : gemm.k;
    tiling.extents = {static_cast<u64>(input.k_major ? depth : rows), static_cast<u64>(input.k_major ? rows : depth),
                      static_cast<u64>(input.stride != 0 ? gemm.batch : 1)};
    tiling.stride_bytes = {ld_bytes, input.stride != 0 ? bytes_of(input.type, input.stride) : ld_bytes};
    if (gemm.grouping == Grouping::depth) { // See `Feeder::enter_depth`.
        tiling.extents = {static_cast<u64>(rows), static_cast<u64>(config.tile_k()), static_cast<u64>(gemm.k)};
    }
    return tiling;
}

/// Side 0 is A, and side 1 is B.
void map_input(Arguments& arguments, const Driver& driver, const Config& config, int side, bool padded) {
    const Gemm& gemm = arguments.gemm;
    const Input& input = side == 0 ? gemm.a : gemm.b;
    hopper::Feed& feed = arguments.feeds[side];
    hopper::OperandStage& place = side == 0 ? arguments.a : arguments.b;
    const auto rows = static_cast<u32>(side == 0 ? gemm.m : gemm.n);
    const auto size = static_cast<u32>(size_of(input.type));
    if (place.gathered) {
        const i64 last = input.k_major ? (rows - 1) * input.ld + gemm.k : (gemm.k - 1) * input.ld + rows;
        place.span = ((gemm.batch - 1) * input.stride + last) * size;
        feed.sharers = 1;
        return;
    }
    const auto tile_rows = static_cast<u32>(side == 0 ? config.tile_m : config.tile_n);
    const auto tile_k = static_cast<u32>(config.tile_k());
    const u32 halves = side == 0 && gemm.gated ? 2 : 1;
    const bool cut = side == 1 && gemm.grouping == Grouping::columns; // Its tiles then begin anywhere.
    feed.edge_row = cut ? std::numeric_limits<i32>::max() : static_cast<i32>(rows - rows % tile_rows);
    feed.batch_step = input.stride != 0 ? 1 : 0;
    // A box that crosses the end of its lines loads slowly. The sums of padding are dropped, but in f32 they might
    // first be computed again.
    const bool reads_padding = padded && !input.k_major && config.math != hopper::Math::f32;
    TensorTiling tiling = input_tiling(config, gemm, input, reads_padding ? input.ld : i64{rows} * halves);
    const std::array kinds{cut                 ? lesser(rows, tile_rows)
                           : rows >= tile_rows ? tile_rows
                                               : 0,
                           cut ? 0 : rows % tile_rows};
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
        if (kinds[kind] > 0) {
            const u32 count = input.k_major ? place.slabs : ceil_div(kinds[kind], tile_k);
            // The swizzle keeps lines 128 bytes apart, even in a box that is narrower.
            const u32 line = input.k_major ? static_cast<u32>(bytes_of(input.type, tile_k / count)) / size
                                           : std::min(round_up(kinds[kind], 16 / size), tile_k);
            tiling.box = {line, input.k_major ? kinds[kind] : tile_k};
            feed.boxes[kind] = {count, halves * count * tiling.box[1] * line * size};
            driver.encode_tensor_map(&arguments.input_maps[side][kind], tiling);
        }
    }
}

void map_matrix(const Driver& driver, const Gemm& gemm, const View& view, int box_rows, int box_columns,
                hopper::TensorMap& map) {
    const u64 column_bytes = 2 * (gemm.n > 1 ? view.col : gemm.m);
    TensorTiling tiling;
    tiling.data = view.data;
    tiling.extents = {static_cast<u64>(gemm.m), static_cast<u64>(gemm.n),
                      static_cast<u64>(view.stride != 0 ? gemm.batch : 1)};
    tiling.stride_bytes = {column_bytes, view.stride != 0 ? static_cast<u64>(2 * view.stride) : column_bytes};
    tiling.box = {static_cast<u32>(box_rows), static_cast<u32>(box_columns)};
    tiling.swizzle_bytes = 2 * box_rows;
    driver.encode_tensor_map(&map, tiling);
}

/// If D and the auxiliary matrix are both staged they share the slots, and so must leave them the same way.
/// They are column-major in `gemm`.
void describe_exits(Arguments& arguments, const Driver& driver, const Config& config, const Gemm& gemm) {
    const bool stages_d = is_staged(config, gemm.d.type);
    const bool stages_aux = gemm.aux_use == Aux::output && is_staged(config, gemm.aux.type);
    const bool mapped = (!stages_d || is_mappable(gemm, gemm.d)) && (!stages_aux || is_mappable(gemm, gemm.aux));
    const auto exit = [&](bool staged, const View& view, hopper::TensorMap& map) {
        if (staged && mapped) {
            const int across = config.store_box_columns();
            map_matrix(driver, gemm, view, config.turned ? across : hopper::wgmma_rows,
                       config.turned ? hopper::wgmma_rows : across, map);
        }
        return staged && mapped ? Exit::tensor_map : staged && !config.turned ? Exit::staged : Exit::direct;
    };
    arguments.d_exit = exit(stages_d, gemm.d, arguments.d_map);
    arguments.aux_exit = exit(stages_aux, gemm.aux, arguments.aux_map);
    if (stages_bytes(config, gemm) && is_mappable(gemm, gemm.d)) {
        arguments.d_exit = Exit::bytes;
    }
}

void describe_epilogue(Arguments& arguments, const Driver& driver, const Config& config, const HopperLaunch& launch) {
    const Gemm& gemm = arguments.gemm;
    const bool gradient = gemm.aux_use == Aux::gradient;
    const bool unstaged = is_staged(config, gemm.d.type) && arguments.d_exit == Exit::direct; // Only if turned.
    arguments.in_place =
        (launch.cluster_k == 1 || config.exits_narrowly()) && !unstaged && finishes_in_place(config, gemm);
    arguments.adds_in_place = arguments.in_place && gemm.c.data != nullptr && adds_in_place(config, gemm);
    arguments.reads_matrix =
        arguments.in_place && arguments.d_exit != Exit::direct && (gradient || arguments.adds_in_place);
    if (arguments.reads_matrix) {
        map_matrix(driver, gemm, gradient ? gemm.aux : gemm.c, hopper::wgmma_rows, config.tile_n, arguments.matrix_map);
    }
    arguments.reads_early = gemm.device_scalars || arguments.vectors_bytes > 0 || gemm.c.data != nullptr || gradient;
    arguments.recipe = unstaged ? hopper::recipe_count - 1 : choose_recipe(config, gemm);
}

/// Makes the tiles in flight together about square, which moves the least through L2.
u32 natural_band(const Config& config, const HopperLaunch& launch, const HopperGrid& grid) {
    const double aspect = static_cast<double>(config.a_rows() * launch.cluster_m) / (config.tile_n * launch.cluster_n);
    const double band = std::max(std::sqrt(grid.clusters * aspect), 1.0);
    const auto bands = static_cast<u32>(std::max(std::lround(grid.tiles_n / band), 1L));
    return ceil_div(grid.tiles_n, bands);
}

void describe_cluster(Arguments& arguments, const HopperLaunch& launch) {
    arguments.cluster_m = launch.cluster_m;
    arguments.cluster_n = launch.cluster_n;
    arguments.cluster_k = launch.cluster_k;
    const int peers = launch.cluster_m * launch.cluster_n;
    for (int rank = 0; rank < launch.cluster_size(); ++rank) {
        const int among_peers = rank % peers;
        arguments.seats[rank] = {static_cast<u8>(among_peers % launch.cluster_m),
                                 static_cast<u8>(among_peers / launch.cluster_m), static_cast<u8>(rank / peers),
                                 static_cast<u8>(rank - among_peers)};
    }
    auto& [a, b] = arguments.feeds;
    a.sharers = launch.cluster_n;
    b.sharers = launch.cluster_m;
    for (int n = 0; n < launch.cluster_n; ++n) {
        a.sharer_ranks |= 1U << (n * launch.cluster_m);
    }
    b.sharer_ranks = (1U << launch.cluster_m) - 1;
}

void describe_caching(Arguments& arguments, const Config& config, const HopperLaunch& launch, const HopperGrid& grid) {
    const Gemm& gemm = arguments.gemm;
    auto& [a, b] = arguments.feeds;
    a.read_once = grid.tiles_n == 1 && (gemm.batch == 1 || a.batch_step != 0);
    b.read_once = grid.tiles_m == 1 && (gemm.batch == 1 || b.batch_step != 0);
    if (gemm.grouping != Grouping::none) { // Nothing is known before the previous kernel ends.
        a.read_once =
            gemm.grouping == Grouping::columns && typical_columns(gemm) <= config.tile_n * launch.cluster_n / 2;
        return;
    }
    a.prefetch_end = config.tile_n * launch.cluster_n;
    b.prefetch_end = config.tile_m * launch.cluster_m;
    const u64 rows = std::min<u64>((gemm.a_rows() + gemm.n) * gemm.batch * grid.splits,
                                   u64{grid.clusters} * (a.prefetch_end + config.a_rows() * launch.cluster_m));
    arguments.prefetch_steps =
        std::min(ceil_div(prefetch_bytes, rows * launch.cluster_k * hopper::line_bytes), most_prefetch_steps);
}

void describe_scales(Arguments& arguments, const Config& config) {
    const Gemm& gemm = arguments.gemm;
    place_scales(config, gemm, arguments.scales_offset, arguments.scale_feeds);
    const auto describe = [&](hopper::ScaleFeed& feed, const Blocks& blocks, const void* data, i64 size,
                              u32 otherwise) {
        feed.data = static_cast<const char*>(data);
        feed.row_bytes = static_cast<u32>(blocks.row_stride * size);
        feed.k_bytes = static_cast<u32>(blocks.k_stride * size);
        feed.batch_bytes = blocks.stride * size;
        feed.otherwise = otherwise;

        feed.row_shift = blocks.present() ? lesser<u8>(blocks.row_shift, 31) : 31;
        feed.k_shift = lesser<u8>(blocks.k_shift, 31);
        feed.rows_alike = feed.row_shift == 31 || (feed.row_shift >= 4 && (!gemm.gated || gemm.m % 16 == 0));
    };
    auto& [first, second] = arguments.scale_feeds;
    const Blocks& a = gemm.a_blocks;
    if (config.math == hopper::Math::weights) {
        const u32 ones = gemm.a.type == Type::e2m1 ? 0x7f7f'7f7f : gemm.b.type == Type::f16 ? 0x3c00'3c00 : 0x3f80'3f80;
        describe(first, a, a.scales, size_of(a.type), ones);
        describe(second, a, a.zeros, 1, usual_zero_point * 0x0101'0101);
    } else {
        describe(first, a, a.scales, sizeof(float), bits_as<u32>(1.0F));
        describe(second, gemm.b_blocks, gemm.b_blocks.scales, sizeof(float), bits_as<u32>(1.0F));
    }
}

} // namespace

void fill_arguments(Arguments& arguments, const Driver& driver, const Config& config, const HopperLaunch& launch,
                    const HopperGrid& grid, const HopperMemory& memory, u32 band, PaddedInputs padded) {
    const Gemm& gemm = arguments.gemm;
    band = band > 0 ? band : natural_band(config, launch, grid);
    // `hopper::Routing` takes only the tiles along m from the schedule.
    arguments.schedule =
        gemm.grouping == Grouping::columns
            ? Schedule::of(grid.tiles_m, 1, 1, 1, 1)
            : Schedule::of(grid.tiles_m, grid.tiles_n, static_cast<u32>(gemm.batch), grid.splits, band);
    arguments.k_steps = Partition::of(grid.steps, grid.splits * launch.cluster_k);
    arguments.clusters = grid.clusters;

    arguments.tiles_n = static_cast<u32>(ceil_div(gemm.n, config.tile_n));
    static_cast<hopper::Memory&>(arguments) = memory;
    describe_cluster(arguments, launch);

    map_input(arguments, driver, config, 0, padded[0]);
    map_input(arguments, driver, config, 1, padded[1]);
    describe_caching(arguments, config, launch, grid);
    if (config.has_scales()) {
        describe_scales(arguments, config);
    }
    describe_exits(arguments, driver, config, config.turned ? transposed(gemm) : gemm);
    describe_epilogue(arguments, driver, config, launch);
}

} // namespace tesselt::gpu
