#include "import/common/report.h"

#include <algorithm>

#include "import/common/signature_options.h"
#include "ir/axes.h"
#include "support/text.h"

namespace tensorferry {
namespace {

using TensorNames = std::vector<std::string>;

bool has_weights(const Graph& graph) {
  bool found = false;
  for_each_node(graph.main, [&](const Node& node) {
    if (node.op != Op::kConstant) return;
    const auto& [dtype, shape] = node.type();
    found = found || (shape.size() > 1 && !is_index(dtype) && dtype != DType::kString);
  });
  return found;
}

/// A value for --shape for each of these inputs whose rank stayed open.
TensorNames likely_shapes(const Plan& plan, const TensorNames& inputs) {
  TensorNames shapes;
  for (const PlannedInput& input : plan.inputs) {
    if (!input.sizes && std::ranges::count(inputs, input.name) > 0) {
      shapes.push_back(input.likely_shape);
    }
  }
  return shapes;
}

/// What to add to the user's options.
struct CutFlags {
  TensorNames inputs;
  TensorNames outputs;
  TensorNames shapes;
};

struct WorkingCut {
  CutFlags flags;
  bool keeps_weights = false;
  bool is_arithmetic = false;
};

std::string describe_cut(CutFlags cut, const Options& options) {
  for (TensorNames* values : {&cut.inputs, &cut.outputs, &cut.shapes}) {
    for (std::string& value : *values) value = for_this_signature(value, options);
  }
  std::string text = cut.outputs.empty()  ? "start after it with"
                     : cut.inputs.empty() ? "stop before it with"
                                          : "keep the part in between with";
  if (!cut.inputs.empty()) text += " --inputs " + join(cut.inputs, ",");
  if (!cut.outputs.empty()) text += " --outputs " + join(cut.outputs, ",");
  for (const std::string& shape : cut.shapes) text += " --shape " + shape;
  return cut.shapes.empty() ? text : text + " (or whichever axes it has)";
}

class CutFinder {
 public:
  CutFinder(const Imported& whole, const Source& source, const Options& options,
            const Destination& destination)
      : whole_(whole), source_(source), options_(options), destination_(destination) {}

  [[nodiscard]] std::vector<WorkingCut> find() const {
    std::vector<WorkingCut> cuts;
    if (const auto cut = start_after(whole_.cuts, {})) cuts.push_back(*cut);
    if (!whole_.cuts.before.empty()) {
      if (const auto cut = try_cut({.outputs = whole_.cuts.before})) cuts.push_back(*cut);
    }
    if (std::ranges::none_of(cuts, &WorkingCut::keeps_weights)) {
      if (const auto cut = cut_both_ends()) return {*cut};
    }
    // Beside the part with the weights, nobody wants one that handles labels or text.
    if (std::ranges::any_of(cuts, &WorkingCut::keeps_weights)) {
      std::erase_if(cuts,
                    [](const WorkingCut& cut) { return !cut.keeps_weights && !cut.is_arithmetic; });
    }
    return cuts;
  }

 private:
  [[nodiscard]] Options options_with(const CutFlags& cut) const {
    Options options = options_;
    if (!cut.inputs.empty()) options.inputs = cut.inputs;
    if (!cut.outputs.empty()) options.outputs = cut.outputs;
    options.shapes = chain(options.shapes, cut.shapes);
    return options;
  }

  [[nodiscard]] std::optional<Imported> import_with(const CutFlags& cut) const {
    try {
      return catching_refusals(
          [&] { return import_signature(source_, options_with(cut), destination_); });
    } catch (const UsageError&) {
      return std::nullopt;
    } catch (const ConversionError&) {
      return std::nullopt;
    }
  }

  /// Whether the user already knows of it, and what to do about it.
  [[nodiscard]] bool is_advised(const Obstacle& obstacle) const {
    return std::ranges::any_of(whole_.report.obstacles, [&](const Obstacle& known) {
      return known.advice != kComputeOutside && known.advice == obstacle.advice &&
             known.reason == obstacle.reason;
    });
  }

  [[nodiscard]] std::optional<WorkingCut> try_cut(CutFlags cut) const {
    std::optional<Imported> imported = import_with(cut);
    // The first few open ranks are chosen one by one, since each may settle the others.
    constexpr int kSingleChoices = 3;
    for (int step = 0; imported && step <= kSingleChoices; ++step) {
      TensorNames shapes = likely_shapes(imported->plan, cut.inputs);
      if (shapes.empty()) break;
      if (step < kSingleChoices) shapes.resize(1);
      cut.shapes = chain(cut.shapes, shapes);
      imported = import_with(cut);
    }
    if (!imported) return std::nullopt;
    const bool keeps_weights = has_weights(imported->graph);
    const Region& main = imported->graph.main;
    const bool is_arithmetic = std::ranges::all_of(chain(main.params, main.results),
                                                   [](Value x) { return is_float(x.dtype()); });
    std::vector<Obstacle> obstacles = imported->report.obstacles;
    try {
      if (obstacles.empty() && destination_.rehearse) {
        destination_.rehearse(std::move(imported->graph), imported->report, options_with(cut));
      }
    } catch (const ConversionError& error) {
      obstacles = error.obstacles();
    }
    if (!std::ranges::all_of(obstacles, [&](const Obstacle& each) { return is_advised(each); })) {
      return std::nullopt;
    }
    return WorkingCut{cut, keeps_weights, is_arithmetic};
  }

  [[nodiscard]] std::optional<WorkingCut> start_after(const Cuts& cuts,
                                                      const TensorNames& outputs) const {
    std::vector<TensorNames> tried{{}};
    for (const TensorNames& after : {cuts.after, cuts.after_strings}) {
      if (after.empty()) continue;
      // The model's own inputs come back by themselves, but not those of the user's earlier cut.
      for (const TensorNames& inputs : {after, chain(options_.inputs, after)}) {
        if (std::ranges::count(tried, inputs) > 0) continue;
        tried.push_back(inputs);
        if (auto cut = try_cut({inputs, outputs})) return cut;
      }
    }
    return std::nullopt;
  }

  /// Takes refused nodes off the end, a few times, until those left are all at the start.
  [[nodiscard]] std::optional<WorkingCut> cut_both_ends() const {
    constexpr int kMostSteps = 4;
    TensorNames outputs = whole_.cuts.before_last;
    for (int step = 0; step < kMostSteps && !outputs.empty(); ++step) {
      const std::optional<Imported> front = import_with({.outputs = outputs});
      if (!front) break;
      auto cut = start_after(front->cuts, outputs);
      if (cut && cut->keeps_weights) return cut;
      if (front->report.obstacles.empty()) break;
      outputs = front->cuts.before_last;
    }
    return std::nullopt;
  }

  const Imported& whole_;
  const Source& source_;
  const Options& options_;
  const Destination& destination_;
};

}  // namespace

void advise_cuts(Imported& imported, const Source& source, const Options& options,
                 const Destination& destination) {
  std::vector<Obstacle>& obstacles = imported.report.obstacles;
  if (std::ranges::count(obstacles, kComputeOutside, &Obstacle::advice) == 0) return;
  const std::vector<WorkingCut> cuts = CutFinder(imported, source, options, destination).find();
  if (cuts.empty()) return;
  const auto show = [&](const WorkingCut& cut) { return describe_cut(cut.flags, options); };
  const std::string flags = join_shown(cuts, show, ", or ");
  for (Obstacle& obstacle : obstacles) {
    if (obstacle.advice == kComputeOutside) obstacle.advice += ": " + flags;
  }
}

}  // namespace tensorferry
