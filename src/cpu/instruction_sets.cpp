#include "cpu/instruction_sets.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <array>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace tesselt::cpu {

std::vector<const InstructionSet*> supported_instruction_sets() {
    std::vector<const InstructionSet*> sets{&generic_kernels};
#if defined(__x86_64__)
    __builtin_cpu_init();
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi2"); // Every processor with these has F16C.
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    const bool vnni = avx512 && __builtin_cpu_supports("avx512vnni");
    const bool bf16 = vnni && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vbmi");
    for (const auto& [supported, set] :
         {std::pair{avx2, &avx2_kernels}, std::pair{avx512, &avx512_kernels}, std::pair{vnni, &avx512_vnni_kernels},
          std::pair{bf16, &avx512_bf16_kernels}}) {
        if (supported) {
            sets.push_back(set);
        }
    }
#endif
    return sets;
}

const InstructionSet& best_instruction_set(std::string_view cap) {
    constexpr std::array<std::string_view, 5> levels{"generic", "avx2", "avx512", "avx512_vnni", "avx512_bf16"};
    const auto level = static_cast<std::size_t>(std::ranges::find(levels, cap) - levels.begin());
    if (level == levels.size() && !cap.empty()) {
        fail(Status::invalid_value,
             "TESSELT_CPU_ISA is \"{}\", but must be generic, avx2, avx512, avx512_vnni or avx512_bf16", cap);
    }
    const auto sets = supported_instruction_sets();
    return *sets[std::min(level, sets.size() - 1)];
}

std::string processor_name() {
#if defined(__x86_64__)
    std::array<unsigned, 13> text{}; // Three leaves of four registers, and a terminator.
    for (unsigned i = 0; i < 12; i += 4) {
        __get_cpuid(0x80000002 + i / 4, &text[i], &text[i + 1], &text[i + 2], &text[i + 3]);
    }
    const std::string name = reinterpret_cast<const char*>(text.data());
    if (const auto first = name.find_first_not_of(' '); first != std::string::npos) {
        return name.substr(first, name.find_last_not_of(' ') + 1 - first);
    }
#endif
    return "CPU";
}

} // namespace tesselt::cpu
