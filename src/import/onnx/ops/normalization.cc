// Half precision is normalized in float32, as the default stash_type says.
#include "import/lowering/arithmetic.h"
#include "import/lowering/reductions.h"
#include "import/onnx/axes.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

/// They keep the axes.
struct Moments {
  Moments(Builder& b, Value x, const Ints& axes)
      : mean(b.reduce(Op::kReduceMean, x, axes, true)),
        centred(x - mean),
        variance(b.reduce(Op::kReduceMean, centred * centred, axes, true)) {}

  Value mean;
  Value centred;
  Value variance;
};

double epsilon_of(const SourceNode& node) { return node.real("epsilon", 1e-5); }

Value inverse_deviation(Builder& b, const SourceNode& node, Value variance) {
  return b.apply(Op::kRsqrt, variance + epsilon_of(node));
}

/// An operand in the dtype of `like`.
Value parameter(Builder& b, const SourceNode& node, int64_t position, Value like) {
  return b.cast(node.input(position), like.dtype());
}

Values batch_normalization(Builder& b, const SourceNode& node) {
  const Value given = node.input(0);
  // In opset 7, the parameters could also differ from pixel to pixel.
  const bool moves_channels = node.flag("spatial", true) && given.rank() > 1;
  const Value x = lowering::widened(b, moves_channels ? channels_last(b, given) : given);
  Value mean = parameter(b, node, 3, x);
  Value variance = parameter(b, node, 4, x);
  const double momentum = node.real("momentum", 0.9);
  Values updates;
  if (node.flag("training_mode")) {
    const Moments batch(b, x, axis_range(0, x.rank() - 1));
    for (const auto& [running, seen] :
         {std::pair(&mean, batch.mean), {&variance, batch.variance}}) {
      const Value kept = *running * momentum;
      *running = b.flatten(seen);
      updates.push_back(b.cast(kept + *running * (1 - momentum), node.input(3).dtype()));
    }
  }
  const Value inverse = inverse_deviation(b, node, variance);
  const Value factor = parameter(b, node, 1, x) * inverse;
  const Value shift = mean * factor;
  const Value offset = parameter(b, node, 2, x) - shift;
  const Value y = b.cast(x * factor + offset, given.dtype());
  return chain({moves_channels ? channels_first(b, y) : y}, updates);
}

/// Applies the node's scale and bias along the last axis.
Value scale_and_shift(Builder& b, const SourceNode& node, Value standardized) {
  const Value scaled = standardized * parameter(b, node, 1, standardized);
  return b.cast(scaled + parameter(b, node, 2, standardized), node.input(0).dtype());
}

Value standardize(Builder& b, const SourceNode& node, Value x, const Ints& axes) {
  const Moments moments(b, lowering::widened(b, x), axes);
  return moments.centred * inverse_deviation(b, node, moments.variance);
}

Value instance_normalization(Builder& b, const SourceNode& node) {
  const Value x = channels_last(b, node.input(0));
  const Value standardized = standardize(b, node, x, axis_range(1, x.rank() - 1));
  return channels_first(b, scale_and_shift(b, node, standardized));
}

Value group_normalization(Builder& b, const SourceNode& node) {
  const Value x = channels_last(b, node.input(0));
  const int64_t groups = node.integer("num_groups");
  const Dim pixels = product(part(x.shape(), 1, x.rank() - 1));
  const Value grouped = b.reshape(x, {x.dim(0), pixels, groups, floor_div(x.dim(-1), groups)});
  const Value standardized = standardize(b, node, grouped, {1, 3});
  if (node.opset() >= 21) {
    return channels_first(b, scale_and_shift(b, node, b.reshape(standardized, x.shape())));
  }
  // The scale and the bias were for each group.
  const Value y = scale_and_shift(b, node, b.move_axis(standardized, 2, 3));
  return channels_first(b, b.reshape(b.move_axis(y, 3, 2), x.shape()));
}

/// The operand of a layer normalization, with the axes that it normalizes as one.
class JoinedAxes {
 public:
  JoinedAxes(Builder& b, const SourceNode& node)
      : b_(b),
        given_(node.input(0)),
        first_(normalize_axis(node.integer("axis", -1), given_.rank())) {}

  [[nodiscard]] Dims sizes() const { return part(given_.shape(), first_, given_.rank()); }
  [[nodiscard]] Value rows() const {
    const int64_t count = given_.rank() - first_;
    return b_.reshape_axes(lowering::widened(b_, given_), first_, count, {product(sizes())});
  }
  /// Whether a scale or a bias is the same for every row.
  [[nodiscard]] bool fits_a_row(Value parameter) const {
    const int64_t more = std::max<int64_t>(parameter.rank() - std::ssize(sizes()), 0);
    return product(part(parameter.shape(), 0, more)) == 1;
  }
  [[nodiscard]] Value as_row(Value parameter) const {
    const Dims shape = left_padded(sizes(), parameter.rank());
    return b_.flatten(b_.broadcast_to(b_.cast(parameter, rows().dtype()), shape));
  }
  [[nodiscard]] Value restored(Value rows) const {
    return b_.reshape(b_.cast(rows, given_.dtype()), given_.shape());
  }
  /// The shape of one number for each row.
  [[nodiscard]] Dims kept_shape() const {
    return chain(part(given_.shape(), 0, first_), Dims(given_.rank() - first_, 1));
  }

