#include "tools/peers/peer.hpp"
#include "tools/solution_run.hpp"

namespace tesselt::tools {
namespace {

class DefaultMode final : public Peer {
public:
    explicit DefaultMode(const Backend& backend) : backend_(&backend) {}

    [[nodiscard]] std::string title() const override { return "Tesselt's default mode"; }

    [[nodiscard]] std::vector<Run> candidates(const Case& source, const Operands& operands, int /*count*/) override {
        Problem problem = source.problem;
        problem.batch_invariant = false;
        const BoundProblem bound(*backend_, problem, operands);
        return {bound.run(bound.default_choice())};
    }

private:
    const Backend* backend_;
};

} // namespace

std::unique_ptr<Peer> make_default_mode(const Testbed& testbed) {
    return std::make_unique<DefaultMode>(testbed.backend());
}

} // namespace tesselt::tools
