#include "support/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "support/errors.h"

namespace tensorferry {
namespace {

[[noreturn]] void fail(std::string_view action, const std::string& path, int code = errno) {
  throw FileError(
      fmt::format("cannot {} '{}': {}", action, path, std::generic_category().message(code)));
}

}  // namespace

Bytes map_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail("read", path);
  struct stat status{};
  const bool regular = ::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
  const size_t size = regular ? status.st_size : 0;
  void* start = size > 0 ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : nullptr;
  const int code = errno;
  ::close(descriptor);
  if (!regular) throw FileError(fmt::format("cannot read '{}': not a regular file", path));
  if (start == MAP_FAILED) fail("read", path, code);
  if (size == 0) return {};
  return {std::shared_ptr<void>(start, [size](void* address) { ::munmap(address, size); }),
          {static_cast<const char*>(start), size}};
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  namespace fs = std::filesystem;
  std::error_code absent;
  if (const fs::file_status status = fs::status(path_, absent); fs::exists(status)) {
    if (!fs::is_regular_file(status)) {
      throw FileError(fmt::format("cannot write '{}': not a regular file", path_));
    }
    path_ = fs::canonical(path_);  // Write through a symbolic link rather than replace it.
  }
  for (int attempt = 0; draft_ == nullptr; ++attempt) {
    draft_path_ = fmt::format("{}.{}-{}.partial", path_, ::getpid(), attempt);
    draft_ = std::fopen(draft_path_.c_str(), "wbxe");
    if (draft_ == nullptr && errno != EEXIST) fail("write", path_);
  }
}

AtomicFile::~AtomicFile() {
  if (draft_ != nullptr) std::fclose(draft_);
  if (!draft_path_.empty()) ::unlink(draft_path_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), draft_) != bytes.size()) fail("write", path_);
}

void AtomicFile::commit() {
  if (std::fclose(std::exchange(draft_, nullptr)) != 0) fail("write", path_);
  if (std::rename(draft_path_.c_str(), path_.c_str()) != 0) fail("write", path_);
  draft_path_.clear();
}

}  // namespace tensorferry
