// The part of the emitter that computes sizes. TVM follows a scalar from Shape through Add, Sub,
// Mul, Div and Mod alone, and takes no such size where a tensor is due, nor the reverse.
#include <algorithm>

#include "export/onnx/profiles/tvm/emitter.h"

namespace tensorferry::onnx::tvm {

/// TVM reads "32*h" as a product, and then cannot work out h. To it, "32h" is one name.
std::string SymbolicEmitter::input_size_name(Dim size) const {
  std::string text = size.str();
  std::erase(text, '*');
  return text;
}

Name SymbolicEmitter::combine_sizes(SizeOp op, const Name& left, const Name& right) {
  if (op == SizeOp::kMin || op == SizeOp::kMax) {
    const Name excess = positive_part(combine_sizes(SizeOp::kSub, left, right));
    return op == SizeOp::kMin ? combine_sizes(SizeOp::kSub, left, excess)
                              : combine_sizes(SizeOp::kAdd, right, excess);
  }
  if (op == SizeOp::kBroadcast) {
    const Name chosen = Emitter::combine_sizes(op, as_tensor(left), as_tensor(right));
    return element_of(read_back(chosen, 1), 0);
  }
  Name result = Emitter::combine_sizes(op, left, right);
  // TVM can take minutes over a reshape whose sizes are quotients by open sizes.
  if ((op == SizeOp::kQuotient || op == SizeOp::kFloorDiv) && !numbers_.contains(right)) {
    const Name tensor = as_tensor(result);
    return element_of(op == SizeOp::kQuotient ? read_back(tensor, 1) : read_back_signed(tensor, 1),
                      0);
  }
  if (involved_.contains(left) || involved_.contains(right)) involved_.insert(result);
  return result;
}

/// max(x, 0). Div truncates, so (2x + 1) / 2 is x, or x + 1 if x is negative. That names x three
/// times, so where it would nest, the maximum is taken of a tensor.
Name SymbolicEmitter::positive_part(const Name& x) {
  if (involved_.contains(x)) {
    return element_of(read_back(compute("Clip", {as_tensor(x), scalar(0)}), 1), 0);
  }
  const Name odd = compute("Add", {compute("Mul", {x, scalar(2)}), scalar(1)});
  const Name is_natural =
      compute("Sub", {compute("Add", {x, scalar(1)}), compute("Div", {odd, scalar(2)})});
  return *involved_.insert(compute("Mul", {x, is_natural})).first;
}

Name SymbolicEmitter::size(Dim dim) {
  const auto variable = variables_.find(dim);
  if (variable == variables_.end()) return Emitter::size(dim);
  if (variable->second.empty()) {
    variable->second = element_of(read_back(as_tensor(Emitter::size(dim)), 1), 0);
  }
  return variable->second;
}

Name SymbolicEmitter::fixed_size(int64_t value) {
  return *numbers_.insert(Emitter::fixed_size(value)).first;
}

Name SymbolicEmitter::element_of(const Name& sizes, int64_t index) {
  const Name element = Emitter::element_of(sizes, index);
  if (involved_.contains(sizes)) involved_.insert(element);
  return element;
}

/// A vector of one element, which to TVM is a tensor and no longer a size.
Name SymbolicEmitter::as_tensor(const Name& x) {
  return compute("Reshape", {as_vector(x), fixed_sizes({1})});
}

/// The elements of a vector, which are not negative, as sizes. TVM makes a variable for each size
/// of a tensor that is expanded to them. A last size of 0 keeps that tensor empty.
Name SymbolicEmitter::read_back(const Name& integers, int64_t count) {
  const Name shape = join_sizes({integers, fixed_sizes({0})});
  const Name one = constant(Tensor::of_ints(DType::kI64, Ints(count + 1, 1), {0}));
  return *involved_.insert(shape_of(compute("Expand", {one, shape}))).first;
}

/// The same for any elements, each as the difference of two variables.
Name SymbolicEmitter::read_back_signed(const Name& integers, int64_t count) {
  const Name positive = compute("Clip", {integers, scalar(0)});
  const Name above = read_back(positive, count);
  const Name below = read_back(compute("Sub", {positive, integers}), count);
  Names parts;
  for (int64_t i = 0; i < count; ++i) {
    parts.push_back(as_vector(compute("Sub", {element_of(above, i), element_of(below, i)})));
  }
  return *involved_.insert(join_sizes(parts)).first;
}

void SymbolicEmitter::emit_bind(const Node& op) {
  const Dims& symbols = op.as<BindAttrs>().symbols;
  const int64_t count = std::ssize(symbols);
  const Value integers = op.input(0);
  const Name x = integers.rank() == 1 ? name(integers) : reshaped(name(integers), {count});
  define({&op}, name(integers));
  for (const Dim symbol : symbols) symbols_.insert(symbol.as_atom());
  const bool are_natural =
      std::ranges::all_of(symbols, [](Dim symbol) { return always_le(0, symbol); });
  bind(symbols, are_natural ? read_back(x, count) : read_back_signed(x, count));
}

/// To TVM, the result of a Reshape is a tensor even if its operand was a list of sizes.
Name SymbolicEmitter::dims_tensor(Value dims) {
  Name& tensor = dims_tensors_[dims];
  if (!tensor.empty()) return tensor;
  tensor = compute("Reshape", {vector(dims.as<DimsAttrs>().elements), vector(dims.shape())});
  if (dims.dtype() != DType::kI64) tensor = cast(tensor, dims.dtype());
  return tensor;
}

/// TVM checks no sizes, but fails to allocate a negative one. It builds only what a node reads.
void SymbolicEmitter::require_zero(const Name& breach, const std::string& message) {
  const Name square = compute("Mul", {breach, breach});
  const Name count = compute("Sub", {scalar(1), compute("Mul", {square, scalar(2)})});
  node("Neg", {named_node(message, "Expand", {fixed_sizes({0}), as_vector(count)})});
}

}  // namespace tensorferry::onnx::tvm
