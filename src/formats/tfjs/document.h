#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/tf/model.h"

// What model.json says, as plain structs.
namespace tensorferry::tfjs {

struct WeightEntry {
  std::string name;
  std::vector<int64_t> shape;
  /// As NumPy spells it.
  std::string dtype;
  /// The narrower dtype in which a quantized weight is stored; otherwise empty.
  std::string stored_dtype;
  /// A stored integer q stands for q * scale + min.
  double scale = 1;
  double min = 0;
};

/// Its weights lie end to end in its files, which are cut anywhere.
struct WeightGroup {
  std::vector<std::string> paths;
  std::vector<WeightEntry> weights;
};

struct Document {
  /// Nothing else is read of a layers model, which describes Keras layers and has no graph.
  bool is_layers_model = false;
  /// Serialized GraphDefs, whose constants mostly lack their values. The second fills tables.
  Bytes graph;
  Bytes initializer;
  std::optional<tf::Signature> signature;
  /// For each input that is a table, the initializer's tensor that holds it.
  std::map<std::string, std::string> tables;
  /// The names of the functions of both graphs.
  std::vector<std::string> functions;
  std::vector<WeightGroup> weight_groups;
};

/// None if the JSON is not that of a model. Throws Damage.
std::optional<Document> parse_document(std::string_view json);

}  // namespace tensorferry::tfjs
