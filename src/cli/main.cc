#include <fmt/core.h>

#include "api/drawing.h"
#include "api/reports.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "cli/convert_command.h"
#include "cli/error_report.h"
#include "cli/handover.h"
#include "cli/picture_html.h"
#include "cli/python_process.h"
#include "cli/report_json.h"
#include "cli/report_text.h"
#include "cli/terminal.h"
#include "support/os/heap.h"
#include "support/os/program.h"
#include "tensorferry/tensorferry.h"

namespace tensorferry::cli {
namespace {

ExitCode run_verify(const Arguments& arguments) {
  const Source source = source_for(arguments, Source::kToRun);
  const Verdict verdict = with_progress(arguments, [&] { return verify(source, arguments); });
  if (arguments.json) print(verdict.json);
  print_verdict(verdict, arguments);
  return verdict.ok ? kDone : kFailed;
}

ExitCode run_drawing(const Arguments& arguments, const Source& source) {
  Drawing drawing = with_progress(arguments, [&] { return draw(source.path(), source.options()); });
  const bool is_check = arguments.command == Command::kCheck;
  // Drawing reads no weights, and a check is of those too.
  if (is_check && drawing.report.obstacles.empty()) {
    drawing.report =
        with_progress(arguments, [&] { return check(source.path(), source.options()); });
  }
  drawing.report = source.relabel(std::move(drawing.report));
  print(drawing_html(drawing, arguments.model));
  return is_check && !drawing.report.obstacles.empty() ? kFailed : kDone;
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
  if (arguments.command == Command::kVerify) return run_verify(arguments);
  if (arguments.command == Command::kConvert) return run_convert(arguments);
  const Source source = source_for(arguments, Source::kToRead);
  if (arguments.html) return run_drawing(arguments, source);
  const Style style(stdout);
  if (arguments.command == Command::kInspect) return run_inspect(arguments, source, style);
  return run_check(arguments, source, style);
}

ExitCode run_reporting_errors(int argc, const char* const* argv) {
  try {
    return run(parse_arguments(argc, argv));
  } catch (const Interrupted&) {
    return kInterrupted;
  } catch (const std::exception& error) {
    const ErrorReport report = report_of(error);
    print_error(report.message);
    return report.code;
  }
}

}  // namespace
}  // namespace tensorferry::cli

int main(int argc, char** argv) {
  tensorferry::os::tune_heap();
  const std::vector<std::string> arguments = tensorferry::os::start_program(argc, argv);
  std::vector<const char*> words;
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  return tensorferry::cli::run_reporting_errors(words.size(), words.data());
}
