// If, Loop and Scan.
#include "import/common/control_flow.h"

#include "import/common/list.h"
#include "import/onnx/operands.h"
#include "import/onnx/registry.h"
#include "ir/axes.h"

namespace tensorferry::onnx {
namespace {

/// A condition or a count has one element, but may have any rank.
Value as_scalar(Builder& b, const Operand& operand, DType dtype) {
  require(operand.tensor().dtype() == dtype, "a condition or a count is not {}", name_of(dtype));
  return b.reshape(operand.tensor(), {});
}

Operands if_else(Builder& b, const SourceNode& node) {
  std::vector<Block> branches;
  for (const std::string_view name : {"else_branch", "then_branch"}) {
    branches.emplace_back([&node, &graph = node.subgraph(name)] { return node.call(graph, {}); });
  }
  return choose_among(node.import(), as_scalar(b, node.operand(0), DType::kBool), branches);
}

/// The rows that a loop has gathered. If it never ran, only their `declared` type tells of them.
Operand stacked_rows(Builder& b, const Operand& rows, const StoredValue& declared) {
  if (rows.failed()) return rows;
  const List list(b, rows);
  if (list.length() != 0) return list.stacked({});
  Dims shape{0};
  for (const StoredSize& size : declared.shape.value_or(std::vector<StoredSize>())) {
    shape.emplace_back(std::max<int64_t>(size.number, 0));
  }
  return b.full(declared.type.dtype(), shape, 0);
}

/// As in ONNX Runtime, the body's condition counts even if the node has none to start with.
Operands loop(Builder& b, const SourceNode& node) {
  const StoredGraph& body = node.subgraph("body");
  // The variables are the turn, the condition, those that are carried, and then the scan outputs.
  const int64_t first_scan = std::ssize(body.inputs);
  require(first_scan >= 2 && first_scan == std::max<int64_t>(node.input_count(), 2) &&
              std::ssize(body.outputs) >= first_scan - 1,
          "the body does not fit the operands");
  const int64_t end = std::ssize(body.outputs) + 1;
  const Value limit = node.has_input(0) ? as_scalar(b, node.operand(0), DType::kI64) : Value();
  Operands variables{b.scalar(DType::kI64, 0), node.has_input(1)
                                                   ? as_scalar(b, node.operand(1), DType::kBool)
                                                   : b.scalar(DType::kBool, 1)};
  for (int64_t i = 2; i < end; ++i) {
    variables.push_back(growable(b, i < first_scan ? node.operand(i) : sequence_of({})));
  }
  const auto goes_on = [&](const Operands& now) {
    return limit ? now[1].tensor() & b.less(now[0].tensor(), limit) : now[1].tensor();
  };
  const auto turn = [&](const Operands& now) {
    Operands arguments = part(now, 0, first_scan);
    for (const int64_t i : {0, 1}) {
      const auto& declared = body.inputs[i].shape;
      arguments[i] = b.reshape(now[i].tensor(), Dims(declared ? declared->size() : 0, 1));
    }
    const Operands results = node.call(body, arguments);
    Operands next{now[0].tensor() + 1, as_scalar(b, results[0], DType::kBool)};
    for (int64_t i = 2; i < end; ++i) {
      const Operand& result = results[i - 1];
      next.push_back(i < first_scan ? growable(b, result)
                                    : List(b, now[i]).appended(result.tensor()).operand());
    }
    return next;
  };
  variables = repeat(node.import(), variables, goes_on, turn);
  for (int64_t i = first_scan; i < end; ++i)
    variables[i] = stacked_rows(b, variables[i], body.outputs[i - 1]);
  return part(variables, 2, end);
}

/// Runs `step` on the state and on a row of each sequence. That gives the next state and then the
/// rows for the `declared` outputs; this gives the last state and then those outputs.
Operands scan_rows(Import& import, const Operands& state, const Values& sequences,
                   const std::vector<StoredValue>& declared,
                   const std::function<Operands(const Operands&)>& step) {
  Builder& b = import.builder();
  const Dim length = sequences.front().dim(0);
  const int64_t first_scan = std::ssize(state) + 1;
  const Operands lists(declared.size(), List::blank(b, {}, length).operand());
  const auto goes_on = [&](const Operands& now) { return b.less(now[0].tensor(), length); };
  const auto turn = [&](const Operands& now) {
    const Value time = now[0].tensor();
    Operands arguments = part(now, 1, first_scan);
    for (const Value sequence : sequences) arguments.emplace_back(b.gather(sequence, time, 0));
    Operands next = chain({time + 1}, step(arguments));
    for (size_t i = first_scan; i < now.size(); ++i) {
      next[i] = List(b, now[i]).written(time, next[i].tensor(), /*grows=*/false).operand();
    }
    return next;
  };
  Operands last = repeat(import, chain({b.scalar(DType::kI64, 0)}, state, lists), goes_on, turn);
  for (size_t i = 0; i < declared.size(); ++i) {
    last[first_scan + i] = stacked_rows(b, last[first_scan + i], declared[i]);
  }
  return part(last, 1, std::ssize(last));
}

/// `operands` are the state and then the sequences.
Operands scan_once(Builder& b, const SourceNode& node, const Operands& operands) {
  const StoredGraph& body = node.subgraph("body");
  const int64_t inputs = node.integer("num_scan_inputs");
  require(0 < inputs && inputs <= std::ssize(operands), "num_scan_inputs is {}", inputs);
  const int64_t states = std::ssize(operands) - inputs;
  const int64_t outputs = std::ssize(body.outputs) - states;
  require(outputs >= 0, "the body does not fit the operands");
  const Ints input_axes = node.integers("scan_input_axes", inputs, 0);
  const Ints backwards =
      node.integers(node.opset() < 9 ? "directions" : "scan_input_directions", inputs, 0);
  const Ints output_axes = node.integers("scan_output_axes", outputs, 0);
  const Ints prepends = node.integers("scan_output_directions", outputs, 0);
  Values sequences;
  for (int64_t i = 0; i < inputs; ++i) {
    const Value rows = b.move_axis(operands[states + i].tensor(), input_axes[i], 0);
    sequences.push_back(backwards[i] != 0 ? b.reverse(rows, {0}) : rows);
  }
  Operands results =
      scan_rows(node.import(), part(operands, 0, states), sequences,
                part(body.outputs, states, states + outputs),
                [&](const Operands& arguments) { return node.call(body, arguments); });
  for (int64_t i = 0; i < outputs; ++i) {
    const Value rows = results[states + i].tensor();
    results[states + i] =
        b.move_axis(prepends[i] != 0 ? b.reverse(rows, {0}) : rows, 0, output_axes[i]);
  }
  return results;
}

Operands scan(Builder& b, const SourceNode& node) {
  if (node.opset() >= 9) return scan_once(b, node, node.operands());
  // In opset 8, every operand and result has a batch in front.
  require(!node.has_input(0), "sequence_lens is not supported");
  require(node.input_count() > 1, "it has nothing to scan");
  return scan_rows(node.import(), {}, node.inputs(1, node.input_count()),
                   node.subgraph("body").outputs,
                   [&](const Operands& operands) { return scan_once(b, node, operands); });
}

}  // namespace

void register_control_flow(Registry& ops) {
  ops.add("If", if_else);
  ops.add("Loop", loop);
  ops.add("Scan", scan);
}

}  // namespace tensorferry::onnx
