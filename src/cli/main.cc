#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>

#include "cli/arguments.h"
#include "cli/report_json.h"
#include "cli/report_text.h"
#include "cli/terminal.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::cli {
namespace {

enum ExitCode { kDone = 0, kNotConvertible = 1, kBadUsage = 2 };

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF) {
    throw FileError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

ExitCode fail(ExitCode code, const std::string& lines) {
  std::fputs(fmt::format("{} {}", Style(stderr).failure("error:"), lines).c_str(), stderr);
  return code;
}

ExitCode run_convert(const Arguments& arguments, const Style& style) {
  const Report report = convert(arguments.model, arguments.output, arguments.options);
  if (!arguments.quiet) {
    print(fmt::format("{} {}\n{}", style.success("wrote"), printable(arguments.output),
                      summary_text(report, style)));
  }
  return kDone;
}

ExitCode run_inspect(const Arguments& arguments, const Style& style) {
  if (arguments.graph) {
    print(printable_lines(list_graph(arguments.model, arguments.options)));
  } else {
    const Report report = inspect(arguments.model, arguments.options);
    print(arguments.json ? report_as_json(report) : inspection_text(report, style));
  }
  return kDone;
}

ExitCode run_check(const Arguments& arguments, const Style& style) {
  const Report report = check(arguments.model, arguments.options);
  if (arguments.json) {
    print(report_as_json(report));
  } else if (!report.obstacles.empty()) {
    print(obstacles_text(report.obstacles));
  } else if (!arguments.quiet) {
    print(fmt::format("{} {} converts to {}\n{}", style.success("ok:"), printable(arguments.model),
                      arguments.options.to, summary_text(report, style)));
  }
  return report.obstacles.empty() ? kDone : kNotConvertible;
}

ExitCode run(const Arguments& arguments) {
  const Style style(stdout);
  switch (arguments.command) {
    case Command::kConvert:
      return run_convert(arguments, style);
    case Command::kInspect:
      return run_inspect(arguments, style);
    case Command::kCheck:
      return run_check(arguments, style);
    case Command::kShowText:
      print(arguments.text);
  }
  return kDone;
}

ExitCode run_reporting_errors(int argc, const char* const* argv) {
  try {
    return run(parse_arguments(argc, argv));
  } catch (const ConversionError& error) {
    return fail(kNotConvertible, obstacles_text(error.obstacles()));
  } catch (const UsageError& error) {
    return fail(kBadUsage, printable_lines(error.what()) + "\n");
  } catch (const FileError& error) {
    return fail(kBadUsage, printable_lines(error.what()) + "\n");
  } catch (const std::bad_alloc&) {
    return fail(kNotConvertible, "out of memory\n");
  } catch (const std::exception& error) {
    return fail(kNotConvertible,
                fmt::format("internal error: {}\nThis is a bug in tensorferry {}; please report "
                            "it, with the model if you can.\n",
                            printable_lines(error.what()), version()));
  }
}

}  // namespace
}  // namespace tensorferry::cli

int main(int argc, char** argv) { return tensorferry::cli::run_reporting_errors(argc, argv); }
