#include "import/keras/foreign_code.h"

namespace tensorferry::keras {
namespace {

constexpr const char* kLetKerasLoadIt =
    "pass --trust-code to have Keras load the file, which runs its author's code";

std::string advice_for_custom(std::string_view what) {
  return fmt::format("{}, and --custom-objects FILE.py with the {}", kLetKerasLoadIt, what);
}

}  // namespace

Refusal refusal_of_unknown(const Layer& layer) {
  if (layer.class_name == "Lambda") {
    return Refusal("a Lambda is Python code, which is not run", kLetKerasLoadIt);
  }
  if (layer.module.starts_with("keras_hub.")) {
    return Refusal(fmt::format("'{}' is a class of keras-hub, whose code is not in the file",
                               layer.class_name),
                   fmt::format("pip install keras-hub, and {}; that gives one forward pass, so to "
                               "generate text, export the model's generate_step as a SavedModel",
                               kLetKerasLoadIt));
  }
  if (!layer.is_custom && !layer.module.empty()) {
    return refusal_of_built_in("Keras's " + layer.class_name);
  }
  return Refusal(
      fmt::format("the file names the class '{}', but does not hold its code", layer.class_name),
      advice_for_custom("class"));
}

Refusal refusal_of_built_in(std::string_view what) {
  return Refusal(fmt::format("{} is not read natively", what), kLetKerasLoadIt);
}

Refusal refusal_of_function(std::string_view role, std::string_view name) {
  return Refusal(fmt::format("the file names the {} '{}', but does not hold its code", role, name),
                 advice_for_custom("function"));
}

Refusal refusal_of_lookalike(const std::string& reason) {
  return Refusal(reason, advice_for_custom("class, if that is not Keras's own"));
}

}  // namespace tensorferry::keras
