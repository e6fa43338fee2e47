#include "import/tf/cudnn_parameters.h"

#include <map>

namespace tensorferry::tf {
namespace {

int64_t gates_of_mode(const std::string& mode) {
  static const std::map<std::string, int64_t> kGates{
      {"lstm", 4}, {"gru", 3}, {"rnn_relu", 1}, {"rnn_tanh", 1}};
  require(kGates.contains(mode), "the rnn_mode '{}' is unknown", mode);
  return kGates.at(mode);
}

}  // namespace

CudnnStack::CudnnStack(const SourceNode& node)
    : mode(node.text("rnn_mode", "lstm")),
      gates(gates_of_mode(mode)),
      directions(node.text("direction", "unidirectional") == "bidirectional" ? 2 : 1),
      projection(node.integer("num_proj", 0)) {
  require(projection == 0 || (projection > 0 && mode == "lstm"), "only an LSTM has a projection");
}

void CudnnStack::set_sizes(Dim layer_count, Dim unit_count, Dim feature_count) {
  constexpr int64_t kMostLayers = 1024;
  require(
      layer_count.is_constant() && 0 < layer_count.value() && layer_count.value() <= kMostLayers,
      "its number of layers is {}, not a constant from 1 to {}", layer_count.str(), kMostLayers);
  layers = layer_count.value();
  units = unit_count;
  features = feature_count;
}

std::vector<Dims> CudnnStack::parameter_shapes() const {
  std::vector<Dims> shapes;
  for (int64_t cell = 0; cell < cells(); ++cell) {
    const Dim inputs = cell < directions ? features : output_size() * directions;
    shapes.insert(shapes.end(), gates, {units, inputs});
    shapes.insert(shapes.end(), gates, {units, output_size()});
    if (projection > 0) shapes.push_back({projection, units});
  }
  shapes.insert(shapes.end(), cells() * 2 * gates, {units});
  return shapes;
}

Dim CudnnStack::parameter_count() const {
  Dim count = 0;
  for (const Dims& shape : parameter_shapes()) count = count + product(shape);
  return count;
}

Values CudnnStack::split(Builder& b, Value parameters) const {
  require(!never_equal(parameters.size(), parameter_count()),
          "it has {} parameters, but its sizes need {}", parameters.size().str(),
          parameter_count().str());
  Values parts;
  Dim start = 0;
  for (const Dims& shape : parameter_shapes()) {
    parts.push_back(
        b.reshape(b.slice_axis(b.flatten(parameters), 0, start, product(shape)), shape));
    start = start + product(shape);
  }
  return parts;
}

}  // namespace tensorferry::tf
