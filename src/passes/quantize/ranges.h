#pragma once

#include "passes/quantize/placement.h"

namespace tensorferry::quantizer {

/// The integers that a tensor is held in.
struct Grid {
  Quantization q;
  DType dtype = DType::kI8;

  [[nodiscard]] double step() const { return q.scales.front(); }
  [[nodiscard]] Range range() const;
};

/// The finest that has 0 and all of the range. For int16 it is symmetric, as kernels ask.
Grid grid_over(Range range, DType dtype);

/// The grid that training or a kernel has chosen, or none if that is up to calibration.
std::optional<Grid> fixed_grid(const Activation& activation, DType dtype);

/// A calibration, laid over the activations of one graph.
class Ranges {
 public:
  /// Throws UsageError if the two do not fit.
  Ranges(const Placement& placement, const Calibration* calibration);

  /// Those of the value's activation.
  [[nodiscard]] Range range_of(Value x, DType dtype) const;
  [[nodiscard]] Grid grid_of(Value x, DType dtype) const;
  /// What its channels are divided by. Empty if they are not.
  [[nodiscard]] const Reals& channel_scales(Value x) const;
  /// Null if its weights are left to the nearest integer.
  [[nodiscard]] const Calibration::Layer* rounding_of(const Layer& layer) const;

 private:
  [[noreturn]] void report_misfit(const std::string& name, std::string_view what) const;
  void adopt(const Activation& activation, const Calibration::Activation& found);
  void check(const Layer& layer) const;

  const Placement& placement_;
  const Calibration* calibration_;
  std::vector<const Calibration::Activation*> found_;  // Null where it has none.
  std::map<int, Reals> scales_by_group_;
};

}  // namespace tensorferry::quantizer
