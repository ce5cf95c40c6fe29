# tesselt_engine is the whole library, for the program and the tests, which also use its internals.
tesselt_library(tesselt_engine LINK tesselt_select tesselt_cpu tesselt_gpu)

add_library(tesselt SHARED $<TARGET_OBJECTS:tesselt_engine>)
add_library(tesselt::tesselt ALIAS tesselt)
target_link_libraries(tesselt PRIVATE tesselt_engine)
target_include_directories(tesselt PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(tesselt PUBLIC cxx_std_20)
target_link_options(tesselt PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map -Wl,--no-undefined)
# A minor version keeps the source interface, but may change the layout of structures.
set_target_properties(tesselt PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
