# With its neighbours: the checkers of logic files, and the report.
find_package(yaml-cpp REQUIRED)

tesselt_library(tesselt_tuning GLOB *.cpp ../logic/*.cpp ../tensile/*.cpp ../report/*.cpp LINK tesselt_tools)
target_link_libraries(tesselt_tuning PRIVATE yaml-cpp tesselt_embedded_builder)
target_compile_options(tesselt_tuning PRIVATE -O1) # None of it is hot, and -O2 takes half as long again to compile.
