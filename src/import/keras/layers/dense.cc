#include "import/keras/activations.h"
#include "import/keras/dtype_policy.h"
#include "import/keras/projection.h"
#include "import/keras/registry.h"
#include "import/lowering/arithmetic.h"
#include "import/lowering/einsum.h"
#include "ir/axes.h"

namespace tensorferry::keras {
namespace {

Value dense(Builder& b, const LayerCall& layer) {
  const Value x = layer.input();
  const int64_t units = layer.count("units");
  const Kernel kernel = read_kernel(layer, {x.dim(-1), units}, bias_shape_if_used(layer, {units}));
  return activate(b, project(b, layer, x, kernel, Contraction::of_last_axes(x, kernel)), layer);
}

/// Its equation is such as "...x,xy->...y".
Contraction contraction_of(const LayerCall& layer, Value x) {
  const std::string equation = layer.text("equation");
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->");
  require(
      comma < arrow && arrow != std::string::npos && equation.size() <= lowering::kLongestEquation,
      "its equation is not that of an input and a kernel");
  const Ints input = lowering::with_labels(x, equation.substr(0, comma)).labels;
  const int64_t elided = -std::ranges::min(chain({0}, input));
  return {input, lowering::labels_in(equation.substr(comma + 1, arrow - comma - 1), 0),
          lowering::labels_in(equation.substr(arrow + 2), elided)};
}

/// `output_shape` has the sizes of the letters after the batch axis.
std::map<int64_t, Dim> sizes_of_labels(const LayerCall& layer, Value x, const Contraction& labels) {
  std::map<int64_t, Dim> sizes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) sizes[labels.input[axis]] = x.dim(axis);
  const Json& given = layer.setting("output_shape");
  Ints letters = labels.output;
  std::erase_if(letters, [](int64_t label) { return label < 0; });
  const size_t count = given.is_array() ? given.size() : 1;
  require(count <= letters.size(), "its output_shape does not fit its equation");
  for (size_t i = 0; i < count; ++i) {
    const Json& size = given.is_array() ? given[i] : given;
    if (!size.is_null()) {
      sizes[letters[letters.size() - count + i]] = as_integer(size, "output_shape");
    }
  }
  return sizes;
}

Value einsum_dense(Builder& b, const LayerCall& layer) {
  const Value x = layer.input();
  const Contraction labels = contraction_of(layer, x);
  const std::map<int64_t, Dim> sizes = sizes_of_labels(layer, x, labels);
  const auto size_of_label = [&](int64_t label) {
    require(sizes.contains(label), "its output_shape leaves a size of its weights open");
    return sizes.at(label);
  };
  Dims shape;
  for (const int64_t label : labels.kernel) shape.push_back(size_of_label(label));
  require(!shape.empty(), "its kernel has no axes");
  // The bias reaches from the first of its axes to the end of the output.
  const Ints biased = lowering::labels_in(layer.text("bias_axes", ""), 0);
  std::optional<Dims> bias_shape;
  for (const int64_t label : labels.output) {
    if (!bias_shape && contains(biased, label)) bias_shape.emplace();
    if (bias_shape) bias_shape->push_back(contains(biased, label) ? size_of_label(label) : 1);
  }
  return activate(b, project(b, layer, x, read_kernel(layer, shape, bias_shape), labels), layer);
}

/// Its kernel counts only as -1, 0 or 1.
Value ternary_dense(Builder& b, const LayerCall& layer) {
  const Value x = layer.input();
  const int64_t units = layer.count("units");
  Kernel kernel = read_float_kernel(layer, {x.dim(-1), units}, units);
  const Value sizes = b.apply(Op::kAbs, lowering::widened(b, kernel.values));
  const Value mean = b.reduce(Op::kReduceMean, sizes, {0, 1});
  const bool is_scaled = !layer.has("threshold");
  const Value counts = b.less(is_scaled ? Arg(0.5 * mean) : Arg(layer.real("threshold")), sizes);
  kernel.values = b.select(counts, b.apply(Op::kSign, kernel.values), 0);
  if (is_scaled) kernel.values = kernel.values * b.cast(mean, kernel.values.dtype());
  return activate(b, project(b, layer, x, kernel, Contraction::of_last_axes(x, kernel)), layer);
}

Value random_fourier_features(Builder& b, const LayerCall& layer) {
  const Value x = b.cast(layer.input(), DType::kF32);
  const int64_t width = layer.count("output_dim");
  const auto next_scale = [&] { return layer.next_weight({1}, DType::kF32); };
  // Only the scale can be trained, and what is trained comes first.
  const bool is_first =
      layer.upcoming_weight() != nullptr && layer.upcoming_weight()->shape().size() == 1;
  const Value early_scale = is_first ? next_scale() : Value();
  const Value kernel = layer.next_weight({x.dim(-1), width}, DType::kF32);
  const Value bias = layer.next_weight({width}, DType::kF32);
  const Value scale = is_first ? early_scale : next_scale();
  return b.apply(Op::kCos, b.matmul(x, 1.0 / scale * kernel) + bias);
}

Value look_up(Builder& b, const LayerCall& layer, const Kernel& table) {
  const Value given = layer.input();
  if (layer.flag("mask_zero", false)) layer.set_mask(b.not_equal(given, 0));
  Value ids = is_index(given.dtype()) ? given : b.cast(given, DType::kI32);
  if (layer.is_keras3()) ids = b.select(b.less(ids, 0), ids + table.values.dim(0), ids);
  const Value rows = b.gather(table.values, ids, 0);
  if (!table.scale) return rows;
  const Value reals = b.cast(rows, DType::kF32) / b.unsqueeze(b.gather(table.scale, ids, 0), -1);
  const Value y = b.cast(reals, layer.compute_dtype());
  return table.update ? y + b.gather(table.update, ids, 0) : y;
}

Kernel read_embeddings(const LayerCall& layer) {
  return read_kernel(layer, {layer.count("input_dim"), layer.count("output_dim")});
}

Value embedding(Builder& b, const LayerCall& layer) {
  return look_up(b, layer, read_embeddings(layer));
}

/// In reverse, it gives the logits of the tokens.
Value reversible_embedding(Builder& b, const LayerCall& layer) {
  const Kernel table = read_embeddings(layer);
  Kernel kernel{.scale = table.scale};
  if (layer.flag("tie_weights")) {
    kernel.values = b.transpose(table.values, {1, 0});
    if (table.update) kernel.update = b.transpose(table.update, {1, 0});
  } else {
    kernel.values = layer.next_weight({table.values.dim(1), table.values.dim(0)});
    if (table.scale) kernel.scale = layer.next_weight({table.values.dim(0)}, DType::kF32);
  }
  layer.ignore("mask_zero reverse_dtype logit_soft_cap");
  if (!layer.call_flag("reverse", 1)) return look_up(b, layer, table);

  const std::string own_dtype(name_of(layer.compute_dtype()));
  const DType dtype = element_type_named(layer.text("reverse_dtype", own_dtype)).dtype();
  const Value x = layer.input();
  const Value logits =
      kernel.scale
          ? b.cast(project(b, layer, x, kernel, Contraction::of_last_axes(x, kernel)), dtype)
          : b.matmul(b.cast(x, dtype), b.cast(kernel.values, dtype));
  if (!layer.has("logit_soft_cap")) return logits;
  const double cap = layer.real("logit_soft_cap");
  return b.apply(Op::kTanh, logits / cap) * cap;
}

}  // namespace

void register_dense_layers(Registry& layers) {
  constexpr std::string_view kOnlyInt8 = "of the quantized modes, only int8";
  layers.add("Dense", dense, {.keeps_mask = true, .limits = kOnlyInt8});
  layers.add("EinsumDense", einsum_dense,
             {.harmless = "gptq_unpacked_column_size", .limits = kOnlyInt8});
  layers.add("TernaryDense", ternary_dense,
             {.keeps_mask = true, .since = {3}, .limits = "not after quantize()"});
  layers.add("RandomFourierFeatures", random_fourier_features,
             {.harmless = "scale", .only_keras2 = true});
  layers.add("Embedding", embedding, {.autocasts = false, .limits = kOnlyInt8});
  layers.add("ReversibleEmbedding", reversible_embedding,
             {.autocasts = false, .since = {3}, .limits = kOnlyInt8});
}

}  // namespace tensorferry::keras
