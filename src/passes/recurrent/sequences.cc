#include "passes/recurrent/sequences.h"

#include "ir/axes.h"
#include "ir/numbers.h"
#include "support/errors.h"

namespace tensorferry {
namespace {

/// Whether `x` is the result of a reversal along what is now `axis`.
bool is_reversed(Value x, int64_t axis) {
  for (x = without_hints(x); x.is(Op::kTranspose); x = without_hints(x.input(0)))
    axis = x.as<TransposeAttrs>().perm[axis];
  return x.is(Op::kReverse) && x.as<AxesAttrs>().axes == Ints{axis};
}

bool are_alike(Value x, Value y) { return x == y || (is_all_zeros(x) && is_all_zeros(y)); }

}  // namespace

Sequences::Sequences(CountedLoop& loop, std::vector<Cell> cells)
    : loop_(loop), b_(loop.builder()), cells_(std::move(cells)) {
  const auto reads_backwards = [&](const Node* node) {
    return node->op == Op::kGather && (loop.counts_down(node->input(1)) ||
                                       is_reversed(node->input(0), node->as<AxisAttrs>().axis));
  };
  // Either direction is right for any loop; this one makes the reversals cancel.
  if (std::ranges::any_of(loop.body().nodes, reads_backwards)) direction_ = Direction::kBackward;
}

Value Sequences::in_each_turn(Value x) { return reordered(steps_of(x)); }

Value Sequences::in_last_turn(Value x, Value otherwise) {
  const Nesting step = loop_.step_back();
  x = plain(x);
  const Dim turns = loop_.turns();
  const Dims shape = loop_.steady(x.shape());
  if (otherwise.size() == 0 && otherwise.shape() != shape) {
    // It stays empty without a turn.
    Dims sizes = shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (otherwise.shape()[axis] == shape[axis]) continue;
      require(otherwise.shape()[axis] == 0, "a variable changes its size");
      sizes[axis] = shape[axis] * min(turns, 1);
    }
    const Value last = in_last_turn(x, b_.full(x.dtype(), shape, 0));
    return b_.slice(last, Dims(shape.size(), 0), sizes);
  }
  // TensorFlow would leave a state of one row as it is without a turn; here it is broadcast.
  require(broadcast_shapes(otherwise.shape(), shape) == shape, "a variable changes its size");
  if (x.is(Op::kReshape) && otherwise.shape() == shape) {
    const Value same = b_.reshape(otherwise, loop_.steady(x.input(0).shape()));
    return b_.reshape(in_last_turn(x.input(0), same), shape);
  }
  if (const Value state = final_state(x, otherwise)) return state;
  const Value all = in_each_turn(x);
  if (always_le(1, turns)) return b_.take(all, 0, turns - 1);
  return b_.take(b_.concat({b_.broadcast_to(otherwise, chain({1}, shape)), all}, 0), 0, turns);
}

Value Sequences::final_state(Value x, Value otherwise) {
  for (const Value variable : loop_.body().params) {
    const Choice update = update_of(loop_, variable);
    const Cell* cell = cell_that_makes(update.fresh);
    if (loop_.next(variable) != x || cell == nullptr || cell->rows != update.rows) continue;
    const size_t index = update.fresh == cell->fresh.front() ? 0 : 1;
    const Value initial = update.rows.flags ? loop_.initial(variable) : otherwise;
    Value last = run(*cell).finals[index];
    if (!are_alike(initial, loop_.initial(cell->variables[index]))) {
      last = run(*cell).schedule.if_any_step(last, initial);
    }
    if (are_alike(initial, otherwise)) return last;
    return Schedule(b_, loop_.turns(), {}).if_any_step(last, otherwise);
  }
  return {};
}

Value Sequences::plain(Value x) const {
  const auto pads_nothing = [&] {
    return x.is(Op::kPad) && loop_.varies(x) &&
           loop_.steady(x.shape()) == loop_.steady(x.input(0).shape());
  };
  for (x = without_hints(x); pads_nothing();) x = without_hints(x.input(0));
  return x;
}

Dims Sequences::shape_of_steps(Value x) const {
  return chain({loop_.turns()}, loop_.steady(x.shape()));
}

