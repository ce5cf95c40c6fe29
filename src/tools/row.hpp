// A case in hipblaslt-bench's words, as flags or as one row of a workload file.
#pragma once

#include "core/spelling.hpp"
#include "tools/case.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tesselt::tools {

struct Key {
    enum Kind : std::uint8_t { value, on_off, list };

    std::string_view name; ///< In a workload file. Its flag is `--name`, unless `flags` says otherwise.
    Kind kind;             ///< A list's flag may be repeated, and its value is then joined by commas.
    std::string_view help;
    std::string_view flags{}; ///< Separated by commas.
};

/// The keys that describe a case.
std::span<const Key> case_keys();

/// Values by key. Reading one that is malformed throws `Status::invalid_value`.
class Row {
public:
    void set(std::string_view key, std::string value) { values_.insert_or_assign(std::string(key), std::move(value)); }
    /// Takes the other's values where it has them.
    void override_with(const Row& other);

    [[nodiscard]] bool empty() const { return values_.empty(); }
    [[nodiscard]] bool has(std::string_view key) const { return values_.contains(key); }
    [[nodiscard]] std::string text(std::string_view key, std::string_view otherwise = "") const;
    [[nodiscard]] std::int64_t integer(std::string_view key, std::int64_t otherwise, std::int64_t least = INT64_MIN,
                                       std::int64_t most = INT64_MAX) const;
    /// The values between commas. None if the key is missing.
    [[nodiscard]] std::vector<std::string> list(std::string_view key) const;
    [[nodiscard]] double real(std::string_view key, double otherwise) const;
    [[nodiscard]] bool is_on(std::string_view key, bool otherwise = false) const;
    /// The position of the value among `words`, in either case. A missing one is the first.
    [[nodiscard]] int one_of(std::string_view key, std::initializer_list<std::string_view> words) const;

private:
    std::map<std::string, std::string, std::less<>> values_;
};

/// A valid case, by default with normal data and 32 MiB of workspace. Throws `Status::invalid_value`.
Case case_of(const Row& row);

/// What `case_of` needs to make an equivalent case. Print it with `as_flags` or `as_yaml`.
Settings settings_of(const Case& source);

/// Flags that run the case again.
std::string flags_of(const Case& source);

/// Such as "TN 4096x16x4096 bf16 +bias+gelu".
std::string summary_of(const Case& source);

/// Such as "bias+gelu+aux", or "none".
std::string epilogue_name(const Epilogue& epilogue);

} // namespace tesselt::tools
