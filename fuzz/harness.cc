#include "harness.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace tensorferry::fuzz {
namespace {

namespace fs = std::filesystem;

struct ScratchFolder {
  fs::path path = fs::temp_directory_path() / ("tensorferry-fuzz-" + std::to_string(::getpid()));

  ScratchFolder() { fs::create_directories(path); }
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

size_t rest_of_page(size_t size) { return -size % ::getpagesize(); }

}  // namespace

std::string write_file(const std::string& name, std::string_view content) {
  static const ScratchFolder folder;
  const fs::path path = folder.path / name;
  if (!(std::ofstream(path, std::ios::binary) << content)) std::abort();
  return path;
}

std::pair<std::string_view, std::string_view> split_at_nul(std::string_view input) {
  const size_t end = input.find('\0');
  return {input.substr(0, end), end == input.npos ? "" : input.substr(end + 1)};
}

void convert_somehow(const std::string& model, std::string_view input, Options options) {
  constexpr std::array kTargets{"onnx", "tflite", "stablehlo", "xla"};
  const size_t choice = input.size();
  options.to = kTargets.at(choice % kTargets.size());
  options.opset = choice % 3 == 0 ? 13 : 20;
  options.optimize = choice % 7 != 0;
  options.unroll = choice % 11 == 0;
  if (choice % 13 == 0) options.weights = choice % 5 < 2 ? "fp16" : "int8";
  check(model, options);
}

}  // namespace tensorferry::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer and the linker choose these names.
extern "C" {

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace tensorferry;
  try {
    fuzz::run({data, size});
  } catch (const ConversionError&) {
    return 0;
  } catch (const FileError&) {
    return 0;
  } catch (const UsageError&) {
    return 0;
  }
  return 0;
}

// AddressSanitizer does not know where a mapped file ends, unless it is told.
void* __real_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset);
int __real_munmap(void* address, size_t size);

void* __wrap_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) {
  void* start = __real_mmap(address, size, protection, flags, file, offset);
  if (start != MAP_FAILED && file >= 0) {
    ASAN_POISON_MEMORY_REGION(static_cast<char*>(start) + size,
                              tensorferry::fuzz::rest_of_page(size));
  }
  return start;
}

int __wrap_munmap(void* address, size_t size) {
  ASAN_UNPOISON_MEMORY_REGION(address, size + tensorferry::fuzz::rest_of_page(size));
  return __real_munmap(address, size);
}
}
// NOLINTEND(readability-identifier-naming)
