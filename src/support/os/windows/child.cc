#include "support/os/child.h"

#include <fcntl.h>
#include <io.h>

#include <csignal>

#include "support/errors.h"
#include "support/os/failure.h"
#include "support/os/program.h"
#include "support/os/windows/handle.h"

namespace tensorferry::os {
namespace {

[[noreturn]] void fail_to_make_file() {
  throw FileError("cannot make a temporary file: " + last_error().message());
}

/// As the C runtime splits a command line: backslashes are doubled only ahead of a quote.
std::wstring as_argument(std::string_view word) {
  std::string text = "\"";
  size_t backslashes = 0;
  for (const char letter : word) {
    if (letter == '"') text.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return to_utf16(text.append(backslashes, '\\') + '"');
}

/// CreateProcess would try the working folder first, where a model may have brought a program.
std::wstring find_program(const std::filesystem::path& name) {
  const std::wstring folders = name.has_parent_path() ? L"." : to_utf16(environment("PATH"));
  if (folders.empty()) return {};
  return filled_by([&](wchar_t* text, DWORD size) {
    return SearchPathW(folders.c_str(), name.c_str(), L".exe", size, text, nullptr);
  });
}

/// tmpfile() would make it at the top of the drive, where few may write.
HANDLE open_log(SECURITY_ATTRIBUTES& inherited) {
  std::wstring name(MAX_PATH, L'\0');
  if (!GetTempFileNameW(temporary_folder().c_str(), L"log", 0, name.data())) fail_to_make_file();
  const HANDLE log = CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, kShareAll, &inherited,
                                 OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE, nullptr);
  if (log == INVALID_HANDLE_VALUE) fail_to_make_file();
  return log;
}

/// The stream owns the handle.
std::FILE* to_stream(HANDLE handle) {
  std::FILE* stream =
      _fdopen(_open_osfhandle(reinterpret_cast<intptr_t>(handle), _O_RDONLY | _O_BINARY), "rb");
  if (stream == nullptr) fail_to_make_file();
  return stream;
}

}  // namespace

// In a virtual environment, and in a plain installation.
std::vector<std::filesystem::path> places_of_python() { return {"python.exe", "..\\python.exe"}; }

Child::Child(const std::vector<std::string>& command) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  STARTUPINFOW start{.cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES};
  start.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
  start.hStdError = open_log(inherited);
  log_.reset(to_stream(start.hStdError));
  HANDLE own_end = nullptr;
  if (!CreatePipe(&own_end, &start.hStdOutput, &inherited, 0)) fail_to_make_file();
  const Handle childs_end(start.hStdOutput);
  SetHandleInformation(own_end, HANDLE_FLAG_INHERIT, 0);
  output_.reset(to_stream(own_end));

  std::wstring line;
  for (const std::string& word : command) line += (line.empty() ? L"" : L" ") + as_argument(word);
  const std::wstring program = find_program(command.front());
  PROCESS_INFORMATION made{};
  if (!program.empty() && CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, 0,
                                         nullptr, nullptr, &start, &made)) {
    CloseHandle(made.hThread);
    process_ = reinterpret_cast<intptr_t>(made.hProcess);
  }
  on_interrupt_ = std::signal(SIGINT, SIG_IGN);
}

Child::~Child() {
  std::signal(SIGINT, on_interrupt_);
  if (started()) CloseHandle(reinterpret_cast<HANDLE>(process_));
}

Child::Ending Child::wait() const {
  const auto process = reinterpret_cast<HANDLE>(process_);
  DWORD status = 0;
  WaitForSingleObject(process, INFINITE);
  if (!GetExitCodeProcess(process, &status)) return {};
  if (status == STATUS_CONTROL_C_EXIT) return {.was_interrupted = true};
  return {.status = static_cast<int>(status)};
}

}  // namespace tensorferry::os
