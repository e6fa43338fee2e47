# Clang, with the libraries of conda-forge's GCC for TENSORFERRY_TRIPLE, which ./dev installs.
#
# It is not GCC itself, as that evaluates a call's arguments from the right on x86 and from the left
# elsewhere. The order of a converted model's nodes would then depend on the processor.
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TENSORFERRY_TRIPLE)
set(prefix $ENV{TENSORFERRY_CACHE}/cross)
file(GLOB gcc ${prefix}/lib/gcc/${TENSORFERRY_TRIPLE}/*)
if(NOT gcc)
  message(FATAL_ERROR "${prefix} has no compiler for '${TENSORFERRY_TRIPLE}'; run ./dev wheels")
endif()

string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${TENSORFERRY_TRIPLE})
# Only dependencies are in C, and under Clang libdeflate misses its fast checksum.
set(CMAKE_C_COMPILER ${prefix}/bin/${TENSORFERRY_TRIPLE}-gcc)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_CXX_COMPILER_TARGET ${TENSORFERRY_TRIPLE})

if(TENSORFERRY_TRIPLE MATCHES mingw32$)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_SYSROOT ${prefix}/${TENSORFERRY_TRIPLE}/sysroot/usr)
  set(CMAKE_C_FLAGS_INIT "-B${CMAKE_SYSROOT}/lib -isystem ${CMAKE_SYSROOT}/include")
  set(CMAKE_RC_COMPILER llvm-windres-19)
  # GCC's libraries keep thread-local variables so.
  set(CMAKE_CXX_FLAGS_INIT "-femulated-tls -nostdinc++ -isystem ${gcc}/include/c++ \
-isystem ${gcc}/include/c++/${TENSORFERRY_TRIPLE}")
  set(link_flags "-B${gcc} -L${gcc} -pthread")
else()
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSROOT ${prefix}/${TENSORFERRY_TRIPLE}/sysroot)
  set(CMAKE_CXX_FLAGS_INIT --gcc-install-dir=${gcc})
  # The C++ library of the oldest manylinux system is too old.
  set(link_flags -static-libstdc++)
endif()
set(CMAKE_EXE_LINKER_FLAGS_INIT "-fuse-ld=lld -B/usr/lib/llvm-19/bin ${link_flags}")
set(CMAKE_MODULE_LINKER_FLAGS_INIT ${CMAKE_EXE_LINKER_FLAGS_INIT})
