#include "cli/python_process.h"

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>

#include "support/os/child.h"
#include "support/os/program.h"
#include "support/paths.h"
#include "support/progress.h"
#include "support/text.h"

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

std::string find_python() {
  if (std::string chosen = os::environment("TENSORFERRY_PYTHON"); !chosen.empty()) return chosen;
  const std::vector<fs::path> places = os::places_of_python();
  for (const fs::path& place : places) {
    const fs::path beside = os::own_folder() / place;
    if (is_file(beside)) return beside.string();
  }
  return places.front().string();
}

/// Empty at the end of the file.
std::string read_line(std::FILE* file) {
  std::string line;
  for (int letter = 0; letter != '\n' && (letter = std::getc(file)) != EOF;) {
    line += static_cast<char>(letter);
  }
  return line;
}

/// TensorFlow floods standard error, so that is shown only if Python dies.
std::string end_of_log(const os::Child& child) {
  constexpr int kBytesShown = 3000;
  if (std::fseek(child.log(), -kBytesShown, SEEK_END) != 0) std::fseek(child.log(), 0, SEEK_SET);
  std::string text(kBytesShown, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), child.log()));
  return std::string(trim(text));
}

/// The last message that is not about progress; null if there is none.
Json read_answer(const os::Child& child) {
  Json answer;
  for (std::string line; !(line = read_line(child.output())).empty();) {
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
  const os::Child child(command);
  const Json answer = read_answer(child);
  const os::Child::Ending ending = child.started() ? child.wait() : os::Child::Ending();

  if (!child.started() || ending.status == kNoPackageStatus) {
    throw UsageError(fmt::format(
        "{} needs the Python package, which '{}' does not have: pip install tensorferry, or set "
        "TENSORFERRY_PYTHON to a Python that has it",
        purpose, python));
  }
  if (ending.was_interrupted) throw Interrupted();
  if (answer.contains("obstacles")) throw ConversionError(obstacles_from_json(answer["obstacles"]));
  if (answer.contains("error")) throw UsageError(answer.at("error").get<std::string>());
  if (!answer.contains("result")) {
    throw std::runtime_error("Python stopped without an answer\n" + end_of_log(child));
  }
  return answer.at("result");
}

}  // namespace tensorferry::cli
