#include "support/os/heap.h"

#include <cstdint>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#endif

namespace tensorferry::os {

void tune_heap() {
#ifdef __GLIBC__
  // Freed blocks are then joined at once, so the next graph's nodes lie close together in memory.
  mallopt(M_MXFAST, 0);

  // The heap gets room that is marked for huge pages, and keeps it. It costs only addresses.
  constexpr size_t kRoom = size_t{2} << 30;
  constexpr size_t kHugePage = size_t{2} << 20;
  constexpr int kUsualMostMappings = 65536;
  rlimit addresses{};
  if (getrlimit(RLIMIT_AS, &addresses) != 0 || addresses.rlim_cur != RLIM_INFINITY) return;
  mallopt(M_TRIM_THRESHOLD, -1);
  mallopt(M_MMAP_MAX, 0);
  if (char* room = static_cast<char*>(std::malloc(kRoom))) {
    const size_t skipped = kHugePage - reinterpret_cast<uintptr_t>(room) % kHugePage;
    madvise(room + skipped, kRoom - kHugePage, MADV_HUGEPAGE);
    std::free(room);
  }
  mallopt(M_MMAP_MAX, kUsualMostMappings);
#endif
}

}  // namespace tensorferry::os
