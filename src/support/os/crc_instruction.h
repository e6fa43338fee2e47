#pragma once

#include <cstdint>

// Where a processor may have an instruction for CRC32C, TENSORFERRY_USES_CRC is the attribute of a
// function that uses it. Such a function may run only if has_crc_instruction().
#if defined(__x86_64__)
#include <nmmintrin.h>
#define TENSORFERRY_USES_CRC __attribute__((target("sse4.2")))

namespace tensorferry::os {

inline bool has_crc_instruction() { return __builtin_cpu_supports("sse4.2"); }
TENSORFERRY_USES_CRC inline uint64_t crc_of_word(uint64_t state, uint64_t word) {
  return _mm_crc32_u64(state, word);
}

}  // namespace tensorferry::os

#elif defined(__aarch64__) && (defined(__ARM_FEATURE_CRC32) || defined(__linux__))
#include <arm_acle.h>
#ifdef __ARM_FEATURE_CRC32
#define TENSORFERRY_USES_CRC
#else
#include <sys/auxv.h>
#define TENSORFERRY_USES_CRC __attribute__((target("+crc")))
#endif

namespace tensorferry::os {

inline bool has_crc_instruction() {
#ifdef __ARM_FEATURE_CRC32
  return true;
#else
  return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0;
#endif
}
TENSORFERRY_USES_CRC inline uint64_t crc_of_word(uint64_t state, uint64_t word) {
  return __crc32cd(state, word);
}

}  // namespace tensorferry::os
#endif
