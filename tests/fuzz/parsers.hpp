// Each parser of users' files, with what is done next with its result. `scripts/fuzz` drives them with libFuzzer, and
// the tests replay the inputs in corpus/.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tesselt::test {

struct Parser {
    std::string_view name; ///< Also that of its folder in corpus/.
    /// May throw `Error`, and nothing else.
    void (*read)(const std::string& path);
};

std::span<const Parser> parsers();

/// Whether the parser took the file.
bool feed(const Parser& parser, const std::string& path);

} // namespace tesselt::test
