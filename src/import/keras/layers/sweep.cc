#include "import/keras/layers/sweep.h"

#include "import/lowering/recurrent.h"
#include "ir/axes.h"
#include "ir/families/schedule.h"

namespace tensorferry::keras {
namespace {

/// For a whole model. Layers beyond that become loops, which compute the same.
constexpr int64_t kMostCopiedSteps = 4096;

/// `x` where the mask, which has only its first axes, is true.
Value where_kept(Builder& b, Value mask, Value x, const Arg& otherwise) {
  return b.select(b.reshape(mask, chain(mask.shape(), Dims(x.rank() - mask.rank(), 1))), x,
                  otherwise);
}

/// Gives all outputs and then the last states, as do the two below.
Values run_composite(Builder& b, Recurrent layer, Value sequence, const Values& initial,
                     const Sweep& sweep) {
  const Direction direction = sweep.backward ? Direction::kBackward : Direction::kForward;
  const Schedule schedule =
      sweep.mask ? Schedule(b, sweep.mask, direction) : Schedule(b, sequence.dim(0), {});
  layer.direction = sweep.mask ? Direction::kForward : direction;
  const Value zero = b.scalar(layer.bias.dtype(), 0);
  layer.x = schedule.packed(b.cast(sequence, zero.dtype()));
  layer.lengths = schedule.lengths();
  for (const Value state : initial) layer.initial.push_back(state ? b.unsqueeze(state, 0) : zero);
  Values results = layer.build(b);
  const Value outputs = b.squeeze(results[0], {1});
  results[0] = sweep.mask && sweep.zeroes_masked
                   ? where_kept(b, sweep.mask, schedule.unpacked(outputs), 0)
                   : schedule.held(outputs, zero);
  for (size_t i = 1; i < results.size(); ++i) results[i] = b.squeeze(results[i], {0});
  return results;
}

/// Runs a cell one step at a time. With a mask, it carries the output ahead of the cell's states.
class Stepper {
 public:
  Stepper(Builder& b, const Cell& cell, const Values& initial, const Sweep& sweep)
      : b_(b), cell_(cell), sweep_(sweep), sequences_{cell.fed} {
    const auto zeros = [&](const Type& type) { return b.full(type.dtype, type.shape, 0); };
    if (sweep.mask) {
      sequences_.push_back(sweep.mask);
      start_.push_back(zeros(cell.states.front()));
    }
    for (size_t i = 0; i < initial.size(); ++i) {
      start_.push_back(initial[i] ? initial[i] : zeros(cell.states[i]));
    }
  }

  [[nodiscard]] Values in_loop(Import& import) const {
    return results_from(lowering::run_over_time(
        import, sequences_, cell_.states.front().shape, sweep_.backward, start_,
        [&](const Values& rows, const Values& carried) { return step(rows, carried); }));
  }

  [[nodiscard]] Values unrolled(int64_t steps) const {
    Values outputs(steps);
    Values carried = start_;
    for (int64_t turn = 0; turn < steps; ++turn) {
      const int64_t time = sweep_.backward ? steps - 1 - turn : turn;
      Values rows;
      for (const Value sequence : sequences_) rows.push_back(b_.take(sequence, 0, time));
      carried = step(rows, carried);
      outputs[time] = carried.front();
    }
    return results_from(chain({b_.stack(outputs, 0)}, carried));
  }

 private:
  [[nodiscard]] Values step(const Values& rows, const Values& carried) const {
    if (!sweep_.mask) return cell_.step(rows[0], carried);
    const Values states = cell_.step(rows[0], part(carried, 1, std::ssize(carried)));
    Values next{
        where_kept(b_, rows[1], states[0], sweep_.zeroes_masked ? Arg(0) : Arg(carried[0]))};
    for (const Value state : states) {
      next.push_back(where_kept(b_, rows[1], state, carried[next.size()]));
    }
    return next;
  }

  [[nodiscard]] Values results_from(Values outputs_and_carried) const {
    if (sweep_.mask) outputs_and_carried.erase(outputs_and_carried.begin() + 1);
    return outputs_and_carried;
  }

  Builder& b_;
  const Cell& cell_;
  const Sweep& sweep_;
  Values sequences_;
  Values start_;
};

Values run_steps(Import& import, const Cell& cell, Value sequence, const Values& initial,
                 const Sweep& sweep) {
  Builder& b = import.builder();
  const int64_t steps = sequence.dim(0).is_constant() ? sequence.dim(0).value() : 0;
  if (sweep.unrolls && 0 < steps && steps <= kMostCopiedSteps - import.unrolled_turns()) {
    import.unrolled_turns() += steps;
    return Stepper(b, cell, initial, sweep).unrolled(steps);
  }
  if (cell.composite && !import.options().unroll) {
    return run_composite(b, *cell.composite, sequence, initial, sweep);
  }
  return Stepper(b, cell, initial, sweep).in_loop(import);
}

}  // namespace

Swept run_cell(Import& import, const Cell& cell, Value sequence, const Values& initial,
               const Sweep& sweep) {
  Builder& b = import.builder();
  // Where Keras unrolls, it zeroes the outputs afterwards, and forgets to reverse the mask for
  // that.
  const bool zeroes_mirrored = sweep.mask && sweep.zeroes_masked && sweep.unrolls && sweep.backward;
  Sweep actual = sweep;
  if (zeroes_mirrored) actual.zeroes_masked = false;
  const Values results = run_steps(import, cell, sequence, initial, actual);
  Swept swept{results[0], results[1], part(results, 1, std::ssize(results))};
  if (zeroes_mirrored) swept.outputs = where_kept(b, b.reverse(sweep.mask, {0}), swept.outputs, 0);
  if (sweep.mask && sweep.zeroes_masked) {
    const Value last = b.take(sweep.mask, 0, sweep.backward ? 0 : sequence.dim(0) - 1);
    swept.last_output = where_kept(b, last, swept.last_output, 0);
  } else if (sweep.mask && initial.front()) {
    swept.last_output =
        where_kept(b, b.reduce(Op::kReduceMax, sweep.mask, {0}), swept.last_output, 0);
  }
  return swept;
}

}  // namespace tensorferry::keras
