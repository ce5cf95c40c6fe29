#include "gpu/pack.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <tuple>
#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

namespace tesselt::gpu {
namespace {

constexpr std::uint32_t most_image_bytes = 64 << 20;

[[noreturn]] void refuse_damaged(std::string_view what) {
    fail(Status::no_device, "the kernel pack is damaged ({}): reinstall or rebuild Tesselt", what);
}

std::size_t index_end(std::size_t entries) { return sizeof(PackHeader) + entries * sizeof(PackEntry); }

std::uint64_t index_checksum(std::string_view pack, std::size_t entries) {
    return checksum(pack.substr(0, index_end(entries)).substr(offsetof(PackHeader, bytes)));
}

template <std::size_t size> std::array<char, size> fixed_text(const std::string& text) {
    if (text.size() >= size) {
        fail(Status::invalid_value, "the name {} has more than {} characters", text, size - 1);
    }
    std::array<char, size> fixed{};
    text.copy(fixed.data(), text.size());
    return fixed;
}

bool is_identifier(std::span<const char> text) {
    const auto end =
        std::find_if(text.begin(), text.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    return end != text.begin() && end != text.end() && *end == '\0';
}

std::pair<std::string_view, std::string_view> key_of(const PackEntry& entry) { return {entry.target(), entry.name()}; }

PackEntry entry_of(const PackedKernel& kernel, std::size_t offset) {
    const std::uint64_t image_bytes = ZSTD_getFrameContentSize(kernel.stored.data(), kernel.stored.size());
    if (image_bytes > most_image_bytes) { // As are its codes for errors.
        fail(Status::invalid_value, "the compiled {} is damaged: delete the kernel cache", kernel.name);
    }
    return {fixed_text<sizeof PackEntry::target_text>(kernel.target),
            fixed_text<sizeof PackEntry::name_text>(kernel.name),
            offset,
            checksum(kernel.stored),
            static_cast<std::uint32_t>(kernel.stored.size()),
            static_cast<std::uint32_t>(image_bytes),
            kernel.argument_bytes,
            kernel.registers};
}

} // namespace

std::uint64_t argument_layout() { return TESSELT_ARGUMENT_LAYOUT; }

std::uint64_t checksum(std::string_view bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

Pack::Pack(std::string_view bytes) {
    if (bytes.empty()) {
        return;
    }
    if (const char* fault = open(bytes)) {
        refuse_damaged(fault);
    }
    if (layout_ != argument_layout()) {
        fail(Status::no_device,
             "the kernel pack was built for argument layout {:016x}, but this library has {:016x}: rebuild the kernels",
             layout_, argument_layout());
    }
}

Pack Pack::within(std::string_view file) {
    Pack pack;
    for (std::size_t offset = 0; offset < file.size(); offset += alignof(PackHeader)) {
        if (pack.open(file.substr(offset)) == nullptr) {
            // The names of a pack from elsewhere may become the names of files.
            const auto sound = [](const PackEntry& entry) {
                return is_identifier(entry.target_text) && is_identifier(entry.name_text) &&
                       entry.image_bytes <= most_image_bytes;
            };
            return std::all_of(pack.entries_.begin(), pack.entries_.end(), sound) ? pack : Pack();
        }
    }
    return Pack();
}

Pack Pack::with(std::vector<PackedKernel> kernels) const {
    std::erase_if(kernels, [&](const PackedKernel& kernel) { return find(kernel.target, kernel.name) != nullptr; });
    if (kernels.empty()) {
        return *this;
    }
    const auto added = std::make_shared<Added>(Added{added_ ? added_->bytes : "", {entries_.begin(), entries_.end()}});
    for (const PackedKernel& kernel : kernels) {
        added->entries.push_back(entry_of(kernel, bytes_.size() + added->bytes.size()));
        added->bytes += kernel.stored;
    }
    std::ranges::sort(added->entries, {}, key_of);
    Pack pack = *this;
    pack.added_ = added;
    pack.entries_ = added->entries;
    return pack;
}

const char* Pack::open(std::string_view bytes) {
    PackHeader header;
    if (bytes.size() < sizeof header || !bytes.starts_with({header.magic.data(), header.magic.size()})) {
        return "it has no header";
    }
    std::memcpy(&header, bytes.data(), sizeof header);
    if (header.bytes > bytes.size() || index_end(header.entries) > header.bytes) {
        return "it is cut short";
    }
    if (header.index_checksum != index_checksum(bytes, header.entries)) {
        return "its index has a wrong checksum";
    }
    bytes_ = bytes.substr(0, header.bytes);
    entries_ = {reinterpret_cast<const PackEntry*>(bytes.data() + sizeof header), header.entries};
    layout_ = header.layout;
    cuda_version_ = static_cast<int>(header.cuda_version);
    return nullptr;
}

const PackEntry* Pack::first_from(std::string_view target, std::string_view name) const {
    const auto found = std::partition_point(entries_.begin(), entries_.end(), [&](const PackEntry& entry) {
        return key_of(entry) < std::pair(target, name);
    });
    return found == entries_.end() ? nullptr : &*found;
}

const PackEntry* Pack::find(std::string_view target, std::string_view name) const {
    const PackEntry* entry = first_from(target, name);
    return entry != nullptr && entry->target() == target && entry->name() == name ? entry : nullptr;
}

bool Pack::has_target_like(std::string_view prefix) const {
    const PackEntry* entry = first_from(prefix, "");
    return entry != nullptr && entry->target().starts_with(prefix);
}

bool Pack::has_target(std::string_view target) const {
    const PackEntry* entry = first_from(target, "");
    return entry != nullptr && entry->target() == target;
}

std::string_view Pack::stored(const PackEntry& entry) const {
    if (added_ && entry.offset >= bytes_.size()) {
        return std::string_view(added_->bytes).substr(entry.offset - bytes_.size(), entry.stored_bytes);
    }
    return bytes_.substr(std::min(entry.offset, bytes_.size()), entry.stored_bytes);
}

bool Pack::is_intact() const {
    return std::ranges::all_of(entries_,
                               [&](const PackEntry& entry) { return checksum(stored(entry)) == entry.checksum; });
}

std::vector<PackedKernel> Pack::kernels() const {
    std::vector<PackedKernel> kernels;
    kernels.reserve(entries_.size());
    for (const PackEntry& entry : entries_) {
        kernels.push_back({std::string(entry.target()), std::string(entry.name()), std::string(stored(entry)),
                           entry.argument_bytes, entry.registers});
    }
    return kernels;
}

std::string Pack::image(const PackEntry& entry) const {
    const std::string_view stored = this->stored(entry);
    std::string image(entry.image_bytes, '\0');
    if (checksum(stored) != entry.checksum ||
        ZSTD_decompress(image.data(), image.size(), stored.data(), stored.size()) != image.size()) {
        refuse_damaged(std::string(entry.name()) + " has a wrong checksum");
    }
    return image;
}

std::string compress_image(std::string_view image) {
    constexpr int level = 17;
    std::string stored(ZSTD_compressBound(image.size()), '\0');
    const std::size_t bytes = ZSTD_compress(stored.data(), stored.size(), image.data(), image.size(), level);
    if (ZSTD_isError(bytes) != 0) {
        fail(Status::invalid_value, "cannot compress a kernel: {}", ZSTD_getErrorName(bytes));
    }
    stored.resize(bytes);
    return stored;
}

std::string make_pack(std::vector<PackedKernel> kernels, int cuda_version, std::uint64_t layout) {
    const auto key = [](const PackedKernel& kernel) { return std::tie(kernel.target, kernel.name); };
    std::sort(kernels.begin(), kernels.end(), [&](const auto& a, const auto& b) { return key(a) < key(b); });
    std::string pack(index_end(kernels.size()), '\0');
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        const PackedKernel& kernel = kernels[i];
        if (i > 0 && key(kernel) == key(kernels[i - 1])) {
            fail(Status::invalid_value, "the catalogue for {} lists {} twice", kernel.target, kernel.name);
        }
        const PackEntry entry = entry_of(kernel, pack.size());
        std::memcpy(&pack[index_end(i)], &entry, sizeof entry);
        pack += kernel.stored;
    }
    PackHeader header{.layout = layout,
                      .bytes = pack.size(),
                      .entries = static_cast<std::uint32_t>(kernels.size()),
                      .cuda_version = static_cast<std::uint32_t>(cuda_version)};
    std::memcpy(pack.data(), &header, sizeof header);
    header.index_checksum = index_checksum(pack, kernels.size());
    std::memcpy(pack.data(), &header, sizeof header);
    return pack;
}

} // namespace tesselt::gpu
