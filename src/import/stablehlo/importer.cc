#include "import/stablehlo/importer.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "import/common/traced_node.h"
#include "import/stablehlo/numbers.h"

namespace tensorferry::stablehlo {

Importer::Frame::Frame(Importer& owner, std::string paths_prefix, bool maps_elements)
    : importer(owner),
      outer(std::exchange(owner.frame_, this)),
      prefix(std::move(paths_prefix)),
      maps(maps_elements || (outer != nullptr && outer->maps)) {}

Operands Importer::enter(const mlir::StoredRegion& body, const Operands& arguments,
                         const std::string& prefix) {
  Operands results = run_region(body, arguments, prefix, /*maps=*/false);
  if (failed_effects_.empty()) return results;
  const Operand effects = import_.inherit(failed_effects_);
  for (Operand& result : results) {
    result = result.failed() ? import_.inherit({result, effects}) : effects;
  }
  return results;
}

Operands Importer::evaluate(const mlir::StoredRegion& body, const Operands& arguments,
                            const mlir::ValueIds& wanted) {
  std::unordered_set<mlir::ValueId> needed(wanted.begin(), wanted.end());
  const auto is_needed = [&](mlir::ValueId value) { return needed.contains(value); };
  std::vector<const mlir::StoredOp*> ops;
  for (const mlir::StoredOp& op : std::views::reverse(body.ops)) {
    if (std::ranges::none_of(op.results, is_needed)) continue;
    ops.push_back(&op);
    needed.insert(op.operands.begin(), op.operands.end());
  }
  std::ranges::reverse(ops);
  const Frame frame(*this, "", /*maps_elements=*/false);
  bind_arguments(body, arguments);
  for (const mlir::StoredOp* op : ops) run_op(*op);
  return use_all(wanted);
}

Operands Importer::run(const mlir::StoredRegion& region, const Operands& arguments,
                       const std::string& caller_path, bool maps) {
  // A loop's condition also runs once ahead of it. What is fed there must not stand for every turn.
  const bool is_inside = import_.builder().depth() > 0;
  return run_region(region, arguments, caller_path + (is_inside ? "//" : "/"), maps);
}

Operands Importer::run_region(const mlir::StoredRegion& region, const Operands& arguments,
                              std::string prefix, bool maps) {
  const Nesting nesting = import_.enter_call();
  const auto origin = import_.builder().origin();
  const Frame frame(*this, std::move(prefix), maps);
  bind_arguments(region, arguments);
  for (const mlir::StoredOp& op : region.ops) run_op(op);
  Operands results = use_all(region.results);
  import_.builder().set_origin(origin);
  return results;
}

void Importer::bind_arguments(const mlir::StoredRegion& region, const Operands& arguments) {
  require(arguments.size() == region.arguments.size(), "a region takes {} arguments, not {}",
          region.arguments.size(), arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const mlir::ValueId value = region.arguments[i];
    Operand argument = arguments[i];
    if (!frame_->maps) argument = conformed(import_.builder(), argument, *module().values[value]);
    frame_->slots[value] = {{argument},
                            fmt::format("{}{}:{}", frame_->prefix, Program::kArgument, i)};
  }
}

void Importer::run_op(const mlir::StoredOp& op) {
  const Translation translation(op, module(), frame_->maps);
  const std::string path = frame_->prefix + program_.name_of(op);
  const Origin origin{translation.kind(), program_.name_of(op)};
  import_.count(&op, origin, path, op.operands.size() + op.results.size());

  Operands operands;
  Broadcasts broadcasts;
  std::vector<std::string> names;
  for (const mlir::ValueId value : op.operands) {
    const Slot& slot = slot_of(value);
    const bool stays_compact = slot.held.shape && translation.takes_compact(operands.size()) &&
                               import_.fed(slot.path) == nullptr;
    operands.push_back(stays_compact ? slot.held.operand : use(value));
    broadcasts.push_back(stays_compact ? slot.held.shape : std::nullopt);
    names.push_back(slot.path);
  }
  TracedNode traced(import_, &op, origin, path, operands, names);
  std::optional<Dims> shape;
  const Operands results = import_.run_node(
      {origin, translation.forwards_failures()}, operands, names, [&](const Operands& ready) {
        auto translated = translation.run({import_, *this, op, path, ready}, broadcasts);
        shape = std::move(translated.shape);
        return translated.results;
      });

  // One failure stands for all of an op's results.
  const bool is_refused = results.size() == 1 && results[0].failed();
  std::vector<Held> held;
  for (size_t i = 0; i < op.results.size(); ++i)
    held.push_back({results[is_refused ? 0 : i], shape});
  const auto is_a_token = [&](mlir::ValueId value) { return is_token(*module().values[value]); };
  if (is_refused && results[0].failure->refusal && std::ranges::all_of(op.results, is_a_token)) {
    failed_effects_.push_back(results[0]);
  }
  const Operands whole = keep_results(op, path, std::move(held));
  traced.finish(whole.empty() ? results : whole);
}

Operands Importer::keep_results(const mlir::StoredOp& op, const std::string& path,
                                std::vector<Held> results) {
  const bool is_compact = results.size() == 1 && results[0].shape;
  Operands whole;
  if (!is_compact) {
    for (const Held& result : results) whole.push_back(result.operand);
  } else if (!results[0].operand.parts.front().is(Trait::kLiteral)) {
    // So that the model can be cut here. A constant would be folded into a large one.
    whole = {broadcast(results[0], path)};
  }
  import_.finish_node(path, whole);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!is_compact) results[i].operand = whole[i];
    frame_->slots[op.results[i]] = {std::move(results[i]), fmt::format("{}:{}", path, i)};
  }
  return whole;
}

const Importer::Slot& Importer::slot_of(mlir::ValueId value) const {
  for (const Frame* frame = frame_; frame != nullptr; frame = frame->outer) {
    if (const auto found = frame->slots.find(value); found != frame->slots.end()) {
      return found->second;
    }
  }
  refuse("a function uses a value from outside itself");
}

Operand Importer::use(mlir::ValueId value) {
  const Slot& slot = slot_of(value);
  const mlir::StoredType* type = module().values[value];
  return import_.use(slot.path, broadcast(slot.held, slot.path), [&] {
    failed_types_[slot.path] = type;
    return is_token(*type) ? ElementType("resource") : type->element;
  });
}

Operands Importer::use_all(const mlir::ValueIds& values) {
  Operands operands;
  for (const mlir::ValueId value : values) operands.push_back(use(value));
  return operands;
}

Operand Importer::broadcast(const Held& held, const std::string& path) {
  if (!held.shape) return held.operand;
  const auto spread = [&](Operands compact) {
    for (Value& part : compact[0].parts) part = import_.builder().broadcast_to(part, *held.shape);
    return compact;
  };
  return import_.run_node({{"stablehlo.broadcast_in_dim", path}}, {held.operand}, {path},
                          spread)[0];
}

}  // namespace tensorferry::stablehlo
