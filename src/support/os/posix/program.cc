#include "support/os/program.h"

#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include <array>
#include <climits>
#include <cstdlib>

namespace tensorferry::os {

std::vector<std::string> start_program(int argc, const char* const* argv) {
  return {argv, argv + argc};
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::filesystem::path temporary_folder() {
  const std::string chosen = environment("TMPDIR");
  return chosen.empty() ? "/tmp" : chosen;
}

std::filesystem::path own_folder() {
  std::error_code unknown;
#ifdef __APPLE__
  std::array<char, PATH_MAX> path{};
  uint32_t size = path.size();
  _NSGetExecutablePath(path.data(), &size);
  return std::filesystem::canonical(path.data(), unknown).parent_path();
#else
  return std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path();
#endif
}

int process_id() { return ::getpid(); }

bool is_terminal([[maybe_unused]] std::FILE* stream) {
#ifdef __EMSCRIPTEN__
  return false;  // Its isatty is true of every standard stream.
#else
  return ::isatty(fileno(stream)) != 0;
#endif
}

bool enable_escapes(std::FILE* stream) { return is_terminal(stream); }

}  // namespace tensorferry::os
