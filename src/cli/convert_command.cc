#include "cli/convert_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "api/compiler.h"
#include "api/pipeline.h"
#include "cli/console.h"
#include "cli/output_names.h"
#include "cli/python_process.h"
#include "cli/report_text.h"
#include "support/text.h"
#include "xla/xla.h"

namespace tensorferry::cli {
namespace {

void convert_to_standard_output(const Arguments& arguments) {
  const Source source = source_for(arguments, Source::kToRead);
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
}

/// Fills `result` step by step, so that it names the file even if verifying then fails.
ExitCode convert_and_verify(const Arguments& arguments, Json& result) {
  const Source source = source_for(arguments, Source::kToRead);
  const Report report = with_progress(
      arguments, [&] { return convert(source.path(), arguments.output, source.options()); });
  if (arguments.json) {
    result.update(report_json(source.relabel(report)));
    result["accuracy"] = source.accuracy();
  } else if (!arguments.quiet) {
    const Style style(stdout);
    print(fmt::format("{} {}\n{}{}", style.success("wrote"), files_text(report),
                      summary_text(report, style), printable_lines(source.accuracy_text())));
  }
  if (!arguments.verify) return kDone;
  const Verdict verdict = with_progress(arguments, [&] {
    return source.is_staged() ? verify(source, arguments)
                              : verify(Source(arguments, Source::kToRun), arguments);
  });
  result["verify"] = Json::parse(verdict.json);
  print_verdict(verdict, arguments);
  return verdict.ok ? kDone : kFailed;
}

struct Outcome {
  ExitCode code;
  Json result;
};

Outcome convert_one(const Arguments& arguments) {
  Json result = {{"model", arguments.model},
                 {"file", nullptr},
                 {"error", nullptr},
                 {"accuracy", nullptr},
                 {"verify", nullptr}};
  try {
    const ExitCode code = convert_and_verify(arguments, result);
    return {code, std::move(result)};
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    const ErrorReport report = report_of(error);
    print_error((arguments.output_dir.empty() ? "" : printable(arguments.model) + ": ") +
                report.message);
    result.update(error_json(report));
    return {report.code, std::move(result)};
  }
}

ExitCode convert_into_folder(const Arguments& arguments) {
  std::vector<std::string> models = arguments.more_models;
  models.insert(models.begin(), arguments.model);
  // It rejects wrong options once, and not for each model.
  if (arguments.options.to != xla::kTarget) Compiler(arguments.options, {}, Compiler::kToCheck);
  const std::vector<std::string> outputs =
      outputs_in(arguments.output_dir, models, arguments.options);
  std::error_code error;
  std::filesystem::create_directories(arguments.output_dir, error);
  if (error) {
    throw FileError(
        fmt::format("cannot make the folder '{}': {}", arguments.output_dir, error.message()));
  }

  ExitCode worst = kDone;
  Json results = Json::array();
  std::vector<std::string> failed;
  Arguments one = arguments;
  for (size_t i = 0; i < models.size(); ++i) {
    one.model = models[i];
    one.output = outputs[i];
    auto [code, result] = convert_one(one);
    worst = std::max(worst, code);
    results.push_back(std::move(result));
    if (code != kDone) failed.push_back(printable(models[i]));
  }
  if (arguments.json) print(json_text(results));
  if (!failed.empty() && models.size() > 1) {
    print_error(
        fmt::format("{} of {} models failed: {}\n", failed.size(), models.size(), join(failed)));
  }
  return worst;
}

}  // namespace

ExitCode run_convert(const Arguments& arguments) {
  if (!arguments.output_dir.empty()) return convert_into_folder(arguments);
  if (arguments.output == kStandardOutput) {
    convert_to_standard_output(arguments);
    return kDone;
  }
  const auto [code, result] = convert_one(arguments);
  if (arguments.json) print(json_text(result));
  return code;
}

}  // namespace tensorferry::cli
