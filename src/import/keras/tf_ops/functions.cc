#include "import/keras/tf_ops/functions.h"

#include "ir/axes.h"

namespace tensorferry::keras {

// One for each file beside this one.
using FunctionFamily = void(Registry& functions);
FunctionFamily register_array_functions, register_image_size_functions,
    register_image_value_functions, register_linalg_functions, register_math_functions,
    register_nn_functions, register_random_functions, register_reducing_functions,
    register_signal_functions, register_window_functions;

namespace {

Operands operands_of(Builder& b, const Invocation& call) {
  Operands operands;
  Parameters typed_alike;
  Ints their_places;
  for (const Formal& formal : call.formals()) {
    if (formal.is_keyword_only) break;
    const Parameter& given = call[formal.names.front()];
    if (formal.annotation == "own") {
      operands.push_back(given.operand());
    } else if (formal.annotation == "float") {
      operands.emplace_back(given.as(DType::kF32));
    } else {
      for (const Parameter& each :
           formal.annotation == "list" ? given.items() : Parameters{given}) {
        typed_alike.push_back(each);
        their_places.push_back(std::ssize(operands));
        operands.emplace_back();
      }
    }
  }
  const Operands converted = alike(b, typed_alike);
  for (size_t i = 0; i < converted.size(); ++i) operands[their_places[i]] = converted[i];
  return operands;
}

Attributes attributes_of(const Invocation& call) {
  Attributes attributes;
  for (const Formal& formal : call.formals()) {
    const std::string_view name = formal.names.front();
    if (formal.is_keyword_only) attributes.emplace(name, call[name].constant());
  }
  return attributes;
}

}  // namespace

const Registry& tensorflow_functions() {
  static const Registry kFunctions = [] {
    Registry functions;
    for (FunctionFamily* add_to :
         {register_array_functions, register_image_size_functions, register_image_value_functions,
          register_linalg_functions, register_math_functions, register_nn_functions,
          register_random_functions, register_reducing_functions, register_signal_functions,
          register_window_functions}) {
      add_to(functions);
    }
    return functions;
  }();
  return kFunctions;
}

void define_op(Registry& functions, std::string_view names, std::string_view op,
               std::string_view signature) {
  define(functions, names, signature, [op](Builder& b, const Invocation& call) {
    return tensorflow_op(call.layer(), op, operands_of(b, call), attributes_of(call));
  });
}

}  // namespace tensorferry::keras
