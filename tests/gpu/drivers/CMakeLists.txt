# A program of its own, so that the stand-in's symbols never meet a real driver's.
add_library(tesselt_stand_in SHARED stand_in/common.cpp stand_in/hip.cpp)
set_target_properties(tesselt_stand_in PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(tesselt_stand_in PRIVATE -O0)
tesselt_tests(tesselt_driver_tests tesselt_test_support tesselt_tuning tesselt_stand_in)

add_library(tesselt_ancient_driver SHARED stand_in/ancient.cpp)
set_target_properties(tesselt_ancient_driver PROPERTIES CXX_VISIBILITY_PRESET default OUTPUT_NAME cuda SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/ancient)
add_dependencies(tesselt_driver_tests tesselt_ancient_driver tesselt_cli)
target_compile_definitions(tesselt_driver_tests PRIVATE
    NVRTC_LIBRARY="${TESSELT_NVRTC}" ANCIENT_DRIVER_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/ancient"
    STAND_IN_LIBRARY="$<TARGET_FILE:tesselt_stand_in>")

# The CUDA half is compiled against NVIDIA's own header, which is what checks our copy of its values and structs.
if(TESSELT_CUDA_INCLUDE_DIR)
    target_sources(tesselt_stand_in PRIVATE stand_in/cuda.cpp)
    target_include_directories(tesselt_stand_in SYSTEM PRIVATE ${TESSELT_CUDA_INCLUDE_DIR})
    target_compile_definitions(tesselt_driver_tests PRIVATE CUDA_STUB="${TESSELT_CUDA_INCLUDE_DIR}/../lib64/stubs/libcuda.so")
endif()
