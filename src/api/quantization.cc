#include "api/quantization.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/writers.h"
#include "formats/common/damage.h"
#include "formats/common/encodings.h"
#include "formats/common/json.h"
#include "support/files.h"
#include "support/text.h"

namespace tensorferry {
namespace {

using quantizer::Calibration;
using quantizer::Precision;

constexpr int kRangesVersion = 1;

std::optional<DType> endpoint_dtype(const Options& options, Precision precision) {
  if (options.io.empty()) return std::nullopt;
  for (const DType dtype : {DType::kI8, DType::kU8, DType::kI16}) {
    if (options.io != name_of(dtype)) continue;
    if (dtype != DType::kI16 || precision == Precision::kInt16) return dtype;
    throw UsageError("--io int16 is for --quantize int16x8");
  }
  throw UsageError(fmt::format("--io takes int8, uint8 or int16, not '{}'", options.io));
}

Reals finite_numbers(const Json& list) {
  const auto numbers = list.is_null() ? Reals() : list.get<Reals>();
  const auto fits = [](double x) { return std::fabs(x) <= std::numeric_limits<float>::max(); };
  if (!std::ranges::all_of(numbers, fits)) damaged("a number is beyond float32");
  return numbers;
}

Reals positive_numbers(const Json& list) {
  const Reals numbers = finite_numbers(list);
  const auto fits = [](double x) { return x >= std::numeric_limits<float>::min(); };
  if (!std::ranges::all_of(numbers, fits)) damaged("a scale is not positive");
  return numbers;
}

quantizer::Range range_in(const Json& pair) {
  const Reals ends = finite_numbers(pair);
  if (ends.size() != 2 || ends[0] > ends[1]) damaged("a range is not a low and a high end");
  return {ends[0], ends[1]};
}

Precision precision_in(const Json& name) {
  if (name == "int8") return Precision::kInt8;
  if (name == "int16") return Precision::kInt16;
  if (name != "float") damaged("a precision is not int8, int16 or float");
  return Precision::kFloat;
}

Calibration calibration_in(const Json& root) {
  Calibration calibration;
  for (const auto& [name, each] : root.at("activations").items()) {
    calibration.activations[name] = {range_in(each.at("int8")), range_in(each.at("int16")),
                                     positive_numbers(json_member(each, {"channel_scales"}))};
  }
  for (const auto& [name, each] : root.at("layers").items()) {
    calibration.layers[name] = {
        each.at("checksum"), positive_numbers(json_member(each, {"scales"})),
        from_base64(each.value("integers", "")), finite_numbers(json_member(each, {"bias_shift"}))};
  }
  for (const auto& [name, each] : root.at("precisions").items()) {
    calibration.precisions[name] = precision_in(each);
  }
  return calibration;
}

}  // namespace

std::optional<quantizer::Scheme> quantization_scheme(const Options& options,
                                                     std::string_view target) {
  if (options.quantize.empty()) {
    if (options.io.empty() && options.ranges.empty()) return std::nullopt;
    throw UsageError(fmt::format("{} needs --quantize", options.io.empty() ? "--ranges" : "--io"));
  }
  if (options.quantize != "int8" && options.quantize != "int16x8") {
    throw UsageError(fmt::format("--quantize takes int8 or int16x8, not '{}'", options.quantize));
  }
  if (target != "onnx" && target != "tflite") {
    throw UsageError(fmt::format("--quantize is for onnx and tflite, not for {}", target));
  }
  if (!options.weights.empty()) {
    throw UsageError("--quantize makes the weights int8 too; leave --weights out");
  }
  if (options.runtime == "litert-gpu") {
    throw UsageError(
        "a GPU computes in floats, so --quantize would only cost accuracy; --weights int8 makes "
        "the file as small");
  }
  const Precision precision = options.quantize == "int8" ? Precision::kInt8 : Precision::kInt16;
  return quantizer::Scheme{precision, endpoint_dtype(options, precision),
                           options.runtime == kMicroRuntime};
}

Calibration read_calibration(const std::string& path) {
  const Bytes content = map_file(path);
  try {
    return reading_json([&] {
      const Json root = is_json_object(content.view()) ? Json::parse(content.view()) : Json();
      const Json& version = json_member(root, {"tensorferry_ranges"});
      if (version.is_null()) {
        throw FileError(fmt::format(
            "'{}' does not hold ranges; samples go to --data, which saves the ranges", path));
      }
      if (version != kRangesVersion) {
        throw FileError(fmt::format("'{}' is from a later version of tensorferry", path));
      }
      Calibration calibration = calibration_in(root);
      calibration.file = path;
      return calibration;
    });
  } catch (const Damage& damage) {
    throw FileError(
        fmt::format("'{}' is damaged: {}; pass --data to calibrate anew", path, damage.what()));
  }
}

}  // namespace tensorferry
