#include "shape/window.h"

#include <algorithm>

#include "support/checked.h"
#include "support/text.h"

namespace tensorferry {

int64_t WindowAxis::extent() const { return checked_add(checked_mul(kernel - 1, rate), 1); }

Dim WindowAxis::output_size(Dim input) const {
  if (*this == same_padded(input)) return ceil_div(input, stride);
  return floor_div(input + low + high - extent(), stride) + 1;
}

WindowAxis WindowAxis::same_padded(Dim input) const {
  const Dim total = max(Dim(extent() - 1) - floor_mod(input - 1, stride), 0);
  const Dim before = floor_div(total, 2);
  return {kernel, stride, rate, before, total - before};
}

Window without_padding(Window window) {
  for (WindowAxis& axis : window) axis.low = axis.high = 0;
  return window;
}

bool has_static_padding(const Window& window) {
  return std::ranges::all_of(window, [](const WindowAxis& axis) {
    return axis.low.is_constant() && axis.high.is_constant();
  });
}

int64_t tap_count(const Window& window) {
  return product(to_dims(each_axis(window, &WindowAxis::kernel))).value();
}

std::string to_string(const Window& window) {
  return join_shown(
      window,
      [](const WindowAxis& axis) {
        return fmt::format("(kernel {} stride {} rate {} pad {}, {})", axis.kernel, axis.stride,
                           axis.rate, axis.low.str(), axis.high.str());
      },
      "x");
}

}  // namespace tensorferry
