#include "import/common/decoding.h"

#include <algorithm>
#include <ranges>

#include "ir/axes.h"

namespace tensorferry {
namespace {

/// The op in the origin of a stand-in, whose name there is its tensor.
constexpr std::string_view kStandIn = "(encoded input)";
constexpr int kMostMoves = 16;

bool is_stand_in(Value x) { return x.is(Op::kParameter) && x.node->origin->op == kStandIn; }

/// The input that the strings are moved out of, or a null Value.
Value input_behind(Value strings) {
  for (int moves = 0; moves < kMostMoves && strings.is(Trait::kMovesData); ++moves) {
    const Values& operands = strings.node->inputs;
    if (std::ranges::count(operands, DType::kString, &Value::dtype) != 1) return {};
    strings = *std::ranges::find(operands, DType::kString, &Value::dtype);
  }
  if (!strings.is(Op::kParameter)) return {};
  return is_stand_in(strings) || strings.node->origin->op == "Placeholder" ? strings : Value();
}

/// Where each of the strings lies in that input, by moving the input's positions likewise.
Value positions_of(Builder& b, Value strings) {
  if (strings.is(Op::kParameter)) return b.reshape(b.iota(strings.size()), strings.shape());
  Values operands = strings.node->inputs;
  for (Value& operand : operands) {
    if (operand.dtype() == DType::kString) operand = positions_of(b, operand);
  }
  return b.make_all(strings.node->op, operands, strings.attrs())[strings.index];
}

Value part_for(Builder& b, Value whole, Value input, Value strings) {
  if (strings == input || (strings.is(Op::kReshape) && strings.input(0) == input)) {
    return b.reshape_axes(whole, 0, input.rank(), strings.shape());
  }
  return b.gather(b.reshape_axes(whole, 0, input.rank(), {input.size()}), positions_of(b, strings),
                  0);
}

}  // namespace

bool are_from_input(Value strings) {
  return strings.dtype() == DType::kString && input_behind(strings);
}

std::string tensor_of_part(const std::string& encoded_tensor, const DecodedPart& part) {
  return fmt::format("{}#{}({})", encoded_tensor, part.role, part.feature);
}

Operands decode(Import& import, Value strings, std::string_view format,
                const std::vector<DecodedPart>& parts) {
  require(are_from_input(strings), "it decodes bytes that are not an input of the model");
  const Value input = input_behind(strings);
  const std::string& name = input.node->origin->name;
  if (!is_stand_in(input)) {
    import.undecoded().push_back({.name = name, .format = std::string(format), .parts = parts});
    refuse("it decodes '{}', which the model also reads in another way", name);
  }
  Operands results;
  for (const DecodedPart& part : parts) {
    const Operand* whole = import.fed(tensor_of_part(name, part));
    require(whole != nullptr, "it decodes an input that the model also decodes in another way");
    results.push_back(
        whole->failed() ? *whole : part_for(import.builder(), whole->tensor(), input, strings));
  }
  return results;
}

void feed_stand_ins(Import& import, const Plan& plan) {
  Builder& b = import.builder();
  for (const EncodedInput& input : std::views::reverse(plan.encoded_inputs)) {
    Operand fed = *import.fed(input.parts.front().tensor);
    if (!fed.failed()) {
      b.set_origin(std::make_shared<Origin>(std::string(kStandIn), input.tensor));
      fed =
          b.add_input({input.tensor}, {DType::kString, part(fed.tensor().shape(), 0, input.rank)});
    }
    import.feed(input.tensor, fed);
  }
}

bool remove_stand_ins(Graph& graph) {
  const auto has_any = [](const Values& values) {
    return std::ranges::any_of(values, is_stand_in);
  };
  if (!has_any(graph.main.params)) return true;
  bool is_read = has_any(graph.main.results);
  for_each_node(graph.main, [&](const Node& node) {
    is_read = is_read || has_any(node.inputs) ||
              std::ranges::any_of(node.regions, has_any, &Region::results);
  });
  if (is_read) return false;
  Ints kept = axis_range(0, std::ssize(graph.inputs));
  std::erase_if(kept, [&](int64_t i) { return is_stand_in(graph.main.params[i]); });
  graph.inputs = pick(graph.inputs, kept);
  graph.main.params = pick(graph.main.params, kept);
  return true;
}

}  // namespace tensorferry
