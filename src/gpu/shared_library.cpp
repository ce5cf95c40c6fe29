#include "gpu/shared_library.hpp"

#include "core/fail.hpp"

#include <dlfcn.h>
#include <link.h>

namespace tesselt::gpu {

SharedLibrary::SharedLibrary(const std::vector<std::string>& files) {
    if (!open_any(files, RTLD_LAZY | RTLD_NOLOAD) && !open_any(files, RTLD_LAZY)) {
        fail(Status::no_device, "cannot load {}", dlerror());
    }
}

bool SharedLibrary::open_any(const std::vector<std::string>& files, int flags) {
    for (const std::string& file : files) {
        handle_ = dlopen(file.c_str(), flags);
        if (handle_ != nullptr) {
            file_ = file;
            return true;
        }
    }
    return false;
}

std::string SharedLibrary::path() const {
    const link_map* map = nullptr;
    return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : file_;
}

void* SharedLibrary::symbol(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) {
        fail(Status::no_device, "{} is too old: it has no {}", file_, name);
    }
    return address;
}

} // namespace tesselt::gpu
