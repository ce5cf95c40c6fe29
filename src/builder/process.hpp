// Compilers run in processes of their own, which can be timed out, and whose crashes and memory stay there.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace tesselt::builder {

/// Runs a program and returns what it printed. If it fails, throws an `Error` with that text.
std::string output_of(const std::vector<std::string>& command);

/// Those on which this process may run.
int usable_processors();

struct Limits {
    int processes = 1;
    int seconds = 120; ///< Of processor time for each task, so that a busy machine times nothing out.
};

/// Runs `task(0)` to `task(count - 1)`, each in a forked process. As each ends, `ended` gets its number and why it
/// failed (empty if it did not), and says whether to start more.
void run_forked(std::size_t count, Limits limits, const std::function<void(std::size_t)>& task,
                const std::function<bool(std::size_t, const std::string&)>& ended);

} // namespace tesselt::builder
