# The page of `inspect --html`: web/picture and dagre, which lays graphs out, in one array.
find_file(DAGRE_SCRIPT dagre.min.js
  PATHS ${CMAKE_PREFIX_PATH} /usr PATH_SUFFIXES share/nodejs/dagre/dist NO_CMAKE_FIND_ROOT_PATH)
if(NOT DAGRE_SCRIPT)
  declare_dependency(dagre dagrejs/dagre v0.8.5)
  FetchContent_MakeAvailable(dagre)
  set(DAGRE_SCRIPT ${dagre_SOURCE_DIR}/dist/dagre.min.js)
endif()

function(embed_picture target)
  set(folder ${PROJECT_SOURCE_DIR}/web/picture)
  # Each module comes after those that it imports.
  set(modules dom.js shell.js scopes.js scene.js layout.js canvas.js details.js obstacles.js
              graph.js standalone.js)
  set(script "")
  foreach(module IN LISTS modules)
    file(READ ${folder}/${module} text)
    string(REGEX REPLACE "import {[^}]*} from \"[^\"]*\";\n" "" text "${text}")
    string(APPEND script "${text}")
  endforeach()
  file(READ ${folder}/picture.css style)
  file(READ ${folder}/NOTICE.txt notice)
  file(READ ${DAGRE_SCRIPT} dagre)
  string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" dagre "${dagre}")
  set(page ${PROJECT_BINARY_DIR}/picture/page.html)
  configure_file(${folder}/standalone.html ${page} @ONLY NEWLINE_STYLE LF)
  list(APPEND modules picture.css NOTICE.txt)
  list(TRANSFORM modules PREPEND ${folder}/)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules} ${DAGRE_SCRIPT})

  # Some compilers limit the length of a string literal.
  file(READ ${page} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  set(source ${PROJECT_BINARY_DIR}/picture/page.cc)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>

namespace tensorferry::cli {

std::string_view picture_template() {
  static constexpr char kPage[] = {@bytes@};
  return {kPage, sizeof kPage};
}

}  // namespace tensorferry::cli
]])
  target_sources(${target} PRIVATE ${source})
endfunction()

embed_picture(tensorferry_front)
