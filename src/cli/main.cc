#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>

#include "api/pipeline.h"
#include "api/reports.h"
#include "cli/arguments.h"
#include "cli/handover.h"
#include "cli/heap.h"
#include "cli/progress_bar.h"
#include "cli/python_process.h"
#include "cli/report_json.h"
#include "cli/report_text.h"
#include "cli/terminal.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::cli {
namespace {

enum ExitCode { kDone = 0, kFailed = 1, kBadUsage = 2, kInterrupted = 130 };

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
      std::fflush(stdout) == EOF) {
    throw FileError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

ExitCode fail(ExitCode code, const std::string& lines) {
  std::fputs(fmt::format("{} {}", Style(stderr).failure("error:"), lines).c_str(), stderr);
  return code;
}

/// Runs the work under a progress bar, which is gone before anything is printed.
template <typename Work>
auto with_progress(const Arguments& arguments, Work work) {
  const ProgressBar bar(!arguments.quiet && is_terminal(stderr));
  return work();
}

Source source_for(const Arguments& arguments, Source::Purpose purpose) {
  return with_progress(arguments, [&] { return Source(arguments, purpose); });
}

ExitCode run_verify(const Arguments& arguments, const Source& source, const Style& style) {
  const Verdict verdict = with_progress(arguments, [&] { return verify(source, arguments); });
  if (arguments.json) {
    print(verdict.json);
  } else if (!verdict.ok || !arguments.quiet) {
    print(fmt::format("{}\n{} {}\n", printable_lines(verdict.table),
                      verdict.ok ? style.success("ok:") : style.failure("mismatch:"),
                      printable(verdict.conclusion)));
  }
  for (const std::string& warning : verdict.warnings) {
    std::fputs(
        fmt::format("{} {}\n", Style(stderr).warning("warning:"), printable(warning)).c_str(),
        stderr);
  }
  return verdict.ok ? kDone : kFailed;
}

ExitCode convert_to_standard_output(const Arguments& arguments, const Source& source) {
  const auto open = [](size_t count) -> std::vector<ByteSink> {
    if (count == 1) return {print};
    throw UsageError(
        "this target needs a file for each signature, and standard output takes one; give -o a "
        "path");
  };
  const Report report = with_progress(arguments, [&] {
    return convert_to_sinks(source.path(), source.options(), open, kLargestMessage);
  });
  if (!arguments.quiet) {
    const std::string accuracy = printable_lines(source.accuracy_text());
    std::fputs((summary_text(report, Style(stderr)) + accuracy).c_str(), stderr);
  }
  return kDone;
}

ExitCode run_convert(const Arguments& arguments, const Source& source, const Style& style) {
  if (arguments.output == kStandardOutput) return convert_to_standard_output(arguments, source);
  const Report report = with_progress(
      arguments, [&] { return convert(source.path(), arguments.output, source.options()); });
  if (!arguments.quiet) {
    print(fmt::format("{} {}\n{}{}", style.success("wrote"), files_text(report),
                      summary_text(report, style), printable_lines(source.accuracy_text())));
  }
  if (!arguments.verify) return kDone;
  if (source.is_staged()) return run_verify(arguments, source, style);
  return run_verify(arguments, source_for(arguments, Source::kToRun), style);
}

ExitCode run_inspect(const Arguments& arguments, const Source& source, const Style& style) {
  print(with_progress(arguments, [&] {
    if (arguments.graph) return printable_lines(list_graph(source.path(), source.options()));
    const Report report = source.relabel(inspect(source.path(), source.options()));
    return arguments.json ? json_text(report_json(report)) : inspection_text(report, style);
  }));
  return kDone;
}

ExitCode run_check(const Arguments& arguments, const Source& source, const Style& style) {
  const Report report = source.relabel(
      with_progress(arguments, [&] { return check(source.path(), source.options()); }));
  const std::vector<Obstacle> obstacles = all_obstacles(report);
  if (arguments.json) {
    print(json_text(report_json(report)));
  } else if (!obstacles.empty()) {
    print(obstacles_text(obstacles));
  } else if (!arguments.quiet) {
    const Options& options = arguments.options;
    print(fmt::format("{} {} converts {}\n{}", style.success("ok:"), printable(arguments.model),
                      options.runtime.empty() ? "to " + options.to : "for " + options.runtime,
                      summary_text(report, style)));
  }
  return obstacles.empty() ? kDone : kFailed;
}

ExitCode run(const Arguments& arguments) {
  if (arguments.command == Command::kShowText) {
    print(arguments.text);
    return kDone;
  }
  const Style style(stdout);
  if (arguments.command == Command::kVerify) {
    return run_verify(arguments, source_for(arguments, Source::kToRun), style);
  }
  const Source source = source_for(arguments, Source::kToRead);
  if (arguments.command == Command::kConvert) return run_convert(arguments, source, style);
  if (arguments.command == Command::kInspect) return run_inspect(arguments, source, style);
  return run_check(arguments, source, style);
}

ExitCode run_reporting_errors(int argc, const char* const* argv) {
  try {
    return run(parse_arguments(argc, argv));
  } catch (const ConversionError& error) {
    return fail(kFailed, obstacles_text(error.obstacles()));
  } catch (const UsageError& error) {
    return fail(kBadUsage, printable_lines(error.what()) + "\n");
  } catch (const FileError& error) {
    return fail(kBadUsage, printable_lines(error.what()) + "\n");
  } catch (const Interrupted&) {
    return kInterrupted;
  } catch (const std::bad_alloc&) {
    return fail(kFailed, "out of memory\n");
  } catch (const std::exception& error) {
    return fail(kFailed,
                fmt::format("internal error: {}\nThis is a bug in tensorferry {}; please report "
                            "it, with the model if you can.\n",
                            printable_lines(error.what()), version()));
  }
}

}  // namespace
}  // namespace tensorferry::cli

int main(int argc, char** argv) {
  tensorferry::cli::tune_heap();
  return tensorferry::cli::run_reporting_errors(argc, argv);
}