Value Sequences::flags_of(const Rows& rows) {
  const Value flags = steps_of(rows.flags);
  const Value mask = b_.reshape_axes(flags, 1, flags.rank() - 1, loop_.steady({rows.flags.size()}));
  return rows.wanted ? mask : ~mask;
}

Value Sequences::reordered(Value x) {
  return direction_ == Direction::kBackward ? b_.reverse(x, {0}) : x;
}

const Sequences::Sequence& Sequences::sequence_of(Value x) {
  x = plain(x);
  if (const auto found = sequences_.find(x); found != sequences_.end()) return found->second;
  const Nesting step = loop_.step_back();
  const Sequence lifted = lift(x);
  return sequences_[x] = lifted;
}

Value Sequences::steps_of(Value x, const Rows& rows) {
  const auto& [steps, known] = sequence_of(x);
  require(!known.flags || known == rows, "it uses what a cell makes of a masked step");
  return steps;
}

Value Sequences::operand(Value x, int64_t rank, const Rows& rows) {
  if (!loop_.varies(x)) return loop_.hoist(x);
  return b_.reshape_axes(steps_of(x, rows), 1, 0, Dims(rank - x.rank(), 1));
}

Sequences::Sequence Sequences::lift(Value x) {
  const Dim turns = loop_.turns();
  if (!loop_.varies(x)) return {b_.broadcast_to(loop_.hoist(x), shape_of_steps(x))};
  if (const auto first = loop_.counts_from(x)) {
    return {reordered(b_.reshape(b_.iota(turns, x.dtype()) + *first, shape_of_steps(x)))};
  }
  if (const Cell* cell = cell_that_makes(x); cell != nullptr && x == cell->fresh.front()) {
    return {run(*cell).schedule.unpacked(run(*cell).outputs), cell->rows};
  }
  for (const Choice& choice : choices_in(x)) {
    const bool is_masked = std::ranges::count(cells_, choice.rows, &Cell::rows) > 0;
    if (is_masked) return {b_.broadcast_to(lift_choice(choice), shape_of_steps(x))};
  }
  if (x.is(Op::kDims)) {
    const Dims elements = loop_.steady(x.as<DimsAttrs>().elements);
    return {b_.broadcast_to(b_.dims(x.dtype(), to_ints(x.shape()), elements), shape_of_steps(x))};
  }
  if (x.is(Op::kRandom)) {
    return {b_.make(Op::kRandom, {}, x.attrs().with(&RandomAttrs::shape, shape_of_steps(x)))};
  }
  if (x.is(Op::kGather)) {
    return {lift_lookup(loop_.hoist(x.input(0)), x.input(1), x.as<AxisAttrs>().axis)};
  }
  return lift_operation(x);
}

Value Sequences::lift_lookup(Value table, Value index, int64_t axis) {
  const auto rows_from = [&](int64_t first) {
    return b_.move_axis(b_.slice_axis(table, axis, first, loop_.turns()), axis, 0);
  };
  if (index.rank() == 0 && loop_.counts_down(index))
    return reordered(b_.reverse(rows_from(0), {0}));
  const auto first = index.rank() == 0 ? loop_.counts_from(index) : std::nullopt;
  if (!first) return b_.move_axis(b_.gather(table, steps_of(index), axis), axis, 0);
  return reordered(rows_from(*first));
}

Value Sequences::lift_choice(const Choice& choice) {
  const Cell* cell = cell_that_makes(choice.fresh);
  if (cell != nullptr && cell->rows == choice.rows && choice.fresh == cell->fresh.front() &&
      loop_.is_variable(choice.other)) {
    const Choice update = update_of(loop_, choice.other);
    require(update.rows == choice.rows && update.fresh == choice.fresh, "it mixes two states");
    const Run& layer = run(*cell);
    return layer.schedule.held(layer.outputs, loop_.initial(choice.other));
  }
  return b_.select(b_.unsqueeze(flags_of(choice.rows), 2), operand(choice.fresh, 2, choice.rows),
                   operand(choice.other, 2, {}));
}

