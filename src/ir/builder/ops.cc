// The builder's typed way to spell each op.
#include "ir/axes.h"
#include "ir/builder.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

Ints normalize_axes(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis = normalize_axis(axis, rank);
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

const Value& first_value(std::initializer_list<Arg> args) {
  for (const Arg& arg : args) {
    if (const auto* value = std::get_if<Value>(&arg.content)) return *value;
  }
  throw std::logic_error("an elementwise op needs one operand that has a dtype");
}

Value apply_operator(Op op, const Arg& x, const Arg& y) {
  return first_value({x, y}).node->builder->apply(op, x, y);
}

}  // namespace

Value Builder::constant(Tensor tensor) {
  return make(Op::kConstant, {}, ConstantAttrs{.value = std::move(tensor)});
}

Value Builder::scalar(DType dtype, const Arg& number) {
  if (const auto* value = std::get_if<Value>(&number.content)) return *value;
  // The only number that a string is asked to be is zero, which TensorFlow takes to be empty.
  if (dtype == DType::kString) return constant(Tensor::of_strings({}, {""}));
  if (const auto* dim = std::get_if<Dim>(&number.content)) return dims(dtype, {}, {*dim});
  return constant(Tensor::of_reals(dtype, {}, {std::get<double>(number.content)}));
}

Value Builder::full(DType dtype, const Dims& shape, const Arg& number) {
  return broadcast_to(scalar(dtype, number), shape);
}

Value Builder::dims(DType dtype, const Ints& shape, const Dims& elements) {
  if (is_static(elements)) return constant(Tensor::of_ints(dtype, shape, to_ints(elements)));
  if (!is_index(dtype)) return cast(dims(DType::kI64, shape, elements), dtype);
  return make(Op::kDims, {}, DimsAttrs{.elements = elements, .shape = shape, .dtype = dtype});
}

Value Builder::vector(const Dims& elements, DType dtype) {
  return dims(dtype, {std::ssize(elements)}, elements);
}

Value Builder::iota(Dim size, DType dtype) {
  return cast(make(Op::kIota, {}, ShapeAttrs{.shape = {size}}), dtype);
}

Value Builder::assume(Value x, Dims shape) {
  return make(Op::kAssume, {x}, ShapeAttrs{.shape = std::move(shape)});
}

Values Builder::operands(std::initializer_list<Arg> args) {
  const DType dtype = first_value(args).dtype();
  Values values;
  for (const Arg& arg : args) values.push_back(scalar(dtype, arg));
  return values;
}

Value Builder::apply(Op op, const Arg& x) { return make(op, operands({x})); }

Value Builder::apply(Op op, const Arg& x, const Arg& y) { return make(op, operands({x, y})); }

Value Builder::select(Value condition, const Arg& then, const Arg& otherwise) {
  return make(Op::kSelect, chain({condition}, operands({then, otherwise})));
}

Value Builder::clamp(Value x, const Arg& lowest, const Arg& highest) {
  return make(Op::kClamp, operands({x, lowest, highest}));
}

Value Builder::cast(Value x, DType dtype) {
  return make(Op::kCast, {x}, CastAttrs{.dtype = dtype});
}

Value Builder::reshape(Value x, Dims shape) {
  return make(Op::kReshape, {x}, ShapeAttrs{.shape = std::move(shape)});
}

Value Builder::reshape_axes(Value x, int64_t first, int64_t count, const Dims& sizes) {
  if (first < 0) first += x.rank();
  require(first >= 0 && first + count <= x.rank(), "{} has too few axes", to_string(x.type()));
  return reshape(x,
                 chain(part(x.shape(), 0, first), sizes, part(x.shape(), first + count, x.rank())));
}

Value Builder::unsqueeze(Value x, int64_t axis) {
  return reshape_axes(x, normalize_axis(axis, x.rank() + 1), 0, {1});
}

Value Builder::squeeze(Value x, const Ints& axes) {
  return reshape(x, pick(x.shape(), other_axes(normalize_axes(axes, x.rank()), x.rank())));
}

Value Builder::transpose(Value x, Ints perm) {
  for (int64_t& axis : perm) axis = normalize_axis(axis, x.rank());
  return make(Op::kTranspose, {x}, TransposeAttrs{.perm = std::move(perm)});
}

Value Builder::move_axis(Value x, int64_t from, int64_t to) {
  from = normalize_axis(from, x.rank());
  Ints perm = other_axes({from}, x.rank());
  perm.insert(perm.begin() + normalize_axis(to, x.rank()), from);
  return transpose(x, perm);
}

Value Builder::broadcast_to(Value x, Dims shape) {
  return make(Op::kBroadcast, {x}, ShapeAttrs{.shape = std::move(shape)});
}

Value Builder::tile(Value x, Dims multiples) {
  return make(Op::kTile, {x}, TileAttrs{.multiples = std::move(multiples)});
}

Value Builder::slice(Value x, Dims start, Dims size, Ints step) {
  if (step.empty()) step.assign(start.size(), 1);
  return make(
      Op::kSlice, {x},
      SliceAttrs{.start = std::move(start), .size = std::move(size), .step = std::move(step)});
}

Value Builder::slice_axis(Value x, int64_t axis, Dim start, Dim size, int64_t step) {
  axis = normalize_axis(axis, x.rank());
  Dims starts(x.rank(), 0);
  Dims sizes = x.shape();
  Ints steps(x.rank(), 1);
  starts[axis] = start;
  sizes[axis] = size;
  steps[axis] = step;
  return slice(x, starts, sizes, steps);
}

