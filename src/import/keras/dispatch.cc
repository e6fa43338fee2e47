#include "import/keras/dispatch.h"

#include "import/keras/dtype_policy.h"
#include "import/keras/foreign_code.h"
#include "import/keras/registry.h"
#include "import/keras/walk.h"

namespace tensorferry::keras {
namespace {

bool is_operation(const Layer& layer, Version version) {
  if (version.major < 3) return false;
  // An .h5 file names no modules, but each layer that has an operation's name says if it is
  // trained.
  if (layer.module.empty()) {
    return !layer.config.contains("trainable") && operations().find(layer.class_name) != nullptr;
  }
  return layer.module.starts_with("keras.src.ops") || layer.module.starts_with("keras.ops") ||
         layer.module.starts_with("keras.src.activations");
}

const LayerEntry* entry_for(const Layer& layer, const Session& session) {
  const Version version = session.version;
  const Registry& registry = is_operation(layer, version) ? operations() : layers();
  const LayerEntry* entry = registry.find(layer.class_name);
  if (entry == nullptr) return nullptr;
  const LayerTraits& traits = entry->traits;
  const bool is_own = layer.module.empty() && !traits.application_mark.empty()
                          ? session.application_marks.contains(traits.application_mark)
                          : !layer.is_custom;
  return is_own && traits.since <= version && !(traits.only_keras2 && version.major >= 3) ? entry
                                                                                          : nullptr;
}

void cast_floats(Builder& b, Arguments& arguments, const Layer& layer, Version version) {
  const std::optional<DType> dtype = policy_of(layer).compute.held;
  if (!dtype || !is_float(*dtype)) return;
  const auto cast = [&](Masked& given) {
    if (given.tensor.kind != Operand::Kind::kTensor) return;
    const Value x = given.tensor.tensor();
    if (is_float(x.dtype()) && x.dtype() != *dtype) given = {b.cast(x, *dtype), *given.mask};
  };
  for (Argument& each : arguments.positional) each.for_each_tensor(cast);
  if (version.major < 3) return;
  for (auto& [name, each] : arguments.named) each.for_each_tensor(cast);
}

MaskedTensors call_nested_model(const Site& site, const Layer& model, Arguments arguments) {
  const LayerCall call(site, model, std::move(arguments));
  MaskedTensors inputs = call.masked_inputs();
  if (!call.argument("mask").tensors().empty()) {
    const std::vector<std::optional<Operand>> masks = call.passed_masks();
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = {inputs[i].tensor, masks[i]};
  }
  const Nesting nesting = site.session.import.enter_call();
  return call_model({site.session, site.path, call.is_training()}, model, inputs);
}

}  // namespace

bool is_known(const Layer& layer, const Session& session) {
  return entry_for(layer, session) != nullptr;
}

MaskedTensors call_layer(const Site& site, const Layer& layer, Arguments arguments) {
  Builder& b = site.session.import.builder();
  const Version version = site.session.version;
  if (layer.is_model()) return call_nested_model(site, layer, std::move(arguments));
  const bool is_layer = !is_operation(layer, version);
  const LayerEntry* entry = entry_for(layer, site.session);
  if (entry == nullptr) throw refusal_of_unknown(layer);
  if (is_layer && entry->traits.autocasts) cast_floats(b, arguments, layer, version);
  const LayerCall call(site, layer, std::move(arguments));
  call.ignore(entry->traits.harmless);
  if (entry->traits.keeps_mask) call.set_mask(call.passed_mask());
  return call.finish(entry->translate(b, call));
}

}  // namespace tensorferry::keras
