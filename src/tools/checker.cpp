#include "tools/checker.hpp"

#include "kernels/tools/compare.hpp"
#include "tools/check/reference.hpp"
#include "tools/check/run_task.hpp"
#include "tools/solution_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

namespace tesselt::tools {
namespace {

struct OutputTallies {
    Tally wrong;
    Tally unwritten;
    Tally outside;
    Tally changed;
};

std::string element_name(const Expectation& output, Place at) {
    const bool batched = output.label.empty() || output.tensor.size.batch > 1;
    return fmt::format("{}[{}, {}]{}{}", output.name, at.row, at.col,
                       batched ? fmt::format(" of batch {}", at.batch) : "",
                       output.label.empty() ? "" : " of " + output.label);
}

std::string stray_write(std::string_view name, const Block& block, const Tally& tally) {
    const i64 offset = tally.first() - (block.tensor.data - block.buffer.get());
    return fmt::format("{} bytes outside {} were written, the first at byte {} from its start", tally.count, name,
                       offset);
}

} // namespace

class Checker::State {
public:
    State(Testbed& testbed, const Case& source, double effort)
        : memory(testbed, source), bound(testbed.backend(), memory.source().problem, memory.operands()),
          testbed_(testbed), outputs_(expected_outputs(testbed, memory, effort)),
          tallies_(testbed.allocate(tally_bytes())) {
        for (const Expectation& output : outputs_) {
            last_in_block_[output.block] = seen_.size();
            seen_.push_back(testbed.allocate(output.values() * sizeof(u64)));
        }
    }

    std::string check(const Run& run, std::size_t workspace_bytes, int repeats) {
        if (!clean_) {
            poison_outputs();
        }
        clean_ = false;
        testbed_.set(tallies(), 0, tally_bytes());
        std::vector<OutputTallies> found(outputs_.size() + 1);
        for (int repeat = 0; repeat < repeats; ++repeat) {
            run_once(run, workspace_bytes, repeat);
            testbed_.download(found.data(), tallies(), tally_bytes());
            if (const std::string fault = describe(found); !fault.empty()) {
                return repeat == 0 ? fault : fmt::format("in run {}, {}", repeat + 1, fault);
            }
        }
        clean_ = true;
        return {};
    }

    [[nodiscard]] std::vector<Observation> observations(std::size_t count) const {
        const auto largest = std::ranges::max_element(outputs_, {}, &Expectation::values);
        if (largest == outputs_.end()) {
            return {};
        }
        const Expectation& d = *largest;
        count = std::min<std::size_t>(count, d.values());
        std::vector<u64> bits(count);
        std::vector<Interval> allowed(count);
        testbed_.download(bits.data(), seen(largest - outputs_.begin()), count * sizeof(u64));
        testbed_.download(allowed.data(), d.allowed(), count * sizeof(Interval));
        std::vector<Observation> found(count);
        for (std::size_t i = 0; i < count; ++i) {
            found[i] = {decoded(bits[i], part_type(d.tensor.type)), (allowed[i].low + allowed[i].high) / 2};
        }
        return found;
    }

    CaseMemory memory;
    BoundProblem bound;

private:
    /// One for each output, and then one for the workspace.
    [[nodiscard]] OutputTallies* tallies() const { return reinterpret_cast<OutputTallies*>(tallies_.get()); }
    [[nodiscard]] std::size_t tally_bytes() const { return (outputs_.size() + 1) * sizeof(OutputTallies); }
    [[nodiscard]] u64* seen(std::size_t output) const { return reinterpret_cast<u64*>(seen_[output].get()); }

    void poison_outputs() const {
        for (const auto& [block, last] : last_in_block_) {
            testbed_.set(block->buffer.get(), poison_of(block->tensor.type), block->bytes);
        }
    }

    void scan(const Block& block, i64 begin, i64 end, u8 expected, Tally* tally) const {
        const Scan task{block.buffer.get(), begin, end, expected, tally};
        run_task(testbed_, task, task.words(), 1);
    }

    void run_once(const Run& run, std::size_t workspace_bytes, int repeat) const {
        const Block& workspace = memory.workspace;
        const i64 lead = workspace.tensor.data - workspace.buffer.get();
        const i64 used_end = lead + static_cast<i64>(workspace_bytes);
        const i64 guard_end = std::min(used_end + (1 << 16), static_cast<i64>(workspace.bytes));
        const u8 dirt = repeat % 2 == 0 ? 0xff : 0x45; // NaN, and then a number that adding or counting would show.
        testbed_.set(workspace.buffer.get(), dirt, guard_end);
        if (memory.source().c_equal_d) {
            memory.fill_c();
        }
        run(memory.operands(), testbed_.stream());
        for (std::size_t index = 0; index < outputs_.size(); ++index) {
            inspect(index, repeat > 0);
        }
        scan(workspace, 0, lead, dirt, &tallies()[outputs_.size()].outside);
        scan(workspace, used_end, guard_end, dirt, &tallies()[outputs_.size()].outside);
    }

