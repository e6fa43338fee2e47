#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "export/tflite/model_passes.h"
#include "export/tflite/operator_list.h"

namespace tensorferry::tflite {
namespace {

constexpr int64_t kByteOffset = 128;

class ByteSigner {
 public:
  ByteSigner(Model& model, Subgraph& subgraph)
      : model_(model), subgraph_(subgraph), list_(model, subgraph) {}

  /// The model's own endpoints keep their dtype. Other subgraphs' ports change with their callers.
  void run(bool is_main) {
    std::vector<Operator> operators = std::exchange(subgraph_.operators, {});
    for (const Id input : is_main ? subgraph_.inputs : Ids()) {
      if (is_unsigned(input))
        list_.add({Builtin::kQuantize, {labelled(input)}, {signed_form(input)}});
    }
    for (Operator& op : operators) rewrite(std::move(op));
    for (const Id output : is_main ? subgraph_.outputs : Ids()) {
      if (is_unsigned(output))
        list_.add({Builtin::kQuantize, {signed_form(output)}, {labelled(output)}});
    }
    if (is_main) return;
    sign(subgraph_.inputs);
    sign(subgraph_.outputs);
  }

 private:
  [[nodiscard]] bool is_unsigned(Id id) const {
    return id != kAbsent && model_.tensors[id].dtype == DType::kU8;
  }

  /// Plain integers stand for themselves.
  Id labelled(Id id) {
    Quantization& q = model_.tensors[id].quantization;
    if (q.scales.empty()) q = {.scales = {1}, .zero_points = {0}};
    return id;
  }

  Id signed_form(Id id) {
    if (const auto known = signed_.find(id); known != signed_.end()) return known->second;
    TensorInfo info = list_.info(labelled(id));
    info.dtype = DType::kI8;
    for (int64_t& zero_point : info.quantization.zero_points) zero_point -= kByteOffset;
    if (info.data) {
      Ints values = info.data->ints();
      for (int64_t& value : values) value -= kByteOffset;
      info.data = Tensor::of_ints(DType::kI8, info.shape, values);
    }
    return signed_[id] = list_.tensor(std::move(info));
  }

  void sign(Ids& ids) {
    for (Id& id : ids) id = is_unsigned(id) ? signed_form(id) : id;
  }

  void rewrite(Operator op) {
    const bool converts =
        op.builtin == Builtin::kCast && is_unsigned(op.inputs[0]) != is_unsigned(op.outputs[0]);
    const bool is_from_bytes = converts && is_unsigned(op.inputs[0]);
    sign(op.inputs);
    sign(op.outputs);
    if (!converts) return list_.add(std::move(op));
    // A cast reads the numbers, so it puts the offset right in a dtype that has room for it.
    const DType to = list_.info(op.outputs[0]).dtype;
    const DType roomy = to == DType::kF32 ? to : DType::kI32;
    Id x = op.inputs[0];
    if (list_.info(x).dtype != roomy) x = list_.compute(Builtin::kCast, {x}, roomy);
    const Ids terms{x, list_.number(roomy, is_from_bytes ? kByteOffset : -kByteOffset)};
    if (to == roomy) return list_.add({Builtin::kAdd, terms, op.outputs});
    list_.add({Builtin::kCast, {list_.compute(Builtin::kAdd, terms, roomy)}, op.outputs});
  }

  Model& model_;
  Subgraph& subgraph_;
  OperatorList list_;
  std::unordered_map<Id, Id> signed_;
};

}  // namespace

bool mixes_signs(const Model& model) {
  using enum Builtin;
  constexpr Builtin kIndifferent[] = {kQuantize, kDequantize,   kReshape, kTranspose,
                                      kSlice,    kStridedSlice, kGather,  kShape,
                                      kPad,      kPadV2,        kCast,    kConcatenation};
  const auto is_unsigned = [&](Id id) {
    return id != kAbsent && model.tensors[id].dtype == DType::kU8;
  };
  bool mixes = false;
  for (const Subgraph& subgraph : model.subgraphs) {
    std::unordered_set<Id> were_unsigned;
    for (const Operator& op : subgraph.operators) {
      const bool takes_unsigned = std::ranges::any_of(op.inputs, is_unsigned);
      if (takes_unsigned && std::ranges::count(kIndifferent, op.builtin) == 0) return false;
      if (takes_unsigned && op.builtin == kDequantize) were_unsigned.insert(op.outputs[0]);
      const auto slots = layer_slots_of(op.builtin);
      if (!slots || !were_unsigned.contains(op.inputs[slots->data])) continue;
      const TensorInfo& weights = model.tensors[op.inputs[slots->weights]];
      mixes = mixes || (is_small_weights(weights) && weights.data.value().dtype() == DType::kI8);
    }
  }
  return mixes;
}

void sign_bytes(Model& model) {
  for (Subgraph& subgraph : model.subgraphs)
    ByteSigner(model, subgraph).run(&subgraph == model.subgraphs.data());
}

}  // namespace tensorferry::tflite
