// The faults of the GPU that show only once the operators are final.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "export/tflite/gpu_faults.h"
#include "export/tflite/model_passes.h"
#include "export/tflite/operator_list.h"
#include "export/tflite/small_weights.h"
#include "ir/axes.h"
#include "ir/extremes.h"

namespace tensorferry::tflite {
namespace {

/// In binades. A factor beyond it may make a weight overflow or vanish.
constexpr double kFarthestFoldedScale = 40;

bool is_layer(const Operator& op) { return layer_slots_of(op.builtin).has_value(); }

/// The GPU works out the crop of SAME from the size of the operand, not from that of the result.
/// Where those differ, the transposed convolution becomes VALID, and this is the SLICE to follow
/// it. The GPU takes none of an open size.
std::optional<Operator> crop_apart(OperatorList& list, Operator& op) {
  const WindowSlots slots = window_slots_of(op.builtin);
  if (op.option(slots.padding) != kSame || !list.info(op.inputs[0]).data) return std::nullopt;
  const Ints filter = list.info(op.inputs[1]).shape;
  const Ints operand = list.info(op.inputs[2]).shape;
  TensorInfo whole = list.info(op.outputs.front());
  const Ints result = whole.shape;
  Ints start(result.size());
  bool is_misplaced = false;
  for (const size_t axis : {1, 2}) {
    const int64_t stride = op.option(slots.strides[axis - 1]);
    const auto reach = [&](int64_t size) {
      return std::max(size, ((size + stride - 1) / stride - 1) * stride + filter[axis]);
    };
    whole.shape[axis] = reach(result[axis]);
    start[axis] = (whole.shape[axis] - result[axis]) / 2;
    is_misplaced = is_misplaced || start[axis] != (reach(operand[axis]) - operand[axis]) / 2;
  }
  if (!is_misplaced || element_count(result) == 0) return std::nullopt;
  whole.name = "uncropped";
  op.options[slots.padding] = int8_t{kValid};
  op.inputs[0] = list.integers(whole.shape);
  const Ids cropped = std::exchange(op.outputs, {list.tensor(std::move(whole))});
  return Operator{
      Builtin::kSlice, {op.outputs[0], list.integers(start), list.integers(result)}, cropped};
}

void crop_transposed_convolutions(Model& model) {
  Subgraph& main = model.subgraphs.front();
  OperatorList list(model, main);
  for (Operator& op : std::exchange(main.operators, {})) {
    const auto crop = op.builtin == Builtin::kTransposeConv ? crop_apart(list, op) : std::nullopt;
    list.add(op);
    if (crop) list.add(*crop);
  }
}

class OperatorMender {
 public:
  explicit OperatorMender(Model& model)
      : model_(model), main_(model.subgraphs.front()), list_(model, main_) {}

  void run() {
    ReaderCounts readers = count_readers(main_);
    const std::unordered_set<Id> outputs(main_.outputs.begin(), main_.outputs.end());
    for (Operator& op : std::exchange(main_.operators, {})) {
      if (is_binary(op.builtin)) compute_misread_constants(op);
      if (is_beyond_gpu(op)) keep_off_gpu(op);
      list_.add(op);
      for (const Id input : op.inputs) {
        const Operator* producer = producer_of(input);
        const bool is_output = outputs.contains(input);
        if (producer != nullptr &&
            readers[input] == std::ranges::count(op.inputs, input) + is_output &&
            merges_wrongly(*producer, op, is_output)) {
          keep_apart(input);
          ++readers[input];
        }
      }
      for (const Id output : op.outputs) producers_[output] = op;
    }
  }

 private:
  [[nodiscard]] const TensorInfo& info(Id id) const { return model_.tensors[id]; }

  [[nodiscard]] const Operator* producer_of(Id id) const {
    const auto found = producers_.find(id);
    return found == producers_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] bool is_float_constant(Id id) const {
    return info(id).data && info(id).data->dtype() == DType::kF32;
  }

