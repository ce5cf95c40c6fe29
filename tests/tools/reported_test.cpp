// Problems that other GEMM libraries have refused or got wrong.
#include "support/each_device.hpp"
#include "tesselt/matmul.hpp"
#include "tests/tools/described.hpp"

#include <sys/mman.h>

namespace tesselt::tools {
namespace {

const std::string transposes[] = {"transA N transB N ", "transA N transB T ", "transA T transB N ",
                                  "transA T transB T "};
const std::string fp8 = "a_type f8_r b_type f8_r d_type bf16_r ";
const std::string int8 = "a_type i8_r b_type i8_r d_type i32_r ";

TESSELT_TEST_EACH_DEVICE(Reported, EveryTypeTransposeAndEpilogueRuns) {
    const std::string types[] = {"precision f16_r",
                                 "precision bf16_r",
                                 "precision f32_r",
                                 "precision f64_r",
                                 "precision f32_r compute_type xf32_r",
                                 fp8,
                                 int8};
    const char* epilogues[] = {"",
                               "bias_vector 1",
                               "bias_vector 1 activation_type relu",
                               "bias_vector 1 activation_type gelu use_e 1",
                               "bias_vector 1 activation_type gelu use_e 1 gradient 1",
                               "bias_vector 1 gradient 1 bias_source a",
                               "bias_vector 1 gradient 1 bias_source b"};
    for (const std::string& transpose : transposes) {
        for (const std::string& type : types) {
            for (const char* epilogue : epilogues) {
                expect_right(testbed, (transpose + type).append(" M 64 N 64 K 64 ").append(epilogue));
            }
            expect_right(testbed, (transpose + type).append(" M 37 N 53 K 71 workspace 0"));
        }
    }
}

TESSELT_TEST_EACH_DEVICE(Reported, Int8TakesFewTokens) {
    for (int tokens = 1; tokens <= 17; ++tokens) {
        expect_right(testbed, int8 + "M 64 K 64 workspace 0 N " + std::to_string(tokens));
    }
    expect_right(testbed, int8 + "M 16 N 17 K 16 workspace 0");
}

TESSELT_TEST_EACH_DEVICE(Reported, RowScaledFp8TakesAnyTokens) {
    const bool on_gpu = testbed.runtime() != nullptr;
    const std::string scaled = fp8 + "transA T scaleA 2 scaleB 2 ";
    const std::string layer = scaled + (on_gpu ? "M 3072 K 9216 N " : "workspace 0 M 48 K 288 N ");
    for (int tokens = 1; tokens <= 257; ++tokens) {
        expect_right(testbed, layer + std::to_string(tokens));
    }
    expect_right(testbed, scaled + "fast_accum 1 " + (on_gpu ? "M 1536 N 8352 K 4096" : "M 96 N 8352 K 64"));
}

TESSELT_TEST_EACH_DEVICE(Reported, NoSolutionLosesAlphaOrRoundsEarly) {
    expect_every_solution_right(testbed,
                                "precision f32_r compute_type xf32_r transB T M 256 N 256 K 64 alpha 2 beta 0.5");
    expect_every_solution_right(testbed, "precision bf16_r transA T M 64 N 64 K 16384 bias_vector 1");
    expect_every_solution_right(testbed, "precision f16_r transA T M 128 N 128 K 128 bias_vector 1 offset_vectors 1");
    expect_right(testbed, "precision bf16_r M 1024 N 1024 K 1024 initialization ones");
}

TESSELT_TEST_EACH_DEVICE(Reported, EveryMatrixOfALongBatchIsComputed) {
    expect_right(testbed, "precision f16_r M 2 N 2 K 2 batch_count 65536");
    expect_right(testbed, "precision f16_r M 2 N 2 K 2 batch_count 65539");
}

TESSELT_TEST_EACH_DEVICE(Reported, OldContentsOfDNeverSurvive) {
    expect_every_solution_right(testbed, "precision f32_r M 2 N 2 K 2 batch_count 3 c_equal_d 1");
    expect_every_solution_right(testbed, "precision f32_r M 2 N 2 K 2 batch_count 3 c_equal_d 1 device_scalar_beta 1");
    expect_right(testbed, "precision f32_r M 43200 N 1 K 0 batch_count 10");
}

TESSELT_TEST_EACH_DEVICE(Reported, BlockScalesNeedNoPadding) {
    expect_every_solution_right(testbed, block_fp8 + "M 256 N 128 K 384");
    expect_every_solution_right(testbed, block_fp8 + "M 256 N 128 K 384 block_row_stride_a 4");
}

TESSELT_TEST_EACH_DEVICE(Reported, BlockScaledWeightGradientsRun) {
    const std::string gradient = block_fp8 + "block_rows_a 1 block_row_stride_a 1 d_type f32_r beta 1 c_equal_d 1 ";
    expect_right(testbed, gradient + "M 256 N 1536 K 2048");
    expect_right(testbed, gradient + (testbed.runtime() != nullptr ? "M 1024 N 512 K 147456" : "M 32 N 16 K 147456"));
}

TESSELT_TEST_EACH_DEVICE(Reported, EmptyExpertsGetZeroGradients) {
    const std::string gradients = "precision bf16_r transB T batch_mode groups_of_k ";
    const std::string sizes = testbed.runtime() != nullptr ? "M 2048 N 768 " : "M 128 N 48 ";
    expect_right(testbed, gradients + sizes + "group_sizes 162,0,2577,446,0,83");
    expect_every_solution_right(testbed, gradients + "M 64 N 64 group_sizes 16,0,16");
    expect_every_solution_right(testbed, gradients + "M 64 N 64 group_sizes 0,0");
}

TESSELT_TEST_EACH_DEVICE(Reported, TokensPastTheLastOffsetAreZeroedOrKept) {
    expect_every_solution_right(testbed, experts + "precision bf16_r M 64 N 64 K 64 group_sizes 16,32");
    expect_every_solution_right(testbed, experts + "precision bf16_r M 64 N 64 K 64 group_sizes 16,32 keep_rest 1");
    expect_every_solution_right(testbed, experts + "precision bf16_r M 64 N 64 K 64 group_sizes 0,0");
}

TEST(GpuReported, OperandsBeyondTwoGibibytes) {
    TESSELT_NEED_GPU();
    Testbed testbed(*test::gpu());
    expect_right(testbed, "precision bf16_r M 32800 N 32800 K 16 c_equal_d 1");
    expect_right(testbed, "precision bf16_r M 46400 N 46400 K 16 c_equal_d 1");
    expect_right(testbed, "precision bf16_r M 46341 N 46341 K 64 c_equal_d 1");
    expect_right(testbed, "precision f32_r M 1 N 35783 K 65133");
}

// The same offsets on the CPU, without the memory: columns lie far apart in a mapping that is mostly never touched.
TEST(Reported, OffsetsBeyondThirtyTwoBits) {
    constexpr std::int64_t size = 5;
    constexpr std::int64_t ld = (std::int64_t{1} << 30) + 1;
    constexpr std::size_t bytes = size * ld * sizeof(float);
    void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ASSERT_NE(mapping, MAP_FAILED);
    auto* a = static_cast<float*>(mapping);
    float* b = a + size;
    float* d = b + size;
    for (std::int64_t j = 0; j < size; ++j) {
        for (std::int64_t i = 0; i < size; ++i) {
            a[j * ld + i] = static_cast<float>(10 * i + j);
            b[j * ld + i] = i + j == size - 1 ? 1 : 0;
        }
    }
    const Matrix spread{.type = Type::f32, .ld = ld};
    matmul({.m = size, .n = size, .k = size, .a = spread, .b = spread, .d = spread}, {.a = a, .b = b, .d = d}, nullptr,
           Device(DeviceKind::cpu));
    for (std::int64_t j = 0; j < size; ++j) {
        for (std::int64_t i = 0; i < size; ++i) {
            EXPECT_EQ(d[j * ld + i], 10 * i + size - 1 - j);
        }
    }
    munmap(mapping, bytes);
}

} // namespace
} // namespace tesselt::tools
