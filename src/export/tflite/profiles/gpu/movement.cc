// Ops that move data, and scatters.
#include <cmath>

#include "export/tflite/gpu_faults.h"
#include "export/tflite/profiles/fixed_forms.h"
#include "export/tflite/profiles/gpu/parts.h"
#include "ir/axes.h"

namespace tensorferry::tflite::gpu {
namespace {

/// Of a row and an update. Each pair takes an element of a table that is computed in every run.
constexpr int64_t kMostScatterPairs = int64_t{1} << 26;

/// The filler becomes a part of the shader's text, in which infinity has no spelling. And a batch
/// of one is no axis to the kernel, so it is repeated and not padded.
bool pads_rightly(const Node& node, DType /*dtype*/) {
  const Value x = node.input(0);
  const bool grows_batch = x.rank() == 4 && x.dim(0) == 1 && node.type().shape.front() != 1;
  return !grows_batch && std::isfinite(node.input(1).single_number().value_or(NAN));
}

bool reflects(const Node& node, DType /*dtype*/) { return node.as<PadAttrs>().symmetric == false; }

/// REVERSE_V2 turns the spare lanes round with the others.
Values gather_lanes_backwards(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Ints& axes = node.as<AxesAttrs>().axes;
  const int64_t count = x.dim(-1).value();
  if (axes.back() != x.rank() - 1 || count % kGpuLanes == 0) return {};
  const Value others = b.reverse(x, part(axes, 0, std::ssize(axes) - 1));
  return {b.gather(others, count - 1 - b.iota(count, DType::kI32), -1)};
}

Values gather_by_list(Builder& b, const Node& node) {
  const Value indices = node.input(1);
  if (indices.rank() == 1) return {};
  return {b.reshape(b.make(node.op, {node.input(0), b.flatten(indices)}, node.attrs),
                    node.type().shape)};
}

/// SLICE takes only a constant start.
Values gather_from_computed_start(Builder& b, const Node& node) {
  const auto& [start, size, step] = node.as<SliceAttrs>();
  if (is_static(start)) return {};
  Value x = node.input(0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    x = start[axis].is_constant()
            ? b.slice_axis(x, axis, start[axis], size[axis], step[axis])
            : b.gather(x, b.iota(size[axis], DType::kI32) * step[axis] + start[axis], axis);
  }
  return {x};
}

/// Each row looks at every update, to see whether that is meant for it.
Value scatter_by_comparing(Builder& b, const RowScatter& scatter, Combine combine) {
  const auto& [x, rows, updates] = scatter;
  const Dim count = x.dim(0);
  if ((count * rows.dim(0)).value() > kMostScatterPairs) {
    throw Refusal(fmt::format("a GPU scatters by comparing each of {} rows with each of {} "
                              "indices, which are too many",
                              count.str(), rows.dim(0).str()),
                  "cut it away with --inputs or --outputs");
  }
  const Value own = b.unsqueeze(b.iota(count, DType::kI32), 1);
  const Value is_meant = b.equal(own, b.cast(rows, DType::kI32));
  if (combine == Combine::kReplace) {
    const Value sources = b.select(is_meant, b.iota(rows.dim(0), DType::kI32) + count, own);
    return b.gather(b.concat({x, updates}, 0), b.reduce(Op::kReduceMax, sources, {1}), 0);
  }
  const Value terms = b.reshape(updates, {rows.dim(0), product(part(x.shape(), 1, x.rank()))});
  return x + b.reshape(b.matmul(b.cast(is_meant, x.dtype()), terms), x.shape());
}

Values scatter_without_kernel(Builder& b, const Node& node) {
  if (const Value summed = scatter_by_gathering(b, node)) return {summed};
  const Combine combine = node.as<ScatterAttrs>().combine;
  const RowScatter scatter = as_row_scatter(b, node);
  const bool is_known = combine == Combine::kReplace && scatter.rows.constant() != nullptr;
  return {b.reshape(
      is_known ? replace_known_rows(b, scatter) : scatter_by_comparing(b, scatter, combine),
      node.type().shape)};
}

}  // namespace

void add_movement_forms(Restrictions& restrictions) {
  constexpr DTypes kReals = kFloat | kBytes;
  restrictions[Op::kBroadcast].dtypes = restrictions[Op::kTile].dtypes =
      ~(kBool | dtypes(DType::kI16));
  restrictions[Op::kDepthToSpace].dtypes = restrictions[Op::kSpaceToDepth].dtypes = kReals;
  restrictions[Op::kPad] = {.dtypes = kReals, .supports = pads_rightly};
  restrictions[Op::kMirrorPad] = {.dtypes = kReals, .supports = reflects};
  restrictions[Op::kSlice].adapt = gather_from_computed_start;
  restrictions[Op::kReverse].adapt = gather_lanes_backwards;
  restrictions[Op::kGather].adapt = gather_by_list;
  restrictions[Op::kGatherNd].dtypes = restrictions[Op::kUpdateSlice].dtypes = 0;
  restrictions[Op::kScatterNd].adapt = scatter_without_kernel;
  restrictions[Op::kIota].adapt = iota_as_constant;
}

}  // namespace tensorferry::tflite::gpu
