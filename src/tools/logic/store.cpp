#include "tools/logic/store.hpp"

#include "core/fail.hpp"
#include "core/names.hpp"
#include "gpu/further_kernels.hpp"
#include "select/tables/table_file.hpp"
#include "select/tables/words.hpp"
#include "tools/text.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <utility>

namespace tesselt::tools {
namespace {

namespace fs = std::filesystem;

using Identity = std::pair<std::string, EntryKey>;

/// The next contents of a file, in a temporary file beside it that is also the lock among its writers.
class Replacement {
public:
    explicit Replacement(const std::string& path)
        : path_(fs::weakly_canonical(path)), temporary_(path_.string() + ".tmp") {
        if (fs::exists(path_) && !fs::is_regular_file(path_)) {
            fail(Status::invalid_value, "cannot write {}: it is not a regular file", path);
        }
        // Whoever held the lock may have renamed the file meanwhile, and then it is no longer the lock.
        do {
            release();
            file_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
            check(file_ >= 0);
        } while (flock(file_, LOCK_EX) == 0 && !is_still_temporary());
    }
    Replacement(const Replacement&) = delete;
    Replacement& operator=(const Replacement&) = delete;
    ~Replacement() {
        if (file_ >= 0) {
            unlink(temporary_.c_str());
        }
        release();
    }

    void commit(std::string_view text) {
        check(ftruncate(file_, 0) == 0);
        while (!text.empty()) {
            const ssize_t written = write(file_, text.data(), text.size());
            check(written > 0);
            text.remove_prefix(static_cast<std::size_t>(written));
        }
        if (struct stat old{}; stat(path_.c_str(), &old) == 0) {
            fchmod(file_, old.st_mode);
        }
        check(fsync(file_) == 0 && std::rename(temporary_.c_str(), path_.c_str()) == 0);
        release();
    }

private:
    [[nodiscard]] bool is_still_temporary() const {
        struct stat held{};
        struct stat named{};
        return fstat(file_, &held) == 0 && stat(temporary_.c_str(), &named) == 0 && held.st_ino == named.st_ino;
    }

    void check(bool succeeded) const {
        if (!succeeded) {
            fail(Status::invalid_value, "cannot write {}: {}", path_.string(), std::strerror(errno));
        }
    }

    void release() {
        if (file_ >= 0) {
            close(std::exchange(file_, -1));
        }
    }

    fs::path path_;
    std::string temporary_;
    int file_ = -1;
};

std::string file_name_of(const Entry& entry) {
    const Kind& kind = entry.key.kind;
    std::string name = fmt::format("{}_{}", name_of(kind.a), lower_case(transposes_of(kind)));
    if (kind.precision != Precision::standard) {
        name.append("_").append(word_for(kind.precision, precision_words));
    }
    if (kind.grouping != Grouping::none) {
        name.append("_groups_").append(word_for(kind.grouping, grouping_words));
    }
    name.append(kind.blocks != Kind{}.blocks ? "_blocks" : "").append(kind.gated ? "_gated" : "");
    name.append(kind.invariant ? "_invariant" : "");
    return name + (entry.key.size[3] > 1 && kind.grouping == Grouping::none ? "_batched" : "") +
           (entry.key.table == Table::grid ? "" : "_equality") + ".jsonl";
}

/// The others can be rebuilt from their names.
std::vector<gpu::PackedKernel> usable_kernels(const std::string& tuning_file) {
    try {
        return gpu::read_further_kernels(tuning_file);
    } catch (const Error&) {
        return {};
    }
}

} // namespace

void replace_file(const std::string& path, std::string_view text) { Replacement(path).commit(text); }

std::vector<Entry> existing_entries(const std::string& path) {
    return fs::exists(path) ? read_table_file(path, refuse(path)) : std::vector<Entry>{};
}

void add_entries(const std::string& path, const std::vector<Entry>& entries) {
    Replacement replacement(path);
    std::set<Identity> added;
    for (const Entry& entry : entries) {
        added.emplace(entry.arch, entry.key);
    }
    std::set<int> superseded;
    std::string header;
    for (const Entry& old : existing_entries(path)) {
        if (added.contains({old.arch, old.key})) {
            superseded.insert(old.line);
        }
    }
    // The old lines are copied, not written anew, so that their comments and order stay.
    std::string text;
    std::ifstream file(path);
    int number = 0;
    for (std::string line; std::getline(file, line);) {
        line += '\n';
        header = line.find("\"format\"") != std::string::npos ? line : header;
        text += superseded.contains(++number) ? "" : line;
    }
    for (const Entry& entry : entries) {
        if (header_line(entry) != header) {
            header = header_line(entry);
            text += header;
        }
        text += entry_line(entry);
    }
    replacement.commit(text);
}

void add_further_kernels(const std::string& tuning_file, std::vector<gpu::PackedKernel> kernels) {
    Replacement replacement(gpu::further_pack_path(tuning_file));
    std::vector<gpu::PackedKernel> old = usable_kernels(tuning_file);
    replacement.commit(gpu::further_pack(gpu::Pack().with(std::move(old)).with(std::move(kernels)).kernels()));
}

bool is_folder(const std::string& output) { return output.ends_with('/') || fs::is_directory(output); }

std::vector<std::string> merge_tables(const std::vector<std::string>& inputs, const std::string& output,
                                      const BackendFor& prune) {
    const bool to_folder = is_folder(output);
    std::map<std::string, std::vector<Entry>> by_file;
    for (const std::string& input : inputs) {
        for (Entry& entry : read_table_file(input, refuse(input))) {
            const std::string path =
                to_folder ? (fs::path(output) / entry.arch / file_name_of(entry)).string() : output;
            if (!by_file.contains(path)) {
                by_file[path] = existing_entries(path);
            }
            by_file[path].push_back(std::move(entry));
        }
    }
    for (const std::string& input : inputs) {
        if (std::vector<gpu::PackedKernel> kernels = usable_kernels(input); !to_folder && !kernels.empty()) {
            add_further_kernels(output, std::move(kernels));
        }
    }
    std::vector<std::string> written;
    for (auto& [path, entries] : by_file) {
        std::map<Identity, Entry> latest;
        for (Entry& entry : entries) {
            std::erase_if(entry.timings,
                          [&](const auto& one) { return prune && !prune(entry.arch).find(one.solution); });
            if (!entry.timings.empty()) {
                latest[{entry.arch, entry.key}] = entry;
            }
        }
        entries.clear();
        for (auto& [identity, entry] : latest) {
            entries.push_back(std::move(entry));
        }
        if (to_folder) {
            fs::create_directories(fs::path(path).parent_path());
        }
        replace_file(path, table_text(entries));
        written.push_back(path);
    }
    return written;
}

} // namespace tesselt::tools
