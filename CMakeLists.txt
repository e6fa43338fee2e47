cmake_minimum_required(VERSION 3.25)
project(tensorferry VERSION 0.1.0 LANGUAGES CXX)

option(TENSORFERRY_TESTS "Build the unit tests" OFF)
option(TENSORFERRY_PYTHON_MODULE "Build the Python module" OFF)
option(TENSORFERRY_UNITS "Compile the sources of each component together" ON)
option(TENSORFERRY_WERROR "Treat warnings as errors" OFF)
set(TENSORFERRY_SOURCES "" CACHE PATH "A folder with the sources of every dependency, to build them")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
if(NOT EMSCRIPTEN)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()

include(GNUInstallDirs)
include(cmake/Platform.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Units.cmake)

# Sizes and axes are signed throughout and index standard containers, hence no sign warnings.
# Contraction is off so that folded constants are the same bytes on every processor.
add_compile_options(-Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
                    -ffp-contract=off $<$<BOOL:${TENSORFERRY_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict) # False alarms inside std::string.
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cc)
list(REMOVE_ITEM library_sources ${cli_sources})
keep_system_sources(library_sources)

add_library(tensorferry STATIC ${library_sources})
add_library(tensorferry::tensorferry ALIAS tensorferry)
target_compile_features(tensorferry PUBLIC cxx_std_20)
target_include_directories(tensorferry
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src)
target_include_directories(tensorferry SYSTEM
  PRIVATE ${PROTOZERO_INCLUDE_DIR} ${FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(tensorferry
  PRIVATE Snappy::snappy Threads::Threads "$<INSTALL_INTERFACE:-lmbedcrypto;-ldeflate>"
          "$<BUILD_INTERFACE:fmt::fmt-header-only;mbedcrypto;libdeflate_static;nlohmann_json::nlohmann_json>")
compile_in_units(tensorferry)
set_source_files_properties(src/api/version.cc PROPERTIES
  COMPILE_DEFINITIONS TENSORFERRY_VERSION="${PROJECT_VERSION}")
# The first configures a library's headers with a macro, and a fuzzer replaces the second.
set_source_files_properties(src/formats/tflite/custom_options.cc src/support/crc32c.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The command but for main(). The Python module takes the JSON of reports and options from it.
list(FILTER cli_sources EXCLUDE REGEX "/main\\.cc$")
add_library(tensorferry_front STATIC ${cli_sources})
compile_in_units(tensorferry_front)
target_include_directories(tensorferry_front PUBLIC src)
target_link_libraries(tensorferry_front
  PUBLIC tensorferry fmt::fmt-header-only nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11 Threads::Threads)
include(cmake/Picture.cmake)

add_executable(tensorferry_cli src/cli/main.cc)
set_target_properties(tensorferry_cli PROPERTIES OUTPUT_NAME tensorferry)
target_link_libraries(tensorferry_cli PRIVATE tensorferry_front)

if(EMSCRIPTEN)
  # The command runs in Node.js, for the tests.
  target_link_options(tensorferry_cli PRIVATE -sNODERAWFS -sEXIT_RUNTIME)
  if(EXISTS ${PROJECT_SOURCE_DIR}/web/CMakeLists.txt)
    add_subdirectory(web)
  endif()
endif()
if(TENSORFERRY_PYTHON_MODULE)
  include(cmake/Python.cmake)
endif()
if(NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
  include(cmake/Install.cmake)
endif()

if(TENSORFERRY_TESTS)
  # The graph is then verified after every pass.
  set_source_files_properties(src/ir/verify.cc PROPERTIES COMPILE_DEFINITIONS TENSORFERRY_VERIFY)

  enable_testing()
  file(GLOB unit_test_sources CONFIGURE_DEPENDS tests/unit/*.cc)
  add_executable(unit_tests ${unit_test_sources})
  compile_in_units(unit_tests)
  target_include_directories(unit_tests PRIVATE src)
  target_include_directories(unit_tests SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
  target_link_libraries(unit_tests
    PRIVATE tensorferry fmt::fmt-header-only Snappy::snappy GTest::gtest_main)
  add_test(NAME unit COMMAND unit_tests)

  add_executable(list_ops tests/list_ops.cc)
  target_include_directories(list_ops PRIVATE src)
  target_link_libraries(list_ops PRIVATE tensorferry fmt::fmt-header-only)

  add_subdirectory(fuzz)
endif()
