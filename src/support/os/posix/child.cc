#include "support/os/child.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "support/errors.h"
#include "support/os/failure.h"
#include "support/os/posix/descriptor.h"

extern char** environ;

namespace tensorferry::os {

std::vector<std::filesystem::path> places_of_python() { return {"python3"}; }

Child::Child(const std::vector<std::string>& command) : log_(std::tmpfile()) {
  std::array<int, 2> ends{};
  if (!log_ || ::pipe(ends.data()) != 0) {
    throw FileError("cannot make a temporary file: " + last_error().message());
  }
  output_.reset(::fdopen(ends[0], "r"));
  const Descriptor childs_end(ends[1]);
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

#ifndef __EMSCRIPTEN__
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addclose(&actions, ends[0]);
  posix_spawn_file_actions_adddup2(&actions, childs_end.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(log_.get()), STDERR_FILENO);
  pid_t id = 0;
  if (posix_spawnp(&id, words[0], &actions, nullptr, words.data(), environ) == 0) process_ = id;
  posix_spawn_file_actions_destroy(&actions);
#endif
  on_interrupt_ = std::signal(SIGINT, SIG_IGN);
}

Child::~Child() { std::signal(SIGINT, on_interrupt_); }

Child::Ending Child::wait() const {
  int status = 0;
  ::waitpid(process_, &status, 0);
  if (WIFEXITED(status)) return {.status = WEXITSTATUS(status)};
  return {.was_interrupted = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT};
}

}  // namespace tensorferry::os
