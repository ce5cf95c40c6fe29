#pragma once

#include "kernels/tools/tensor.hpp"

namespace tesselt::tools {

/// Keeps its blocks resident until it is released, as another program's long kernel would. One index for each thread.
struct Hold {
    static constexpr const char* kernel = "tools_hold";

    struct State {
        u64 holding; ///< Blocks that have begun.
        u64 released;
        u64 gave_up; ///< Blocks that were not released within some ten seconds.
    };

    State* state;

    TESSELT_FN void operator()(i64 index) const {
        constexpr int most_polls = 1 << 26;
        if (index % Job<Hold>::block_threads != 0) {
            return;
        }
        add_to(&state->holding, 1);
        TESSELT_ROLLED
        for (int poll = 0; poll < most_polls; ++poll) {
            if (*static_cast<volatile u64*>(&state->released) != 0) {
                return;
            }
        }
        add_to(&state->gave_up, 1);
    }
};

} // namespace tesselt::tools
