#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/common/json.h"
#include "formats/tf/model.h"

// What model.json says, as plain structs.
namespace tensorferry::tfjs {

struct Document {
  /// Serialized GraphDefs, whose constants mostly lack their values. The second fills tables.
  Bytes graph;
  Bytes initializer;
  std::optional<tf::Signature> signature;
  /// For each input that is a table, the initializer's tensor that holds it.
  std::map<std::string, std::string> tables;
  /// The names of the functions of both graphs.
  std::vector<std::string> functions;
};

/// None if the JSON is not that of a model. Throws Damage, or the JSON library's errors.
std::optional<Document> read_document(const Json& root);

}  // namespace tensorferry::tfjs
