#include "import/keras/walk.h"

#include <algorithm>
#include <climits>
#include <ranges>
#include <unordered_map>

#include "import/common/traced_node.h"
#include "import/keras/call_order.h"
#include "import/keras/dispatch.h"
#include "import/keras/dtype_policy.h"
#include "import/keras/foreign_code.h"
#include "support/text.h"

namespace tensorferry::keras {
namespace {

std::string name_of_call(const Layer& model, const TensorRef& tensor) {
  const std::string& name = model.layers[tensor.layer].name;
  return tensor.call == 0 ? name : fmt::format("{}#{}", name, tensor.call);
}

/// A tensor with the dtype that the InputLayer declares. A last axis of 1 comes or goes to fit.
Masked conformed(Builder& b, const Masked& given, const Layer& input) {
  if (given.tensor.kind != Operand::Kind::kTensor) return given;
  const Json& shape = Config(input.config).setting("batch_shape");
  if (!shape.is_array()) return given;
  Value x = given.tensor.tensor();
  if (x.rank() == std::ssize(shape) + 1 && x.dim(-1) == 1) x = b.squeeze(x, {-1});
  if (x.rank() == std::ssize(shape) - 1 && shape.back() == 1) x = b.unsqueeze(x, -1);
  x = b.cast(x, policy_of(input).compute.dtype());
  if (x == given.tensor.tensor()) return given;
  Operand changed = given.tensor;
  changed.parts = {x};
  return {changed, *given.mask};
}

bool holds_unknown_layer(const Layer& model, const Session& session) {
  return std::ranges::any_of(model.layers, [&](const Layer& layer) {
    const bool is_sound =
        layer.is_model() || layer.class_name == "InputLayer" || is_known(layer, session);
    return !is_sound || holds_unknown_layer(layer, session);
  });
}

/// One run of a model.
class Frame {
 public:
  Frame(const Site& site, const Layer& model)
      : site_(site),
        import_(site.session.import),
        model_(model),
        prefix_(site.path.empty() ? "" : site.path + "/"),
        graph_(model),
        results_(graph_.size()) {
    // They may be those of a layer that is cut away, or else is refused in its turn.
    if (!model.weights.empty() && !holds_unknown_layer(model, site.session)) {
      throw refusal_of_lookalike(
          fmt::format("{} of its weights belong to no layer", model.weights.size()));
    }
  }

  [[nodiscard]] const CallGraph& graph() const { return graph_; }

  void give(const TensorRef& input, const Masked& tensor) {
    results_[graph_.number_of(input)] = {
        conformed(import_.builder(), tensor, model_.layers[input.layer])};
  }

  /// Skips what leads only to a tensor that is fed, unless it makes that one's mask.
  void run(const std::vector<TensorRef>& wanted) {
    const std::vector<size_t> order = graph_.order(wanted);
    std::vector<bool> is_needed(graph_.size());
    const auto need = [&](const TensorRef& tensor) {
      const std::string path = prefix_ + path_of(model_, tensor);
      if (import_.fed(path) == nullptr || site_.session.masked.contains(path)) {
        is_needed[graph_.number_of(tensor)] = true;
      }
    };
    std::ranges::for_each(wanted, need);
    for (const size_t number : std::views::reverse(order)) {
      if (is_needed[number]) std::ranges::for_each(graph_.operands(number), need);
    }
    for (const size_t number : order) {
      if (is_needed[number] && results_[number].empty()) results_[number] = translate(number);
    }
  }

  /// Of a call that has run, or of a tensor that is fed.
  Masked result(const TensorRef& tensor) {
    const std::string path = prefix_ + path_of(model_, tensor);
    Masked own = own_result(tensor);
    // Where the model is cut, the mask still comes from what lay before.
    if (own.tensor.failed() && site_.session.masked.contains(path)) own = {own.tensor, own.tensor};
    if (own.mask->has_value()) site_.session.masked.insert(path);
    own.tensor = import_.use(path, own.tensor, [] { return ElementType(); });
    return own;
  }

 private:
  Masked own_result(const TensorRef& tensor) {
    const MaskedTensors& results = results_[graph_.number_of(tensor)];
    if (results.empty()) return Operand();
    if (tensor.result < std::ssize(results)) return results[tensor.result];
    // One failure stands for all of a call's results.
    if (results.size() == 1 && results.front().tensor.failed()) return results.front();
    const Layer& layer = model_.layers[tensor.layer];
    return import_.fail({layer.class_name, prefix_ + layer.name},
                        Refusal(fmt::format("it has no result {}", tensor.result)));
  }

