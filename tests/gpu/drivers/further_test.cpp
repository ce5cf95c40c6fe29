// Kernels outside the catalogue, from the model's wish to a launch on the stand-in.
#include "core/normal_form.hpp"
#include "fixture.hpp"
#include "gpu/backend.hpp"
#include "gpu/files.hpp"
#include "gpu/further_kernels.hpp"
#include "select/tables/table_file.hpp"
#include "support/programs.hpp"
#include "tools/logic/store.hpp"
#include "tools/tune/further.hpp"

#include <gmock/gmock.h>

#include <cstddef>
#include <unistd.h>

namespace tesselt::gpu {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using tools::KernelNames;

constexpr const char* narrow = "hopper_b16_64x40x64";
constexpr Kind bf16_tn{.a = Type::bf16, .b = Type::bf16, .d = Type::bf16, .trans_a = true};

class Further : public StandIn {
protected:
    void SetUp() override {
        StandIn::SetUp();
        machine_.units = 132;
        machine_.shared_bytes = described_hardware("sm_90").shared_bytes_per_block;
        add_to_pack("sm_90", portable_kernels("sm_90"));
        add_to_pack("sm_90", {{probe_kernel, "", 4}});
        add_to_pack("sm_90a", hopper_kernels());
        if (!IsSkipped()) {
            vendor_ = open_vendor();
        }
    }
    void TearDown() override { std::filesystem::remove(kernels_path_); }

    [[nodiscard]] tools::TunedGpu open() const { return {*vendor_, 0, pack_, file_.path()}; }

    static void plant(const std::string& tuning_file, const std::string& name) {
        tools::add_further_kernels(tuning_file, {{"sm_90a", name, compress_image("planted")}});
    }

    [[nodiscard]] Sources sources_of(const tools::TunedGpu& gpu) const {
        return load_sources(gpu.backend(), {file_.path()});
    }

