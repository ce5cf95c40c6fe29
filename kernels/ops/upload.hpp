#pragma once

#include "kernels/common/device.hpp"
#include "kernels/ops/arguments.hpp"

namespace tesselt::ops {

TESSELT_FN void upload(const UploadArguments& arguments) {
    allow_next_kernel();
    wait_for_previous_kernel();
    for (u32 i = thread_index(); i < arguments.count; i += threads) {
        arguments.target[i] = arguments.bytes[i];
    }
}

} // namespace tesselt::ops
