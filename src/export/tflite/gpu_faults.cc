#include "export/tflite/gpu_faults.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "export/common/ranks.h"
#include "export/tflite/model_passes.h"
#include "export/tflite/operator_list.h"
#include "export/tflite/small_weights.h"
#include "ir/axes.h"
#include "ir/extremes.h"
#include "ir/families/spatial.h"

namespace tensorferry::tflite {
namespace {

bool has_spare_lanes(Value x) {
  return x.rank() > 1 && x.dim(-1).is_constant() && x.dim(-1).value() % kGpuLanes != 0;
}

/// Of fewer than four axes, the GPU takes the first for the batch, except in a constant.
bool is_out_of_line(const Ints& constant, int64_t rank) {
  return rank < 4 && std::ssize(constant) == rank && rank > 0 && constant.front() != 1;
}

/// Whether the GPU would mistake one of the node's axes for another.
bool needs_four_axes(const Node& node) {
  const Dims& shape = node.type().shape;
  const int64_t rank = std::ssize(shape);
  if (node.type().dtype != DType::kF32 || !is_static(shape)) return false;
  if (node.op == Op::kSoftmax) return rank == 1;
  if (node.op == Op::kPad || node.op == Op::kMirrorPad) return rank == 3 && shape.front() != 1;
  return node.is(Trait::kArithmetic | Trait::kExtreme) && node.is(Trait::kElementwise) &&
         std::ranges::any_of(node.inputs, [&](Value x) {
           return x.constant() != nullptr && is_out_of_line(x.constant()->shape(), rank);
         });
}

/// Dividing by a row gives 0 / 0 in the spare lanes, and the next layer mixes that NaN in. An image
/// of three channels is often normalized so.
Values multiply_by_reciprocals(Builder& b, const Node& node) {
  const Value divisor = node.input(1);
  if (node.type().dtype != DType::kF32 || node.has(NodeFlag::kExact) ||
      divisor.constant() == nullptr || divisor.size() == 1 || divisor.size() != divisor.dim(-1) ||
      node.input(0).rank() < 2 || divisor.dim(-1).value() % kGpuLanes == 0) {
    return {};
  }
  const auto has_reciprocal = [](double x) { return std::isnormal(static_cast<float>(1 / x)); };
  if (!std::ranges::all_of(divisor.constant()->reals(), has_reciprocal)) return {};
  return {b.make(Op::kMul, {node.input(0), 1 / divisor}, node.attrs)};
}

/// The GPU reverses the spare lanes along with the others, as when RGB becomes BGR.
Values gather_channels_backwards(Builder& b, const Node& node) {
  const Value x = node.input(0);
  const Ints& axes = node.as<AxesAttrs>().axes;
  if (axes.back() != x.rank() - 1 || !has_spare_lanes(x) || x.dim(-1) == 1) return {};
  const Value others = b.reverse(x, part(axes, 0, std::ssize(axes) - 1));
  return {b.gather(others, x.dim(-1) - 1 - b.iota(x.dim(-1), DType::kI32), -1)};
}

/// The GPU works out the crop of SAME from the size of the operand, not from that of the result.
/// It takes no transposed convolution of an open size.
Values crop_apart(Builder& b, const Node& node) {
  const Window& window = window_of(node);
  const Dims& shape = node.type().shape;
  if (window.size() != 2 || !is_static(shape)) return {};
  const Dims lows = each_axis(window, &WindowAxis::low);
  const Window believed = same_padded(window, spatial_sizes(node.input(0)));
  if (window == without_padding(window) || window != same_padded(window, part(shape, 1, 3)) ||
      lows == each_axis(believed, &WindowAxis::low)) {
    return {};
  }
  const Value whole = b.make(node.op, node.inputs, with_window(node, without_padding(window)));
  return {b.slice(whole, chain({0}, lows, {0}), shape)};
}

bool is_layer(const Operator& op) { return layer_slots_of(op.builtin).has_value(); }

class OperatorMender {
 public:
  explicit OperatorMender(Model& model)
      : model_(model), main_(model.subgraphs.front()), list_(model, main_) {}

