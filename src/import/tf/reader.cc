#include "import/tf/reader.h"

#include "formats/tf/data_type.h"
#include "formats/tfjs/model.h"
#include "formats/tfjs/proto_json.h"
#include "import/tf/importer.h"

namespace tensorferry::tf {
namespace {

NodeDef node_with(const EmbeddedOps::NodeSettings& settings) {
  if (const auto* json = std::get_if<const Json*>(&settings)) return tfjs::parse_node(**json);
  if (const Bytes* serialized = std::get_if<Bytes>(&settings)) return parse_node_def(*serialized);
  NodeDef node;
  for (const auto& [name, setting] : std::get<Settings>(settings)) {
    AttrValue& attr = node.attrs[name] = {setting.ints, setting.floats, setting.strings};
    for (const ElementType& type : setting.types) attr.types.push_back(data_type_for(type));
  }
  return node;
}

class TensorFlowOps final : public EmbeddedOps {
 public:
  [[nodiscard]] bool has(std::string_view op) const override {
    return registry().find(op) != nullptr;
  }
  [[nodiscard]] bool writes(std::string_view op) const override {
    return registry().find(op)->traits.writes;
  }

  [[nodiscard]] Operands translate(const Origin& node, const SourceOp& operands,
                                   const NodeSettings& settings) const override {
    const NodeDef def{node.name, node.op, {}, node_with(settings).attrs};
    // It has no functions, checkpoint or assets to refer to.
    const Model nothing;
    const ModelSource source(nothing);
    Importer importer(source, operands.import());
    Operands results = registry().find(def.op)->apply(
        operands.import().builder(), {importer, def, operands.path(), operands.operands()});
    // An op that fails its own result, as Squeeze can, is refused under the host's name for it.
    const Failure* failure = results.size() == 1 ? results.front().failure : nullptr;
    if (failure != nullptr && failure->refusal && failure->origin.name == def.name) {
      throw Refusal(*failure->refusal);
    }
    return results;
  }
};

std::unique_ptr<Source> source_of(Model model, ProgramReader stablehlo = nullptr) {
  return std::make_unique<ModelSource>(std::make_unique<const Model>(std::move(model)), stablehlo);
}

}  // namespace

std::unique_ptr<Source> open_model(const std::string& path, const Options& options,
                                   ProgramReader stablehlo) {
  const std::optional<std::string> version = newest_version(path);
  Model model = read_model(version.value_or(path), options.tags);
  if (version) {
    model.notes.push_back(fmt::format("the newest version in the folder is used: '{}'", *version));
  }
  return source_of(std::move(model), stablehlo);
}

bool is_tfjs_model(const std::string& path) {
  return !newest_version(path) && tfjs::find_model_file(path);
}

std::unique_ptr<Source> open_tfjs_model(const std::string& path, const Options& /*options*/) {
  return source_of(tfjs::read_model(tfjs::find_model_file(path).value_or(path)));
}

const EmbeddedOps& embedded_ops() {
  static const TensorFlowOps kOps;
  return kOps;
}

}  // namespace tensorferry::tf
