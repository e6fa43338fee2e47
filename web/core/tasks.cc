#include "core/tasks.h"

#include <algorithm>

#include "api/drawing.h"
#include "api/pipeline.h"
#include "api/readers.h"
#include "api/writers.h"
#include "cli/arguments.h"
#include "cli/error_report.h"
#include "cli/picture_json.h"
#include "core/zips.h"
#include "import/common/signature_options.h"
#include "support/paths.h"
#include "xla/xla.h"

namespace tensorferry::web {
namespace {

using cli::Json;

/// The page shows these very words as its command, so the two cannot differ.
cli::Arguments arguments_of(const std::vector<std::string>& words) {
  std::vector<const char*> pointers;
  for (const std::string& word : words) pointers.push_back(word.c_str());
  cli::Arguments arguments = cli::parse_arguments(std::ssize(pointers), pointers.data());
  if (arguments.command != cli::Command::kConvert) throw UsageError(arguments.text);
  if (arguments.verify || arguments.trust_code || arguments.concrete_function ||
      !arguments.options.quantize.empty()) {
    throw UsageError("that flag needs Python, which the page lacks; run the command instead");
  }
  return arguments;
}

Json targets() {
  Json all = Json::array();
  for (const BackEnd& back_end : back_ends()) {
    Json runtimes = Json::array();
    if (back_end.profiles != nullptr) {
      for (const Profile* profile : back_end.profiles()) {
        runtimes.push_back({{"name", profile->name}, {"title", profile->title}});
      }
    }
    all.push_back(
        {{"name", back_end.name}, {"extension", back_end.extension}, {"runtimes", runtimes}});
  }
  all.push_back({{"name", xla::kTarget}, {"extension", ""}, {"runtimes", Json::array()}});
  return all;
}

Json drawing_of(const cli::Arguments& arguments) {
  Options options = settle_runtime(arguments.options, arguments.output);
  if (options.to.empty()) options.to = choose_back_end(options, arguments.output).name;
  // Of several signatures, the page shows the first, and converts them all.
  if (asked_signatures(options).size() > 1 || options.signature == kAllSignatures) {
    options = split_by_signature(arguments.model, options).front();
    options.signatures.clear();
  }
  return cli::drawing_json(draw(arguments.model, options));
}

/// Leaves one file to download: a zip, if the result is a folder or has several files.
Json conversion(const cli::Arguments& arguments) {
  const std::vector<std::string> before = paths_in("");
  const Report report = convert(arguments.model, arguments.output, arguments.options);
  std::vector<std::string> made;
  std::ranges::set_difference(paths_in(""), before, std::back_inserter(made));
  std::string download = made.at(0);
  if (made.size() > 1 || is_folder(download)) {
    download = "/" + arguments.output + ".zip";
    move_into_zip(made, download);
  }
  return {{"report", cli::report_json(report)}, {"download", download}};
}

Json result_of(const Json& request) {
  const std::string task = request.at("task");
  if (task == "targets") return targets();
  if (task == "unzip") {
    unzip(request.at("zip"), request.at("folder"), request.at("mostBytes"));
    return nullptr;
  }
  const cli::Arguments arguments = arguments_of(request.at("words"));
  if (task == "signatures") {
    return open_source(arguments.model, arguments.options)->describe().signatures;
  }
  return task == "draw" ? drawing_of(arguments) : conversion(arguments);
}

}  // namespace

std::string answer(const std::string& request) {
  Json reply;
  try {
    reply["result"] = result_of(Json::parse(request));
  } catch (const std::exception& error) {
    reply = cli::error_json(cli::report_of(error));
  }
  return reply.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace tensorferry::web
