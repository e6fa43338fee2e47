#include "formats/tfjs/weights.h"

#include "formats/common/damage.h"
#include "formats/tf/data_type.h"
#include "formats/tf/tensor.h"

namespace tensorferry::tfjs {
namespace {

using tf::DataType;
using tf::TensorData;

/// TensorFlow.js has few dtypes, so it stores an int64 as int32, and a float64 as float32.
TensorData converted(const ManifestWeight& weight, DataType dtype) {
  const Tensor& stored = weight.value;
  const std::optional<DType> held = tf::dtype_of_elements(dtype);
  const bool is_string = stored.dtype() == DType::kString;
  if (!held || (held == DType::kString) != is_string ||
      size_of(dtype) != size_of(*held) * (weight.is_complex ? 2 : 1)) {
    damaged("a weight of {} is used as {}",
            weight.is_complex ? "complex64" : name_of(stored.dtype()), name_of(dtype));
  }
  TensorData data{dtype, stored.shape()};
  if (weight.is_complex) data.shape.pop_back();
  if (is_string) {
    data.strings = stored.strings();
  } else if (stored.dtype() == held) {
    data.bytes = stored.bytes();
  } else {
    data.bytes = Tensor::of_reals(*held, stored.shape(), stored.reals()).bytes();
  }
  return data;
}

}  // namespace

Weights::Weights(const std::vector<ManifestWeight>& weights) {
  for (const ManifestWeight& weight : weights) weights_.insert_or_assign(weight.name, weight);
}

void Weights::fill(std::vector<tf::NodeDef>& nodes) const {
  for (tf::NodeDef& node : nodes) {
    if (node.op != "Const") continue;
    std::vector<TensorData>& value = node.attrs["value"].tensors;
    if (value.empty()) damaged("constant '{}' has no type", node.name);
    TensorData& declared = value.front();
    if (const auto found = weights_.find(node.name); found != weights_.end()) {
      declared = converted(found->second, declared.dtype);
    } else if (declared.bytes.size() == 0 && declared.strings.empty() &&
               tf::element_count(declared.shape) > 0) {
      // In a GraphDef this would mean zeros.
      damaged("it lists no weight for the constant '{}'", node.name);
    }
  }
}

}  // namespace tensorferry::tfjs
