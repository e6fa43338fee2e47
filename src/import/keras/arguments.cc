// The reader bounds how deep a Nest goes, and so these recursions.
#include "import/keras/arguments.h"

namespace tensorferry::keras {
namespace {

void add_tensors(const Nest& nest, std::vector<TensorRef>& found) {
  if (nest.kind == Nest::kTensor) found.push_back(nest.tensor);
  for (const Nest& item : nest.items) add_tensors(item, found);
}

void add_tensors(const Argument& argument, MaskedTensors& found) {
  if (argument.kind == Nest::kTensor) found.push_back(argument.value);
  for (const Argument& item : argument.items) add_tensors(item, found);
}

Argument import_argument(const Nest& nest, const TensorImporter& import_tensor) {
  if (nest.kind == Nest::kTensor) return import_tensor(nest.tensor);
  Argument argument;
  argument.kind = nest.kind;
  argument.constant = &nest.constant;
  argument.keys = nest.keys;
  for (const Nest& item : nest.items) {
    argument.items.push_back(import_argument(item, import_tensor));
  }
  return argument;
}

}  // namespace

Operands without_masks(const MaskedTensors& tensors) {
  Operands operands;
  for (const Masked& each : tensors) operands.push_back(each.tensor);
  return operands;
}

const Json Argument::kNone;

Argument Argument::of(const MaskedTensors& tensors) {
  if (tensors.size() == 1) return tensors.front();
  Argument list;
  list.kind = Nest::kList;
  list.items.assign(tensors.begin(), tensors.end());
  return list;
}

MaskedTensors Argument::tensors() const {
  MaskedTensors found;
  add_tensors(*this, found);
  return found;
}

Value Argument::tensor() const {
  require(kind == Nest::kTensor, "it is given something else in place of a tensor");
  return value.tensor.tensor();
}

void Argument::for_each_tensor(const std::function<void(Masked&)>& change) {
  if (kind == Nest::kTensor) change(value);
  for (Argument& item : items) item.for_each_tensor(change);
}

MaskedTensors Arguments::tensors() const {
  MaskedTensors found;
  for (const Argument& argument : positional) add_tensors(argument, found);
  for (const auto& [name, argument] : named) add_tensors(argument, found);
  return found;
}

Arguments import_arguments(const Call& call, const TensorImporter& import_tensor) {
  Arguments arguments;
  for (const Nest& nest : call.args) {
    arguments.positional.push_back(import_argument(nest, import_tensor));
  }
  for (const auto& [name, nest] : call.kwargs) {
    arguments.named.emplace(name, import_argument(nest, import_tensor));
  }
  return arguments;
}

std::vector<TensorRef> tensors_in(const Nest& nest) {
  std::vector<TensorRef> found;
  add_tensors(nest, found);
  return found;
}

std::vector<TensorRef> tensors_in(const Call& call) {
  std::vector<TensorRef> found;
  for (const Nest& nest : call.args) add_tensors(nest, found);
  for (const auto& [name, nest] : call.kwargs) add_tensors(nest, found);
  return found;
}

}  // namespace tensorferry::keras
