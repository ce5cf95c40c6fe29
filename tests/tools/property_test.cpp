// Any valid problem has a solution, and is right.
#include "support/each_device.hpp"
#include "tesselt/matmul.hpp"
#include "tools/checker.hpp"
#include "tools/random_case.hpp"
#include "tools/row.hpp"

#include <rapidcheck.h>

#include <cstdlib>

namespace tesselt::tools {
namespace {

TESSELT_TEST_EACH_DEVICE(AnyProblem, HasSolutionsThatAreRight) {
    setenv("RC_PARAMS", "seed=1 max_success=200", 0);
    EXPECT_TRUE(rc::check([&] {
        // A failure shrinks towards smaller limits, and the seed decides everything else.
        const RandomLimits limits{*rc::gen::inRange(1, 300), *rc::gen::inRange(1, 9), 40};
        const Case source =
            random_case(*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()), limits);
        RC_LOG() << flags_of(source);
        Options options{device, source.workspace_bytes};
        const std::vector<Solution> found = solutions(source.problem, options, 3);
        RC_ASSERT(!found.empty());
        Checker checker(testbed, source);
        for (const Solution& solution : found) {
            RC_ASSERT(solution.workspace_bytes <= source.workspace_bytes);
            options.solution = solution.index;
            const Plan plan(source.problem, options);
            const std::string fault = checker.check([&](const Operands& x, Stream stream) { plan.run(x, stream); });
            if (!fault.empty()) {
                RC_FAIL(solution.name + ": " + fault);
            }
        }
    }));
}

TESSELT_TEST_EACH_DEVICE(AnyProblem, AThousandRandomOnesAreRight) {
    int failures = 0;
    for (std::uint64_t seed = 0; seed < 1000 && failures < 5; ++seed) {
        const Case source = random_case(seed);
        const std::string fault = check(
            testbed, source, [&](const Operands& x, Stream stream) { matmul(source.problem, x, stream, device); });
        EXPECT_EQ(fault, "") << flags_of(source);
        failures += fault.empty() ? 0 : 1;
    }
}

} // namespace
} // namespace tesselt::tools
