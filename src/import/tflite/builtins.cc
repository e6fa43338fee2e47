#include "import/tflite/builtins.h"

#include <algorithm>
#include <stdexcept>

namespace tensorferry::tflite {
namespace {

struct Compiler {
  std::string_view op;
  std::string_view device;
  std::string_view advice;
};

constexpr Compiler kCompilers[] = {
    {"edgetpu-custom-op", "the Edge TPU",
     "edgetpu_compiler, which usually has the same name without '_edgetpu'"},
    {"ethos-u", "an Arm Ethos-U", "Vela, which usually has the same name without '_vela'"},
    {"NeutronGraph", "an NXP Neutron", "neutron-converter"},
    {"vsi-npu", "a VeriSilicon NPU", "its compiler"},
    {"DISPATCH_OP", "an NPU", "LiteRT's ahead-of-time compiler"},
    {"DELEGATE", "a delegate", "its compiler"},
};

}  // namespace

// One for each file in ops/.
using Family = void(Builtins& ops);
Family register_audio_ops, register_control_flow_ops, register_convolution_ops,
    register_detection_ops, register_elementwise_ops, register_indexing_ops, register_mediapipe_ops,
    register_movement_ops, register_recurrent_ops, register_reduction_ops;

const Builtins& builtins() {
  static const Builtins kBuiltins = [] {
    Builtins ops;
    register_audio_ops(ops);
    register_control_flow_ops(ops);
    register_convolution_ops(ops);
    register_detection_ops(ops);
    register_elementwise_ops(ops);
    register_indexing_ops(ops);
    register_mediapipe_ops(ops);
    register_movement_ops(ops);
    register_recurrent_ops(ops);
    register_reduction_ops(ops);
    return ops;
  }();
  return kBuiltins;
}

void Builtins::add(std::string_view name, Translator translate, BuiltinTraits traits) {
  if (!entries_.emplace(name, BuiltinEntry{std::move(translate), std::move(traits)}).second) {
    throw std::logic_error(std::string(name) + " is registered twice");
  }
}

const BuiltinEntry* Builtins::find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : &found->second;
}

Operands BuiltinEntry::apply(Builder& b, const Operation& op) const {
  if (!traits.partwise || !any_is_complex(op.operands())) return translate(b, op);
  return for_each_part(op.operands(),
                       [&](Operands parts) { return translate(b, op.on(std::move(parts))); });
}

Refusal refusal_of_unknown(std::string_view op) {
  const auto* found = std::ranges::find(kCompilers, op, &Compiler::op);
  if (found == std::end(kCompilers)) return Refusal("this op is not supported");
  return Refusal(fmt::format("the file was compiled for {}, and the network lies inside this "
                             "operator as code that only that can run",
                             found->device),
                 fmt::format("convert the .tflite file that went into {}", found->advice));
}

}  // namespace tensorferry::tflite
