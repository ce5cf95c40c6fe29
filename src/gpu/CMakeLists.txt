# The build's own programs link the families and the pack's format. The rest embeds what the builder makes.
file(GLOB family_sources CONFIGURE_DEPENDS */*.cpp)
set(backend_sources backend.cpp described.cpp)
tesselt_library(tesselt_gpu_families GLOB ${family_sources} ${backend_sources} LINK tesselt_core)

find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
set(pack_sources files.cpp pack.cpp shared_library.cpp)
tesselt_library(tesselt_gpu_pack GLOB ${pack_sources} LINK tesselt_core ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(tesselt_gpu_pack SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources ${pack_sources} ${backend_sources})
tesselt_library(tesselt_gpu GLOB ${sources} LINK tesselt_gpu_families tesselt_gpu_pack tesselt_sources_hash Threads::Threads)

# A pack is refused unless these headers were the same when it was built.
set(root ${PROJECT_SOURCE_DIR})
file(GLOB layout_headers CONFIGURE_DEPENDS ${root}/include/tesselt/types.hpp ${root}/include/tesselt/member.hpp
    ${root}/kernels/common/gemm.hpp
    ${root}/kernels/common/schedule.hpp ${root}/kernels/*/*arguments.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${layout_headers})
set(layout "")
foreach(header IN LISTS layout_headers)
    file(SHA256 ${header} hash)
    string(SHA256 layout "${layout}${hash}")
endforeach()
string(SUBSTRING ${layout} 0 16 layout)
set_source_files_properties(pack.cpp PROPERTIES COMPILE_DEFINITIONS TESSELT_ARGUMENT_LAYOUT=0x${layout}U)

include(kernels.cmake)
if(pack_file)
    set_source_files_properties(embedded_pack.cpp PROPERTIES
        COMPILE_DEFINITIONS "TESSELT_PACK_FILE=\"${pack_file}\"" OBJECT_DEPENDS ${pack_file})
endif()

# Their vectors never cross a call, so it does not matter how each instruction set would pass them.
set_source_files_properties(hopper/correction.cpp hopper/sieve.cpp PROPERTIES COMPILE_OPTIONS "-O3;-Wno-psabi")

# Selection calls these a dozen times for each new shape.
set_source_files_properties(hopper/cost_model.cpp hopper/layout.cpp hopper/product.cpp PROPERTIES
    COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math;-freciprocal-math")

option(TESSELT_BOUNDED_WAITS "For development: a Hopper kernel that waits a second at a barrier faults" OFF)
if(TESSELT_BOUNDED_WAITS)
    set_source_files_properties(hopper/catalogue.cpp PROPERTIES COMPILE_DEFINITIONS TESSELT_BOUNDED_WAITS)
endif()
