#include "support/os/memory.h"

#include <new>

#include "support/os/failure.h"
#include "support/os/windows/handle.h"

namespace tensorferry::os {
namespace {

uint64_t joined(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

/// None for a folder, a pipe or a device.
std::optional<FileVersion> version_in(const Handle& file) {
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileType(file.get()) != FILE_TYPE_DISK ||
      !GetFileInformationByHandle(file.get(), &facts) ||
      (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    return std::nullopt;
  }
  return FileVersion{
      {facts.dwVolumeSerialNumber, joined(facts.nFileIndexHigh, facts.nFileIndexLow)},
      static_cast<int64_t>(joined(facts.nFileSizeHigh, facts.nFileSizeLow)),
      {facts.ftLastWriteTime.dwHighDateTime, facts.ftLastWriteTime.dwLowDateTime}};
}

}  // namespace

std::optional<FileVersion> version_of(const std::filesystem::path& path) {
  const Handle file = open_existing(path, FILE_READ_ATTRIBUTES);
  return file ? version_in(file) : std::nullopt;
}

// Windows lets nobody truncate a mapped file.
Mapping map_read_only(const std::filesystem::path& path, std::atomic<bool>& /*gave_zeros*/) {
  const Handle file = open_existing(path, GENERIC_READ);
  if (!file) fail_to("read", path, last_error());
  const std::optional<FileVersion> version = version_in(file);
  if (!version) reject_irregular_file("read", path);
  if (version->size == 0) return {.version = *version};
  const Handle section(CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
  const size_t size = version->size;
  const void* start = section ? MapViewOfFile(section.get(), FILE_MAP_READ, 0, 0, size) : nullptr;
  if (start == nullptr) fail_to("read", path, last_error());
  return {{start, UnmapViewOfFile}, {static_cast<const char*>(start), size}, *version};
}

// Unlocking pages that are not locked takes them out of the working set.
void release_pages(std::string_view bytes) {
  VirtualUnlock(const_cast<char*>(bytes.data()), bytes.size());
}

char* allocate_pages(size_t size) {
  void* start = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (start == nullptr) throw std::bad_alloc();
  return static_cast<char*>(start);
}

void free_pages(char* start, size_t /*size*/) { VirtualFree(start, 0, MEM_RELEASE); }

}  // namespace tensorferry::os
