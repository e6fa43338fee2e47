#include "api/readers.h"

#include <algorithm>

#include "import/common/signature_options.h"
#include "import/keras/reader.h"
#include "import/onnx/reader.h"
#include "import/stablehlo/reader.h"
#include "import/tf/reader.h"
#include "import/tflite/reader.h"
#include "support/progress.h"

namespace tensorferry {
namespace {

std::unique_ptr<Source> open_keras(const std::string& path, const Options& options) {
  return keras::open_model(path, options, tf::embedded_ops());
}

std::unique_ptr<Source> open_tflite(const std::string& path, const Options& options) {
  return tflite::open_model(path, options, tf::embedded_ops());
}

std::unique_ptr<Source> open_task(const std::string& path, const Options& options) {
  return tflite::open_bundle(path, options, tf::embedded_ops());
}

std::unique_ptr<Source> open_tensorflow(const std::string& path, const Options& options) {
  return tf::open_model(path, options, stablehlo::read_program);
}

/// The first that recognises a model reads it. TensorFlow's files have no mark of their own, so
/// that reader takes all the rest, and says what is wrong with them.
constexpr Reader kReaders[] = {
    {"a Keras model", keras::is_model_file, open_keras},
    {"a TensorFlow.js model", tf::is_tfjs_model, tf::open_tfjs_model},
    {"a TFLite model", tflite::is_model_file, open_tflite},
    {"a MediaPipe bundle", tflite::is_bundle_file, open_task, true},
    {"an ONNX model", onnx::is_model_file, onnx::open_model},
    {"a StableHLO module", stablehlo::is_model_file, stablehlo::open_model},
    {"a TensorFlow model", [](const std::string& /*path*/) { return true; }, open_tensorflow, true},
};

}  // namespace

std::unique_ptr<Source> open_source(const std::string& path, const Options& options) {
  report_progress("reading", 0);
  const Reader& reader =
      *std::ranges::find_if(kReaders, [&](const Reader& each) { return each.recognises(path); });
  if (!reader.has_tags && !options.tags.empty()) {
    throw UsageError(fmt::format("{} has no tags; drop --tag", reader.format));
  }
  // A model without signatures turns a key down, but all of its signatures is just the model.
  Options own = options;
  if (own.signature == kAllSignatures) own.signature.clear();
  return reader.open(path, own);
}

}  // namespace tensorferry