Sequences::Sequence Sequences::lift_operation(Value x) {
  const Node& node = *x.node;
  // Rows that are unknown stay apart from the others only in ops that treat each row alone.
  const bool keeps_rows = x.rank() == 2 && (node.is(Trait::kElementwise) || x.is(Op::kMatMul) ||
                                            (x.is(Op::kConcat) && node.as<AxisAttrs>().axis == 1));
  Rows known;
  for (const Value input : node.inputs) {
    if (keeps_rows && !known.flags && loop_.varies(input)) known = sequence_of(input).known;
  }
  Values inputs;
  if (node.is(Trait::kElementwise) || x.is(Op::kMatMul)) {
    for (const Value input : node.inputs) inputs.push_back(operand(input, x.rank(), known));
    require(!x.is(Op::kMatMul) || !loop_.varies(x.input(1)), "weights change from turn to turn");
    return {b_.make(node.op, inputs, node.attrs), known};
  }
  for (const Value input : node.inputs) inputs.push_back(steps_of(input, known));
  switch (node.op) {
    case Op::kConcat:
      return {b_.concat(inputs, node.as<AxisAttrs>().axis + 1), known};
    case Op::kReshape:
      return {b_.reshape(inputs[0], shape_of_steps(x))};
    case Op::kBroadcast:
      return {b_.broadcast_to(operand(x.input(0), x.rank(), {}), shape_of_steps(x))};
    case Op::kSlice:
      return {b_.slice(inputs[0], chain({0}, loop_.steady(node.as<SliceAttrs>().start)),
                       shape_of_steps(x), chain({1}, node.as<SliceAttrs>().step))};
    default:
      refuse("{} is needed turn by turn", name_of(node.op));
  }
}

const Cell* Sequences::cell_that_makes(Value x) const {
  const auto found = std::ranges::find_if(
      cells_, [&](const Cell& cell) { return std::ranges::count(cell.fresh, x) > 0; });
  return found == cells_.end() ? nullptr : &*found;
}

Schedule Sequences::schedule_for(const Rows& rows, Dim count) {
  const Dim turns = loop_.turns();
  const auto& [flags, wanted] = rows;
  if (!flags) return {b_, turns, {}};
  // The rows run while counter < end, or until end <= counter.
  if (direction_ == Direction::kForward && flags.is(wanted ? Op::kLess : Op::kLessEqual)) {
    const Value end = flags.input(wanted ? 1 : 0);
    if (loop_.counts_from(flags.input(wanted ? 0 : 1)) == 0 && !loop_.varies(end)) {
      const Value lengths = b_.clamp(b_.flatten(loop_.hoist(end)), 0, turns);
      return {b_, turns, b_.broadcast_to(b_.cast(lengths, DType::kI32), {count})};
    }
  }
  return {b_, b_.broadcast_to(flags_of(rows), {turns, count}), direction_};
}

const Sequences::Run& Sequences::run(const Cell& cell) {
  if (const auto found = runs_.find(&cell); found != runs_.end()) return found->second;
  Values inputs;
  for (const Value input : cell.inputs) inputs.push_back(steps_of(input, cell.rows));
  // The loop's arithmetic broadcasts a single row of input, state or mask to all.
  Dim rows = 1;
  for (const Value input : inputs) rows = broadcast(rows, input.dim(1));
  for (const Value variable : cell.variables)
    rows = broadcast(rows, loop_.initial(variable).dim(0));
  if (cell.rows.flags) rows = broadcast(rows, flags_of(cell.rows).dim(1));
  for (Value& input : inputs) input = b_.broadcast_to(input, {loop_.turns(), rows, input.dim(2)});

  const Schedule schedule = schedule_for(cell.rows, rows);
  Recurrent layer = cell.layer;
  layer.x = schedule.packed(b_.concat(inputs, 2));
  layer.lengths = schedule.lengths();
  layer.direction = layer.lengths ? Direction::kForward : direction_;
  for (const Value variable : cell.variables) {
    const Value initial = loop_.initial(variable);
    layer.initial.push_back(is_all_zeros(initial)
                                ? b_.scalar(initial.dtype(), 0)
                                : b_.broadcast_to(initial, {1, rows, variable.dim(1)}));
  }
  const Values results = layer.build(b_);
  Values finals;
  for (size_t i = 1; i < results.size(); ++i) finals.push_back(b_.squeeze(results[i], {0}));
  return runs_.emplace(&cell, Run{schedule, b_.squeeze(results[0], {1}), finals}).first->second;
}

}  // namespace tensorferry
