// A microcontroller may have no unit for floats, and an NPU has none.
#include <algorithm>
#include <set>

#include "export/tflite/model_passes.h"
#include "formats/tflite/stored_model.h"
#include "support/errors.h"
#include "support/text.h"

namespace tensorferry::tflite {
namespace {

/// Those that convert, relabel or measure floats, or only check a size, do not count.
std::vector<const Operator*> float_operators(const Model& model) {
  constexpr Builtin kIdle[] = {Builtin::kQuantize, Builtin::kDequantize, Builtin::kReshape,
                               Builtin::kShape};
  const auto is_real = [&](Id id) { return id != kAbsent && is_float(model.tensors[id].dtype); };
  std::vector<const Operator*> found;
  for (const Subgraph& subgraph : model.subgraphs) {
    std::set<Id> needed(subgraph.outputs.begin(), subgraph.outputs.end());
    for (size_t i = subgraph.operators.size(); i-- > 0;) {
      const Operator& op = subgraph.operators[i];
      if (std::ranges::none_of(op.outputs, [&](Id id) { return needed.contains(id); })) continue;
      needed.insert(op.inputs.begin(), op.inputs.end());
      if (std::ranges::count(kIdle, op.builtin) == 0 &&
          (std::ranges::any_of(op.inputs, is_real) || std::ranges::any_of(op.outputs, is_real))) {
        found.push_back(&op);
      }
    }
  }
  std::ranges::reverse(found);
  return found;
}

}  // namespace

void report_floats(const Model& model, const Profile& profile,
                   const std::function<Origin(const Operator&)>& origin_of,
                   std::vector<std::string>& notes) {
  ObstacleList obstacles;
  std::set<std::string> builtins;
  const bool has_loops = model.subgraphs.size() > 1;
  const std::vector<const Operator*> operators = float_operators(model);
  for (const Operator* op : operators) {
    const std::string name(builtin_name(static_cast<int64_t>(op->builtin)));
    builtins.insert(name);
    if (profile.is_litert()) continue;
    const Origin origin = origin_of(*op);
    obstacles.add(origin.op, origin.name,
                  Refusal(fmt::format("it would compute in floats, and a quantized file for {} has "
                                      "integer kernels only",
                                      profile.common.title),
                          fmt::format("{}cut it away with --inputs or --outputs, or convert "
                                      "without --quantize",
                                      has_loops ? "if it is in a loop, try --unroll; or " : "")));
  }
  obstacles.throw_if_any();
  if (operators.empty()) return;
  notes.push_back(fmt::format("{} of the operators {} in floats: {}", operators.size(),
                              operators.size() == 1 ? "computes" : "compute",
                              join({builtins.begin(), builtins.end()})));
}

}  // namespace tensorferry::tflite