  [[nodiscard]] bool misreads_constant(const Operator& op, size_t side) const {
    const Ints& result = info(op.outputs.front()).shape;
    const Ints& constant = info(op.inputs[side]).shape;
    if (!is_float_constant(op.inputs[side]) || result.size() > 4) return false;
    // It takes a base of 2 for the exponent.
    if (element_count(constant) <= 1) return op.builtin == Builtin::kPow && side == 0;
    // It stretches the other operand only along its lanes, and that of a layer not at all.
    const Id partner = op.inputs[1 - side];
    const Ints& sizes = info(partner).shape;
    const Operator* producer = producer_of(partner);
    const int64_t free_axes = producer != nullptr && is_layer(*producer) ? 0 : 1;
    return sizes.size() != result.size() ||
           !std::equal(sizes.begin(), sizes.end() - free_axes, result.begin()) ||
           is_out_of_line(constant, std::ssize(result));
  }

  void compute_misread_constants(Operator& op) {
    const int64_t rank = std::ssize(info(op.outputs.front()).shape);
    for (const size_t side : {0, 1}) {
      if (misreads_constant(op, side)) op.inputs[side] = as_computed(list_, op.inputs[side], rank);
    }
  }

  /// TOPK_V2 passes over the last lanes and mixes up equals. CUMSUM ignores its options, and knows
  /// no batch of one. REVERSE_V2 turns the spare lanes round with the others, as when RGB becomes
  /// BGR.
  [[nodiscard]] bool is_beyond_gpu(const Operator& op) const {
    using enum Builtin;
    if (op.builtin != kTopK && op.builtin != kCumSum && op.builtin != kReverse) return false;
    const TensorInfo& data = info(op.inputs[0]);
    const std::optional<Tensor>& setting = info(op.inputs[1]).data;
    const int64_t rank = std::ssize(data.shape);
    if (!setting) return false;
    if (op.builtin == kReverse) {
      return rank > 1 && setting->ints().back() == rank - 1 && data.shape.back() % kGpuLanes != 0;
    }
    return data.dtype == DType::kF32 &&
           (op.builtin == kTopK || rank < 4 || setting->ints().front() == 0 ||
            op.option(CumSumSlot::kExclusive) != 0 || op.option(CumSumSlot::kReverse) != 0);
  }

  /// The GPU leaves an operator alone if its setting is computed. The processor computes that once.
  void keep_off_gpu(Operator& op) {
    const Ints shape = info(op.inputs[1]).shape;
    const Id setting = list_.tensor({"setting", DType::kI32, shape});
    Ids inputs{op.inputs[1]};
    if (!shape.empty()) inputs.push_back(list_.integers(shape));
    list_.add({Builtin::kReshape, inputs, {setting}});
    op.inputs[1] = setting;
  }

  [[nodiscard]] bool is_rectified(Id id) const {
    if (producer_of(id) == nullptr) return false;
    const Operator& op = *producer_of(id);
    const int slot = activation_slot_of(op.builtin);
    const int activation = slot < 0 ? kNoActivation : op.option(slot);
    return op.builtin == Builtin::kRelu || op.builtin == Builtin::kRelu6 ||
           activation == kFusedRelu || activation == kFusedRelu6;
  }

  /// The constant of an ADD or a MUL, which the GPU may fold into the layer beside it; or kAbsent.
  [[nodiscard]] Id folded_constant(const Operator& op) const {
    if (op.builtin != Builtin::kAdd && op.builtin != Builtin::kMul) return kAbsent;
    const auto found =
        std::ranges::find_if(op.inputs, [&](Id id) { return is_float_constant(id); });
    const bool is_row = found != op.inputs.end() &&
                        (info(*found).shape.empty() ||
                         element_count(info(*found).shape) == info(*found).shape.back());
    return is_row ? *found : kAbsent;
  }

  /// The GPU takes x + x for 2 * x.
  [[nodiscard]] bool is_foldable(const Operator& op) const {
    return folded_constant(op) != kAbsent ||
           (op.builtin == Builtin::kAdd && op.inputs[0] == op.inputs[1]);
  }

