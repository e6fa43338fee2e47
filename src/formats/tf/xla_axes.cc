#include "formats/tf/xla_axes.h"

#include <algorithm>
#include <numeric>

#include "formats/common/damage.h"
#include "formats/common/wire.h"
#include "formats/tf/fields.h"
#include "support/errors.h"

namespace tensorferry::tf {
namespace {

enum class DotField : uint32_t {
  kLeftContracted = 1,
  kRightContracted = 2,
  kLeftBatch = 3,
  kRightBatch = 4,
};

enum class IndexingField : uint32_t {
  kWindow = 1,
  kCollapsed = 2,
  kIndexed = 3,
  kIndexVector = 4,
  kOperandBatch = 5,
  kIndexBatch = 6,
};

template <typename Field>
std::vector<int64_t> listed_axes(std::string_view message, Field field) {
  std::vector<int64_t> axes;
  for (Message<Field> reader(message); reader.next();) {
    if (reader.field() != field) continue;
    for (std::string_view list = reader.varints(); !list.empty();)
      axes.push_back(take_varint(list));
  }
  return axes;
}

/// The repeated field `space`, then the two single ones.
std::vector<int64_t> axes_of(std::string_view message, ConvolutionField space,
                             ConvolutionField first, ConvolutionField second) {
  std::vector<int64_t> axes = listed_axes(message, space);
  axes.insert(axes.end(), {integer_of(message, first), integer_of(message, second)});
  std::vector<int64_t> all(axes.size());
  std::iota(all.begin(), all.end(), 0);
  require(std::ranges::is_permutation(axes, all), "dimension_numbers does not name each axis once");
  return axes;
}

std::vector<int64_t> batch_first(std::vector<int64_t> axes) {
  std::rotate(axes.begin(), axes.end() - 2, axes.end() - 1);
  return axes;
}

}  // namespace

ConvolutionAxes parse_convolution_axes(std::string_view message) {
  using enum ConvolutionField;
  try {
    return {batch_first(axes_of(message, kInputSpace, kInputBatch, kInputChannels)),
            axes_of(message, kFilterSpace, kFilterInput, kFilterOutput),
            batch_first(axes_of(message, kOutputSpace, kOutputBatch, kOutputChannels))};
  } catch (const Damage&) {
    refuse("dimension_numbers is damaged");
  }
}

DotAxes parse_dot_axes(std::string_view message) {
  using enum DotField;
  try {
    return {listed_axes(message, kLeftContracted), listed_axes(message, kRightContracted),
            listed_axes(message, kLeftBatch), listed_axes(message, kRightBatch)};
  } catch (const Damage&) {
    refuse("dimension_numbers is damaged");
  }
}

SliceAxes parse_slice_axes(std::string_view message) {
  using enum IndexingField;
  try {
    return {listed_axes(message, kWindow),       listed_axes(message, kCollapsed),
            listed_axes(message, kOperandBatch), listed_axes(message, kIndexBatch),
            listed_axes(message, kIndexed),      integer_of(message, kIndexVector)};
  } catch (const Damage&) {
    refuse("dimension_numbers is damaged");
  }
}

}  // namespace tensorferry::tf
