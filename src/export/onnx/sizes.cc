// The part of the emitter that turns symbolic sizes into nodes.
#include "export/onnx/emitter.h"
#include "support/text.h"

namespace tensorferry::onnx {

Name Emitter::compute(std::string_view op_type, const Names& inputs, const Attributes& attributes) {
  const std::string key = std::string(op_type) + '\n' + join(inputs, "\n");
  for (const Scope& scope : scopes_) {
    if (const auto found = scope.computed.find(key); found != scope.computed.end()) {
      return found->second;
    }
  }
  const std::string stem = std::exchange(stem_, "size/" + std::string(op_type));
  const Name result = node(op_type, inputs, attributes);
  stem_ = stem;
  return scopes_.back().computed[key] = result;
}

Name Emitter::size(const Atom& atom) {
  if (atom.kind == Atom::Kind::kSymbol) {
    const SymbolSource& source = symbol_sources_.at(&atom);
    const Name elements = source.in_shape ? compute("Shape", {source.tensor}) : source.tensor;
    const Name element = compute("Gather", {elements, size(source.index)});
    return source.multiple == 1 ? element : compute("Div", {element, size(source.multiple)});
  }
  Name left = size(atom.left);
  const Name right = size(atom.right);
  if (atom.kind == Atom::Kind::kMin) return compute("Min", {left, right});
  if (atom.kind == Atom::Kind::kMax) return compute("Max", {left, right});
  if (atom.kind == Atom::Kind::kBroadcast) {
    return compute("Where", {compute("Equal", {left, size(1)}), right, left});
  }
  // Div truncates, so a negative quotient is made exact first. So is 1/x, as ONNX Runtime's
  // optimizer turns (1/x)*y into y/x even for integers.
  if (!always_le(0, atom.left) || !always_le(0, atom.right) || atom.left == 1) {
    left = compute("Sub", {left, compute("Mod", {left, right})});
  }
  return compute("Div", {left, right});
}

Name Emitter::size(Dim dim) {
  if (dim.is_constant()) return vector({dim});
  for (const Scope& scope : scopes_) {
    if (const auto found = scope.sizes.find(dim); found != scope.sizes.end()) return found->second;
  }
  Name total;
  for (const Term& term : dim.terms()) {
    const bool subtracts = !total.empty() && term.coefficient == -1;
    Name part;
    for (const Atom* factor : term.factors) {
      part = part.empty() ? size(*factor) : compute("Mul", {part, size(*factor)});
    }
    if (term.coefficient != 1 && !subtracts) part = compute("Mul", {part, size(term.coefficient)});
    total = total.empty() ? part : compute(subtracts ? "Sub" : "Add", {total, part});
  }
  if (dim.offset() != 0) total = compute("Add", {total, size(dim.offset())});
  return scopes_.back().sizes[dim] = total;
}

Name Emitter::vector(const Dims& elements) {
  if (is_static(elements)) {
    return constant(Tensor::of_ints(DType::kI64, {std::ssize(elements)}, to_ints(elements)));
  }
  Names parts;
  Dims fixed;
  for (const Dim element : elements) {
    if (element.is_constant()) {
      fixed.push_back(element);
      continue;
    }
    if (!fixed.empty()) parts.push_back(vector(std::exchange(fixed, {})));
    parts.push_back(size(element));
  }
  if (!fixed.empty()) parts.push_back(vector(fixed));
  return parts.size() == 1 ? parts.front() : compute("Concat", parts, {{"axis", 0}});
}

Name Emitter::scalar(Dim dim) {
  if (dim.is_constant()) return constant(Tensor::of_ints(DType::kI64, {}, {dim.value()}));
  return compute("Squeeze", {size(dim), size(0)});
}

void Emitter::bind(const Dims& symbols, const Name& elements) {
  for (int64_t i = 0; i < std::ssize(symbols); ++i) {
    symbol_sources_[symbols[i].as_atom()] = {elements, false, i};
  }
}

Name Emitter::dims_tensor(Value dims) {
  const Dims& elements = dims.attrs().dims("elements");
  Name tensor = dims.rank() == 0 ? scalar(elements.front()) : vector(elements);
  if (dims.rank() > 1) tensor = compute("Reshape", {tensor, vector(dims.shape())});
  if (dims.dtype() == DType::kI64) return tensor;
  return compute("Cast", {tensor}, {{"to", code_of(DType::kI32)}});
}

}  // namespace tensorferry::onnx
