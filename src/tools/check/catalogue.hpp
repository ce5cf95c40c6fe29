// The kernels that fill and check operands on a GPU. The builder runs before the tools exist, so this is a header.
#pragma once

#include "gpu/catalogue.hpp"
#include "kernels/tools/compare.hpp"
#include "kernels/tools/expect.hpp"
#include "kernels/tools/fill.hpp"
#include "kernels/tools/gate.hpp"
#include "kernels/tools/hold.hpp"

#include <string>
#include <vector>

namespace tesselt::tools {

template <class Task> gpu::KernelSource task_source(const std::string& header, const std::string& type) {
    const std::string name = Task::kernel;
    return {name,
            "#include \"kernels/common/device.hpp\"\n#include \"kernels/tools/" + header + "\"\n" +
                "using Job = tesselt::tools::Job<tesselt::tools::" + type + ">;\n" + "TESSELT_KERNEL(" + name +
                ", Job::block_threads, 1, Job) {\n" +
                "    tesselt::wait_for_previous_kernel();\n"
                "    arguments.run_thread(tesselt::block_index(), tesselt::thread_index());\n}\n",
            sizeof(Job<Task>)};
}

/// The same for every target.
inline std::vector<gpu::KernelSource> tool_kernels() {
    return {task_source<Fill>("fill.hpp", "Fill"),
            task_source<Gather>("product.hpp", "Gather"),
            task_source<Multiply>("product.hpp", "Multiply"),
            task_source<Expect>("expect.hpp", "Expect"),
            task_source<ExpectLineSums>("expect.hpp", "ExpectLineSums"),
            task_source<Compare>("compare.hpp", "Compare"),
            task_source<Retire>("compare.hpp", "Retire"),
            task_source<Scan>("compare.hpp", "Scan"),
            task_source<Gate>("gate.hpp", "Gate"),
            task_source<Hold>("hold.hpp", "Hold")};
}

} // namespace tesselt::tools
