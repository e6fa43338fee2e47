#include "support/os/memory.h"

#include <unistd.h>

#include <algorithm>

#include "support/os/failure.h"
#include "support/os/posix/descriptor.h"

// WebAssembly has one heap and no pages.
namespace tensorferry::os {

// Emscripten's mmap would copy too, and not all of its file systems have it.
Mapping map_read_only(const std::filesystem::path& path, std::atomic<bool>& gave_zeros) {
  const InputFile file(path);
  const size_t size = file.version.size;
  if (size == 0) return {.version = file.version};
  const std::shared_ptr<char[]> copy(new char[size]);
  for (size_t done = 0; done < size;) {
    // A file of the browser's is read through a buffer as large as the step.
    constexpr size_t kStep = size_t{16} << 20;
    const ssize_t count = ::read(file.descriptor.get(), &copy[done], std::min(kStep, size - done));
    if (count < 0) fail_to("read", path, last_error());
    if (count == 0) {
      std::fill_n(copy.get(), size, '\0');
      gave_zeros = true;
      break;
    }
    done += count;
  }
  return {copy, {copy.get(), size}, file.version};
}

void release_pages(std::string_view /*bytes*/) {}

char* allocate_pages(size_t size) { return new char[size]; }

void free_pages(char* start, size_t /*size*/) { delete[] start; }

}  // namespace tensorferry::os
