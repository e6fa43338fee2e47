# The page: static files in ${PROJECT_BINARY_DIR}/site.
set(site ${PROJECT_BINARY_DIR}/site)

add_executable(page_core core/entry.cc core/tasks.cc core/zips.cc)
target_include_directories(page_core PRIVATE .)
target_link_libraries(page_core PRIVATE tensorferry_front embind)
target_link_options(page_core PRIVATE --no-entry -sENVIRONMENT=worker -sEXPORT_ES6 -sMODULARIZE
                    -sDYNAMIC_EXECUTION=0 -sFORCE_FILESYSTEM -sEXPORTED_RUNTIME_METHODS=FS)
set_target_properties(page_core PROPERTIES OUTPUT_NAME core RUNTIME_OUTPUT_DIRECTORY ${site}/page)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     index.html page/*.css page/*.js page/*.svg picture/*.css picture/*.js picture/NOTICE.txt)
list(REMOVE_ITEM files picture/standalone.js)
foreach(file IN LISTS files)
  configure_file(${file} ${site}/${file} COPYONLY)
endforeach()
configure_file(${DAGRE_SCRIPT} ${site}/picture/dagre.js COPYONLY)
