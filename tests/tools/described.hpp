// Cases in a workload's words.
#pragma once

#include "tools/checker.hpp"
#include "tools/row.hpp"

#include <gtest/gtest.h>

#include <sstream>
#include <string>

namespace tesselt::tools {

/// From "key value key value ...", with integer data unless it says otherwise.
inline Case described(const std::string& words) {
    Row row;
    row.set("initialization", "rand_int");
    row.set("workspace", "1048576");
    std::istringstream stream(words);
    for (std::string key, value; stream >> key >> value;) {
        row.set(key, value);
    }
    return case_of(row);
}

inline void expect_right(Testbed& testbed, const std::string& words) {
    EXPECT_EQ(check(testbed, described(words)), "") << words;
}

inline void expect_every_solution_right(Testbed& testbed, const std::string& words) {
    Checker checker(testbed, described(words));
    int fitting = 0;
    for (std::uint32_t id = 0; id < testbed.backend().solutions().size(); ++id) {
        if (checker.fit({id})) {
            ASSERT_EQ(checker.check(Choice{id}), "") << testbed.backend().solutions()[id].name << " on " << words;
            ++fitting;
        }
    }
    EXPECT_GT(fitting, 0) << words;
}

// Each ends with a space.
inline const std::string block_fp8 = "transA T precision f8_r d_type bf16_r block_type_a f32_r block_rows_a 128 "
                                     "block_type_b f32_r block_row_stride_b 1 ";
inline const std::string int4 = "transA T precision bf16_r a_type u4_r block_type_a bf16_r block_row_stride_a 1 ";
inline const std::string experts = "transA T batch_mode groups_of_n ";
inline const std::string swiglu = "transA T gated 1 activation_type swish alpha 0.015625 ";

} // namespace tesselt::tools
