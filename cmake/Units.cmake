# Most of a source's compile time goes on its headers, so each component is compiled as one unit.
# A component is a layer, such as src/passes, one of its formats, such as src/export/onnx, or a
# folder of ops, layers or rules.
function(compile_in_units target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${TENSORFERRY_UNITS}
    UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    string(REGEX MATCH
           "^(.*/(ops|rules)|src/support/os|src/import/keras/[^/]+|src/(export|formats|import)/[^/]+|[^/]+/[^/]+)/"
           component ${path})
    string(MAKE_C_IDENTIFIER ${CMAKE_MATCH_1} unit)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
endfunction()
