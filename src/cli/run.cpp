// tesselt run -- COMMAND
#include "cli/support/child.hpp"
#include "cli/support/command.hpp"
#include "compat/cublas/verdict.hpp"
#include "core/fail.hpp"

#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <optional>
#include <unordered_set>

namespace tesselt::cli {
namespace {

namespace fs = std::filesystem;
using cublas::Verdict;

constexpr const char* preload_name = "libtesselt_preload.so";

fs::path preload_folder() {
    const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
    for (const char* relative : {"../lib", TESSELT_LIBRARIES_FROM_PROGRAMS}) {
        if (fs::exists(programs / relative / preload_name)) {
            return fs::canonical(programs / relative);
        }
    }
    fail(Status::invalid_value, "{} is not in {}", preload_name, (programs.parent_path() / "lib").string());
}

/// Last, because a sanitizer's runtime insists on being first.
void append_to(const char* variable, const std::string& entry) {
    const char* old = std::getenv(variable);
    setenv(variable, (old == nullptr || *old == '\0' ? entry : old + (':' + entry)).c_str(), 1);
}

void set_preload() {
    const std::string folder = preload_folder();
    if (folder.find_first_of(":;") != std::string::npos) {
        fail(Status::invalid_value, "the loader cannot preload from {}, whose name has a colon or semicolon", folder);
    }
    if (folder.find(' ') == std::string::npos) {
        append_to("LD_PRELOAD", folder + '/' + preload_name);
    } else { // A space ends an entry of LD_PRELOAD, but not one of the search path.
        append_to("LD_LIBRARY_PATH", folder);
        append_to("LD_PRELOAD", preload_name);
    }
}

/// A temporary file that the command's processes find through an environment variable.
class SharedFile {
public:
    SharedFile(const char* variable, std::size_t bytes)
        : path_(fs::absolute(fs::temp_directory_path()) / "tesselt-XXXXXX") {
        const int file = mkstemp(path_.data());
        if (file < 0) {
            fail(Status::invalid_value, "cannot create {}: {}", path_, std::strerror(errno));
        }
        close(file);
        fs::resize_file(path_, bytes);
        setenv(variable, path_.c_str(), 1);
    }
    SharedFile(const SharedFile&) = delete;
    SharedFile& operator=(const SharedFile&) = delete;
    ~SharedFile() { unlink(path_.c_str()); }

    [[nodiscard]] std::ifstream read() const { return std::ifstream(path_, std::ios::binary); }

private:
    std::string path_;
};

void print_tally(std::ifstream file) {
    cublas::Tally tally{};
    file.read(reinterpret_cast<char*>(tally.data()), sizeof tally);
    const auto count = [&](Verdict verdict) { return tally.at(static_cast<std::size_t>(verdict)); };
    const std::uint64_t all = std::accumulate(tally.begin(), tally.end(), std::uint64_t{0});
    std::fprintf(stderr, "tesselt: %" PRIu64 " calls served, %" PRIu64 " forwarded to cuBLAS\n", count(Verdict::served),
                 all - count(Verdict::served) - count(Verdict::failed));
    for (std::size_t index = 1; index < tally.size(); ++index) {
        const auto verdict = static_cast<Verdict>(index);
        if (count(verdict) > 0) {
            std::fprintf(stderr, "%10" PRIu64 " %s: %s\n", count(verdict),
                         verdict == Verdict::failed ? "failed" : "forwarded", std::string(describe(verdict)).c_str());
        }
    }
    if (all == 0) {
        std::fputs("tesselt: a program that links cuBLAS statically, or looks it up as JAX does, is out of reach\n",
                   stderr);
    }
}

void check_written(const std::ofstream& file, const std::string& path) {
    if (!file) {
        fail(Status::invalid_value, "cannot write {}: {}", path, std::strerror(errno));
    }
}

/// Each process has recorded its own problems, and most are the same.
void save_distinct(std::ifstream recorded, const std::string& path) {
    if (recorded.peek() == std::ifstream::traits_type::eof()) {
        std::fprintf(stderr, "tesselt: there were no problems to record, so %s is unchanged\n", path.c_str());
        return;
    }
    std::ofstream file(path);
    std::unordered_set<std::string> seen;
    for (std::string line; std::getline(recorded, line);) {
        if (seen.insert(line).second) {
            file << line << '\n';
        }
    }
    file.close();
    check_written(file, path);
}

class Run : public Command {
public:
    void declare(Flags& flags) override {
        flags.add("--stats", stats_, "At the end, print how many calls were served and forwarded, and why");
        flags.add("--serve-all", serve_all_, "Also serve the problems on which cuBLAS is faster");
        flags.add("--batch-invariant", batch_invariant_, "Give each token the same bits, whatever goes with it");
        flags.add("--record", record_, "Write the command's distinct problems to this workload file");
        flags.pass_through(command_);
    }

    int run() override {
        if (command_.empty()) {
            fail(Status::invalid_value, "give a command after --, as in: tesselt run -- python train.py");
        }
        set_preload();
        if (serve_all_) {
            setenv(cublas::serve_all_variable, "1", 1);
        }
        if (batch_invariant_) {
            setenv(cublas::batch_invariant_variable, "1", 1);
        }
        return stats_ || !record_.empty() ? watch() : become(command_);
    }

private:
    [[nodiscard]] int watch() const {
        std::optional<SharedFile> tally;
        std::optional<SharedFile> problems;
        if (stats_) {
            tally.emplace(cublas::tally_variable, sizeof(cublas::Tally));
        }
        if (!record_.empty()) {
            check_written(std::ofstream(record_, std::ios::app), record_); // Before the command has run for hours.
            problems.emplace("TESSELT_RECORD", 0);
        }
        const int status = supervise(command_);
        if (tally) {
            print_tally(tally->read());
        }
        if (problems) {
            save_distinct(problems->read(), record_);
        }
        return status;
    }

    bool stats_ = false;
    bool serve_all_ = false;
    bool batch_invariant_ = false;
    std::string record_;
    std::vector<std::string> command_;
};

const Registration<Run> registration("run", "Run the command after -- with its cuBLAS GEMM calls served by Tesselt");

} // namespace
} // namespace tesselt::cli
