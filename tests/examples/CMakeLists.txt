# Each example must print exactly this.
function(expect_output target output)
    add_test(NAME Example.${target} COMMAND ${target})
    set_tests_properties(Example.${target} PROPERTIES PASS_REGULAR_EXPRESSION "^${output}\n$")
endfunction()

expect_output(example_experts "3 7 50\n4 6\n0 0\n5 6")
expect_output(example_block_scales "256 640")
expect_output(example_gated "0 60")
expect_output(example_int4_weights "256 -192")
expect_output(example_batch_invariant "equal")
expect_output(hipblaslt_grouped "5 14\n5 30")
