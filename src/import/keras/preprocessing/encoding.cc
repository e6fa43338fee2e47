// The preprocessing layers that put numbers into categories, and encode those.
#include "import/keras/preprocessing/encoding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "import/keras/dtype_policy.h"
#include "import/keras/functions/invocation.h"
#include "import/lowering/indexing.h"

namespace tensorferry::keras {
namespace {

Value category_encoding(Builder& b, const LayerCall& layer) {
  const bool is_widened = layer.is_keras3() && policy_of(layer.stored()).is_mixed;
  Encoding encoding{output_mode(layer, "multi_hot"),
                    layer.count(layer.has("max_tokens") ? "max_tokens" : "num_tokens"),
                    is_widened ? DType::kF32 : layer.compute_dtype()};
  const Parameter weights(b, "count_weights", layer.argument("count_weights", 1));
  encoding.weights = weights.optional(encoding.dtype);
  return encode_categories(b, layer, layer.input(), encoding);
}

/// Keras 2 keeps what it has been adapted to as a summary: a row of values and one of weights.
Reals boundaries_from_summary(const Tensor& summary, int64_t bins) {
  require(summary.shape().size() == 2 && summary.shape()[0] == 2, "its summary is damaged");
  const Reals rows = summary.reals();
  const int64_t count = summary.shape()[1];
  if (count < bins) return {rows.begin(), rows.begin() + std::max<int64_t>(count - 1, 0)};
  std::vector<float> shares(rows.begin() + count, rows.end());
  std::partial_sum(shares.begin(), shares.end(), shares.begin());
  const float total = shares.back();
  for (float& share : shares) share /= total;
  Reals boundaries;
  for (int64_t i = 1; i < bins; ++i) {
    const double share = static_cast<double>(i) / static_cast<double>(bins);
    const int64_t above =
        std::upper_bound(shares.begin(), shares.end() - 1, share) - shares.begin();
    const int64_t below = std::max<int64_t>(above - 1, 0);
    const double way =
        above == below ? 0 : (share - shares[below]) / (shares[above] - shares[below]);
    boundaries.push_back(std::lerp(rows[below], rows[above], way));
  }
  return boundaries;
}

Value discretization(Builder& b, const LayerCall& layer) {
  // The first versions call the boundaries "bins".
  const std::string_view key = layer.has("bins") ? "bins" : "bin_boundaries";
  const Tensor* summary = layer.upcoming_weight() ? layer.next_raw_weight().constant() : nullptr;
  require(layer.has(key) || summary != nullptr, "it has no bin_boundaries, and was not adapted");
  const Reals boundaries = layer.has(key)
                               ? constant_tensor(layer.setting(key), key, DType::kF32).reals()
                               : boundaries_from_summary(*summary, layer.count("num_bins"));
  Encoding encoding{output_mode(layer), std::ssize(boundaries) + 1, layer.compute_dtype()};
  if (encoding.mode == "int" && (layer.is_keras3() || is_float(encoding.dtype))) {
    encoding.dtype = layer.is_keras3() ? DType::kI32 : DType::kI64;
  }
  return encode_categories(b, layer, lowering::bucketize(b, layer.input(), boundaries), encoding);
}

}  // namespace

std::string output_mode(const LayerCall& layer, std::string_view fallback) {
  std::string mode = layer.text("output_mode", fallback);
  if (mode == "binary") return "multi_hot";
  return mode == "tf-idf" ? "tf_idf" : mode;
}

Value encode_categories(Builder& b, const LayerCall& layer, Value categories,
                        const Encoding& encoding) {
  const auto& [mode, depth, dtype, weights] = encoding;
  layer.ignore("sparse");
  if (mode == "int") return b.cast(categories, dtype);
  Value x = b.cast(categories.rank() == 0 ? b.flatten(categories) : categories, DType::kI64);
  const Value zero = b.scalar(dtype, 0);
  const Value one = b.scalar(dtype, 1);
  const bool counts = mode == "count";
  if (mode == "one_hot") {
    if (x.dim(-1) == 1 && (x.rank() > 1 || !layer.is_keras3())) x = b.squeeze(x, {-1});
    return lowering::one_hot(b, x, depth, one, zero, -1);
  }
  require(counts || mode == "multi_hot", "there is no output_mode '{}'", mode);
  if (x.rank() > 2 || x.dim(-1) == 1) {
    const Value each =
        lowering::one_hot(b, x, depth, weights ? b.unsqueeze(weights, -1) : one, zero, -1);
    return b.reduce(counts ? Op::kReduceSum : Op::kReduceMax, each, {x.rank() > 1 ? 1 : 0});
  }
  // A histogram takes far less memory than a row for each element.
  const Operands operands{b.min(x, depth), b.scalar(DType::kI64, depth),
                          weights ? weights : b.full(dtype, {0}, 0)};
  return tensorflow_value(layer, "DenseBincount", operands, {{"binary_output", !counts}});
}

void register_encoding_layers(Registry& layers) {
  layers.add("CategoryEncoding", category_encoding,
             {.autocasts = false, .limits = "the result is dense"});
  layers.add("Discretization", discretization,
             {.harmless = "num_bins epsilon", .limits = "the result is dense"});
}

}  // namespace tensorferry::keras