Value Builder::take(Value x, int64_t axis, Dim index) {
  return squeeze(slice_axis(x, axis, index, 1), {axis});
}

Value Builder::reverse(Value x, const Ints& axes) {
  return make(Op::kReverse, {x}, AxesAttrs{.axes = normalize_axes(axes, x.rank())});
}

Value Builder::pad(Value x, Dims low, Dims high, const Arg& filler) {
  return make(Op::kPad, {x, reshape(scalar(x.dtype(), filler), {})},
              PadAttrs{.low = std::move(low), .high = std::move(high)});
}

Value Builder::pad_axis(Value x, int64_t axis, Dim low, Dim high, const Arg& filler) {
  axis = normalize_axis(axis, x.rank());
  Dims lows(x.rank(), 0);
  Dims highs(x.rank(), 0);
  lows[axis] = low;
  highs[axis] = high;
  return pad(x, lows, highs, filler);
}

Value Builder::concat(Values parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to concatenate");
  axis = normalize_axis(axis, parts.front().rank());
  return make(Op::kConcat, std::move(parts), AxisAttrs{.axis = axis});
}

Value Builder::stack(Values parts, int64_t axis) {
  for (Value& piece : parts) piece = unsqueeze(piece, axis);
  return concat(std::move(parts), axis);
}

Value Builder::gather(Value x, Value indices, int64_t axis) {
  if (!is_index(indices.dtype())) indices = cast(indices, DType::kI64);
  return make(Op::kGather, {x, indices}, AxisAttrs{.axis = normalize_axis(axis, x.rank())});
}

Value Builder::gather_elements(Value x, Value indices, int64_t axis) {
  return make(Op::kGatherElements, {x, cast(indices, DType::kI64)},
              AxisAttrs{.axis = normalize_axis(axis, x.rank())});
}

Value Builder::gather_nd(Value x, Value indices, int64_t batch_dims) {
  return make(Op::kGatherNd, {x, cast(indices, DType::kI64)},
              GatherNdAttrs{.batch_dims = batch_dims});
}

Value Builder::scatter_nd(Value x, Value indices, Value updates, Combine combine) {
  return make(Op::kScatterNd, {x, cast(indices, DType::kI64), updates},
              ScatterAttrs{.combine = combine});
}

Value Builder::reduce(Op op, Value x, const Ints& axes, bool keep_dims) {
  const Value kept = make(op, {x}, AxesAttrs{.axes = normalize_axes(axes, x.rank())});
  return keep_dims ? kept : squeeze(kept, axes);
}

Value Builder::cumsum(Value x, int64_t axis, bool exclusive, bool reverse) {
  return make(
      Op::kCumSum, {x},
      CumSumAttrs{
          .axis = normalize_axis(axis, x.rank()), .exclusive = exclusive, .reverse = reverse});
}

Values Builder::top_k(Value x, Dim k, bool largest) {
  return make_all(Op::kTopK, {x}, TopKAttrs{.k = k, .largest = largest});
}

Value Builder::softmax(Value x, int64_t axis, Op op) {
  return make(op, {x}, AxisAttrs{.axis = normalize_axis(axis, x.rank())});
}

Value Builder::matmul(Value x, Value y) { return make(Op::kMatMul, {x, y}); }

Value Builder::conv(Value x, Value filter, Window window, int64_t groups) {
  return make(Op::kConv, {x, filter}, ConvAttrs{.window = std::move(window), .groups = groups});
}

Value Builder::conv_transpose(Value x, Value filter, Window window, const Dims& sizes,
                              int64_t groups) {
  require(sizes.size() == window.size(), "a window of {} axes slides over {}", window.size(),
          sizes.size());
  // The op itself only crops its full result, so the sizes become the crops at the high end.
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    axis.high = (x.dim(i + 1) - 1) * axis.stride + axis.extent() - axis.low - sizes[i];
  }
  return make(Op::kConvTranspose, {x, filter},
              ConvAttrs{.window = std::move(window), .groups = groups});
}

Value Builder::pool(Op op, Value x, Window window) {
  return make(op, {x}, WindowAttrs{.window = std::move(window)});
}

Value Builder::patches(Value x, Window window) {
  return make(Op::kPatches, {x}, WindowAttrs{.window = std::move(window)});
}

Value Builder::fold(Value x, Window window, Dims sizes) {
  return make(Op::kFold, {x}, FoldAttrs{.window = std::move(window), .sizes = std::move(sizes)});
}

Value operator+(const Arg& x, const Arg& y) { return apply_operator(Op::kAdd, x, y); }
Value operator-(const Arg& x, const Arg& y) { return apply_operator(Op::kSub, x, y); }
Value operator*(const Arg& x, const Arg& y) { return apply_operator(Op::kMul, x, y); }
Value operator/(const Arg& x, const Arg& y) { return apply_operator(Op::kDiv, x, y); }
Value operator-(Value x) { return x.node->builder->apply(Op::kNeg, x); }
Value operator&(Value x, Value y) { return apply_operator(Op::kAnd, x, y); }
Value operator|(Value x, Value y) { return apply_operator(Op::kOr, x, y); }
Value operator~(Value x) { return x.node->builder->apply(Op::kNot, x); }

}  // namespace tensorferry
