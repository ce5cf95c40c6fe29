#include "tests/fuzz/parsers.hpp"

#include "gpu/backend.hpp"
#include "gpu/files.hpp"
#include "gpu/pack.hpp"
#include "select/selector.hpp"
#include "select/tables/override_file.hpp"
#include "select/tables/table_file.hpp"
#include "tesselt/error.hpp"
#include "tools/logic/check.hpp"
#include "tools/logic/explain.hpp"
#include "tools/row.hpp"
#include "tools/tensile/check.hpp"
#include "tools/tensile/matching.hpp"
#include "tools/tune/workloads.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <stdexcept>

namespace tesselt::test {
namespace {

const Backend& h100() { return gpu::described_backend("sm_90"); }

/// No file may stop the library from selecting, at a row's own size or beside it.
void select_with(const UserFiles& files) {
    try {
        Sources sources = load_sources(h100(), files);
        sources.shipped = {};
        const Selector selector(h100(), sources);
        for (const PackedRow& row : sources.tuned.rows) {
            Gemm gemm = gemm_of(row.key, h100());
            static_cast<void>(selector.select(gemm, row.key.workspace_bytes));
            gemm.n -= gemm.n / 4;
            static_cast<void>(selector.select(gemm, 0));
        }
    } catch (const Error& error) {
        throw std::logic_error(error.what());
    }
}

void read_tuning_file(const std::string& path) {
    select_with({.tuning = path});
    tools::check_tables({path}, true, tools::backend_for_arch);
    table_text(read_table_file(path, refuse(path)));
}

void read_overrides(const std::string& path) {
    select_with({.overrides = path});
    read_override_file(path, h100(), refuse(path));
}

void read_quarantine_list(const std::string& path) {
    tools::check_quarantine(path, tools::backend_for_arch);
    read_quarantine(path, refuse(path));
}

void read_workload(const std::string& path) {
    for (const tools::WorkloadEntry& entry : tools::read_any_workload(path, {}, {}, {"1:4"}).entries) {
        tools::flags_of(entry.source);
        tools::summary_of(entry.source);
        tools::selected_form(h100(), entry.source);
    }
}

void read_tensile(const std::string& path) {
    tools::check_tensile({path}, {});
    tools::explain_tensile({path},
                           {.m = 4096, .n = 100, .k = 512, .a = {Type::f16}, .b = {Type::f16}, .d = {Type::f16}}, "");
}

/// No mutation would get past the checksums, so they are made right.
void seal(std::string& bytes) {
    gpu::PackHeader header;
    if (bytes.size() < sizeof header) {
        return;
    }
    std::memcpy(&header, bytes.data(), sizeof header);
    std::size_t end = sizeof header;
    for (gpu::PackEntry entry;
         end + sizeof entry <= bytes.size() && end < sizeof header + header.entries * sizeof entry;
         end += sizeof entry) {
        std::memcpy(&entry, &bytes[end], sizeof entry);
        entry.checksum = gpu::checksum(bytes.substr(std::min(entry.offset, bytes.size()), entry.stored_bytes));
        std::memcpy(&bytes[end], &entry, sizeof entry);
    }
    header.index_checksum = gpu::checksum(bytes.substr(0, end).substr(offsetof(gpu::PackHeader, bytes)));
    std::memcpy(bytes.data(), &header, sizeof header);
}

void read_pack(const std::string& path) {
    std::string bytes = gpu::read_file(path);
    seal(bytes);
    const gpu::Pack found = gpu::Pack::within(bytes);
    if (found.bytes() == 0 || !found.is_intact()) {
        throw Error(Status::no_device, "no pack");
    }
    for (const gpu::Pack& pack : {found, gpu::Pack().with(found.kernels())}) {
        for (const gpu::PackEntry& entry : pack.entries()) {
            static_cast<void>(pack.find(entry.target(), entry.name()));
            static_cast<void>(pack.image(entry));
        }
    }
}

/// A solution's name, or a list of token counts.
void read_word(const std::string& path) {
    if (const std::string word = gpu::read_file(path); !h100().find(word)) {
        tools::token_counts(word);
    }
}

} // namespace

std::span<const Parser> parsers() {
    static constexpr std::array<Parser, 7> all{{{"tuning", read_tuning_file},
                                                {"overrides", read_overrides},
                                                {"quarantine", read_quarantine_list},
                                                {"workload", read_workload},
                                                {"tensile", read_tensile},
                                                {"pack", read_pack},
                                                {"word", read_word}}};
    return all;
}

bool feed(const Parser& parser, const std::string& path) {
    try {
        parser.read(path);
        return true;
    } catch (const Error&) {
        return false;
    }
}

} // namespace tesselt::test
