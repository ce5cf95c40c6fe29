// The compilers of device code, and what their reports say about a kernel.
#pragma once

#include "gpu/catalogue.hpp"
#include "gpu/files.hpp"

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tesselt::builder {

using gpu::Path;
using gpu::read_file;
using gpu::write_file;

struct Output {
    std::string binary;
    std::string ptx; ///< NVIDIA only.
    std::string log; ///< Holds everything that `inspect` needs.
};

struct Findings {
    long registers = 0;
    long argument_bytes = 0; ///< Negative unless the kernel has exactly one argument.
    bool has_matrix_instructions = false;
    std::vector<std::string> faults{};
};

class Compiler {
public:
    virtual ~Compiler() = default;

    /// The version and the options: with the source and the target, everything that decides the output.
    [[nodiscard]] virtual std::string identity() const = 0;
    /// As `PackHeader::cuda_version`.
    [[nodiscard]] virtual int cuda_version() const { return 0; }
    [[nodiscard]] virtual std::string_view binary_extension() const = 0;

    /// Throws an `Error` with the compiler's messages if the source does not compile.
    [[nodiscard]] virtual Output compile(const Path& source, const std::string& target,
                                         const std::vector<Path>& include_roots) const = 0;
    [[nodiscard]] virtual Findings inspect(std::string_view log) const = 0;
};

std::unique_ptr<Compiler> open_nvrtc(const Path& library);
/// That of an installed toolkit.
std::unique_ptr<Compiler> find_nvrtc(int cuda_major);
/// Needs lld, llvm-readelf and llvm-objdump beside it.
std::unique_ptr<Compiler> open_amd_clang(const Path& program);

/// The numbers that stand next to each occurrence of a phrase in a log.
std::vector<long> numbers_after(std::string_view log, std::string_view phrase);
std::vector<long> numbers_before(std::string_view log, std::string_view phrase);

/// Adds a fault unless there are figures and all are 0, so that a change in a log's wording cannot pass.
void expect_zero(const std::vector<long>& figures, std::string_view what, Findings& findings);

} // namespace tesselt::builder
