// libFuzzer's entry point, for the parser that TESSELT_PARSER names.
#include "tests/fuzz/parsers.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace tesselt::test;
    static const char* const name = std::getenv("TESSELT_PARSER");
    static const auto parser = std::ranges::find(parsers(), name != nullptr ? name : "", &Parser::name);
    static const int file = memfd_create("input", 0);
    if (parser == parsers().end() || ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0) {
        std::abort();
    }
    feed(*parser, "/proc/self/fd/" + std::to_string(file));
    return 0;
}
