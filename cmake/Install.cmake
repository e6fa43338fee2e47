include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tensorferry)
install(TARGETS tensorferry_cli)
install(TARGETS tensorferry EXPORT tensorferry-targets)
install(DIRECTORY include/tensorferry TYPE INCLUDE)
install(EXPORT tensorferry-targets NAMESPACE tensorferry:: DESTINATION ${package_dir})
write_basic_package_version_file(tensorferry-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/tensorferry-config.cmake ${PROJECT_BINARY_DIR}/tensorferry-config-version.cmake
        DESTINATION ${package_dir})
