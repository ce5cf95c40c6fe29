# Sets pack_file to the kernel pack, or to nothing if there will be no GPU kernels.
set(TESSELT_CUDA_ARCHS "sm_80;sm_90;compute_80" CACHE STRING "NVIDIA targets; compute_80 is PTX for newer cards")
set(TESSELT_AMD_ARCHS "gfx942;gfx950;gfx1200;gfx1201" CACHE STRING "AMD targets")
set(TESSELT_KERNEL_FILTER "" CACHE STRING "For development: build only the kernels that match one of these wildcards")
set(TESSELT_KERNEL_PACK "" CACHE FILEPATH "Embed this pack, from another build of the same source")

find_program(TESSELT_NVCC nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
set(toolkit "")
if(TESSELT_NVCC)
    file(REAL_PATH ${TESSELT_NVCC} toolkit)
    cmake_path(APPEND toolkit ../..)
    cmake_path(NORMAL_PATH toolkit)
endif()
find_library(TESSELT_NVRTC NAMES nvrtc libnvrtc.so.13 libnvrtc.so.12
    HINTS ENV CUDA_HOME ENV CUDA_PATH ${toolkit} /usr/local/cuda PATH_SUFFIXES lib64 lib)
find_path(TESSELT_CUDA_INCLUDE_DIR cuda.h HINTS ${toolkit} PATH_SUFFIXES include)
find_program(TESSELT_AMD_CLANG clang-22)

set(pack_file ${TESSELT_KERNEL_PACK})
if(pack_file OR NOT TESSELT_GPU_KERNELS)
    return()
endif()

set(targets "")
set(options ${TESSELT_KERNEL_FILTER})
list(TRANSFORM options PREPEND --only=)
if(TESSELT_NVRTC)
    list(APPEND targets ${TESSELT_CUDA_ARCHS})
    list(APPEND options --nvrtc=${TESSELT_NVRTC})
endif()
if(TESSELT_AMD_CLANG)
    list(APPEND targets ${TESSELT_AMD_ARCHS})
    list(APPEND options --clang=${TESSELT_AMD_CLANG})
endif()
if(NOT targets)
    message(STATUS "Neither NVRTC nor clang-22 was found, so there will be no GPU kernels")
    return()
endif()

message(STATUS "GPU kernels: ${targets}")
set(pack_file ${PROJECT_BINARY_DIR}/kernels.pack)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*)
add_custom_command(OUTPUT ${pack_file}
    COMMAND tesselt_build_kernels --root=${PROJECT_SOURCE_DIR} --cache=${PROJECT_BINARY_DIR}/kernel-cache
            --output=${pack_file} ${options} ${targets}
    DEPENDS tesselt_build_kernels ${kernel_sources} ${PROJECT_SOURCE_DIR}/include/tesselt/types.hpp ${PROJECT_SOURCE_DIR}/include/tesselt/member.hpp
    COMMENT "Compiling GPU kernels" USES_TERMINAL VERBATIM)
