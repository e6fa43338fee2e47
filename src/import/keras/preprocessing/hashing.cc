// The preprocessing layers that hash, and those that a FeatureSpace leaves in a model.
#include "import/keras/preprocessing/hashing.h"

#include "import/keras/functions/invocation.h"
#include "import/keras/preprocessing/encoding.h"
#include "import/keras/registry.h"
#include "ir/families/text.h"

namespace tensorferry::keras {
namespace {

Value encode_bins(Builder& b, const LayerCall& layer, Value bins) {
  return encode_categories(b, layer, bins,
                           {output_mode(layer), layer.count("num_bins"), layer.compute_dtype()});
}

Value is_mask_value(Builder& b, const LayerCall& layer, Value x) {
  if (x.dtype() == DType::kString) return b.equal(x, word_constant(b, layer.text("mask_value")));
  return is_float(x.dtype()) ? b.equal(x, layer.real("mask_value"))
                             : b.equal(x, layer.integer("mask_value"));
}

/// The first bin is kept for the mask value, if there is one.
Value hashing_layer(Builder& b, const LayerCall& layer) {
  Value x = layer.input();
  const bool drops_axis = layer.is_keras3() && output_mode(layer) == "one_hot";
  if (drops_axis && x.rank() > 0 && x.dim(-1) == 1) x = b.squeeze(x, {-1});
  const Value hashed = is_float(x.dtype()) ? b.cast(x, DType::kI64) : x;
  const int64_t bins = layer.count("num_bins");
  if (!layer.has("mask_value") || bins == 1) {
    return encode_bins(b, layer, hash_to_bins(layer, hashed, bins));
  }
  const Value others = hash_to_bins(layer, hashed, bins - 1) + 1;
  return encode_bins(b, layer, b.select(is_mask_value(b, layer, x), 0, others));
}

Value hashed_crossing(Builder& b, const LayerCall& layer) {
  constexpr int64_t kHashKey = 0xDECAFCAFFE;
  const Values inputs = layer.inputs();
  require(!inputs.empty(), "it has no inputs");
  Operands columns;
  for (const Value x : inputs) columns.emplace_back(b.reshape(x, {inputs.front().size(), 1}));
  const Operands crosses = tensorflow_op(layer, "SparseCross", columns,
                                         {{"N", 0},
                                          {"hashed_output", true},
                                          {"num_buckets", layer.count("num_bins")},
                                          {"hash_key", kHashKey}});
  return encode_bins(b, layer, b.reshape(crosses.at(1).tensor(), inputs.front().shape()));
}

Value concatenate_features(Builder& b, const LayerCall& layer) {
  return b.concat(layer.inputs(), layer.integer("axis"));
}

Value keep_feature(Builder& /*b*/, const LayerCall& layer) { return layer.input(); }

}  // namespace

Value hash_to_bins(const LayerCall& layer, Value x, int64_t bins) {
  const Value text = tensorflow_value(layer, "AsString", {x});
  if (!layer.has("salt")) {
    return tensorflow_value(layer, "StringToHashBucketFast", {text}, {{"num_buckets", bins}});
  }
  return tensorflow_value(layer, "StringToHashBucketStrong", {text},
                          {{"num_buckets", bins}, {"key", layer.for_each_axis("salt", 2)}});
}

void register_hashing_layers(Registry& layers) {
  const LayerTraits traits{.autocasts = false,
                           .limits = "the result is dense; for strings, `--allow-extensions`"};
  layers.add("Hashing", hashing_layer, traits);
  layers.add("HashedCrossing", hashed_crossing, traits);
  layers.add("TFDConcat", concatenate_features, {.since = {3}});
  layers.add("TFDIdentity", keep_feature, {.since = {3}});
}

}  // namespace tensorferry::keras