  MaskedTensors translate(size_t number) {
    const Layer& layer = model_.layers[graph_.call(number).layer];
    const Call& call = layer.calls[graph_.call(number).call];
    const Site site{site_.session, prefix_ + name_of_call(model_, graph_.call(number)),
                    site_.training};
    Operands operands;
    std::vector<std::string> names;
    Arguments arguments = import_arguments(call, [&](const TensorRef& tensor) {
      Masked given = result(tensor);
      operands.push_back(given.tensor);
      names.push_back(prefix_ + path_of(model_, tensor));
      return given;
    });
    const NodeRun run{.origin = {layer.class_name, site.path},
                      .forwards_failures = layer.is_model() || !is_known(layer, site.session)};
    import_.count(&call, run.origin, site.path, operands.size());
    TracedNode traced(import_, &call, run.origin, site.path, operands, names);
    MaskedTensors masked;
    Operands results = import_.run_node(run, operands, names, [&](const Operands& /*same*/) {
      require(layer.class_name != "InputLayer", "it is not among the inputs of its model");
      masked = call_layer(site, layer, std::move(arguments));
      require(!masked.empty(), "it has no results");
      return without_masks(masked);
    });
    import_.finish_node(site.path, results);
    traced.finish(results);
    masked.resize(results.size(), Operand());
    for (size_t i = 0; i < results.size(); ++i) masked[i].tensor = results[i];
    return masked;
  }

  const Site& site_;
  Import& import_;
  const Layer& model_;
  std::string prefix_;
  CallGraph graph_;
  std::vector<MaskedTensors> results_;
};

/// Finds the tensors of a model by their paths.
class PathIndex {
 public:
  PathIndex(const Layer& model, const CallGraph& graph) {
    for (size_t number = 0; number < graph.size(); ++number) {
      calls_.emplace(name_of_call(model, graph.call(number)), graph.call(number));
    }
  }

  /// No value unless one of the model's own layers makes it.
  [[nodiscard]] std::optional<TensorRef> own(const std::string& path) const {
    const size_t colon = path.rfind(':');
    const auto call = calls_.find(path.substr(0, colon));
    const int64_t result = parse_integer(path.substr(colon + 1)).value_or(-1);
    if (call == calls_.end() || result < 0 || result > INT_MAX) return std::nullopt;
    return TensorRef{call->second.layer, call->second.call, static_cast<int>(result)};
  }

  /// The call that it lies inside. A layer's own name may have slashes too.
  [[nodiscard]] std::optional<TensorRef> around(const std::string& path) const {
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      if (const auto call = calls_.find(path.substr(0, end)); call != calls_.end()) {
        return call->second;
      }
    }
    return std::nullopt;
  }

 private:
  std::unordered_map<std::string, TensorRef> calls_;
};

}  // namespace

std::string path_of(const Layer& model, const TensorRef& tensor) {
  return fmt::format("{}:{}", name_of_call(model, tensor), tensor.result);
}

MaskedTensors call_model(const Site& site, const Layer& model, const MaskedTensors& inputs) {
  const std::vector<TensorRef> declared = tensors_in(model.inputs);
  require(declared.size() == inputs.size(), "it takes {} tensors, not {}", declared.size(),
          inputs.size());
  Builder& b = site.session.import.builder();
  const auto origin = b.origin();
  Frame frame(site, model);
  for (size_t i = 0; i < inputs.size(); ++i) frame.give(declared[i], inputs[i]);
  const std::vector<TensorRef> outputs = tensors_in(model.outputs);
  frame.run(outputs);
  MaskedTensors results;
  for (const TensorRef& output : outputs) results.push_back(frame.result(output));
  b.set_origin(origin);
  return results;
}

Operands compute_tensors(const Session& session, const Layer& model,
                         const std::vector<std::string>& paths) {
  const Site site{session};
  Frame frame(site, model);
  const PathIndex index(model, frame.graph());
  std::vector<TensorRef> wanted;
  for (const std::string& path : paths) {
    if (const auto call = index.own(path) ? index.own(path) : index.around(path)) {
      wanted.push_back(*call);
    }
  }
  frame.run(wanted);
  Operands results;
  for (const std::string& path : paths) {
    const auto own = index.own(path);
    results.push_back(own ? frame.result(*own).tensor : session.import.computed(path));
  }
  return results;
}

}  // namespace tensorferry::keras
