#include "tests/fuzz/parsers.hpp"

#include <gtest/gtest.h>

#include <filesystem>

namespace tesselt::test {
namespace {

/// Files named seed-* are sound. Each of the others once crashed or hung its parser.
TEST(Corpus, SeedsAreTakenAndNothingCrashes) {
    for (const Parser& parser : parsers()) {
        int seeds = 0;
        for (const auto& file : std::filesystem::directory_iterator("tests/fuzz/corpus/" + std::string(parser.name))) {
            SCOPED_TRACE(file.path());
            const bool is_seed = file.path().filename().string().starts_with("seed-");
            seeds += is_seed ? 1 : 0;
            EXPECT_TRUE(feed(parser, file.path()) || !is_seed);
        }
        EXPECT_GT(seeds, 0) << parser.name;
    }
}

} // namespace
} // namespace tesselt::test