 private:
  Builder& b_;
  Value given_;
  int64_t first_;
};

Values layer_normalization(Builder& b, const SourceNode& node) {
  const JoinedAxes joined(b, node);
  const DType dtype = node.input(0).dtype();
  const Value scale = node.input(1);
  const Value bias = node.has_input(2) ? node.input(2) : b.scalar(dtype, 0);
  const bool fuses = joined.fits_a_row(scale) && joined.fits_a_row(bias);
  const Value y =
      joined.restored(b.make(Op::kLayerNorm,
                             {joined.rows(), joined.as_row(fuses ? scale : b.scalar(dtype, 1)),
                              joined.as_row(fuses ? bias : b.scalar(dtype, 0))},
                             LayerNormAttrs{epsilon_of(node)}));
  Values results{fuses ? y : y * scale + bias};
  const DType stashed = node.dtype("stash_type", DType::kF32);
  if (!node.wants_output(1) && !node.wants_output(2)) return results;
  const Moments moments(b, joined.rows(), {-1});
  for (const Value each : {moments.mean, inverse_deviation(b, node, moments.variance)}) {
    results.push_back(b.reshape(b.cast(each, stashed), joined.kept_shape()));
  }
  return results;
}

Value rms_normalization(Builder& b, const SourceNode& node) {
  const JoinedAxes joined(b, node);
  const DType dtype = node.input(0).dtype();
  const Value scale = node.input(1);
  const bool fuses = joined.fits_a_row(scale) && scale.dtype() == dtype;
  const Value y = joined.restored(
      b.make(Op::kRmsNorm, {joined.rows(), joined.as_row(fuses ? scale : b.scalar(dtype, 1))},
             LayerNormAttrs{epsilon_of(node)}));
  return fuses ? y : b.cast(y, scale.dtype()) * scale;
}

Value mean_variance_normalization(Builder& b, const SourceNode& node) {
  const Ints axes = node.has("axes") ? node.integers("axes") : Ints{0, 2, 3};
  const Value x = lowering::widened(b, node.input(0));
  const Moments moments(b, x, axes.empty() ? axis_range(0, x.rank()) : axes);
  const Value deviation = b.apply(Op::kSqrt, moments.variance) + node.real("epsilon", 1e-9);
  return b.cast(moments.centred / deviation, node.input(0).dtype());
}

Value lp_normalization(Builder& b, const SourceNode& node) {
  const Value x = lowering::widened(b, node.input(0));
  const int64_t p = node.integer("p", 2);
  require(p == 1 || p == 2, "p is {}", p);
  const Value powers = p == 1 ? b.apply(Op::kAbs, x) : x * x;
  const Value sums = b.reduce(Op::kReduceSum, powers, {node.integer("axis", -1)}, true);
  const Value norms = p == 1 ? sums : b.apply(Op::kSqrt, sums);
  return b.cast(x / b.select(b.equal(norms, 0), HUGE_VAL, norms), node.input(0).dtype());
}

Value local_response_normalization(Builder& b, const SourceNode& node) {
  const Value given = channels_last(b, node.input(0));
  const int64_t size = node.integer("size");
  require(0 < size && size <= INT32_MAX, "the size is {}", size);
  const lowering::LocalResponse response{(size - 1) / 2, node.real("bias", 1),
                                         node.real("alpha", 1e-4) / size, node.real("beta", 0.75)};
  if (size % 2 == 1) return channels_first(b, lowering::normalize_locally(b, given, response));
  // A window of an even size has one more channel above than below.
  const Value x = lowering::widened(b, given);
  const Value squares = b.reshape(x * x, {product(part(x.shape(), 0, x.rank() - 1)), x.dim(-1), 1});
  const Value means =
      b.pool(Op::kAvgPool, b.pad_axis(squares, 1, response.radius, size / 2), {{size}});
  const Value energy = b.reshape(means, x.shape()) * (response.alpha * size) + response.bias;
  return channels_first(b, b.cast(x * b.apply(Op::kPow, energy, -response.beta), given.dtype()));
}

}  // namespace

void register_normalization(Registry& ops) {
  const OpTraits stashes{.harmless = {"stash_type"}};
  ops.add("BatchNormalization", batch_normalization, {.since = 7});
  ops.add("InstanceNormalization", instance_normalization);
  ops.add("GroupNormalization", group_normalization, stashes);
  ops.add("LayerNormalization", layer_normalization);
  ops.add("RMSNormalization", rms_normalization, stashes);
  // ONNX Runtime gave it this name, in the default domain, before the standard had it.
  ops.add("SimplifiedLayerNormalization", rms_normalization, stashes);
  ops.add("MeanVarianceNormalization", mean_variance_normalization);
  ops.add("LpNormalization", lp_normalization);
  ops.add("LRN", local_response_normalization);
}

}  // namespace tensorferry::onnx