    const Entry entry_{"sm_90", {Table::equality, bf16_tn, 132, 0, {4096, 40, 512, 1}}, {{narrow, 3}}};
    test::ScratchFile file_{table_text({entry_})};
    std::string kernels_path_ = further_pack_path(file_.path());
    std::unique_ptr<Vendor> vendor_;
};

INSTANTIATE_TEST_SUITE_P(Nvidia, Further, testing::Values("sm_90"));

TEST_P(Further, TheModelAsksForWidthsThatSuitTheShape) {
    const tools::TunedGpu gpu = open();
    const auto promising = [&](i64 n) {
        const tools::Case source{.problem = problem_of(bf16_tn, {132 * 128, n, 8192, 1})};
        return tools::promising_kernels(gpu.backend(), std::array{&source});
    };
    EXPECT_THAT(promising(8 * 240), testing::Contains(HasSubstr("x240x64")));
    EXPECT_THAT(promising(1), IsEmpty());
}

TEST_P(Further, ARebuiltKernelIsVerifiedStoredSelectedAndLaunched) {
    if (access(NVRTC_LIBRARY, R_OK) != 0) {
        GTEST_SKIP() << "NVRTC is not installed";
    }
    setenv("CUDA_HOME", Path(NVRTC_LIBRARY).parent_path().parent_path().c_str(), 1);
    tools::TunedGpu gpu = open();
    EXPECT_THAT(sources_of(gpu).warnings, ElementsAre(HasSubstr("has no solution " + std::string(narrow))));
    const KernelNames named = tools::kernels_named_in(gpu.backend(), {entry_});
    ASSERT_THAT(named, ElementsAre(narrow));

    // The stand-in computes nothing, so to it every kernel is wrong.
    int verified = 0;
    std::string said;
    const tools::Say say = [&](std::string_view line) { said.append(line) += '\n'; };
    const auto all_wrong = [&](const Backend& backend, const KernelNames& names, const tools::Say&) {
        verified += backend.find(narrow) ? 1 : 0;
        return names;
    };
    ASSERT_THAT(gpu.add(named, say, all_wrong), ElementsAre(narrow)) << said;
    EXPECT_EQ(verified, 1);
    EXPECT_FALSE(gpu.backend().find(narrow));
    EXPECT_THAT(read_further_kernels(file_.path()), IsEmpty());

    EXPECT_THAT(gpu.add(named, say, [](auto&&...) { return KernelNames(); }), IsEmpty());
    EXPECT_THAT(open().add(named, say, all_wrong), IsEmpty()) << "it was compiled again";

    const tools::TunedGpu later = open();
    const Selector selector(later.backend(), sources_of(later));
    EXPECT_THAT(selector.sources().warnings, IsEmpty());
    alignas(16) char operand = 0;
    const Gemm gemm = NormalForm(problem_of(bf16_tn, entry_.key.size), later.backend().info())
                          .bind({.a = &operand, .b = &operand, .d = &machine_});
    later.backend().launch(selector.select(gemm, 0).choice, gemm, {}, nullptr);
    EXPECT_EQ(machine_.launches.back().kernel->name, narrow);
    EXPECT_THAT(machine_.launches.back().kernel->image, testing::StartsWith("\177ELF"));
}

TEST_P(Further, TheModelAloneNeverChoosesOne) {
    plant(file_.path(), "hopper_b16_128x240x64");
    const tools::TunedGpu gpu = open();
    ASSERT_TRUE(gpu.backend().find("hopper_b16_128x240x64"));
    const Gemm gemm = gemm_of({Table::grid, bf16_tn, 132, 0, {132 * 128, 8 * 240, 8192, 1}}, gpu.backend());
    const Choice choice = Selector(gpu.backend(), {}).select(gemm, 0).choice;
    EXPECT_NE(gpu.backend().solutions()[choice.id].kernel, "hopper_b16_128x240x64");
}

TEST_P(Further, RowsFallBackWhenTheirKernelsAreStaleOrDamaged) {
    plant(file_.path(), narrow);
    EXPECT_THAT(sources_of(open()).warnings, IsEmpty());
    EXPECT_EQ(test::run_program("tesselt logic check " + file_.path()).status, 0);
    const std::string intact = read_file(kernels_path_);
    for (const auto& [at, cause] :
         {std::pair(offsetof(PackHeader, layout), "was compiled for another release"),
          std::pair(sizeof(PackHeader), "is damaged"), std::pair(intact.size() - 1, "is damaged")}) {
        std::string changed = intact;
        changed[at] ^= 1;
        write_file(kernels_path_, changed);
        const tools::TunedGpu gpu = open();
        EXPECT_THAT(gpu.complaint(), testing::AllOf(HasSubstr(cause), HasSubstr("tesselt tune --rebuild")));
        EXPECT_THAT(sources_of(gpu).warnings, ElementsAre(HasSubstr("the row is skipped")));
        EXPECT_THAT(test::run_program("tesselt logic check " + file_.path()).out, HasSubstr(cause));
    }
}

TEST_P(Further, AProgramLoadsThemWithTheTuningFile) {
    if (!Pack::embedded().has_target("sm_90")) {
        GTEST_SKIP() << "this build has no kernels for sm_90";
    }
    const auto explain = [&] {
        return test::run_program("d=$(mktemp -d); ln -s '" STAND_IN_LIBRARY "' $d/libcuda.so.1; LD_LIBRARY_PATH=$d "
                                 "TESSELT_TUNING_FILE=" +
                                 file_.path() +
                                 " tesselt explain --device cuda:0 -r bf16_r "
                                 "--transA T -m 4096 -n 40 -k 512 --solution " +
                                 narrow + "; rm -r $d");
    };
    plant(file_.path(), narrow);
    const test::Outcome loaded = explain();
    EXPECT_THAT(loaded.out, HasSubstr(std::string(narrow) + " ranks"));
    EXPECT_EQ(loaded.err, "");
    write_file(kernels_path_, "something else");
    EXPECT_THAT(explain().err, testing::AllOf(HasSubstr("tune --rebuild"), HasSubstr("the row is skipped")));
}

TEST_P(Further, RebuildingNeedsTheFilesOwnDevice) {
    const test::Outcome outcome = test::run_program("tesselt tune --rebuild " + file_.path());
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("is for sm_90, but the device is"));
}

TEST_P(Further, MergingShardsJoinsTheirKernels) {
    const test::ScratchFile shard(table_text({entry_}));
    plant(shard.path(), narrow);
    plant(file_.path(), "hopper_b16_64x56x64");
    EXPECT_EQ(test::run_program("tesselt logic merge --prune " + shard.path() + " -o " + file_.path()).status, 0);
    std::filesystem::remove(further_pack_path(shard.path()));
    EXPECT_EQ(read_further_kernels(file_.path()).size(), 2U);
    EXPECT_EQ(sources_of(open()).tuned.rows.size(), 1U);
}

} // namespace
} // namespace tesselt::gpu
