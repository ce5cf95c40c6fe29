// Nothing is wrong, lost or hung: among many problems, beside other work, or at sizes past 32 bits.
#include "kernels/tools/hold.hpp"
#include "support/each_device.hpp"
#include "tesselt/matmul.hpp"
#include "tests/tools/described.hpp"
#include "tools/check/run_task.hpp"
#include "tools/random_case.hpp"
#include "tools/solution_run.hpp"
#include "tools/verify/verify.hpp"

#include <vector>

namespace tesselt::tools {
namespace {

TESSELT_TEST_EACH_DEVICE(Stress, TenThousandRandomProblemsOnFourThreads) {
    const bool on_gpu = testbed.runtime() != nullptr;
    std::vector<Trial> trials(10'000);
    std::uint64_t seed = 1'000'000;
    for (Trial& trial : trials) {
        trial.source = random_case(seed++, {.size = on_gpu ? 400 : 48, .special = 40});
    }
    const VerifyOptions options{.jobs = 4, .print = [](const std::string& line) { ADD_FAILURE() << line; }};
    std::size_t checks = 0;
    for (const auto& [kernel, record] : run_trials(testbed, trials, options)) {
        checks += record.checks;
    }
    EXPECT_EQ(checks, trials.size());
}

TESSELT_TEST_EACH_DEVICE(Stress, BatchesAndGroupsPastSixteenBits) {
    const std::string batch = "M 4 N 2 K 32 batch_count 65539 ";
    expect_right(testbed, batch + swiglu + "precision bf16_r");
    expect_right(testbed, batch + int4);
    expect_right(testbed, batch + block_fp8);
    expect_right(testbed, batch + "precision f32_r batch_mode 1");

    Case source = described(experts + "precision bf16_r M 16 N 100 K 16 batch_count 65539");
    source.groups.sizes.resize(65'539);
    for (const int group : {0, 255, 256, 32'768, 65'535, 65'536, 65'538}) {
        source.groups.sizes[group] = 13;
    }
    EXPECT_EQ(check(testbed, source), "");
}

TEST(GpuStress, WeightsAndResultsPastThirtyOneBitsOfElements) {
    TESSELT_NEED_GPU();
    Testbed testbed(*test::gpu());
    expect_right(testbed, experts + "precision bf16_r M 8192 N 600 K 4352 batch_count 64 group_sizes skewed");
    expect_right(testbed, experts + "precision bf16_r M 8192 N 270000 K 16 batch_count 3 group_rest 99 c_equal_d 1");
    expect_right(testbed,
                 "precision bf16_r transB T batch_mode groups_of_k M 8192 N 4352 K 600 batch_count 64 c_equal_d 1");
    expect_right(testbed, int4 + "M 131200 N 3 K 32896");
    expect_right(testbed, block_fp8 + "M 65664 N 5 K 32896");
    expect_right(testbed, swiglu + "precision bf16_r M 33024 N 9 K 32896");
}

/// Fills half of the SMs or compute units, from its making until `release`.
class Occupier {
public:
    explicit Occupier(const Device& device)
        : testbed_(device), control_(device), state_(control_.allocate(sizeof(Hold::State))) {
        const gpu::Runtime& runtime = *testbed_.runtime();
        const gpu::Hardware& hardware = runtime.hardware();
        const auto blocks = static_cast<u32>(hardware.units / 2);
        const i64 threads = i64{blocks} * Job<Hold>::block_threads;
        control_.set(state(), 0, sizeof(Hold::State));
        control_.set(&state()->released, 0, 1); // Whatever the release needs is then loaded.
        control_.synchronize();
        runtime.launch({runtime.kernel(Hold::kernel), blocks, Job<Hold>::block_threads,
                        static_cast<u32>(hardware.shared_bytes_per_block)},
                       Job<Hold>{{state()}, threads, threads}, testbed_.stream());
        while (control_.read(state()).holding < blocks) {
        }
    }

    Occupier(const Occupier&) = delete;
    Occupier& operator=(const Occupier&) = delete;

    ~Occupier() {
        control_.set(&state()->released, 1, 1);
        testbed_.synchronize();
    }

    [[nodiscard]] bool holds() { return control_.read(state()).gave_up == 0; }

private:
    [[nodiscard]] Hold::State* state() const { return reinterpret_cast<Hold::State*>(state_.get()); }

    Testbed testbed_;
    Testbed control_;
    Buffer state_;
};

// A kernel that counted on all its blocks being resident at once would hang here. The target of all SMs but one says
// that the GPU is shared, which rules out the large clusters that the hardware would hold back, and still overfills it.
TEST(GpuStress, EverySolutionEndsWhileAnotherKernelHoldsHalfTheDevice) {
    TESSELT_NEED_GPU();
    Testbed testbed(*test::gpu());
    const std::string sizes = " workspace 33554432 M 3072 K 1024 N ";
    const std::vector<std::string> cases{"transA T precision bf16_r" + sizes + "1536",
                                         "transA T precision f16_r amaxD 1" + sizes + "8",
                                         "precision f32_r M 96 N 64 K 32768 workspace 33554432",
                                         block_fp8 + sizes + "600",
                                         int4 + sizes + "8",
                                         swiglu + "precision bf16_r" + sizes + "300",
                                         experts + "precision bf16_r batch_count 6 group_sizes ragged" + sizes + "900",
                                         "precision f16_r grouped_gemm 1 M 2000,30 N 900,7 K 128,4000"};
    for (const std::string& words : cases) {
        Checker checker(testbed,
                        described(words + " sm_count_target " + std::to_string(testbed.backend().info().units - 1)));
        std::vector<Choice> fitting;
        for (std::uint32_t id = 0; id < testbed.backend().solutions().size(); ++id) {
            if (checker.fit({id})) { // Loading a kernel may wait for all others, so each runs once beforehand.
                ASSERT_EQ(checker.check(fitting.emplace_back(Choice{id}), 1), "") << words;
            }
        }
        ASSERT_FALSE(fitting.empty()) << words;
        Occupier occupier(*test::gpu());
        for (const Choice choice : fitting) {
            EXPECT_EQ(checker.check(choice, 1), "") << testbed.backend().solutions()[choice.id].name << " on " << words;
            ASSERT_TRUE(occupier.holds()) << testbed.backend().solutions()[choice.id].name << " waited, on " << words;
        }
    }
}

/// Blanks the start of an operand, and has a slow product write it again just ahead of the one that reads it.
class LateWriter {
public:
    static constexpr i64 bytes = 32;
    static constexpr i64 depth = 1 << 16;

    LateWriter(Testbed& testbed, const void* operand)
        : testbed_(testbed), operand_(const_cast<void*>(operand)), saved_(testbed.allocate(bytes)),
          zeros_(testbed.allocate(bytes * depth)) {
        testbed.copy(saved_.get(), operand, bytes);
        testbed.set(zeros_.get(), 0, bytes * depth);
    }

    void enqueue(Stream stream) const {
        const Problem copy{.m = bytes,
                           .n = 1,
                           .k = depth,
                           .op_a = Op::transpose,
                           .a = {Type::i8},
                           .b = {Type::i8},
                           .d = {Type::i8},
                           .unit_limit = 1};
        testbed_.set(operand_, 0, bytes);
        matmul(copy, {.a = zeros_.get(), .b = zeros_.get(), .c = saved_.get(), .d = operand_, .beta = 1}, stream,
               *test::gpu());
    }

private:
    Testbed& testbed_;
    void* operand_;
    Buffer saved_;
    Buffer zeros_;
};

// Launches overlap, so a kernel that reads anything before it has waited for the last one finds zeros.
TEST(GpuStress, OffsetsScalesAndWeightsMayComeFromThePreviousProduct) {
    TESSELT_NEED_GPU();
    Testbed testbed(*test::gpu());
    const std::string eight = "batch_count 8 M 256 K 512 N 64 ";
    const std::vector<std::string> cases{experts + eight + "precision bf16_r bias_vector 1",
                                         experts + eight + block_fp8 + "block_rows_a 1",
                                         experts + eight + int4 + "zero_points_a 1",
                                         experts + eight + swiglu + "precision f16_r scaleA 2",
                                         block_fp8 + "M 256 K 1024 N 8",
                                         int4 + "M 256 K 1024 N 8 zero_points_a 1",
                                         eight + "precision bf16_r transB T batch_mode groups_of_k",
                                         eight + "precision f16_r batch_mode members"};
    for (const std::string& words : cases) {
        Checker checker(testbed, described(words));
        const Operands x = checker.operands();
        const BoundProblem bound(testbed.backend(), checker.source().problem, x);
        for (const void* operand :
             std::initializer_list<const void*>{x.a, x.b, x.bias, x.scale_a, x.group_ends, x.members, x.a_block_scales,
                                                x.b_block_scales, x.a_zero_points}) {
            if (operand == nullptr) {
                continue;
            }
            const LateWriter writer(testbed, operand);
            const auto product = bound.run(bound.default_choice());
            const auto chain = [&](const Operands& operands, Stream stream) {
                writer.enqueue(stream);
                product(operands, stream);
            };
            EXPECT_EQ(checker.check(chain, 3), "") << words;
        }
    }
}

} // namespace
} // namespace tesselt::tools
