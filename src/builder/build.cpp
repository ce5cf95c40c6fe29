#include "builder/build.hpp"

#include "builder/includes.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

namespace tesselt::builder {
namespace {

/// A job's place in the cache. Its log is written last, and so says that the rest is there.
struct Entry {
    const Job* job;
    std::string compiled_for;
    std::string stem;

    [[nodiscard]] Path file(std::string_view extension) const { return stem + std::string(extension); }
    [[nodiscard]] bool cached() const { return std::filesystem::exists(file(".log")); }
    [[nodiscard]] Path stored() const { return file(job->target == compiled_for ? ".zst" : ".ptx.zst"); }
    [[nodiscard]] std::string title() const { return job->source.name + " (" + compiled_for + "): "; }
};

Entry locate(const Job& job, const Path& cache, SourceHasher& hasher) {
    const std::string target = job.target == "compute_80" ? "sm_80" : job.target;
    const std::uint64_t hash = gpu::checksum(job.compiler->identity() + std::to_string(hasher.hash(job.source.text)));
    std::array<char, 17> digits{};
    std::to_chars(digits.data(), digits.data() + digits.size(), hash, 16);
    return {&job, target, cache / target / (job.source.name + "-" + digits.data())};
}

void compile(const Entry& entry, const Settings& settings) {
    const Compiler& compiler = *entry.job->compiler;
    std::filesystem::create_directories(settings.cache / entry.compiled_for);
    write_file(entry.file(".cu"), entry.job->source.text);
    const Output output = compiler.compile(entry.file(".cu"), entry.compiled_for, settings.include_roots);
    write_file(entry.file(compiler.binary_extension()), output.binary);
    write_file(entry.file(".zst"), gpu::compress_image(output.binary));
    if (entry.compiled_for == "sm_80") {
        write_file(entry.file(".ptx.zst"), gpu::compress_image(output.ptx));
    }
    write_file(entry.file(".log"), output.log);
}

void compile_missing(const std::vector<Entry>& entries, const Settings& settings, Built& built) {
    std::vector<const Entry*> missing;
    std::set<std::string> stems;
    for (const Entry& entry : entries) {
        if (!entry.cached() && stems.insert(entry.stem).second) {
            missing.push_back(&entry);
        }
    }
    const auto ended = [&](std::size_t i, const std::string& failure) {
        if (!failure.empty()) {
            built.faults.push_back(missing[i]->title() + failure);
        }
        ++built.compiled;
        if (settings.progress) {
            settings.progress(built.compiled, missing.size());
        }
        return settings.keeps_going || built.faults.empty();
    };
    run_forked(missing.size(), settings.limits, [&](std::size_t i) { compile(*missing[i], settings); }, ended);
}

Findings check(const Entry& entry) {
    const gpu::KernelSource& source = entry.job->source;
    const std::string log = read_file(entry.file(".log"));
    Findings findings = entry.job->compiler->inspect(log);
    if (findings.argument_bytes < 0) {
        findings.faults.emplace_back("it must take one struct by value");
    } else if (static_cast<std::size_t>(findings.argument_bytes) != source.argument_bytes) {
        findings.faults.push_back("it takes " + std::to_string(findings.argument_bytes) +
                                  " bytes of arguments, but the host passes " + std::to_string(source.argument_bytes));
    }
    if (source.uses_matrix_instructions && !findings.has_matrix_instructions) {
        findings.faults.emplace_back("it has no matrix instruction");
    }
    // ptxas quotes the name, and AMD's metadata gives its descriptor's symbol.
    if (log.find("'" + source.name + "'") == std::string::npos &&
        log.find(" " + source.name + ".kd") == std::string::npos) {
        findings.faults.emplace_back("it has no extern \"C\" entry point of that name");
    }
    return findings;
}

} // namespace

Built build_pack(const std::vector<Job>& jobs, const Settings& settings) {
    SourceHasher hasher(settings.include_roots);
    std::vector<Entry> entries;
    entries.reserve(jobs.size());
    for (const Job& job : jobs) {
        entries.push_back(locate(job, settings.cache, hasher));
    }
    Built built;
    compile_missing(entries, settings, built);

    int cuda_version = 0;
    for (const Entry& entry : entries) {
        if (!entry.cached()) {
            continue;
        }
        const Findings findings = check(entry);
        for (const std::string& fault : findings.faults) {
            built.faults.push_back(entry.title() + fault);
        }
        if (findings.faults.empty()) {
            built.kernels.push_back({entry.job->target, entry.job->source.name, read_file(entry.stored()),
                                     static_cast<std::uint32_t>(findings.argument_bytes),
                                     static_cast<std::uint32_t>(findings.registers)});
        }
        cuda_version = std::max(cuda_version, entry.job->compiler->cuda_version());
    }
    if (built.faults.empty()) {
        built.pack = gpu::make_pack(built.kernels, cuda_version);
    }
    return built;
}

} // namespace tesselt::builder
