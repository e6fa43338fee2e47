#include "api/source.h"

#include "formats/tf/checkpoint/paths.h"
#include "formats/tf/damage.h"
#include "formats/tf/serving.h"
#include "formats/tfjs/model.h"
#include "import/tflite/import.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/progress.h"

namespace tensorferry {
namespace {

Source source_of(tf::Model model) {
  Source source{.files = model.files, .tags = model.tags};
  // The graph's file and the assets are listed first.
  if (model.checkpoint) source.checkpoint = tf::prefix_of(model.files.at(1 + model.assets.size()));
  source.tensorflow = std::make_shared<tf::Model>(std::move(model));
  source.import = [model = source.tensorflow](const Options& options) {
    return tf::import_model(*model, options);
  };
  return source;
}

Source tflite_source(const std::string& path, const Bytes& content) {
  const auto parse = [&] { return tflite::parse_model(content); };
  // The options of operators are read as they are imported.
  auto import = [path, model = tf::blaming(path, content.view(), parse)](const Options& options) {
    return tf::blaming(path, model.content.view(),
                       [&] { return tflite::import_model(model, options); });
  };
  return {.files = {path}, .import = std::move(import)};
}

}  // namespace

Source read_source(const std::string& path, const Options& options) {
  report_progress("reading", 0);
  if (const auto version = tf::newest_version(path)) {
    tf::Model model = tf::read_model(*version, options.tags);
    model.notes.push_back(fmt::format("the newest version in the folder is used: '{}'", *version));
    return source_of(std::move(model));
  }
  if (const auto file = tfjs::find_model_file(path)) {
    if (!options.tags.empty()) throw UsageError("a TensorFlow.js model has no tags; drop --tag");
    return source_of(tfjs::read_model(*file));
  }
  if (is_present(path) && !is_folder(path)) {
    if (const Bytes content = map_file(path); tflite::is_model(content.view())) {
      if (!options.tags.empty()) throw UsageError("a TFLite model has no tags; drop --tag");
      return tflite_source(path, content);
    }
  }
  return source_of(tf::read_model(path, options.tags));
}

}  // namespace tensorferry
