# pip cannot install C++ libraries. On Debian and its kin, those that are missing are unpacked into
# the build folder from the distribution's packages, which needs neither root nor GitHub. If that
# fails, Dependencies.cmake goes on to fetch them.
function(unpack_missing_debian_packages)
  find_program(APT_GET apt-get)
  set(headers CLI/CLI.hpp flatbuffers/flatbuffers.h fmt/core.h nlohmann/json.hpp
              protozero/pbf_reader.hpp snappy.h mbedtls/md.h libdeflate.h)
  set(packages libcli11-dev libflatbuffers-dev libfmt-dev nlohmann-json3-dev
               libprotozero-dev libsnappy-dev libmbedtls-dev libdeflate-dev)
  set(missing "")
  foreach(header package IN ZIP_LISTS headers packages)
    find_path(folder_of_${package} ${header} NO_CACHE)
    if(NOT folder_of_${package})
      list(APPEND missing ${package})
    endif()
  endforeach()
  find_file(dagre share/nodejs/dagre/dist/dagre.min.js PATHS /usr NO_CACHE)
  if(NOT dagre)
    list(APPEND missing node-dagre-layout)
  endif()
  if(NOT APT_GET OR NOT missing)
    return()
  endif()

  message(STATUS "Unpacking from the distribution: ${missing}")
  file(MAKE_DIRECTORY ${debian_root}/lists/partial)
  set(private -o Dir::State::Lists=${debian_root}/lists -o Dir::Cache=${debian_root})
  execute_process(COMMAND ${APT_GET} ${private} -qq update)
  # The CMake package of fmt insists on the shared library, whose name has a version in it.
  execute_process(COMMAND apt-cache ${private} depends ${missing} OUTPUT_VARIABLE needs)
  string(REGEX MATCH "libfmt[0-9]+" fmt_library "${needs}")
  execute_process(COMMAND ${APT_GET} ${private} -qq download ${missing} ${fmt_library}
                  WORKING_DIRECTORY ${debian_root})
  file(GLOB archives ${debian_root}/*.deb)
  foreach(archive IN LISTS archives)
    execute_process(COMMAND dpkg-deb --extract ${archive} ${debian_root})
  endforeach()
endfunction()

set(debian_root ${PROJECT_BINARY_DIR}/debian)
list(APPEND CMAKE_PREFIX_PATH ${debian_root}/usr)
unpack_missing_debian_packages()
