#include "support/os/memory.h"

#include <sys/mman.h>

#include <new>

#include "support/os/failure.h"
#include "support/os/posix/descriptor.h"
#include "support/os/posix/truncation_guard.h"

namespace tensorferry::os {

Mapping map_read_only(const std::filesystem::path& path, std::atomic<bool>& gave_zeros) {
  const InputFile file(path);
  const size_t size = file.version.size;
  if (size == 0) return {.version = file.version};
  void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor.get(), 0);
  if (start == MAP_FAILED) fail_to("read", path, last_error());
  const std::string_view bytes(static_cast<const char*>(start), size);
  const auto unmap = [start, size](const TruncationGuard* guard) {
    delete guard;
    ::munmap(start, size);
  };
  return {{new TruncationGuard(bytes, gave_zeros), unmap}, bytes, file.version};
}

void release_pages(std::string_view bytes) {
  ::madvise(const_cast<char*>(bytes.data()), bytes.size(), MADV_DONTNEED);
}

char* allocate_pages(size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(start);
}

void free_pages(char* start, size_t size) { ::munmap(start, size); }

}  // namespace tensorferry::os
