# Leaves in a list of sources only this system's side of src/support/os.
function(keep_system_sources list)
  if(WIN32)
    set(others "posix/|emscripten/")
  elseif(EMSCRIPTEN)
    set(others "windows/|posix/(memory|truncation_guard)")
  else()
    set(others "windows/|emscripten/")
  endif()
  list(FILTER ${list} EXCLUDE REGEX "/src/support/os/(${others})")
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_compile_options(-fsigned-char) # As on every other platform.
endif()

if(WIN32)
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles("#include <version>
    int main() { static_assert(_GLIBCXX_RELEASE >= 14); }" HAS_UTF8_PATHS)
  if(NOT HAS_UTF8_PATHS)
    message(FATAL_ERROR "On Windows, build with MinGW-w64 and the C++ library of GCC 14 or later, "
                        "whose std::filesystem takes text for UTF-8")
  endif()
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wa,-mbig-obj>) # A unit has many sections.
  add_link_options(-static) # Users have no MinGW libraries.
elseif(EMSCRIPTEN)
  add_compile_options(-fwasm-exceptions)
  add_link_options(-fwasm-exceptions -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=1MB)
  # The page is built for size, but every weight passes through these.
  set_source_files_properties(src/ir/tensor.cc src/support/crc32c.cc src/support/strided_copy.cc
    PROPERTIES COMPILE_OPTIONS "-O2;-msimd128")
endif()
