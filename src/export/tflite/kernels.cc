#include "export/tflite/kernels.h"

#include <algorithm>

#include "export/tflite/profile.h"
#include "formats/tflite/stored_model.h"
#include "ir/axes.h"
#include "support/errors.h"

namespace tensorferry::tflite {
namespace {

constexpr const char* kCutAway = "cut it away with --inputs or --outputs";

}  // namespace

const Kernel* find_kernel(const Profile& profile, Builtin builtin) {
  const auto found = std::ranges::find(profile.kernels, builtin, &Kernel::builtin);
  return found == profile.kernels.end() ? nullptr : &*found;
}

bool has_kernel(const Profile& profile, Builtin builtin, DType dtype) {
  const Kernel* kernel = find_kernel(profile, builtin);
  return kernel != nullptr && (kernel->dtypes & dtypes(dtype)) != 0;
}

Id data_of(const Operator& op) {
  switch (op.builtin) {
    case Builtin::kAssignVariable:
    case Builtin::kSelect:
      return op.inputs.at(1);
    case Builtin::kTransposeConv:
      return op.inputs.at(2);
    case Builtin::kReadVariable:
      return op.outputs.front();
    default:
      return op.inputs.empty() ? kAbsent : op.inputs.front();
  }
}

void require_kernel(const Profile& profile, const Model& model, const Operator& op) {
  const auto missing = [&](const std::string& detail, const std::string& advice = kCutAway) {
    return Refusal(fmt::format("{} has no {}{}", profile.common.title,
                               builtin_name(static_cast<int64_t>(op.builtin)), detail),
                   advice);
  };
  const Kernel* kernel = find_kernel(profile, op.builtin);
  if (kernel == nullptr) throw missing("");
  if (const Id data = data_of(op); data != kAbsent) {
    const DType dtype = model.tensors[data].dtype;
    if ((kernel->dtypes & dtypes(dtype)) == 0) {
      throw missing(fmt::format(" for {}", name_of(dtype)), advice_on(dtype));
    }
  }
  for (const Id id : chain(op.inputs, op.outputs)) {
    if (id != kAbsent && std::ssize(model.tensors[id].shape) > kernel->most_axes) {
      throw missing(fmt::format(" for more than {} axes", kernel->most_axes));
    }
  }
  if (profile.check != nullptr) profile.check(model, op);
}

bool can_run(const Profile& profile, const Model& model, const Operator& op) {
  try {
    if (!profile.is_litert()) require_kernel(profile, model, op);
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

std::string advice_on(DType dtype) {
  if (dtype == DType::kF32 || dtype == DType::kI32 || dtype == DType::kString) return kCutAway;
  return fmt::format("use {} here in the model, or else {}", is_float(dtype) ? "float32" : "int32",
                     kCutAway);
}

void require_kernels(const Profile& profile, const Model& model,
                     const std::function<Origin(const Operator&)>& origin_of) {
  if (profile.is_litert()) return;
  ObstacleList obstacles;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      try {
        require_kernel(profile, model, op);
      } catch (const Refusal& refusal) {
        const Origin origin = origin_of(op);
        obstacles.add(origin.op, origin.name, refusal);
      }
    }
  }
  obstacles.throw_if_any();
}

}  // namespace tensorferry::tflite
