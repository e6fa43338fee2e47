#include "passes/quantize/ranges.h"

#include <algorithm>
#include <cmath>

#include "passes/quantize/weights.h"
#include "support/errors.h"

namespace tensorferry::quantizer {

Range Grid::range() const {
  const auto [lowest, highest] = integer_range(dtype);
  const int64_t zero = q.zero_points.front();
  return {static_cast<double>(lowest - zero) * step(),
          static_cast<double>(highest - zero) * step()};
}

Grid grid_over(Range range, DType dtype) {
  // Products of two steps must still be normal numbers.
  constexpr double kLeastStep = 0x1p-40;
  const auto [lowest, highest] = integer_range(dtype);
  const double low = std::min(range.low, 0.0);
  const double high = low == 0 && range.high <= 0 ? 1 : std::max(range.high, 0.0);
  const auto grid = [&](double step, int64_t zero) {
    return Grid{{{static_cast<float>(std::max(step, kLeastStep))}, {zero}}, dtype};
  };
  if (dtype == DType::kI16) return grid(std::max(-low, high) / static_cast<double>(highest), 0);
  const auto steps = static_cast<double>(highest - lowest);
  const double below = std::nearbyint(-low / (high - low) * steps);
  return grid((high - low) / steps, lowest + static_cast<int64_t>(below));
}

std::optional<Grid> fixed_grid(const Activation& activation, DType dtype) {
  const bool is_wide = dtype == DType::kI16;
  if (const Node* node = activation.trained) {
    const DType own = node->op == Op::kQuantize ? node->type().dtype : node->input(0).dtype();
    const Quantization q = quantization_of(*node);
    const Grid grid{own == DType::kU8 ? as_signed(q) : q};
    return is_wide ? grid_over(grid.range(), dtype) : grid;
  }
  switch (activation.form) {
    case IntegerForm::kUnit:
      return is_wide ? Grid{{{0x1p-15}, {0}}, dtype} : Grid{{{0x1p-8}, {INT8_MIN}}};
    case IntegerForm::kSignedUnit:
      return Grid{{{is_wide ? 0x1p-15 : 0x1p-7}, {0}}, dtype};
    case IntegerForm::kLogarithms:
      return is_wide ? Grid{{{0x1p-10}, {0}}, dtype} : Grid{{{0x1p-4}, {INT8_MAX}}};
    default:
      return std::nullopt;
  }
}

Ranges::Ranges(const Placement& placement, const Calibration* calibration)
    : placement_(placement), calibration_(calibration) {
  static const Calibration::Activation kMadeUp{{-1, 1}, {-1, 1}};
  for (const Activation& activation : placement.activations) {
    found_.push_back(calibration == nullptr ? &kMadeUp : nullptr);
    if (calibration == nullptr) continue;
    const auto entry = calibration->activations.find(activation.name);
    if (entry != calibration->activations.end()) adopt(activation, entry->second);
  }
  if (calibration == nullptr || calibration->file.empty()) return;
  for (const Layer& layer : placement.layers) check(layer);
}

void Ranges::adopt(const Activation& activation, const Calibration::Activation& found) {
  found_.back() = &found;
  const Reals& scales = found.channel_scales;
  const int group = placement_.group_of(activation.observed);
  const bool fits = group == kNoIndex
                        ? scales.empty()
                        : scales_by_group_.try_emplace(group, scales).first->second == scales &&
                              (scales.empty() || activation.observed.dim(-1) == std::ssize(scales));
  if (!fits) report_misfit(activation.name, "other channel scales");
}

void Ranges::check(const Layer& layer) const {
  const auto entry = calibration_->layers.find(layer.name);
  if (entry == calibration_->layers.end()) report_misfit(layer.name, "no weights");
  const auto& [checksum, scales, integers, shift] = entry->second;
  const int64_t channels = layer.weights().shape()[layer.channel_axis()];
  const bool fits = (shift.empty() || std::ssize(shift) == channels) &&
                    (scales.empty() || (std::ssize(scales) == channels &&
                                        std::ssize(integers) == layer.weights().size()));
  if (!fits || checksum != checksum_of(layer)) report_misfit(layer.name, "other weights");
}

void Ranges::report_misfit(const std::string& name, std::string_view what) const {
  if (calibration_->file.empty()) {
    throw UsageError(fmt::format(
        "--quantize needs the range of '{}': pass samples with --data, or a saved calibration "
        "with --ranges",
        name));
  }
  throw UsageError(fmt::format(
      "'{}' has {} for '{}', so it was made for another model, or with other options; pass --data "
      "to calibrate anew",
      calibration_->file, what, name));
}

Range Ranges::range_of(Value x, DType dtype) const {
  const int index = placement_.activation_of(x);
  if (found_.at(index) == nullptr) report_misfit(placement_.activations[index].name, "no range");
  const Range range = dtype == DType::kI16 ? found_[index]->int16 : found_[index]->int8;
  // A range within the bounds implies them, which saves a kernel.
  const Range bounds = placement_.activations[index].bounds;
  if (!found_[index]->channel_scales.empty()) return range;
  return {std::max(range.low, bounds.low), std::min(range.high, bounds.high)};
}

Grid Ranges::grid_of(Value x, DType dtype) const {
  const auto fixed = fixed_grid(placement_.activations.at(placement_.activation_of(x)), dtype);
  return fixed ? *fixed : grid_over(range_of(x, dtype), dtype);
}

const Reals& Ranges::channel_scales(Value x) const {
  static const Reals kNone;
  const auto found = scales_by_group_.find(placement_.group_of(x));
  return found == scales_by_group_.end() ? kNone : found->second;
}

const Calibration::Layer* Ranges::rounding_of(const Layer& layer) const {
  if (calibration_ == nullptr) return nullptr;
  const auto found = calibration_->layers.find(layer.name);
  return found == calibration_->layers.end() ? nullptr : &found->second;
}

}  // namespace tensorferry::quantizer
