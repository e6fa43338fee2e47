# Only the sanitize preset can link these. They are declared for clang-tidy in the others too.
set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)

add_library(fuzz_harness OBJECT harness.cc)
target_include_directories(fuzz_harness PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(fuzz_harness SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(fuzz_harness PUBLIC tensorferry fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_link_options(fuzz_harness INTERFACE -fsanitize=fuzzer LINKER:--wrap=mmap,--wrap=munmap)

add_custom_target(fuzzers)
foreach(name checkpoint conversion hdf5 keras mlir_bytecode mlir_text onnx text tfjs tflite)
  add_executable(fuzz_${name} targets/${name}.cc)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_harness)
  add_dependencies(fuzzers fuzz_${name})
  if(CMAKE_CXX_FLAGS_RELEASE MATCHES fuzzer-no-link)
    # With no new runs, a fuzzer replays its corpus.
    add_test(NAME fuzz_${name}
             COMMAND fuzz_${name} -runs=0 ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  endif()
endforeach()
target_sources(fuzz_conversion PRIVATE protobuf_mutator.cc)
target_sources(fuzz_onnx PRIVATE protobuf_mutator.cc)
target_sources(fuzz_keras PRIVATE json_mutator.cc)
target_link_options(fuzz_hdf5 PRIVATE LINKER:--wrap=libdeflate_crc32)
