include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(Snappy)
include(${CMAKE_CURRENT_LIST_DIR}/tensorferry-targets.cmake)
