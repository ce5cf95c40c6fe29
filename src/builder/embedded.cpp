#include "builder/embedded.hpp"

#include "core/fail.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace tesselt::builder {
namespace {

class TemporaryFolder {
public:
    TemporaryFolder() {
        std::string name = std::filesystem::temp_directory_path() / "tesselt-XXXXXX";
        if (mkdtemp(name.data()) == nullptr) {
            fail(Status::invalid_value, "cannot make the folder {}: {}", name, std::strerror(errno));
        }
        path_ = name;
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    [[nodiscard]] const Path& path() const { return path_; }

private:
    Path path_;
};

} // namespace

Built build_from_embedded_sources(const std::vector<Job>& jobs, const ShowProgress& progress) {
    const TemporaryFolder folder;
    const Path& root = folder.path();
    for (const auto& [path, text] : embedded_sources()) {
        std::filesystem::create_directories((root / path).parent_path());
        write_file(root / path, text);
    }
    return build_pack(jobs, {.include_roots = {root, root / "include"},
                             .cache = root / "cache",
                             .limits = {usable_processors()},
                             .progress = progress,
                             .keeps_going = true});
}

} // namespace tesselt::builder
