#pragma once

#include <map>
#include <optional>
#include <string>

#include "ir/tensor.h"

namespace tensorferry::quantizer {

/// From the narrowest to the widest.
enum class Precision { kInt8, kInt16, kFloat };

struct Range {
  double low = 0;
  double high = 0;
};

/// What samples have shown of a model. The names are those of `Placement`.
struct Calibration {
  struct Activation {
    /// Both are of the tensor once it is divided by `channel_scales`.
    Range int8;
    Range int16;
    /// Empty unless it is equalized.
    Reals channel_scales;
  };

  /// For a layer whose input is equalized, and whose output is not yet.
  struct Layer {
    /// Of the float weights, so that a model that was trained further is noticed.
    uint32_t checksum = 0;
    /// Both are empty if each weight goes to the nearest integer.
    Reals scales;
    std::string integers;
    /// Empty, or what to add to the bias of each channel.
    Reals bias_shift;
  };

  std::string file;
  std::map<std::string, Activation> activations;
  std::map<std::string, Layer> layers;
  /// By source node. Those that are left out have the scheme's.
  std::map<std::string, Precision> precisions;
};

struct Scheme {
  Precision precision = Precision::kInt8;
  /// Of the float inputs and outputs, unless they stay float.
  std::optional<DType> io;
  /// Whether the runtime is to get integer kernels even where floats would be closer.
  bool integers_only = false;
  /// Null if only obstacles are looked for, so that any ranges will do.
  const Calibration* calibration = nullptr;
};

}  // namespace tensorferry::quantizer
