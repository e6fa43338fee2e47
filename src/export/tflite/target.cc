#include "export/common/narrowing.h"
#include "export/tflite/gpu_faults.h"
#include "export/tflite/infinity.h"
#include "export/tflite/model_passes.h"
#include "export/tflite/nan.h"
#include "export/tflite/rules.h"
#include "export/tflite/strings.h"
#include "export/tflite/tflite.h"
#include "ir/op_info.h"
#include "support/errors.h"

namespace tensorferry::tflite {

// One for each file in rules/.
void add_bit_rules(Rules& rules);
void add_control_flow_rules(Rules& rules);
void add_division_rules(Rules& rules);
void add_elementwise_rules(Rules& rules);
void add_indexing_rules(Rules& rules);
void add_lookup_rules(Rules& rules);
void add_matmul_rules(Rules& rules);
void add_movement_rules(Rules& rules);
void add_quantization_rules(Rules& rules);
void add_reduction_rules(Rules& rules);
void add_spatial_rules(Rules& rules);
void add_transcendental_rules(Rules& rules);

namespace {

/// Said at once, rather than of whichever op a decomposition ends in.
bool needs_missing_arithmetic(const Node& node, DType dtype) {
  const Rule* rule = find_rule(node.op);
  const bool has_rule = rule != nullptr && (rule->dtypes & dtypes(dtype)) != 0;
  return dtype == DType::kF64 && data_dtype(node) == dtype && !has_rule &&
         !node.is(Trait::kMovesData);
}

class TfliteTarget : public Target {
 public:
  explicit TfliteTarget(const Options& options)
      : assume_finite_(options.assume_finite), profile_(profile_named(options.runtime)) {}

  [[nodiscard]] std::string name() const override { return "TFLite"; }

  [[nodiscard]] bool has_kernel(const Node& node, DType dtype) const override {
    if (moves_strings(node) || needs_missing_arithmetic(node, dtype)) return true;
    const Rule* rule = find_rule(node.op);
    return rule != nullptr && (rule->dtypes & dtypes(dtype)) != 0 &&
           (rule->supports == nullptr || rule->supports(node, dtype));
  }

  [[nodiscard]] Values adapt(Builder& b, const Node& node) const override {
    if (moves_strings(node)) return move_places(b, node);
    if (Values narrow = narrowed(b, node); !narrow.empty()) return narrow;
    if (needs_missing_arithmetic(node, data_dtype(node))) throw missing_arithmetic();
    if (!assume_finite_) {
      if (Values guarded = keep_nan(b, node, profile_); !guarded.empty()) return guarded;
      if (Values exact = keep_infinity(b, node); !exact.empty()) return exact;
    }
    if (profile_.is_litert()) {
      if (Values sound = avoid_gpu_faults(b, node); !sound.empty()) return sound;
    }
    const Rule& rule = *find_rule(node.op);
    return rule.adapt != nullptr ? rule.adapt(b, node) : Values();
  }

  [[nodiscard]] IntegerForm integer_form(const Node& node, DType dtype) const override {
    return tflite::integer_form(node, dtype, profile_);
  }

 private:
  bool assume_finite_;
  const Profile& profile_;
};

}  // namespace

Refusal missing_arithmetic() {
  return Refusal("it needs arithmetic in float64, which TFLite lacks",
                 "if the model uses float64 here, use float32; or else cut it away with --inputs "
                 "or --outputs");
}

const Rule* find_rule(Op op) {
  static const Rules kRules{
      add_bit_rules,          add_control_flow_rules, add_division_rules, add_elementwise_rules,
      add_indexing_rules,     add_lookup_rules,       add_matmul_rules,   add_movement_rules,
      add_quantization_rules, add_reduction_rules,    add_spatial_rules,  add_transcendental_rules};
  return kRules.find(op);
}

std::unique_ptr<Target> make_target(const Options& options) {
  return std::make_unique<TfliteTarget>(options);
}

}  // namespace tensorferry::tflite
