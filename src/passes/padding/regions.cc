// Branches and loops over padded tensors.
#include "ir/axes.h"
#include "ir/branches.h"
#include "passes/padding/padded.h"
#include "passes/padding/size_values.h"

namespace tensorferry {
namespace {

/// A limit that a region finds holds only if the region runs.
Region build_region(const Padder& p, const Types& params, const Builder::Body& body) {
  const SizeFacts outside = p.facts;
  Region region = p.b.region(params, body);
  p.facts.restore_limits(outside);
  return region;
}

/// A branch that is built before it is known how far its results must be padded.
struct Branch {
  Paddeds results;
  Region region;

  Branch(const Padder& p, const std::function<Paddeds()>& block)
      : region(build_region(p, {}, [&](const Values&) {
          results = block();
          return Values();
        })) {}

  /// It gives each result, as large as the other branch's too, followed by its shape.
  [[nodiscard]] Region finish(const Padder& p, const Branch& other) const {
    Region ending = p.b.region({}, [&](const Values&) {
      Values all;
      for (size_t i = 0; i < results.size(); ++i) {
        Dims room = results[i].data.shape();
        std::ranges::transform(room, other.results[i].data.shape(), room.begin(),
                               [](Dim own, Dim others) { return max(own, others); });
        all.insert(all.end(), {p.fitted(results[i].data, room), p.b.vector(results[i].shape)});
      }
      return all;
    });
    ending.nodes = chain(region.nodes, ending.nodes);
    return ending;
  }
};

/// Nothing if a turn changes the shape of the state.
std::optional<Paddeds> steady_loop(const Padder& p, const Paddeds& operands, const Turn& turn) {
  Paddeds state = part(operands, 1, std::ssize(operands));
  Node loop{.op = Op::kWhile};
  for (const Padded& operand : operands) loop.inputs.push_back(operand.data);
  for (const Padded& variable : state) loop.types.push_back(variable.data.type());
  bool is_steady = true;
  loop.regions.push_back(build_region(p, loop.types, [&](const Values& params) {
    for (size_t i = 0; i < params.size(); ++i) state[i].data = params[i];
    const Paddeds next = turn(state);
    is_steady = std::ranges::equal(next, operands, {}, &Padded::shape, &Padded::shape);
    Values results;
    for (size_t i = 0; is_steady && i < next.size(); ++i) {
      results.push_back(p.fitted(next[i].data, operands[i].data.shape()));
    }
    return results;
  }));
  if (!is_steady) return std::nullopt;
  for (const Value last : p.b.append(std::move(loop))) state[last.index].data = last;
  return state;
}

}  // namespace

Paddeds branch(const Padder& p, Value condition, const std::function<Paddeds()>& then,
               const std::function<Paddeds()>& otherwise) {
  const auto early = early_size(p.b, p.facts, condition);
  if (early && early->is_constant()) return *early != 0 ? then() : otherwise();
  const Branch yes(p, then);
  const Branch no(p, otherwise);
  Region first = yes.finish(p, no);
  const Values joined = join_branches(p.b, condition, std::move(first), no.finish(p, yes));
  Paddeds results;
  for (size_t i = 0; i < yes.results.size(); ++i) {
    const Value data = joined[2 * i];
    Dims shape = yes.results[i].shape;
    for (int64_t axis = 0; axis < data.rank(); ++axis) {
      Dim& size = shape[axis];
      const Dim other = no.results[i].shape[axis];
      if (size == other) continue;
      size = early && !p.facts.any_late({size, other})
                 ? other + *early * (size - other)
                 : p.late_size(p.b.take(joined[2 * i + 1], 0, axis), data.dim(axis));
    }
    results.push_back(p.settled(data, shape));
  }
  return results;
}

Refusal growing_state() {
  return Refusal("a loop variable changes its size from turn to turn, which the target cannot do",
                 "write into a tensor or TensorArray of fixed size in the model, or pass --unroll "
                 "and fix the number of turns with --shape");
}

Paddeds repeat(const Padder& p, const Paddeds& operands, const Turn& turn) {
  if (auto last = steady_loop(p, operands, turn)) return std::move(*last);
  // A state that is broadcast or replaced has its final shape after one turn.
  const Paddeds first = part(operands, 1, std::ssize(operands));
  const auto run = [&] {
    if (auto last = steady_loop(p, turn(first), turn)) return std::move(*last);
    throw growing_state();
  };
  return branch(p, operands.front().data, run, [&] { return Paddeds(first); });
}

}  // namespace tensorferry
