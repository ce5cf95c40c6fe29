// A build step: `tesselt_embed_logic OUTPUT QUARANTINE TABLE...` writes the source file that defines shipped.hpp.
#include "core/fail.hpp"
#include "select/tables/packed.hpp"
#include "select/tables/quarantine.hpp"
#include "select/tables/table_file.hpp"

#include <cstdio>
#include <exception>
#include <fstream>
#include <map>
#include <span>

namespace tesselt {
namespace {

std::string literal(std::string_view text) {
    std::string quoted = "\"";
    for (const char c : text) {
        quoted += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
    return quoted + '"';
}

std::string initialiser(const PackedRow& row) {
    const auto& [table, kind, units, workspace, size] = row.key;
    return fmt::format("{{{{Table({}), {}, {}, {}, {{{}, {}, {}, {}}}}}, {}, {}}},\n", static_cast<int>(table),
                       initialiser_of(kind), units, workspace, size[0], size[1], size[2], size[3], row.first,
                       row.count);
}

void write_tables(std::ostream& out, std::span<char* const> paths) {
    std::map<std::string, std::vector<Entry>> by_arch;
    for (const char* path : paths) {
        for (const Entry& entry : read_table_file(path, refuse(path))) {
            by_arch[entry.arch].push_back(entry);
        }
    }
    out << "PackedTables shipped_tables([[maybe_unused]] std::string_view arch) {\n";
    for (const auto& [arch, entries] : by_arch) {
        const PackedTables tables = pack(entries);
        out << "if (arch == " << literal(arch) << ") {\nstatic constexpr PackedRow rows[] = {\n";
        for (const PackedRow& row : tables.rows) {
            out << initialiser(row);
        }
        out << "};\nstatic constexpr PackedTiming timings[] = {\n";
        for (const PackedTiming& timing : tables.timings) {
            out << fmt::format("{{{}, {:a}F}},\n", timing.index, timing.us);
        }
        out << "};\nreturn {rows, timings};\n}\n";
    }
    out << "return {};\n}\n";
}

void write_quarantine(std::ostream& out, const std::string& path) {
    out << "std::vector<Withdrawal> shipped_quarantine() {\nreturn {\n";
    for (const Withdrawal& one : read_quarantine(path, refuse(path))) {
        out << fmt::format("Withdrawal{{{}, {}, {}}},\n", literal(one.arch), literal(one.name), literal(one.reason));
    }
    out << "};\n}\n";
}

void embed(std::span<char* const> arguments) {
    if (arguments.size() < 3) {
        fail(Status::invalid_value, "usage: tesselt_embed_logic OUTPUT QUARANTINE TABLE...");
    }
    std::ofstream out(arguments[1]);
    out << "#include \"select/shipped.hpp\"\nnamespace tesselt {\n";
    write_quarantine(out, arguments[2]);
    write_tables(out, arguments.subspan(3));
    if (!(out << "}\n").flush()) {
        fail(Status::invalid_value, "{} could not be written", arguments[1]);
    }
}

} // namespace
} // namespace tesselt

int main(int count, char** arguments) {
    try {
        tesselt::embed({arguments, static_cast<std::size_t>(count)});
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
