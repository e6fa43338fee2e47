#include "import/keras/functions/subscripts.h"

#include "import/lowering/slicing.h"
#include "ir/families/indexing.h"

namespace tensorferry::keras {
namespace {

/// Each has a bit in the masks of a strided slice.
constexpr size_t kMostIndices = 32;

bool has_class(const Parameter& index, std::string_view name) {
  const std::optional<Parameter> own = index.entry("class_name");
  return own && own->text() == name;
}

/// A part of a slice. Keras 2 writes the parts alone, and Keras 3 as the config of an object.
std::optional<Dim> part_of_slice(const Parameter& slice, std::string_view key) {
  const std::optional<Parameter> given = slice.entry("config").value_or(slice).entry(key);
  if (!given || given->is_none()) return std::nullopt;
  return given->dim();
}

void add_index(const Parameter& index, lowering::StridedIndices& indices) {
  const int64_t bit = int64_t{1} << indices.begin.size();
  std::optional<Dim> start = 0;
  std::optional<Dim> stop = 0;
  Dim step = 1;
  if (index.is_none()) {
    indices.new_axis_mask |= bit;
  } else if (has_class(index, "__ellipsis__")) {
    indices.ellipsis_mask |= bit;
  } else if (has_class(index, "__slice__") || index.entry("start")) {
    start = part_of_slice(index, "start");
    stop = part_of_slice(index, "stop");
    step = part_of_slice(index, "step").value_or(1);
  } else {
    require(!index.is_list(), "a list of indices is not supported among its indices");
    indices.shrink_axis_mask |= bit;
    start = index.dim();
    stop = *start + 1;
  }
  if (!start) indices.begin_mask |= bit;
  if (!stop) indices.end_mask |= bit;
  indices.begin.push_back(start.value_or(0));
  indices.end.push_back(stop.value_or(0));
  indices.strides.push_back(step);
}

}  // namespace

Value subscript(Builder& b, Value x, const Parameter& key) {
  if (key.is_tensor() && key.tensor().dtype() == DType::kBool) {
    return boolean_mask(b, x, key.tensor());
  }
  const Parameters items = key.items();
  require(items.size() <= kMostIndices, "it has more than {} indices", kMostIndices);
  lowering::StridedIndices indices;
  for (const Parameter& index : items) add_index(index, indices);
  return lowering::take_selection(b, x, lowering::strided_selection(indices, x.shape()));
}

Value boolean_mask(Builder& b, Value x, Value mask, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  const Value rows = b.reshape_axes(x, axis, mask.rank(), {mask.size()});
  return b.gather(rows, true_places(b, b.flatten(b.cast(mask, DType::kBool))), axis);
}

}  // namespace tensorferry::keras
