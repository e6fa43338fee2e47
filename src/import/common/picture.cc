#include "import/common/picture.h"

#include <algorithm>
#include <unordered_map>

#include "import/common/attempt.h"
#include "import/common/fixed_sizes.h"
#include "import/common/input_shapes.h"
#include "import/common/signature.h"
#include "import/common/trace.h"
#include "ir/axes.h"
#include "support/text.h"

namespace tensorferry {
namespace {

/// A source whose walk is drawn, but not what it runs to fill its state.
class TracedSource final : public Source {
 public:
  TracedSource(const Source& source, Picture& picture) : source_(source), picture_(picture) {}

  [[nodiscard]] Description describe() const override { return source_.describe(); }
  [[nodiscard]] Plan endpoints(const std::string& signature,
                               const Options& options) const override {
    return source_.endpoints(signature, options);
  }
  void initialize(Import& import, const Plan& plan) const override {
    source_.initialize(import, plan);
  }
  Operands translate(Import& import, const Plan& plan) const override {
    Trace trace(import, plan, picture_);
    Operands results = source_.translate(import, plan);
    trace.finish(results);
    return results;
  }

 private:
  const Source& source_;
  Picture& picture_;
};

std::vector<std::string> sizes_of_cut(const SizeSpecs& sizes) {
  std::vector<std::string> shape;
  for (const auto& size : sizes) shape.push_back(size ? std::to_string(size->number) : "?");
  return shape;
}

bool has_result_number(const std::string& name) {
  const size_t colon = name.rfind(':');
  return colon != name.npos && parse_integer(name.substr(colon + 1));
}

/// A cut's name becomes that of an endpoint, so it loses its calls if it then names no other.
void shorten_cuts(Picture& picture, const Source& source, const Plan& plan,
                  const Tensors& tensors) {
  std::unordered_map<std::string_view, int> endings;
  for (const auto& [path, operand] : tensors) {
    for (std::string_view rest = path; !rest.empty();) {
      ++endings[rest];
      rest.remove_prefix(std::min(rest.find('/'), rest.size() - 1) + 1);
    }
  }
  for (Picture::Edge& edge : picture.edges) {
    const std::string name = without_calls(edge.tensor.name);
    if (edge.can_stop && name != edge.tensor.name && endings.at(name) == 1 &&
        !source.find_tensor(plan, name)) {
      edge.tensor.name = name;
    }
  }
}

/// Keeps only the cuts that plan_endpoints would take, by asking what it asks. That also tells the
/// types of tensors behind a refused node.
void confirm_cuts(Picture& picture, const Source& source, const Options& options,
                  const Plan& drawn) {
  const Plan own = source.endpoints(drawn.signature, options);
  const Plan whole{drawn.signature, chain(own.inputs, own.spare_inputs), drawn.outputs};
  const Options plain{.unroll = options.unroll};
  const Attempt probe(source, plain, whole);
  // For the type of a tensor that failed, a source searches all its nodes.
  constexpr size_t kMostSteps = 30'000'000;
  size_t searches_left = kMostSteps / (picture.nodes.size() + 1);
  for (auto& [tensor, producer, can_start, can_stop] : picture.edges) {
    const auto found = probe.tensors().find(tensor.name);
    if (!can_start || producer == Picture::kNoNode || found == probe.tensors().end() ||
        !(has_result_number(tensor.name) || source.find_tensor(whole, tensor.name))) {
      can_start = can_stop = false;
      continue;
    }
    const Operand& operand = found->second;
    PlannedInput input{tensor.name, tensor.name};
    if (operand.is_data()) {
      input.type = operand.type();
      input.sizes = to_size_specs(to_declared_shape(operand.any_part().shape()));
    } else if (operand.failed() && searches_left > 0) {
      --searches_left;
      source.complete_cut(input, whole, probe.tensors());
    }
    can_start = input.type.held.has_value();
    can_stop = can_start || tensor.shape.has_value();
    if (!can_start || !tensor.dtype.empty()) continue;
    tensor.dtype = input.type.name;
    if (input.sizes) tensor.shape = sizes_of_cut(*input.sizes);
  }
  // With other outputs, the probe has not seen every tensor that a name could mean.
  if (options.outputs.empty()) shorten_cuts(picture, source, whole, probe.tensors());
}

/// Functions may have nodes of one name, and then it is those that failed, if any did.
void mark_obstacles(Picture& picture, const std::vector<Obstacle>& obstacles) {
  std::map<std::pair<std::string, std::string>, std::vector<Picture::Node*>> by_origin;
  for (Picture::Node& node : picture.nodes) {
    by_origin[{node.origin.op, node.origin.name}].push_back(&node);
  }
  for (int i = 0; i < std::ssize(obstacles); ++i) {
    for (const std::string& name : obstacles[i].nodes) {
      const std::vector<Picture::Node*>& alike = by_origin[{obstacles[i].op, name}];
      const bool any_has_failed = std::ranges::any_of(alike, &Picture::Node::has_failed);
      for (Picture::Node* node : alike) {
        const bool is_marked = !node->obstacles.empty() && node->obstacles.back() == i;
        if (node->has_failed == any_has_failed && !is_marked) node->obstacles.push_back(i);
      }
    }
  }
}

}  // namespace

Picture draw_signature(const Source& source, const Options& options, const Destination& destination,
                       const std::vector<Obstacle>& obstacles) {
  Plan plan = import_signature(source, options, destination).plan;
  Picture picture;
  // The import stopped at a limit, or there is nothing to compute.
  if (plan.outputs.empty()) return picture;
  name_open_sizes(plan);
  if (!destination.fixes_sizes.empty()) fix_open_sizes(plan, destination.fixes_sizes);
  const Attempt traced(TracedSource(source, picture), options, plan);
  confirm_cuts(picture, source, options, plan);
  mark_obstacles(picture, obstacles);
  return picture;
}

}  // namespace tensorferry
