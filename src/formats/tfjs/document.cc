#include "formats/tfjs/document.h"

#include "formats/tf/signature.h"
#include "formats/tfjs/proto_json.h"

namespace tensorferry::tfjs {
namespace {

Bytes read_graph(const Json& graph, std::vector<std::string>& functions) {
  if (graph.is_null()) return {};
  for (const Json& function : json_member(graph, {"library", "function"})) {
    functions.push_back(function.at("signature").at("name").get<std::string>());
  }
  return Bytes(json_to_wire(graph, tf::text_schema_of(tf::FileKind::kGraphDef)));
}

/// Before version 2.8 of the converter, it was among the user's metadata.
const Json& signature_in(const Json& root) {
  const Json& signature = json_member(root, {"signature"});
  return signature.is_null() ? json_member(root, {"userDefinedMetadata", "signature"}) : signature;
}

tf::Signature read_signature(const Json& json) {
  tf::Signature signature =
      tf::parse_signature("serving_default", json_to_wire(json, tf::signature_text_schema()));
  for (auto* tensors : {&signature.inputs, &signature.outputs}) {
    for (tf::SignatureTensor& each : *tensors) {
      if (each.tensor.empty()) each.tensor = each.key;
    }
  }
  // These are tables, or leftovers of variables that were frozen. No caller feeds them.
  std::erase_if(signature.inputs, [](const tf::SignatureTensor& input) {
    return input.dtype == tf::DataType::kResource;
  });
  return signature;
}

std::map<int64_t, std::string> tensors_by_resource(const Json& endpoints) {
  std::map<int64_t, std::string> tensors;
  for (const Json& endpoint : endpoints) {
    const Json& id = json_member(endpoint, {"resourceId"});
    if (!id.is_null()) tensors[integer_in(id)] = endpoint.at("name").get<std::string>();
  }
  return tensors;
}

std::map<std::string, std::string> read_tables(const Json& root) {
  const auto made = tensors_by_resource(json_member(root, {"initializerSignature", "outputs"}));
  std::map<std::string, std::string> tables;
  for (const auto& [id, input] : tensors_by_resource(json_member(signature_in(root), {"inputs"}))) {
    if (made.contains(id)) tables.emplace(tf::node_of(input), made.at(id));
  }
  return tables;
}

}  // namespace

std::optional<Document> read_document(const Json& root) {
  const Json& topology = json_member(root, {"modelTopology"});
  if (topology.is_null()) return std::nullopt;
  Document document;
  document.graph = read_graph(topology, document.functions);
  document.initializer = read_graph(json_member(root, {"modelInitializer"}), document.functions);
  if (!json_member(signature_in(root), {"outputs"}).empty()) {
    document.signature = read_signature(signature_in(root));
  }
  document.tables = read_tables(root);
  return document;
}

}  // namespace tensorferry::tfjs
