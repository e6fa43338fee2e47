#include <algorithm>

#include "export/onnx/integer_kernels.h"
#include "export/onnx/onnx.h"
#include "export/onnx/rules.h"
#include "ir/axes.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry::onnx {

// One for each file in rules/.
void add_control_flow_rules(Rules& rules);
void add_elementwise_rules(Rules& rules);
void add_fourier_rules(Rules& rules);
void add_lookup_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_matmul_rules(Rules& rules);
void add_movement_rules(Rules& rules);
void add_quantization_rules(Rules& rules);
void add_random_rules(Rules& rules);
void add_recurrent_rules(Rules& rules);
void add_reduction_rules(Rules& rules);
void add_resize_rules(Rules& rules);
void add_spatial_rules(Rules& rules);
void add_suppression_rules(Rules& rules);
void add_text_rules(Rules& rules);

namespace {

constexpr int kOldestOpset = 13;
constexpr int kNewestOpset = 28;

const Rules& common_rules() {
  static const Rules kRules{add_control_flow_rules, add_elementwise_rules,  add_fourier_rules,
                            add_lookup_rules,       add_indexing_rules,     add_matmul_rules,
                            add_movement_rules,     add_quantization_rules, add_random_rules,
                            add_recurrent_rules,    add_reduction_rules,    add_resize_rules,
                            add_spatial_rules,      add_text_rules,         add_suppression_rules};
  return kRules;
}

class OnnxTarget : public Target {
 public:
  explicit OnnxTarget(const Options& options)
      : profile_(profile_named(options.runtime)),
        opset_(options.opset),
        keeps_nan_(!options.assume_finite),
        fast_int8_(options.fast_int8) {}

  [[nodiscard]] std::string name() const override {
    return fmt::format("{} at opset {}", profile_.common.title, opset_);
  }

  [[nodiscard]] bool has_kernel(const Node& node, DType dtype) const override {
    return can_write(node, dtype, opset_);
  }

  [[nodiscard]] Values adapt(Builder& b, const Node& node) const override {
    const Rule& rule = *rules_.find(node.op);
    if (keeps_nan_ && rule.keep_nan != nullptr && is_float(data_dtype(node))) {
      if (Values guarded = rule.keep_nan(b, node); !guarded.empty()) return guarded;
    }
    if (rule.standardize != nullptr) {
      if (Values standard = rule.standardize(b, node, opset_); !standard.empty()) return standard;
    }
    return rule.adapt != nullptr ? rule.adapt(b, node) : Values();
  }

  [[nodiscard]] IntegerForm integer_form(const Node& node, DType /*dtype*/) const override {
    return onnx::integer_form(node);
  }

  /// Depthwise kernels widen each product, and transposed convolutions run in floats.
  [[nodiscard]] int largest_weight(const Node& layer) const override {
    const bool is_depthwise = layer.op == Op::kConv && layer.input(1).dim(-2) == 1 &&
                              layer.input(1).dim(-1) == layer.as<ConvAttrs>().groups;
    const bool is_safe = is_depthwise || layer.op == Op::kConvTranspose;
    return fast_int8_ || is_safe ? Target::largest_weight(layer) : kLargestSafeWeight;
  }

  [[nodiscard]] std::string advice(const Node& node) const override {
    // ONNX Runtime lacks the newest versions of a few ops, so an older opset may help too.
    Ints older = axis_range(kOldestOpset, opset_);
    std::ranges::reverse(older);
    for (const int opset : chain(axis_range(opset_ + 1, kNewestOpset + 1), older)) {
      if (can_write(node, data_dtype(node), opset)) return fmt::format("pass --opset {}", opset);
    }
    for (const DType dtype : {DType::kF32, DType::kI64}) {
      if (is_float(dtype) == is_float(data_dtype(node)) && has_kernel(node, dtype)) {
        return fmt::format("compute it in {} in the model", name_of(dtype));
      }
    }
    return Target::advice(node);
  }

 private:
  [[nodiscard]] bool can_write(const Node& node, DType dtype, int opset) const {
    const Rule* rule = rules_.find(node.op);
    if (rule == nullptr) return false;
    if (rule->needs_no_kernel != nullptr && rule->needs_no_kernel(node)) return true;
    const auto is_there = [&](std::string_view kernel) {
      return runs(kernel, dtype, opset) &&
             runs_in(profile_, kernel, dtype, opset, profile_.kept_small);
    };
    return (rule->kernel.empty() || is_there(rule->kernel)) &&
           (rule->supports == nullptr || rule->supports(node, dtype, opset));
  }

  const Profile& profile_;
  Rules rules_ = rules_for(profile_);
  int opset_;
  bool keeps_nan_;
  bool fast_int8_;
};

}  // namespace

const Rule* find_rule(Op op) { return common_rules().find(op); }

Rules rules_for(const Profile& profile) {
  Rules rules = common_rules();
  if (profile.change_rules != nullptr) profile.change_rules(rules);
  return rules;
}

std::unique_ptr<Target> make_target(const Options& options) {
  const int opset = options.opset;
  const Kernels probed = profile_named(options.runtime).kernels;
  const int newest =
      probed.empty() ? kNewestOpset : std::ranges::max(probed, {}, &Kernel::last_opset).last_opset;
  if (opset < kOldestOpset || opset > newest) {
    throw UsageError(fmt::format("--opset {} is not supported; choose one from {} to {}", opset,
                                 kOldestOpset, newest));
  }
  return std::make_unique<OnnxTarget>(options);
}

}  // namespace tensorferry::onnx
