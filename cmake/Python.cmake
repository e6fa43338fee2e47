# The module, and either its place in a wheel or a package that works from the build folder.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS python/native.cc)
target_link_libraries(_native PRIVATE tensorferry_front)
# TensorFlow brings its own Snappy, and neither may bind to the other's.
if(APPLE)
  target_link_options(_native PRIVATE LINKER:-exported_symbol,_PyInit__native)
elseif(NOT WIN32)
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__native; local: *; };")
  target_link_options(_native PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map)
endif()

if(SKBUILD)
  install(TARGETS _native DESTINATION tensorferry COMPONENT python)
  install(TARGETS tensorferry_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  if(TENSORFERRY_SOURCES)
    # The libraries that are linked in ask for their notices to go with them.
    file(GLOB notices RELATIVE ${TENSORFERRY_SOURCES}
         ${TENSORFERRY_SOURCES}/*/debian/copyright ${TENSORFERRY_SOURCES}/*/share/doc/*/copyright)
    foreach(notice IN LISTS notices)
      string(REGEX MATCH "^[^/]+" library ${notice})
      install(FILES ${TENSORFERRY_SOURCES}/${notice}
              DESTINATION ${SKBUILD_METADATA_DIR}/licenses/${library} COMPONENT python)
    endforeach()
  endif()
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/tensorferry)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/tensorferry
     python/tensorferry/*)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/tensorferry/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

# The command looks for Python beside itself, as in a virtual environment.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/python3
  CONTENT "#!/bin/sh
export PYTHONPATH=\"${PROJECT_BINARY_DIR}/python\${PYTHONPATH:+:$PYTHONPATH}\"
exec \"${Python_EXECUTABLE}\" \"$@\"
"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                   WORLD_EXECUTE)
