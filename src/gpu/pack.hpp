// The compiled kernels of all targets, as one block of bytes: a header, a sorted index, and compressed images.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tesselt::gpu {

struct PackHeader {
    std::array<char, 8> magic{'t', 'e', 's', 's', 'e', 'l', 't', '1'};
    std::uint64_t layout = 0;         ///< `argument_layout()` of the build that compiled the kernels.
    std::uint64_t index_checksum = 0; ///< Of everything from `bytes` to the end of the index.
    std::uint64_t bytes = 0;
    std::uint32_t entries = 0;
    std::uint32_t cuda_version = 0; ///< Of the compiler, as 1000 * major + 10 * minor. 0 without CUDA kernels.
};

struct PackEntry {
    std::array<char, 16> target_text{};
    std::array<char, 96> name_text{};
    std::uint64_t offset = 0;
    std::uint64_t checksum = 0; ///< Of the stored bytes.
    std::uint32_t stored_bytes = 0;
    std::uint32_t image_bytes = 0;
    std::uint32_t argument_bytes = 0;
    std::uint32_t registers = 0;

    /// "sm_90a", "compute_80" (which is PTX) or "gfx942".
    [[nodiscard]] std::string_view target() const { return target_text.data(); }
    [[nodiscard]] std::string_view name() const { return name_text.data(); }
};

struct PackedKernel {
    std::string target;
    std::string name;
    std::string stored; ///< From `compress_image`.
    std::uint32_t argument_bytes = 0;
    std::uint32_t registers = 0;
};

/// A view of a pack. Opening one reads only its index.
class Pack {
public:
    /// Throws `Status::no_device` if the pack is damaged or was built for another argument layout. No bytes at all
    /// are a pack without kernels. They must be aligned to 8 and outlive the view.
    explicit Pack(std::string_view bytes = {});

    /// The one inside this library.
    static const Pack& embedded();

    /// The pack somewhere in a file, such as libtesselt.so, whatever its layout. It
    /// has no bytes if the file has no intact pack.
    static Pack within(std::string_view file);

    /// This pack and those of the kernels that it lacks, which the result owns.
    [[nodiscard]] Pack with(std::vector<PackedKernel> kernels) const;

    /// Sorted by target and then by name.
    [[nodiscard]] std::span<const PackEntry> entries() const { return entries_; }
    [[nodiscard]] const PackEntry* find(std::string_view target, std::string_view name) const;
    [[nodiscard]] bool has_target_like(std::string_view prefix) const;
    [[nodiscard]] bool has_target(std::string_view target) const;

    /// The cubin, PTX or code object. Throws `Status::no_device` if it is damaged.
    [[nodiscard]] std::string image(const PackEntry& entry) const;
    /// Whether every kernel has its checksum.
    [[nodiscard]] bool is_intact() const;
    [[nodiscard]] std::vector<PackedKernel> kernels() const;

    [[nodiscard]] std::uint64_t layout() const { return layout_; }
    [[nodiscard]] std::size_t bytes() const { return bytes_.size(); }
    [[nodiscard]] int cuda_version() const { return cuda_version_; }

private:
    struct Added {
        std::string bytes;              ///< Their offsets follow on from those of `bytes_`.
        std::vector<PackEntry> entries; ///< Of all kernels.
    };

    /// Returns what is wrong with the bytes, or null.
    [[nodiscard]] const char* open(std::string_view bytes);
    [[nodiscard]] const PackEntry* first_from(std::string_view target, std::string_view name) const;
    [[nodiscard]] std::string_view stored(const PackEntry& entry) const;

    std::string_view bytes_;
    std::shared_ptr<const Added> added_;
    std::span<const PackEntry> entries_;
    std::uint64_t layout_ = 0;
    int cuda_version_ = 0;
};

/// A hash of the headers that define the kernels' arguments, as this build's host code saw them.
std::uint64_t argument_layout();

std::uint64_t checksum(std::string_view bytes);

std::string compress_image(std::string_view image);
std::string make_pack(std::vector<PackedKernel> kernels, int cuda_version, std::uint64_t layout = argument_layout());

} // namespace tesselt::gpu
