#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/common/json.h"
#include "ir/tensor.h"

// A Keras model as plain structs, alike for every container and version.
namespace tensorferry::keras {

struct Version {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Version&) const = default;
};

/// One result of one call of a layer of the same model. `layer` and `call` are in range.
struct TensorRef {
  /// Index into the model's `layers`.
  int layer = 0;
  /// Index into that layer's `calls`.
  int call = 0;
  /// Index into the call's results, flattened. Only running the call tells how many there are.
  int result = 0;

  auto operator<=>(const TensorRef&) const = default;
};

/// Tensors and constants, nested in lists and dicts as Python holds them.
struct Nest {
  /// A list or a dict that holds no tensor is a constant.
  enum Kind { kConstant, kTensor, kList, kDict };

  Kind kind = kConstant;
  /// Null for None. Slices, arrays and the like stay as the version spells them.
  Json constant;
  TensorRef tensor;
  std::vector<Nest> items;
  /// Of a dict: one for each item. They are sorted, which is the order in which Keras flattens.
  std::vector<std::string> keys;
};

/// `layer(*args, **kwargs)`. Keras 1 and 2 record one positional argument, and name the others.
struct Call {
  std::vector<Nest> args;
  std::map<std::string, Nest> kwargs;
};

/// A layer, an operation, a recurrent cell or a model.
struct Layer {
  /// "Functional" or "Sequential" for a model that lists its layers. Keras 1's classes, arguments
  /// and weights are those that Keras 2 has in their place.
  std::string class_name;
  /// Where the class was defined, such as "keras.src.ops.numpy". Only .keras files tell.
  std::string module;
  /// The file says that the class is not Keras's own. An .h5 file mostly leaves that unsaid.
  bool is_custom = false;
  std::string name;
  /// Equal for the copies of a layer that several models share, and for no others.
  int identity = 0;
  /// An object, with tuples as arrays, and without what is in `layers`, `inputs` and `outputs`.
  /// An InputLayer's shape is "batch_shape" in every version, and is absent if the file has none.
  Json config;
  /// In the model that lists this layer. An InputLayer has one, without arguments.
  std::vector<Call> calls;

  /// The layers that the config spells out, each with its own weights:
  /// - of a model, all; a Sequential's are chained by calls, from an InputLayer;
  /// - of Bidirectional, the forward and the backward one;
  /// - of TimeDistributed and SpectralNormalization, the wrapped one;
  /// - of RNN, the cell; of StackedRNNCells, the cells; of Pipeline, the steps.
  std::vector<Layer> layers;
  /// Of a model. Its calls may come in any order, and those of a damaged file may form a cycle.
  Nest inputs;
  Nest outputs;

  /// In the order of `layer.weights`, without those of `layers`. They include those of the parts
  /// that the config does not spell out: an LSTM's cell, and the query, key, gate, value and
  /// output projections of attention. A kernel comes first, even if it is quantized or has LoRA's
  /// beside it. Neither their number nor their shapes are checked.
  std::vector<Tensor> weights;
  /// Of a lookup layer or TextVectorization, where a .keras file has it beside the config: a token
  /// on each line, the special ones included.
  std::optional<Bytes> vocabulary;

  [[nodiscard]] bool is_model() const {
    return !is_custom && (class_name == "Functional" || class_name == "Sequential");
  }
};

struct Model {
  /// As the report names it.
  std::string format;
  /// The first holds the config.
  std::vector<std::string> files;
  /// That of the Keras that saved it. A model that TensorFlow.js saved counts as Keras 2's.
  Version version;
  /// Has no layers if it is a subclassed model.
  Layer root;
};

/// Whether this is an HDF5 file, a .keras archive or its folder, or the JSON of a model of layers.
bool is_model(const std::string& path);

/// Throws FileError. Classes that are not Keras's own are no error here.
Model read_model(const std::string& path);

}  // namespace tensorferry::keras
