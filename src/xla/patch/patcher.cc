#include "export/tf/rules.h"
#include "formats/tf/op_defs.h"
#include "passes/passes.h"
#include "xla/analysis/conditions.h"
#include "xla/patch/guards.h"
#include "xla/patch/patch.h"
#include "xla/patch/patch_gradient.h"
#include "xla/patch/splicer.h"

namespace tensorferry::xla {
namespace {

/// The inputs of a graph whose elements decide the size of one of its tensors.
Ints inputs_that_set_sizes(const Region& main) {
  std::set<const Atom*> in_shapes;
  for (const Node* node : main.nodes) {
    for (const Type& type : node->types) {
      for (const Dim size : type.shape)
        in_shapes.insert(size.symbols().begin(), size.symbols().end());
    }
  }
  const auto setters = tf::nodes_behind_sizes(
      main, [&](Dim symbol) { return in_shapes.contains(symbol.as_atom()); });
  Ints inputs = axis_range(0, std::ssize(main.params));
  std::erase_if(inputs, [&](int64_t i) { return !setters.contains(main.params[i].node); });
  return inputs;
}

/// Throws Refusal.
void legalize_lifted(const NodeView& node, Lifted& lifted) {
  const bool hides = node.has(Property::kCountsMask) && must_hide_count(node);
  try {
    lifted.graph = legalize(std::move(lifted.graph),
                            *make_target(hides ? tf::Counts::kHidden : tf::Counts::kVisible));
  } catch (const ConversionError& error) {
    throw Refusal(error.obstacles().front().reason);
  }
}

/// Whether the result has a size of at most 1, and an op that needs it to be 1 follows soon.
bool needs_bound_of_one(const NodeView& node, Value result) {
  constexpr size_t kMostFollowers = 16;
  const auto is_at_most_one = [](Dim size) { return !size.is_constant() && always_le(size, 1); };
  if (std::ranges::none_of(result.shape(), is_at_most_one)) return false;
  Nodes followers{&node.def};
  for (size_t i = 0; i < std::min(followers.size(), kMostFollowers); ++i) {
    for (const Body::Use& use : node.body.uses(*followers[i])) {
      if (use.reader == nullptr || use.edge->starts_with('^')) continue;
      const NodeView reader = node.at(*use.reader);
      if (reader.has(Property::kReadsShape)) continue;
      if (reader.has(Property::kNeedsUnitAxis)) return true;
      if (reader.has(Property::kBroadcasts) && reader.is_open(0) && reader.is_open(1)) return true;
      if (reader.is_open(0) || reader.is_open(1)) followers.push_back(use.reader);
    }
  }
  return false;
}

/// XLA may work out a size from such a node, but only if it stays plain.
bool computes_with_sizes(const NodeView& node) {
  return !node.reads_data() && (node.ancestry(0).reads_shapes || node.ancestry(1).reads_shapes);
}

class BodyPatcher {
 public:
  BodyPatcher(Splicer& splicer, Findings& findings, bool keeps_nan)
      : splicer_(splicer), findings_(findings), keeps_nan_(keeps_nan) {}

  void replace_patch_gradient(const NodeView& node) {
    constexpr std::string_view kWhy =
        "it ends TensorFlow's gradient of patches, which fails on bounded sizes and large images";
    try {
      std::optional<Lifted> lifted = lift_patch_gradient(node);
      if (!lifted) return;
      legalize_lifted(node, *lifted);
      splicer_.replace(node.def, *lifted);
      splicer_.remove_dead_producers(node.def, [&](const NodeDef& each) {
        return may_be_in_patch_gradient(each) && !node.facts.endpoints.contains(&each);
      });
      findings_.add(node, Verdict::kRewritten, kWhy);
    } catch (const Refusal& refusal) {
      report_unreplaced(node, Verdict::kWrongIfBounded, kWhy, refusal);
    }
  }

  void patch(const NodeView& node) {
    if (tf::find_op_def(node.def.op) == nullptr) {
      return findings_.add(node, Verdict::kUnchecked, "it is not one of TensorFlow's own ops");
    }
    if (const ShapeProblem* problem = node.observed().shape_problem) {
      findings_.add(node, problem->verdict, problem->why, problem->advice);
    }
    if (const auto why = missing_kernel(node)) return replace_missing_kernel(node, *why);
    const auto* replacement = find_entry<Replacement>(node);
    if (replacement != nullptr && replace_faulty_kernel(node, *replacement)) return;
    findings_.check_kept(node);
    correct_and_guard(node);
  }

 private:
  void replace_missing_kernel(const NodeView& node, std::string_view why) {
    try {
      // The import has a row in the place of its variant, which the lists around it would not take.
      const bool packs_rows = node.def.op.starts_with("Ragged") && node.def.op.ends_with("Variant");
      require(!translation_drops_effect(node.def) && !packs_rows, "it has no other form");
      Lifted lifted = lift(node);
      require(std::ranges::count(lifted.inputs, DataType::kString, &Wire::dtype) == 0 &&
                  std::ranges::count(lifted.result_types, DataType::kString) == 0,
              "XLA has no strings");
      replace(node, lifted, {.why = why, .runtime_sizes = Replacement::kReplace});
    } catch (const Refusal&) {
      findings_.add(node, Verdict::kFails, why, "run it outside the compiled function");
    }
  }

