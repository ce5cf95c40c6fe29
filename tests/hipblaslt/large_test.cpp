// A result of more than 2^31 elements on the CPU.
#include "tests/hipblaslt/cases.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <memory>

namespace tesselt::test {
namespace {

#ifndef __SANITIZE_ADDRESS__ // It would take minutes.

std::int64_t peak_bytes() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return std::int64_t{usage.ru_maxrss} * 1024;
}

TEST(HipblasltLarge, TheCpuWritesEveryElementWithNoStagingCopy) {
    constexpr std::int64_t size = 46341;
    constexpr std::int64_t k = 64;
    constexpr std::int64_t bytes = size * size * 2;
    TESSELT_NEED(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) > 3 * bytes, "it needs a machine with 13 GB");
    const std::vector<hipblasLtBfloat16> ones(size * k, hipblasLtBfloat16(1.0F));
    const std::vector<hipblasLtBfloat16> column(size, hipblasLtBfloat16(64.0F));
    const auto d = std::make_unique_for_overwrite<std::uint16_t[]>(size * size);
    const std::int64_t before = peak_bytes();
    ok(Call(Handle(), plain_case(Type::bf16, size, size, k), {.a = ones.data(), .b = ones.data(), .d = d.get()})
           .matmul());
    EXPECT_LT(peak_bytes() - before, bytes + bytes / 8);
    for (std::int64_t j = 0; j < size; ++j) {
        ASSERT_EQ(std::memcmp(&d[j * size], column.data(), size * 2), 0) << "column " << j;
    }
}

#endif

} // namespace
} // namespace tesselt::test
