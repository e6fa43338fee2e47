#include "import/lowering/einsum.h"

#include "import/tf/registry.h"

namespace tensorferry::tf {
namespace {

Value einsum(Builder& b, const SourceNode& node) {
  return lowering::einsum(b, node.text("equation"), node.inputs(0, node.input_count()));
}

}  // namespace

void register_einsum_ops(Registry& ops) { ops.add({"Einsum", "XlaEinsum"}, einsum); }

}  // namespace tensorferry::tf