  /// Whether it did.
  bool replace_faulty_kernel(const NodeView& node, const Replacement& replacement) {
    try {
      Lifted lifted = lift(node, replacement.only_result);
      if (replacement.is_needed != nullptr && !replacement.is_needed(node, lifted.graph.main)) {
        return false;
      }
      require(replacement.exists, "it has no other form");
      return replace(node, lifted, replacement);
    } catch (const Refusal& refusal) {
      if (replacement.otherwise)
        report_unreplaced(node, *replacement.otherwise, replacement.why, refusal);
      return false;
    }
  }

  /// Whether it did. Throws Refusal.
  bool replace(const NodeView& node, Lifted& lifted, const Replacement& replacement) {
    require(replacement.keeps_gradient || node.def.find("_gradient_op_type") == nullptr,
            "it has a gradient of its own");
    // XLA crashes on longer computations with such sizes.
    require(node.has(Property::kCountsMask) || !uses_op(lifted.graph.main, Op::kNonZero),
            "its other form has sizes that depend on data");
    legalize_lifted(node, lifted);
    const Ints size_inputs = inputs_that_set_sizes(lifted.graph.main);
    const Replacement::RuntimeSizes policy = replacement.runtime_sizes;
    if (!size_inputs.empty() &&
        (policy == Replacement::kKeep || policy == Replacement::kKeepAndWarn)) {
      if (policy == Replacement::kKeepAndWarn)
        findings_.add(node, Verdict::kMayFailIfBounded, kKnownAtRunTime);
      return false;
    }
    require(
        policy == Replacement::kReplace || !node.reads_inputs(pick(lifted.operands, size_inputs)),
        "{}", kKnownAtRunTime);
    splicer_.replace(node.def, lifted, replacement,
                     needs_bound_of_one(node, lifted.graph.main.results.front()));
    findings_.check_replaced(node, lifted, size_inputs);
    findings_.add(node, Verdict::kRewritten, replacement.why);
    return true;
  }

  void report_unreplaced(const NodeView& node, Verdict verdict, std::string_view why,
                         const Refusal& refusal) {
    findings_.add(node, verdict, fmt::format("{}, and {}", why, refusal.what()), refusal.advice());
    if (verdict == Verdict::kWrongIfBounded) unreplaced_.insert(&node.def);
  }

  /// The open sizes of a node that stays, on whose bounds it would be wrong.
  OperandAxes sizes_to_guard(const NodeView& node) {
    if (unreplaced_.contains(&node.def)) return all_open_sizes(node);
    const auto* guard = find_entry<Guard>(node);
    OperandAxes sizes = guard != nullptr ? guard->sizes(node) : OperandAxes();
    if (!sizes.empty())
      findings_.add(node, Verdict::kWrongIfBounded, guard->why, guard->advice, sizes);
    return sizes;
  }

  void correct_and_guard(const NodeView& node) {
    const auto* correction = find_entry<Correction>(node);
    if (correction != nullptr && correction->is_about_nan &&
        (!keeps_nan_ || computes_with_sizes(node))) {
      correction = nullptr;
    }
    const OperandAxes guarded = sizes_to_guard(node);
    const auto* gather = find_entry<Gather>(node);
    const OperandAxes carried =
        gather != nullptr && node.shape(0) ? gather->carried_sizes(node) : OperandAxes();
    if (correction == nullptr && guarded.empty() && carried.empty()) return;
    try {
      splicer_.rewrite(node.def, [&](Emitter& e, const Wires& operands) {
        guard_against_bounds(e, operands, guarded);
        guard_against_bound_of_one(e, operands, carried);
        return correction != nullptr ? correction->write(e, node, operands)
                                     : e.copy_of(node.def, operands);
      });
      if (correction != nullptr) findings_.add(node, Verdict::kRewritten, correction->why);
    } catch (const Refusal& refusal) {
      findings_.add(node, Verdict::kFails, refusal.what());
    }
  }

  Splicer& splicer_;
  Findings& findings_;
  bool keeps_nan_;
  NodeSet unreplaced_;  // They are wrong on bounded sizes, and could not be replaced.
};

}  // namespace

Patch patch_nodes(const Bodies& bodies, const GraphFacts& facts, bool assumes_finite) {
  tf::FunctionNamer namer(bodies.library());
  Patch patch;
  for (const Body& body : bodies.all()) {
    Splicer splicer(body, namer, !assumes_finite);
    BodyPatcher patcher(splicer, patch.findings, !assumes_finite);
    for (const NodeDef& node : body.nodes()) {
      if (has_property(node, Property::kEndsPatchGradient))
        patcher.replace_patch_gradient({facts, body, node});
    }
    for (const NodeDef& node : body.nodes()) {
      if (!splicer.is_gone(node) && bodies.function(node.op) == nullptr)
        patcher.patch({facts, body, node});
    }
    if (splicer.new_inputs().empty()) continue;
    patch.new_inputs.insert(splicer.new_inputs().begin(), splicer.new_inputs().end());
    patch.edit[body.name()] = splicer.finish();
  }
  return patch;
}

}  // namespace tensorferry::xla
