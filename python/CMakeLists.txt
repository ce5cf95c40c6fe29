# Builds the package in python/tesselt of the build folder, where it can be imported as it is.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tesselt)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(tesselt_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(tesselt_python PRIVATE tesselt tesselt_core)
target_compile_definitions(tesselt_python PRIVATE TESSELT_VERSION="${PROJECT_VERSION}")
set_target_properties(tesselt_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tesselt
    tesselt/*.py tesselt/*.pyi tesselt/py.typed)
foreach(module IN LISTS modules)
    configure_file(tesselt/${module} ${package}/${module} COPYONLY)
endforeach()
