#pragma once

#include <string>
#include <vector>

namespace tesselt::gpu {

/// A library that is opened at run time and never closed.
class SharedLibrary {
public:
    /// Takes the first of the files that the process already has, else the first that loads. Failures here and in
    /// `symbol` throw `Status::no_device`.
    explicit SharedLibrary(const std::vector<std::string>& files);

    [[nodiscard]] void* symbol(const char* name) const;

    /// Where the loader found it.
    [[nodiscard]] std::string path() const;

    template <class Signature> [[nodiscard]] Signature* function(const char* name) const {
        return reinterpret_cast<Signature*>(symbol(name));
    }

private:
    bool open_any(const std::vector<std::string>& files, int flags);

    void* handle_ = nullptr;
    std::string file_;
};

} // namespace tesselt::gpu
