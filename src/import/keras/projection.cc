#include "import/keras/projection.h"

#include "import/keras/dtype_policy.h"
#include "import/keras/foreign_code.h"
#include "import/lowering/einsum.h"
#include "ir/axes.h"
#include "ir/families/quantization.h"

namespace tensorferry::keras {
namespace {

Value read_update(const LayerCall& layer, const Dims& shape) {
  const int64_t rank = layer.count("lora_rank");
  const Value down = layer.next_weight(chain(part(shape, 0, std::ssize(shape) - 1), {rank}));
  const Value up = layer.next_weight({rank, shape.back()});
  const double strength = layer.real("lora_alpha", rank) / rank;
  return layer.import().builder().matmul(down * strength, up);
}

/// Spreads each row of the input over a range of integers.
struct InputQuantizer {
  int64_t lowest = -127;
  int64_t highest = 127;
  double epsilon = 1e-7;
};

std::optional<InputQuantizer> input_quantizer(const LayerCall& layer) {
  if (!layer.has("quantization_config")) return InputQuantizer();
  const Config settings(Config(layer.setting("quantization_config")).setting("config"));
  if (!settings.has("activation_quantizer")) return std::nullopt;
  const Config object(settings.setting("activation_quantizer"));
  if (object.text("class_name") != "AbsMaxQuantizer") {
    throw refusal_of_function("quantizer", object.text("class_name"));
  }
  const Config quantizer(object.setting("config"));
  const Ints range = quantizer.for_each_axis("value_range", 2);
  require(quantizer.text("output_dtype") == "int8" && INT8_MIN <= range[0] && range[1] <= INT8_MAX,
          "its inputs are not quantized to int8");
  return InputQuantizer{range[0], range[1], quantizer.real("epsilon")};
}

Value contracted(Builder& b, Value x, Value kernel, const Contraction& labels) {
  return lowering::einsum(b, {x, labels.input}, {kernel, labels.kernel}, labels.output);
}

/// Floats hold the sums of these integers exactly, up to 2^24.
Value contracted_in_int8(Builder& b, const LayerCall& layer, Value x, const Kernel& kernel,
                         const Contraction& labels) {
  const Value codes = dequantize(b, kernel.values, {.scales = {1}});
  const std::optional<InputQuantizer> quantizer = input_quantizer(layer);
  if (!quantizer) return contracted(b, b.cast(x, DType::kF32), codes, labels) / kernel.scale;

  const lowering::Labelled input{x, labels.input};
  const Ints summed = lowering::without(labels.input, labels.output);
  const Value peak = b.reduce(Op::kReduceMax, b.apply(Op::kAbs, x), input.axes_of(summed), true);
  const Value scale = quantizer->highest / (peak + quantizer->epsilon);
  const Value rounded =
      b.clamp(b.apply(Op::kRound, x * scale), quantizer->lowest, quantizer->highest);
  const Ints added = lowering::without(labels.output, labels.input);
  const Value scale_of_output =
      lowering::einsum(b, {scale, labels.input},
                       {b.full(x.dtype(), Dims(added.size(), 1), 1), added}, labels.output);
  return contracted(b, b.cast(rounded, DType::kF32), codes, labels) /
         (b.cast(scale_of_output, DType::kF32) * kernel.scale);
}

}  // namespace

Kernel read_kernel(const LayerCall& layer, const Dims& shape,
                   const std::optional<Dims>& bias_shape) {
  const std::string mode = policy_of(layer.stored()).quantization;
  if (!mode.empty() && mode != "int8") {
    throw Refusal(fmt::format("its weights are quantized to {}, and only int8 is read", mode),
                  "save the model before quantize(), and pass --weights int8 for a small file");
  }
  layer.ignore("quantization_config lora_alpha");
  Kernel kernel{.values = layer.next_weight(shape)};
  if (bias_shape) kernel.bias = layer.next_weight(*bias_shape);
  // A .keras file has the update added in, and an .h5 file has its two factors.
  const size_t plain_count = 1 + (bias_shape ? 1 : 0) + (mode.empty() ? 0 : 1);
  if (layer.integer("lora_rank", 0) != 0 && layer.stored().weights.size() >= plain_count + 2) {
    kernel.update = read_update(layer, shape);
  }
  if (kernel.values.dtype() == DType::kI8) {
    kernel.scale = layer.import().builder().cast(layer.next_raw_weight(), DType::kF32);
  } else if (kernel.update) {
    kernel.values = kernel.values + std::exchange(kernel.update, {});
  }
  return kernel;
}

Kernel read_float_kernel(const LayerCall& layer, const Dims& shape, Dim outputs) {
  Kernel kernel = read_kernel(layer, shape, bias_shape_if_used(layer, {outputs}));
  require(!kernel.scale, "its kernel cannot be int8");
  return kernel;
}

std::optional<Dims> bias_shape_if_used(const LayerCall& layer, Dims shape) {
  return layer.flag("use_bias", true) ? std::optional(std::move(shape)) : std::nullopt;
}

Value with_bias(Value y, Value bias) { return bias ? y + bias : y; }

Contraction Contraction::of_last_axes(Value x, const Kernel& kernel, int64_t inner) {
  const int64_t rows = x.rank() - inner;
  require(rows >= 0, "{} has too few axes", to_string(x.type()));
  const int64_t end = rows + kernel.values.rank();
  return {axis_range(0, x.rank()), axis_range(rows, end),
          chain(axis_range(0, rows), axis_range(x.rank(), end))};
}

Value project(Builder& b, const LayerCall& layer, Value x, const Kernel& kernel,
              const Contraction& labels) {
  x = b.cast(x, layer.compute_dtype());
  if (!kernel.scale) return with_bias(contracted(b, x, kernel.values, labels), kernel.bias);
  Value y = b.cast(contracted_in_int8(b, layer, x, kernel, labels), x.dtype());
  if (kernel.update) y = y + contracted(b, x, kernel.update, labels);
  return with_bias(y, kernel.bias);
}

}  // namespace tensorferry::keras
