// Operations that rearrange the elements of one tensor.
#include <algorithm>

#include "import/keras/functions/arrays.h"
#include "import/keras/functions/invocation.h"
#include "import/lowering/shapes.h"
#include "import/lowering/slicing.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Value reshape(Builder& b, const Invocation& call) {
  const Value x = call.input();
  return b.reshape(x, lowering::resolve_wildcard(b, call[1].dims({.lower = -1}), x.shape()));
}

Value flatten(Builder& b, const Invocation& call) { return b.flatten(call.input()); }

Value expand_dims(Builder& b, const Invocation& call) {
  Value x = call.input();
  Ints axes = call["axis"].integers();
  for (int64_t& axis : axes) axis = normalize_axis(axis, x.rank() + std::ssize(axes));
  std::ranges::sort(axes);
  for (const int64_t axis : axes) x = b.unsqueeze(x, axis);
  return x;
}

Value squeeze(Builder& b, const Invocation& call) {
  const Value x = call.input();
  return call["axis"].is_none() ? lowering::squeeze_all(b, x)
                                : b.squeeze(x, call["axis"].integers());
}

Value transpose(Builder& b, const Invocation& call) {
  const Value x = call.input();
  Ints order = call["axes"].axes_of(x);
  if (call["axes"].is_none()) std::ranges::reverse(order);
  return b.transpose(x, order);
}

Value swap_axes(Builder& b, const Invocation& call) {
  return with_axes_swapped(b, call.input(), call["axis1"].integer(), call["axis2"].integer());
}

Value move_axes(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Ints from = call["source"].axes_of(x);
  const Ints to = call["destination"].axes_of(x);
  require(from.size() == to.size(), "its sources and destinations differ in number");
  const Ints places = chain(to, other_axes(to, x.rank()));
  return b.transpose(x, pick(chain(from, other_axes(from, x.rank())), inverse_permutation(places)));
}

Value flip(Builder& b, const Invocation& call) {
  return b.reverse(call.input(), call["axis"].axes_of(call.input()));
}

Value rotate(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Ints plane = call["axes"].is_none() ? Ints{0, 1} : call["axes"].axes_of(x);
  require(plane.size() == 2, "its axes are no pair");
  return quarter_turns(b, x, call["k"].integer(), plane[0], plane[1]);
}

Value roll(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const bool is_flat = call["axis"].is_none();
  Dims shifts = call["shift"].dims();
  Dims axes = is_flat ? Dims{0} : call["axis"].dims();
  if (shifts.size() == 1) shifts = Dims(axes.size(), shifts.front());
  if (axes.size() == 1) axes = Dims(shifts.size(), axes.front());
  const Operands operands{is_flat ? b.flatten(x) : x, b.vector(shifts), b.vector(axes)};
  return b.reshape(tensorflow_value(call.layer(), "Roll", operands), x.shape());
}

/// None, which the shape of a symbolic tensor has for an open size, keeps the size.
Value broadcast_to(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Parameters given = call["shape"].items();
  Dims shape = left_padded(x.shape(), std::ssize(given));
  require(shape.size() == given.size(), "its shape has fewer axes than {}", to_string(x.type()));
  for (size_t axis = 0; axis < given.size(); ++axis) {
    if (!given[axis].is_none()) shape[axis] = given[axis].size();
  }
  return b.broadcast_to(x, shape);
}

Value tile(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const Dims repeats = left_padded(call["repeats"].sizes(), x.rank());
  return b.tile(b.reshape(x, left_padded(x.shape(), std::ssize(repeats))), repeats);
}

Value repeat_each(Builder& b, const Invocation& call) {
  return repeat_elements(b, along(b, call.input(), call["axis"]), call["repeats"]);
}

/// A number or a pair for all axes, or a list with one of those for all axes or for each.
std::pair<Dims, Dims> pad_widths(const Parameter& given, int64_t rank) {
  const Parameters items = given.items();
  const bool is_nested = std::ranges::any_of(items, &Parameter::is_list);
  Dims amounts;
  for (int64_t axis = 0; axis < rank; ++axis) {
    require(!is_nested || items.size() == 1 || std::ssize(items) == rank,
            "it has widths for {} axes, not {}", items.size(), rank);
    const Dims pair = (is_nested ? items[items.size() == 1 ? 0 : axis] : given).sizes();
    require(pair.size() == 1 || pair.size() == 2, "it has {} widths for an axis", pair.size());
    amounts.insert(amounts.end(), {pair.front(), pair.back()});
  }
  return lowering::low_and_high(amounts);
}

Value pad(Builder& b, const Invocation& call) {
  const Value x = call.input();
  const auto [low, high] = pad_widths(call["pad_width"], x.rank());
  const std::string mode = call["mode"].text();
  if (mode == "reflect" || mode == "symmetric") {
    return lowering::mirror_pad(b, x, low, high, mode == "symmetric");
  }
  require(mode == "constant", "its mode '{}' is not supported", mode);
  const Value filler = call["constant_values"].optional(x.dtype());
  return b.pad(x, low, high, filler ? Arg(filler) : Arg(0));
}

}  // namespace

void register_shape_operations(Registry& ops) {
  define(ops, "BroadcastTo", "x, shape", partwise(broadcast_to));
  define(ops, "ExpandDims", "x, axis", partwise(expand_dims));
  define(ops, "Flip", "x, axis=None", partwise(flip));
  define(ops, "Fliplr", "x, axis=1", partwise(flip));
  define(ops, "Flipud", "x, axis=0", partwise(flip));
  define(ops, "Moveaxis", "x, source, destination", partwise(move_axes));
  define(ops, "Pad", "x, constant_values=None, pad_width, mode=constant", pad);
  define(ops, "Ravel", "x", partwise(flatten));
  define(ops, "Repeat", "x, repeats, axis=None", partwise(repeat_each));
  define(ops, "Reshape", "x, newshape|new_shape", partwise(reshape));
  define(ops, "Roll", "x, shift, axis=None", partwise(roll));
  define(ops, "Rot90", "array, k=1, axes=None", partwise(rotate));
  define(ops, "Squeeze", "x, axis=None", partwise(squeeze),
         "without axes, it must be known which sizes are 1");
  define(ops, "Swapaxes", "x, axis1, axis2", partwise(swap_axes));
  define(ops, "Tile", "x, repeats", partwise(tile));
  define(ops, "Transpose", "x, axes=None", partwise(transpose));
}

}  // namespace tensorferry::keras
