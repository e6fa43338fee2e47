#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace tensorferry::os {

/// Where Python lies, seen from a program that pip installed for it. The first is also its name
/// on PATH.
std::vector<std::filesystem::path> places_of_python();

/// A process whose standard output is a pipe, and whose standard error is a temporary file. While
/// this lives, Ctrl-C ends only the child, so that the parent can clean up.
class Child {
 public:
  struct Ending {
    /// -1 if it was killed.
    int status = -1;
    bool was_interrupted = false;
  };

  /// A program without a folder is looked for on PATH. Throws FileError.
  explicit Child(const std::vector<std::string>& command);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  [[nodiscard]] bool started() const { return process_ != 0; }
  [[nodiscard]] std::FILE* output() const { return output_.get(); }
  [[nodiscard]] std::FILE* log() const { return log_.get(); }
  /// It must have started.
  [[nodiscard]] Ending wait() const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::unique_ptr<std::FILE, Close> log_;
  std::unique_ptr<std::FILE, Close> output_;
  intptr_t process_ = 0;
  void (*on_interrupt_)(int) = nullptr;
};

}  // namespace tensorferry::os
