// The way of a model: read, import, optimize, legalize, lay out, write.
#include "api/pipeline.h"

#include <algorithm>
#include <deque>

#include "api/compiler.h"
#include "api/quantization.h"
#include "api/readers.h"
#include "api/reports.h"
#include "formats/common/c_array.h"
#include "formats/common/output_files.h"
#include "import/common/signature_options.h"
#include "support/errors.h"
#include "support/files.h"
#include "xla/xla.h"

namespace tensorferry {
namespace {

/// None for any other target. A SavedModel keeps all of its signatures, and with no key all are
/// patched, so that is what several keys come to.
std::optional<Options> options_for_xla(Options options,
                                       const std::optional<std::string>& output = {}) {
  if (settle_runtime(options, output).to != xla::kTarget) return std::nullopt;
  quantization_scheme(options, xla::kTarget);  // It turns the flags down.
  const std::vector<std::string> keys = asked_signatures(options);
  const bool are_several = keys.size() > 1 || std::ranges::count(keys, kAllSignatures) > 0;
  if (are_several && !options.shapes.empty()) {
    throw UsageError("--to xla keeps every signature, but --shape is for one; name just that one");
  }
  options.signature = are_several || keys.empty() ? "" : keys.front();
  options.signatures.clear();
  return options;
}

Compiled without_obstacles(Compiled compiled) {
  std::vector<Obstacle> obstacles = all_obstacles(joined(compiled.reports));
  if (!obstacles.empty()) throw ConversionError(std::move(obstacles));
  return compiled;
}

Report convert_to_array(const Compiler& compiler, const Source& source, const std::string& output) {
  CArrayFiles array(output, compiler.files_read(source));
  auto [reports, files] =
      without_obstacles(compiler.compile(source, compiler.signatures_of(source)));
  array.write(files.front());
  Report report = joined(std::move(reports));
  report.file = output;
  report.notes.push_back(fmt::format("'{}' declares the array; load it with tflite::GetModel({})",
                                     array.header_path(), array.identifier()));
  return report;
}

Report convert_to_files(const Compiler& compiler, const Source& source, const std::string& output,
                        int64_t largest_message) {
  const std::vector<Options> signatures = compiler.signatures_of(source);
  const std::vector<std::string> paths =
      compiler.joins_signatures() ? std::vector{output} : paths_by_signature(output, signatures);
  std::deque<OutputFiles> drafts;
  for (const std::string& path : paths) drafts.emplace_back(path, compiler.files_read(source));
  auto [reports, files] = without_obstacles(compiler.compile(source, signatures));
  for (size_t i = 0; i < files.size(); ++i) files[i](drafts[i].output(largest_message));
  OutputFiles::commit_all(drafts);
  for (size_t i = 0; i < reports.size(); ++i) {
    reports[i].file = paths[std::min(i, paths.size() - 1)];
    if (i >= drafts.size() || drafts[i].data_path().empty()) continue;
    reports[i].notes.push_back(fmt::format(
        "the weights are in '{}'; keep the two files in one folder", drafts[i].data_path()));
  }
  return joined(std::move(reports));
}

}  // namespace

Report convert(const std::string& model, const std::string& output, const Options& options) {
  return convert_to_file(model, output, options, kLargestMessage);
}

Report convert_to_file(const std::string& model, const std::string& output, const Options& options,
                       int64_t largest_message) {
  return watching_sources([&] {
    if (const std::optional<Options> for_xla = options_for_xla(options, output)) {
      Report report = xla::convert(*open_source(model, *for_xla), output, *for_xla);
      report.file = output;
      return report;
    }
    const Compiler compiler(options, output);
    const auto source = open_source(model, options);
    return is_cpp_source(output) ? convert_to_array(compiler, *source, output)
                                 : convert_to_files(compiler, *source, output, largest_message);
  });
}

Report convert_to_sinks(const std::string& model, const Options& options, const OpenSinks& open,
                        int64_t largest_message) {
  return watching_sources([&] {
    if (options_for_xla(options))
      throw UsageError("the xla target is a folder; give a path for it");
    const Compiler compiler(options, std::nullopt);
    const auto source = open_source(model, options);
    const std::vector<Options> signatures = compiler.signatures_of(*source);
    const std::vector<ByteSink> sinks = open(compiler.joins_signatures() ? 1 : signatures.size());
    auto [reports, files] = without_obstacles(compiler.compile(*source, signatures));
    for (size_t i = 0; i < files.size(); ++i) write_to_sink(files[i], sinks[i], largest_message);
    return joined(std::move(reports));
  });
}

Report check(const std::string& model, const Options& options) {
  return watching_sources([&] {
    if (const std::optional<Options> for_xla = options_for_xla(options)) {
      return xla::check(*open_source(model, *for_xla), *for_xla);
    }
    const Compiler compiler(options, std::nullopt, Compiler::kToCheck);
    const auto source = open_source(model, options);
    auto [reports, files] = compiler.compile(*source, compiler.signatures_of(*source));
    // Weights are read, and their checksums verified, only as they are written.
    const auto discard = [](std::string_view /*bytes*/) {};
    const auto discard_data_file = [&](const FileContent& content) {
      content.write(discard);
      return std::string();
    };
    for (size_t i = 0; i < files.size(); ++i) {
      try {
        files[i]({discard, discard_data_file});
      } catch (const ConversionError& error) {
        reports[i].obstacles = error.obstacles();
      }
    }
    return joined(std::move(reports));
  });
}

}  // namespace tensorferry
