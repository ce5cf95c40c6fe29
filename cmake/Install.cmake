# What `cmake --install` writes. A wheel takes the components `runtime` and `python`, below its package's folder.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Libraries find each other by relative paths, so that an install can be moved.
set(libraries ${CMAKE_INSTALL_LIBDIR})
file(RELATIVE_PATH libraries_from_programs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(SOURCE src/cli/run.cpp TARGET_DIRECTORY tesselt_cli APPEND
    PROPERTY COMPILE_DEFINITIONS TESSELT_LIBRARIES_FROM_PROGRAMS="${libraries_from_programs}")
# One path serves the build folder and the install. To rewrite it, CMake would pad it with empty entries, which the
# loader takes to mean the working directory.
set_target_properties(tesselt tesselt_cli tesselt_preload tesselt_cublas hipblaslt hipblaslt_bench
    PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(tesselt_cublas hipblaslt PROPERTIES INSTALL_RPATH $ORIGIN)

install(TARGETS tesselt EXPORT tesselt-targets LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS tesselt_cli tesselt_preload tesselt_cublas
    RUNTIME COMPONENT runtime LIBRARY DESTINATION ${libraries} COMPONENT runtime)
install(DIRECTORY include/tesselt TYPE INCLUDE COMPONENT development)

# Off every search path, so that a program gets these instead of ROCm's only by asking.
set(aside ${libraries}/tesselt/hipblaslt)
install(TARGETS hipblaslt EXPORT tesselt-targets LIBRARY DESTINATION ${aside} COMPONENT hipblaslt
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tesselt/compat)
install(TARGETS hipblaslt_bench RUNTIME DESTINATION ${aside} COMPONENT hipblaslt)
set(engine $<TARGET_SONAME_FILE_NAME:tesselt>)
install(CODE "file(CREATE_LINK ../../${engine} \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${aside}/${engine}\" SYMBOLIC)"
    COMPONENT hipblaslt)
install(DIRECTORY include/hipblaslt DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tesselt/compat COMPONENT hipblaslt)

set(package_files ${libraries}/cmake/tesselt)
write_basic_package_version_file(tesselt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT tesselt-targets NAMESPACE tesselt:: FILE tesselt-config.cmake
    DESTINATION ${package_files} COMPONENT development)
install(FILES ${PROJECT_BINARY_DIR}/tesselt-config-version.cmake DESTINATION ${package_files} COMPONENT development)

file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tesselt.pc.in tesselt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tesselt.pc DESTINATION ${libraries}/pkgconfig COMPONENT development)

if(SKBUILD)
    set_target_properties(tesselt_python PROPERTIES INSTALL_RPATH $ORIGIN/${libraries})
    install(TARGETS tesselt_python LIBRARY DESTINATION . COMPONENT python)
endif()
