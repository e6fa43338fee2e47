#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

namespace tensorferry::os {

/// Which file a path names, and how it was last written.
struct FileVersion {
  std::pair<uint64_t, uint64_t> identity;
  int64_t size = 0;
  std::pair<int64_t, int64_t> written;

  bool operator==(const FileVersion&) const = default;
};

/// None if there is no such file.
std::optional<FileVersion> version_of(const std::filesystem::path& path);

struct Mapping {
  std::shared_ptr<const void> owner;
  std::string_view bytes;
  FileVersion version;
};

/// Maps a whole regular file read-only. Throws FileError. If the file is truncated meanwhile, the
/// bytes become zeros and `gave_zeros` is set, which must outlive the mapping.
Mapping map_read_only(const std::filesystem::path& path, std::atomic<bool>& gave_zeros);

/// Takes whole pages of a mapping out of memory. They come back from the file if they are read.
void release_pages(std::string_view bytes);

/// Memory that goes straight back to the system when it is freed. Throws std::bad_alloc.
char* allocate_pages(size_t size);
void free_pages(char* start, size_t size);

}  // namespace tensorferry::os
