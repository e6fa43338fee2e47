#include "import/lowering/hlo/sliding.h"

#include <algorithm>

#include "support/errors.h"

namespace tensorferry::lowering::hlo {

Dim Slide::positions(Dim padded) const { return max(floor_div(padded - extent(), stride) + 1, 0); }

bool Slide::is_still() const {
  return size == 1 && stride == 1 && !is_padded() && padding.interior == 0;
}

WindowAxis Slide::fixed() const { return {size.value(), stride, rate, padding.low, padding.high}; }

Slides slides_from(const WindowLists& lists) {
  const size_t count = lists.sizes.size();
  const auto fits = [&](const auto& list, size_t each) {
    return list.empty() || list.size() == count * each;
  };
  require(fits(lists.strides, 1) && fits(lists.padding, 2) && fits(lists.input_dilations, 1) &&
              fits(lists.window_dilations, 1),
          "the strides, padding and dilations do not fit a window of {} axes", count);
  Slides slides(count);
  for (size_t i = 0; i < count; ++i) {
    Slide& slide = slides[i];
    slide.size = lists.sizes[i];
    if (!lists.strides.empty()) slide.stride = lists.strides[i];
    if (!lists.window_dilations.empty()) slide.rate = lists.window_dilations[i];
    if (!lists.padding.empty()) slide.padding = {lists.padding[2 * i], lists.padding[2 * i + 1]};
    if (!lists.input_dilations.empty()) slide.padding.interior = lists.input_dilations[i] - 1;
    require(!always_lt(slide.size, 1) && slide.stride > 0 && slide.rate > 0 &&
                !always_lt(slide.padding.interior, 0),
            "a window's size, stride or dilation is not positive");
    if (slide.size == 1) slide.rate = 1;
  }
  return slides;
}

Value apply_padding(Builder& b, Value x, Slides& slides, const Arg& filler, bool keeps_margins) {
  std::vector<Padding> applied;
  for (Slide& slide : slides) {
    const auto kept = [&](Dim margin) { return keeps_margins ? max(margin, 0) : 0; };
    const Padding all = slide.padding;
    slide.padding = {kept(all.low), kept(all.high)};
    applied.push_back({all.low - slide.padding.low, all.high - slide.padding.high, all.interior});
  }
  return pad(b, x, applied, filler);
}

Taps taps_of(Builder& b, Value x, const Slides& slides) {
  Taps taps{x, {}};
  int64_t axis = 0;
  for (const Slide& slide : slides) {
    if (!slide.is_still()) {
      const Value starts = b.iota(slide.positions(taps.elements.dim(axis))) * slide.stride;
      const Value column = b.unsqueeze(starts, 1);
      taps.elements = b.gather(taps.elements, column + b.iota(slide.size) * slide.rate, axis);
      taps.axes.push_back(++axis);
    }
    ++axis;
  }
  return taps;
}

}  // namespace tensorferry::lowering::hlo
