#include "import/keras/layer_call.h"

#include <algorithm>

#include "import/keras/dtype_policy.h"
#include "import/keras/foreign_code.h"

namespace tensorferry::keras {
namespace {

template <typename... Args>
void require_like_builtin(bool condition, fmt::format_string<Args...> reason, Args&&... args) {
  if (!condition) throw refusal_of_lookalike(fmt::format(reason, std::forward<Args>(args)...));
}

const Argument& no_argument() {
  static const Argument kNone;
  return kNone;
}

/// None, or a list of nothing else, as Keras 3 records where no input has a mask.
bool says_nothing(const Argument& argument) {
  const Json& constant = *argument.constant;
  return argument.kind == Nest::kConstant &&
         (constant.is_null() ||
          (constant.is_array() && std::ranges::all_of(constant, &Json::is_null)));
}

}  // namespace

bool keeps_state(const Layer& layer) {
  const Json& stateful = Config(layer.config).setting("stateful");
  const bool draws =
      layer.class_name.find("Dropout") != std::string::npos || layer.class_name == "GaussianNoise";
  return (!stateful.is_null() && stateful != false) ||
         (draws && !Config(layer.config).setting("seed").is_null()) ||
         std::ranges::any_of(layer.layers, keeps_state);
}

LayerCall::LayerCall(const Site& site, const Layer& stored, Arguments arguments)
    : SourceOp(site.session.import, site.path, without_masks(arguments.tensors())),
      Config(stored.config),
      session_(site.session),
      stored_(stored),
      arguments_(std::move(arguments)),
      inherits_training_(site.training) {}

DType LayerCall::compute_dtype() const { return policy_of(stored_).compute.dtype(); }

const Argument& LayerCall::first_argument() const {
  for (const std::string_view name : {"inputs", "sequences", "x"}) {
    if (const Argument& first = argument(name, 0); !first.is_none()) return first;
  }
  refuse("it is called without an input");
}

Value LayerCall::input() const {
  const Values all = inputs();
  require(all.size() == 1, "it takes one tensor, not {}", all.size());
  return all.front();
}

Values LayerCall::inputs() const {
  Values values;
  for (const Masked& each : masked_inputs()) values.push_back(each.tensor.tensor());
  return values;
}

MaskedTensors LayerCall::masked_inputs() const {
  const Argument& first = first_argument();
  const auto is_constant = [](const Argument& item) {
    return item.kind == Nest::kConstant && !item.is_none();
  };
  require(!is_constant(first) && std::ranges::none_of(first.items, is_constant),
          "it is called on a constant in place of a tensor");
  return first.tensors();
}

const Argument& LayerCall::argument(std::string_view name, size_t position) const {
  const auto named = arguments_.named.find(name);
  const Argument& found = position < arguments_.positional.size() ? arguments_.positional[position]
                          : named != arguments_.named.end()       ? named->second
                                                                  : no_argument();
  read_arguments_.insert(&found);
  return found;
}

bool LayerCall::call_flag(std::string_view name, size_t position) const {
  const Argument& given = argument(name, position);
  return !given.is_none() && as_flag(*given.constant, name);
}

const Arguments& LayerCall::arguments() const {
  for (const Argument& each : arguments_.positional) read_arguments_.insert(&each);
  for (const auto& [name, each] : arguments_.named) read_arguments_.insert(&each);
  return arguments_;
}

bool LayerCall::is_training() const {
  // These versions record a layer's default, which may be True, and overrule it when they predict.
  if (is_keras3() && version() < Version{3, 16}) return false;
  return argument("training").is_none() ? inherits_training_ : call_flag("training");
}

std::vector<std::optional<Operand>> LayerCall::passed_masks() const {
  std::vector<std::optional<Operand>> masks;
  for (const Masked& input : first_argument().tensors()) masks.push_back(*input.mask);
  const Argument& given = argument("mask");
  if (says_nothing(given)) return masks;
  const std::vector<Argument> listed = given.kind == Nest::kList ? given.items : std::vector{given};
  for (size_t i = 0; i < masks.size(); ++i) {
    masks[i].reset();
    if (i >= listed.size() || listed[i].is_none()) continue;
    require(listed[i].kind == Nest::kTensor, "its mask is not a tensor");
    masks[i] = listed[i].value.tensor;
  }
  return masks;
}

std::optional<Operand> LayerCall::passed_mask(size_t input) const {
  const std::vector<std::optional<Operand>> masks = passed_masks();
  return input < masks.size() ? masks[input] : std::nullopt;
}

Value LayerCall::mask(size_t input) const {
  const std::optional<Operand> passed = passed_mask(input);
  return passed ? passed->tensor() : Value();
}

void LayerCall::set_mask(std::optional<Operand> mask, size_t result) const {
  masks_[result] = std::move(mask);
}

void LayerCall::set_mask(Value mask, size_t result) const {
  masks_[result] = mask ? std::optional<Operand>(mask) : std::nullopt;
}

const Tensor* LayerCall::upcoming_weight() const {
  return weights_read_ < stored_.weights.size() ? &stored_.weights[weights_read_] : nullptr;
}

Value LayerCall::next_raw_weight() const {
  require_like_builtin(upcoming_weight() != nullptr,
                       "the file has {} weights for it, which are too few", stored_.weights.size());
  return import().builder().constant(stored_.weights[weights_read_++]);
}

Value LayerCall::next_weight(const Dims& shape, std::optional<DType> dtype) const {
  const Value weight = next_raw_weight();
  require(std::ranges::equal(weight.shape(), shape, std::not_fn(never_equal)),
          "a weight has the shape {}, where its arguments and input call for {}",
          to_string(weight.shape()), to_string(shape));
  const DType wanted = dtype ? *dtype : compute_dtype();
  const bool casts = is_float(weight.dtype()) && is_float(wanted);
  return casts ? import().builder().cast(weight, wanted) : weight;
}

const Layer& LayerCall::inner(size_t position) const {
  require(position < stored_.layers.size(), "a layer inside it is missing");
  return stored_.layers[position];
}

Site LayerCall::site_of(const Layer& inner) const {
  return {session_, path() + "/" + inner.name, is_training()};
}

Operands LayerCall::forward(const MaskedTensors& results) const {
  for (size_t i = 0; i < results.size(); ++i) set_mask(*results[i].mask, i);
  return without_masks(results);
}

void LayerCall::require_all_read() const {
  for (const std::string_view rate : {"dropout", "recurrent_dropout"}) {
    if (!setting(rate).is_number() || real(rate) == 0 || !is_training()) continue;
    throw Refusal(fmt::format("it is called with training=True, which turns its {} on", rate),
                  "call it without training=True, and save the model again");
  }
  const std::string unread = first_unread();
  require_like_builtin(unread.empty(), "its argument '{}' is not known", unread);
  const auto is_settled = [&](const Argument& given) {
    return read_arguments_.contains(&given) || says_nothing(given);
  };
  require_like_builtin(std::ranges::all_of(arguments_.positional, is_settled),
                       "it is called with more arguments than it is known to take");
  for (const auto& [name, given] : arguments_.named) {
    require_like_builtin(name == "training" || is_settled(given),
                         "its call's argument '{}' is not known", name);
  }
  require_like_builtin(upcoming_weight() == nullptr,
                       "the file has {} weights for it, but it takes {}", stored_.weights.size(),
                       weights_read_);
}

MaskedTensors LayerCall::finish(const Operands& results) const {
  require_all_read();
  MaskedTensors masked;
  for (size_t i = 0; i < results.size(); ++i) masked.emplace_back(results[i], masks_[i]);
  // A layer that does nothing hands on the very tensor that it was given.
  if (masked.size() == 1 && input_count() == 1) {
    const Masked given = arguments_.tensors().front();
    if (given.tensor == results.front() && *given.mask == masks_[0]) return {given};
  }
  return masked;
}

}  // namespace tensorferry::keras