  void run() {
    ReaderCounts readers = count_readers(main_);
    for (Operator& op : std::exchange(main_.operators, {})) {
      if (is_binary(op.builtin)) show_constant(op);
      if (is_beyond_gpu(op)) keep_off_gpu(op);
      list_.add(op);
      for (const Id input : op.inputs) {
        const Operator* producer = producer_of(input);
        const bool is_output = std::ranges::count(main_.outputs, input) > 0;
        if (producer != nullptr && readers[input] == (is_output ? 2 : 1) &&
            merges_wrongly(*producer, op, is_output)) {
          keep_apart(input);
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

  /// The GPU stretches a constant to fit its partner, but the partner only along its lanes, and
  /// not at all once the constant is folded into a layer.
  void show_constant(Operator& op) {
    const Ints result = info(op.outputs.front()).shape;
    for (const size_t side : {0, 1}) {
      const Id constant = op.inputs[side];
      if (!is_float_constant(constant) || result.size() > 4) continue;
      if (element_count(info(constant).shape) <= 1) {
        // It would take a base of 2 or 3 for the exponent.
        if (op.builtin == Builtin::kPow && side == 0)
          op.inputs[0] = as_computed(list_, constant, std::ssize(result));
        continue;
      }
      const Ints& partner = info(op.inputs[1 - side]).shape;
      const Operator* producer = producer_of(op.inputs[1 - side]);
      const int64_t free_axes = producer != nullptr && is_layer(*producer) ? 0 : 1;
      const bool stretches =
          partner.size() != result.size() ||
          !std::equal(partner.begin(), partner.end() - free_axes, result.begin());
      if (stretches || is_out_of_line(info(constant).shape, std::ssize(result))) {
        op.inputs[side] = as_computed(list_, constant);
      }
    }
  }

  /// TOPK_V2 passes over the last lanes and mixes up equals. CUMSUM ignores its options.
  [[nodiscard]] bool is_beyond_gpu(const Operator& op) const {
    if (op.builtin != Builtin::kTopK && op.builtin != Builtin::kCumSum) return false;
    const TensorInfo& data = info(op.inputs[0]);
    if (data.dtype != DType::kF32 || !info(op.inputs[1]).data) return false;
    return op.builtin == Builtin::kTopK || data.shape.size() < 4 ||
           op.option(CumSumSlot::kExclusive) != 0 || op.option(CumSumSlot::kReverse) != 0;
  }

  /// The GPU leaves an operator alone if its setting is computed. The processor computes that once.
  void keep_off_gpu(Operator& op) {
    const Id setting = list_.tensor({"setting", DType::kI32});
    list_.add({Builtin::kReshape, {op.inputs[1]}, {setting}});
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

  /// Whether the operator has factors that could take a layer's weights out of range.
  [[nodiscard]] bool scales_far(const Operator& op) const {
    const Id factors = folded_constant(op);
    return op.builtin == Builtin::kMul && factors != kAbsent &&
           std::ranges::any_of(info(factors).data->reals(), [](double factor) {
             return factor != 0 && std::fabs(std::log2(std::fabs(factor))) > 40;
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
      return (is_output && (may_vanish || folded_constant(second) != kAbsent)) ||
             scales_far(second);
    }
    if (folded_constant(first) == kAbsent || !is_layer(second)) return false;
    const bool is_grouped = second.builtin == kConv2d && info(second.inputs[0]).shape.back() !=
                                                             info(second.inputs[1]).shape.back();
    return is_output || scales_far(first) || (is_grouped && first.builtin == kMul);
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

Values avoid_gpu_faults(Builder& b, const Node& node) {
  if (node.op == Op::kConvTranspose) return crop_apart(b, node);
  if (node.op == Op::kReverse) return gather_channels_backwards(b, node);
  if (node.op == Op::kDiv) {
    if (Values product = multiply_by_reciprocals(b, node); !product.empty()) return product;
  }
  return node.types.size() == 1 && needs_four_axes(node) ? fit_rank(b, node, {.least = 4})
                                                         : Values();
}

void avoid_gpu_faults_in_operators(Model& model, const Options& /*options*/) {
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
