#pragma once

#include <string>
#include <string_view>

#include "cli/arguments.h"
#include "cli/handover.h"
#include "cli/progress_bar.h"
#include "cli/terminal.h"

// What the commands show on the standard streams.
namespace tensorferry::cli {

/// To standard output. Throws FileError.
void print(std::string_view text);
void print_error(const std::string& lines);
/// With --json, only its warnings.
void print_verdict(const Verdict& verdict, const Arguments& arguments);

/// Runs the work under a progress bar, which is gone before anything is printed.
template <typename Work>
auto with_progress(const Arguments& arguments, Work work) {
  const ProgressBar bar(!arguments.quiet && is_terminal(stderr));
  return work();
}

inline Source source_for(const Arguments& arguments, Source::Purpose purpose) {
  return with_progress(arguments, [&] { return Source(arguments, purpose); });
}

}  // namespace tensorferry::cli
