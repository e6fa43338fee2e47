#include "support/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "support/errors.h"
#include "support/pages.h"

namespace tensorferry {

Bytes map_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail_to("read", path);
  struct stat status{};
  const bool regular = ::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
  const size_t size = regular ? status.st_size : 0;
  void* start = size > 0 ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : nullptr;
  const int code = errno;
  ::close(descriptor);
  if (!regular) throw FileError(fmt::format("cannot read '{}': not a regular file", path));
  if (start == MAP_FAILED) fail_to("read", path, code);
  if (size == 0) return {};
  const std::string_view mapping(static_cast<const char*>(start), size);
  const std::shared_ptr<void> owner(start, [mapping](void* address) {
    forget_pages(mapping);
    ::munmap(address, mapping.size());
  });
  watch_pages(mapping);
  return {owner, mapping};
}

void fail_to(std::string_view action, const std::string& path, int code) {
  throw FileError(
      fmt::format("cannot {} '{}': {}", action, path, std::generic_category().message(code)));
}

}  // namespace tensorferry
