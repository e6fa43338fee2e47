#include "cli/python_process.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <memory>

#include "cli/terminal.h"
#include "support/progress.h"
#include "support/text.h"

extern char** environ;

namespace tensorferry::cli {
namespace {

namespace fs = std::filesystem;

// The working folder leaves the search path first, so that no file beside a model is imported.
constexpr const char* kStartScript = R"(import sys
sys.path = [folder for folder in sys.path if folder]
import importlib.util
if not importlib.util.find_spec("tensorferry"):
    sys.exit(127)
from tensorferry._command import main
main())";
constexpr int kNoPackageStatus = 127;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

fs::path own_folder() {
  std::error_code unknown;
#ifdef __APPLE__
  std::array<char, PATH_MAX> path{};
  uint32_t size = path.size();
  _NSGetExecutablePath(path.data(), &size);
  return fs::canonical(path.data(), unknown).parent_path();
#else
  return fs::read_symlink("/proc/self/exe", unknown).parent_path();
#endif
}

std::string find_python() {
  if (const auto chosen = environment("TENSORFERRY_PYTHON"); !chosen.empty()) {
    return std::string(chosen);
  }
  const std::string beside = own_folder() / "python3";
  return access(beside.c_str(), X_OK) == 0 ? beside : "python3";
}

/// Empty at the end of the file.
std::string read_line(std::FILE* file) {
  std::string line;
  for (int letter = 0; letter != '\n' && (letter = std::getc(file)) != EOF;) {
    line += static_cast<char>(letter);
  }
  return line;
}

/// A process whose standard output we read. Its standard error, which TensorFlow floods, is kept
/// aside in case it dies.
class Child {
 public:
  explicit Child(std::vector<std::string> command) : log_(std::tmpfile()) {
    std::array<int, 2> ends{};
    if (!log_ || pipe(ends.data()) != 0) {
      throw FileError(fmt::format("cannot make a temporary file: {}", std::strerror(errno)));
    }
    output_.reset(fdopen(ends[0], "r"));
    std::vector<char*> words;
    for (std::string& word : command) words.push_back(word.data());
    words.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addclose(&actions, ends[0]);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(log_.get()), STDERR_FILENO);
    if (posix_spawnp(&id_, words[0], &actions, nullptr, words.data(), environ) != 0) id_ = 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    // Ctrl-C reaches the child too. Outliving it lets us remove our temporary files.
    on_interrupt_ = std::signal(SIGINT, SIG_IGN);
  }
  ~Child() { std::signal(SIGINT, on_interrupt_); }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  [[nodiscard]] bool started() const { return id_ != 0; }
  std::string next_line() { return read_line(output_.get()); }

  [[nodiscard]] int wait() const {
    int status = 0;
    waitpid(id_, &status, 0);
    return status;
  }

  std::string end_of_log() {
    constexpr long kBytesShown = 3000;
    if (std::fseek(log_.get(), -kBytesShown, SEEK_END) != 0) std::fseek(log_.get(), 0, SEEK_SET);
    std::string text(kBytesShown, '\0');
    text.resize(std::fread(text.data(), 1, text.size(), log_.get()));
    return std::string(trim(text));
  }

 private:
  File log_;
  File output_;
  pid_t id_ = 0;
  void (*on_interrupt_)(int) = SIG_DFL;
};

/// The last message that is not about progress; null if there is none.
Json read_answer(Child& child) {
  Json answer;
  for (std::string line; !(line = child.next_line()).empty();) {
    const Json message = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (message.contains("step")) {
      report_progress(message.at("step").get<std::string>(), message.at("done"));
    } else if (message.is_object()) {
      answer = message;
    }
  }
  return answer;
}

}  // namespace

Json ask_python(std::string_view purpose, const Json& request,
                const std::vector<std::string>& paths) {
  const std::string python = find_python();
  std::vector<std::string> command{python, "-c", kStartScript, std::string(version()),
                                   json_text(request)};
  command.insert(command.end(), paths.begin(), paths.end());
  report_progress("starting Python", 0);
  Child child(command);
  const Json answer = read_answer(child);
  const int status = child.started() ? child.wait() : 0;

  if (!child.started() || (WIFEXITED(status) && WEXITSTATUS(status) == kNoPackageStatus)) {
    throw UsageError(fmt::format(
        "{} needs the Python package, which '{}' does not have: pip install tensorferry, or set "
        "TENSORFERRY_PYTHON to a Python that has it",
        purpose, python));
  }
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) throw Interrupted();
  if (answer.contains("obstacles")) throw ConversionError(obstacles_from_json(answer["obstacles"]));
  if (answer.contains("error")) throw UsageError(answer.at("error").get<std::string>());
  if (!answer.contains("result")) {
    throw std::runtime_error("Python stopped without an answer\n" + child.end_of_log());
  }
  return answer.at("result");
}

}  // namespace tensorferry::cli
