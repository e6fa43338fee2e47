# Each dependency comes from the system if it is there, and otherwise from its pinned release.
# With TENSORFERRY_SOURCES, each is built from the folder there that has its name in lower case.
include(FetchContent)

function(declare_dependency name repository tag)
  if(TENSORFERRY_SOURCES)
    string(TOUPPER ${name} variable)
    string(TOLOWER ${name} folder)
    set(FETCHCONTENT_SOURCE_DIR_${variable} ${TENSORFERRY_SOURCES}/${folder} CACHE PATH "" FORCE)
  endif()
  FetchContent_Declare(${name}
    GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW TRUE
    SYSTEM ${ARGN})
endfunction()

find_package(Threads REQUIRED)
if(TENSORFERRY_SOURCES)
  set(FETCHCONTENT_TRY_FIND_PACKAGE_MODE NEVER)
elseif(SKBUILD)
  include(${CMAKE_CURRENT_LIST_DIR}/DebianPackages.cmake)
endif()

# Looks on the system, unless everything is to be built.
macro(find_on_system command)
  if(NOT TENSORFERRY_SOURCES)
    cmake_language(CALL find_${command} ${ARGN})
  endif()
endmacro()

set(CMAKE_POLICY_VERSION_MINIMUM 3.5) # Some ask for a CMake that version 4 no longer imitates.
set(CLI11_BUILD_TESTS OFF CACHE BOOL "")
set(SNAPPY_BUILD_TESTS OFF CACHE BOOL "")
set(SNAPPY_BUILD_BENCHMARKS OFF CACHE BOOL "")
set(INSTALL_GTEST OFF CACHE BOOL "")

# Only the headers of fmt are used, since a wheel must not need its shared library.
declare_dependency(fmt fmtlib/fmt 9.1.0 FIND_PACKAGE_ARGS 9)
declare_dependency(CLI11 CLIUtils/CLI11 v2.4.2 FIND_PACKAGE_ARGS 2.1)
declare_dependency(nlohmann_json nlohmann/json v3.11.3 FIND_PACKAGE_ARGS 3.11)
FetchContent_MakeAvailable(fmt CLI11 nlohmann_json)

# A wheel must not need the system's shared library.
if(SKBUILD)
  find_on_system(library SNAPPY_ARCHIVE libsnappy.a)
  find_on_system(path SNAPPY_INCLUDE_DIR snappy.h)
  if(SNAPPY_ARCHIVE AND SNAPPY_INCLUDE_DIR)
    add_library(Snappy::snappy STATIC IMPORTED)
    set_target_properties(Snappy::snappy PROPERTIES
      IMPORTED_LOCATION ${SNAPPY_ARCHIVE} INTERFACE_INCLUDE_DIRECTORIES ${SNAPPY_INCLUDE_DIR})
  endif()
else()
  find_on_system(package Snappy QUIET)
endif()
if(NOT TARGET Snappy::snappy)
  declare_dependency(Snappy google/snappy 1.2.2 GIT_SUBMODULES "")
  FetchContent_MakeAvailable(Snappy)
  add_library(Snappy::snappy ALIAS snappy)
  # It makes warnings errors, and Debian's source builds a second library of the same name.
  target_compile_options(snappy PRIVATE -w)
  set_target_properties(snappy PROPERTIES OUTPUT_NAME snappy_bundled)
endif()

# Only its digests are used, so it is linked statically.
find_on_system(library MBEDCRYPTO_LIBRARY NAMES libmbedcrypto.a mbedcrypto)
find_on_system(path MBEDTLS_INCLUDE_DIR mbedtls/md.h)
if(MBEDCRYPTO_LIBRARY AND MBEDTLS_INCLUDE_DIR)
  add_library(mbedcrypto UNKNOWN IMPORTED)
  set_target_properties(mbedcrypto PROPERTIES
    IMPORTED_LOCATION ${MBEDCRYPTO_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${MBEDTLS_INCLUDE_DIR})
else()
  set(ENABLE_PROGRAMS OFF CACHE BOOL "")
  set(ENABLE_TESTING OFF CACHE BOOL "")
  set(MBEDTLS_FATAL_WARNINGS OFF CACHE BOOL "")
  declare_dependency(MbedTLS Mbed-TLS/mbedtls v3.6.2)
  FetchContent_MakeAvailable(MbedTLS)
endif()

# So is this, for inflating and for zip's checksum.
find_on_system(library LIBDEFLATE_LIBRARY NAMES libdeflate.a deflate)
find_on_system(path LIBDEFLATE_INCLUDE_DIR libdeflate.h)
if(LIBDEFLATE_LIBRARY AND LIBDEFLATE_INCLUDE_DIR)
  add_library(libdeflate_static UNKNOWN IMPORTED)
  set_target_properties(libdeflate_static PROPERTIES
    IMPORTED_LOCATION ${LIBDEFLATE_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${LIBDEFLATE_INCLUDE_DIR})
else()
  # Its older releases have no CMakeLists.txt.
  enable_language(C)
  declare_dependency(libdeflate ebiggers/libdeflate v1.23 SOURCE_SUBDIR lib)
  FetchContent_MakeAvailable(libdeflate)
  file(GLOB_RECURSE libdeflate_sources ${libdeflate_SOURCE_DIR}/lib/*.c)
  add_library(libdeflate_static STATIC ${libdeflate_sources})
  target_include_directories(libdeflate_static SYSTEM PUBLIC ${libdeflate_SOURCE_DIR})
endif()

function(find_headers variable header name repository tag)
  find_on_system(path ${variable} ${header})
  if(NOT ${variable})
    # Only its headers are wanted, so point at a folder with no CMakeLists.txt.
    declare_dependency(${name} ${repository} ${tag} SOURCE_SUBDIR include)
    FetchContent_MakeAvailable(${name})
    set(${variable} ${${name}_SOURCE_DIR}/include PARENT_SCOPE)
  endif()
endfunction()

find_headers(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp protozero mapbox/protozero v1.7.1)
find_headers(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h flatbuffers google/flatbuffers v2.0.8)

if(TENSORFERRY_TESTS)
  declare_dependency(GTest google/googletest v1.14.0 FIND_PACKAGE_ARGS)
  FetchContent_MakeAvailable(GTest)
endif()
