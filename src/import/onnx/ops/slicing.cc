// Cutting tensors, joining and padding them.
#include "import/lowering/slicing.h"

#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"
#include "ir/families/spatial.h"

namespace tensorferry::onnx {
namespace {

/// Exporters write "to the end" as the largest int64, but some targets compute sizes in int32.
constexpr int64_t kFarthestBound = int64_t{1} << 30;

Dims slice_bounds(Builder& b, Value list, bool may_stay_far) {
  require(static_cast<bool>(list), "it lacks its starts or ends");
  if (may_stay_far && known_dims(list)) return b.dims_of(list);
  return b.dims_of(b.clamp(list, -kFarthestBound, kFarthestBound));
}

Value slice(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value axes = node.list("axes", 3);
  const bool are_known = !axes || axes.constant() != nullptr;
  const auto per_axis = [&](Value list, Dim usual) {
    return for_axes(b, Dims(x.rank(), usual), axes, slice_bounds(b, list, are_known));
  };
  lowering::StridedIndices indices{
      per_axis(node.list("starts", 1), 0),
      per_axis(node.list("ends", 2), are_known ? INT64_MAX : kFarthestBound),
      node.has_input(4) ? per_axis(node.list(4), 1) : Dims(x.rank(), 1)};
  require(x.rank() < 63, "the rank is {}", x.rank());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Dim& begin = indices.begin[axis];
    if (begin == 0 && indices.strides[axis] == 1) indices.begin_mask |= int64_t{1} << axis;
    // ONNX Runtime reads the largest integer as the far end, whichever way it steps.
    if (always_le(INT32_MAX, indices.end[axis])) indices.end_mask |= int64_t{1} << axis;
    // Unlike in Python, a start before the first element takes that on the way back.
    if (!always_lt(0, indices.strides[axis]) && !always_le(-1, begin)) {
      begin = max(max(begin, -kFarthestBound), -x.dim(axis));
    }
  }
  return lowering::take_selection(b, x, lowering::strided_selection(indices, x.shape()));
}

Values split_into_outputs(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis", 0);
  const Dim length = x.dim(axis);
  const int64_t count = node.output_count();
  require(node.integer("num_outputs", count) == count, "num_outputs is not its number of results");
  if (const Value sizes = node.list("split", 1); sizes && sizes.size() != 0) {
    return lowering::split_by(b, x, axis, b.dims_of(sizes, {.lower = 0}));
  }
  if (node.opset() < 18) return lowering::split_evenly(b, x, axis, count);
  Dims sizes(count, ceil_div(length, count));
  sizes.back() = length - sizes.front() * (count - 1);
  return lowering::split_by(b, x, axis, sizes);
}

Value concat(Builder& b, const SourceNode& node) {
  return b.concat(node.inputs(0, node.input_count()), node.integer("axis"));
}

/// Which element each place of a padded axis copies.
Value padding_sources(Builder& b, std::string_view mode, Dim size, Dim low, Dim high) {
  const Value places = b.iota(low + size + high, DType::kI32) - low;
  if (mode == "edge") return b.clamp(places, 0, size - 1);
  if (mode == "wrap") return b.apply(Op::kFloorMod, places, max(size, 1));
  const Dim period = max(2 * (size - 1), 1);
  const Value phase = b.apply(Op::kFloorMod, places, period);
  return b.min(phase, period - phase);
}

Value pad_with_copies(Builder& b, Value x, std::string_view mode, const Dims& low,
                      const Dims& high) {
  bool mirrors_once = mode == "reflect" && is_static(low) && is_static(high);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim widest = max(low[axis], high[axis]);
    if (widest != 0 && always_le(x.dim(axis), widest)) mirrors_once = false;
  }
  if (mirrors_once) return lowering::mirror_pad(b, x, low, high, /*symmetric=*/false);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (low[axis] == 0 && high[axis] == 0) continue;
    x = b.gather(x, padding_sources(b, mode, x.dim(axis), low[axis], high[axis]), axis);
  }
  return x;
}

/// A negative amount cuts. What is cut off is not copied, but a filler may be cut too.
Value pad(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Value pads = node.list("pads", 1);
  require(static_cast<bool>(pads), "it has no pads");
  const Dims amounts = b.dims_of(pads);
  const int64_t count = std::ssize(amounts) / 2;
  const Value axes = node.list(3);
  require(amounts.size() % 2 == 0 && (axes || count == x.rank()), "{} pads do not fit {}",
          amounts.size(), to_string(x.type()));
  Dims low = for_axes(b, Dims(x.rank(), 0), axes, part(amounts, 0, count));
  Dims high = for_axes(b, Dims(x.rank(), 0), axes, part(amounts, count, 2 * count));
  Dims start;
  Dims kept;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    start.push_back(max(-low[axis], 0));
    kept.push_back(x.dim(axis) - start.back() - max(-high[axis], 0));
    low[axis] = max(low[axis], 0);
    high[axis] = max(high[axis], 0);
  }
  const std::string_view mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const double filler = node.real("value", 0);
  if (mode != "constant") return pad_with_copies(b, b.slice(x, start, kept), mode, low, high);
  const bool has_filler = node.has_input(2) && node.input(2).size() != 0;
  const Value padded = b.pad(x, low, high, has_filler ? Arg(node.input(2)) : Arg(filler));
  for (int64_t axis = 0; axis < x.rank(); ++axis) kept[axis] = kept[axis] + low[axis] + high[axis];
  return b.slice(padded, start, kept);
}

Value center_crop_pad(Builder& b, const SourceNode& node) {
  Value x = node.input(0);
  const Value axes = node.list("axes", 2);
  const Dims sizes = for_axes(b, x.shape(), axes, node.sizes(1));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim added = sizes[axis] - x.dim(axis);
    const Dim low = floor_div(max(added, 0), 2) - floor_div(max(-added, 0), 2);
    x = pad_or_crop(b, x, axis, low, added - low);
  }
  return x;
}

Value triangle(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const Dim offset = node.has_input(1) ? node.dim(1) : 0;
  const Value diagonal = b.unsqueeze(b.iota(x.dim(-2)), 1) + offset;
  const Value columns = b.iota(x.dim(-1));
  const bool is_upper = node.flag("upper", true);
  return b.select(is_upper ? b.less_equal(diagonal, columns) : b.less_equal(columns, diagonal), x,
                  0);
}

Value reverse_sequence(Builder& b, const SourceNode& node) {
  return lowering::reverse_sequences(b, node.input(0), node.input(1), node.integer("batch_axis", 1),
                                     node.integer("time_axis", 0));
}

}  // namespace

void register_slicing(Registry& ops) {
  ops.add("Slice", slice);
  ops.add("Split", split_into_outputs);
  ops.add("Concat", concat);
  ops.add("Pad", pad);
  ops.add("CenterCropPad", center_crop_pad);
  ops.add("Trilu", triangle);
  ops.add("ReverseSequence", reverse_sequence);
}

}  // namespace tensorferry::onnx
