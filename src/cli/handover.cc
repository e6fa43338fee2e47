#include "cli/handover.h"

#include "api/calibrating.h"
#include "cli/python_process.h"
#include "formats/keras/model.h"
#include "support/os/program.h"
#include "xla/xla.h"

namespace tensorferry::cli {
namespace {

template <typename Value>
Json value_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// What in the arguments calls for a temporary SavedModel, in a message's words; or nothing.
std::string_view reason_to_stage(const Arguments& arguments, Source::Purpose purpose) {
  if (arguments.concrete_function) return "--concrete_function";
  const KerasUse use{.target = arguments.options.to,
                     .is_to_run = purpose == Source::kToRun,
                     .trusts_code = arguments.trust_code,
                     .has_python_options = !arguments.custom_objects.empty()};
  if (goes_to_keras(arguments.model, use)) return use.is_to_run ? "verify" : "--trust-code";
  if (use.has_python_options) throw UsageError("--custom-objects is for Keras files");
  return {};
}

std::optional<std::string> written_file(const Arguments& arguments) {
  if (arguments.command != Command::kConvert || arguments.output == kStandardOutput) return {};
  return arguments.output;
}

}  // namespace

bool goes_to_keras(const std::string& file, const KerasUse& use) {
  if (!keras::is_model(file)) return false;
  if (use.is_to_run) return true;
  if (!use.trusts_code) return false;
  try {
    return use.has_python_options || use.target == xla::kTarget || !inspect(file).obstacles.empty();
  } catch (const ConversionError&) {
    return true;
  }
}

Source::Source(const Arguments& arguments, Purpose purpose)
    : path_(arguments.model), options_(arguments.options) {
  if (const std::string_view reason = reason_to_stage(arguments, purpose); !reason.empty()) {
    stage(arguments, reason);
  }
  if (!arguments.calibration.data.empty()) calibrate(arguments);
}

std::filesystem::path Source::folder() {
  if (!folder_) folder_ = std::make_unique<DraftFolder>(os::temporary_folder());
  return folder_->path();
}

void Source::stage(const Arguments& arguments, std::string_view reason) {
  const Json staged = ask_python(
      reason,
      {{"task", "stage"},
       {"options", options_json(options_)},
       {"trust_code", arguments.trust_code},
       {"concrete_function", value_or_null(arguments.concrete_function)}},
      {path_, folder().string(), written_file(arguments).value_or(""), arguments.custom_objects});
  path_ = (folder() / "model").string();
  options_ = options_from_json(staged.at("options"));
  format_ = staged.at("format");
}

void Source::calibrate(const Arguments& arguments) {
  const std::optional<std::string> output = written_file(arguments);
  const Options settled = require_quantizable(path_, output, arguments.calibration.data, options_);
  if (options_.ranges.empty()) options_.ranges = (folder() / "ranges.json").string();
  const Json answer =
      ask_python("--data",
                 {{"task", "calibrate"},
                  {"options", options_json(settled)},
                  {"max_error", value_or_null(arguments.calibration.max_error)}},
                 {path_, folder().string(), arguments.calibration.data, options_.ranges});
  accuracy_text_ = answer.at("text");
  accuracy_ = answer.at("json");
}

Report Source::relabel(Report report) const {
  if (!is_staged()) return report;
  report.format = format_;
  report.signature.clear();
  report.signatures.clear();
  return report;
}

Verdict verify(const Source& source, const Arguments& arguments) {
  const Json answer =
      ask_python("verify",
                 {{"task", "verify"},
                  {"options", options_json(source.options())},
                  {"seed", arguments.verify->seed},
                  {"rtol", value_or_null(arguments.verify->rtol)},
                  {"atol", value_or_null(arguments.verify->atol)}},
                 {source.path(), arguments.output, arguments.verify->data, arguments.model});
  const Json& result = answer.at("json");
  return {result.at("ok"), answer.at("table"), answer.at("conclusion"), result.at("warnings"),
          json_text(result)};
}

}  // namespace tensorferry::cli
