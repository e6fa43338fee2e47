// Sequences and optionals; import/onnx/operands.h says how they are held.
#include "import/common/list.h"
#include "import/lowering/slicing.h"
#include "import/onnx/axes.h"
#include "import/onnx/operands.h"
#include "import/onnx/registry.h"

namespace tensorferry::onnx {
namespace {

/// Ops copy the elements, so a chain of them takes time by the square of this.
constexpr int64_t kLongestSequence = 4096;

Operand bounded_sequence(Values elements) {
  require(std::ssize(elements) <= kLongestSequence, "a sequence has more than {} elements",
          kLongestSequence);
  return sequence_of(std::move(elements));
}

const Values& elements_of(const SourceNode& node, int64_t position) {
  require(is_sequence(node.operand(position)), "operand {} is not a sequence of known length",
          position);
  return node.operand(position).parts;
}

/// The constant operand at `position` as a place below `end`, among `count` elements.
int64_t place_in_sequence(const SourceNode& node, int64_t position, int64_t count, int64_t end) {
  require(is_index(node.input(position).dtype()), "the position is not an integer");
  const int64_t given = node.constant_integer(position);
  require(-count <= given && given < end, "there is no position {} among {} elements", given,
          count);
  return given < 0 ? given + count : given;
}

Operand construct_sequence(Builder& /*b*/, const SourceNode& node) {
  return bounded_sequence(node.inputs(0, node.input_count()));
}

Operand insert_element(Builder& b, const SourceNode& node) {
  if (!is_sequence(node.operand(0)) && !node.has_input(2)) {
    return List(b, node.operand(0)).appended(node.input(1)).operand();
  }
  Values elements = elements_of(node, 0);
  const int64_t count = std::ssize(elements);
  const int64_t place = node.has_input(2) ? place_in_sequence(node, 2, count, count + 1) : count;
  elements.insert(elements.begin() + place, node.input(1));
  return bounded_sequence(std::move(elements));
}

Operand erase_element(Builder& /*b*/, const SourceNode& node) {
  Values elements = elements_of(node, 0);
  const int64_t count = std::ssize(elements);
  require(count > 0, "the sequence is empty");
  elements.erase(elements.begin() +
                 (node.has_input(1) ? place_in_sequence(node, 1, count, count) : count - 1));
  return sequence_of(std::move(elements));
}

Value element_at(Builder& b, const SourceNode& node) {
  if (is_sequence(node.operand(0)) && node.input(1).constant() != nullptr) {
    const Values& elements = elements_of(node, 0);
    return elements[place_in_sequence(node, 1, std::ssize(elements), std::ssize(elements))];
  }
  const List list(b, growable(b, node.operand(0)));
  require(list.length() != 0, "the sequence is empty");
  return list.element(from_start(b, b.reshape(node.input(1), {}), list.length()), {});
}

Value sequence_length(Builder& b, const SourceNode& node) {
  const Operand& sequence = node.operand(0);
  return b.scalar(DType::kI64,
                  is_sequence(sequence) ? std::ssize(sequence.parts) : List(b, sequence).length());
}

Value join_elements(Builder& b, const SourceNode& node) {
  const int64_t axis = node.integer("axis");
  const bool stacks = node.flag("new_axis");
  if (is_sequence(node.operand(0))) {
    return stacks ? b.stack(elements_of(node, 0), axis) : b.concat(elements_of(node, 0), axis);
  }
  const List list(b, node.operand(0));
  require(list.length() != 0, "the sequence is empty");
  const Value rows = list.stacked({});
  if (stacks) return b.move_axis(rows, 0, axis);
  const int64_t joined = normalize_axis(axis, rows.rank() - 1);
  if (joined == 0) return list.concatenated({}).front();
  require(!list.may_be_ragged(),
          "a loop's elements may differ in size, and it joins them along axis {}", axis);
  return b.reshape_axes(b.move_axis(rows, 0, joined), joined, 2,
                        {rows.dim(0) * rows.dim(joined + 1)});
}

Operand split_to_sequence(Builder& b, const SourceNode& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis", 0);
  const bool drops_axis = !node.flag("keepdims", true) && !node.has_input(1);
  if (node.has_input(1) && node.input(1).rank() > 0) {
    return bounded_sequence(lowering::split_by(b, x, axis, node.sizes(1)));
  }
  const Dim size = node.has_input(1) ? node.dim(1, {.lower = 1}) : 1;
  const Dim count = ceil_div(x.dim(axis), size);
  if (!count.is_constant() || count.value() > kLongestSequence) {
    if (size != 1) {
      throw Refusal(fmt::format("it makes a sequence of {} elements", count.str()),
                    "give the inputs fixed sizes with --shape");
    }
    const Value rows = b.move_axis(x, axis, 0);
    return list_of_rows(b,
                        drops_axis ? rows : b.unsqueeze(rows, normalize_axis(axis, x.rank()) + 1));
  }
  Values elements;
  for (int64_t i = 0; i < count.value(); ++i) {
    const Value piece = b.slice_axis(x, axis, size * i, min(size, x.dim(axis) - size * i));
    elements.push_back(drops_axis ? b.squeeze(piece, {axis}) : piece);
  }
  return sequence_of(std::move(elements));
}

/// Operands that are no sequences go to every call as they are.
Operands map_sequence(Builder& /*b*/, const SourceNode& node) {
  const StoredGraph& body = node.subgraph("body");
  const size_t count = elements_of(node, 0).size();
  Operands mapped(body.outputs.size(), sequence_of({}));
  for (size_t i = 0; i < count; ++i) {
    Operands arguments;
    for (const Operand& operand : node.operands()) {
      require(!is_sequence(operand) || operand.parts.size() == count,
              "the sequences differ in length");
      arguments.emplace_back(is_sequence(operand) ? operand.parts[i] : operand.tensor());
    }
    const Operands results = node.call(body, arguments);
    for (size_t j = 0; j < results.size(); ++j) mapped[j].parts.push_back(results[j].tensor());
  }
  return mapped;
}

Operand wrap_in_optional(Builder& /*b*/, const SourceNode& node) {
  return node.has_input(0) ? node.operand(0) : no_value();
}

Operand content_of_optional(Builder& /*b*/, const SourceNode& node) {
  require(node.has_input(0), "the optional is empty");
  return node.operand(0);
}

Value has_content(Builder& b, const SourceNode& node) {
  return b.scalar(DType::kBool, node.has_input(0) ? 1 : 0);
}

}  // namespace

void register_sequences(Registry& ops) {
  // The elements tell their own type.
  ops.add("SequenceEmpty", construct_sequence, {.harmless = {"dtype"}});
  ops.add("SequenceConstruct", construct_sequence);
  ops.add("SequenceInsert", insert_element);
  ops.add("SequenceErase", erase_element);
  ops.add("SequenceAt", element_at);
  ops.add("SequenceLength", sequence_length);
  ops.add("SequenceMap", map_sequence);
  ops.add("ConcatFromSequence", join_elements);
  ops.add("SplitToSequence", split_to_sequence);
  ops.add("Optional", wrap_in_optional, {.harmless = {"type"}});
  ops.add("OptionalGetElement", content_of_optional);
  ops.add("OptionalHasElement", has_content);
}

}  // namespace tensorferry::onnx
