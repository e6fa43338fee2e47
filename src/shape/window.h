#pragma once

#include <string>
#include <vector>

#include "shape/dim.h"

namespace tensorferry {

/// How a kernel slides along one spatial axis. Padding is always explicit, and may be symbolic.
struct WindowAxis {
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t rate = 1;
  Dim low = 0;
  Dim high = 0;

  /// The cells from the first tap to the last.
  [[nodiscard]] int64_t extent() const;
  [[nodiscard]] bool is_padded() const { return low != 0 || high != 0; }
  /// Negative where the padded input is shorter than the extent by more than a stride.
  [[nodiscard]] Dim output_size(Dim input) const;
  /// This window with TensorFlow's SAME padding: ceil(input/stride) outputs, the odd cell last.
  [[nodiscard]] WindowAxis same_padded(Dim input) const;
  bool operator==(const WindowAxis&) const = default;
};

/// Shared by convolution, pooling, Patches and Fold.
using Window = std::vector<WindowAxis>;

Window without_padding(Window window);
bool has_static_padding(const Window& window);
/// One field of every axis, such as `&WindowAxis::stride`.
template <typename Field>
std::vector<Field> each_axis(const Window& window, Field WindowAxis::* field) {
  std::vector<Field> values;
  for (const WindowAxis& axis : window) values.push_back(axis.*field);
  return values;
}
/// The number of cells that one position of the window reads.
int64_t tap_count(const Window& window);
std::string to_string(const Window& window);

}  // namespace tensorferry
