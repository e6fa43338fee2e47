#include "support/os/program.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>
// It needs the one above.
#include <shellapi.h>

#include <cstdlib>
#include <memory>
#include <new>
#include <span>

#include "support/os/windows/handle.h"

namespace tensorferry::os {
namespace {

HANDLE handle_of(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
}

}  // namespace

// main() gets its arguments in the local code page, which lacks most letters.
std::vector<std::string> start_program(int /*argc*/, const char* const* /*argv*/) {
  for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  // The console outlives us.
  static const UINT earlier_code_page = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8)) std::atexit([] { SetConsoleOutputCP(earlier_code_page); });

  int count = 0;
  const std::unique_ptr<wchar_t*, decltype(&LocalFree)> words(
      CommandLineToArgvW(GetCommandLineW(), &count), LocalFree);
  if (!words) throw std::bad_alloc();
  std::vector<std::string> arguments;
  for (const wchar_t* word : std::span(words.get(), count)) arguments.push_back(to_utf8(word));
  return arguments;
}

std::string environment(const char* name) {
  return to_utf8(filled_by([&](wchar_t* text, DWORD size) {
    return GetEnvironmentVariableW(to_utf16(name).c_str(), text, size);
  }));
}

std::filesystem::path temporary_folder() {
  return filled_by([](wchar_t* text, DWORD size) { return GetTempPathW(size, text); });
}

std::filesystem::path own_folder() {
  const std::filesystem::path program =
      filled_by([](wchar_t* text, DWORD size) { return GetModuleFileNameW(nullptr, text, size); });
  return program.parent_path();
}

int process_id() { return static_cast<int>(GetCurrentProcessId()); }

// _isatty is true of NUL too.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode);
}

bool enable_escapes(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) &&
         SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

}  // namespace tensorferry::os
