#include "builder/compiler.hpp"
#include "core/fail.hpp"
#include "gpu/shared_library.hpp"

#include <array>
#include <cstdlib>

namespace tesselt::builder {
namespace {

/// ptxas reports these as mere information, and then emits slow code.
constexpr std::array<std::string_view, 3> slowdowns{"Potential Performance Loss", "(C75", "setmaxnreg"};

constexpr std::string_view arguments_note = "argument bytes:";
constexpr std::string_view matrix_note = "uses matrix instructions";

std::string_view line_around(std::string_view text, std::size_t at) {
    const std::size_t begin = text.rfind('\n', at) + 1;
    return text.substr(begin, text.find('\n', at) - begin);
}

/// From ".entry name(.param .align 8 .b8 name_param_0[192])".
long argument_bytes(std::string_view ptx) {
    const std::size_t begin = ptx.find(".entry ");
    if (begin == std::string_view::npos) {
        return -1;
    }
    const std::string_view parameters = ptx.substr(begin, ptx.find(')', begin) - begin);
    const std::vector<long> sizes = numbers_after(parameters, "[");
    return sizes.size() == 1 && parameters.find(',') == std::string_view::npos ? sizes.front() : -1;
}

class Nvrtc final : public Compiler {
public:
    explicit Nvrtc(const std::vector<std::string>& files)
        : library_(files), file_bytes_(std::filesystem::file_size(library_.path())) {
        int major = 0;
        int minor = 0;
        library_.function<int(int*, int*)>("nvrtcVersion")(&major, &minor);
        version_ = 1000 * major + 10 * minor;
        if (version_ >= 12'090) {
            options_.emplace_back("--no-cache"); // The driver's cache keeps no ptxas report.
        }
    }

    /// NVRTC does not tell its patch level, but the size of its file does.
    [[nodiscard]] std::string identity() const override {
        std::string text = "nvrtc " + std::to_string(version_) + " " + std::to_string(file_bytes_);
        for (const std::string& option : options_) {
            text += " " + option;
        }
        return text;
    }

    [[nodiscard]] int cuda_version() const override { return version_; }
    [[nodiscard]] std::string_view binary_extension() const override { return ".cubin"; }

    [[nodiscard]] Output compile(const Path& source, const std::string& target,
                                 const std::vector<Path>& include_roots) const override {
        std::vector<std::string> options = options_;
        options.push_back("--gpu-architecture=" + target);
        for (const Path& root : include_roots) {
            options.push_back("--include-path=" + root.string());
        }
        std::vector<const char*> pointers;
        pointers.reserve(options.size());
        for (const std::string& option : options) {
            pointers.push_back(option.c_str());
        }
        // Headers are first sought beside the name, which without its folder would mean the working directory.
        void* program = nullptr;
        library_.function<int(void**, const char*, const char*, int, void*, void*)>("nvrtcCreateProgram")(
            &program, read_file(source).c_str(), source.c_str(), 0, nullptr, nullptr);
        const int error = library_.function<int(void*, int, const char* const*)>("nvrtcCompileProgram")(
            program, static_cast<int>(pointers.size()), pointers.data());
        Output output{fetch(program, "CUBIN"), fetch_text(program, "PTX"), fetch_text(program, "ProgramLog")};
        library_.function<int(void**)>("nvrtcDestroyProgram")(&program);
        if (error != 0) {
            fail(Status::invalid_value, "{}\n{}", library_.function<const char*(int)>("nvrtcGetErrorString")(error),
                 output.log);
        }
        output.log += "\n" + std::string(arguments_note) + " " + std::to_string(argument_bytes(output.ptx)) + "\n";
        if (output.ptx.find("mma.sync") != std::string::npos ||
            output.ptx.find("wgmma.mma_async") != std::string::npos) {
            output.log += std::string(matrix_note) + "\n";
        }
        return output;
    }

    [[nodiscard]] Findings inspect(std::string_view log) const override {
        const std::vector<long> registers = numbers_before(log, " registers,");
        Findings findings{registers.empty() ? 0 : registers.back(), numbers_after(log, arguments_note).at(0),
                          log.find(matrix_note) != std::string_view::npos};
        expect_zero(numbers_before(log, " bytes spill stores"), "bytes of spills", findings);
        expect_zero(numbers_before(log, " bytes stack frame"), "bytes of stack", findings);
        for (const std::string_view phrase : slowdowns) {
            if (const std::size_t at = log.find(phrase); at != std::string_view::npos) {
                findings.faults.emplace_back(line_around(log, at));
                break;
            }
        }
        return findings;
    }

private:
    [[nodiscard]] std::string fetch(void* program, const std::string& part) const {
        std::size_t bytes = 0;
        library_.function<int(void*, std::size_t*)>(("nvrtcGet" + part + "Size").c_str())(program, &bytes);
        std::string contents(bytes, '\0');
        library_.function<int(void*, char*)>(("nvrtcGet" + part).c_str())(program, contents.data());
        return contents;
    }

    [[nodiscard]] std::string fetch_text(void* program, const std::string& part) const {
        const std::string terminated = fetch(program, part);
        return terminated.substr(0, terminated.find('\0'));
    }

    gpu::SharedLibrary library_;
    std::uintmax_t file_bytes_;
    int version_ = 0;
    // Generic lambdas count as host code without the second option. Warning 549 takes registers that an asm statement
    // fills for unset.
    std::vector<std::string> options_{"--std=c++20", "--device-as-default-execution-space", "--diag-suppress=549",
                                      "--ptxas-options=-v"};
};

} // namespace

std::unique_ptr<Compiler> open_nvrtc(const Path& library) {
    return std::make_unique<Nvrtc>(std::vector{library.string()});
}

std::unique_ptr<Compiler> find_nvrtc(int cuda_major) {
    const std::string name = "libnvrtc.so." + std::to_string(cuda_major);
    const char* home = std::getenv("CUDA_HOME");
    const std::string toolkit = home != nullptr && *home != '\0' ? home : "/usr/local/cuda";
    try {
        return std::make_unique<Nvrtc>(std::vector{toolkit + "/lib64/" + name, name});
    } catch (const Error& error) {
        fail(error.status(), "compiling kernels needs NVRTC from CUDA {}, in CUDA_HOME or on the library path: {}",
             cuda_major, error.what());
    }
}

} // namespace tesselt::builder
