// Seeing what the preload did with a call.
#pragma once

#include "compat/cublas/verdict.hpp"
#include "stand_in/stand_in.hpp"

#include <functional>
#include <string>

namespace tesselt::cublas {

/// Makes the call, and returns the description of each verdict that was counted meanwhile.
std::string verdicts_of(const std::function<cublasStatus_t()>& call);

/// Each also checks the status, and whether the stand-in was reached.
void expect_served(const std::function<cublasStatus_t()>& call);
void expect_forwarded(Verdict reason, const std::function<cublasStatus_t()>& call);

/// Expects the call to be served, and says whether the log shows it as batch-invariant.
bool is_served_invariantly(const std::function<cublasStatus_t()>& call);

/// Small whole numbers, whose products every type sums exactly.
template <class T> std::vector<T> integers(int count, int seed) {
    std::vector<T> values;
    values.reserve(count);
    for (int index = 0; index < count; ++index) {
        values.push_back(static_cast<T>(static_cast<float>(((index % 5 + seed) * index + seed) % 5 - 2)));
    }
    return values;
}

template <class T> std::vector<float> as_floats(const std::vector<T>& values) { return {values.begin(), values.end()}; }

} // namespace tesselt::cublas