  /// Whether the operator has factors that could take a layer's weights out of range.
  [[nodiscard]] bool scales_far(const Operator& op) const {
    const Id factors = folded_constant(op);
    return op.builtin == Builtin::kMul && factors != kAbsent &&
           std::ranges::any_of(info(factors).data->reals(), [](double factor) {
             return factor != 0 && std::fabs(std::log2(std::fabs(factor))) > kFarthestFoldedScale;
           });
  }

  /// The GPU makes any padding that of its reader. A pool leaves that out, and the others take it
  /// for zeros.
  [[nodiscard]] bool loses_filler(const Operator& pad, Builtin reader) const {
    if (reader == Builtin::kMaxPool2d && pad.builtin == Builtin::kPad) {
      return !is_rectified(pad.inputs[0]);
    }
    if (reader == Builtin::kMaxPool2d) {
      return !is_float_constant(pad.inputs[2]) || info(pad.inputs[2]).data->reals()[0] != -HUGE_VAL;
    }
    return reader == Builtin::kAveragePool2d || pad.builtin == Builtin::kPadV2;
  }

  /// The GPU merges two operators if only the second reads the first. It overlooks that an output
  /// is read too, and scales the wrong weights of a convolution in groups.
  [[nodiscard]] bool merges_wrongly(const Operator& first, const Operator& second,
                                    bool is_output) const {
    using enum Builtin;
    if ((first.builtin == kPad || first.builtin == kPadV2) && info(first.inputs[1]).data) {
      constexpr std::array kPadders{kAdd, kAveragePool2d, kConv2d, kDepthwiseConv2d, kMaxPool2d};
      return std::ranges::count(kPadders, second.builtin) > 0 &&
             (is_output || loses_filler(first, second.builtin));
    }
    if (is_layer(first)) {
      const bool may_vanish = second.builtin == kReshape;
      return (is_output && (may_vanish || is_foldable(second))) || scales_far(second);
    }
    if (!is_foldable(first) || !is_layer(second)) return false;
    const bool is_grouped = second.builtin == kConv2d && info(second.inputs[0]).shape.back() !=
                                                             info(second.inputs[1]).shape.back();
    return is_output || scales_far(first) || is_grouped;
  }

  /// Gives the tensor a second reader, the cheapest that the GPU has.
  void keep_apart(Id id) {
    TensorInfo flat = info(id);
    flat.name += "/keep";
    flat.shape = {element_count(flat.shape)};
    list_.add({Builtin::kReshape, {id, list_.integers({-1})}, {list_.tensor(flat)}});
  }

  Model& model_;
  Subgraph& main_;
  OperatorList list_;
  std::unordered_map<Id, Operator> producers_;
};

}  // namespace

void avoid_gpu_faults_in_operators(Model& model, const Options& /*options*/) {
  crop_transposed_convolutions(model);
  OperatorMender(model).run();
}

bool is_binary(Builtin builtin) {
  using enum Builtin;
  constexpr std::array kBinary{kAdd,  kAtan2,     kDiv,        kEqual,      kFloorDiv, kFloorMod,
                               kLess, kLessEqual, kLogicalAnd, kLogicalOr,  kMaximum,  kMinimum,
                               kMul,  kNotEqual,  kPow,        kRightShift, kSub};
  return std::ranges::count(kBinary, builtin) > 0;
}

Id as_computed(OperatorList& list, Id constant, int64_t rank) {
  TensorInfo result = list.info(constant);
  result.shape = to_ints(left_padded(to_dims(result.shape), rank));
  const Id whole = result.shape == list.info(constant).shape
                       ? constant
                       : list.constant(result.data.value().reshaped(result.shape));
  const Id lowest = list.constant(lowest_of(result.dtype).reshaped(Ints(result.shape.size(), 1)));
  const Builtin larger = result.dtype == DType::kBool ? Builtin::kLogicalOr : Builtin::kMaximum;
  result.data.reset();
  const Id computed = list.tensor(std::move(result));
  list.add({larger, {lowest, whole}, {computed}});
  return computed;
}

}  // namespace tensorferry::tflite
