// The StableHLO module that JAX leaves in a SavedModel.
#include "formats/common/damage.h"
#include "import/tf/importer.h"

namespace tensorferry::tf {
namespace {

constexpr int64_t kOldestCallModule = 4;
constexpr int64_t kNewestCallModule = 10;

const EmbeddedProgram& module_of(const SourceNode& node) {
  const std::vector<std::string>& content = node.list("module").strings;
  require(content.size() == 1, "it holds no module");
  try {
    return node.importer().source().program(content.front());
  } catch (const Damage& damage) {
    throw Refusal(fmt::format("its module is damaged: {}", damage.what()),
                  "download or export the model again");
  }
}

Operands call_module(Builder& /*b*/, const SourceNode& node) {
  const int64_t version = node.integer("version");
  if (version < kOldestCallModule || version > kNewestCallModule) {
    throw Refusal(fmt::format("it has version {}, and we read {} to {}", version, kOldestCallModule,
                              kNewestCallModule),
                  version < kOldestCallModule ? "export the model again with a newer JAX"
                                              : "update tensorferry");
  }
  // The module declares its own tokens and shapes. The others are about devices, and about
  // functions for custom calls, which are refused where they stand.
  for (const std::string_view harmless : {"has_token_input_output", "Sout", "disabled_checks",
                                          "use_shardy_partitioner", "function_list"}) {
    std::ignore = node.list(harmless);
  }
  return module_of(node).call(node, node.list("platforms").strings);
}

}  // namespace

void register_xla_call_module_ops(Registry& ops) {
  ops.add("XlaCallModule", call_module,
          {.outputs = "output*",
           .forwards_failures = true,
           .limits = "versions 4 to 10, with the ops of StableHLO below"});
}

}  // namespace tensorferry::tf
