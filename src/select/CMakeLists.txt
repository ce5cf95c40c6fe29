tesselt_library(tesselt_tables GLOB tables/*.cpp LINK tesselt_core)
target_link_libraries(tesselt_tables PRIVATE nlohmann_json::nlohmann_json)

# The files under logic/ become constant arrays, so that a process parses nothing to use them.
add_executable(tesselt_embed_logic embed/embed_logic.cpp)
target_link_libraries(tesselt_embed_logic PRIVATE tesselt_tables)
set_target_properties(tesselt_embed_logic PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(quarantine ${PROJECT_SOURCE_DIR}/logic/quarantine.txt)
set(shipped ${CMAKE_CURRENT_BINARY_DIR}/shipped_logic.cpp)
file(GLOB tables CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/logic/*/*.jsonl)
add_custom_command(OUTPUT ${shipped}
    COMMAND tesselt_embed_logic ${shipped} ${quarantine} ${tables}
    DEPENDS tesselt_embed_logic ${quarantine} ${tables}
    COMMENT "Embedding the logic tables" VERBATIM)

tesselt_library(tesselt_select GLOB *.cpp LINK tesselt_tables tesselt_estimates)
target_sources(tesselt_select PRIVATE ${shipped})
