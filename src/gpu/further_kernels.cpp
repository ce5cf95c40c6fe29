#include "gpu/further_kernels.hpp"

#include "core/fail.hpp"
#include "gpu/files.hpp"

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace tesselt::gpu {
namespace {

constexpr std::uintmax_t most_pack_bytes = 256 << 20;

/// Equal arguments are not enough for a kernel from another release: its threads and shared memory must also be as
/// the host expects. And a driver that runs the library's kernels may refuse those of a later CUDA.
std::uint64_t further_layout() {
    return checksum(
        fmt::format("{} {} {}", argument_layout(), kernel_sources_hash(), Pack::embedded().cuda_version() / 1000));
}

Pack with_users_kernels(const Pack& embedded) {
    const char* tuning_file = std::getenv("TESSELT_TUNING_FILE");
    try {
        return tuning_file == nullptr || *tuning_file == '\0' ? embedded
                                                              : embedded.with(read_further_kernels(tuning_file));
    } catch (const Error& error) {
        std::fprintf(stderr, "tesselt: %s\n", error.what());
        return embedded;
    }
}

} // namespace

std::string further_pack_path(const std::string& tuning_file) {
    std::error_code error;
    const Path target = std::filesystem::is_symlink(tuning_file, error) ? canonical(Path(tuning_file), error) : Path();
    return (target.empty() ? tuning_file : target.string()) + ".kernels";
}

std::vector<PackedKernel> read_further_kernels(const std::string& tuning_file) {
    const std::string path = further_pack_path(tuning_file);
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    if (error == std::errc::no_such_file_or_directory) {
        return {};
    }
    const auto refuse = [&](std::string_view cause) {
        fail(Status::no_device, "{} {}, so its kernels are not used: run `tesselt tune --rebuild {}`", path, cause,
             tuning_file);
    };
    if (!error && size > most_pack_bytes) {
        refuse("is larger than 256 MiB");
    }
    const std::string bytes = read_file(path);
    const Pack pack = Pack::within(bytes);
    if (pack.bytes() == 0 || !pack.is_intact()) {
        refuse("is damaged");
    }
    if (pack.layout() != further_layout()) {
        refuse("was compiled for another release of Tesselt");
    }
    return pack.kernels();
}

std::string further_pack(std::vector<PackedKernel> kernels) {
    return make_pack(std::move(kernels), Pack::embedded().cuda_version(), further_layout());
}

const Pack& pack_in_use() {
    static const Pack* const pack = new Pack(with_users_kernels(Pack::embedded()));
    return *pack;
}

} // namespace tesselt::gpu
