file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources main.cpp embedded.cpp estimate_grids.cpp)
tesselt_library(tesselt_builder GLOB ${sources} LINK tesselt_gpu_pack)
target_compile_options(tesselt_builder PRIVATE -O0) # Its time goes to the compilers that it runs.

add_executable(tesselt_build_kernels main.cpp)
target_link_libraries(tesselt_build_kernels PRIVATE tesselt_builder tesselt_gpu_families)
set_target_properties(tesselt_build_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(tesselt_build_kernels PROPERTIES EXCLUDE_FROM_ALL ON)

# For `tesselt tune`, which compiles where there is no source tree. The library needs only the sources' hash.
set(root ${PROJECT_SOURCE_DIR})
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${root} ${root}/kernels/*.hpp
    ${root}/include/tesselt/member.hpp ${root}/include/tesselt/types.hpp)
set(generators src/gpu/hopper/catalogue.cpp src/gpu/hopper/config.cpp)
set(script ${root}/cmake/EmbedKernelSources.cmake)
set(inputs ${sources} ${generators})
list(TRANSFORM inputs PREPEND ${root}/)
add_custom_command(OUTPUT sources_hash.cpp sources_text.cpp
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} "-DSOURCES=${sources}" "-DGENERATORS=${generators}"
            -DHASH_FILE=sources_hash.cpp -DTEXT_FILE=sources_text.cpp -P ${script}
    DEPENDS ${script} ${inputs}
    COMMENT "Embedding the kernels' sources" VERBATIM)
add_library(tesselt_sources_hash STATIC sources_hash.cpp)
target_link_libraries(tesselt_sources_hash PRIVATE tesselt_core)
add_library(tesselt_embedded_builder STATIC embedded.cpp sources_text.cpp)
target_link_libraries(tesselt_embedded_builder PUBLIC tesselt_builder PRIVATE tesselt_sources_hash)

add_executable(tesselt_estimate_grids estimate_grids.cpp)
target_link_libraries(tesselt_estimate_grids PRIVATE tesselt_gpu_families tesselt_tables)
set_target_properties(tesselt_estimate_grids PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT estimates.cpp COMMAND tesselt_estimate_grids estimates.cpp DEPENDS tesselt_estimate_grids
    COMMENT "Estimating the grids of AMD's GPUs" VERBATIM)
add_library(tesselt_estimates STATIC estimates.cpp)
target_link_libraries(tesselt_estimates PRIVATE tesselt_core)