    void inspect(std::size_t index, bool repeat) const {
        const Expectation& output = outputs_[index];
        const Tensor& tensor = output.tensor;
        OutputTallies* tally = &tallies()[index];
        run_task(testbed_,
                 Compare{tensor, output.sample, output.allowed(), seen(index), repeat, &tally->wrong, &tally->changed},
                 output.values());
        if (output.values() > 0) {
            const bool sampled = output.sample.elements() < tensor.elements();
            run_task(testbed_, Retire{tensor, sampled ? &tally->unwritten : nullptr}, tensor.elements());
        }
        if (last_in_block_.at(output.block) == index) {
            scan(*output.block, 0, static_cast<i64>(output.block->bytes), poison_of(tensor.type), &tally->outside);
        }
    }

    [[nodiscard]] std::string describe_value(std::size_t index, i64 value) const {
        const Expectation& output = outputs_[index];
        const Type type = output.tensor.type;
        const int parts = parts_of(type);
        const Interval allowed = testbed_.read(output.allowed() + value);
        const double got = decoded(testbed_.read(seen(index) + value), part_type(type));
        const int digits = part_type(type) == Type::f64 ? 17 : 10;
        return fmt::format(
            "{}{} is {:.{}g}, expected {:.{}g}{}", element_name(output, output.sample.place(value / parts)),
            value % parts == 1 ? " (imaginary)" : "", is_nan(got) ? not_a_number() : got, digits, allowed.low, digits,
            allowed.low == allowed.high ? "" : fmt::format(" to {:.{}g}", allowed.high, digits));
    }

    [[nodiscard]] std::string describe(const std::vector<OutputTallies>& found) const {
        for (std::size_t index = 0; index < outputs_.size(); ++index) {
            const Expectation& output = outputs_[index];
            const auto& [wrong, unwritten, outside, changed] = found[index];
            if (wrong.count > 0) {
                return fmt::format("{} ({} of {} wrong)", describe_value(index, wrong.first()), wrong.count,
                                   output.values());
            }
            if (unwritten.count > 0) {
                return fmt::format("{} is NaN or was never written ({} such)",
                                   element_name(output, output.tensor.place(unwritten.first())), unwritten.count);
            }
            if (outside.count > 0) {
                return stray_write(output.name, *output.block, outside);
            }
            if (changed.count > 0) {
                return fmt::format("{} values differ from the run before; {}", changed.count,
                                   describe_value(index, changed.first()));
            }
        }
        const Tally& outside = found.back().outside;
        return outside.count > 0 ? stray_write("the workspace", memory.workspace, outside) : std::string();
    }

    Testbed& testbed_;
    std::vector<Expectation> outputs_;
    std::vector<Buffer> seen_;
    std::map<const Block*, std::size_t> last_in_block_; // Groups share a block, which is poison again after the last.
    Buffer tallies_;
    bool clean_ = true; // Whether the outputs are all poison, as a check that passes leaves them.
};

Checker::Checker(Testbed& testbed, const Case& source, double effort)
    : state_(std::make_unique<State>(testbed, source, effort)) {}

Checker::~Checker() = default;

const Case& Checker::source() const { return state_->memory.source(); }

Operands Checker::operands() const { return state_->memory.operands(); }

Fit Checker::fit(Choice choice) const { return state_->bound.fit(choice); }

Choice Checker::default_choice() const { return state_->bound.default_choice(); }

std::string Checker::check(const Run& run, int repeats) {
    return state_->check(run, source().workspace_bytes, repeats);
}

std::string Checker::check(Choice choice, int repeats) {
    return state_->check(state_->bound.run(choice), fit(choice).workspace_bytes, repeats);
}

std::vector<Observation> Checker::observations(std::size_t count) const { return state_->observations(count); }

std::string check(Testbed& testbed, const Case& source, const Run& run) { return Checker(testbed, source).check(run); }

std::string check(Testbed& testbed, const Case& source) {
    Checker checker(testbed, source);
    const Choice choice = checker.default_choice();
    const std::string fault = checker.check(choice);
    return fault.empty() ? fault : fmt::format("{}: {}", testbed.backend().solutions()[choice.id].name, fault);
}

} // namespace tesselt::tools
